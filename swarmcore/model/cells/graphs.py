"""The adapter of graphs: their picture and partition."""

import functools
from typing import Any

import numpy as np

from swarmcore.canvas import Bounds, Canvas, Shape
from swarmcore.canvas.geometry import Axes
from swarmcore.model.cells.adapter import CellAdapter
from swarmcore.model.context import WorldContext
from swarmcore.model.painting.graph_layout import lay_out
from swarmcore.model.painting.panels import Panel, around, beside_others, project
from swarmcore.spaces.discrete.graph import Graph

MOST_EDGES = 200_000  # that are painted


class GraphAdapter(CellAdapter[Graph]):
    def __init__(self, space: Graph, context: WorldContext) -> None:
        super().__init__(space, context)
        self.has_coordinates = space.positions is not None

    def partition(self, comm: Any) -> Any:
        from swarmcore.model.cells.partition import GraphPartition

        return GraphPartition(comm, self.space)

    @functools.cached_property
    def panel(self) -> Panel:
        if self.space.positions is None:
            return beside_others(self, lay_out(self.space.cells, self.space.edges))
        return around(project(*self.space.positions.T))

    def bounds(self) -> Bounds:
        return self.panel.bounds

    def points(self, columns: Any) -> Axes:
        (x, y), ids = self.panel.nodes, columns["location_id"]
        return Axes(x[ids], y[ids])

    def agent_size(self, shape: Shape) -> float:
        return self.panel.agent_size

    def cell_marker(self) -> tuple[float, Shape]:
        return self.panel.unit, "disc"

    def paint(self, canvas: Canvas) -> None:
        nodes, edges = np.column_stack(self.panel.nodes), self.space.edges
        canvas.lines(nodes[edges[:: len(edges) // MOST_EDGES + 1]], "grid")
        canvas.markers(nodes, 0.18 * self.panel.unit, "faint")
        super().paint(canvas)
