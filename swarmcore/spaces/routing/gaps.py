"""The narrow places of a floor: doors, and gaps between walls and furniture.

A gap runs from a corner that juts into the floor to a wall within that corner's wedge, the
directions in which both of its own walls lead away. On a finely drawn curve the wedges are thin. So
walls are searched by wedge, in a tree of boxes: by distance alone, each corner of a round column
would meet every other.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from swarmcore.spaces.continuous.obstacles import ring_edges

Rows: TypeAlias = NDArray[np.float64]

ROUNDING = 1e-6  # a gap that is this much narrower than asked for still counts as wide enough
STRAIGHT = 1e-9  # the sine of an angle that counts as none
BRANCHES = 4  # of each box in the tree
BATCH = 4096  # corners that are searched together, which bounds the memory


def find_gaps(floor: Any, narrower_than: float, near: Any = None) -> Rows:
    """Rows (ax, ay, bx, by), each from a corner across the floor to the nearest point of a wall.

    `floor` is a shapely area. The narrowest come first. With `near`, another such area, only the
    corners in that are looked at.
    """
    import shapely

    walls, rings = ring_edges(shapely.orient_polygons(shapely.get_parts(floor)))
    corners, before, after = _jutting_corners(walls, rings)
    if near is not None:
        wanted = shapely.intersects_xy(near, *corners.T)
        corners, before, after = corners[wanted], before[wanted], after[wanted]
    if not len(corners):
        return np.empty((0, 4))
    walls = walls[_z_order(walls[:, :2] + walls[:, 2:])]
    boxes, found = _tree_of_boxes(walls), []
    for first in range(0, len(corners), BATCH):
        batch = [each[first : first + BATCH] for each in (corners, before, after)]
        found.append(_gaps_from(walls, boxes, narrower_than, *batch))
    ends = np.concatenate(found)
    inner = ends + np.array([1e-3, -1e-3])[:, None] * (ends[:, 1:] - ends[:, :1])
    outline = floor.boundary
    shapely.prepare(outline)
    ends = ends[~shapely.intersects(outline, shapely.linestrings(inner))]
    # A gap between two corners is found from both.
    is_backward = np.round(ends[:, 1] - ends[:, 0], 6) @ [1, 1e-7] < 0
    rows = np.where(is_backward[:, None, None], ends[:, ::-1], ends).reshape(-1, 4)
    rows = rows[np.unique(rows.round(6), axis=0, return_index=True)[1]]
    return np.asarray(rows[np.argsort(widths_of(rows).round(6), kind="stable")])


def widths_of(gaps: Rows) -> Rows:
    return np.asarray(np.hypot(gaps[:, 2] - gaps[:, 0], gaps[:, 3] - gaps[:, 1]))


def _jutting_corners(walls: Rows, rings: NDArray[np.intp]) -> tuple[Rows, Rows, Rows]:
    """The corners that jut into the floor, and the unit directions of the walls that meet there."""
    directions = (walls[:, 2:] - walls[:, :2]) / widths_of(walls)[:, None]
    previous = np.arange(len(walls)) - 1
    previous[np.diff(rings, prepend=-1) != 0] = np.flatnonzero(np.diff(rings, append=-1))
    before = directions[previous]
    juts = before[:, 0] * directions[:, 1] - before[:, 1] * directions[:, 0] < -STRAIGHT
    return walls[juts, :2], before[juts], directions[juts]


def _z_order(points: Rows) -> NDArray[np.intp]:
    """An order in which points that are near each other mostly come together."""
    points = points - points.min(axis=0)
    cells = (points / points.max() * (2**20 - 1)).astype(np.int64)
    keys = sum(((cells >> bit & 1) @ [1, 2]) << 2 * bit for bit in range(20))
    return np.argsort(keys, kind="stable")


def _tree_of_boxes(walls: Rows) -> list[tuple[Rows, Rows]]:
    """The centres and half sides of boxes, by level from the top. The lowest has one a wall."""
    low, high = np.minimum(walls[:, :2], walls[:, 2:]), np.maximum(walls[:, :2], walls[:, 2:])
    levels = []
    while len(low) > 1:
        levels.append(((low + high) / 2, (high - low) / 2))
        starts = np.arange(0, len(low), BRANCHES)
        low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
    return levels[::-1]


def _gaps_from(
    walls: Rows,
    boxes: list[tuple[Rows, Rows]],
    limit: float,
    corners: Rows,
    before: Rows,
    after: Rows,
) -> Rows:
    """The two ends of each line that would be a gap if no other wall were in the way."""
    outward = (before + after)[:, ::-1] * (-1, 1) + before - after
    corner, wall = np.arange(len(corners)), np.zeros(len(corners), np.intp)
    for centres, halves in boxes:
        corner = corner.repeat(BRANCHES)
        wall = (BRANCHES * wall[:, None] + np.arange(BRANCHES)).ravel()
        corner, wall = corner[wall < len(centres)], wall[wall < len(centres)]
        offset, half = centres[wall] - corners[corner], halves[wall] + 2 * ROUNDING
        outside = np.maximum(abs(offset) - half, 0)
        kept = _dot(outside, outside) < limit**2
        for way in before[corner], -after[corner], outward[corner]:
            kept &= _dot(offset, way) + _dot(half, abs(way)) >= 0
        corner, wall = corner[kept], wall[kept]
    start, tail, span = corners[corner], walls[wall, :2], walls[wall, 2:] - walls[wall, :2]
    share = np.clip(_dot(start - tail, span) / _dot(span, span), 0, 1)
    across = tail - start + share[:, None] * span
    width = np.hypot(*across.T)
    kept = (_dot(across, before[corner]) >= -ROUNDING) & (_dot(across, after[corner]) <= ROUNDING)
    kept &= (width > 0) & (width < limit - ROUNDING)
    return np.stack([start, start + across], axis=1)[kept]


def _dot(a: Rows, b: Rows) -> Rows:
    return np.asarray(a[:, 0] * b[:, 0] + a[:, 1] * b[:, 1])
