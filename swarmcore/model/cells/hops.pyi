from collections.abc import Iterable
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.space_index import SpaceIndex

@final
class Moves:
    def __new__(cls, index: SpaceIndex) -> Self: ...
    def after(self, cell: int) -> list[int]: ...
    def hops_to(self, targets: Iterable[int]) -> NDArray[np.int32]: ...
