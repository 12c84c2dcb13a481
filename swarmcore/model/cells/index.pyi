from typing import Final, final

from swarmcore.model.cells.fields import CellData
from swarmcore.model.space_index import SpaceIndex

@final
class CellIndex(SpaceIndex):
    cell_data: Final[CellData]
