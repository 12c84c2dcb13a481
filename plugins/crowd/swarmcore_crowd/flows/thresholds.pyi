from collections.abc import Sequence
from typing import Final, Self, final

import numpy as np
from numpy.typing import NDArray

PASSED_BITS: int
LONGEST_STEP: float
CELL_SIZE: float
MAX_CELLS: int
DEFAULT_REACH: float

@final
class Thresholds:
    opens_at: Final[NDArray[np.float64]]
    is_full: Final[NDArray[np.uint8]]
    is_two_way: Final[NDArray[np.uint8]]
    def __new__(cls, rows: Sequence[Sequence[float]]) -> Self: ...
