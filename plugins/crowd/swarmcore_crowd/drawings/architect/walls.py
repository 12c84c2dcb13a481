"""Make solid walls of an architect's lines, and find where they end. Lengths are in metres."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from swarmcore_crowd.drawings.shapes import BODY, grown, is_narrower, polygons, union
from swarmcore_crowd.drawings.strokes import Stroke

HAIR = 0.001  # half the width that every line gets
SINGLE = 0.02  # half the thickness of a wall that is drawn as one line
CAVITY = 0.7  # an enclosed space that is narrower is the inside of a wall
THICKEST = 1.0  # of a wall's end


class End(NamedTuple):
    """The face with which a wall stops, such as the jamb of a door."""

    middle: NDArray[np.float64]
    outward: NDArray[np.float64]  # a unit vector
    thickness: float


class Walls:
    def __init__(self, strokes: list[Stroke], scale: float, gap: float) -> None:
        lines, solids = [], []
        for stroke in strokes:
            own = [line.simplify(2 * HAIR) for line in stroke.lines(scale)]
            if stroke.is_filled:
                solids.append(stroke.filled_area(scale).simplify(2 * HAIR))
            elif stroke.width * scale > 2 * SINGLE:
                half = stroke.width * scale / 2
                solids += list(shapely.buffer(own, half, cap_style="flat", join_style="mitre"))
            else:
                lines += own
        area = union([*grown(lines, HAIR), *solids])
        # Lines as thin as these need the precision that there is near the origin.
        origin = shapely.get_coordinates(area)[:1].sum(axis=0).round(-3)
        area = solid(shapely.transform(area, lambda xy: xy - origin), min(gap, 2 * BODY))
        area = _without_cavities(union([area, *_caps(area)]))
        area = shapely.transform(area, lambda xy: xy + origin)
        thick = grown(grown(area, -3 * HAIR), 6 * HAIR)
        single = shapely.get_parts(shapely.line_merge(shapely.union_all(lines) - thick))
        single = single[shapely.length(single) > 5 * SINGLE]
        strips = shapely.buffer(single, SINGLE - 2 * HAIR, cap_style="flat", join_style="mitre")
        self.single = union(grown(strips, 2 * HAIR))  # which also covers the tips of the lines
        self.is_double = shapely.length(single).sum() < thick.length / 4  # mostly
        if self.is_double:  # lines that overshoot a corner would hide the end of their wall
            area = union([grown(thick, -3 * HAIR), area & grown(self.single, SINGLE)])
        self.area = union([area, self.single]).simplify(2 * HAIR)
        self.ends = find_ends(self.area.simplify(SINGLE / 2))
        self.parts = np.array(polygons(self.area), object)
        shapely.prepare(self.area)


def solid(shape: Any, gap: float) -> Any:
    """With every gap filled that is narrower than `gap`."""
    reach = max(gap / 2 - HAIR, HAIR)
    closed = union(polygons(grown(grown(shape, reach), -reach)))
    # GEOS sometimes drops a whole hole from a buffer with corners, which would fill a room.
    lost = [part for part in polygons(closed - shape) if not is_narrower(part, 4 * reach)]
    return _snapped(_snapped(closed - union(lost)) | _snapped(shape)).simplify(HAIR / 10)


def _snapped(area: Any) -> Any:
    """Without the slivers that rounding leaves, on which later operations can fail."""
    return shapely.set_precision(shapely.set_precision(area, HAIR / 100), 0)


def find_ends(area: Any) -> list[End]:
    found = []
    shapely.prepare(area)
    for ring in shapely.get_rings(shapely.orient_polygons(polygons(area))):
        line = shapely.remove_repeated_points(shapely.LineString(ring), HAIR / 10)
        if len(points := shapely.get_coordinates(line)) < 5:
            continue
        edges = np.diff(points[:, 0] + 1j * points[:, 1])
        turns = np.degrees(np.angle(edges / np.roll(edges, 1)))  # at the start of each edge
        after = np.roll(turns, -1)
        is_end = (turns > 40) & (after > 40) & (abs(turns + after - 180) < 30)
        for k in np.flatnonzero(is_end & (abs(edges) <= THICKEST)):
            # Along the wall, which need not be square to its end.
            before, beyond = edges[k - 1], edges[(k + 1) % len(edges)]
            outward = before / abs(before) - beyond / abs(beyond)
            outward /= abs(outward)
            middle, thickness = (points[k] + points[k + 1]) / 2, abs((edges[k] / outward).imag)
            # The outer face of a short corner has the same outline, but is hollow behind.
            behind = complex(*middle) - 0.4 * thickness * outward * np.array([1 + 0.8j, 1 - 0.8j])
            if shapely.intersects_xy(area, behind.real, behind.imag).all():
                found.append(End(middle, np.array([outward.real, outward.imag]), float(thickness)))
    return found


def _caps(area: Any) -> list[Any]:
    """Lines that close the thick walls whose two faces just stop."""
    bolder = grown(area, 5 * HAIR).simplify(2 * HAIR)
    ends = [end for end in find_ends(bolder) if end.thickness < SINGLE]
    points = np.array([shapely.Point(end.middle) for end in ends], object)
    found = []
    for a, b in shapely.STRtree(points).query(points, "dwithin", CAVITY).T:
        one, other = ends[a], ends[b]
        is_level = abs((other.middle - one.middle) @ one.outward) < 0.1
        if a < b and is_level and one.outward @ other.outward > 0.98:
            back = 8 * HAIR * one.outward
            cap = shapely.LineString([one.middle - back, other.middle - back])
            found.append(grown(cap, 4 * HAIR))
    return found


def _without_cavities(area: Any) -> Any:
    holes = [shapely.Polygon(ring) for part in polygons(area) for ring in part.interiors]
    # A hole may have another wall within it: the inner face of a building's outer wall.
    spaces = polygons(union(holes) - area)
    narrow = [space for space in spaces if is_narrower(space, CAVITY)]
    return union([area, *grown(narrow, HAIR / 10)]).simplify(HAIR / 2)
