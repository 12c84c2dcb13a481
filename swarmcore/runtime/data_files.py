"""The files that a model has read, and fingerprints of their content.

Python reports each file that it opens. Libraries such as pyarrow and Polars open theirs in C, so
the files that the model's parameters, attributes and code name are counted as well.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from pydantic import BaseModel

from swarmcore.model.snapshot.world_state import own_attributes
from swarmcore.model.world import World
from swarmcore.runtime import open_hook
from swarmcore.runtime.code_fingerprints import SUFFIXES
from swarmcore.runtime.model_code import (
    classes_of,
    codes_in,
    functions_of,
    named_values,
    reachable,
)

Stamp = tuple[int, int]  # a file's size, and the time of its last change in nanoseconds
Note = dict[str, Any]  # a file's "name" as the model gave it, its "size" and its "sha256"
MOST_NAMES = 1000  # looked at in one list or dict, and tried in one folder
_NOT_DATA = (*SUFFIXES, ".pyc")
_SYSTEM = ("/dev/", "/proc/", "/sys/", "/etc/", "/usr/share/zoneinfo/")
_guard: ContextVar[Callable[[str, str], None] | None] = ContextVar("guard", default=None)


@contextlib.contextmanager
def guarding(guard: Callable[[str, str], None]) -> Iterator[None]:
    """Let `guard(name, path)` refuse the files opened inside, and those of the runs made there."""
    token = _guard.set(guard)
    try:
        with DataFiles().watching():
            yield
    finally:
        _guard.reset(token)


class DataFiles:
    """Those of one run, by their absolute paths."""

    def __init__(self) -> None:
        self.read: dict[str, tuple[str, Stamp]] = {}  # each with its name, as it was then
        self.written: set[str] = set()
        self._began, self._guard = time.time_ns(), _guard.get()

    def watching(self, is_model: Callable[[], bool] = lambda: True) -> "_Watch":
        """Count what this thread opens inside, while `is_model()` holds."""
        return _Watch(functools.partial(self._opened, is_model))

    def guarded(self) -> contextlib.AbstractContextManager[None]:
        """Let the guard, if there is one, refuse what this thread opens inside. None is counted."""
        return contextlib.nullcontext() if self._guard is None else _Watch(self._ask_guard)

    def _ask_guard(self, path: Any, flags: int) -> None:
        if self._guard is not None and not isinstance(path, int):
            self._guard(os.fsdecode(path), _absolute(os.fsdecode(path)))

    def _opened(self, is_model: Callable[[], bool], path: Any, flags: int) -> None:
        if isinstance(path, int) or not is_model():
            return
        self._ask_guard(path, flags)
        if flags & os.O_ACCMODE == os.O_RDONLY:
            self.add(os.fsdecode(path))
        else:
            self.written.add(_absolute(os.fsdecode(path)))

    def add(self, name: str, path: str | None = None) -> None:
        path = path or _absolute(name)
        if path not in self.read and is_data(path) and (stamp := stamp_of(path)) is not None:
            self.read[path] = name, stamp

    def add_named(self, world: World) -> None:
        """A file that has changed since the run began is taken for its output."""
        for name in _files_named_by(world):
            if (stamp := stamp_of(name)) is not None and stamp[1] < self._began:
                self.add(name)

    def notes(self) -> dict[str, Note]:
        """The content of one that has changed since it was read is not known."""
        return {
            path: {"name": name, "size": stamp[0], "sha256": fingerprint(path, stamp)}
            for path, (name, stamp) in sorted(self.read.items())
            if path not in self.written
        }


class _Watch:
    """Not a generator, since `sim.step()` enters one each time."""

    def __init__(self, listener: Callable[[Any, int], None] | None) -> None:
        self._listener = listener

    def __enter__(self) -> None:
        self._token = open_hook.listen(self._listener)

    def __exit__(self, *error: object) -> None:
        open_hook.stop(self._token)


def changes(notes: Mapping[str, Note]) -> Iterator[str]:
    """In words. A relative name counts from the present folder if it is there."""
    for path, note in notes.items():
        here = place_of(path, note)
        if (stamp := stamp_of(here)) is None:
            yield f"{note['name']} is gone"
        elif stamp[0] != note["size"] or fingerprint(here, stamp) != note["sha256"]:
            yield f"{note['name']} has changed"


def place_of(path: str, note: Note) -> str:
    return _absolute(note["name"]) if stamp_of(note["name"]) is not None else path


def stamp_of(path: str) -> Stamp | None:
    """None unless it is an ordinary file."""
    with contextlib.suppress(OSError, ValueError):
        if stat.S_ISREG((found := os.stat(path)).st_mode):
            return found.st_size, found.st_mtime_ns
    return None


def fingerprint(path: str, stamp: Stamp) -> str | None:
    """None if the file is no longer as it was at that stamp."""
    if stamp_of(path) != stamp:
        return None
    # A change within one tick of the file system's clock leaves the stamp as it was.
    is_settled = time.time_ns() - stamp[1] > 2_000_000_000
    return (_remembered_hash if is_settled else _hash)(path, stamp)


def _hash(path: str, stamp: Stamp) -> str | None:
    with contextlib.suppress(OSError), _Watch(None), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return None


_remembered_hash = functools.lru_cache(maxsize=4096)(_hash)


def _absolute(name: str) -> str:
    with contextlib.suppress(OSError):  # the present folder may be gone
        return os.path.abspath(name)
    return name


def is_data(path: str) -> bool:
    if path.endswith(_NOT_DATA) or path.startswith(_SYSTEM) or "-packages/" in path:
        return False
    return not path.startswith(_own_folders()) and ".egg-info/" not in path


@functools.cache
def _own_folders() -> tuple[str, ...]:
    """Python's library, and the caches of the compiler and of other libraries."""
    import platformdirs

    cache = os.environ.get("SWARMCORE_CACHE")
    folders = os.path.dirname(os.__file__), platformdirs.user_cache_dir(), cache
    return tuple(os.path.join(os.path.abspath(each), "") for each in folders if each)


