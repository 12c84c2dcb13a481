"""The columns of the anticipation velocity model."""

from typing import Annotated

import swarmcore as sc
from swarmcore_crowd.models.shared_columns import Limits


class AvmParameters(sc.State, inner=True):
    wall_buffer: Annotated[float, Limits(0, 1)] = 0.1  # m, kept between the body and a wall
    pushout: Annotated[float, Limits(0, 100)] = 0.3  # how steeply the person leaves that buffer
    anticipation_time: Annotated[float, Limits(0, 60)] = sc.visible(1.0)  # s; also warp-driver's
