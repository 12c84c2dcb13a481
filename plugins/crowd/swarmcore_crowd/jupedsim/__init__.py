"""JuPedSim 1.4's API over the crowd world. See docs/jupedsim.md."""

import lazy_loader

from swarmcore_crowd.jupedsim.build_info import __version__
from swarmcore_crowd.jupedsim.reporting import unsupported

# The public names are those of __init__.pyi.
_import, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
globals().update({name: _import(name) for name in __all__})

_OTHER_MODEL = "use another model, such as AnticipationVelocityModel"
_UNSUPPORTED = {
    "WarpDriverModel": _OTHER_MODEL,
    "WarpDriverModelAgentParameters": _OTHER_MODEL,
    "WarpDriverModelState": _OTHER_MODEL,
    "Hdf5TrajectoryWriter": "use SqliteTrajectoryWriter, whose files PedPy also reads",
}


def __getattr__(name: str) -> object:
    # Not an AttributeError, whose text `from ... import` would drop.
    if name in _UNSUPPORTED:
        raise unsupported(name, _UNSUPPORTED[name])
    raise AttributeError(
        f"{__name__} does not support {name!r}; use the public names of JuPedSim "
        f"{__version__}, which are in __all__"
    )
