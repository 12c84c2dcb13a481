"""The narrow places of a floor: doors, and gaps between walls and furniture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore_crowd.wall_grid import segments_of

ROUNDING = 1e-6  # m; a gap that is this much narrower than asked for still counts as wide enough
STRAIGHT = 1e-9  # the sine of an angle that counts as none


def find_gaps(floor: Any, narrower_than: float, near: Any = None) -> NDArray[np.float64]:
    """Rows (ax, ay, bx, by), each from a corner across the floor to the nearest point of a wall.

    The narrowest come first. With `near`, a shapely area, only corners in that are looked at.
    """
    import shapely

    walls = segments_of(floor)
    corners, before, after = _jutting_corners(walls)
    if near is not None:
        wanted = shapely.intersects_xy(near, *corners.T)
        corners, before, after = corners[wanted], before[wanted], after[wanted]
    tree = shapely.STRtree(shapely.linestrings(walls.reshape(-1, 2, 2)))
    corner, wall = tree.query(shapely.points(corners), "dwithin", narrower_than)
    start, tail, span = corners[corner], walls[wall, :2], walls[wall, 2:] - walls[wall, :2]
    share = np.clip(_dot(start - tail, span) / _dot(span, span), 0, 1)
    across = tail + share[:, None] * span - start
    width = np.hypot(*across.T)
    # A gap is narrowest where both walls of the corner lead away from the other side.
    is_narrowest = (_dot(across, before[corner]) >= -ROUNDING) & (
        _dot(across, after[corner]) <= ROUNDING
    )
    kept = is_narrowest & (width > 0) & (width < narrower_than - ROUNDING)
    ends = np.stack([start, start + across], axis=1)[kept]
    inner = ends + np.array([1e-3, -1e-3])[:, None] * across[kept, None]
    ends = ends[~_touch_any(tree, shapely.linestrings(inner))]
    # A gap between two corners is found from both.
    is_backward = np.round(ends[:, 1] - ends[:, 0], 6) @ [1, 1e-7] < 0
    rows = np.where(is_backward[:, None, None], ends[:, ::-1], ends).reshape(-1, 4)
    rows = rows[np.unique(rows.round(6), axis=0, return_index=True)[1]]
    return np.asarray(rows[np.argsort(widths_of(rows).round(6), kind="stable")])


def widths_of(gaps: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.hypot(gaps[:, 2] - gaps[:, 0], gaps[:, 3] - gaps[:, 1]))


def _jutting_corners(walls: NDArray[np.float64]) -> tuple[Any, Any, Any]:
    """The corners that jut into the floor, and the unit directions of the walls that meet there."""
    directions = (walls[:, 2:] - walls[:, :2]) / widths_of(walls)[:, None]
    previous = np.arange(len(walls)) - 1
    first = np.flatnonzero((walls[:, :2] != walls[previous, 2:]).any(axis=1) | (previous < 0))
    previous[first] = np.append(first[1:], len(walls)) - 1  # each outline closes on itself
    before = directions[previous]
    juts = before[:, 0] * directions[:, 1] - before[:, 1] * directions[:, 0] < -STRAIGHT
    return walls[juts, :2], before[juts], directions[juts]


def _touch_any(tree: Any, lines: Any) -> NDArray[np.bool_]:
    return np.isin(np.arange(len(lines)), tree.query(lines, "intersects")[0])


def _dot(a: Any, b: Any) -> Any:
    return (a * b).sum(axis=1)
