"""Giving the populations of a continuous space another floor plan."""

from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import who_and_where
from swarmcore.model.space_adapter import SpaceAdapter
from swarmcore.spaces.continuous.space import ContinuousSpace


def check_plan(adapter: SpaceAdapter[ContinuousSpace], space: Any) -> None:
    import shapely

    for each in adapter.space, space:
        if not isinstance(each, ContinuousSpace) or each.plan is None or each.obstacles:
            raise InputError(
                f"{each!r:.80} is not a floor plan alone; only a space from "
                "ContinuousSpace.from_plan(plan) can replace another"
            )
    for population in adapter.populations:
        points = np.asarray(population.positions)
        clear = shapely.distance(space.plan.boundary, shapely.points(points))
        lost = ~shapely.contains_xy(space.plan, points) | (
            clear < core_of(population).schema.limits.get("radius", 0)
        )
        lost[[k for k in np.flatnonzero(clear < 1e-6) if not space.contains(points[k])]] = True
        if lost.any():
            who = who_and_where(np.asarray(population.ids)[lost], points[lost])
            raise InputError(
                f"the new plan would leave {who} in a wall or outside; move or remove them first"
            )


def install_plan(adapter: SpaceAdapter[ContinuousSpace], space: Any) -> None:
    adapter.context.engine.check_idle()
    if isinstance(space, str):
        space = ContinuousSpace.from_plan(space)
    populations = adapter.populations
    adapter.space, adapter.new_plan = space, space.plan.wkt
    if (domain := adapter.context.engine.transport.domain(adapter)) is not None:
        domain.partition = adapter.partition(domain.comm)
        domain.placed_at = None
    for population in populations:
        index: Any = core_of(population).data.index
        index.replace_space(space)
        population.space = space
        for watcher in core_of(population).plan_watchers:
            watcher()
