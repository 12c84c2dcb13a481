"""Sending work to a new Python process, whether a rank or a sweep's worker.

Such a process imports the program's script only if the work needs a class from it.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterable
from multiprocessing import spawn
from typing import Any

from swarmcore.kernel.errors import InputError

Script = dict[str, Any]  # how to import the program's `__main__`; empty if there is no need

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
GUARD = "SWARMCORE_IMPORTING"  # set in a new process while it imports the program's script


def python_calling(function: Callable[..., object], *args: str | int, first: str = "") -> list[str]:
    """The command for a Python with our `sys.path`, which runs the code `first`, then the call."""
    call = f"from {function.__module__} import {function.__name__} as main; main{args!a}"
    code = f"{first}\nimport sys; sys.path[:] = sys.argv[1:]; {call}"
    return [sys.executable, "-c", code, *map(os.path.abspath, sys.path)]


def script_for(values: Iterable[object], what: str, to: str, otherwise: str) -> Script:
    """Check that the values can be sent. The other arguments are words for the error."""
    needed = False
    for value in values:
        try:
            packed = pickle.dumps(value)
        except Exception as error:
            raise InputError(
                f"{what} cannot be sent to {to} ({error}); define its classes and factories at "
                f"the top of a module, or {otherwise}"
            ) from None
        needed |= b"__main__" in packed or b"__mp_main__" in packed
    if not needed:
        return {}
    main = sys.modules["__main__"]
    if name := getattr(getattr(main, "__spec__", None), "name", None):
        return {"init_main_from_name": name, "sys_argv": sys.argv}
    if os.path.isfile(path := getattr(main, "__file__", None) or ""):
        return {"init_main_from_path": os.path.abspath(path), "sys_argv": sys.argv}
    raise InputError(
        f"{to} cannot import a class that was defined interactively; move it to a file, or "
        f"{otherwise}"
    )


def import_script(script: Script) -> str | None:
    """Returns what went wrong, if anything did."""
    os.environ[GUARD] = "1"
    try:
        spawn.prepare(script)
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}"
    finally:
        del os.environ[GUARD]
    return None


def refuse_while_importing(what: str) -> None:
    if GUARD in os.environ:
        raise InputError(f'it starts {what}; put that under `if __name__ == "__main__":`')
