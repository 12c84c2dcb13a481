"""The bases of a world's Actions on grids and graphs."""

from swarmcore.model.agents.actions import BatchActions, LinkActions, S
from swarmcore.model.cells.senses import CellBatchSenses, CellSenses


class CellActions(LinkActions[S], CellSenses):
    """Adds location, mobility_field(), perceptions() and move_to()."""


class CellBatchActions(BatchActions[S], CellBatchSenses):
    """Adds location, mobility_field(), perceptions() and move_to()."""
