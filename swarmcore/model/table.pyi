from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

@disjoint_base
class Column:
    name: Final[str]
    role: Final[str]
    dtype: Final[np.dtype[Any] | None]
    visible: Final[bool]
    def cast(self, values: ArrayLike) -> NDArray[Any]: ...

@disjoint_base
class Table: ...
