"""Agent-based simulation with worlds as plugins and one result for one seed."""

import os

try:
    import swarmcore.kernel.abi  # noqa: F401
except ModuleNotFoundError:
    raise ImportError(
        f"the swarmcore in {os.path.dirname(__file__)} has not been compiled. In a checkout, run "
        "`make demo` or `pip install -e .`; to use an installed copy, start Python elsewhere"
    ) from None

import lazy_loader

# Each name of __init__.pyi is imported on first use, so a program loads only the parts it needs.
_import, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if not name.startswith("_")]


def __getattr__(name: str) -> object:
    globals()[name] = _import(name)
    return globals()[name]
