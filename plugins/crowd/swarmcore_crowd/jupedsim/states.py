"""`agent.model`: the parameters of a person who is in a simulation, to read and to write."""

import math
from typing import TYPE_CHECKING, Any

from swarmcore_crowd.jupedsim.columns import NUMBERS, VECTORS, read_number
from swarmcore_crowd.jupedsim.deprecation import old_name
from swarmcore_crowd.jupedsim.geometry import Point, read_point

if TYPE_CHECKING:
    from swarmcore_crowd.jupedsim.agent_store import Roll


class ModelState:
    """A write is checked, and counts from the next iteration. A misspelt name raises."""

    __slots__ = ("_id", "_roll")

    def __init__(self, roll: "Roll", id: int) -> None:
        self._roll, self._id = roll, id


def number(name: str) -> Any:
    column = NUMBERS[name]

    def read(self: ModelState) -> Any:
        return self._roll.read(self._id, column)

    def write(self: ModelState, value: float) -> None:
        self._roll.write(self._id, column, read_number(value, name))

    return property(read, write)


def vector(name: str) -> Any:
    def read(self: ModelState) -> Any:
        return self._roll.read(self._id, VECTORS[name])

    def write(self: ModelState, value: Point) -> None:
        self._roll.write_pair(self._id, VECTORS[name], read_point(value, name))

    return property(read, write)


class _SpeedState(ModelState):
    __slots__ = ()
    desired_speed = number("desired_speed")
    radius = number("radius")
    time_gap = number("time_gap")


class _NeighborState(_SpeedState):
    __slots__ = ()
    strength_neighbor_repulsion = number("strength_neighbor_repulsion")
    range_neighbor_repulsion = number("range_neighbor_repulsion")


class _RepulsionState(_NeighborState):
    __slots__ = ()
    strength_geometry_repulsion = number("strength_geometry_repulsion")
    range_geometry_repulsion = number("range_geometry_repulsion")
    v0 = old_name("v0", "desired_speed")


class CollisionFreeSpeedModelState(_SpeedState):
    __slots__ = ()
    v0 = old_name("v0", "desired_speed")


class CollisionFreeSpeedModelV2State(_RepulsionState):
    __slots__ = ()


class CollisionFreeSpeedModelV3State(_RepulsionState):
    __slots__ = ()
    range_x_scale = number("range_x_scale")
    range_y_scale = number("range_y_scale")
    theta_max_upper_bound = number("theta_max_upper_bound")
    agent_buffer = number("agent_buffer")


class AnticipationVelocityModelState(_NeighborState):
    __slots__ = ()
    wall_buffer_distance = number("wall_buffer_distance")
    anticipation_time = number("anticipation_time")
    reaction_time = number("reaction_time")


class SocialForceModelState(ModelState):
    __slots__ = ()
    velocity = vector("velocity")
    mass = number("mass")
    desired_speed = number("desired_speed")
    reaction_time = number("reaction_time")
    agent_scale = number("agent_scale")
    obstacle_scale = number("obstacle_scale")
    force_distance = number("force_distance")
    radius = number("radius")
    desiredSpeed = old_name("desiredSpeed", "desired_speed")
    reactionTime = old_name("reactionTime", "reaction_time")
    agentScale = old_name("agentScale", "agent_scale")
    obstacleScale = old_name("obstacleScale", "obstacle_scale")
    forceDistance = old_name("forceDistance", "force_distance")


class GeneralizedCentrifugalForceModelState(ModelState):
    __slots__ = ()
    desired_direction = vector("desired_direction")
    desired_speed = number("desired_speed")
    tau = number("tau")
    a_v = number("a_v")
    a_min = number("a_min")
    b_min = number("b_min")
    b_max = number("b_max")
    v0 = old_name("v0", "desired_speed")
    e0 = old_name("e0", "desired_direction")

    @property
    def speed(self) -> float:
        return math.hypot(*self._roll.read(self._id, VECTORS["velocity"]))

    @speed.setter
    def speed(self, value: float) -> None:
        speed = read_number(value, "speed")
        x, y = self._roll.read(self._id, VECTORS["orientation"])
        self._roll.write_pair(self._id, VECTORS["velocity"], (speed * x, speed * y))
