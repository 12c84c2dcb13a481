"""Places and routes on a road network, as a model holds them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SPOT = np.dtype([("edge", np.int64), ("along", np.float64)])  # places as one array


class Place(NamedTuple):
    """So many metres along a directed edge. With arrays, it is many places."""

    edge: Any
    along: Any


class Route(NamedTuple):
    edges: NDArray[np.int64]  # in order; the first and the last may be used in part
    nodes: NDArray[np.int64]  # those that it passes, and those at which it begins or ends
    length: float  # m
    cost: float  # by the measure that was asked for
