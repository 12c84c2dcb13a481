"""How agents choose their next stages. Nothing here changes anything, so a choice can be refused.

A transition between plain stages chooses for all at once, on arrays. One that nests others takes
the agents one by one, since a branch must see the counts that earlier agents left in any other.
"""

import bisect
import math
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from swarmcore.journeys.description import Journey
from swarmcore.journeys.navigation import Ids
from swarmcore.journeys.transitions import Transition
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.random import domain
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.population.core import core_of
from swarmcore.spaces.scalars import shown

if TYPE_CHECKING:
    from swarmcore.journeys.journeys import Journeys

#: The kinds that leave an agent free to take another of their stages, if its own is cut off.
OPEN = ("round_robin", "least_targeted", "random", "nearest", "quickest")
LOYALTY = 0.8  # another stage must take less than this share of the time, for an agent to turn

Path = tuple[int, ...]  # the branches that lead to a nested transition
Offer = tuple[int, tuple[int, ...]]  # a stage, and the keys of those that chose it, innermost first


class Choice(NamedTuple):
    stages: Ids
    came_from: int | Ids  # the key of the innermost transition, for all or for each
    served: dict[int, int]  # what `Journey.served` is to be updated with


def choose(journeys: "Journeys", journey: Journey, after: int, ids: Ids) -> Choice:
    """The stage of each agent, as if they chose one by one."""
    transition, served = journey.transitions[after], journey.served.get(after, 0)
    if min(transition.stages) < 0:
        return _Nest(journeys, journey, ids).choose(after)
    return Choice(_flat(transition, journeys, ids, served), after, {after: served + len(ids)})


class _Nest:
    """One round of choices by nested transitions. What it needs of agents is read for all, once."""

    def __init__(self, journeys: "Journeys", journey: Journey, ids: Ids) -> None:
        self.journeys, self.transitions, self.ids = journeys, journey.transitions, ids
        self.served, self.counts = dict(journey.served), list(journeys._tally())
        self.replanned = bool(core_of(journeys.population).adapter.new_plan)
        self.column = cache(lambda name: journeys._scan.read(ids, name).tolist())
        self.draws = cache(lambda key, path: _draw(journey.transitions[key], journeys, ids, path))
        self.lengths = cache(lambda stage: _lengths([stage], journeys, ids)[:, 0])

    def choose(self, after: int) -> Choice:
        stages, came_from = np.empty((2, len(self.ids)), np.int64)
        for k, old in enumerate(self.column("stage")):
            stage, keys = self.offer(after, (), k)
            stages[k], came_from[k] = stage, keys[0]
            self.counts[stage] += 1
            if old >= 0:
                self.counts[old] -= 1
            for key in keys:
                self.served[key] = self.served.get(key, 0) + 1
        return Choice(stages, came_from, self.served)

    def offer(self, key: int, path: Path, k: int) -> Offer:
        """What one transition would choose for the agent `ids[k]`."""
        transition = self.transitions[key]
        kind, values, branches = transition.kind, transition.values, range(len(transition.stages))

        @cache
        def follow(branch: int) -> Offer:
            option = transition.stages[branch]
            stage, keys = (option, ()) if option >= 0 else self.offer(option, (*path, branch), k)
            return stage, (*keys, key)

        def walk(branch: int) -> float:
            return float(self.lengths(follow(branch)[0])[k])

        def count(branch: int) -> int:
            return self.counts[follow(branch)[0]]

        def is_shut(branch: int) -> bool:
            return self.replanned and walk(branch) == math.inf

        match kind:
            case "nearest":
                return follow(min(branches, key=walk))
            case "quickest":
                return follow(min(branches, key=lambda b: walk(b) + count(b) * values[b]))
            case "least_targeted":
                return follow(min(branches, key=lambda b: (is_shut(b), count(b))))
            case "column":
                if (own := self.column(transition.column)[k]) not in values:
                    raise _unlisted(transition, self.ids[k], own)
                return follow(values.index(own))
            case "random":
                pick = int(self.draws(key, path)[k])
            case _:
                pick = int(_take_turns(transition, self.served.get(key, 0), 1)[0])
        if is_shut(pick):
            pick = min([pick, *(b for b in branches if values[b])], key=walk)
        return follow(pick)