def names_and_homes(world: World) -> tuple[list[str], list[str]]:
    """The texts and paths in its parameters, attributes and code, and the folders of that code."""
    constants, homes = _named_in_code(tuple(classes_of(world)))
    return [*_names_in([world.params, own_attributes(world)], 6), *constants], homes


def _files_named_by(world: World) -> Iterator[str]:
    names, homes = names_and_homes(world)
    folders = ["", *homes, *(name for name in names if os.path.isdir(name))]
    folders += [os.path.join(home, name) for home in homes for name in names[:MOST_NAMES]]
    folders = [each for each in dict.fromkeys(folders) if not each or os.path.isdir(each)]
    for name in dict.fromkeys(each for each in names if os.path.splitext(each)[1][1:].isalnum()):
        yield name
        yield from (os.path.join(folder, name.lstrip("/")) for folder in folders[:20])


@functools.lru_cache(maxsize=16)
def _named_in_code(classes: tuple[type, ...]) -> tuple[list[str], list[str]]:
    """The texts and paths in the code of these classes, and the folders of their modules."""
    if not classes:
        return [], []
    functions = reachable([f for cls in classes for _, f in functions_of(cls)], classes[0])
    values: list[Any] = [dict(vars(cls)) for cls in classes]
    for function in functions:
        values += named_values(function), function.__defaults__
        values += [code.co_consts for code in codes_in(function)]
    files = (getattr(sys.modules.get(cls.__module__), "__file__", None) for cls in classes)
    return list(_names_in(values, 3)), list({os.path.dirname(file) for file in files if file})


def _names_in(values: Iterable[Any], depth: int) -> Iterator[str]:
    for value in values:
        if isinstance(value, str | os.PathLike):
            name = os.fsdecode(value)
            if 0 < len(name) < 1000 and name.isprintable():
                yield name
        elif depth and isinstance(value, BaseModel | dict | list | tuple):
            inside = vars(value) if isinstance(value, BaseModel) else value
            items = inside.values() if isinstance(inside, dict) else inside
            yield from _names_in(itertools.islice(items, MOST_NAMES), depth - 1)
