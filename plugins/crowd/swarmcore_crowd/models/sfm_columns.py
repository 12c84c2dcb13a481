"""The columns of the social force model."""

from typing import Annotated

import swarmcore as sc
from swarmcore_crowd.models.shared_columns import Limits


class SfmParameters(sc.State, inner=True):
    stiffness: Annotated[float, Limits(0, 1e8)] = 120_000.0  # N/m, of a body that is compressed
    friction: Annotated[float, Limits(0, 1e8)] = 240_000.0  # kg/(m s), of sliding contact