def _flat(transition: Transition, journeys: "Journeys", ids: Ids, served: int) -> Ids:
    """By a transition between plain stages, after `served` others."""
    if transition.kind == "fixed":
        return np.array(transition.stages * len(ids), np.int64)
    stages, values, navigation = (
        np.array(transition.stages),
        transition.values,
        journeys._navigation,
    )
    picks: Any
    lengths = None
    if transition.kind in ("nearest", "quickest") or (
        transition.kind in OPEN and bool(core_of(journeys.population).adapter.new_plan)
    ):
        lengths = lengths_to(transition, journeys, ids)
    match transition.kind:
        case "round_robin":
            picks = _take_turns(transition, served, len(ids))
        case "least_targeted":
            return _least_targeted(transition.stages, journeys, ids, lengths)
        case "random":
            picks = _draw(transition, journeys, ids, ())
        case "nearest":
            picks = np.argmin(lengths, axis=1)  # type: ignore[arg-type]
        case "quickest":
            picks = quickest(transition, journeys, lengths)
        case _:
            own = navigation.scan.read(ids, transition.column)
            fits = own[:, None] == np.array(values)
            for k in np.flatnonzero(~fits.any(axis=1))[:1]:
                raise _unlisted(transition, ids[k], own[k])
            picks = fits.argmax(axis=1)
    if lengths is not None:
        is_shut = np.isinf(lengths[np.arange(len(ids)), picks]) & np.isfinite(lengths.min(axis=1))
        picks = np.where(is_shut, lengths.argmin(axis=1), picks)
    chosen: Ids = stages[picks]
    return chosen


def _take_turns(transition: Transition, served: int, count: int) -> Any:
    turns = (served + np.arange(count)) % sum(transition.values)
    return np.cumsum(transition.values).searchsorted(turns, "right")


def _draw(transition: Transition, journeys: "Journeys", ids: Ids, path: Path) -> Any:
    """Each path has a stream of its own, or an inner draw would repeat the outer."""
    population = journeys.population
    key = domain(f"the journeys of {population.name}" + "".join(f", branch {b}" for b in path))
    begun = journeys._scan.read(ids, "stages_begun")
    draws = RandomArray(core_of(population).context.engine.seed, key, ids, begun).random()
    bounds = np.cumsum(transition.values)
    return (bounds / bounds[-1]).searchsorted(draws, "right")


def _unlisted(transition: Transition, id: int, value: Any) -> InputError:
    return InputError(
        f"agent {id} has {transition.column} = {value}, but its transition has "
        f"stages only for {shown(transition.values)}; add one for that value"
    )


def _lengths(stages: Iterable[int], journeys: "Journeys", ids: Ids) -> Any:
    navigation, routes = journeys._navigation, [journeys._stages[stage].route for stage in stages]
    places = navigation.places_of(ids)
    return np.column_stack(
        [
            np.zeros(len(ids)) if route is None else navigation.lengths(route, places)
            for route in routes
        ]
    )


def lengths_to(transition: Transition, journeys: "Journeys", ids: Ids) -> Any:
    """A row for each agent, and a column for each stage. One without a place is at 0."""
    lengths = _lengths(transition.stages, journeys, ids)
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
    for k, old in enumerate(journeys._navigation.scan.read(ids, "stage").tolist()):
        reached = [s for j, s in enumerate(stages) if lengths is None or lengths[k, j] < math.inf]
        chosen.append(min(reached or stages, key=counts.__getitem__))
        counts[chosen[-1]] += 1
        if old in counts:
            counts[old] -= 1
    return np.array(chosen, np.int64)
