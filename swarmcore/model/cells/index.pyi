from typing import Any, Final, final

from swarmcore.model.cells.fields import CellData
from swarmcore.model.space_index import SpaceIndex

@final
class CellIndex(SpaceIndex):
    def __init__(self, *args: Any, **options: Any) -> None: ...
    cell_data: Final[CellData]
