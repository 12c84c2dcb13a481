from typing import Final, Self, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from shapely import MultiPolygon, Polygon

DEFAULT_REACH: float
CELL_SIZE: float
MAX_CELLS: int
ON_WALL: float

def segments_of(area: Polygon | MultiPolygon) -> NDArray[np.float64]: ...
def split_at(
    segments: NDArray[np.float64], seams: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]: ...

@final
class WallGrid:
    def __new__(
        cls, area: Polygon | MultiPolygon | None, reach: float = ..., seams: ArrayLike = ...
    ) -> Self: ...
    reach: Final[float]
    max_walls: Final[int]
