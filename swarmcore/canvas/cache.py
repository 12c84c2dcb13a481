"""What one frame hands to the next, so that work is not repeated and layers stay the same."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np

from swarmcore.canvas.layers import Colors, Layer

T = TypeVar("T")


class FrameCache:
    """It keeps only what the last frame used, so it cannot grow."""

    def __init__(self) -> None:
        self._old: dict[Hashable, Any] = {}
        self._new: dict[Hashable, Any] = {}
        self._present: dict[Hashable, Any] = {}

    def next_frame(self) -> None:
        self._old, self._new, self._present = self._new, {}, {}

    def for_this_frame(self, key: Hashable, make: Callable[[], T]) -> T:
        """As `get`, but the next frame makes it again."""
        if key not in self._present:
            self._present[key] = make()
        return cast(T, self._present[key])

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._new:
            self._new[key] = self._old[key] if key in self._old else make()
        return cast(T, self._new[key])

    def unchanged(self, layer: Layer) -> Layer:
        """An equal layer of the last frame if there is one, and else this one."""
        key: Any = (type(layer), *map(_fingerprint, vars(layer).values()))
        alike: list[Layer] = self._old.get(key, [])
        layer = next((old for old in alike if _equal(old, layer)), layer)
        self._new.setdefault(key, []).append(layer)
        return layer


def _fingerprint(value: Any) -> Hashable:
    """A few values, which tell most changed arrays apart without reading them."""
    if isinstance(value, Colors):
        return value.palette, _fingerprint(value.index)
    if isinstance(value, np.ndarray):
        return value.shape, value.reshape(-1)[:: value.size // 64 | 1].tobytes()
    return cast(Hashable, value)


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray):
        return a is b or np.array_equal(a, b)
    if isinstance(a, Layer | Colors):
        return all(map(_equal, vars(a).values(), vars(b).values()))
    return bool(a == b)
