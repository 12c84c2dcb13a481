"""Giving a world's painting code the attributes that a recorded frame had, and noting the rest.

The world and its parts get subclasses that intercept each read of an attribute. A recorded value
takes the place of what setup() left. Any other read that could mislead is noted by name.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from swarmcore.kernel.errors import StateError
from swarmcore.kernel.queueing.resources import Resource
from swarmcore.model.context import context_of
from swarmcore.model.population.member import Member
from swarmcore.model.snapshot import stored_params
from swarmcore.model.snapshot.class_names import class_finder
from swarmcore.model.snapshot.decoder import Decoder
from swarmcore.model.snapshot.digest import Tree
from swarmcore.model.world import World
from swarmcore.storage.recording.picture_log import (
    GLOBAL,
    PICTURE,
    UNSAVABLE,
    UNSET,
    memories_of,
)
from swarmcore.storage.recording.picture_sources import (
    ENGINE_PARTS,
    OTHER_QUERIES,
    PAINTED_STAGES,
    QUERIES,
    PictureSources,
    is_data,
)
from swarmcore.storage.recording.reader import Recording

_NONE = object()  # no recorded value


class RecordedState:
    """Make it just after setup(), and call `watch` once nothing else will change the world."""

    def __init__(self, recording: Recording, world: World) -> None:
        self._recording, self._world, self._sources = recording, world, PictureSources(world)
        manifest = recording.manifest
        self._followed = frozenset(manifest.get("picture") or ())
        registry = context_of(world).roles.registry
        self._find_class = class_finder(manifest.get("module", ""), type(world), registry)
        self._params = dict(vars(world.params))
        self._rows: dict[str, list[int]] = {}  # by name
        if PICTURE in recording.tables and len(recording.table(PICTURE, columns="step")["step"]):
            self._table = recording.table(
                PICTURE, columns=["step", "time", "name", "appended", "missing"]
            )
            for row, name in enumerate(self._table["name"].tolist()):
                self._rows.setdefault(name, []).append(row)
        self._end = 0  # how many rows there are up to the present frame
        self._values: dict[str, Any] = {}  # of the present frame, as they are asked for
        self._decoded: dict[
            str, tuple[int, Any]
        ] = {}  # the latest whole row of each, and its value
        self._pieces: dict[int, Any] = {}  # what each row appends
        self._texts: tuple[object, dict[str, str]] = None, {}  # of the frame that was last read
        self._stand_ins: dict[int, _RecordedResource] = {}
        self._compiled: dict[int, str] = {}  # the labels of owners whose reads cannot be seen
        self._read: dict[str, None] = {}  # in any frame, since `canvas.once` reads only in one
        self._why: dict[str, str] = {}  # of the present frame

    def watch(self) -> None:
        for label, owner in self._sources.owners.items():
            if isinstance(owner, Resource):
                self._stand_ins[id(owner)] = _RecordedResource(self._reader(label, owner))
            else:
                try:
                    _intercept(owner, self._reader(label, owner), self._assigner(label))
                except TypeError:
                    self._compiled[id(owner)] = label

    def enter(self, time: float) -> None:
        self._end = int(np.searchsorted(self._table["time"], time, "right")) if self._rows else 0
        self._values, self._why = {}, {}
        for name, first in self._params.items():
            value = self._value(f"params.{name}")
            vars(self._world.params)[name] = first if value is _NONE else value

    def missing(self) -> list[str]:
        """What painting has read that the present frame lacks, each with the reason if known."""
        lacking = [name for name in self._read if self._value(name) is _NONE]
        found = [
            name.replace(f".{PAINTED_STAGES}", "' stages") + (f" ({why})" if why else "")
            for name in lacking
            if (why := self._why.get(name)) != UNSET
        ]
        changed = [name for name in self._rows if name.startswith("global ")]
        return found + [f"{name.rpartition('.')[2]} ({GLOBAL})" for name in changed]

    def agent(self, population: str, id: int, cls: type) -> Any:
        """An object of an agent's class, with what painting reads of its memory."""
        self._read[label := memories_of(population)] = None
        if (memories := self._value(label)) is _NONE:
            raise StateError("an agent's memory was not recorded")
        agent: Any = _Memory() if cls is object else cls.__new__(cls)  # type: ignore[call-overload]
        for name, values in memories.items():
            if id in values:
                object.__setattr__(agent, name, values[id])
        return agent

    # Reading attributes

    def _reader(self, label: str, owner: Any) -> Callable[[str], Any]:
        cls: Any = type(owner)
        is_watched: dict[str, bool] = {}

        def read(name: str) -> Any:
            if name not in is_watched:
                is_watched[name] = False  # for the reads that finding out takes
                is_query = isinstance(owner, ENGINE_PARTS) and name in QUERIES | OTHER_QUERIES
                is_watched[name] = (is_query and hasattr(cls, name)) or is_data(owner, name)
            if not is_watched[name]:
                value = cls.__getattribute__(owner, name)
            else:
                value = self._get(f"{label}.{name}", owner, cls, name)
            if id(value) in self._compiled:
                self._read[self._compiled[id(value)]] = None
            return self._stand_ins.get(id(value), value)

        return read

    def _assigner(self, label: str) -> Callable[[str, Any], None]:
        """What painting assigns, such as a cache, is what it reads for the rest of the frame."""
        return lambda name, value: self._values.__setitem__(f"{label}.{name}", value)

    def _get(self, key: str, owner: Any, cls: Any, name: str) -> Any:
        if (value := self._value(key)) is not _NONE:
            is_call = issubclass(cls, ENGINE_PARTS) and callable(getattr(cls, name, None))
            return (lambda: value) if is_call else value
        if self._why.get(key) == UNSET:
            raise AttributeError(f"{cls.__name__!r} object has no attribute {name!r}")
        try:
            value = cls.__getattribute__(owner, name)
        except AttributeError:
            if name not in self._followed or key in self._why:
                self._read[key] = None
            raise
        if key in self._why:
            is_fixed = self._why[key] == UNSAVABLE and name in getattr(cls, "transient", ())
        elif name == PAINTED_STAGES:
            is_fixed = value is None
        else:
            is_constant = name.isupper() and inspect.getattr_static(cls, name, None) is value
            is_fixed = is_constant or self._sources.refer(value) is not None
            is_fixed |= self._is_newer(key.rpartition(".")[0], name)
        if not is_fixed:
            self._read[key] = None
        return value

    def _is_newer(self, label: str, name: str) -> bool:
        """Whether it belongs to a part that the world has gained since the recording was made."""
        is_added = label in context_of(self._world).added
        return is_added and bool(self._followed) and name not in self._followed

    # Reading the table

    def _value(self, name: str) -> Any:
        if name not in self._values:
            rows = self._rows.get(name, [])
            rows = rows[: np.searchsorted(rows, self._end)] if rows else rows
            self._values[name] = _NONE
            if rows and (why := self._table["missing"][rows[-1]]):
                self._why[name] = why
            elif rows:
                try:
                    self._values[name] = self._joined(name, rows)
                except Exception as error:  # the world has changed, or the file is damaged
                    self._why[name] = f"it cannot be read: {error!s:.200}"
        return self._values[name]

    def _joined(self, name: str, rows: list[int]) -> Any:
        """The last whole value among these rows, and what the later ones append to it."""
        appended = self._table["appended"]
        start = next(k for k in reversed(range(len(rows))) if not appended[rows[k]])
        if self._decoded.get(name, (None,))[0] != rows[start]:
            self._decoded[name] = rows[start], self._decode(self._text(name, rows[start]))
        value, later = self._decoded[name][1], rows[start + 1 :]
        self._pieces |= {r: self._decode(appended[r]) for r in later if r not in self._pieces}
        return value + [item for row in later for item in self._pieces[row]] if later else value

    def _text(self, name: str, row: int) -> str:
        at = step, time = int(self._table["step"][row]), float(self._table["time"][row])
        if self._texts[0] != at:
            table = self._recording.table(PICTURE, step, ["name", "value"], time=time)
            self._texts = at, dict(zip(table["name"], table["value"], strict=True))
        return self._texts[1][name]

    def _decode(self, text: str) -> Any:
        return Decoder(self._find, self._find_class).decode(stored_params.from_text(text))

    def _find(self, tree: Tree) -> Any:
        match tree:
            case ["member", population, number]:
                return Member(context_of(self._world).populations[population], number)
            case [tag, name] if (tag, name) in self._sources.objects:
                found = self._sources.objects[tag, name]
                return self._stand_ins.get(id(found), found)
        raise StateError(f"setup() does not make {tree[-1]!r:.80}")


class _Memory:
    """Stands for an agent whose class is not known."""


class _RecordedResource:
    """Stands for a resource, whose class allows no subclass."""

    def __init__(self, read: Callable[[str], Any]) -> None:
        self._read = read

    def __getattr__(self, name: str) -> Any:
        return self._read(name)


def _intercept(owner: Any, read: Callable[[str], Any], note: Callable[[str, Any], None]) -> None:
    cls: Any = type(owner)

    def write(self: Any, name: str, value: Any) -> None:
        cls.__setattr__(self, name, value)
        note(name, value)

    members = {
        "__slots__": (),
        "__module__": cls.__module__,
        "__getattribute__": lambda self, name: read(name),
        "__setattr__": write,
    }
    object.__setattr__(owner, "__class__", type(cls)(cls.__name__, (cls,), members))
