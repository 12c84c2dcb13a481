"""Random numbers for whole columns and fields."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from swarmcore.kernel.random_array import RandomArray


class Draws:
    """The samplers of a RandomArray. Each call gets a new one, with new draws, from `start`.

    With a `shape`, parameters and results are arrays of that shape.
    """

    __slots__ = ("_shape", "_start")

    def __init__(self, start: Callable[[], RandomArray], shape: tuple[int, ...] | None = None):
        self._start, self._shape = start, shape

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """The samplers are added below. Any other name fails as it does on a RandomArray."""
        return functools.partial(_sampler(getattr(RandomArray, name).__name__), self)


def _sampler(name: str) -> Callable[..., Any]:
    def draw(self: Draws, /, *args: Any, **options: Any) -> Any:
        sample, shape = getattr(self._start(), name), self._shape
        if shape is None:
            return sample(*args, **options)

        def flat(value: Any) -> Any:
            if name == "choice" or type(value) in (float, int) or np.shape(value) != shape:
                return value
            return np.ravel(value)

        values = sample(*map(flat, args), **{k: flat(v) for k, v in options.items()})
        return values.reshape(shape + values.shape[1:])

    return draw


for _name in vars(RandomArray):
    if not _name.startswith("_"):
        setattr(Draws, _name, _sampler(_name))
