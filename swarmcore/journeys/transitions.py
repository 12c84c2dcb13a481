"""How an agent chooses its next stage."""

import bisect
import dataclasses
import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.journeys.terrain import Ids
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.random import domain
from swarmcore.kernel.random_array import RandomArray
from swarmcore.spaces.scalars import read_whole, shown

if TYPE_CHECKING:
    from swarmcore.journeys.journeys import Journeys


#: The kinds that leave an agent free to take another of their stages, if its own is cut off.
OPEN = ("round_robin", "least_targeted", "random", "nearest", "quickest")
LOYALTY = 0.8  # another stage must take less than this share of the time, for an agent to turn


@dataclasses.dataclass(frozen=True)
class Transition:
    """Made by its `create_` methods. It holds no state, so journeys can share one."""

    kind: str
    stages: tuple[int, ...]
    values: tuple[
        float, ...
    ] = ()  # by stage: a weight, a column's value, or the walk a wait is worth
    column: str = ""

    @staticmethod
    def create_fixed_transition(stage_id: int) -> "Transition":
        return Transition("fixed", read_stages([stage_id], "a fixed transition"))

    @staticmethod
    def create_round_robin_transition(stage_weights: Iterable[tuple[int, int]]) -> "Transition":
        """With weights 2 and 1, two take the first stage, one the second, and round again."""
        stages, weights = _read_pairs(stage_weights, "a round robin")
        whole = tuple(read_whole(weight, "a weight of a round robin", 1) for weight in weights)
        return Transition("round_robin", stages, whole)

    @staticmethod
    def create_least_targeted_transition(stage_ids: Iterable[int]) -> "Transition":
        """The stage with the fewest agents, over all journeys. Ties go to the first listed."""
        return Transition("least_targeted", read_stages(stage_ids, "a least-targeted transition"))

    @staticmethod
    def create_random_transition(stage_weights: Iterable[tuple[int, float]]) -> "Transition":
        """A draw that depends on the seed, the agent's id and how many stages it has begun."""
        stages, weights = _read_pairs(stage_weights, "a random transition")
        if not all(_is_finite(w) and w >= 0 for w in weights) or not 0 < sum(weights) < math.inf:
            raise InputError(
                f"the weights of a random transition are {shown(weights)}; give finite numbers, "
                "none below 0 and at least one above"
            )
        return Transition("random", stages, tuple(map(float, weights)))

    @staticmethod
    def create_nearest_transition(stage_ids: Iterable[int]) -> "Transition":
        """The stage with the shortest walk. Ties go to the first listed."""
        return Transition("nearest", read_stages(stage_ids, "a nearest transition"))

    @staticmethod
    def create_quickest_transition(
        stage_flows: Iterable[tuple[int, float]], speed: float = 1.34
    ) -> "Transition":
        """The stage for which an agent's walk and its wait behind others add up to the least.

        A stage's flow is how many it lets through in a unit of time. `Journeys.reconsider` lets
        those on their way choose again.
        """
        stages, flows = _read_pairs(stage_flows, "a quickest transition")
        if not all(_is_finite(value) and value > 0 for value in (*flows, speed)):
            raise InputError(
                f"the flows of a quickest transition are {shown(flows)}, and its speed "
                f"{shown(speed)}; give finite numbers above 0"
            )
        return Transition("quickest", stages, tuple(speed / flow for flow in flows))

    @staticmethod
    def create_column_transition(column: str, stages: Mapping[Any, int]) -> "Transition":
        """The stage that `stages` gives for the agent's value in a column."""
        if not isinstance(stages, Mapping) or not all(map(_is_finite, stages)):
            raise InputError(
                f"the stages for the column {column!r} are {shown(stages)}; give a dict from "
                "its values, which are numbers, to stage ids"
            )
        ids = read_stages(stages.values(), "a column transition")
        return Transition("column", ids, tuple(stages), column)


