"""Choices that are made again: when the plan has changed, and as queues grow."""

import itertools
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.journeys.choice import OPEN, lengths_to, quickest
from swarmcore.journeys.navigation import Ids
from swarmcore.journeys.transitions import Transition

if TYPE_CHECKING:
    from swarmcore.journeys.journeys import Journeys


def choosers(
    journeys: "Journeys", kinds: Container[str] = OPEN
) -> Iterator[tuple[int, int, Transition, Ids]]:
    """For each open choice: its journey, its key there, and who is on the way from it."""
    scan = journeys._scan
    for number, journey in enumerate(journeys._journeys):
        for after, whole in journey.transitions.items():
            transition = _without_nested(whole)
            stages = [journeys._stages[stage] for stage in transition.stages]
            if stages and transition.kind in kinds and all(s.route is not None for s in stages):
                ids = scan.ids_where("came_from", after)
                ids = ids[scan.read(ids, "journey") == number]
                walking = np.isin(scan.read(ids, "goal"), [stage._goal for stage in stages])
                yield number, after, transition, ids[walking]


def _without_nested(transition: Transition) -> Transition:
    """Those who took a nested transition choose again within that one."""
    plain = [stage >= 0 for stage in transition.stages]
    stages, values = (
        tuple(itertools.compress(each, plain)) for each in (transition.stages, transition.values)
    )
    return Transition(transition.kind, stages, values, transition.column)


def rechoose(journeys: "Journeys", plan_has_changed: bool) -> None:
    kinds = OPEN if plan_has_changed else ("quickest",)
    for journey, after, transition, ids in choosers(journeys, kinds):
        if not len(ids):
            continue
        stages, lengths = np.array(transition.stages), lengths_to(transition, journeys, ids)
        now = (journeys._scan.read(ids, "stage")[:, None] == stages).argmax(axis=1)
        if transition.kind == "quickest":
            picks = quickest(transition, journeys, lengths, now)
        else:
            picks = lengths.argmin(axis=1)
            if transition.kind != "nearest":
                picks = np.where(np.isinf(lengths[np.arange(len(ids)), now]), picks, now)
        moving = (picks != now) & np.isfinite(lengths.min(axis=1))
        journeys._move(ids[moving], journey, stages[picks[moving]], after)


def cut_off(journeys: "Journeys", space: Any, places: dict[int, Any]) -> Ids:
    """Who has no way in a space to its stage, or to another that it could choose instead.

    `places` has the positions that some of them are to be moved to.
    """
    navigation = journeys._navigation

    def lost(ids: Ids, target: Any) -> Any:
        points = navigation.places_of(ids)
        for k in np.flatnonzero(np.isin(ids, list(places))):
            points[k] = places[int(ids[k])]
        return np.isinf(navigation.lengths(navigation.route_in(space, target), points))

    found = [np.empty(0, np.int64)]
    for stage in journeys._stages:
        for target, ids in stage._heading_for():
            found.append(ids[lost(ids, target)] if len(ids) else ids)
    stranded = np.unique(np.concatenate(found))
    for _, _, transition, ids in choosers(journeys) if len(stranded) else ():
        ids = np.intersect1d(ids, stranded)
        weights = transition.values if transition.kind == "random" else [1] * len(transition.stages)
        for other in itertools.compress(transition.stages, weights) if len(ids) else ():
            target = journeys._stages[other].route.target
            stranded = np.setdiff1d(stranded, ids[~lost(ids, target)])
    return stranded
