"""How agents choose their next stages. It changes no state, so a choice can be refused.

A transition between plain stages chooses for all at once, on arrays. One that nests others takes
the agents one by one, since a branch must see the counts that earlier agents left in any other.
"""

import bisect
import itertools
import math
from collections.abc import Container, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from swarmcore.journeys.description import Journey
from swarmcore.journeys.navigation import Ids
from swarmcore.journeys.stage_registry import StageRegistry
from swarmcore.journeys.transitions import Transition
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.random import domain
from swarmcore.kernel.random_array import RandomArray
from swarmcore.spaces.scalars import shown

#: The kinds that leave an agent free to take another of their stages, if its own is cut off.
OPEN_KINDS = ("round_robin", "least_targeted", "random", "nearest", "quickest")
SWITCH_BELOW = (
    0.8  # an agent on its way turns to a stage that takes less than this share of the time
)

Branches = tuple[int, ...]  # which option of each transition leads to a nested one
Outcome = tuple[int, tuple[int, ...]]  # a stage, and the keys of its choosers, innermost first


class Choice(NamedTuple):
    stages: Ids
    came_from: int | Ids  # the key of the innermost transition, for all or for each
    uses: dict[int, int]  # what `Journey.uses` is to be updated with


def choose(registry: StageRegistry, journey: Journey, key: int, ids: Ids) -> Choice:
    """The stage of each agent by the transition with this key, as if they chose one by one."""
    transition, uses = journey.transitions[key], journey.uses.get(key, 0)
    if min(transition.stages) < 0:
        return _choose_nested(registry, journey, key, ids)
    return Choice(_choose_flat(registry, transition, ids, uses), key, {key: uses + len(ids)})


def _choose_nested(registry: StageRegistry, journey: Journey, first: int, ids: Ids) -> Choice:
    uses, counts = dict(journey.uses), list(registry.counts())
    # What is needed of the agents is read for all of them, once.
    column = cache(lambda name: registry.navigation.travellers.read(ids, name).tolist())
    draws = cache(lambda key, path: _draw(registry, journey.transitions[key], ids, path))
    lengths = cache(lambda stage: _lengths(registry, [stage], ids)[:, 0])

    def outcome(key: int, path: Branches, k: int) -> Outcome:
        """What one transition would choose for the agent `ids[k]`."""
        transition = journey.transitions[key]
        kind, values, branches = transition.kind, transition.values, range(len(transition.stages))

        @cache
        def follow(branch: int) -> Outcome:
            option = transition.stages[branch]
            stage, keys = (option, ()) if option >= 0 else outcome(option, (*path, branch), k)
            return stage, (*keys, key)

        def walk(branch: int) -> float:
            return float(lengths(follow(branch)[0])[k])

        def count(branch: int) -> int:
            return counts[follow(branch)[0]]

        def is_shut(branch: int) -> bool:
            return bool(registry.navigation.adapter.new_plan) and walk(branch) == math.inf

        match kind:
            case "nearest":
                return follow(min(branches, key=walk))
            case "quickest":
                return follow(min(branches, key=lambda b: walk(b) + count(b) * values[b]))
            case "least_targeted":
                return follow(min(branches, key=lambda b: (is_shut(b), count(b))))
            case "column":
                if (own := column(transition.column)[k]) not in values:
                    raise _unlisted(transition, ids[k], own)
                return follow(values.index(own))
            case "random":
                pick = int(draws(key, path)[k])
            case _:
                pick = int(_round_robin(transition, uses.get(key, 0), 1)[0])
        if is_shut(pick):
            pick = min([pick, *(b for b in branches if values[b])], key=walk)
        return follow(pick)

    stages, came_from = np.empty((2, len(ids)), np.int64)
    for k, old in enumerate(column("stage")):
        stage, keys = outcome(first, (), k)
        stages[k], came_from[k] = stage, keys[0]
        counts[stage] += 1
        if old >= 0:
            counts[old] -= 1
        for key in keys:
            uses[key] = uses.get(key, 0) + 1
    return Choice(stages, came_from, uses)


