from typing import Any

from swarmcore.model.cell_habitat import CellHabitat
from swarmcore.model.native.operation import Operation

OFFSETS: dict[str, int]
OPERATIONS: dict[str, Operation]

def reach_of(habitat: object, name: str) -> object: ...
def describe_cells(habitat: CellHabitat) -> dict[str, Any]: ...
