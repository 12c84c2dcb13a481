"""`agent.model`: the parameters of a person who is in a simulation, to read and to write."""

import math
from typing import TYPE_CHECKING, Any

from swarmcore_crowd.jupedsim import models
from swarmcore_crowd.jupedsim.columns import NUMBERS, VECTORS, numeric_fields, read_written
from swarmcore_crowd.jupedsim.geometry import read_point
from swarmcore_crowd.scenario.groups import Point

if TYPE_CHECKING:
    from swarmcore_crowd.jupedsim.people_store import PeopleStore


class ModelState:
    """A write is checked, and counts from the next iteration. A misspelt name raises."""

    __slots__ = ("_id", "_store")

    def __init__(self, store: "PeopleStore", id: int) -> None:
        self._store, self._id = store, id

    def __init_subclass__(cls, parameters: type, without: str = "") -> None:
        """Add a property for each number and each deprecated name of the agent parameters."""
        for name in set(numeric_fields(parameters)) - {without}:
            setattr(cls, name, number_property(name))
        for name, member in vars(parameters).items():
            if isinstance(member, property):
                setattr(cls, name, member)


def number_property(name: str) -> Any:
    column = NUMBERS[name]

    def read(self: ModelState) -> Any:
        return self._store.read(self._id, column)

    def write(self: ModelState, value: float) -> None:
        self._store.write(self._id, column, read_written(value, name))

    return property(read, write)


def vector_property(name: str) -> Any:
    def read(self: ModelState) -> Any:
        return self._store.read(self._id, VECTORS[name])

    def write(self: ModelState, value: Point) -> None:
        self._store.write_pair(self._id, VECTORS[name], read_point(value, name))

    return property(read, write)


class CollisionFreeSpeedModelState(
    ModelState, parameters=models.CollisionFreeSpeedModelAgentParameters
):
    __slots__ = ()


class CollisionFreeSpeedModelV2State(
    ModelState, parameters=models.CollisionFreeSpeedModelV2AgentParameters
):
    __slots__ = ()


class CollisionFreeSpeedModelV3State(
    ModelState, parameters=models.CollisionFreeSpeedModelV3AgentParameters
):
    __slots__ = ()


class AnticipationVelocityModelState(
    ModelState, parameters=models.AnticipationVelocityModelAgentParameters
):
    __slots__ = ()


class SocialForceModelState(ModelState, parameters=models.SocialForceModelAgentParameters):
    __slots__ = ()
    velocity = vector_property("velocity")


class WarpDriverModelState(ModelState, parameters=models.WarpDriverModelAgentParameters):
    __slots__ = ()


class GeneralizedCentrifugalForceModelState(
    ModelState, parameters=models.GeneralizedCentrifugalForceModelAgentParameters, without="mass"
):
    __slots__ = ()
    desired_direction = vector_property("desired_direction")

    @property
    def speed(self) -> float:
        return math.hypot(*self._store.read(self._id, VECTORS["velocity"]))

    @speed.setter
    def speed(self, value: float) -> None:
        speed = read_written(value, "speed")
        x, y = self._store.read(self._id, VECTORS["orientation"])
        self._store.write_pair(self._id, VECTORS["velocity"], (speed * x, speed * y))
