"""Add a scenario's named stages and journeys to a `swarmcore.journeys.Journeys`."""

from collections.abc import Callable, Mapping
from typing import Any

import swarmcore as sc
from swarmcore.journeys import JourneyDescription, Journeys, Transition
from swarmcore_crowd.scenario.params import ChoiceParams, JourneyParams, StageParams


def add_stage(journeys: Journeys, name: str, stage: StageParams) -> int:
    match stage.kind:
        case "exit":
            return journeys.add_exit(stage.area, name=name)
        case "waypoint":
            return journeys.add_waypoint(stage.at, stage.distance, name=name)
        case "queue":
            return journeys.add_queue(stage.slots, name=name)
        case "waiting_set":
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
        kind, given = choice.given()
        if kind == "by_group":
            return Transition.create_column_transition("group", dict(enumerate(map(stage, given))))
        create: Callable[[Any], Transition] = getattr(Transition, f"create_{kind}_transition")
        if isinstance(given, dict):
            return create([(stage(key), weight) for key, weight in given.items()])
        return create(list(map(stage, given)))

    start = transition(journey.start)
    for after, choice in journey.next.items():
        description.set_transition_for_stage(stage(after), transition(choice))
    return journeys.add_journey(description, start=start, name=name)
