"""Which segments come close to each other.

A tree of single segments would need a shapely object for each. So the tree holds short runs of
them, and NumPy compares the boxes of the segments in each pair of runs.
"""

from collections.abc import Iterator

import numpy as np

import swarmcore as sc
from swarmcore_maps.layers import Floats, Ids

MOST_PAIRS = 50_000_000  # of runs whose boxes overlap
_RUN = 8  # segments
_BATCH = 20_000  # pairs of runs


def close_pairs(first: Floats, last: Floats, lines: Ids, reach: float) -> Iterator[tuple[Ids, Ids]]:
    """Batches of the pairs of segments whose boxes are within `reach`, each pair once."""
    import shapely

    low, high = np.minimum(first, last) - reach / 2, np.maximum(first, last) + reach / 2
    place_in_line = np.arange(len(lines)) - np.searchsorted(lines, lines)
    starts = np.flatnonzero(place_in_line % _RUN == 0)
    sizes = np.diff(starts, append=len(lines))
    run_low, run_high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
    diagonals = np.asarray(shapely.linestrings(np.stack([run_low, run_high], axis=1)))
    tree = shapely.STRtree(diagonals)
    boxes, run_boxes = np.vstack([low.T, high.T]), np.vstack([run_low.T, run_high.T])
    total, step = 0, max(1, min(_BATCH, MOST_PAIRS // len(starts)))
    for begin in range(0, len(starts), step):
        runs, others = tree.query(diagonals[begin : begin + step])
        is_once = runs + begin <= others
        runs, others = runs[is_once] + begin, others[is_once]
        if (total := total + len(runs)) > MOST_PAIRS:
            raise sc.InputError(
                f"over {MOST_PAIRS:,} pairs of lines lie on or near each other; give fewer lines "
                "or a smaller tolerance"
            )
        for at in range(0, len(runs), _BATCH):
            run, other = runs[at : at + _BATCH], others[at : at + _BATCH]
            pair, ours = _spread(starts[run], sizes[run])
            is_close = _overlap(boxes, ours, run_boxes, other[pair])
            ours, other = ours[is_close], other[pair[is_close]]
            pair, theirs = _spread(starts[other], sizes[other])
            is_once = ours[pair] < theirs
            ours, theirs = ours[pair[is_once]], theirs[is_once]
            is_close = _overlap(boxes, ours, boxes, theirs)
            yield ours[is_close], theirs[is_close]


def _spread(starts: Ids, sizes: Ids) -> tuple[Ids, Ids]:
    """For each number in each range: the index of its range, and the number."""
    ranges = np.repeat(np.arange(len(starts)), sizes)
    return ranges, np.arange(len(ranges)) + (starts - np.cumsum(sizes) + sizes)[ranges]


def _overlap(ours: Floats, i: Ids, theirs: Floats, j: Ids) -> np.typing.NDArray[np.bool_]:
    """The rows of the boxes are left, bottom, right and top."""
    found = np.ones(len(i), bool)
    for axis in 0, 1:
        found &= (ours[axis][i] <= theirs[axis + 2][j]) & (theirs[axis][j] <= ours[axis + 2][i])
    return found
