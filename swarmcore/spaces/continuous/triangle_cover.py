"""Cover a sparse walkable area with triangles, so that random points can be drawn from it.

Drawing from the whole box until a point is walkable takes for ever in a thin diagonal corridor.
Triangles fit any shape. They need only cover the area without overlapping, since each point drawn
is still tested against the exact walls; so a circle may stand in as a polygon inside it.

The triangles are cut here and sorted, since those of GEOS differ between its versions, and with
them would the points for one seed.
"""

from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

_VERTICES = 400  # in one piece: cutting it up takes quadratic time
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
    found = [_triangles(piece) for piece in _pieces(area, 24)]
    rows = np.concatenate([np.empty((0, 6)), *found])
    rows = rows[np.lexsort(rows.T)]
    sizes = abs(rows[:, 2] * rows[:, 5] - rows[:, 3] * rows[:, 4]) / 2
    return np.column_stack([rows[sizes > 0], np.cumsum(sizes[sizes > 0])])


def _triangles(piece: BaseGeometry) -> NDArray[np.float64]:
    """Two for each trapezoid between an edge and the next above it."""
    points, ring = shapely.get_coordinates(shapely.get_rings(piece), return_index=True)
    edges = np.hstack([points[:-1], points[1:]])[ring[:-1] == ring[1:]]
    edges = np.where(edges[:, :1] < edges[:, 2:3], edges, edges[:, [2, 3, 0, 1]])
    xs = np.unique(points[:, 0])
    edge, slab = np.nonzero((edges[:, :1] <= xs[:-1]) & (xs[1:] <= edges[:, 2:3]))

    def at(which: NDArray[np.intp], x: NDArray[np.float64]) -> NDArray[np.float64]:
        left, low, right, high = edges[which].T
        return np.column_stack([x, low + (high - low) * ((x - left) / (right - left))])

    order = np.lexsort((at(edge, xs[slab])[:, 1] + at(edge, xs[slab + 1])[:, 1], slab))
    below, above, slab = edge[order[::2]], edge[order[1::2]], slab[order[::2]]
    order = np.lexsort((slab, above, below))
    below, above, slab = below[order], above[order], slab[order]
    goes_on = (np.diff(below) == 0) & (np.diff(above) == 0) & (np.diff(slab) == 1)
    first, last = np.append(True, ~goes_on), np.append(~goes_on, True)
    left, right = xs[slab[first]], xs[slab[last] + 1]
    a, b = at(below[first], left), at(below[first], right)
    c, d = at(above[first], right), at(above[first], left)
    return np.concatenate([np.hstack([a, b - a, c - a]), np.hstack([a, c - a, d - a])])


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
