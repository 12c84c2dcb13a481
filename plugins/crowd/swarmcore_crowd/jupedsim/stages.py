"""Stages, as scripts hold them."""

import enum
from typing import Any

from swarmcore_crowd.jupedsim.agent_store import Roll
from swarmcore_crowd.jupedsim.reporting import refusal, refusing


class WaitingSetState(enum.Enum):
    ACTIVE = 0
    INACTIVE = 1


class Stage:
    """This base is the handle of direct steering."""

    def __init__(self, roll: Roll, id: int) -> None:
        self._roll, self._stage = roll, roll.journeys.stage(id)

    def __repr__(self) -> str:
        return f"<{self._stage}>"

    def _current(self) -> Any:
        self._roll.admit()
        return self._stage

    def count_targeting(self) -> int:
        """How many are at this stage, on their way or waiting, over all journeys."""
        return int(self._current().count_targeting())


class WaypointStage(Stage):
    """Passed within its distance, with no wall between."""


class ExitStage(Stage):
    def count_targeting(self) -> int:
        """With those who have reached it, and go at the next iteration."""
        out = sum(stage == self._stage.id for _, stage in self._roll.out.values())
        return super().count_targeting() + out


class NotifiableQueueStage(Stage):
    def count_enqueued(self) -> int:
        return len(self.enqueued())

    def enqueued(self) -> list[int]:
        """The ids of those with a slot, from the front."""
        return list(self._stage.enqueued())

    def pop(self, count: int) -> None:
        """Send up to `count` on from the front, at once."""
        with refusing():
            self._current().pop(count)
        self._roll.forget_ways()


class WaitingSetStage(Stage):
    def count_waiting(self) -> int:
        return len(self.waiting())

    def waiting(self) -> list[int]:
        """The ids of those with a slot."""
        return list(self._stage.waiting())

    @property
    def state(self) -> WaitingSetState:
        """While it is inactive, people only pass its first slot."""
        return WaitingSetState.ACTIVE if self._stage.active else WaitingSetState.INACTIVE

    @state.setter
    def state(self, state: WaitingSetState) -> None:
        if not isinstance(state, WaitingSetState):
            raise refusal(f"the state is {state!r:.80}; give WaitingSetState.ACTIVE or INACTIVE")
        with refusing():
            self._current().active = state is WaitingSetState.ACTIVE
        self._roll.forget_ways()
