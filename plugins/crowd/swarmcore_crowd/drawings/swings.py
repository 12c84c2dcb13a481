"""Find the arcs by which doors are drawn, whatever entities they were made of."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

MAX_TURN = math.radians(25)  # between two pieces of one arc
SWEEPS = math.radians(14), math.radians(190)
RADII = 0.3, 1.8  # m; of a door's leaf


class Swing(NamedTuple):
    hinge: NDArray[np.float64]
    arc: NDArray[np.float64]
    radius: float
    sweep: float  # radians


def find_swings(line: Any) -> list[Swing]:
    """The circular arcs within a polyline, of any size."""
    if shapely.get_num_points(line) < 4:
        return []
    points = shapely.get_coordinates(shapely.remove_repeated_points(line, line.length * 1e-7))
    steps = np.diff(points[:, 0] + 1j * points[:, 1])
    if len(steps) < 3 or not steps.all():
        return []
    changes = steps[1:] / steps[:-1]
    turns = np.angle(changes)
    if (abs(turns) < MAX_TURN).all() and (whole := _fit(points)):  # a spline may waver on its way
        return [whole]
    is_smooth = (abs(turns) < MAX_TURN) & (abs(turns) > 1e-4) & (abs(np.log(abs(changes))) < 1)
    found, start = [], 0
    for side, run in itertools.groupby((np.sign(turns) * is_smooth).tolist()):
        count = len(list(run))
        if side and count >= 2 and (swing := _fit(points[start : start + count + 2])):
            found.append(swing)
        start += count
    return found


def _fit(arc: NDArray[np.float64]) -> Swing | None:
    local = arc - arc[0]
    terms = np.column_stack([2 * local, np.ones(len(arc))])
    centre = np.linalg.lstsq(terms, (local**2).sum(axis=1))[0][:2]
    radii = np.hypot(*(local - centre).T)
    radius = float(radii.mean())
    sweep = float(np.hypot(*np.diff(arc, axis=0).T).sum()) / radius
    if np.ptp(radii) > 0.1 * radius or not SWEEPS[0] <= sweep <= SWEEPS[1]:
        return None
    return Swing(arc[0] + centre, arc, radius, sweep)
