"""Take a policy's float32 choices to the float64 in which a world checks its limits.

`Box(-0.1, 0.1)` stores its bound as the float32 0.10000000149, which a speed of 0.1 does not
allow. So a choice that only rounding has put beyond the bound that was meant is set onto it.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

Floats = NDArray[np.float64]
#: The relative error of a vector that was scaled to a length in float32.
LENGTH_ERROR = 4 * float(np.finfo(np.float32).eps)


def choice_reader(space: Space[Any]) -> Callable[[Any], Any]:
    """A function of one choice or an array of them. What does not fit the space stays as it is."""
    if isinstance(space, spaces.Dict):
        named = {key: choice_reader(part) for key, part in space.items()}
        return lambda choice: (
            {key: named[key](part) for key, part in choice.items()}
            if isinstance(choice, Mapping) and choice.keys() <= named.keys()
            else choice
        )
    if isinstance(space, spaces.Tuple):
        listed = [choice_reader(part) for part in space]
        return lambda choice: (
            tuple(read(part) for read, part in zip(listed, choice, strict=True))
            if isinstance(choice, tuple | list) and len(choice) == len(listed)
            else choice
        )
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        return BoxReader(space)
    return lambda choice: choice


class BoxReader:
    def __init__(self, box: spaces.Box) -> None:
        self.shape = box.shape
        self.low, self.high = -meant_upper(-box.low), meant_upper(box.high)
        with np.errstate(over="ignore"):  # a float64 box is also given float32 choices
            self.rounded_low = np.minimum(box.low, box.low.astype(np.float32))
            self.rounded_high = np.maximum(box.high, box.high.astype(np.float32))
        # A vector with the same bound each way may also have been scaled to that length.
        bounds = np.unique([-self.low, self.high])
        is_cube = len(box.shape) == 1 and len(bounds) == 1 and 0 < bounds[0] < np.inf
        self.radius = float(bounds[0]) if is_cube else None

    def __call__(self, choice: Any) -> Any:
        is_plain = isinstance(choice, tuple | list | float | np.generic)
        given = np.asarray(choice) if is_plain else choice
        if not (
            isinstance(given, np.ndarray)
            and given.dtype.kind == "f"
            and given.shape[given.ndim - len(self.shape) :] == self.shape
        ):
            return choice
        values = given.astype(np.float64)
        np.copyto(values, self.high, where=(values > self.high) & (values <= self.rounded_high))
        np.copyto(values, self.low, where=(values < self.low) & (values >= self.rounded_low))
        if self.radius is not None:
            lengths = np.sqrt(np.einsum("...i,...i", values, values))[..., None] / self.radius
            is_rounded = (lengths > 1) & (lengths < 1 + LENGTH_ERROR)
            np.divide(values, lengths, out=values, where=is_rounded)
        return values if values.ndim else float(values)


def meant_upper(bounds: NDArray[Any]) -> Floats:
    """The upper bounds that were given for a box, as far as their rounded values tell.

    A whole number or a short decimal is taken as such. For any other, such as 1/3, this is the
    least number that rounds to the stored one.
    """
    if bounds.dtype.itemsize >= 8:
        return bounds.astype(np.float64)
    distinct, places = np.unique(bounds, return_inverse=True)
    digits, meant = np.finfo(bounds.dtype).precision - 2, []
    for bound in distinct:
        short = float(f"{float(bound):.{digits}g}")
        if bound == np.floor(bound):
            meant.append(float(bound))
        elif bounds.dtype.type(short) == bound:
            meant.append(short)
        else:
            meant.append((float(bound) + float(np.nextafter(bound, -np.inf))) / 2)
    return np.array(meant)[places].reshape(bounds.shape)
