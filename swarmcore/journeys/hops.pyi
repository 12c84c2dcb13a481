from collections.abc import Iterable
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.habitat import Habitat

@final
class Moves:
    def __new__(cls, habitat: Habitat) -> Self: ...
    def after(self, cell: int) -> list[int]: ...
    def hops_to(self, targets: Iterable[int]) -> NDArray[np.int32]: ...
