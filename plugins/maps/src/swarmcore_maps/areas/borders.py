"""Which regions are neighbours.

In a clean file, neighbours have an edge in common. The edges that are left over are compared with
those near them, which finds borders that have slivers, or vertices on one side only.
"""

import numpy as np
from numpy.typing import NDArray

from ..layers import Floats, Ids, RegionMap
from .outlines import Outlines, outlines_of, run_starts, spread

# The usual tolerance is this share of the smaller region's width, but no more than some metres.
TOLERANCE, MOST_TOLERANCE = 0.005, 5.0
# An edge that was straight in another system bends by about its length squared over this, which
# is four times the Earth's radius. It is allowed to, up to a share of the smaller region's width.
BEND, MOST_BEND = 2.5e7, 0.02
STRETCH = 5  # a common border with gaps must be this many tolerances long, or it is a corner
EXACT = 1e-6  # metres; a smaller gap is rounding
CHUNK = 50_000  # edges that are compared with the others at once


def neighbors(layer: RegionMap, corners: bool, tolerance: float | None) -> Ids:
    """Pairs of ids, each once with the lower first."""
    import shapely

    shapes, lines = layer.shapes, outlines_of(layer.shapes)
    widths = np.sqrt(shapely.area(shapes))
    if tolerance is None:
        slack = np.minimum(TOLERANCE * widths, MOST_TOLERANCE)
        most_bend = MOST_BEND * widths * (layer.crs is not None)
    else:
        slack, most_bend = np.full(len(shapes), float(tolerance)), np.zeros(len(shapes))
    slack = np.maximum(slack, EXACT)
    same, loose = _with_same_edge(lines, len(shapes))
    loose_lines = Outlines._make(each[loose] for each in lines)
    keys = np.union1d(same, _with_near_edges(loose_lines, slack, most_bend))
    keys = np.union1d(keys, _others(shapes, keys, slack, corners))
    return np.column_stack(np.divmod(keys, len(shapes)))


def _with_same_edge(lines: Outlines, count: int) -> tuple[Ids, NDArray[np.bool_]]:
    """Pairs as lower id × count + higher id, and the edges that have no region on their right."""
    a, b = (each[:, 0] + 1j * each[:, 1] for each in (lines.starts, lines.ends))
    is_forward = a < b
    low, high = np.where(is_forward, a, b), np.where(is_forward, b, a)
    order = np.lexsort([high.imag, high.real, low.imag, low.real])  # stable, so regions ascend
    starts = run_starts(low[order], high[order])
    sizes = np.diff(starts, append=len(order))
    forward = np.add.reduceat(is_forward[order].astype(np.int64), starts)
    loose = np.empty(len(order), bool)
    loose[order] = np.repeat((forward == 0) | (forward == sizes), sizes)
    later = np.arange(1, len(order) + 1)
    first, second = (
        lines.region[order[each]] for each in spread(later, (starts + sizes).repeat(sizes) - later)
    )
    return np.unique((first * count + second)[first != second]), loose


def _with_near_edges(lines: Outlines, slack: Floats, most_bend: Floats) -> Ids:
    import shapely

    lengths = np.hypot(*(lines.ends - lines.starts).T)
    low, high = np.minimum(lines.starts, lines.ends), np.maximum(lines.starts, lines.ends)
    bend = np.minimum(lengths**2 / BEND, most_bend[lines.region])
    reach = (slack[lines.region] + bend)[:, None]
    boxes = np.asarray(shapely.linestrings(np.stack([low - reach, high + reach], axis=1)))
    tree, keys, stretches = shapely.STRtree(boxes), [np.empty(0, np.int64)], [np.empty(0)]
    for start in range(0, len(boxes), CHUNK):
        long, short = tree.query(boxes[start : start + CHUNK])
        long += start
        is_longer = (lengths[long] > lengths[short]) | (
            (lengths[long] == lengths[short]) & (long < short)
        )
        keep = is_longer & (lines.region[long] != lines.region[short])
        long, short = long[keep], short[keep]
        one, other = lines.region[long], lines.region[short]
        length, gap = _alongside(lines, long, short, lengths[long])
        allowed = np.minimum(slack[one], slack[other]) + np.minimum(bend[long], most_bend[other])
        stretch = np.where(gap <= EXACT, length / (1000 * EXACT), length / (STRETCH * allowed))
        is_near = (gap <= allowed) & (length > 0)
        keys.append((np.minimum(one, other) * len(slack) + np.maximum(one, other))[is_near])
        stretches.append(stretch[is_near])
    pairs, which = np.unique(np.concatenate(keys), return_inverse=True)
    return pairs[np.bincount(which, np.concatenate(stretches)) > 1]


def _alongside(lines: Outlines, long: Ids, short: Ids, length: Floats) -> tuple[Floats, Floats]:
    """How far each short edge runs beside the long one, and the widest gap along that stretch."""
    origin = lines.starts[long]
    ux, uy = (lines.ends[long] - origin).T / length
    (ax, ay), (bx, by) = (lines.starts[short] - origin).T, (lines.ends[short] - origin).T
    along_a, along_b = ax * ux + ay * uy, bx * ux + by * uy
    off_a, off_b = ay * ux - ax * uy, by * ux - bx * uy
    start, end = np.clip(along_a, 0, length), np.clip(along_b, 0, length)
    slope = (off_b - off_a) / np.where(start == end, 1, along_b - along_a)
    gaps = (np.abs(off_a + (each - along_a) * slope) for each in (start, end))
    return np.abs(end - start), np.maximum(*gaps)


def _others(shapes: NDArray[np.object_], known: Ids, slack: Floats, corners: bool) -> Ids:
    """The pairs that overlap by more than a corner; with `corners`, all that meet."""
    import shapely

    boxes = shapely.bounds(shapes)
    reach = shapely.box(*(boxes + slack[:, None] * [-1, -1, 1, 1]).T)
    one, other = shapely.STRtree(shapes).query(reach)
    keep = (one < other) & ~np.isin(one * len(shapes) + other, known)
    one, other = one[keep], other[keep]
    keys, allowed = one * len(shapes) + other, np.minimum(slack[one], slack[other])
    if corners:
        meeting: Ids = keys[shapely.dwithin(shapes[one], shapes[other], allowed)]
        return meeting
    low = np.maximum(boxes[one, :2], boxes[other, :2])
    high = np.minimum(boxes[one, 2:], boxes[other, 2:])
    rows = np.flatnonzero((high - low).sum(axis=1) > STRETCH * allowed)
    rows = rows[shapely.intersects(shapes[one[rows]], shapes[other[rows]])]
    perimeters = shapely.length(shapely.intersection(shapes[one[rows]], shapes[other[rows]]))
    overlapping: Ids = keys[rows[perimeters > 2 * STRETCH * allowed[rows]]]
    return overlapping
