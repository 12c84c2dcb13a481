"""A journey as its author describes it, and as it is kept once it has been checked."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from swarmcore.journeys.stage_registry import StageRegistry
from swarmcore.journeys.stages import Exit, StageRef, read_stage
from swarmcore.journeys.transitions import Option, Transition
from swarmcore.kernel.errors import InputError
from swarmcore.model.population.core import core_of
from swarmcore.spaces.scalars import shown

# The key of a transition is the id of the stage that it follows, or one of these.
START = -1  # the transition to a journey's first stage
UNCHOSEN = -2  # no transition: the agent was put at its stage
NESTED = -3  # a journey's first nested transition; the others count down from it


class JourneyDescription:
    """Stages, and for each at most one transition to the next."""

    def __init__(self, stage_ids: Iterable[StageRef] | None = None) -> None:
        self.transitions: dict[int | str, Transition | None] = {}
        if stage_ids is not None:
            self.add(stage_ids)

    def add(self, stages: StageRef | Iterable[StageRef]) -> None:
        """Add one stage or several. One that is there already keeps its transition."""
        if isinstance(stages, str) or not isinstance(stages, Iterable):
            stages = [stages]
        for stage in stages:
            self.transitions.setdefault(read_stage(stage, "a stage of a journey"), None)

    def set_transition_for_stage(self, stage_id: StageRef, transition: Transition) -> None:
        """Say what follows a stage, in place of what was said before. It adds the stage."""
        if not isinstance(transition, Transition):
            raise InputError(
                f"the transition is {shown(transition)}; make one with a method such as "
                "Transition.create_fixed_transition(stage_id)"
            )
        self.transitions[read_stage(stage_id, "a stage of a journey")] = transition


@dataclass
class Journey:
    name: str
    stages: tuple[int, ...]
    # By key. The key of a nested one also stands for it among the stages of the one around it.
    transitions: dict[int, Transition]
    uses: dict[int, int] = field(default_factory=dict)  # by key: how many agents have chosen

    def dump(self) -> tuple[Any, ...]:
        transitions = {after: astuple(each) for after, each in self.transitions.items()}
        return self.name, self.stages, transitions, dict(self.uses)

    @classmethod
    def load(cls, dumped: tuple[Any, ...]) -> "Journey":
        name, stages, transitions, uses = dumped
        return cls(name, stages, {k: Transition(*v) for k, v in transitions.items()}, uses)


def checked(
    registry: StageRegistry, description: JourneyDescription, start: "Option | None", name: str
) -> Journey:
    if not isinstance(description, JourneyDescription):
        raise InputError(f"journey {name!r} is {shown(description)}; give a JourneyDescription")
    if not description.transitions:
        raise InputError(f"journey {name!r} is empty; give a list of one or more stages")
    stages = tuple(dict.fromkeys(registry.find(stage).id for stage in description.transitions))
    given = {START: Transition.create_fixed_transition(stages[0] if start is None else start)}
    for stage, transition in description.transitions.items():
        if transition and given.setdefault(registry.find(stage).id, transition) != transition:
            raise InputError(
                f"journey {name!r} has one transition for the name of {registry.find(stage)} and "
                "another for its id; keep one of them"
            )
    journey, keys = Journey(name, stages, {}), itertools.count(NESTED, -1)

    def keep(transition: Transition, key: int, after: int, measured: bool) -> int:
        """`measured` says that a transition around this one compares distances."""
        if transition.kind == "column":
            core_of(registry.navigation.population).readable(transition.column)
        measured = measured or transition.kind in ("nearest", "quickest")
        options = tuple(
            keep(option, next(keys), after, measured)
            if isinstance(option, Transition)
            else registry.find(option).id
            for option in transition.stages
        )
        for option in options:
            if option >= 0:
                _check_leg(registry, journey, after, option, measured)
        journey.transitions[key] = replace(transition, stages=options)
        return key

    for after, transition in given.items():
        keep(transition, after, after, False)
    return journey


def _check_leg(
    registry: StageRegistry, journey: Journey, after: int, to: int, measured: bool
) -> None:
    navigation, target = registry.navigation, registry.find(to)
    source = None if after == START else registry.find(after)
    leg = f"journey {journey.name!r} leads from {source or 'its start'} to {target}"
    if to not in journey.stages:
        raise InputError(f"{leg}, which is not one of its stages; add() it to the description")
    if target.route is None and measured:
        raise InputError(f"{leg} by its distance, but it has no place; use another transition")
    if target.route is None or source is None or source.route is None or isinstance(source, Exit):
        return
    if target.route.length(source.targets[0]) == math.inf:
        raise InputError(
            f"{leg}, which cannot be reached from {navigation.describe(source.targets[0])}; "
            "move one of them, or open a way that is wide enough"
        )
