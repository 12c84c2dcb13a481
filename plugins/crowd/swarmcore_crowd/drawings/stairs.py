"""Find the outlines of stairs, which are cut out of the floor so that a flight can begin there."""

from typing import Any

from swarmcore_crowd.drawings.outlines import read_areas
from swarmcore_crowd.drawings.shapes import (
    filled,
    grown,
    in_reading_order,
    polygons,
    rounded,
    union,
)
from swarmcore_crowd.drawings.strokes import Stroke

TREAD = 0.45  # m; lines that are closer than this are steps of one stair
NARROWEST = 0.4  # m; what is narrower is an arrow or a handrail


def read_stairs(strokes: list[Stroke], scale: float, gap: float) -> list[Any]:
    """A stair is a closed outline, or a row of treads."""
    if not strokes:
        return []
    areas, loose = read_areas(strokes, scale, gap)
    wide = union(grown(each, TREAD / 2) for each in (*areas, *loose))
    cores = polygons(grown(filled(wide), -(TREAD + NARROWEST) / 2))
    return in_reading_order(rounded(grown(core, NARROWEST / 2)) for core in cores)
