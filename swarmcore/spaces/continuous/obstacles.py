"""Obstacles: from what a user gives to the segments and circles of the wall index."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from reprlib import repr as brief
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.arguments import array_of
from swarmcore.kernel.errors import InputError
from swarmcore.spaces.continuous.floor_plan import MAX_COORDINATE, checked_polygons

if TYPE_CHECKING:
    from shapely import MultiPolygon, Polygon

MAX_LAPS = 4  # how many times as wide as a wrapped space an obstacle may be


@dataclass(frozen=True, slots=True)
class Circle:
    """A round obstacle. It stays an exact circle, and is never turned into a polygon."""

    center: tuple[float, float]
    radius: float

    def __post_init__(self) -> None:
        try:
            x, y = self.center
        except (TypeError, ValueError):
            x = y = math.nan
        if not (_in_range(x) and _in_range(y)):
            raise InputError(
                f"the center of a circle is {brief(self.center)}; "
                f"give 2 finite numbers within ±{MAX_COORDINATE:g}, as in (3, 4)"
            )
        if not (_in_range(self.radius) and float(self.radius) > 0):
            raise InputError(
                f"the radius of a circle is {brief(self.radius)}; "
                f"give a number above 0 and up to {MAX_COORDINATE:g}"
            )
        object.__setattr__(self, "center", (float(x), float(y)))
        object.__setattr__(self, "radius", float(self.radius))


Obstacle: TypeAlias = "Circle | Polygon | MultiPolygon | Sequence[Sequence[float]] | NDArray[Any]"


def _in_range(value: float) -> bool:
    is_number = isinstance(value, Real)
    return is_number and abs(value) <= MAX_COORDINATE


def read_obstacles(obstacles: Iterable[Obstacle]) -> tuple[Circle | Polygon | MultiPolygon, ...]:
    """List the obstacles, with each list of vertices as a polygon."""
    try:
        items = iter(None if isinstance(obstacles, str) else obstacles)
    except TypeError:
        raise InputError(
            f"obstacles is {brief(obstacles)}, but must be a list, even of one; "
            "write it as [Circle((3, 4), 1)], or [] for none"
        ) from None
    return tuple(
        item if isinstance(item, Circle) else _polygon(item, index)
        for index, item in enumerate(items)
    )


def _polygon(item: Any, index: int) -> Polygon | MultiPolygon:
    import shapely

    if isinstance(item, shapely.Geometry):
        return item  # type: ignore[return-value]  # outlines() checks it with all the others
    vertices = array_of(item, float)
    if vertices.shape[1:] != (2,) or len(vertices) < 3 or not np.isfinite(vertices).all():
        raise InputError(
            f"obstacle {index} is {brief(item)}; give a Circle, a shapely polygon, or at least 3 "
            "vertices of 2 finite numbers, as in [(0, 0), (1, 0), (0, 1)]"
        )
    return shapely.Polygon(vertices)


def solids(
    obstacles: Sequence[Circle | Polygon | MultiPolygon],
    low: tuple[float, float],
    size: tuple[float, float],
    wrap: tuple[bool, ...],
) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
    """Checked polygons and circles (x, y, radius), repeated across the seams of a wrapped box."""
    import shapely

    polygons = checked_polygons([o for o in obstacles if not isinstance(o, Circle)], "an obstacle")
    circles = np.array([(*o.center, o.radius) for o in obstacles if isinstance(o, Circle)])
    circles = circles.reshape(-1, 3)
    if any(wrap):
        which, shifts = _copies(shapely.bounds(polygons), low, size, wrap)
        polygons = polygons[which]
        points, owners = shapely.get_coordinates(polygons, return_index=True)
        polygons = shapely.set_coordinates(polygons, points + shifts[owners])
        centres, radii = circles[:, :2], circles[:, 2:]
        which, shifts = _copies(np.hstack([centres - radii, centres + radii]), low, size, wrap)
        circles = circles[which]
        circles[:, :2] += shifts
    return polygons, circles


def _copies(
    bounds: NDArray[np.float64],
    low: tuple[float, float],
    size: tuple[float, float],
    wrap: tuple[bool, ...],
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Which shapes to shift, and how far, to get each copy that reaches the wrapped box."""
    laps = (bounds[:, 2:] - bounds[:, :2]) / size * wrap
    if len(huge := bounds[(laps > MAX_LAPS).any(axis=1)]):
        raise InputError(
            f"an obstacle has the bounds {tuple(huge[0].tolist())}, but may be at most {MAX_LAPS} "
            f"times the size of a wrapped space, {size}; cut it down"
        )
    slack = 1e-3  # a copy too many is harmless, and one that just touches must not be lost
    first = np.ceil((low - bounds[:, 2:]) / size - slack) * wrap
    last = np.floor((low - bounds[:, :2]) / size + 1 + slack) * wrap
    steps = np.array(list(np.ndindex(MAX_LAPS + 2, MAX_LAPS + 2)))
    which, step = np.nonzero((steps <= (last - first)[:, None]).all(axis=2))
    return which, (first[which] + steps[step]) * size


def outlines(
    polygons: NDArray[np.object_], plan: Polygon | MultiPolygon | None
) -> NDArray[np.float64]:
    """The edges (x, y, x, y) of the obstacles and the plan, each with the solid on its left."""
    import shapely

    turned = [shapely.orient_polygons(polygons)]
    if plan is not None:
        turned.append(shapely.orient_polygons(shapely.get_parts(plan), exterior_cw=True))
    return np.ascontiguousarray(ring_edges(np.concatenate(turned))[0])


def ring_edges(polygons: NDArray[np.object_]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The edges (x, y, x, y) of polygons, and the number of the ring that each belongs to."""
    import shapely

    points, ring = shapely.get_coordinates(shapely.get_rings(polygons), return_index=True)
    is_edge = (ring[:-1] == ring[1:]) & (points[:-1] != points[1:]).any(axis=1)
    return np.hstack([points[:-1], points[1:]])[is_edge], ring[1:][is_edge]
