"""The version and build information that JuPedSim's API offers."""

import platform
from dataclasses import dataclass
from importlib import metadata

VERSION = "1.4.2"  # of the JuPedSim whose API this is
UNKNOWN = "UNKNOWN"


@dataclass(frozen=True, init=False)
class BuildInfo:
    """`library_version` is the version of the API. The repr also gives swarmcore's."""

    library_version: str = VERSION
    compiler: str = "Cython"
    compiler_version: str = UNKNOWN
    git_branch: str = UNKNOWN
    git_commit_date: str = UNKNOWN
    git_commit_hash: str = UNKNOWN

    def __repr__(self) -> str:
        own, python = metadata.version("swarmcore-sim"), platform.python_version()
        return f"swarmcore {own} on Python {python}, with the API of JuPedSim {VERSION}"


def get_build_info() -> BuildInfo:
    return BuildInfo()
