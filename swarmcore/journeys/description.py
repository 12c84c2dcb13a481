"""A journey as its author describes it, and as it is kept once it has been checked."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmcore.journeys.transitions import Transition, read_stages
from swarmcore.kernel.errors import InputError
from swarmcore.spaces.scalars import read_whole, shown

if TYPE_CHECKING:
    from swarmcore.journeys.journeys import Journeys

START = -1  # stands for the stage before the first
UNCHOSEN = -2  # and for none, where an agent was put at its stage


class JourneyDescription:
    """Stages, and for each at most one transition to the next."""

    def __init__(self, stage_ids: Iterable[int] | None = None) -> None:
        self._stages: dict[int, Transition | None] = {}
        if stage_ids is not None:
            self.add(stage_ids)

    def add(self, stages: int | Iterable[int]) -> None:
        """Add one stage or several. One that is there already keeps its transition."""
        for stage in stages if isinstance(stages, Iterable) else [stages]:
            self._stages.setdefault(read_whole(stage, "a stage id of a journey", 0), None)

    def set_transition_for_stage(self, stage_id: int, transition: Transition) -> None:
        """Say what follows a stage, in place of what was said before. It adds the stage."""
        if not isinstance(transition, Transition):
            raise InputError(
                f"the transition is {shown(transition)}; make one with a method such as "
                "Transition.create_fixed_transition(stage_id)"
            )
        self._stages[read_whole(stage_id, "a stage id of a journey", 0)] = transition


@dataclass
class Journey:
    name: str
    stages: tuple[int, ...]
    transitions: dict[int, Transition]  # by the stage that they follow, or START
    served: dict[int, int] = field(default_factory=dict)  # how many have chosen by each

    def dump(self) -> tuple[Any, ...]:
        transitions = {after: astuple(each) for after, each in self.transitions.items()}
        return self.name, self.stages, transitions, dict(self.served)

    @classmethod
    def load(cls, dumped: tuple[Any, ...]) -> "Journey":
        name, stages, transitions, served = dumped
        return cls(name, stages, {k: Transition(*v) for k, v in transitions.items()}, served)


def checked(
    journeys: "Journeys", description: JourneyDescription, start: int | Transition | None, name: str
) -> Journey:
    if not isinstance(description, JourneyDescription):
        raise InputError(f"journey {name!r} is {shown(description)}; give a JourneyDescription")
    stages = read_stages(list(description._stages), f"journey {name!r}")
    for stage in stages:
        journeys.stage(stage)
    if not isinstance(start, Transition):
        start = Transition.create_fixed_transition(stages[0] if start is None else start)
    transitions = {START: start} | {k: t for k, t in description._stages.items() if t is not None}
    journey = Journey(name, stages, transitions)
    for after, transition in transitions.items():
        if transition.kind == "column":
            journeys.population._readable(transition.column)
        for stage in transition.stages:
            _check_leg(journeys, journey, after, stage)
    return journey


def _check_leg(journeys: "Journeys", journey: Journey, after: int, to: int) -> None:
    terrain, target = journeys._terrain, journeys.stage(to)
    source = None if after == START else journeys.stage(after)
    leg = f"journey {journey.name!r} leads from {source or 'its start'} to {target}"
    if to not in journey.stages:
        raise InputError(f"{leg}, which is not one of its stages; add() it to the description")
    if target.route is None and journey.transitions[after].kind in ("nearest", "quickest"):
        raise InputError(f"{leg} by its distance, but it has no place; use another transition")
    if target.route is None or source is None or source._origin is None:
        return
    if np.isinf(terrain.lengths(target.route, np.array([source._origin]))[0]):
        raise InputError(
            f"{leg}, which cannot be reached from {terrain.describe(source._origin)}; "
            "move one of them, or open a way that is wide enough"
        )
