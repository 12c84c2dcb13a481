"""Whether two values of a model would behave alike, and if not, where they differ.

It looks at the values themselves and not at their stored trees, so it can find what those lose.
"""

import dataclasses
import math
import types
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic import BaseModel

from swarmcore.kernel.events import Event
from swarmcore.model.agents.attributes import attributes_of, has_own_state
from swarmcore.model.distributed import Distributed
from swarmcore.model.phase.messages import Message
from swarmcore.model.snapshot.array_memory import offset_in, owner_of
from swarmcore.model.snapshot.digest import digest_of
from swarmcore.model.snapshot.known_classes import content_of, conversion_for
from swarmcore.model.snapshot.pydantic_models import values_of
from swarmcore.model.snapshot.shares.memories import SpreadMemories

_EXACT = {type(None), bool, int, str, bytes}
_DATA = (*_EXACT, float, tuple, list, dict, set, deque, np.ndarray, np.generic)


def difference(one: Any, other: Any, on_this_rank: bool = False) -> str | None:
    """The way to the first difference, such as "['stock'][3]"; None if there is none.

    With `on_this_rank`, it passes over arrays that only all ranks together can compare.
    """
    return _Comparison(on_this_rank).of(one, other)


def are_same(one: Any, other: Any) -> bool:
    return one is other or difference(one, other) is None


class _Comparison:
    def __init__(self, on_this_rank: bool) -> None:
        self._on_this_rank = on_this_rank
        self._met: dict[tuple[int, int], object] = {}  # holds each pair, so that no id is reused

    def of(self, one: Any, other: Any) -> str | None:
        if one is other:
            return None
        cls = type(one)
        if isinstance(one, Distributed) or isinstance(other, Distributed):
            return _unless(self._on_this_rank or digest_of(one) == digest_of(other))
        if cls is not type(other):
            return ""
        if cls in _EXACT:
            return _unless(one == other)
        if cls is float:
            is_equal = one == other and math.copysign(1, one) == math.copysign(1, other)
            return _unless(is_equal or (math.isnan(one) and math.isnan(other)))
        if (id(one), id(other)) in self._met:
            return None
        self._met[id(one), id(other)] = one, other
        if isinstance(one, list | tuple | deque | dict | set | frozenset):
            found = self._of_containers(one, other)
            if found is None and hasattr(one, "__dict__"):
                return self._of_attributes(vars(one), vars(other))
            return found
        return self._of_objects(one, other)

    def _first(self, pairs: Iterable[tuple[Any, Any, Any]], step: str) -> str | None:
        for key, one, other in pairs:
            if one is not other and (found := self.of(one, other)) is not None:
                return step.format(key) + found
        return None

    def _of_containers(self, one: Any, other: Any) -> str | None:
        if len(one) != len(other) or any(
            getattr(one, name, None) != getattr(other, name, None)
            for name in ("maxlen", "default_factory")
        ):
            return ""
        if isinstance(one, set | frozenset):
            # Objects that are hashed by their address have no order to keep.
            by_value = [item for item in one if type(item) in _EXACT or type(item) is float]
            return _unless(all(item in other or item != item for item in by_value))
        if not isinstance(one, dict):
            return self._first(zip(range(len(one)), one, other, strict=True), "[{}]")
        return self._first(zip(one, one, other, strict=True), " key {!r}") or self._first(
            zip(one, one.values(), other.values(), strict=True), "[{!r}]"
        )

    def _of_attributes(self, one: dict[str, Any], other: dict[str, Any]) -> str | None:
        for name in sorted(one.keys() ^ other.keys()):
            return f".{name}"
        return self._first(((name, one[name], other[name]) for name in one), ".{}")

    def _of_objects(self, one: Any, other: Any) -> str | None:
        cls = type(one)
        if cls is np.ndarray:
            return self._of_arrays(one, other)
        if isinstance(one, np.generic):
            return _unless(one.dtype == other.dtype and one.tobytes() == other.tobytes())
        if isinstance(one, type):  # its module may have been run again
            return _unless(one.__qualname__ == other.__qualname__)
        if cls is Event:
            return _unless(not (one.active or other.active))
        if cls is SpreadMemories:
            return self.of(one.own, other.own)
        if cls is Message:
            return self.of((one.sender, one.body), (other.sender, other.body))
        if (conversion := conversion_for(cls)) is not None:
            parts, other_parts = (content_of(conversion, each) for each in (one, other))
            return _unless(self.of(parts, other_parts) is None)
        if isinstance(one, BaseModel):
            return self._of_attributes(values_of(one), values_of(other))
        if has_own_state(cls):
            if (found := self.of(one.state(), other.state())) is not None:
                return f".state(){found}"
            # What state() has left out. Private attributes may be caches.
            public = [_public_data(each) for each in (one, other)]
            return self._first(((k, v, public[1].get(k, v)) for k, v in public[0].items()), ".{}")
        if dataclasses.is_dataclass(cls) or cls is types.SimpleNamespace:
            return self._of_attributes(attributes_of(one), attributes_of(other))
        try:
            return _unless(bool(one == other) or (one != one and repr(one) == repr(other)))
        except (ValueError, TypeError, ArithmeticError):
            return _unless(repr(one) == repr(other))

    def _of_arrays(self, one: Any, other: Any) -> str | None:
        if (one.dtype, one.shape) != (other.dtype, other.shape):
            return ""
        if one.dtype.hasobject:
            return self._first(zip(range(one.size), one.flat, other.flat, strict=True), "[{}]")
        if one.size and (owner := owner_of(one)) is owner_of(other):
            places = [(offset_in(owner, each), each.strides) for each in (one, other)]
            return _unless(places[0] == places[1])
        names = one.dtype.names
        if names:  # the padding between the fields holds anything
            return self._first(((name, one[name], other[name]) for name in names), "[{!r}]")
        return _unless(np.array_equal(*map(_as_bytes, (one, other))))


def _as_bytes(array: Any) -> Any:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _public_data(owner: Any) -> dict[str, Any]:
    found = attributes_of(owner).items()
    return {name: value for name, value in found if name[0] != "_" and isinstance(value, _DATA)}


def _unless(is_same: bool) -> str | None:
    return None if is_same else ""