def choose(transition: Transition, journeys: "Journeys", ids: Ids, served: int) -> Ids:
    """The stage of each agent, as if they chose one by one, after `served` others.

    It changes nothing, so that a choice can still be refused.
    """
    if transition.kind == "fixed":
        return np.array(transition.stages * len(ids), np.int64)
    stages, values, terrain = np.array(transition.stages), transition.values, journeys._terrain
    picks: Any
    lengths = None
    if transition.kind in ("nearest", "quickest") or (
        transition.kind in OPEN and journeys.population._replanned
    ):
        lengths = lengths_to(transition, journeys, ids)
    match transition.kind:
        case "round_robin":
            turns = (served + np.arange(len(ids))) % sum(values)
            picks = np.cumsum(values).searchsorted(turns, "right")
        case "least_targeted":
            return _least_targeted(transition.stages, journeys, ids, lengths)
        case "random":
            population = journeys.population
            key = domain(f"the journeys of {population.name}")
            begun = terrain.scan.read(ids, "stages_begun")
            draws = RandomArray(population._stage.engine.seed, key, ids, begun).random()
            bounds = np.cumsum(values)
            picks = (bounds / bounds[-1]).searchsorted(draws, "right")
        case "nearest":
            picks = np.argmin(lengths, axis=1)  # type: ignore[arg-type]
        case "quickest":
            picks = quickest(transition, journeys, lengths)
        case _:
            own = terrain.scan.read(ids, transition.column)
            fits = own[:, None] == np.array(values)
            for k in np.flatnonzero(~fits.any(axis=1))[:1]:
                raise InputError(
                    f"agent {ids[k]} has {transition.column} = {own[k]}, but its transition has "
                    f"stages only for {shown(values)}; add one for that value"
                )
            picks = fits.argmax(axis=1)
    if lengths is not None:
        is_shut = np.isinf(lengths[np.arange(len(ids)), picks]) & np.isfinite(lengths.min(axis=1))
        picks = np.where(is_shut, lengths.argmin(axis=1), picks)
    chosen: Ids = stages[picks]
    return chosen


def lengths_to(transition: Transition, journeys: "Journeys", ids: Ids) -> Any:
    """A row for each agent, and a column for each stage. One without a place is at 0."""
    terrain, routes = journeys._terrain, [journeys.stage(s).route for s in transition.stages]
    places = terrain.places_of(ids)
    lengths = np.column_stack(
        [
            np.zeros(len(ids)) if route is None else terrain.lengths(route, places)
            for route in routes
        ]
    )
    if transition.kind == "random":
        lengths[:, np.equal(transition.values, 0)] = np.inf  # never, whatever else is shut
    return lengths


def quickest(transition: Transition, journeys: "Journeys", lengths: Any, now: Any = None) -> Any:
    """The nearest choose first. Each would wait for the choosers ahead of it, and for all others.

    `now` has the picks of those who have chosen before.
    """
    others = [journeys.stage(stage).count_targeting() for stage in transition.stages]
    if now is not None:
        others = (others - np.bincount(now, minlength=len(others))).tolist()
    lines: list[list[float]] = [[] for _ in others]
    picks, rows = np.zeros(len(lengths), np.intp), lengths.tolist()
    for k in np.argsort(lengths.min(axis=1), kind="stable").tolist():
        costs = [
            length + (more + bisect.bisect(line, length)) * wait
            for length, more, line, wait in zip(
                rows[k], others, lines, transition.values, strict=True
            )
        ]
        if now is not None:
            costs[now[k]] *= LOYALTY
        pick = picks[k] = costs.index(min(costs))
        bisect.insort(lines[pick], rows[k][pick])
    return picks


def _least_targeted(stages: tuple[int, ...], journeys: "Journeys", ids: Ids, lengths: Any) -> Ids:
    counts = {stage: journeys.stage(stage).count_targeting() for stage in stages}
    chosen = []
    for k, old in enumerate(journeys._terrain.scan.read(ids, "stage").tolist()):
        reached = [s for j, s in enumerate(stages) if lengths is None or lengths[k, j] < math.inf]
        chosen.append(min(reached or stages, key=counts.__getitem__))
        counts[chosen[-1]] += 1
        if old in counts:
            counts[old] -= 1
    return np.array(chosen, np.int64)


def read_stages(stages: Any, what: str) -> tuple[int, ...]:
    if not np.iterable(stages) or not (listed := list(stages)):
        raise InputError(f"{what} is given {shown(stages)}; give a list of one or more stages")
    return tuple(read_whole(stage, f"a stage id of {what}", 0) for stage in listed)


def _read_pairs(pairs: Any, what: str) -> tuple[tuple[int, ...], list[Any]]:
    try:
        listed = [(stage, weight) for stage, weight in pairs]
    except (TypeError, ValueError):
        raise InputError(f"{what} is given {shown(pairs)}; give (stage id, weight) pairs") from None
    return read_stages([stage for stage, _ in listed], what), [weight for _, weight in listed]


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
