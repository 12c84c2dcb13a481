"""This installation: its version, and where its files are."""

import contextlib
import functools
import os

__version__ = "0.1.0"


def versions(package: str | None = None) -> dict[str, str]:
    """The versions of all that can change a result, with that of a world's `package`."""
    import platform

    import shapely

    found = {"swarmcore": __version__, "python": platform.python_version()}
    for name in filter(None, ["numpy", "shapely", "llvmlite", "pyarrow", package]):
        if (version := _version_of(name)) is not None:
            found[name] = version
    return found | {"geos": shapely.geos_version_string}


@functools.cache
def _version_of(package: str) -> str | None:
    from importlib import metadata

    with contextlib.suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


def get_include() -> str:
    """The folder to put on Cython's include path, to cimport swarmcore."""
    return os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
