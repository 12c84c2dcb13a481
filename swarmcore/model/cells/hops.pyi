from collections.abc import Iterable
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.engine import PopulationData
from swarmcore.model.space_index import SpaceIndex

@final
class Moves:
    def __new__(cls, index: SpaceIndex) -> Self: ...
    def after(self, cell: int) -> list[int]: ...
    def hops_to(self, targets: Iterable[int]) -> NDArray[np.int32]: ...

@final
class CellZone:
    def __new__(cls, hops: NDArray[np.int32], radius: float) -> Self: ...

def find_on_cells(population: PopulationData, zones: list[CellZone | None]) -> list[int]: ...
