"""Reading points and polygons, and cutting polygons into triangles."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas.layers import Bounds
from swarmcore.kernel.arguments import array_of
from swarmcore.kernel.errors import InputError

CHUNK = 1 << 14  # values at a time, so that temporary arrays stay in the cache


class Axes(NamedTuple):
    """Points as two columns, which spares stacking them."""

    x: NDArray[Any]
    y: NDArray[Any]


class Triangulation(NamedTuple):
    triangles: NDArray[np.float64]  # (n, 3, 2)
    owners: NDArray[np.intp]  # the polygon of each triangle
    edges: NDArray[np.float64]  # (m, 2, 2), of the outlines


def read_numbers(given: Any, name: str) -> NDArray[Any]:
    array = array_of(given)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} is {given!r:.80}; give numbers, in rows of equal length")
    return array


def read_points(given: Any) -> Axes:
    if isinstance(given, Axes):
        return given
    points = read_numbers(given, "points")
    if points.shape in ((0,), (2,)):
        points = points.reshape(-1, 2)
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"the points have shape {points.shape}; give a row (x, y) for each")
    return Axes(points[:, 0], points[:, 1])


def read_each(given: Any, name: str, count: int) -> NDArray[Any]:
    values = read_numbers(given, name)
    if values.shape not in ((), (count,)):
        raise InputError(f"{name} has shape {values.shape}; give one number, or {count}")
    return values


def read_positive(given: Any, name: str) -> float:
    value = read_numbers(given, name)
    if value.ndim or not 0 < value < math.inf:
        raise InputError(f"{name} is {given!r:.80}; give a finite number above 0")
    return float(value)


def read_bounds(given: Any) -> Bounds:
    box = read_numbers(given, "bounds").astype(float)
    if box.shape != (4,) or not np.isfinite(box).all() or (box[:2] >= box[2:]).any():
        raise InputError(
            f"the bounds are {given!r:.80}; give finite (left, bottom, right, top), with left "
            "below right and bottom below top"
        )
    left, bottom, right, top = box.tolist()
    return left, bottom, right, top


def read_segments(given: Any) -> NDArray[Any]:
    """Segments (n, 2, 2), given as such or as one path (n, 2)."""
    array = read_numbers(given, "segments")
    if array.shape == (0,):
        return array.reshape(0, 2, 2)
    if array.ndim == 2 and array.shape[1] == 2:
        return np.stack([array[:-1], array[1:]], axis=1)
    if array.shape[1:] != (2, 2):
        raise InputError(
            f"the lines have shape {array.shape}; give segments (n, 2, 2), or one path (n, 2)"
        )
    return array


def read_shapes(given: Any) -> tuple[Any, ...]:
    """Shapely geometries, of one or many that are given as such or as lists of vertices."""
    import shapely

    if not isinstance(given, list | tuple | np.ndarray) or _is_ring(given):
        given = [given]
    shapes = []
    for shape in given:
        if not isinstance(shape, shapely.Geometry):
            ring = read_numbers(shape, "a polygon")
            if ring.shape[1:] != (2,) or len(ring) < 3:
                raise InputError(
                    f"a polygon is {shape!r:.80}; give a shapely one, or three or more (x, y)"
                )
            shape = shapely.Polygon(ring if np.isfinite(ring).all() else None)
        elif not shapely.is_empty(shape) and shapely.get_dimensions(shape) != 2:
            raise InputError(
                f"a {type(shape).__name__} has no area; use lines() or markers() for it"
            )
        shapes.append(shape)
    return tuple(shapes)


def is_array_of_shapes(given: Any) -> bool:
    import shapely

    is_objects = isinstance(given, np.ndarray) and given.dtype == object and given.ndim == 1
    return is_objects and bool(shapely.is_geometry(given).all())


def _is_ring(given: Any) -> bool:
    first = given[0] if len(given) else None
    return isinstance(first, list | tuple | np.ndarray) and len(first) > 0 and np.isscalar(first[0])


def triangulate(shapes: tuple[Any, ...]) -> Triangulation:
    import shapely

    areas = np.array(shapes, object)
    points, of = shapely.get_coordinates(areas, return_index=True)
    areas[of[~np.isfinite(points).all(axis=1)]] = shapely.Polygon()
    bad = ~shapely.is_valid(areas)
    areas[bad] = shapely.make_valid(areas[bad])
    parts, owners = shapely.get_parts(areas, return_index=True)
    parts, within = shapely.get_parts(parts, return_index=True)  # a collection may hold multiples
    solid = shapely.get_dimensions(parts) == 2
    parts, owners = parts[solid], owners[within][solid]
    pieces = shapely.constrained_delaunay_triangles(parts)
    corners = shapely.get_coordinates(pieces).reshape(-1, 4, 2)[:, :3]
    points, ring = shapely.get_coordinates(shapely.get_rings(parts), return_index=True)
    edges = np.stack([points[:-1], points[1:]], axis=1)[ring[:-1] == ring[1:]]
    return Triangulation(corners, np.repeat(owners, shapely.get_num_geometries(pieces)), edges)


def angles(x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.float32]:
    """The directions of vectors to a thousandth of a radian, several times as fast as arctan2."""
    radians = np.empty(len(x), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(x), CHUNK):
            part = slice(start, start + CHUNK)
            dx, dy = x[part].astype(np.float32), y[part].astype(np.float32)
            across, up = np.abs(dx) + 1e-37, np.abs(dy)
            slope = (across - up) / (across + up)  # the tangent of the angle from the diagonal
            square = slope * slope
            steep = math.pi / 4 + slope * (0.995354 + square * (0.079331 * square - 0.288679))
            np.copysign(math.pi / 2 - np.copysign(steep, dx), dy, out=radians[part])
    return radians


def corners(box: tuple[float, float, float, float]) -> list[tuple[float, float]]:
    left, bottom, right, top = box
    return [(left, bottom), (right, bottom), (right, top), (left, top)]
