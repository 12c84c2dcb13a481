"""Road networks, regions and rasters as spaces, and two worlds on them."""

import lazy_loader

import swarmcore as sc

# Each name of __init__.pyi is imported on first use.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    pass
