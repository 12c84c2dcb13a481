"""Finding where two starts share their values differently, as `table[params.choice]` makes them."""

import dataclasses
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import BaseModel

from swarmcore.model.agents.attributes import attributes_of, has_own_state
from swarmcore.model.snapshot.array_memory import offset_in, owner_of
from swarmcore.model.snapshot.equality import are_same
from swarmcore.model.snapshot.pydantic_models import values_of

_UNCHANGING = (type(None), bool, int, float, str, bytes, type)


def has_attributes(cls: type) -> bool:
    is_plain = dataclasses.is_dataclass(cls) or cls is types.SimpleNamespace
    return is_plain or has_own_state(cls) or issubclass(cls, BaseModel)


def inside(value: Any) -> dict[Any, Any]:
    """What it holds, by key, place or name."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if type(value) is np.ndarray:
        return {"base": owner} if (owner := owner_of(value)) is not value else {}
    if isinstance(value, BaseModel):
        return values_of(value)
    is_engines = type(value).__module__.startswith("swarmcore.") or hasattr(value, "_context")
    return attributes_of(value) if has_attributes(type(value)) and not is_engines else {}


def side_by_side(*roots: Any) -> Iterator[tuple[Any, ...]]:
    """The changeable values that stand at the same place in each of the roots."""
    pending, met = [roots], set()
    while pending:
        values = pending.pop()
        if not isinstance(values[0], _UNCHANGING) and (key := tuple(map(id, values))) not in met:
            met.add(key)
            if not isinstance(values[0], tuple):
                yield values
            first, *others = map(inside, values)
            places = [place for place in first if all(place in each for each in others)]
            pending += [(first[place], *(each[place] for each in others)) for place in places]


def place_of(view: Any) -> tuple[Any, ...] | None:
    """Which part of its owner an array is; None if it is no view."""
    if type(view) is not np.ndarray or view.dtype.hasobject or owner_of(view) is view:
        return None
    return view.dtype, view.shape, view.strides, offset_in(owner_of(view), view)


class Sharing:
    """An old and a new value are counterparts if they are one object in different starts.

    Any other two that stand at one place are a pick: that place refers to another object now.
    """

    def __init__(self, old: Any, new: Any) -> None:
        pairs = list(side_by_side(old, new))
        news: dict[int, list[Any]] = {}
        olds: dict[int, list[Any]] = {}
        #: The old values that a dict or a set holds by their hash, so that they must not change.
        self.hashed = {id(k) for was, _ in pairs if isinstance(was, dict | set) for k in was}
        for was, wanted in pairs:
            news.setdefault(id(was), []).append(wanted)
            olds.setdefault(id(wanted), []).append(was)
        self.picks: set[tuple[int, int]] = set()
        self.old_for: dict[int, Any] = {}  # by the id of its counterpart
        for was, wanted in pairs:
            rivals = [each for each in news[id(was)] if len(olds[id(each)]) == 1]
            rivals += [each for each in olds[id(wanted)] if len(news[id(each)]) == 1]
            is_alone = len(news[id(was)]) == 1 or len(olds[id(wanted)]) == 1
            is_only = all(each is was or each is wanted for each in rivals)
            is_moved = place_of(was) != place_of(wanted) and place_of(wanted) is not None
            if is_alone and not is_moved and (is_only or are_same(was, wanted)):
                self.old_for[id(wanted)] = was
            else:
                self.picks.add((id(was), id(wanted)))
