"""Recording what a picture reads beside columns, fields and links: a row whenever it changes.

Each frame takes a fingerprint of each such value with `pickle`, which is far quicker than encoding
it. No pickle is ever stored or read.
"""

import contextlib
import functools
import hashlib
import pickle
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from swarmcore.model.context import context_of
from swarmcore.model.distributed import Distributed
from swarmcore.model.snapshot import stored_params
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.world import World
from swarmcore.storage.recording.picture_sources import (
    ENGINE_PARTS,
    PAINTED_STAGES,
    WORLD,
    PictureSources,
    is_data,
    names_in_class,
)

PICTURE = "_picture"  # the table
MOST_CHANGED = 2**16  # bytes of a value that is written again
MOST_KEPT = 2**20  # bytes of one that stays the same, or of a list that only grows
ARRAY_SHARE = 16  # so many bytes of an array count as one, since they are that much quicker
MOST_MEMORIES = 10_000  # agents of a population whose own objects are read
# Why a row has no value
UNSET = "not set"
TOO_LARGE = "too large"
UNSAVABLE = "it cannot be saved"
SPREAD = "it is spread over ranks"
GLOBAL = "a global variable that the run changed"
_ABSENT = object()
_MUTABLE = (list, dict, set, np.ndarray)  # parameters are frozen, but what they hold is not

Row = dict[str, Any]


class Fingerprint(NamedTuple):
    digest: str
    size: int
    length: int  # of a list; otherwise 0


class NotRecorded(Exception):
    """Its text is the reason."""


class _Owner:
    """An object, and which of the names in the painting code can be its attributes."""

    def __init__(self, label: str, subject: Any, names: frozenset[str]) -> None:
        self.label, self._subject = label, subject
        is_engines = isinstance(subject, ENGINE_PARTS)
        names |= {PAINTED_STAGES} if is_engines else set()
        self._possible = {name for name in names if is_data(subject, name)}
        self._read = _answer if is_engines else _own
        in_class = names if is_engines else names_in_class(type(subject), names)
        self._met = sorted(self._possible.intersection(in_class))
        self._possible.difference_update(self._met)

    def attributes(self) -> Iterator[tuple[str, str, Any]]:
        """The name, the label and the value of each that it has, or once had."""
        if new := self._possible.intersection(getattr(self._subject, "__dict__", ())):
            self._met, self._possible = sorted([*self._met, *new]), self._possible - new
        for name in self._met:
            yield name, f"{self.label}.{name}", self._read(self._subject, name)


