"""The place of a checkpoint: whether one may be written there, and how it replaces the last."""

import contextlib
import glob
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import try_lock
from swarmcore.storage.atomic import replacing

HEADER = "header.json"  # the first member of every checkpoint


def check_target(path: Path) -> None:
    """Refuse a place where a checkpoint cannot go, or would replace something else."""
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: {path.parent} is no writable folder; create it")
    if path.exists() and (not path.is_file() or path.stat().st_size):
        with path.open("rb") if path.is_file() else open(os.devnull, "rb") as file:
            start = file.read(30 + len(HEADER))
        if not (start.startswith(b"PK") and start.endswith(HEADER.encode())):
            raise InputError(f"{path} exists and is no checkpoint; give another name, or remove it")


@contextlib.contextmanager
def replacing_alone(path: Path) -> Iterator[BinaryIO]:
    """Also remove what killed writers of this file have left. A living one holds a lock on its."""
    for leftover in path.parent.glob(f".{glob.escape(path.name[:100])}.{'[0-9a-f]' * 8}.partial"):
        with contextlib.suppress(OSError), leftover.open("r+b") as file:
            if os.fstat(file.fileno()).st_size:  # an empty one may not have been locked yet
                if try_lock(file.fileno(), without_locks=False):
                    leftover.unlink()
            elif time.time() - leftover.stat().st_mtime > 60:
                leftover.unlink()
    with contextlib.ExitStack() as until_renamed, replacing(path) as writer:
        lock = os.dup(writer.fileno())
        until_renamed.callback(os.close, lock)
        try_lock(lock)  # nobody else locks a file that is still empty
        yield writer
