"""Cover a sparse walkable area with triangles, so that random points can be drawn from it.

Drawing from the whole box until a point is walkable takes for ever in a thin diagonal corridor.
Triangles fit any shape. They need only cover the area without overlapping, since each point drawn
is still tested against the exact walls; so a circle may stand in as a polygon inside it.
"""

from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

_VERTICES = 400  # in one piece: shapely's triangulation takes quadratic time
_ARC_BUDGET = 10_000  # vertices for a quarter of all circles together


def patches(
    ground: BaseGeometry, polygons: NDArray[np.object_], circles: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Triangles over what the obstacles leave of `ground`.

    A row is a corner, two edges from it, and the area of all rows up to this one.
    """
    arcs = min(max(_ARC_BUDGET // max(len(circles), 1), 4), 256)
    discs = shapely.buffer(shapely.points(circles[:, :2]), circles[:, 2], quad_segs=arcs)
    blocks = np.concatenate([polygons, discs])
    broken = ~shapely.is_valid(blocks)  # shifting across a seam rounds the vertices
    blocks[broken] = shapely.make_valid(blocks[broken], method="structure", keep_collapsed=False)
    area = shapely.difference(ground, shapely.union_all(blocks)) if len(blocks) else ground
    pieces = np.array(list(_pieces(area, 24)), dtype=object)
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(pieces))
    a, b, c, _ = shapely.get_coordinates(triangles).reshape(-1, 4, 2).transpose(1, 0, 2)
    return np.column_stack([a, b - a, c - a, np.cumsum(shapely.area(triangles))])


def _pieces(area: BaseGeometry, cuts: int) -> Iterator[BaseGeometry]:
    """Halve the polygons of an area until each is simple, or has been cut that many times."""
    for part in shapely.get_parts(area):
        if part.area == 0:
            continue
        if cuts == 0 or shapely.get_num_coordinates(part) <= _VERTICES:
            yield part
            continue
        west, south, east, north = part.bounds
        if east - west > north - south:
            middle = (west + east) / 2
            halves = (west, south, middle, north), (middle, south, east, north)
        else:
            middle = (south + north) / 2
            halves = (west, south, east, middle), (west, middle, east, north)
        for half in halves:
            yield from _pieces(part.intersection(shapely.box(*half)), cuts - 1)
