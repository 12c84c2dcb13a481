"""The place of a checkpoint: whether one may be written there, and how it replaces the last."""

import contextlib
import filecmp
import glob
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from swarmcore.kernel.errors import InputError, os_errors_as_input
from swarmcore.kernel.platform import try_lock
from swarmcore.storage.atomic import replacing
from swarmcore.storage.locks import refuse_if_reserved, reserving

HEADER = "header.json"  # the first member of every checkpoint
OVERWRITE = "--overwrite (overwrite=True)"
Stamp = tuple[int, int, int, int] | None  # differs once the file has been replaced


@dataclass(frozen=True)
class OwnCheckpoint:
    """The file that a simulation was last loaded from or saved to, as it was then."""

    path: Path
    stamp: Stamp
    seed: int
    same_params: bool = True  # as the simulation has now


def stamp_of(path: str | os.PathLike[str]) -> Stamp:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns


@contextlib.contextmanager
def claiming(path: Path, own: OwnCheckpoint | None, seed: int, overwrite: bool) -> Iterator[None]:
    """Keep `path` for the checkpoints of one run, which has this `seed`."""
    with contextlib.ExitStack() as stack:
        with os_errors_as_input(
            f"cannot write the checkpoint {path}", "give a place that is writable and has room"
        ):
            check_target(path)
            stack.enter_context(reserving(path, _in_use(path)))
            if not overwrite and path.exists() and path.stat().st_size:
                _check_own(path, own, seed)
        yield


def refuse_if_claimed(path: Path) -> None:
    refuse_if_reserved(path, _in_use(path))


def _in_use(path: Path) -> str:
    return f"another run is still writing to {path}; wait for it to end, or give another name"


def _check_own(path: Path, own: OwnCheckpoint | None, seed: int) -> None:
    """A run replaces only the file that it goes on from, or a copy of that."""
    if own is None:
        raise InputError(
            f"{path} holds the checkpoint of another run; go on from it with `swarmcore resume "
            f"{path} --checkpoint {path}` (sc.resume), give another name, or replace it with "
            f"{OVERWRITE}"
        )
    if stamp_of(path) == own.stamp:
        if not (own.same_params and own.seed == seed):
            raise InputError(
                f"{path} would be replaced by a run with another seed or parameters, and the run "
                f"that it holds be lost; give --checkpoint another name, or give {OVERWRITE}"
            )
    elif stamp_of(own.path) != own.stamp or not filecmp.cmp(own.path, path, shallow=False):
        raise InputError(
            f"{path} holds a checkpoint other than the one that this run goes on from; resume "
            f"from it instead, give another name, or replace it with {OVERWRITE}"
        )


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
