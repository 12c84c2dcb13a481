from typing import Any, final

from swarmcore.model.cells.fields import CellData
from swarmcore.model.space_index import SpaceIndex

@final
class CellIndex(SpaceIndex):
    def __init__(self, *args: Any, **options: Any) -> None: ...
    @property
    def cell_data(self) -> CellData: ...
