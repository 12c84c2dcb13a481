"""Continuous space, as the engine uses it. The other modules of this folder are its parts."""

from collections.abc import Mapping
from typing import Any

from swarmcore.canvas import Bounds, Canvas
from swarmcore.canvas.geometry import Axes
from swarmcore.kernel.pool import Pool
from swarmcore.model.context import WorldContext
from swarmcore.model.continuous import CompiledContinuousActions, drawing, plan_change
from swarmcore.model.continuous.index import ContinuousIndex
from swarmcore.model.continuous.senses import CarryActions, ContinuousBatchSenses, ContinuousSenses
from swarmcore.model.painting.panels import box_edges, project, projected_box
from swarmcore.model.population.member import Member
from swarmcore.model.population.population import Population
from swarmcore.model.space_adapter import SpaceAdapter
from swarmcore.model.table import Table
from swarmcore.spaces.continuous.space import ContinuousSpace


class ContinuousAdapter(SpaceAdapter[ContinuousSpace]):
    description = "a continuous space"
    senses = ContinuousSenses, ContinuousBatchSenses, CompiledContinuousActions
    requests = CarryActions
    has_objects = True

    def __init__(self, space: ContinuousSpace, context: WorldContext) -> None:
        super().__init__(space, context)
        self.wraps = space.wrap and space.dims == 2

    def new_index(self, table: Table, pool: Pool, **limits: Any) -> ContinuousIndex:
        return ContinuousIndex(table, pool, self.space, **limits)

    def bounds(self) -> Bounds:
        return projected_box(self.space.origin, self.space.size)

    def points(self, columns: Any) -> Axes:
        return project(*(columns[axis] for axis in "xyz"[: self.space.dims]))

    def floor(self) -> Any:
        return super().floor() if self.space.plan is None else self.space.plan

    def paint(self, canvas: Canvas) -> None:
        if self.space.dims == 3:
            canvas.lines(box_edges(self.space.origin, self.space.size), "faint")
        else:
            drawing.paint_obstacles(canvas, self.space)

    def paint_range(self, canvas: Canvas, member: Member, limits: Mapping[str, Any]) -> None:
        drawing.paint_sight(canvas, self.space, member, limits)

    def check_plan(self, space: Any) -> None:
        plan_change.check_plan(self, space)

    def replace_plan(self, space: Any) -> None:
        plan_change.install_plan(self, space)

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
