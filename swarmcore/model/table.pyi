from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

DTYPES: dict[int, np.dtype[Any] | None]
MAX_ROWS: int

def misfit(column: Column, value: object) -> Exception: ...

@disjoint_base
class Column:
    @property
    def name(self) -> str: ...
    @property
    def role(self) -> str: ...
    @property
    def dtype(self) -> np.dtype[Any] | None: ...
    @property
    def visible(self) -> bool: ...
    def cast(self, values: ArrayLike) -> NDArray[Any]: ...

@disjoint_base
class Table: ...
