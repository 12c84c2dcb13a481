"""Sending work to another Python process, whether a rank or a sweep's worker."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from swarmcore.kernel.errors import InputError

if TYPE_CHECKING:
    from swarmcore.cluster.launcher.parcel import Parcel, Shared

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_received: dict[str, "Shared"] = {}  # what this process has from its latest parcel, by its token


def python_calling(function: Callable[..., object], *args: str | int, first: str = "") -> list[str]:
    """The command for a Python with our `sys.path`, which runs the code `first`, then the call."""
    call = f"from {function.__module__} import {function.__name__} as main; main{args!a}"
    code = f"{first}\nimport sys; sys.path[:] = sys.argv[1:]; {call}"
    return [sys.executable, "-c", code, *map(os.path.abspath, sys.path)]


def prepare(
    values: Iterable[Any], to: str, otherwise: str, with_state: bool = True
) -> tuple["Parcel", "Shared"]:
    """The parcel that another process needs first, and what then packs these values for it.

    `to` and `otherwise` are words for the error.
    """
    from swarmcore.cluster.launcher import parcel  # which imports cloudpickle

    try:
        return parcel.pack(values, with_state)
    except parcel.Unsendable as error:
        raise InputError(
            f"the model cannot be sent to {to}, because of {error}; make such an object in "
            f"setup() or at the top of a module's file, or {otherwise}"
        ) from None


def receive(parcel: "Parcel") -> "Shared":
    """Make this process's model that of the caller, unless it is already."""
    from swarmcore.cluster.launcher.parcel import unpack

    if parcel.token not in _received:
        _received.clear()
        _received[parcel.token] = unpack(parcel)
    return _received[parcel.token]
