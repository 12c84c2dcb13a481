"""Read areas from closed outlines, as on JuPedSim's layers."""

from typing import Any

import numpy as np
import shapely

from swarmcore_crowd.drawings.shapes import polygons
from swarmcore_crowd.drawings.strokes import Stroke, check_crossings, polygon_of

TOLERANCE = 0.001  # m by which a curve may be straightened
SPECK = 1e-6  # m²


def read_areas(strokes: list[Stroke], scale: float, gap: float) -> tuple[list[Any], list[Any]]:
    """The areas, and the lines that enclose none. Loose lines are joined over gaps."""
    check_crossings([line for stroke in strokes for line in stroke.lines(scale)])
    areas, loose = [], []
    for stroke in strokes:
        if stroke.is_filled:
            areas.append(stroke.filled_area(scale))
            continue
        for line in stroke.lines(scale):
            points = shapely.get_coordinates(line)
            if len(points) > 3 and np.hypot(*(points[0] - points[-1])) < TOLERANCE:
                areas.append(polygon_of(points))
            elif line.length > TOLERANCE:
                loose.append(line)
    if loose:
        network = shapely.union_all([*loose, *_bridges(loose, gap)], grid_size=1e-6)
        faces = polygons(shapely.polygonize(shapely.get_parts(network)))
        edges = shapely.STRtree([face.boundary.buffer(TOLERANCE) for face in faces])
        middles = shapely.line_interpolate_point(loose, 0.5, normalized=True)
        used = set(edges.query(middles, "intersects")[0].tolist())
        areas += faces
        loose = [line for number, line in enumerate(loose) if number not in used]
    unique = {shapely.normalize(area).wkb: area for area in areas if area.area > SPECK}
    return [area.simplify(TOLERANCE) for area in unique.values()], loose


def _bridges(lines: list[Any], gap: float) -> list[Any]:
    """A line from each free end to the nearest other one, within the gap."""
    ends = shapely.get_coordinates([*shapely.get_point(lines, 0), *shapely.get_point(lines, -1)])
    ends, counts = np.unique(ends, axis=0, return_counts=True)
    free = shapely.points(ends[counts == 1])
    pairs = shapely.STRtree(free).query_nearest(free, max(gap, 1e-9), exclusive=True)
    return [shapely.LineString([free[a], free[b]]) for a, b in pairs.T]
