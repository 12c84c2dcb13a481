"""The columns of the third collision-free speed model."""

import math
from typing import Annotated

import swarmcore as sc
from swarmcore_crowd.models.shared_columns import Limits


class CfsmV3Parameters(sc.State, inner=True):
    # How far ahead and to the side a neighbour counts, in units of `repulsion_range`.
    range_ahead: Annotated[float, Limits(0.01, 1000)] = 20.0
    range_aside: Annotated[float, Limits(0.01, 1000)] = 8.0
    max_swerve: Annotated[float, Limits(0, math.pi)] = 1.57  # rad
    buffer: Annotated[float, Limits(0, 100)] = 0.0  # m, subtracted from the gap ahead


class CfsmV3Variables(sc.State, inner=True):
    swerve: float = 0.0  # rad; the angle by which the person has turned aside
