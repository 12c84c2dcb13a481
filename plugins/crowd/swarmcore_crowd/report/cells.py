"""A level's floor cut into cells, and the cells that each one can see.

A cell is a connected piece of floor within one square of a grid. A thin wall through a square gives
two cells, so neither people nor floor count from the wall's other side.
"""

import functools
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

SMALLEST = 1e-4  # m²; less floor is no cell
AROUND = 3  # squares; the radius within which density is measured
NEAR = 1.5  # squares; the radius within which a jam counts, so the eight adjoining ones


class Cells:
    def __init__(self, floor: Any, size: float) -> None:
        bounds = np.array(floor.bounds) / size
        first = np.floor(bounds[:2])
        self.origin: NDArray[np.float64] = first * size
        self.columns, self.rows = (np.floor(bounds[2:]) - first + 1).astype(int).tolist()
        rows, columns = np.divmod(np.arange(self.rows * self.columns), self.columns)
        x, y = self.origin[0] + columns * size, self.origin[1] + rows * size
        pieces: Any = shapely.box(x, y, x + size, y + size)
        shapely.prepare(floor)
        squares = np.flatnonzero(shapely.intersects(floor, pieces))
        pieces = pieces[squares]
        for k in np.flatnonzero(~shapely.covers(floor, pieces)):
            nearby = shapely.clip_by_rect(floor, *np.add(pieces[k].bounds, [-1, -1, 1, 1]))
            pieces[k] &= nearby if nearby.is_valid else floor
        parts, owners = shapely.get_parts(pieces, return_index=True)
        is_kept = shapely.area(parts) > SMALLEST
        self.shapes, squares = parts[is_kept], squares[owners[is_kept]]
        #: For each square, its cell; -1 if it has none or several.
        self.in_square = np.full(self.rows * self.columns, -1)
        self.in_square[squares] = np.arange(len(squares))
        self.in_square[np.bincount(squares, minlength=len(self.in_square)) > 1] = -1

        points: Any = shapely.point_on_surface(self.shapes)
        middles = np.column_stack([x, y])[squares] / size
        pairs = _visible_pairs(floor, points, middles, size)
        apart = np.hypot(*(middles[pairs[0]] - middles[pairs[1]]).T)
        #: For each cell, those that it sees within each radius, itself too; padded with -1.
        self.around = _as_rows(pairs, len(points))
        self.near = _as_rows(pairs[:, apart <= NEAR], len(points))
        self.area_around = np.bincount(pairs[0], shapely.area(self.shapes)[pairs[1]], len(points))


@functools.lru_cache(maxsize=128)
def cells_of(floor: Any, size: float) -> Cells:
    """Repeated storeys, and all the runs of a process, share the work."""
    return Cells(floor, size)


def _visible_pairs(floor: Any, points: Any, middles: Any, size: float) -> NDArray[np.intp]:
    spots: Any = shapely.points(middles.reshape(-1, 2))
    pairs = shapely.STRtree(spots).query(spots, "dwithin", AROUND + 1e-6)
    pairs = pairs[:, pairs[0] < pairs[1]]
    walls, ends = floor.boundary, shapely.get_coordinates(points)
    shapely.prepare(walls)
    by_wall = shapely.dwithin(walls, points, (AROUND + 1.5) * size)
    doubtful = np.flatnonzero(by_wall[pairs].all(axis=0))
    lines = shapely.linestrings(ends[pairs[:, doubtful].T].reshape(-1, 2, 2))
    pairs = np.delete(pairs, doubtful[shapely.intersects(walls, lines)], axis=1)
    return np.hstack([pairs, pairs[::-1], np.tile(np.arange(len(points)), (2, 1))])


def _as_rows(pairs: NDArray[np.intp], count: int) -> NDArray[np.int32]:
    cells, others = pairs[:, np.lexsort(pairs[::-1])]
    places = np.arange(len(cells)) - np.searchsorted(cells, cells)
    rows = np.full((count, places.max(initial=0) + 1), -1, np.int32)
    rows[cells, places] = others
    return rows
