"""Continuous space, as the engine uses it. The other modules of this folder are its parts."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from swarmcore.canvas import Bounds, Canvas
from swarmcore.canvas.geometry import Axes
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.pool import Pool
from swarmcore.model.context import WorldContext
from swarmcore.model.continuous import CompiledContinuousActions
from swarmcore.model.continuous.index import ContinuousIndex
from swarmcore.model.continuous.senses import CarryActions, ContinuousBatchSenses, ContinuousSenses
from swarmcore.model.painting.panels import RANGE_TINT, box_edges, project, projected_box
from swarmcore.model.population.core import core_of
from swarmcore.model.population.member import Member
from swarmcore.model.population.population import Population, who_and_where
from swarmcore.model.space_adapter import SpaceAdapter
from swarmcore.model.table import Table
from swarmcore.spaces.continuous.obstacles import Circle
from swarmcore.spaces.continuous.space import ContinuousSpace


class ContinuousAdapter(SpaceAdapter[ContinuousSpace]):
    description = "a continuous space"
    senses = ContinuousSenses, ContinuousBatchSenses, CompiledContinuousActions
    requests = CarryActions
    has_objects = True

    def __init__(self, space: ContinuousSpace, context: WorldContext) -> None:
        super().__init__(space, context)
        self.wraps = space.dims == 2 and space.wrap

    def new_index(self, table: Table, pool: Pool, **limits: Any) -> ContinuousIndex:
        return ContinuousIndex(table, pool, self.space, **limits)

    # The picture

    def bounds(self) -> Bounds:
        return projected_box(self.space.origin, self.space.size)

    def points(self, columns: Any) -> Axes:
        return project(*(columns[axis] for axis in "xyz"[: self.space.dims]))

    def floor(self) -> Any:
        return super().floor() if self.space.plan is None else self.space.plan

    def paint(self, canvas: Canvas) -> None:
        if self.space.dims == 3:
            canvas.lines(box_edges(self.space.origin, self.space.size), "faint")
            return
        import shapely
        from shapely.affinity import translate

        space = self.space
        (x, y), (width, height) = space.origin, space.size
        shapes: list[Any] = [
            shapely.Point(each.center).buffer(each.radius, 24) if isinstance(each, Circle) else each
            for each in space.obstacles
        ]
        if space.wrap:  # what sticks out comes in on the other side
            along_x, along_y = space.wrap_by_axis
            shapes = [
                translate(shape, -i * width, -j * height)
                for shape in shapes
                if not shape.is_empty
                for i in _laps(shape.bounds[0] - x, shape.bounds[2] - x, width, along_x)
                for j in _laps(shape.bounds[1] - y, shape.bounds[3] - y, height, along_y)
            ]
        if space.plan is not None:
            parts = shapely.get_parts(space.plan)
            holes = [shapely.Polygon(ring) for part in parts for ring in part.interiors]
            shapes += [hole.difference(space.plan) if len(parts) > 1 else hole for hole in holes]
            canvas.polygons(space.plan, None, outline="wall", width=2)
        frame = shapely.box(x, y, x + width, y + height)
        inside = shapely.intersection(np.array(shapes, object), frame)
        canvas.polygons(inside[shapely.area(inside) > 0], "wall")

    def paint_range(self, canvas: Canvas, member: Member, limits: Mapping[str, Any]) -> None:
        import shapely

        space, radius = self.space, limits.get("sight") or 0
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
            laps = itertools.product(*((-1, 0, 1) if each else (0,) for each in space.wrap_by_axis))
            copies = [shapely.Polygon(ring + np.multiply(lap, space.size)) for lap in laps]
            (x, y), (width, height) = space.origin, space.size
            area = shapely.union_all(shapely.make_valid(copies))
            area = area.intersection(shapely.box(x, y, x + width, y + height))
        if area.area > 0:
            canvas.polygons(area, RANGE_TINT, outline="accent", width=1.5)

    # Floor plans

    def check_plan(self, space: Any) -> None:
        import shapely

        for each in self.space, space:
            if not isinstance(each, ContinuousSpace) or each.plan is None or each.obstacles:
                raise InputError(
                    f"{each!r:.80} is not a floor plan alone; only a space from "
                    "ContinuousSpace.from_plan(plan) can replace another"
                )
        for population in self.populations:
            points = np.asarray(population.positions)
            clear = shapely.distance(space.plan.boundary, shapely.points(points))
            radius = core_of(population).schema.limits.get("radius", 0)
            lost = ~shapely.contains_xy(space.plan, points) | (clear < radius)
            lost[[k for k in np.flatnonzero(clear < 1e-6) if not space.contains(points[k])]] = True
            if lost.any():
                who = who_and_where(np.asarray(population.ids)[lost], points[lost])
                raise InputError(
                    f"the new plan would leave {who} in a wall or outside; "
                    "move or remove them first"
                )

    def replace_plan(self, space: Any) -> None:
        self.context.engine.check_idle()
        if isinstance(space, str):
            space = ContinuousSpace.from_plan(space)
        populations = self.populations
        self.space, self.new_plan = space, space.plan.wkt
        if (domain := self.context.engine.transport.domain(self)) is not None:
            domain.partition = self.partition(domain.comm)
            domain.placed_at = None
        for population in populations:
            index: Any = core_of(population).data.index
            index.replace_space(space)
            population.space = space
            for watcher in core_of(population).plan_watchers:
                watcher()

    # These three load large parts of the engine, which many runs never need.

    def partition(self, comm: Any) -> Any:
        from swarmcore.model.continuous.partition import ContinuousPartition

        return ContinuousPartition(comm, self.space)

    def navigation(self, population: Population, clearance: float) -> Any:
        from swarmcore.model.continuous.navigation import PlaneNavigation

        return PlaneNavigation(population, clearance) if self.space.dims == 2 else None

    def translation(self) -> Any:
        from swarmcore.model.continuous.translation import TRANSLATION

        return TRANSLATION


def _laps(low: float, high: float, period: float, wraps: bool) -> range:
    return range(int(low // period), int(high // period) + 1) if wraps else range(1)
