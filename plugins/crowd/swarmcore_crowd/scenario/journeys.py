"""Add a scenario's named stages and journeys to a `swarmcore.journeys.Journeys`."""

import math
from collections.abc import Mapping
from typing import Any

import swarmcore as sc
from swarmcore.journeys import JourneyDescription, Journeys, Transition
from swarmcore_crowd.scenario.groups import Point
from swarmcore_crowd.scenario.params import (
    ChoiceParams,
    ExitParams,
    JourneyParams,
    QueueParams,
    StageParams,
    WaitingSetParams,
    WaypointParams,
)


def add_stage(journeys: Journeys, name: str, stage: StageParams) -> int:
    match stage:
        case ExitParams():
            return journeys.add_exit(stage.area, name=name)
        case WaypointParams():
            return journeys.add_waypoint(stage.at, stage.distance, name=name)
        case QueueParams():
            return journeys.add_queue(stage.slots, name=name)
        case WaitingSetParams():
            return journeys.add_waiting_set(stage.slots, active=stage.active, name=name)
    return journeys.add_direct_steering(name=name)


def add_journey(
    journeys: Journeys, name: str, journey: JourneyParams, stages: Mapping[str, int]
) -> int:
    description = JourneyDescription()

    def stage(named: str) -> int:
        if named not in stages:
            raise sc.InputError(f"journey {name!r}: {sc.unknown('stage', named, stages)}")
        description.add(stages[named])
        return stages[named]

    def transition(choice: str | ChoiceParams) -> Transition:
        if isinstance(choice, str):
            return Transition.create_fixed_transition(stage(choice))
        if choice.round_robin is not None:
            weights = [(stage(key), weight) for key, weight in choice.round_robin.items()]
            return Transition.create_round_robin_transition(weights)
        if choice.random is not None:
            chances = [(stage(key), weight) for key, weight in choice.random.items()]
            return Transition.create_random_transition(chances)
        if choice.least_targeted is not None:
            return Transition.create_least_targeted_transition(
                list(map(stage, choice.least_targeted))
            )
        if choice.nearest is not None:
            return Transition.create_nearest_transition(list(map(stage, choice.nearest)))
        if choice.quickest is not None:
            flows = [(stage(key), flow) for key, flow in choice.quickest.items()]
            return Transition.create_quickest_transition(flows)
        by_group = dict(enumerate(map(stage, choice.by_group or [])))
        return Transition.create_column_transition("group", by_group)

    start = transition(journey.start)
    for after, choice in journey.next.items():
        description.set_transition_for_stage(stage(after), transition(choice))
    return journeys.add_journey(description, start=start, name=name)


def has_route_to_start(
    start: str | ChoiceParams, routes_by_name: Mapping[str, Any], point: Point
) -> bool:
    """Whether a person at `point` has a route to the first stage, whichever it is given."""
    names = [start] if isinstance(start, str) else next(value for _, value in start if value)
    routes = [routes_by_name[name] for name in names]
    reachable = (route is None or math.isfinite(route.lengths([point])[0]) for route in routes)
    return (
        any(reachable)
        if isinstance(start, ChoiceParams) and (start.nearest or start.quickest)
        else all(reachable)
    )


def has_quickest_choice(journey: JourneyParams) -> bool:
    return any(
        isinstance(c, ChoiceParams) and c.quickest for c in (journey.start, *journey.next.values())
    )