def _choose_flat(registry: StageRegistry, transition: Transition, ids: Ids, uses: int) -> Ids:
    """By a transition that nests no other, and that `uses` agents have taken before."""
    if transition.kind == "fixed":
        return np.array(transition.stages * len(ids), np.int64)
    picks: Any
    lengths: Any = None
    if transition.kind in ("nearest", "quickest") or (
        transition.kind in OPEN_KINDS and registry.navigation.adapter.new_plan
    ):
        lengths = _lengths_to_options(registry, transition, ids)
    match transition.kind:
        case "round_robin":
            picks = _round_robin(transition, uses, len(ids))
        case "least_targeted":
            return _least_targeted(registry, transition.stages, ids, lengths)
        case "random":
            picks = _draw(registry, transition, ids, ())
        case "nearest":
            picks = lengths.argmin(axis=1)
        case "quickest":
            picks = _quickest(registry, transition, lengths)
        case _:
            own = registry.navigation.travellers.read(ids, transition.column)
            fits = own[:, None] == np.array(transition.values)
            for k in np.flatnonzero(~fits.any(axis=1))[:1]:
                raise _unlisted(transition, ids[k], own[k])
            picks = fits.argmax(axis=1)
    chosen: Ids = np.array(transition.stages)[
        picks if lengths is None else _avoid_shut(picks, lengths)
    ]
    return chosen


def _avoid_shut(picks: Any, lengths: Any) -> Any:
    """Whoever cannot reach its pick takes the nearest option, if it can reach any."""
    is_shut = np.isinf(lengths[np.arange(len(picks)), picks]) & np.isfinite(lengths.min(axis=1))
    return np.where(is_shut, lengths.argmin(axis=1), picks)


def _round_robin(transition: Transition, uses: int, count: int) -> Any:
    turns = (uses + np.arange(count)) % sum(transition.values)
    return np.cumsum(transition.values).searchsorted(turns, "right")


def _draw(registry: StageRegistry, transition: Transition, ids: Ids, path: Branches) -> Any:
    """Each path has a stream of its own, or an inner draw would repeat the outer."""
    navigation = registry.navigation
    branches = "".join(f", branch {b}" for b in path)
    key = domain(f"the journeys of {navigation.population.name}{branches}")
    begun = navigation.travellers.read(ids, "stages_begun")
    draws = RandomArray(navigation.store.engine.seed, key, ids, begun).random()
    bounds = np.cumsum(transition.values)
    return (bounds / bounds[-1]).searchsorted(draws, "right")


def _unlisted(transition: Transition, id: int, value: Any) -> InputError:
    return InputError(
        f"agent {id} has {transition.column} = {value}, but its transition has "
        f"stages only for {shown(transition.values)}; add one for that value"
    )


def _lengths(registry: StageRegistry, stages: Iterable[int], ids: Ids) -> Any:
    """A row for each agent, and a column for each stage. A stage without a place is 0 away."""
    navigation, routes = registry.navigation, [registry.stages[stage].route for stage in stages]
    places, zeros = navigation.places_of(ids), np.zeros(len(ids))
    return np.column_stack(
        [zeros if r is None else navigation.own_lengths(ids, r, places) for r in routes]
    )


def _lengths_to_options(registry: StageRegistry, transition: Transition, ids: Ids) -> Any:
    lengths = _lengths(registry, transition.stages, ids)
    if transition.kind == "random":
        lengths[:, np.equal(transition.values, 0)] = np.inf  # a weight of 0 means never
    return lengths


def _quickest(
    registry: StageRegistry, transition: Transition, lengths: Any, now: Any = None
) -> Any:
    """The nearest choose first. Each would wait for the choosers ahead of it, and for all others.

    If they are choosing again, `now` has their present picks.
    """
    others = [registry.counts()[stage] for stage in transition.stages]
    if now is not None:
        others = (others - np.bincount(now, minlength=len(others))).tolist()
    queues: list[list[float]] = [[] for _ in others]
    picks, rows = np.zeros(len(lengths), np.intp), lengths.tolist()
    for k in np.argsort(lengths.min(axis=1), kind="stable").tolist():
        costs = [
            length + (more + bisect.bisect(queue, length)) * wait
            for length, more, queue, wait in zip(
                rows[k], others, queues, transition.values, strict=True
            )
        ]
        if now is not None:
            costs[now[k]] *= SWITCH_BELOW
        pick = picks[k] = costs.index(min(costs))
        bisect.insort(queues[pick], rows[k][pick])
    return picks


