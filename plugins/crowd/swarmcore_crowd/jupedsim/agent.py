"""JuPedSim's `Agent`: a script's handle on one person."""

from typing import Any

from swarmcore_crowd.jupedsim.columns import VECTORS
from swarmcore_crowd.jupedsim.geometry import read_point
from swarmcore_crowd.jupedsim.people_store import POSITION, PeopleStore
from swarmcore_crowd.scenario.groups import Point

ORIENTATION = VECTORS["orientation"]


class Agent:
    """It may be kept from step to step, and raises once its person has been removed."""

    __slots__ = ("_id", "_model", "_store")

    def __init__(self, store: PeopleStore, id: int) -> None:
        self._store, self._id, self._model = store, id, store.binding.state(store, id)

    def __repr__(self) -> str:
        return f"<agent {self._id}>"

    @property
    def id(self) -> int:
        return self._id

    @property
    def journey_id(self) -> int:
        journey: int = self._store.read(self._id, "journey")
        return journey or self._store.exited[self._id][0]

    @property
    def stage_id(self) -> int:
        stage: int = self._store.read(self._id, "stage")
        return stage or self._store.exited[self._id][1]

    @property
    def position(self) -> Point:
        position: Point = self._store.read(self._id, POSITION)
        return position

    @property
    def orientation(self) -> Point:
        """A unit vector, or (0, 0) before its first step."""
        orientation: Point = self._store.read(self._id, ORIENTATION)
        return orientation

    @property
    def target(self) -> Point:
        """The end of its route. A written target lasts beyond the step only in direct steering."""
        return self._store.target_of(self._id)

    @target.setter
    def target(self, point: Point) -> None:
        self._store.set_target(self._id, read_point(point, "the target"))

    @property
    def model(self) -> Any:
        """Its parameters, in the State class of the simulation's model."""
        return self._model
