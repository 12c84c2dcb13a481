"""Random numbers for whole columns and fields."""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarmcore.kernel.random_array import RandomArray


class Draws:
    """The samplers of a RandomArray that `start` makes anew at each call, not at each look.

    With a `shape`, parameters and results are arrays of that shape.
    """

    def __init__(self, start: Callable[[], RandomArray], shape: tuple[int, ...] | None = None):
        self._start, self._shape = start, shape

    def __getattr__(self, sampler: str) -> Callable[..., Any]:
        name, shape = getattr(RandomArray, sampler).__name__, self._shape
        if shape is None:
            return lambda *args, **options: getattr(self._start(), name)(*args, **options)

        def flat(value: Any) -> Any:
            return np.ravel(value) if sampler != "choice" and np.shape(value) == shape else value

        def draw(*args: Any, **options: Any) -> Any:
            values = getattr(self._start(), name)(
                *map(flat, args), **{k: flat(v) for k, v in options.items()}
            )
            return values.reshape(shape + values.shape[1:])

        return draw
