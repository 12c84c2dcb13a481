from collections.abc import Sequence
from typing import Final, Self, final

import numpy as np
from numpy.typing import NDArray

from swarmcore_crowd.floors.levels import Level

ESCALATOR_SPEED: float

def row_of(level: Level) -> list[float]: ...

@final
class LevelMap:
    count: Final[int]
    def __new__(cls, levels: Sequence[Level], boxes: NDArray[np.float64], apart: float) -> Self: ...
    def numbers_at(self, points: NDArray[np.float64]) -> NDArray[np.intp]: ...
    def heights_at(self, points: NDArray[np.float64]) -> NDArray[np.float64]: ...
