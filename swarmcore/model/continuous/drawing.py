"""The default picture of continuous space: its walls, and what an agent sees."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from swarmcore.canvas import Canvas
from swarmcore.model.painting.panels import RANGE_TINT, project
from swarmcore.model.population.member import Member
from swarmcore.spaces.continuous.obstacles import Circle
from swarmcore.spaces.continuous.space import ContinuousSpace


def paint_obstacles(canvas: Canvas, space: ContinuousSpace) -> None:
    import shapely
    from shapely.affinity import translate

    (x, y), (width, height) = space.origin, space.size
    shapes: list[Any] = [
        shapely.Point(each.center).buffer(each.radius, 24) if isinstance(each, Circle) else each
        for each in space.obstacles
    ]
    if space.wrap:  # what sticks out comes in on the other side
        shapes = [
            translate(shape, -i * width, -j * height)
            for shape in shapes
            if not shape.is_empty
            for i in _laps(shape.bounds[0] - x, shape.bounds[2] - x, width)
            for j in _laps(shape.bounds[1] - y, shape.bounds[3] - y, height)
        ]
    if space.plan is not None:
        parts = shapely.get_parts(space.plan)
        holes = [shapely.Polygon(ring) for part in parts for ring in part.interiors]
        shapes += [hole.difference(space.plan) if len(parts) > 1 else hole for hole in holes]
        canvas.polygons(space.plan, None, outline="wall", width=2)
    inside = shapely.intersection(
        np.array(shapes, object), shapely.box(x, y, x + width, y + height)
    )
    canvas.polygons(inside[shapely.area(inside) > 0], "wall")


def _laps(low: float, high: float, period: float) -> range:
    return range(int(low // period), int(high // period) + 1)


def paint_sight(
    canvas: Canvas, space: ContinuousSpace, member: Member, limits: Mapping[str, Any]
) -> None:
    import shapely

    radius = limits.get("sight") or 0
    radius = getattr(member, radius) if isinstance(radius, str) else radius
    radius = min(radius, math.hypot(*space.size))
    if not radius > 0:
        return
    at, turns = member.position, np.linspace(0, 2 * np.pi, 180, endpoint=False)
    rays, lengths = np.c_[np.cos(turns), np.sin(turns)], np.full(len(turns), float(radius))
    if limits.get("line_of_sight") and space.dims == 2:
        lengths = np.minimum(lengths, [space.cast_ray(at, ray, radius) for ray in rays])
    ring = np.array(project(*at)) + rays * lengths[:, None]
    area: Any = shapely.make_valid(shapely.Polygon(ring))
    if space.dims == 2:
        laps = itertools.product((-1, 0, 1) if space.wrap else (0,), repeat=2)
        copies = [shapely.Polygon(ring + np.multiply(lap, space.size)) for lap in laps]
        (x, y), (width, height) = space.origin, space.size
        area = shapely.union_all(shapely.make_valid(copies))
        area = area.intersection(shapely.box(x, y, x + width, y + height))
    if area.area > 0:
        canvas.polygons(area, RANGE_TINT, outline="accent", width=1.5)
