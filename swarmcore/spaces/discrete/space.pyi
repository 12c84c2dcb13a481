from typing import Any, Final, Never

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from swarmcore.spaces.discrete.ranges import Range
from swarmcore.spaces.space import Space

@disjoint_base
class FittedRange: ...

@disjoint_base
class CellSpace(Space):
    def __init__(self, *args: Never, **kwargs: Never) -> None: ...
    def __len__(self) -> int: ...
    cells: Final[int]
    dims: Final[int]
    shape: Final[tuple[int, ...]]
    blocked: Final[NDArray[np.bool_]]
    capacity: Final[int | NDArray[np.int32] | None]
    def centres(self) -> NDArray[np.float64] | None: ...
    def range(self, value: Range | int | str | None) -> Range: ...
    def around(
        self, cell_id: int | np.integer[Any], range: Range | int | None
    ) -> NDArray[np.int64]: ...
