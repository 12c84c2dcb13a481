"""Road networks, regions and rasters as spaces, and two worlds on them."""

import swarmcore as sc
from swarmcore_maps.atlas import use_crs
from swarmcore_maps.files.geoparquet import write_geoparquet
from swarmcore_maps.files.parameters import RasterFile, RegionFile, RoadFile
from swarmcore_maps.files.pieces import pieces_of
from swarmcore_maps.files.rasters import read_raster
from swarmcore_maps.files.regions import read_regions
from swarmcore_maps.files.roads import read_roads
from swarmcore_maps.layers import RasterMap, RegionMap, RoadMap
from swarmcore_maps.rasters import Raster, RasterAdapter
from swarmcore_maps.regions import Regions, RegionsAdapter
from swarmcore_maps.roads.actions import RoadActions, RoadState
from swarmcore_maps.roads.adapter import RoadsAdapter
from swarmcore_maps.roads.place import Place, Route
from swarmcore_maps.roads.space import Roads
from swarmcore_maps.worlds.commute import Commute, Commuter
from swarmcore_maps.worlds.flood import Evacuee, Flood

__all__ = [
    "Place",
    "Raster",
    "RasterFile",
    "RasterMap",
    "RegionFile",
    "RegionMap",
    "Regions",
    "RoadActions",
    "RoadFile",
    "RoadMap",
    "RoadState",
    "Roads",
    "Route",
    "pieces_of",
    "read_raster",
    "read_regions",
    "read_roads",
    "use_crs",
    "write_geoparquet",
]


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_space(Roads, RoadsAdapter)
    registry.add_space(Regions, RegionsAdapter)
    registry.add_space(Raster, RasterAdapter)
    registry.add_world("commute", Commute)
    registry.add_world("flood", Flood)
    registry.add_agent("commuter", Commuter)
    registry.add_agent("evacuee", Evacuee)
