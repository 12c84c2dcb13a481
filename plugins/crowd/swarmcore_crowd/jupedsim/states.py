"""`agent.model`: the parameters of a person who is in a simulation, to read and to write."""

import math
from typing import TYPE_CHECKING, Any

from swarmcore_crowd.jupedsim.columns import NUMBERS, VECTORS, read_number
from swarmcore_crowd.jupedsim.deprecation import deprecated_property
from swarmcore_crowd.jupedsim.geometry import read_point
from swarmcore_crowd.scenario.groups import Point

if TYPE_CHECKING:
    from swarmcore_crowd.jupedsim.people_store import PeopleStore


class ModelState:
    """A write is checked, and counts from the next iteration. A misspelt name raises."""

    __slots__ = ("_id", "_store")

    def __init__(self, store: "PeopleStore", id: int) -> None:
        self._store, self._id = store, id


def number_property(name: str) -> Any:
    column = NUMBERS[name]

    def read(self: ModelState) -> Any:
        return self._store.read(self._id, column)

    def write(self: ModelState, value: float) -> None:
        self._store.write(self._id, column, read_number(value, name))

    return property(read, write)


def vector_property(name: str) -> Any:
    def read(self: ModelState) -> Any:
        return self._store.read(self._id, VECTORS[name])

    def write(self: ModelState, value: Point) -> None:
        self._store.write_pair(self._id, VECTORS[name], read_point(value, name))

    return property(read, write)


class _SpeedState(ModelState):
    __slots__ = ()
    desired_speed = number_property("desired_speed")
    radius = number_property("radius")
    time_gap = number_property("time_gap")


class _NeighborState(_SpeedState):
    __slots__ = ()
    strength_neighbor_repulsion = number_property("strength_neighbor_repulsion")
    range_neighbor_repulsion = number_property("range_neighbor_repulsion")


class _RepulsionState(_NeighborState):
    __slots__ = ()
    strength_geometry_repulsion = number_property("strength_geometry_repulsion")
    range_geometry_repulsion = number_property("range_geometry_repulsion")
    v0 = deprecated_property("v0", "desired_speed")


class CollisionFreeSpeedModelState(_SpeedState):
    __slots__ = ()
    v0 = deprecated_property("v0", "desired_speed")


class CollisionFreeSpeedModelV2State(_RepulsionState):
    __slots__ = ()


class CollisionFreeSpeedModelV3State(_RepulsionState):
    __slots__ = ()
    range_x_scale = number_property("range_x_scale")
    range_y_scale = number_property("range_y_scale")
    theta_max_upper_bound = number_property("theta_max_upper_bound")
    agent_buffer = number_property("agent_buffer")


class AnticipationVelocityModelState(_NeighborState):
    __slots__ = ()
    wall_buffer_distance = number_property("wall_buffer_distance")
    anticipation_time = number_property("anticipation_time")
    reaction_time = number_property("reaction_time")


class SocialForceModelState(ModelState):
    __slots__ = ()
    velocity = vector_property("velocity")
    mass = number_property("mass")
    desired_speed = number_property("desired_speed")
    reaction_time = number_property("reaction_time")
    agent_scale = number_property("agent_scale")
    obstacle_scale = number_property("obstacle_scale")
    force_distance = number_property("force_distance")
    radius = number_property("radius")
    desiredSpeed = deprecated_property("desiredSpeed", "desired_speed")
    reactionTime = deprecated_property("reactionTime", "reaction_time")
    agentScale = deprecated_property("agentScale", "agent_scale")
    obstacleScale = deprecated_property("obstacleScale", "obstacle_scale")
    forceDistance = deprecated_property("forceDistance", "force_distance")


class GeneralizedCentrifugalForceModelState(ModelState):
    __slots__ = ()
    desired_direction = vector_property("desired_direction")
    desired_speed = number_property("desired_speed")
    tau = number_property("tau")
    a_v = number_property("a_v")
    a_min = number_property("a_min")
    b_min = number_property("b_min")
    b_max = number_property("b_max")
    v0 = deprecated_property("v0", "desired_speed")
    e0 = deprecated_property("e0", "desired_direction")

    @property
    def speed(self) -> float:
        return math.hypot(*self._store.read(self._id, VECTORS["velocity"]))

    @speed.setter
    def speed(self, value: float) -> None:
        speed = read_number(value, "speed")
        x, y = self._store.read(self._id, VECTORS["orientation"])
        self._store.write_pair(self._id, VECTORS["velocity"], (speed * x, speed * y))
