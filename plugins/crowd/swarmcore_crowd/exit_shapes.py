"""How wide exits are: their mouths, and the openings in and just before them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.gaps import find_gaps, widths_of

APPROACH = 2.5  # m; an exit that is farther behind an opening does not hasten its flow
WIDEST = 12.0  # m; wider gaps are not openings
TOUCHING = 1e-4  # m; an exit's edge that is so near a wall lies on it
ADJOINING = 0.3  # m; exits that are so near each other are also one exit
OVERHANG = 1.5  # m by which an exit may reach out over a doorway, and still have its width
PASSABLE = 0.35  # m; a narrower gap within an exit is no doorway


class Opening(NamedTuple):
    x: float  # of its middle
    y: float
    width: float


class ExitShapes(NamedTuple):
    """The exits on one floor."""

    mouths: list[dict[Opening, Any]]  # for each exit; each has the line by which people enter
    shared: list[dict[Opening, Any]]  # likewise, those of its joint area with other exits
    gaps: list[NDArray[np.float64]]  # for each exit, the openings before it: (ax, ay, bx, by)


def mouths_of(area: Any, floor: Any) -> dict[Opening, Any]:
    """Each stretch of an exit's edge that is no wall.

    Its width is how far it extends in the direction from end to end, and at most the length of the
    exit. The ends alone would be too close if the exit just touched a wall or a column.
    """
    import shapely

    found = {}
    for part in shapely.get_parts(area & floor):
        if not part.area:
            continue
        walls = shapely.clip_by_rect(floor.boundary, *part.buffer(1).bounds).buffer(TOUCHING)
        a, b, c = shapely.get_coordinates(shapely.minimum_rotated_rectangle(part))[:3]
        length = max(math.dist(a, b), math.dist(b, c))
        for line in shapely.get_parts(shapely.line_merge(part.boundary - walls)):
            points = shapely.get_coordinates(line) - line.coords[0]
            apart = math.hypot(*points[-1])
            span = float(np.ptp(points @ points[-1])) / apart if apart else length
            span = min(span, doorway_within(part, line, floor)) if apart else span
            x, y = line.centroid.coords[0]
            found[Opening(round(x, 3), round(y, 3), round(min(span, length), 3))] = line
    return found


def doorway_within(part: Any, mouth: Any, floor: Any) -> float:
    """The width of any doorways that an exit covers just behind its mouth. Else infinite."""
    import shapely

    start, end = np.array(mouth.coords[0]), np.array(mouth.coords[-1])
    apart = math.dist(start, end)
    along, reach = (end - start) / apart, part.length
    nearby = shapely.clip_by_rect(floor, *part.buffer(1).bounds)
    gaps = find_gaps(nearby, min(apart, WIDEST), part.buffer(TOUCHING))
    least = math.inf
    for gap in gaps:
        middle, across = (gap[:2] + gap[2:]) / 2, gap[2:] - gap[:2]
        faces_mouth = abs(across @ along) > 0.95 * math.hypot(*across)
        depth = shapely.distance(shapely.Point(middle), shapely.LineString([start, end]))
        if faces_mouth and depth < OVERHANG:
            # Across the exit through that gap, a little to either side of the wall's face.
            across, aside = across / math.hypot(*across), 0.005 * np.array([-along[1], along[0]])
            for point in middle + aside, middle - aside:
                section = shapely.LineString([point - reach * across, point + reach * across])
                width = (section & part).length
                least = min(least, width) if width > PASSABLE else least
    return least


def shared_mouths(areas: Sequence[Any], floor: Any) -> list[dict[Opening, Any]]:
    """For each exit, the mouths of the areas that it forms with those that it adjoins."""
    import shapely

    grown = shapely.buffer(areas, ADJOINING / 2, join_style="mitre")
    tree, found = shapely.STRtree(grown), [dict[Opening, Any]() for _ in areas]
    for joint in shapely.get_parts(shapely.union_all(grown)):
        members = tree.query(joint, "intersects")
        if len(members) > 1:
            mouths = mouths_of(joint.buffer(-ADJOINING / 2, join_style="mitre"), floor)
            for member in members:
                found[member] |= mouths
    return found


def nearest_mouth(mouths: dict[Opening, Any], point: tuple[float, float]) -> set[Opening]:
    """Empty if there are none."""
    import shapely

    if len(mouths) < 2:
        return set(mouths)
    return {list(mouths)[shapely.distance(shapely.Point(point), list(mouths.values())).argmin()]}


def measure_exits(areas: Sequence[Any], space: sc.ContinuousSpace) -> ExitShapes:
    import shapely

    mouths = [mouths_of(area, space.plan) for area in areas]
    shared = shared_mouths(areas, space.plan)
    widest = [
        min(max((each.width for each in own | joint), default=0), WIDEST)
        for own, joint in zip(mouths, shared, strict=True)
    ]
    near = shapely.union_all(shapely.buffer(areas, APPROACH + np.array(widest) / 2, quad_segs=2))
    gaps = find_gaps(space.plan, max(widest, default=0), near)
    lines, widths = shapely.linestrings(gaps.reshape(-1, 2, 2)), widths_of(gaps)
    before = [
        gaps[shapely.dwithin(area, lines, APPROACH) & (widths < width - 0.01)]
        for area, width in zip(areas, widest, strict=True)
    ]
    return ExitShapes(mouths, shared, before)
