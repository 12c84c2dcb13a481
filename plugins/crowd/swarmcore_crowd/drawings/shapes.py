"""Operations on areas that both kinds of drawing need. Lengths are in metres."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely

GRID = 1e-4  # what is written is rounded to this
BODY = 0.2  # the default radius of a person
POCKET = 0.3  # m² for people's centres; a place with less is not a room


def union(shapes: Iterable[Any]) -> Any:
    return shapely.union_all([shapely.Polygon(), *shapes])


def polygons(shape: Any) -> list[Any]:
    """The parts that have an area."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return list(parts[shapely.area(parts) > 0])


def grown(shape: Any, distance: float) -> Any:
    """A buffer that keeps corners. Far from the origin, GEOS would lose some to rounding."""
    origin = shapely.get_coordinates(shape)[:1].sum(axis=0).round(-3)
    near = shapely.transform(shape, lambda points: points - origin)
    near = shapely.buffer(near, distance, cap_style="square", join_style="mitre", mitre_limit=3)
    return shapely.transform(near, lambda points: points + origin)


def is_narrower(area: Any, width: float) -> bool:
    """Whether a circle of this diameter fits nowhere, or only just, as where two walls cross."""
    if area.area < 0.78 * width**2:
        return True
    return bool(area.buffer(-width / 2).area < 0.002 * area.area)


def filled(shape: Any) -> Any:
    """Without its holes."""
    return union(shapely.Polygon(part.exterior) for part in polygons(shape))


def rounded(shape: Any) -> Any:
    parts = polygons(shapely.set_precision(union(polygons(shape)), GRID))
    return shapely.set_precision(union(parts), 0).simplify(GRID)


def in_reading_order(shapes: Iterable[Any]) -> list[Any]:
    """From the top left, so that names do not depend on the order of entities."""
    return sorted(shapes, key=lambda each: (-round(each.centroid.y), each.centroid.x))


def cut_off(floor: Any, exits: Iterable[Any], radius: float = BODY) -> list[Any]:
    """The places where the centre of a body can be, but from which it gets to no exit."""
    parts = np.array(polygons(floor.buffer(-0.999 * radius)), object)
    return list(parts[~shapely.dwithin(parts, union(exits), radius)])
