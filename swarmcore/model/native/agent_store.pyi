from collections.abc import Callable
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.native.shapes import Attribute, ClassShapes
from swarmcore.model.table import Column

@final
class AgentObjects:
    def open(self) -> int: ...

@final
class AttributeColumns:
    columns: list[Column]
    written: bool

@final
class AgentStore:
    shapes: ClassShapes
    def columns_of(self, attribute: Attribute) -> AttributeColumns: ...
    def is_rebuildable(self) -> bool: ...
    def starts_empty(self) -> bool: ...
    def is_empty(self) -> bool: ...
    def pack_all(self, rows: NDArray[np.int32]) -> None: ...
    def peek(self, row: int) -> Any: ...

def newcomers(cls: type, make: Callable[[], object], count: int, packed: bool) -> AgentStore: ...
