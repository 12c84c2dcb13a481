"""Gaps in walls, as rectangles. Lengths are in metres."""

import enum
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from swarmcore_crowd.drawings.architect.walls import SINGLE, THICKEST, End, Walls
from swarmcore_crowd.drawings.result import Mark
from swarmcore_crowd.drawings.shapes import polygons
from swarmcore_crowd.segments import segments_of

WIDEST = 12.0
OVERLAP = 0.01  # by which an opening reaches into the walls, so that it leaves no crack
FRAME = 0.3  # by which a door's leaf may stop short of the wall

Vector = NDArray[np.float64]


class Kind(enum.Enum):
    BARE = "nothing is drawn in it"
    DOOR = "a door"
    WINDOW = "a window"
    DOOR_INDOORS = "a door if it is between rooms, and otherwise doubtful"
    DOUBTFUL = "a door or a window"


@dataclass(eq=False)
class Opening:
    start: Vector  # of its centre line, which runs along the wall
    end: Vector
    depth: float
    is_paired: bool = False  # whether a wall ends on both sides
    kind: Kind = Kind.BARE

    @cached_property
    def width(self) -> float:
        return math.dist(self.start, self.end)

    @cached_property
    def axes(self) -> NDArray[np.float64]:
        """Unit vectors along the wall and across it."""
        x, y = (self.end - self.start) / self.width
        return np.array([[x, y], [-y, x]])

    @cached_property
    def area(self) -> Any:
        return self.box(-OVERLAP, self.width + OVERLAP, -self.depth / 2, self.depth / 2)

    @property
    def mark(self) -> Mark:
        return Mark(self.area, self.width)

    def local(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Coordinates along the wall from the start, and across it from the centre line."""
        return (points - self.start) @ self.axes.T

    def at(self, along: float, across: float = 0) -> Vector:
        return np.asarray(self.start + np.array([along, across]) @ self.axes)

    def box(self, start: float, end: float, low: float, high: float) -> Any:
        corners = (start, low), (end, low), (end, high), (start, high)
        return shapely.Polygon([self.at(*corner) for corner in corners])


def find_openings(walls: Walls) -> list[Opening]:
    """Continue each wall from its end to the next wall. Most of these are not real openings."""
    edges: Any = shapely.linestrings(segments_of(shapely.get_rings(walls.parts)))
    tree, found, free = shapely.STRtree(edges), [], []
    for end in walls.ends:
        ray = Opening(end.middle, end.middle + WIDEST * end.outward, end.thickness)
        half = 0.45 * end.thickness  # so that it does not graze a wall beside it
        beam = ray.box(0.1, WIDEST, -half, half)
        hits = shapely.get_coordinates(shapely.intersection(edges[tree.query(beam)], beam))
        if not len(hits):
            free.append(end)
        elif (width := ray.local(hits)[:, 0].min()) > 0.11:
            found.append(Opening(end.middle, ray.at(width), end.thickness))
    return _merge_pairs(found) + link_ends(free, walls.area, least_facing=0.6)


def link_ends(ends: list[End], walls: Any, least_facing: float = -1) -> list[Opening]:
    """Join ends in pairs, the nearest first, as for a curved wall or a missing corner.

    `least_facing` is the cosine of the angle by which a link may turn from a wall's direction.
    """
    points = np.array([shapely.Point(end.middle) for end in ends], object)
    pairs = shapely.STRtree(points).query(points, "dwithin", WIDEST).T
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    lengths = shapely.distance(points[pairs[:, 0]], points[pairs[:, 1]])
    found, used = [], set[int]()
    for a, b in pairs[np.argsort(lengths, kind="stable")].tolist():
        if a in used or b in used:
            continue
        one, other = ends[a], ends[b]
        link = Opening(one.middle, other.middle, min(one.thickness, other.thickness), True)
        if link.width < 0.11:
            continue
        facing = min(one.outward @ link.axes[0], -other.outward @ link.axes[0])
        line = shapely.LineString(
            [one.middle + 0.05 * one.outward, other.middle + 0.05 * other.outward]
        )
        if facing >= least_facing and not walls.intersects(line):
            found.append(link)
            used |= {a, b}
    return found


def _merge_pairs(openings: list[Opening]) -> list[Opening]:
    """A gap between two ends was found from both. The thinner wall gives its depth."""
    openings = sorted(openings, key=lambda each: each.depth)
    middles = np.array([shapely.Point(each.at(each.width / 2)) for each in openings], object)
    dropped = set()
    for a, b in shapely.STRtree(middles).query(middles, "dwithin", THICKEST / 2).T.tolist():
        one, other = openings[a], openings[b]
        is_same = one.axes[0] @ other.axes[0] < -0.9 and abs(one.width - other.width) < FRAME
        if a < b and a not in dropped and is_same and one.area.intersects(other.area):
            one.is_paired = True
            dropped.add(b)
    return [each for number, each in enumerate(openings) if number not in dropped]


def opening_along(start: Vector, end: Vector, walls: Walls) -> Opening | None:
    """For a door that is drawn over an unbroken wall, or across a corridor."""
    line = Opening(start, end, 2 * SINGLE)
    reach = THICKEST + FRAME
    nearby = walls.area & line.box(-FRAME, line.width + FRAME, -reach, reach)
    sections = []
    for share in 0.25, 0.5, 0.75:
        along = share * line.width
        for part in polygons(nearby & line.box(along - 0.01, along + 0.01, -reach, reach)):
            across = line.local(shapely.get_coordinates(part))[:, 1]
            if across.min() < 0.12 and across.max() > -0.12 and np.ptp(across) <= THICKEST:
                sections.append((across.min(), across.max()))
    if len(sections) >= 2:
        low, high = min(each[0] for each in sections), max(each[1] for each in sections)
        middle = (low + high) / 2
        return Opening(line.at(0, middle), line.at(line.width, middle), high - low + 2 * OVERLAP)
    beam = nearby & line.box(-FRAME, line.width + FRAME, -SINGLE, SINGLE)
    hits = line.local(shapely.get_coordinates(beam))[:, 0]
    before, after = hits[hits < line.width / 2], hits[hits > line.width / 2]
    first, last = max(before, default=0), min(after, default=line.width)
    return Opening(line.at(first), line.at(last), 2 * SINGLE) if last - first > FRAME else None
