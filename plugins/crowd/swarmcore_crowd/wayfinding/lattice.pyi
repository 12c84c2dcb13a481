from collections.abc import Sequence
from typing import Any, Final, Self, final

import numpy as np
from numpy.typing import DTypeLike, NDArray

SPACING: float
MAX_NODES: int
MARGIN: float

@final
class Lattice:
    left: Final[float]
    bottom: Final[float]
    spacing: Final[float]
    columns: Final[int]
    rows: Final[int]
    def __new__(cls, bounds: Sequence[float], barriers: NDArray[np.float64]) -> Self: ...
    def __len__(self) -> int: ...
    def zeros(self, dtype: DTypeLike) -> NDArray[Any]: ...
    def nodes_near(self, points: NDArray[np.float64]) -> NDArray[np.int32]: ...
    def nodes_within(
        self, bounds: Sequence[float]
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
