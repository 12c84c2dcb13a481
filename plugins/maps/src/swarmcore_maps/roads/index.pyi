from typing import Any, Final, Self, final

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.space_index import SpaceIndex
from swarmcore_maps.layers import Ids
from swarmcore_maps.roads.traffic import Traffic

ARRIVED_MARK: int

@final
class RoadIndex(SpaceIndex):
    traffic: Final[Traffic]
    cost_names: Final[list[str]]
    column_names: Final[list[str]]
    def __new__(cls, table: Any, pool: Any, *args: Any, **options: Any) -> Self: ...
    @property
    def size(self) -> int: ...
    def count(self, mask: NDArray[np.uint8] | None) -> Ids: ...
    def edges_to_go(self) -> Ids: ...
    def route_of(self, id: int) -> tuple[Ids, float, float] | None: ...
