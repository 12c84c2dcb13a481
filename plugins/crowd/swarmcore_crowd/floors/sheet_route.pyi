from typing import Any, Final, Self, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

import swarmcore as sc
from swarmcore_crowd.floors.level_map import LevelMap
from swarmcore_crowd.floors.router import Leg

def row_of(leg: Leg, shift: ArrayLike) -> tuple[float, ...]: ...

@final
class SheetRoute:
    target: Final[Any]
    space: Final[sc.ContinuousSpace]
    clearance: Final[float]
    legs: Final[list[Leg]]
    def __new__(
        cls,
        target: Any,
        space: sc.ContinuousSpace,
        clearance: float,
        map: LevelMap,
        legs: list[Leg],
    ) -> Self: ...
    def lengths(self, points: ArrayLike) -> NDArray[np.float64]: ...
    def length(self, point: ArrayLike) -> float: ...
    def next_point(self, point: Any) -> tuple[float, float]: ...
    def crossings_ahead(
        self, points: NDArray[np.float64]
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