def _least_targeted(
    registry: StageRegistry, stages: tuple[int, ...], ids: Ids, lengths: Any
) -> Ids:
    counts = {stage: registry.counts()[stage] for stage in stages}
    chosen = []
    for k, old in enumerate(registry.navigation.travellers.read(ids, "stage").tolist()):
        reached = [s for j, s in enumerate(stages) if lengths is None or lengths[k, j] < math.inf]
        chosen.append(min(reached or stages, key=counts.__getitem__))
        counts[chosen[-1]] += 1
        if old in counts:
            counts[old] -= 1
    return np.array(chosen, np.int64)


# Choosing again: when the floor plan has changed, and as queues grow


def _on_their_way(
    registry: StageRegistry, journeys: list[Journey], kinds: Container[str]
) -> Iterator[tuple[int, int, Transition, Ids]]:
    """Each transition of these kinds: its journey, its key, itself, and who walks by its choice.

    Its nested options are left out, as those who took one choose again within that.
    """
    travellers = registry.navigation.travellers
    for number, journey in enumerate(journeys):
        for key, whole in journey.transitions.items():
            is_stage = [option >= 0 for option in whole.stages]
            options = tuple(itertools.compress(whole.stages, is_stage))
            stages = [registry.stages[option] for option in options]
            if stages and whole.kind in kinds and all(s.route is not None for s in stages):
                ids = travellers.ids_where("came_from", key)
                ids = ids[travellers.read(ids, "journey") == number]
                ids = ids[np.isin(travellers.read(ids, "goal"), [s.goal for s in stages])]
                values = tuple(itertools.compress(whole.values, is_stage))
                if len(ids):
                    yield number, key, Transition(whole.kind, options, values), ids


def choose_again(
    registry: StageRegistry, journeys: list[Journey], kinds: Container[str]
) -> Iterator[tuple[Ids, int, Ids, int]]:
    """Those who change their stage, as arguments for `Dispatcher.move`. Apply each at once."""
    for journey, key, transition, ids in _on_their_way(registry, journeys, kinds):
        stages, lengths = (
            np.array(transition.stages),
            _lengths_to_options(registry, transition, ids),
        )
        now = (registry.navigation.travellers.read(ids, "stage")[:, None] == stages).argmax(axis=1)
        if transition.kind == "quickest":
            picks = _quickest(registry, transition, lengths, now)
        elif transition.kind == "nearest":
            picks = lengths.argmin(axis=1)
        else:
            picks = _avoid_shut(now, lengths)
        moving = (picks != now) & np.isfinite(lengths.min(axis=1))
        yield ids[moving], journey, stages[picks[moving]], key


def cut_off(
    registry: StageRegistry, journeys: list[Journey], space: Any, places: dict[int, Any]
) -> Ids:
    """Who has no way in a space to its stage, or to another that it could choose instead.

    `places` has the positions that some of them are to be moved to.
    """
    navigation = registry.navigation

    def lost(ids: Ids, target: Any) -> Any:
        points = navigation.places_of(ids)
        for k in np.flatnonzero(np.isin(ids, list(places))):
            points[k] = places[int(ids[k])]
        return np.isinf(navigation.own_lengths(ids, navigation.route_in(space, target), points))

    found = [np.empty(0, np.int64)]
    for stage in registry.stages:
        for target, ids in stage.agents_by_target():
            if len(ids) and target is not None:
                found.append(ids[lost(ids, target)])
    stranded = np.unique(np.concatenate(found))
    for _, _, transition, ids in (
        _on_their_way(registry, journeys, OPEN_KINDS) if len(stranded) else ()
    ):
        ids = np.intersect1d(ids, stranded)
        weights = transition.values if transition.kind == "random" else [1] * len(transition.stages)
        for other in itertools.compress(transition.stages, weights) if len(ids) else ():
            target = registry.stages[other].targets[0]
            stranded = np.setdiff1d(stranded, ids[~lost(ids, target)])
    return stranded
