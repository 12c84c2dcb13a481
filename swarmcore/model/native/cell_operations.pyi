from typing import Any

from swarmcore.model.cell_habitat import CellHabitat
from swarmcore.model.native.operation import Operation

OPERATIONS: dict[str, Operation]

def describe_cells(habitat: CellHabitat) -> dict[str, Any]: ...
