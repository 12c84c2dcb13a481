"""The columns of the WarpDriver model. It keeps its variables in those of other models."""

from typing import Annotated

import swarmcore as sc
from swarmcore_crowd.models.shared_columns import Limits


class WarpDriverParameters(
    sc.State,
    added=["time_uncertainty", "velocity_uncertainty_x", "velocity_uncertainty_y"],
    inner=True,
):
    # How much wider the place of a neighbour is taken to be for each second ahead, as a share.
    time_uncertainty: Annotated[float, Limits(0, 100)] = 0.5
    # By what share that place is stretched along the neighbour's heading, and narrowed across it.
    velocity_uncertainty_x: Annotated[float, Limits(0, 100)] = 0.2
    velocity_uncertainty_y: Annotated[float, Limits(0, 100)] = 0.2
