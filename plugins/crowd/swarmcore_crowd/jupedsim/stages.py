"""JuPedSim's stage classes: a script's handles on the stages of a simulation."""

import enum
from typing import Any

from swarmcore_crowd.jupedsim.people_store import PeopleStore
from swarmcore_crowd.jupedsim.reporting import as_runtime_error, runtime_error


class WaitingSetState(enum.Enum):
    ACTIVE = 0
    INACTIVE = 1


class StageHandle:
    """The base of all handles, and itself the handle of a direct steering stage."""

    def __init__(self, store: PeopleStore, id: int) -> None:
        self._store, self.backing = store, store.journeys.stage(id)

    def __repr__(self) -> str:
        return f"<{self.backing}>"

    def _flushed(self) -> Any:
        self._store.flush()
        return self.backing

    def count_targeting(self) -> int:
        """How many are at this stage, on their way or waiting, over all journeys."""
        return int(self._flushed().count_targeting())


class WaypointStage(StageHandle):
    """A person reaches it when within its distance, with no wall between."""


class ExitStage(StageHandle):
    def count_targeting(self) -> int:
        """This includes those who have reached the exit and are not yet removed."""
        exited = sum(stage == self.backing.id for _, stage in self._store.exited.values())
        return super().count_targeting() + exited


class NotifiableQueueStage(StageHandle):
    def count_enqueued(self) -> int:
        return len(self.enqueued())

    def enqueued(self) -> list[int]:
        """The ids of those with a slot, from the front."""
        return list(self.backing.enqueued())

    def pop(self, count: int) -> None:
        """Send up to `count` on from the front, at once."""
        with as_runtime_error():
            self._flushed().pop(count)
        self._store.clear_stage_cache()


class WaitingSetStage(StageHandle):
    def count_waiting(self) -> int:
        return len(self.waiting())

    def waiting(self) -> list[int]:
        """The ids of those with a slot."""
        return list(self.backing.waiting())

    @property
    def state(self) -> WaitingSetState:
        """While it is inactive, people only pass its first slot."""
        return WaitingSetState.ACTIVE if self.backing.active else WaitingSetState.INACTIVE

    @state.setter
    def state(self, state: WaitingSetState) -> None:
        if not isinstance(state, WaitingSetState):
            raise runtime_error(
                f"the state is {state!r:.80}; give WaitingSetState.ACTIVE or INACTIVE"
            )
        with as_runtime_error():
            self._flushed().active = state is WaitingSetState.ACTIVE
        self._store.clear_stage_cache()
