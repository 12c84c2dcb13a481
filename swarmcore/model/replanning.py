"""Giving the populations of a continuous space another floor plan."""

from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.spaces.continuous import ContinuousSpace

if TYPE_CHECKING:
    from swarmcore.model.population import Population

PLANS = "plans"  # the table of a recording
NAMED = 5  # agents, in a message


def who_and_where(ids: Any, points: Any) -> str:
    named = [
        f"agent {id} at ({x:.2f}, {y:.2f})"
        for id, (x, y) in zip(ids[:NAMED], points[:NAMED], strict=True)
    ]
    return ", ".join(named) + (f" and {len(ids) - NAMED:,} more" if len(ids) > NAMED else "")


def sharing(population: "Population") -> list["Population"]:
    return [p for p in population._stage.populations.values() if p.space is population.space]


def check_plan(population: "Population", space: ContinuousSpace) -> None:
    import shapely

    for each in population.space, space:
        if not isinstance(each, ContinuousSpace) or each.plan is None or each.obstacles:
            raise InputError(
                f"{each!r:.80} is not a floor plan alone; only a space from "
                "ContinuousSpace.from_plan(plan) can replace another"
            )
    for fellow in sharing(population):
        points = np.asarray(fellow.positions)
        clear = shapely.distance(space.plan.boundary, shapely.points(points))  # type: ignore[union-attr]
        lost = ~shapely.contains_xy(space.plan, points) | (
            clear < fellow._offer.limits.get("radius", 0)
        )
        lost[[k for k in np.flatnonzero(clear < 1e-6) if not space.contains(points[k])]] = True
        if lost.any():
            who = who_and_where(np.asarray(fellow.ids)[lost], points[lost])
            raise InputError(
                f"the new plan would leave {who} in a wall or outside; move or remove them first"
            )


def install_plan(population: "Population", space: ContinuousSpace) -> None:
    population._stage.engine.check_idle()
    population._border.replace_space(population.space, space)
    for fellow in sharing(population):
        fellow._cohort.habitat.replace_space(space)
        fellow.space, fellow._replanned = space, True
        for watcher in fellow._plan_watchers:
            watcher()


def plan_row(population: "Population") -> dict[str, str]:
    return {"population": population.name, "plan": population.space.plan.wkt}
