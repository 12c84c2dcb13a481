"""Log callbacks, warnings and errors, in the forms that JuPedSim's scripts expect."""

import contextlib
import warnings
from collections.abc import Callable, Iterator

import swarmcore as sc

_callbacks: dict[str, Callable[[str], None]] = {}


def set_debug_callback(fn: Callable[[str], None]) -> None:
    """`fn` is called with a line for each new simulation."""
    _callbacks["debug"] = fn


def set_info_callback(fn: Callable[[str], None]) -> None:
    """`fn` is called with each of the world's announcements."""
    _callbacks["info"] = fn


def set_warning_callback(fn: Callable[[str], None]) -> None:
    """`fn` is called with each warning, which Python also shows."""
    _callbacks["warning"] = fn


def set_error_callback(fn: Callable[[str], None]) -> None:
    """`fn` is called with the text of each RuntimeError, before that is raised."""
    _callbacks["error"] = fn


def log(level: str, text: str) -> None:
    if level in _callbacks:
        _callbacks[level](text)


def warn(text: str, category: type[Warning] = UserWarning) -> None:
    """Log and issue a warning, attributed to the caller of the function that calls this."""
    log("warning", text)
    warnings.warn(text, category, stacklevel=3)


def runtime_error(text: str) -> RuntimeError:
    """Log an error and return it to be raised. Scripts expect RuntimeError, not InputError."""
    log("error", text)
    return RuntimeError(text)


@contextlib.contextmanager
def as_runtime_error() -> Iterator[None]:
    try:
        yield
    except sc.InputError as error:
        raise runtime_error(str(error)) from None


def unsupported(name: str, remedy: str) -> NotImplementedError:
    return NotImplementedError(f"swarmcore does not support JuPedSim's {name}; {remedy}")
