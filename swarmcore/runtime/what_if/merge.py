"""Bringing the difference between two starts into a stored value."""

import dataclasses
import types
from typing import Any

import numpy as np

from swarmcore.model.agents.attributes import attributes_of, has_own_state, set_attributes
from swarmcore.model.distributed import Distributed
from swarmcore.model.snapshot.array_memory import offset_in, owner_of
from swarmcore.model.snapshot.equality import are_same
from swarmcore.model.snapshot.pydantic_models import MISSING
from swarmcore.model.snapshot.shares.memories import StoredMemories


class Merge:
    """Containers are changed in place, so that all who share one see the change."""

    def __init__(self) -> None:
        self._done: dict[int, object] = {}  # the stored containers, each merged once
        self.altered: list[str] = []  # where the run has altered what the starts differ in

    def value(self, stored: Any, old: Any, new: Any, where: str) -> Any:
        """MISSING stands for a key or attribute that is not there."""
        if id(stored) in self._done or are_same(old, new):
            return stored
        cls = type(stored)
        if cls is type(old) is type(new):
            if isinstance(stored, dict):
                return self._mapping(stored, old, new, where + "[{!r}]")
            if cls in (list, tuple) and len(stored) == len(old) == len(new):
                return self._items(stored, old, new, where)
            if _has_plain_attributes(cls):
                self._done[id(stored)] = stored
                own, *starts = (attributes_of(each, True) for each in (stored, old, new))
                set_attributes(stored, self._mapping(own, starts[0], starts[1], where + ".{}"))
                return stored
            if cls is np.ndarray and _are_views_alike(stored, old, new):
                owner, *owners = map(owner_of, (stored, old, new))
                return stored if self.value(owner, owners[0], owners[1], where) is owner else new
        if not are_same(stored, old):
            self.altered.append(where)
            return stored
        return self._replaced(stored, new)

    def _mapping(self, stored: Any, old: Any, new: Any, step: str) -> Any:
        self._done[id(stored)] = stored
        keeps_order = list(stored) == list(old)
        for key in {**old, **new}:
            sides = (each.get(key, MISSING) for each in (stored, old, new))
            head, _, tail = step.rpartition("{")
            if (value := self.value(*sides, head + ("{" + tail).format(key))) is MISSING:  # type: ignore[call-arg]
                stored.pop(key, None)
            else:
                stored[key] = value
        for key in filter(stored.__contains__, new) if keeps_order else ():
            stored[key] = stored.pop(key)
        return stored

    def _items(self, stored: Any, old: Any, new: Any, where: str) -> Any:
        if isinstance(stored, list):
            self._done[id(stored)] = stored
        sides = enumerate(zip(stored, old, new, strict=True))
        items = [self.value(*three, f"{where}[{k}]") for k, three in sides]
        if isinstance(stored, tuple):
            return tuple(items)
        stored[:] = items
        return stored

    def _replaced(self, stored: Any, new: Any) -> Any:
        if isinstance(new, Distributed):  # as another world has divided it among the ranks
            return np.asarray(new)
        if type(stored) is not type(new):
            return new
        if isinstance(stored, list):
            stored[:] = new
        elif _can_take(stored, new):
            stored[...] = new
        else:
            return new
        self._done[id(stored)] = stored
        return stored

    def population(self, stored: Any, old: Any, new: Any, name: str, fixed: set[str]) -> None:
        """A column takes its new values only if all present agents still have their first.

        The `fixed` columns are never replaced. Both starts have the same agents.
        """
        kinds = (each["kinds"] for each in (stored, old, new))
        stored["kinds"] = self.value(*kinds, f"the kinds of {name!r}")  # type: ignore[call-arg]
        columns, before, after = (each["columns"] for each in (stored, old, new))
        differing = [key for key in after if not are_same(before[key], after[key])]
        memories = [] if are_same(old["agents"], new["agents"]) else [old["agents"], new["agents"]]
        if not (differing or memories):
            return
        ids, first = np.asarray(columns["id"]), np.asarray(before["id"])
        rows = np.searchsorted(first, ids) if np.isin(ids, first).all() else None
        for key in differing:
            can_change = rows is not None and key in columns and key not in fixed
            if can_change and are_same(np.asarray(columns[key]), np.asarray(before[key])[rows]):
                columns[key] = np.asarray(after[key])[rows]
            else:
                self.altered.append(f"the column {key!r} of {name!r}")
        if memories:
            if rows is not None and len(memories[0]) == len(first):
                memories = [[listed[row] for row in rows] for listed in map(list, memories)]
            own = stored["agents"]
            own = own[slice(0, len(own))] if isinstance(own, StoredMemories) else list(own)
            stored["agents"] = self.value(own, *memories, f"the memories of {name!r}")  # type: ignore[call-arg]


def _has_plain_attributes(cls: type) -> bool:
    if dataclasses.is_dataclass(cls):
        return not (has_own_state(cls) or cls.__dataclass_params__.frozen)  # type: ignore[attr-defined]
    return cls is types.SimpleNamespace


def _are_views_alike(*arrays: Any) -> bool:
    """Whether each is the same part of another array."""
    if any(array.dtype.hasobject or owner_of(array) is array for array in arrays):
        return False
    return len({(a.dtype, a.shape, a.strides, offset_in(owner_of(a), a)) for a in arrays}) == 1


def _can_take(stored: Any, new: Any) -> bool:
    """Whether `new` can be written into `stored`, so that the views of that see it too."""
    return (
        type(stored) is np.ndarray
        and stored.flags.writeable
        and (stored.shape, stored.dtype) == (new.shape, new.dtype)
        and owner_of(stored) is stored
    )
