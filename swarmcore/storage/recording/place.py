"""The place of a recording: keeping it for one run, and what may be replaced or cut there."""

import contextlib
import os
from pathlib import Path
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.storage.locks import refuse_if_reserved, reserving
from swarmcore.storage.recording.manifest import SCRATCH
from swarmcore.storage.recording.recorder import Recorder


def in_use(path: Path) -> str:
    return f"another simulation is recording to {path}; close it, or give another place"


def claiming_place(cls: type[Recorder], path: Path) -> contextlib.AbstractContextManager[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not cls.locks_itself:
        return reserving(path, in_use(path))
    refuse_if_reserved(path, f"another run is still writing to {path}; give another place")
    return contextlib.nullcontext()


def refuse_to_cut(cls: type[Recorder], path: Path, mark: Any) -> None:
    if cls.finished_after(path, mark):
        raise InputError(
            f"the recording {path} goes on after this checkpoint and ended cleanly, so continuing "
            "it would delete the rest; leave it alone with --no-record (record=False), give "
            "--record (record=) a new place, or cut it with --overwrite (overwrite=True)"
        )


def clear_path(cls: type[Recorder], path: Path, overwrite: bool, hint: str) -> None:
    """See that a new recording at `path` destroys nothing, unless it is a recording and may."""
    if not path.exists() or (path.is_dir() and set(os.listdir(path)) <= {SCRATCH}):
        return
    if cls.id_at(path) is None:
        raise InputError(
            f"{path} exists and is no recording that this version can replace; give another "
            "name, or remove it"
        )
    if not overwrite:
        raise InputError(
            f"{path} holds a recording already{hint}; give another name, or replace it with "
            "--overwrite (overwrite=True)"
        )
    cls.discard(path)
