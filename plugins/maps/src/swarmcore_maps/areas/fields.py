"""Fields that can be read at a point of the map. The compiler inlines the path for one point."""

import functools
import math
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc

from ..layers import Floats, Ids

NUMBERS = (float, int)
PAIRS = (tuple, list)


class Locator(Protocol):
    """Finds the cell of a point, or -1."""

    #: The shape of a raster that lies far from the numbers of its cells; otherwise zeros.
    far_shape: tuple[int, int]

    def one(self, x: float, y: float) -> int: ...

    def many(self, x: Floats, y: Floats) -> Ids: ...


def is_one_point(point: Any) -> bool:
    return (
        isinstance(point, PAIRS)
        and len(point) == 2
        and isinstance(point[0], NUMBERS)
        and isinstance(point[1], NUMBERS)
    )


def read_points(given: Any) -> Floats:
    """An array whose last axis holds x and y."""
    try:
        points = np.asarray(given, float)
    except (TypeError, ValueError):
        points = np.empty(())
    if points.shape == (0,):
        return points.reshape(0, 2)
    if points.shape[-1:] != (2,):
        raise sc.InputError(
            f"{given!r:.80} is not a point; give (x, y) in the map's metres, or rows of them"
        )
    return points


def locate(locator: Locator, point: Any) -> int:
    """The cell of one point, or -1."""
    x, y = point
    cell = locator.one(float(x), float(y))
    if cell < 0 and isinstance(x, int) and isinstance(y, int):
        width, height = locator.far_shape
        if 0 <= x < width and 0 <= y < height:
            raise sc.InputError(
                f"({x}, {y}) are the coordinates of a cell, not of the map; for an agent that "
                "lives on a raster, give raster.centre(me.location_id)"
            )
    return cell


def cell_at(locator: Locator, point: Any) -> Any:
    """For one point, an id or None. For many, an array with -1 in the place of None."""
    if is_one_point(point):
        cell = locate(locator, point)
        return None if cell < 0 else cell
    points = read_points(point)
    if points.ndim == 1:
        return cell_at(locator, points.tolist())
    return locator.many(*points.reshape(-1, 2).T).reshape(points.shape[:-1])


class MapField(sc.CellField):
    """A field on regions or on a raster."""

    def locate_with(self, locator: Locator) -> None:
        """Called once, by the adapter."""
        self._locator, self._flat = locator, self.values.reshape(-1)
        self._type = type(self._flat.item(0))
        self._missing = False if self._type is bool else math.nan  # NaN would count as true

    def at(self, point: Any, default: float | None = None) -> Any:
        """The value under a point (x, y), or an array for rows of points.

        Outside the layer, and on a cell without data, it is `default`: NaN, or False for booleans.
        """
        missing = self._missing if default is None else default
        if is_one_point(point):
            cell = locate(self._locator, point)
            return missing if cell < 0 else self._type(self._flat[cell])
        points = read_points(point)
        if points.ndim == 1:
            return self.at(points.tolist(), default)
        cells = cell_at(self._locator, points)
        return np.where(cells < 0, missing, self._flat[cells])

    def sum(self) -> Any:
        """The exact total of the cells that are not blocked."""
        values: NDArray[Any] = self.values[~self.space.blocked]
        return sc.exact_sum(values)


@functools.cache
def with_points(base: type) -> Any:
    """The class of map fields that builds on one of the engine's classes of field."""
    return MapField if base is sc.CellField else type("MapField", (MapField, base), {})
