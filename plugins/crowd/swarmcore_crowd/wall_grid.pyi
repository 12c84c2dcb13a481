from typing import Self, final

import numpy as np
from numpy.typing import NDArray
from shapely import MultiPolygon, Polygon

FARTHEST: float
SQUARE: float
MOST_SQUARES: int

def segments_of(area: Polygon | MultiPolygon) -> NDArray[np.float64]: ...

@final
class Floor:
    def __new__(cls, area: Polygon | MultiPolygon | None, reach: float = ...) -> Self: ...
    @property
    def reach(self) -> float: ...
    @property
    def most(self) -> int: ...
