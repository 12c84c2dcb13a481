from typing import Any

from swarmcore.model.cells.index import CellIndex
from swarmcore.model.native.operation import Operation

OFFSETS: dict[str, int]
OPERATIONS: dict[str, Operation]

def reach_of(index: object, name: str) -> object: ...
def describe_cells(index: CellIndex) -> dict[str, Any]: ...
