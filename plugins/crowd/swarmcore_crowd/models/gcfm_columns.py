"""The columns of the generalized centrifugal force model, in which a body is an ellipse."""

from typing import Annotated

import swarmcore as sc
from swarmcore_crowd.models.shared_columns import Limits


class GcfmParameters(sc.State, inner=True):
    rest_half_length: Annotated[float, Limits(0.01, 2)] = 0.2  # m, when the person stands
    rest_half_width: Annotated[float, Limits(0.01, 2)] = 0.4  # at `desired_speed` it is `radius`
    stretch: Annotated[float, Limits(0, 10)] = 1.0  # the half length gained for each m/s
    fade: Annotated[float, Limits(0.001, 0.4)] = 0.1  # m over which a force falls to zero
    wall_fade: Annotated[float, Limits(0.001, 0.4)] = 0.1
    max_repulsion: Annotated[float, Limits(0, 1000)] = 9.0  # scales the force at the smallest gaps
    max_wall_repulsion: Annotated[float, Limits(0, 1000)] = 3.0


class GcfmVariables(sc.State, inner=True):
    drive_x: float = 0.0  # the desired direction, smoothed over time
    drive_y: float = 0.0
    age: float = 0.0  # s for which the person has walked
    half_length: float = sc.visible(0.0)  # of the ellipse now; zero for a round body
    half_width: float = sc.visible(0.0)
