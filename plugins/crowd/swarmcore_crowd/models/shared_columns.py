"""The columns that several movement models use. Units are m, s, kg and N.

A column with `Limits` is a parameter: a scenario or a program may set it for each person, and a
model's `defaults` replace the default given here.
"""

import math
from typing import Annotated, NamedTuple

import swarmcore as sc


class Limits(NamedTuple):
    """The range of a parameter, with both ends included."""

    low: float
    high: float


class CommonParameters(
    sc.State,
    inner=[
        "repulsion",
        "repulsion_range",
        "wall_repulsion",
        "wall_repulsion_range",
        "top_speed",
        "min_vision",
    ],
):
    radius: Annotated[float, Limits(0.01, 2)] = sc.visible(0.2)
    desired_speed: Annotated[float, Limits(0, 10)] = sc.visible(1.34)
    time_gap: Annotated[float, Limits(0.01, 10)] = 1.0  # kept to the person ahead
    start: Annotated[float, Limits(0, 1e9)] = 0.0  # the person stands still until this time
    repulsion: Annotated[float, Limits(0, 1e6)] = 8.0  # from other people
    repulsion_range: Annotated[float, Limits(0.001, 10)] = 0.1
    wall_repulsion: Annotated[float, Limits(0, 1e6)] = 5.0
    wall_repulsion_range: Annotated[float, Limits(0.001, 10)] = 0.02
    top_speed: Annotated[float, Limits(0, 100)] = 0.0  # the speed limit, if above `desired_speed`
    min_vision: Annotated[float, Limits(0, 10)] = 0.0  # the person senses at least this far


class StairParameters(sc.State, added=["speed_down", "speed_up"]):
    """Speeds along the incline. Somebody with a speed of 0 takes no stairs and no escalator."""

    speed_down: Annotated[float, Limits(0, 10)] = 0.8
    speed_up: Annotated[float, Limits(0, 10)] = 0.71


class InertiaParameters(sc.State, inner=True):
    reaction_time: Annotated[float, Limits(0.001, 100)] = 0.5  # avm, sfm and gcfm
    mass: Annotated[float, Limits(0.1, 1000)] = 80.0  # sfm and gcfm


class CommonVariables(sc.State, inner=["heading_x", "heading_y", "wish_x", "wish_y", "signal"]):
    group: Annotated[int, Limits(0, 1e9)] = 0  # selects the stage in a `by_group` choice
    pace: float = 1.0  # the factor on `desired_speed` of the zone that the person is in
    vision: float = 2.0  # how far the person senses
    vx: float = sc.visible(0.0)  # the velocity in the last step
    vy: float = sc.visible(0.0)
    heading_x: float = sc.visible(0.0)  # the direction faced; zero is replaced by the desired one
    heading_y: float = sc.visible(0.0)
    wish_x: float = sc.visible(0.0)  # the desired direction: a unit vector to the steering point
    wish_y: float = sc.visible(0.0)
    remaining: float = sc.visible(math.inf)  # the length of the route to the goal
    signal: float = sc.visible(0.0)  # any number that a model wants neighbours to see
