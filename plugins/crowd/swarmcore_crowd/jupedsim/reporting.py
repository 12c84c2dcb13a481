"""What belongs to no one simulation: versions, log callbacks, and how refusals are raised."""

import contextlib
import platform
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata

import swarmcore as sc

VERSION = "1.4.2"  # of the JuPedSim whose API this is
UNKNOWN = "UNKNOWN"

_callbacks: dict[str, Callable[[str], None]] = {}


@dataclass(frozen=True, init=False)
class BuildInfo:
    """`library_version` is that of the API. The text also gives swarmcore's own."""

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


def set_debug_callback(fn: Callable[[str], None]) -> None:
    """It hears of each simulation that is made."""
    _callbacks["debug"] = fn


def set_info_callback(fn: Callable[[str], None]) -> None:
    """It hears what the world announces."""
    _callbacks["info"] = fn


def set_warning_callback(fn: Callable[[str], None]) -> None:
    """It hears the warnings, which Python also shows."""
    _callbacks["warning"] = fn


def set_error_callback(fn: Callable[[str], None]) -> None:
    """It hears the text of each RuntimeError, before that is raised."""
    _callbacks["error"] = fn


def log(level: str, text: str) -> None:
    if level in _callbacks:
        _callbacks[level](text)


def warn(text: str, category: type[Warning] = UserWarning) -> None:
    """Points at the caller of the function that calls this."""
    log("warning", text)
    warnings.warn(text, category, stacklevel=3)


def refusal(text: str) -> RuntimeError:
    """Scripts catch RuntimeError, where swarmcore raises InputError."""
    log("error", text)
    return RuntimeError(text)


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except sc.InputError as error:
        raise refusal(str(error)) from None


def unsupported(name: str, remedy: str) -> NotImplementedError:
    return NotImplementedError(f"swarmcore does not support JuPedSim's {name}; {remedy}")
