from collections.abc import Sequence, Set
from typing import Any, Final, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

from swarmcore.spaces.discrete.space import CellSpace

@disjoint_base
class Grid(CellSpace):
    def __init__(
        self,
        size: Sequence[int] | NDArray[Any],
        *,
        wrap: bool | Sequence[bool] = False,
        blocked: ArrayLike | Set[tuple[int, ...]] | None = None,
        capacity: ArrayLike | None = None,
    ) -> None: ...
    def __reduce__(self) -> tuple[Any, ...]: ...
    size: Final[tuple[int, ...]]
    wrap: Final[bool | tuple[bool, ...]]
    wrap_by_axis: Final[tuple[bool, ...]]
    @overload
    def id_of(self, coordinates: Sequence[int]) -> int: ...
    @overload
    def id_of(self, coordinates: Sequence[Sequence[int]] | NDArray[Any]) -> NDArray[np.int64]: ...
    @overload
    def coordinates(self, ids: int | np.integer[Any]) -> tuple[int, ...]: ...
    @overload
    def coordinates(self, ids: Sequence[int] | NDArray[Any]) -> NDArray[np.int64]: ...
    def centres(self) -> NDArray[np.float64]: ...

class HexGrid(Grid): ...
