from collections.abc import Callable
from typing import Any, Final, Self, final

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.table import Table

ROLE: str

@final
class Allowance:
    is_open: Final[bool]
    tick: Final[int]
    def __new__(cls, table: Table) -> Self: ...
    def open(self, tick: int) -> None: ...
    def close(self) -> None: ...
    def undo(self, rows: NDArray[Any]) -> None: ...
    def distances(self, read: Callable[[str], NDArray[Any]]) -> NDArray[np.float64]: ...
    def restore(self, tick: int, distances: NDArray[np.float64]) -> None: ...
