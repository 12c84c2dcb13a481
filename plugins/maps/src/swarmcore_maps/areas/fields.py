"""Fields that can be read at a point of the map. The compiler inlines the path for one point."""

import functools
import math
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore.adapters import Bounds

from ..atlas import points_in
from ..files.systems import system_of, transformed
from ..layers import Floats, Ids

NUMBERS = (float, int)
PAIRS = (tuple, list)
NEAR = 1.0  # degrees
NOWHERE = (1.0, 1.0, 0.0, 0.0)


class Locator(Protocol):
    """Finds the cell of a point, or -1."""

    #: The shape of a raster that lies far from the numbers of its cells; otherwise zeros.
    far_shape: tuple[int, int]
    crs: str | None
    degrees: Bounds  # from `degrees_around`

    def one(self, x: float, y: float) -> int: ...

    def many(self, x: Floats, y: Floats) -> Ids: ...


def is_one_point(point: Any) -> bool:
    return (
        isinstance(point, PAIRS)
        and len(point) == 2
        and isinstance(point[0], NUMBERS)
        and isinstance(point[1], NUMBERS)
    )


@functools.lru_cache(maxsize=32)
def degrees_around(bounds: Bounds, crs: str | None) -> Bounds:
    """The longitudes and latitudes near a layer, unless those numbers could be its metres too."""
    left, bottom, right, top = bounds
    if crs is None or (left < 180 and right > -180 and bottom < 180 and top > -180):
        return NOWHERE
    points = np.reshape(
        np.meshgrid(np.linspace(left, right, 9), np.linspace(bottom, top, 9)), (2, -1)
    )
    degrees = transformed(points.T, system_of(crs), system_of(4326))
    degrees = degrees[np.isfinite(degrees).all(axis=1)]
    west, south = (degrees.min(axis=0, initial=math.inf) - NEAR).tolist()
    east, north = (degrees.max(axis=0, initial=-math.inf) + NEAR).tolist()
    return west, south, east, north


def are_degrees(locator: Locator, x: Any, y: Any) -> Any:
    """For numbers or arrays, with the longitude first or last."""
    west, south, east, north = locator.degrees
    is_near = (west <= x) & (x <= east) & (south <= y) & (y <= north)
    return is_near | ((west <= y) & (y <= east) & (south <= x) & (x <= north))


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
    if cell < 0 and are_degrees(locator, float(x), float(y)):
        raise sc.InputError(
            f"({x}, {y}) are degrees, but the map is in metres; give layer.project(points), with "
            "the longitude first"
        )
    return cell


def cell_at(locator: Locator, point: Any) -> Any:
    """For one point, an id or None. For many, an array with -1 in the place of None."""
    if is_one_point(point):
        cell = locate(locator, point)
        return None if cell < 0 else cell
    points = points_in(point, locator.crs)
    if points.ndim == 1:
        return cell_at(locator, points.tolist())
    rows = points.reshape(-1, 2)
    cells = locator.many(*rows.T)
    outside = rows[cells < 0]
    for each in outside[are_degrees(locator, *outside.T)][:1].tolist():
        locate(locator, each)  # which refuses it
    return cells.reshape(points.shape[:-1])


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
        points = points_in(point, self._locator.crs)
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
