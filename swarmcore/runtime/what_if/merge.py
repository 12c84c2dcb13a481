"""Bringing the difference between two starts into a stored value."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from swarmcore.model.agents.attributes import has_own_state, set_attributes
from swarmcore.model.distributed import Distributed
from swarmcore.model.snapshot.array_memory import owner_of, view_of
from swarmcore.model.snapshot.equality import are_same
from swarmcore.model.snapshot.pydantic_models import MISSING, put_values
from swarmcore.model.snapshot.shares.memories import StoredMemories
from swarmcore.runtime.what_if.sharing import (
    Sharing,
    has_attributes,
    inside,
    place_of,
    side_by_side,
)


class Merge:
    """Containers are changed in place, so that all who share one see the change."""

    def __init__(self, sharing: Sharing) -> None:
        self._sharing = sharing
        self._done: dict[int, object] = {}  # the stored containers, each merged once
        self._stored_for: dict[int, Any] = {}  # by the id of the old value that it started as
        self.altered: list[str] = []  # where the run has altered what the starts differ in
        self.unfollowed: list[str] = []  # where a pick cannot be followed

    def match(self, stored: Any, old: Any, new: Any) -> None:
        """Note which stored value each old one has become, so that picks among them can follow."""
        if self._sharing.picks:
            for own, was, wanted in side_by_side(stored, old, new):
                if (id(was), id(wanted)) not in self._sharing.picks:
                    self._stored_for.setdefault(id(was), own)

    def value(self, stored: Any, old: Any, new: Any, where: str) -> Any:
        """MISSING stands for a key or attribute that is not there."""
        if (id(old), id(new)) in self._sharing.picks:
            return self._picked(stored, old, new, where)
        if id(stored) in self._done or old is new:
            return stored
        if not self._sharing.picks and are_same(old, new):
            return stored
        cls = type(stored)
        if cls is type(old) is type(new):
            if isinstance(stored, dict):
                return self._mapping(stored, old, new, where + "[{!r}]")
            if cls in (list, tuple) and len(stored) == len(old) == len(new):
                return self._items(stored, old, new, where)
            if has_attributes(cls) and id(old) not in self._sharing.hashed:
                return self._object(stored, old, new, where)
            if place_of(stored) is not None and place_of(stored) == place_of(old) == place_of(new):
                owner, *owners = map(owner_of, (stored, old, new))
                return stored if self.value(owner, owners[0], owners[1], where) is owner else new
        if are_same(old, new):
            return stored
        if not are_same(stored, old):
            self.altered.append(where)
            return stored
        return self._replaced(stored, new)

    def _picked(self, stored: Any, old: Any, new: Any, where: str) -> Any:
        """The place refers to another object now, and the one that it had must stay as it is."""
        place = place_of(new)
        was = self._sharing.old_for.get(id(new if place is None else owner_of(new)))
        is_unmoved = place_of(stored) == place_of(old) if place else True
        if id(old) in self._stored_for:
            is_unmoved = is_unmoved and stored is self._stored_for[id(old)]
        elif was is None:
            is_unmoved = are_same(stored, old)
        if not is_unmoved:
            self.altered.append(where)
            return stored
        if was is None:
            return new
        if (target := self._stored_for.get(id(was))) is None:
            self.unfollowed.append(where)
            return stored
        return target if place is None else view_of(target, *place)

    def _object(self, stored: Any, old: Any, new: Any, where: str) -> Any:
        self._done[id(stored)] = stored
        if has_own_state(type(stored)):
            own, was, wanted = (each.state() for each in (stored, old, new))
            if not are_same(was, wanted):
                stored.restore(self.value(own, was, wanted, f"{where}.state()"))
            return stored
        own, was, wanted = (dict(inside(each)) for each in (stored, old, new))
        merged = self._mapping(own, was, wanted, where + ".{}")
        (put_values if isinstance(stored, BaseModel) else set_attributes)(stored, merged)
        return stored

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


def _can_take(stored: Any, new: Any) -> bool:
    """Whether `new` can be written into `stored`, so that the views of that see it too."""
    return (
        type(stored) is np.ndarray
        and stored.flags.writeable
        and (stored.shape, stored.dtype) == (new.shape, new.dtype)
        and owner_of(stored) is stored
    )
