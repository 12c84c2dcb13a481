"""JuPedSim 1.4's API over the crowd world. See docs/jupedsim.md."""

import importlib.util

import lazy_loader

from swarmcore_crowd.jupedsim.build_info import __version__

# The public names are those of __init__.pyi.
_import, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
globals().update({name: _import(name) for name in __all__})

if importlib.util.find_spec("h5py") is None:
    Hdf5TrajectoryWriter = None  # which is what scripts test for


def __getattr__(name: str) -> object:
    raise AttributeError(
        f"{__name__} does not support {name!r}; use the public names of JuPedSim "
        f"{__version__}, which are in __all__"
    )
