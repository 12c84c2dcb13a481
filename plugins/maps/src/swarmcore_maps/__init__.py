"""Road networks, regions and rasters as spaces, and two worlds on them."""

import lazy_loader

import swarmcore as sc

# Each name of __init__.pyi is imported on first use.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    from swarmcore_maps.rasters import Raster, RasterAdapter
    from swarmcore_maps.regions import Regions, RegionsAdapter
    from swarmcore_maps.roads.adapter import RoadsAdapter
    from swarmcore_maps.roads.space import Roads
    from swarmcore_maps.worlds.commute import Commute, Commuter
    from swarmcore_maps.worlds.flood import Evacuee, Flood

    registry.add_space(Roads, RoadsAdapter)
    registry.add_space(Regions, RegionsAdapter)
    registry.add_space(Raster, RasterAdapter)
    registry.add_world("commute", Commute)
    registry.add_world("flood", Flood)
    registry.add_agent("commuter", Commuter)
    registry.add_agent("evacuee", Evacuee)
