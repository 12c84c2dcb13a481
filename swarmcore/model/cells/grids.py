"""The adapters of square and hexagonal grids: their pictures and partitions."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Bounds, Canvas, Shape
from swarmcore.canvas.coloring import Scale
from swarmcore.canvas.geometry import Axes
from swarmcore.model.cells.adapter import CellAdapter
from swarmcore.model.context import WorldContext
from swarmcore.model.painting.panels import box_edges, project, projected_box
from swarmcore.spaces.discrete.grid import Grid, HexGrid

MOST_RULED = 64  # a grid with more cells along a side gets no lines between them
HEXAGON = 2 / np.sqrt(3)  # from corner to corner
ROW = math.sqrt(0.75)  # between rows of hexagons


class GridAdapter(CellAdapter[Grid]):
    def __init__(self, space: Grid, context: WorldContext) -> None:
        super().__init__(space, context)
        self.wraps = space.wrap and space.dims == 2
        self.is_image = space.dims == 2  # so that values are painted as one picture

    def partition(self, comm: Any) -> Any:
        from swarmcore.model.cells.partition import GridPartition

        return GridPartition(comm, self.space)

    def bounds(self) -> Bounds:
        return projected_box([0] * self.space.dims, self.space.size)

    def middles(self, ids: NDArray[Any]) -> list[NDArray[np.float32]]:
        axes = []
        for side in self.space.size[:0:-1]:
            whole = ids // side
            axes.append(ids - whole * side)
            ids = whole
        return [np.add(axis, 0.5, dtype=np.float32) for axis in (ids, *axes[::-1])]

    def points(self, columns: Any) -> Axes:
        return project(*self.middles(columns["location_id"]))

    def agent_size(self, shape: Shape) -> float:
        return 0.9 if shape == "square" else 0.8

    def cell_marker(self) -> tuple[float, Shape]:
        return 1.0, "square" if self.is_image else "disc"

    def cell_edges(self) -> Any:
        width, height = self.space.size
        across = [((0, y), (width, y)) for y in range(height + 1)]
        return across + [((x, 0), (x, height)) for x in range(width + 1)]

    def paint(self, canvas: Canvas) -> None:
        if self.space.dims == 3:
            canvas.lines(box_edges(0, self.space.size), "faint")
        elif max(self.space.size) <= MOST_RULED:
            canvas.lines(self.cell_edges(), "grid")
        if not self.is_image:
            super().paint(canvas)
        elif self.space.blocked.any():
            kinds = {"open": "none", "blocked": "wall"}
            canvas.heatmap(self.space.blocked.reshape(self.space.shape), categories=kinds, label="")

    def paint_values(self, canvas: Canvas, values: NDArray[Any], scale: Scale) -> None:
        if self.is_image:
            canvas.heatmap(values, **scale)
        else:
            super().paint_values(canvas, values, scale)


class HexGridAdapter(GridAdapter):
    space: HexGrid

    def __init__(self, space: HexGrid, context: WorldContext) -> None:
        super().__init__(space, context)
        self.is_image = False

    def bounds(self) -> Bounds:
        spare = 1 / math.sqrt(3) - ROW / 2
        return 0, -spare, self.space.size[0] + 0.5, self.space.size[1] * ROW + spare

    def points(self, columns: Any) -> Axes:
        x, y = self.middles(columns["location_id"])
        return Axes(x + 0.5 * (y.astype(np.int32) & 1), y * ROW)

    def cell_marker(self) -> tuple[float, Shape]:
        return HEXAGON, "hexagon"

    def cell_edges(self) -> Any:
        angles = np.radians(np.arange(30, 400, 60))
        rings = self.space.centres()[:, None] + HEXAGON / 2 * np.c_[np.cos(angles), np.sin(angles)]
        return np.stack([rings[:, :-1], rings[:, 1:]], axis=2).reshape(-1, 2, 2)
