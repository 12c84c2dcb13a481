"""Where JuPedSim's parameters go among the columns of `Person`."""

import dataclasses
import math
from typing import Any

from swarmcore_crowd.jupedsim.geometry import read_point
from swarmcore_crowd.jupedsim.reporting import runtime_error
from swarmcore_crowd.person import LIMITS
from swarmcore_crowd.scenario.groups import Point

#: The column for each of JuPedSim's numbers. Those that are not listed have the column's name.
NUMBERS = {name: name for name in LIMITS} | {
    "strength_neighbor_repulsion": "repulsion",
    "range_neighbor_repulsion": "repulsion_range",
    "strength_geometry_repulsion": "wall_repulsion",
    "range_geometry_repulsion": "wall_repulsion_range",
    "range_x_scale": "range_ahead",
    "range_y_scale": "range_aside",
    "theta_max_upper_bound": "max_swerve",
    "agent_buffer": "buffer",
    "pushout_strength": "pushout",
    "wall_buffer_distance": "wall_buffer",
    "body_force": "stiffness",
    "agent_scale": "repulsion",
    "obstacle_scale": "wall_repulsion",
    "force_distance": "repulsion_range",
    "tau": "reaction_time",
    "a_v": "stretch",
    "a_min": "rest_half_length",
    "b_min": "radius",
    "b_max": "rest_half_width",
    "max_neighbor_interaction_distance": "repulsion_range",
    "max_geometry_interaction_distance": "wall_repulsion_range",
    "max_neighbor_interpolation_distance": "fade",
    "max_geometry_interpolation_distance": "wall_fade",
    "max_neighbor_repulsion_force": "max_repulsion",
    "max_geometry_repulsion_force": "max_wall_repulsion",
    "time_horizon": "anticipation_time",
    "step_size": "repulsion",
    "sigma": "repulsion_range",
}
VECTORS = {
    "orientation": ("heading_x", "heading_y"),
    "velocity": ("vx", "vy"),
    "desired_direction": ("drive_x", "drive_y"),
}
RANGES = {name: LIMITS[column] for name, column in NUMBERS.items()} | {"speed": LIMITS["top_speed"]}
MAX_WRITTEN = 1e6


def numeric_fields(cls: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(cls) if field.name in NUMBERS]


def read_written(value: Any, name: str) -> float:
    """JuPedSim checks a parameter only when its person is added, so any large value may follow."""
    return read_number(value, name, MAX_WRITTEN)


def read_number(value: Any, name: str, at_least_up_to: float = 0) -> float:
    low, high = RANGES[name]
    high = high if high > at_least_up_to else at_least_up_to
    try:
        if low <= value <= high:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise runtime_error(f"{name} is {value!r:.80}; give a number from {low:g} to {high:g}")


def initial_motion(parameters: Any) -> dict[str, float]:
    """The initial heading and velocity of a person whose model keeps them, by column."""
    x, y = read_point(parameters.orientation, "orientation")
    length = math.hypot(x, y)
    vectors: dict[str, Point] = {"orientation": (x / length, y / length) if length else (x, y)}
    if hasattr(parameters, "velocity"):
        vectors["velocity"] = read_point(parameters.velocity, "velocity")
    elif hasattr(parameters, "speed"):
        if not length:
            raise runtime_error("orientation is (0, 0); give the direction that the ellipse faces")
        scale = read_number(parameters.speed, "speed") / length
        vectors["velocity"] = x * scale, y * scale
        vectors["desired_direction"] = read_point(parameters.desired_direction, "desired_direction")
    return {
        column: value
        for name, vector in vectors.items()
        for column, value in zip(VECTORS[name], vector, strict=True)
    }
