"""JuPedSim's classes for movement models and for each person's parameters. In m, s, kg and N.

columns.py maps each field to a column of `Person`.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from swarmcore_crowd.jupedsim.reporting import unsupported, warn
from swarmcore_crowd.scenario.groups import Point

C = TypeVar("C", bound=type)


def deprecated_property(old: str, new: str) -> property:
    def read(self: object) -> Any:
        warn(f"{old} is deprecated, use {new!r} instead", DeprecationWarning)
        return getattr(self, new)

    def write(self: object, value: Any) -> None:
        warn(f"{old} is deprecated, use {new!r} instead", DeprecationWarning)
        setattr(self, new, value)

    return property(read, write, doc=f"The old name of `{new}`.")


def deprecated_names(**new_names: str) -> Callable[[C], C]:
    """Let a dataclass take the names that JuPedSim has deprecated, as keywords and attributes."""

    def decorate(cls: Any) -> Any:
        plain, signature = cls.__init__, inspect.signature(cls.__init__)

        @functools.wraps(plain)
        def init(self: object, *values: Any, **named: Any) -> None:
            for old, new in new_names.items():
                if old in named and (value := named.pop(old)) is not None:
                    warn(f"{old} is deprecated, use {new!r} instead", DeprecationWarning)
                    named[new] = value
            plain(self, *values, **named)

        extra = [
            inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in new_names
        ]
        vars(init)["__signature__"] = signature.replace(
            parameters=[*signature.parameters.values(), *extra]
        )
        cls.__init__ = init
        for old, new in new_names.items():
            setattr(cls, old, deprecated_property(old, new))
        return cls

    return decorate


class AgentParameters:
    """`add_agent` copies them, so one object can be changed and added again."""

    position: Point
    journey_id: int
    stage_id: int

    def as_native(self) -> Any:
        raise unsupported("as_native", "give the parameters themselves to add_agent()")


@dataclass(kw_only=True)
class _Repulsion:
    strength_neighbor_repulsion: float = 8.0
    range_neighbor_repulsion: float = 0.1
    strength_geometry_repulsion: float = 5.0
    range_geometry_repulsion: float = 0.02


@dataclass(kw_only=True)
class CollisionFreeSpeedModel(_Repulsion):
    """The agent `cfsm`."""


@dataclass(kw_only=True)
class _SpeedParameters(AgentParameters):
    position: Point = (0.0, 0.0)
    time_gap: float = 1.0
    desired_speed: float = 1.2
    radius: float = 0.2
    journey_id: int = 0
    stage_id: int = 0


@deprecated_names(v0="desired_speed")
@dataclass(kw_only=True)
class CollisionFreeSpeedModelAgentParameters(_SpeedParameters):
    """The parameters of one person. Repulsion is set on the model."""


@dataclass
class WalkerModel:
    """The agent `walker`, not in JuPedSim. It takes CollisionFreeSpeedModelAgentParameters."""


@dataclass
class CollisionFreeSpeedModelV2:
    """The agent `cfsm-v2`."""


@deprecated_names(v0="desired_speed")
@dataclass(kw_only=True)
class CollisionFreeSpeedModelV2AgentParameters(_Repulsion, _SpeedParameters):
    """The parameters of one person, with its own repulsion."""


@dataclass
class CollisionFreeSpeedModelV3:
    """The agent `cfsm-v3`."""


@deprecated_names(v0="desired_speed")
@dataclass(kw_only=True)
class CollisionFreeSpeedModelV3AgentParameters(_Repulsion, _SpeedParameters):
    range_x_scale: float = 20.0
    range_y_scale: float = 8.0
    theta_max_upper_bound: float = 1.57
    agent_buffer: float = 0.0


@dataclass(kw_only=True)
class AnticipationVelocityModel:
    """The agent `avm`. The seed is fixed by default, so that a run can be repeated."""

    pushout_strength: float = 0.3
    rng_seed: int = 0


@dataclass(kw_only=True)
class AnticipationVelocityModelAgentParameters(_SpeedParameters):
    time_gap: float = 1.06
    strength_neighbor_repulsion: float = 8.0
    range_neighbor_repulsion: float = 0.1
    wall_buffer_distance: float = 0.1
    anticipation_time: float = 1.0
    reaction_time: float = 0.3


@deprecated_names(bodyForce="body_force")
@dataclass(kw_only=True)
class SocialForceModel:
    """The agent `sfm`."""

    body_force: float = 120000
    friction: float = 240000


@deprecated_names(
    desiredSpeed="desired_speed",
    reactionTime="reaction_time",
    agentScale="agent_scale",
    obstacleScale="obstacle_scale",
    forceDistance="force_distance",
)
@dataclass
class SocialForceModelAgentParameters(AgentParameters):
    position: Point = (0.0, 0.0)
    orientation: Point = (0.0, 0.0)
    journey_id: int = -1
    stage_id: int = -1
    velocity: Point = (0.0, 0.0)
    mass: float = 80.0
    desired_speed: float = 0.8
    reaction_time: float = 0.5
    agent_scale: float = 2000
    obstacle_scale: float = 2000
    force_distance: float = 0.08
    radius: float = 0.3


@dataclass(kw_only=True)
class GeneralizedCentrifugalForceModel:
    """The agent `gcfm`."""

    strength_neighbor_repulsion: float = 0.3
    strength_geometry_repulsion: float = 0.2
    max_neighbor_interaction_distance: float = 2
    max_geometry_interaction_distance: float = 2
    max_neighbor_interpolation_distance: float = 0.1
    max_geometry_interpolation_distance: float = 0.1
    max_neighbor_repulsion_force: float = 9
    max_geometry_repulsion_force: float = 3


@deprecated_names(v0="desired_speed", e0="desired_direction")
@dataclass(kw_only=True)
class GeneralizedCentrifugalForceModelAgentParameters(AgentParameters):
    speed: float = 0.0
    desired_direction: Point = (0.0, 0.0)
    position: Point = (0.0, 0.0)
    orientation: Point = (1.0, 0.0)
    journey_id: int = -1
    stage_id: int = -1
    mass: float = 1
    tau: float = 0.5
    desired_speed: float = 1.2
    a_v: float = 1
    a_min: float = 0.2
    b_min: float = 0.2
    b_max: float = 0.4


@dataclass(kw_only=True)
class WarpDriverModel:
    """The agent `warp-driver`."""

    time_horizon: float = 2.0
    step_size: float = 0.5
    sigma: float = 0.3
    time_uncertainty: float = 0.5
    velocity_uncertainty_x: float = 0.2
    velocity_uncertainty_y: float = 0.2


@dataclass(kw_only=True)
class WarpDriverModelAgentParameters(AgentParameters):
    position: Point = (0.0, 0.0)
    orientation: Point = (0.0, 0.0)
    journey_id: int = 0
    stage_id: int = 0
    desired_speed: float = 1.2
    radius: float = 0.15
