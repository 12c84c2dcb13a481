"""JuPedSim's `Transition` and `JourneyDescription`. A journey is checked when it is added."""

from collections.abc import Iterable

import swarmcore.journeys as journeys
from swarmcore_crowd.jupedsim.reporting import as_runtime_error, runtime_error


class Transition:
    """What follows a stage. Made by its `create_` methods."""

    def __init__(self, backing: journeys.Transition) -> None:
        self.backing = backing

    @staticmethod
    def create_fixed_transition(stage_id: int) -> "Transition":
        with as_runtime_error():
            return Transition(journeys.Transition.create_fixed_transition(stage_id))

    @staticmethod
    def create_round_robin_transition(stage_weights: Iterable[tuple[int, int]]) -> "Transition":
        """With weights 2 and 1, two take the first stage, one the second, and round again."""
        with as_runtime_error():
            return Transition(journeys.Transition.create_round_robin_transition(stage_weights))

    @staticmethod
    def create_least_targeted_transition(stage_ids: Iterable[int]) -> "Transition":
        """The stage with the fewest people, over all journeys. Ties go to the first listed."""
        with as_runtime_error():
            return Transition(journeys.Transition.create_least_targeted_transition(stage_ids))


class JourneyDescription:
    """Stages, and for each at most one transition to the next."""

    def __init__(self, stage_ids: Iterable[int] | None = None) -> None:
        self.transitions: dict[int, Transition | None] = {}
        self.add(() if stage_ids is None else stage_ids)

    def add(self, stages: int | Iterable[int]) -> None:
        for stage in stages if isinstance(stages, Iterable) else [stages]:
            self.transitions.setdefault(stage, None)

    def set_transition_for_stage(self, stage_id: int, transition: Transition) -> None:
        if not isinstance(transition, Transition):
            raise runtime_error(
                f"the transition is {transition!r:.80}; make one with a method such as "
                "Transition.create_fixed_transition(stage_id)"
            )
        self.transitions[stage_id] = transition
