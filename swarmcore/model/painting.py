"""One frame of a world, and the range of one agent. Call these between events."""

import dataclasses
import itertools
import math
from typing import Any

import numpy as np

from swarmcore.canvas import Canvas
from swarmcore.canvas.layers import Markers
from swarmcore.kernel.errors import StateError
from swarmcore.model import paint_spaces
from swarmcore.model.member import Member
from swarmcore.model.paint_places import easel_of, project
from swarmcore.model.world import World
from swarmcore.spaces.cells import CellSpace
from swarmcore.spaces.continuous import ContinuousSpace
from swarmcore.spaces.ranges import Anywhere

TINT = "#4a8cf040"


def paint(world: World) -> Canvas:
    canvas = Canvas(memory=easel_of(world).memory)
    canvas.memory.next_frame()
    world.paint(canvas)
    _paint_parts(world, canvas)
    if not canvas.has_view:
        canvas.view()
    return canvas


def _paint_parts(world: World, canvas: Canvas) -> None:
    """Parts from the layers above this one, such as journeys, paint just beneath the agents."""
    layers = canvas.layers
    agents = (
        k for k, each in enumerate(layers) if isinstance(each, Markers) and each.ids is not None
    )
    first, end = next(agents, len(layers)), len(layers)
    for part in world._stage.parts.values():
        if paint_floor := getattr(part, "_paint_floor", None):
            paint_floor(world, canvas)
    layers[first:] = layers[end:] + layers[first:end]


def paint_range(world: World, id: int, canvas: Canvas) -> None:
    """Add what an agent perceives: its circle of sight, or its cells.

    To keep those layers apart from a frame's, give a `Canvas(frame.origin, frame.bounds)`.
    """
    population = next((p for p in world.populations.values() if id in p), None)
    if population is None:
        raise StateError(f"there is no agent {id}: it was removed, or never existed")
    member, space = population.get(id), population.space
    ranges = population._offer.limits
    canvas.has_view = True  # so that the origin stays the frame's
    if isinstance(space, ContinuousSpace):
        _sight(canvas, space, member, ranges)
    elif isinstance(space, CellSpace):
        reach = space.range(ranges.get("perception"))
        if isinstance(reach.size, str):
            size = int(min(max(getattr(member, reach.size), 0), space.cells))
            reach = dataclasses.replace(reach, size=size)  # type: ignore[type-var]
        if isinstance(reach, Anywhere):
            canvas.polygons(paint_spaces.corners(easel_of(world).panel(world, space).bounds), TINT)
        else:
            paint_spaces.cells(world, canvas, space, space.around(member.location_id, reach), TINT)


def _sight(canvas: Canvas, space: ContinuousSpace, member: Member, ranges: dict[str, Any]) -> None:
    import shapely

    radius = ranges.get("sight") or 0
    radius = getattr(member, radius) if isinstance(radius, str) else radius
    radius = min(radius, math.hypot(*space.size))
    if not radius > 0:
        return
    at, turns = member.position, np.linspace(0, 2 * np.pi, 180, endpoint=False)
    rays, lengths = np.c_[np.cos(turns), np.sin(turns)], np.full(len(turns), float(radius))
    if ranges.get("line_of_sight") and space.dims == 2:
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
        canvas.polygons(area, TINT, outline="accent", width=1.5)
