"""A route on a grid or a graph."""

import math
from typing import Any


class CellRoute:
    """The shortest ways to some cells, in hops.

    A cell is its id, its coordinates on a grid or its label in a graph. A number that could mean
    two nodes needs `by`, which is "id" or "label". With "label", the results are labels too.
    """

    def __init__(self, navigation: Any, targets: tuple[int, ...]) -> None:
        self._navigation = navigation
        #: By cell id; -1 where there is no way.
        self.hops = navigation.moves.hops_to(targets)
        self.hops.flags.writeable = False

    def length(self, cell: Any, by: str | None = None) -> float:
        """Infinite if there is no way."""
        hops = self.hops[self._navigation.cell(cell, "the start", by)]
        return float(hops) if hops >= 0 else math.inf

    def next(self, cell: Any, by: str | None = None) -> Any:
        """The id of the next cell; the same one at the end, or if there is no way."""
        return self._named(self._after(self._navigation.cell(cell, "the start", by)), by)

    def _named(self, id: int, by: str | None) -> Any:
        nodes = self._navigation.nodes
        return nodes.labels[id] if by == "label" and nodes is not None else id

    def _after(self, here: int) -> int:
        if self.hops[here] <= 0:
            return here
        after: list[int] = self._navigation.moves.after(here)
        return next(c for c in after if 0 <= self.hops[c] < self.hops[here])

    def path(self, cell: Any, by: str | None = None) -> list[Any]:
        """The ids of the cells from this one to the end; none if there is no way."""
        path = [self._navigation.cell(cell, "the start", by)]
        while self.hops[path[-1]] > 0:
            path.append(self._after(path[-1]))
        return [self._named(id, by) for id in path] if self.hops[path[-1]] == 0 else []
