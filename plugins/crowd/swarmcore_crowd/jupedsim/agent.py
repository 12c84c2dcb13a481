"""A person, as scripts hold one."""

from typing import Any

from swarmcore_crowd.jupedsim.agent_store import POSITION, Roll
from swarmcore_crowd.jupedsim.columns import VECTORS
from swarmcore_crowd.jupedsim.geometry import Point, read_point

ORIENTATION = VECTORS["orientation"]


class Agent:
    """It may be kept from step to step, and raises once its person has been removed."""

    __slots__ = ("_id", "_model", "_roll")

    def __init__(self, roll: Roll, id: int) -> None:
        self._roll, self._id, self._model = roll, id, roll.kind.state(roll, id)

    def __repr__(self) -> str:
        return f"<agent {self._id}>"

    @property
    def id(self) -> int:
        return self._id

    @property
    def journey_id(self) -> int:
        journey: int = self._roll.read(self._id, "journey")
        return journey or self._roll.out[self._id][0]

    @property
    def stage_id(self) -> int:
        stage: int = self._roll.read(self._id, "stage")
        return stage or self._roll.out[self._id][1]

    @property
    def position(self) -> Point:
        position: Point = self._roll.read(self._id, POSITION)
        return position

    @property
    def orientation(self) -> Point:
        """A unit vector, or (0, 0) before its first step."""
        orientation: Point = self._roll.read(self._id, ORIENTATION)
        return orientation

    @property
    def target(self) -> Point:
        """Where its way ends. Only in direct steering does a written one outlast the step."""
        return self._roll.target_of(self._id)

    @target.setter
    def target(self, point: Point) -> None:
        self._roll.aim(self._id, read_point(point, "the target"))

    @property
    def model(self) -> Any:
        """Its parameters, in the State class of the simulation's model."""
        return self._model
