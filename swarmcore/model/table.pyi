from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

from swarmcore.model.agents.codings import Coding

@disjoint_base
class Column:
    name: Final[str]
    role: Final[str]
    dtype: Final[np.dtype[Any] | None]
    visible: Final[bool]
    coding: Final[Coding | None]
    def encode(self, values: Any) -> NDArray[Any]: ...
    def cast(self, values: ArrayLike) -> NDArray[Any]: ...

@disjoint_base
class Table: ...
