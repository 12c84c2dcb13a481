"""Ranges of a grid as tables of offsets, which are worked out once and then copied.

A hexagonal grid is easiest in half cells along x: a row then steps by 2, the six neighbours are
(±2, 0) and (±1, ±1), and wrapping treats each axis by itself, as on a square grid.
"""

from functools import lru_cache
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.spaces.discrete.ranges import Hops, Moore, Offsets, Range, VonNeumann

LARGEST = 4096  # cells in the box around a range that still gets a table
# The Hit of cell_list.pxd.
HIT = np.dtype([("offset", "f8", 3), ("d2", "f8"), ("row", "i4"), ("source", "i4")])


class Stencil(NamedTuple):
    """Each table lists the offsets from an even row, then those from an odd one, by rising id."""

    length: int  # offsets from one row
    hits: bytes  # whose `row` is the difference of ids
    shifts: bytes  # three int32 for each: the difference of coordinates
    before: list[int]  # by axis: how far the offsets reach down
    after: list[int]  # and up


@lru_cache(maxsize=16)  # CellSpace.around() fits its range anew at every call
def stencil(
    reach: Range, sides: tuple[int, ...], wrap: tuple[bool, ...], hexagonal: bool
) -> Stencil | None:
    """None for a range that is better walked than listed."""
    steps = listed(reach, len(sides))
    if steps is None:
        return None
    x, y, z = (*sides, 1)[:3]
    steps = np.pad(steps, [(0, 0), (0, 3 - len(sides))])
    periods = np.array([2 * x if hexagonal else x, y, z])
    if hexagonal:
        steps[:, 0] = 2 * steps[:, 0] + steps[:, 1]
    shortest = (steps + (periods - 1) // 2) % periods - (periods - 1) // 2
    steps = np.where((*wrap, False)[:3], shortest, steps)
    steps = steps[(abs(steps) < periods).all(axis=1) & steps.any(axis=1)]
    if reach.own:
        steps = np.vstack([steps, [0, 0, 0]])
    steps = np.unique(steps, axis=0)

    hits = np.zeros((2, len(steps)), HIT)
    shifts = np.stack([steps, steps])
    if hexagonal:
        across, rows = abs(steps[:, 0]), abs(steps[:, 1])
        hits["offset"] = steps * [0.5, sqrt(0.75), 0]
        hits["d2"] = np.maximum(rows, (across + rows) // 2) ** 2
        shifts[..., 0] = (steps[:, 0] + np.array([[0], [1]])) // 2
    else:
        hits["offset"] = steps
        hits["d2"] = (steps**2).sum(axis=1)
    hits["row"] = shifts @ [y * z, z, 1]
    for parity in range(2):
        order = np.lexsort(shifts[parity].T[::-1])
        hits[parity], shifts[parity] = hits[parity, order], shifts[parity, order]
    before, after = ((sign * shifts).max(axis=(0, 1), initial=0).tolist() for sign in (-1, 1))
    return Stencil(len(steps), hits.tobytes(), shifts.astype(np.int32).tobytes(), before, after)


def listed(reach: Range, dims: int) -> NDArray[Any] | None:
    if isinstance(reach, Offsets):
        return np.array(reach.offsets, np.int64).reshape(-1, dims)
    size = reach.size
    if not isinstance(reach, Moore | VonNeumann | Hops) or isinstance(size, str):
        return None
    if (2 * size + 1) ** dims > LARGEST:
        return None
    steps = np.indices((2 * size + 1,) * dims).reshape(dims, -1).T - size
    if isinstance(reach, Moore):
        return steps
    length = abs(steps).sum(axis=1) if isinstance(reach, VonNeumann) else abs(steps.sum(axis=1))
    return np.asarray(steps[length <= size])
