"""Keeping a file or folder for one run. The system frees a lock when its process dies.

A file that is replaced by renaming cannot carry its own lock, so an empty `.NAME.lock` beside it
does. One that a killed process has left blocks nobody, and the next user removes it.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import try_lock

_descriptors: set[int] = set()  # of the locks that this process holds


def _forget_in_child() -> None:
    """A forked child shares its parent's locks, and would hold them after the parent is killed."""
    while _descriptors:
        with contextlib.suppress(OSError):
            os.close(_descriptors.pop())


os.register_at_fork(after_in_child=_forget_in_child)


@contextlib.contextmanager
def holding(descriptor: int, refusal: str) -> Iterator[None]:
    """Lock an open file or folder, and close it at the end. Raises `refusal` if it is taken."""
    process = os.getpid()
    _descriptors.add(descriptor)
    try:
        if not try_lock(descriptor):
            raise InputError(refusal)
        yield
    finally:
        if os.getpid() == process:
            _descriptors.remove(descriptor)
            os.close(descriptor)


@contextlib.contextmanager
def reserving(path: Path, refusal: str) -> Iterator[None]:
    """Keep the name `path`, however it is spelled and whether or not the file exists."""
    lock, process = _lock_of(path), os.getpid()
    while True:
        with holding(descriptor := _open(lock), refusal):
            if not _is_named(descriptor, lock):  # its last holder has just removed it
                continue
            try:
                yield
            finally:
                if os.getpid() == process and _is_named(descriptor, lock):
                    with contextlib.suppress(OSError):
                        if not lock.stat().st_size:  # or else it is somebody's own file
                            lock.unlink()
            return


def refuse_if_reserved(path: Path, refusal: str) -> None:
    with contextlib.suppress(OSError):
        if _lock_of(path).exists():
            with reserving(path, refusal):
                pass


def _lock_of(path: Path) -> Path:
    real = Path(os.path.realpath(path))
    name = os.fsencode(real.name)
    short = real.name if len(name) < 200 else hashlib.sha256(name).hexdigest()
    return real.parent / f".{short}.lock"


def _open(lock: Path) -> int:
    try:
        return os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
    except PermissionError:
        if not lock.exists():
            raise
        return os.open(lock, os.O_RDONLY)  # another user's


def _is_named(descriptor: int, lock: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), lock.stat())
    except OSError:
        return False
