"""A journey as its author describes it, and as it is kept once it has been checked."""

import itertools
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.journeys.stages import StageRef, read_stage
from swarmcore.journeys.transitions import Option, Transition
from swarmcore.kernel.errors import InputError
from swarmcore.model.population.core import core_of
from swarmcore.spaces.scalars import shown

if TYPE_CHECKING:
    from swarmcore.journeys.journeys import Journeys

START = -1  # stands for the stage before the first
UNCHOSEN = -2  # and for none, where an agent was put at its stage
NESTED = -3  # the key of a journey's first nested transition; the others count down


class JourneyDescription:
    """Stages, and for each at most one transition to the next."""

    def __init__(self, stage_ids: Iterable[StageRef] | None = None) -> None:
        self._stages: dict[int | str, Transition | None] = {}
        if stage_ids is not None:
            self.add(stage_ids)

    def add(self, stages: StageRef | Iterable[StageRef]) -> None:
        """Add one stage or several. One that is there already keeps its transition."""
        if isinstance(stages, str) or not isinstance(stages, Iterable):
            stages = [stages]
        for stage in stages:
            self._stages.setdefault(read_stage(stage, "a stage of a journey"), None)

    def set_transition_for_stage(self, stage_id: StageRef, transition: Transition) -> None:
        """Say what follows a stage, in place of what was said before. It adds the stage."""
        if not isinstance(transition, Transition):
            raise InputError(
                f"the transition is {shown(transition)}; make one with a method such as "
                "Transition.create_fixed_transition(stage_id)"
            )
        self._stages[read_stage(stage_id, "a stage of a journey")] = transition


@dataclass
class Journey:
    name: str
    stages: tuple[int, ...]
    # By the stage that they follow, or START. A nested one has a key from NESTED down, which stands
    # for it among the stages of the one around it.
    transitions: dict[int, Transition]
    served: dict[int, int] = field(default_factory=dict)  # how many have chosen by each

    def dump(self) -> tuple[Any, ...]:
        transitions = {after: astuple(each) for after, each in self.transitions.items()}
        return self.name, self.stages, transitions, dict(self.served)

    @classmethod
    def load(cls, dumped: tuple[Any, ...]) -> "Journey":
        name, stages, transitions, served = dumped
        return cls(name, stages, {k: Transition(*v) for k, v in transitions.items()}, served)


def checked(
    journeys: "Journeys", description: JourneyDescription, start: "Option | None", name: str
) -> Journey:
    if not isinstance(description, JourneyDescription):
        raise InputError(f"journey {name!r} is {shown(description)}; give a JourneyDescription")
    if not description._stages:
        raise InputError(f"journey {name!r} is empty; give a list of one or more stages")
    stages = tuple(dict.fromkeys(journeys.stage(stage).id for stage in description._stages))
    given = {START: Transition.create_fixed_transition(stages[0] if start is None else start)}
    for stage, transition in description._stages.items():
        if transition and given.setdefault(journeys.stage(stage).id, transition) != transition:
            raise InputError(
                f"journey {name!r} has one transition for the name of {journeys.stage(stage)} and "
                "another for its id; keep one of them"
            )
    journey, keys = Journey(name, stages, {}), itertools.count(NESTED, -1)

    def keep(transition: Transition, key: int, after: int, measured: bool) -> int:
        if transition.kind == "column":
            core_of(journeys.population).readable(transition.column)
        measured = measured or transition.kind in ("nearest", "quickest")
        options = tuple(
            keep(option, next(keys), after, measured)
            if isinstance(option, Transition)
            else journeys.stage(option).id
            for option in transition.stages
        )
        for option in options:
            if option >= 0:
                _check_leg(journeys, journey, after, option, measured)
        journey.transitions[key] = replace(transition, stages=options)
        return key

    for after, transition in given.items():
        keep(transition, after, after, False)
    return journey


def _check_leg(journeys: "Journeys", journey: Journey, after: int, to: int, measured: bool) -> None:
    navigation, target = journeys._navigation, journeys.stage(to)
    source = None if after == START else journeys.stage(after)
    leg = f"journey {journey.name!r} leads from {source or 'its start'} to {target}"
    if to not in journey.stages:
        raise InputError(f"{leg}, which is not one of its stages; add() it to the description")
    if target.route is None and measured:
        raise InputError(f"{leg} by its distance, but it has no place; use another transition")
    if target.route is None or source is None or source._origin is None:
        return
    if np.isinf(navigation.lengths(target.route, np.array([source._origin]))[0]):
        raise InputError(
            f"{leg}, which cannot be reached from {navigation.describe(source._origin)}; "
            "move one of them, or open a way that is wide enough"
        )