class PictureLog:
    """`mark` is what has been written, in plain values, which a checkpoint carries to a resume."""

    def __init__(self, world: World) -> None:
        self._world, self._context = world, context_of(world)
        self._sources = PictureSources(world)
        mentions = self._sources.mentions()
        self.names, self._globals = frozenset(mentions.names), mentions.globals
        self._in_class: Callable[[Any], Collection[str]] = functools.cache(
            functools.partial(names_in_class, names=self.names)
        )
        self._has_memories = mentions.reads_memories
        self._owners = [
            _Owner(label, each, self.names) for label, each in self._sources.owners.items()
        ]
        fields = vars(world.params).items()
        self._params = [n for n, value in fields if n in self.names and type(value) in _MUTABLE]
        #: By name, the latest fingerprint; None once the value is no longer recorded.
        self.mark: dict[str, Any] = {}
        for name, value in self._known_values():
            self.mark[name] = self._fingerprint_if_any(value)

    def _known_values(self) -> Iterator[tuple[str, Any]]:
        """Those that a replay has without a row, as long as they do not change."""
        for name in self._params:
            yield f"params.{name}", getattr(self._world.params, name)
        for label, (scope, name) in self._globals.items():
            yield f"global {label}", scope.get(name)

    def _fingerprint_if_any(self, value: Any) -> Fingerprint | None:
        with contextlib.suppress(NotRecorded):
            return self._fingerprint(value)
        return None

    def rows(self) -> Iterator[Row]:
        """For what has changed since the last call."""
        mark = self.mark
        for name, value in self._values():
            if (old := mark.get(name, ())) is None:
                continue
            try:
                if row := self._row(name, value, Fingerprint(*old) if old else None):
                    yield {"name": name, "value": "", "appended": "", "missing": ""} | row
            except NotRecorded as why:
                mark[name] = None
                yield {"name": name, "value": "", "appended": "", "missing": str(why)}

    def _values(self) -> Iterator[tuple[str, Any]]:
        declared = self._context.declared
        for owner in self._owners:
            for name, label, value in owner.attributes():
                if label not in self.mark:
                    is_declared = owner.label == WORLD and declared.get(name, _ABSENT) is value
                    if value is _ABSENT or (is_declared and self._sources.refer(value)):
                        continue
                yield label, value
        yield from self._known_values()
        if self._has_memories and self._context.engine.transport.ranks.size == 1:
            yield from self._memories()

    def _memories(self) -> Iterator[tuple[str, Any]]:
        """For each population, what painting may read of each agent's own object."""
        for name, population in self._context.populations.items():
            if self.mark.get(label := memories_of(name), ()) is None:
                continue
            if len(population) > MOST_MEMORIES:
                yield label, NotRecorded(TOO_LARGE)
                continue
            found: dict[str, dict[int, Any]] = {}
            for member in population:
                agent = member.agent
                own = self.names.intersection(getattr(agent, "__dict__", ()))
                for key in sorted(own.union(self._in_class(type(agent)))):
                    if (value := _own(agent, key)) is not _ABSENT:
                        found.setdefault(key, {})[member.id] = value
            yield label, found

    def _row(self, name: str, value: Any, old: Fingerprint | None) -> Row | None:
        if isinstance(value, NotRecorded):
            raise value
        new = Fingerprint(UNSET, 0, 0) if value is _ABSENT else self._fingerprint(value)
        if old is not None and new.digest == old.digest:
            return None
        self.mark[name] = new
        if name.startswith("global "):
            raise NotRecorded(GLOBAL)
        if value is _ABSENT:
            return {"missing": UNSET}
        is_longer = old is not None and 0 < old.length < new.length
        if old and is_longer and self._fingerprint(value[: old.length]).digest == old.digest:
            return {"appended": self._text(value[old.length :], name)}
        if old is not None and min(old.size, new.size) > MOST_CHANGED:
            raise NotRecorded(TOO_LARGE)
        return {"value": self._text(value, name)}

    def _text(self, value: Any, name: str) -> str:
        registry = self._context.roles.registry
        encoder = Encoder(self._sources.refer, False, registry, self._world.Params)
        try:
            return stored_params.text_of_tree(encoder.encode(value, name))
        except Exception:  # also from a model's own state(): a picture must not end the run
            raise NotRecorded(UNSAVABLE) from None

    def _fingerprint(self, value: Any) -> Fingerprint:
        if type(value) in (bool, float) or (type(value) is int and value.bit_length() < 64):
            return Fingerprint(repr(value), 8, 0)
        hasher = _Hasher(self._sources.refer)
        try:
            hasher.dump(value)
        except NotRecorded:
            raise
        except Exception:
            raise NotRecorded(UNSAVABLE) from None
        length = len(value) if type(value) is list else 0
        return Fingerprint(hasher.sink.hash.hexdigest()[:32], hasher.sink.size, length)


def memories_of(population: str) -> str:
    return f"the memories of {population}"


def _own(owner: Any, name: str) -> Any:
    """An attribute, without calling the `__getattr__` of a class that has one."""
    try:
        return object.__getattribute__(owner, name)
    except AttributeError:
        return _ABSENT


def _answer(part: Any, name: str) -> Any:
    found = getattr(part, name)
    found = found() if callable(found) else found
    return _ABSENT if found is None else found


class _Sink:
    def __init__(self) -> None:
        self.hash, self.size = hashlib.sha256(), 0

    def write(self, data: Any, share: int = 1) -> None:
        self.size += len(data) // share
        if self.size > MOST_KEPT:
            raise NotRecorded(TOO_LARGE)
        self.hash.update(data)


class _Hasher(pickle.Pickler):
    def __init__(self, refer: Callable[[Any], Any]) -> None:
        self.sink, self._refer = _Sink(), refer
        super().__init__(self.sink, 5)
        self.fast = True  # no memo, so that equal values give equal bytes however they are shared

    def reducer_override(self, value: Any) -> Any:
        if tree := self._refer(value):
            return tuple, (tree,)
        if isinstance(value, Distributed):
            raise NotRecorded(SPREAD)
        if type(value) is np.ndarray and not value.dtype.hasobject:
            self.sink.write(
                np.ascontiguousarray(value).reshape(-1).view(np.uint8).data, ARRAY_SHARE
            )
            return tuple, ([value.dtype.str, value.shape],)
        return NotImplemented
