from typing import Final, Self, final

import numpy as np
from numpy.typing import NDArray
from shapely import MultiPolygon, Polygon

DEFAULT_REACH: float
CELL_SIZE: float
MAX_CELLS: int

def segments_of(area: Polygon | MultiPolygon) -> NDArray[np.float64]: ...

@final
class WallGrid:
    def __new__(cls, area: Polygon | MultiPolygon | None, reach: float = ...) -> Self: ...
    reach: Final[float]
    max_walls: Final[int]
