"""A route on a grid or a graph."""

import math
from typing import Any


class CellRoute:
    """The shortest ways to some cells, in hops. A cell is its id or, on a grid, coordinates."""

    def __init__(self, navigation: Any, targets: tuple[int, ...]) -> None:
        self._navigation = navigation
        #: By cell id; -1 where there is no way.
        self.hops = navigation.moves.hops_to(targets)
        self.hops.flags.writeable = False

    def length(self, cell: Any) -> float:
        """Infinite if there is no way."""
        hops = self.hops[self._navigation.cell(cell, "the start")]
        return float(hops) if hops >= 0 else math.inf

    def next(self, cell: Any) -> int:
        """The id of the next cell; the same one at the end, or if there is no way."""
        here: int = self._navigation.cell(cell, "the start")
        if self.hops[here] <= 0:
            return here
        after: list[int] = self._navigation.moves.after(here)
        return next(c for c in after if 0 <= self.hops[c] < self.hops[here])

    def path(self, cell: Any) -> list[int]:
        """The ids of the cells from this one to the end; none if there is no way."""
        path = [self._navigation.cell(cell, "the start")]
        while self.hops[path[-1]] > 0:
            path.append(self.next(path[-1]))
        return path if self.hops[path[-1]] == 0 else []
