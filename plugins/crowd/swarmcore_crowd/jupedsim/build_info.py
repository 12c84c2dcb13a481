"""The version and build information that JuPedSim's API offers."""

import platform
from dataclasses import dataclass
from importlib import metadata

UNKNOWN = "UNKNOWN"
__version__ = "1.4.2"  # of the JuPedSim whose API this is
__commit__, __compiler__ = UNKNOWN, "Cython"


@dataclass(frozen=True, init=False)
class BuildInfo:
    """`library_version` is the version of the API. The repr also gives swarmcore's."""

    library_version: str = __version__
    compiler: str = __compiler__
    compiler_version: str = UNKNOWN
    git_branch: str = UNKNOWN
    git_commit_date: str = UNKNOWN
    git_commit_hash: str = __commit__

    def __repr__(self) -> str:
        own, python = metadata.version("swarmcore-sim"), platform.python_version()
        return f"swarmcore {own} on Python {python}, with the API of JuPedSim {__version__}"


def get_build_info() -> BuildInfo:
    return BuildInfo()
