"""The bases of a world's Actions on grids and graphs."""

from typing import Any

from swarmcore.model.agents.actions import BatchActions, LinkActions, S
from swarmcore.model.agents.state import Slotted
from swarmcore.model.cells.senses import Cell, CellBatchSenses, CellSenses

__inline__ = True  # the compiler reads these functions as it does a model's own


class CellShortcuts(CellSenses, metaclass=Slotted):
    """Two operations that follow from the others, so the compiler needs no entry for them."""

    def random_cell(self, empty: bool = False) -> Cell | None:
        """A cell of the mobility field, or an empty one; None if there is none."""
        if empty:
            return self.mobility_field().empty().choice()
        return self.mobility_field().choice()

    def count_equal(self, column: str, value: Any, kind: Any = None) -> int:
        """How many of its perceptions have this value in a column."""
        return self.perceptions(kind).where(column, "==", value).count()


class CellActions(LinkActions[S], CellShortcuts):
    """Adds location, mobility_field(), perceptions() and move_to()."""


class CellBatchActions(BatchActions[S], CellBatchSenses):
    """Adds location, mobility_field(), perceptions() and move_to()."""
