"""Make the free zone exact in the gaps that are about as wide as a body.

The zone is drawn with chords, so by itself it shuts a corridor that just fits, and passes between
corners that are a few percent too near. Where there is such a gap, the zone is drawn a little too
wide, and then cut across each gap that measures too narrow.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from swarmcore.spaces.continuous.obstacles import Circle, ring_edges
from swarmcore.spaces.routing.gaps import ROUNDING, find_gaps, widths_of

CHORDS = 4  # in a quarter turn round a corner; they cut 2% off the clearance, at worst 4.4%
LEEWAY = 0.015  # of the clearance; shapely's buffer may move a wall by 1% of it
DETAIL = 0.002  # of the clearance; finer detail of a curve is dropped
MAX_CHORDS = 256  # in a quarter of a circle


def free_zone(area: BaseGeometry, circles: Sequence[Circle], clearance: float) -> BaseGeometry:
    """Where the centre of a body has room, in an area with round obstacles."""
    width = 2 * clearance
    fits = width - min(ROUNDING, 1e-3 * clearance)
    gaps = find_gaps(area, width * (1 + LEEWAY) + ROUNDING)
    discs = np.array([disc(circle, clearance, circle.radius + clearance) for circle in circles])
    if circles:
        # A polygon round a circle takes more room than the circle, so it has gaps of its own.
        more, beside = _gaps_at_circles(area, circles, width * (1 + 2 * LEEWAY))
        gaps = np.concatenate([gaps, more])
        for k in np.unique(beside[widths_of(more) >= fits]).tolist():
            radius = circles[k].radius + (1 - 2 * LEEWAY) * clearance
            discs[k] = disc(circles[k], clearance, radius)
    is_narrow = widths_of(gaps) < fits
    kept = clearance if is_narrow.all() else (1 - LEEWAY) * clearance
    free: BaseGeometry = area.buffer(-kept, quad_segs=CHORDS)
    # Each vertex of a column casts a ray of paths across the whole floor, so they are costly.
    plain = free.simplify(DETAIL * clearance)
    if shapely.get_num_coordinates(plain) < 0.7 * shapely.get_num_coordinates(free):
        free = plain if plain.is_valid else free
    if circles:
        free = free - shapely.union_all(discs)
    bars: Any = shapely.linestrings(gaps[is_narrow].reshape(-1, 2, 2))
    shapely.prepare(free)
    if len(bars := bars[shapely.intersects(free, bars)]):
        free = free - shapely.union_all(shapely.buffer(bars, LEEWAY * clearance, cap_style="flat"))
    return free


def disc(circle: Circle, clearance: float, around: float | None = None) -> BaseGeometry:
    """A polygon within the circle, or one that holds a concentric circle of radius `around`."""
    radius = circle.radius if around is None else around
    chords = min(max(math.ceil(4 * math.sqrt(radius / clearance)), CHORDS), MAX_CHORDS)
    if around is not None:
        radius /= math.cos(math.pi / 4 / chords)
    return shapely.Point(circle.center).buffer(radius, quad_segs=chords)


def _gaps_at_circles(
    area: BaseGeometry, circles: Sequence[Circle], limit: float
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The gaps from circles to walls and other circles, and the circle at which each starts."""
    walls = ring_edges(shapely.get_parts(area))[0]
    centres = shapely.points([circle.center for circle in circles])
    radii = np.array([circle.radius for circle in circles])
    others = np.concatenate([centres, shapely.linestrings(walls.reshape(-1, 2, 2))])
    depths = np.append(radii, np.zeros(len(walls)))
    bounds = shapely.bounds(others) + np.outer(depths + limit / 2, [-1, -1, 1, 1])
    boxes: Any = shapely.box(*bounds.T)
    own, other = shapely.STRtree(boxes).query(boxes[: len(circles)])
    ends = shapely.get_coordinates(shapely.shortest_line(centres[own], others[other]))
    ends = ends.reshape(-1, 4)
    apart = widths_of(ends)
    width = apart - radii[own] - depths[other]
    near = (width > 0) & (width < limit)
    way = (ends[near, 2:] - ends[near, :2]) / apart[near, None]
    starts = ends[near, :2] + way * radii[own[near], None]
    return np.hstack([starts, starts + way * width[near, None]]), own[near]
