"""Grids and graphs, as the engine uses them. The other modules of this folder are their parts."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Bounds, Canvas, Shape
from swarmcore.canvas.coloring import Scale
from swarmcore.canvas.geometry import Axes
from swarmcore.kernel import random
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.pool import Pool
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.agents.neighbors import VisibleColumn
from swarmcore.model.agents.state import Slotted
from swarmcore.model.cells import CompiledCellActions
from swarmcore.model.cells.actions import CellShortcuts
from swarmcore.model.cells.fields import CellData, CellField
from swarmcore.model.cells.index import CellIndex
from swarmcore.model.cells.senses import Cell, CellBatchSenses, CellNeighbor, CellSenses
from swarmcore.model.context import WorldContext
from swarmcore.model.painting import panels
from swarmcore.model.painting.graph_layout import lay_out
from swarmcore.model.painting.panels import RANGE_TINT, Panel, box_edges, project, projected_box
from swarmcore.model.population.member import Member
from swarmcore.model.population.population import Population
from swarmcore.model.population.schema import KEYWORDS
from swarmcore.model.space_adapter import SpaceAdapter
from swarmcore.model.table import Table
from swarmcore.spaces.discrete.graph import Graph
from swarmcore.spaces.discrete.grid import Grid, HexGrid
from swarmcore.spaces.discrete.ranges import Anywhere
from swarmcore.spaces.discrete.space import CellSpace

S = TypeVar("S", bound=CellSpace)
F = TypeVar("F", bound=CellField)
# For the first, second and third field of a space: a colour map, and a tint for booleans.
FIELD_COLORS = (("heat", "#ef7d3266"), ("water", "#3d9be066"), ("leaf", "#58ae5566"))
MOST_RULED = 64  # a grid with more cells along a side gets no lines between them
HEXAGON = 2 / np.sqrt(3)  # from corner to corner
ROW = math.sqrt(0.75)  # between rows of hexagons
MOST_EDGES = 200_000  # of a graph, that are painted


class PrefixedField(CellField):
    """Its draws differ from those of a field that has the same name after another prefix."""

    prefix: str

    def _draws_for(self, cells: NDArray[Any]) -> RandomArray:
        seed = super()._draws_for(np.zeros(1, np.int64)).integer(0, 1 << 62).item()
        return RandomArray(seed, random.domain(self.prefix), cells, 0)


@functools.lru_cache(32)
def _with_prefix(cls: type) -> Any:
    return PrefixedField if cls is CellField else type(cls.__name__, (PrefixedField, cls), {})


class CellAdapter(SpaceAdapter[S]):
    """What grids and graphs have in common."""

    description = "a grid or graph"
    senses = CellSenses, CellBatchSenses, CompiledCellActions
    requests = CellShortcuts
    neighbor = CellNeighbor
    #: Whether every rank keeps all of each field, for agents who read it from another space.
    has_whole_fields: ClassVar[bool] = False

    def set_up(self) -> None:
        self.cell_data = CellData(self.context.engine, self.space)
        handle = Slotted("Cell", (Cell,), {})
        for cells in self.cell_data.seen, self.cell_data.unseen:
            cells.neighbor_class, cells.index.adapter = handle, self

    def new_index(self, table: Table, pool: Pool, **limits: Any) -> CellIndex:
        return CellIndex(table, pool, self.cell_data, **limits)

    @staticmethod
    def can_name_field(name: str) -> bool:
        return name.isidentifier() and name not in KEYWORDS and not hasattr(Cell, name)

    def field_class(self, base: type[F]) -> type[F]:
        """The class of this space's fields: `base`, or a subclass with further methods."""
        return base

    def add_field(self, name: str, dtype: type, visible: bool) -> CellField:
        engine, seen = self.context.engine, self.cell_data.seen
        prefix, _, name = name.rpartition(".")
        if not self.can_name_field(name) or name in seen.fields:
            raise InputError(f"{name!r} cannot name a field, as it is taken; choose another word")
        if (domain := engine.transport.domain(self)) is None:
            field = self._new_field(CellField, prefix, name, dtype, visible)
        else:
            from swarmcore.model.cells.distributed_fields import DistributedField

            field = self._new_field(DistributedField, prefix, name, dtype, visible)
            field.join(domain, engine, self.has_whole_fields)
        setattr(seen.neighbor_class, name, VisibleColumn(seen, seen.fields[name]))
        return field

    def _new_field(self, base: type[F], prefix: str, name: str, dtype: type, visible: bool) -> F:
        if not prefix:
            return self.field_class(base)(self.cell_data, name, dtype, visible)
        cls: Any = self.field_class(base)
        field = _with_prefix(cls)(self.cell_data, name, dtype, visible)
        field.prefix = prefix
        return cast(F, field)

    def navigation(self, population: Population, clearance: float) -> Any:
        from swarmcore.model.cells.navigation import CellNavigation

        return CellNavigation(population)

    def translation(self) -> Any:
        from swarmcore.model.cells.translation import TRANSLATION

        return TRANSLATION

    # The picture

    def cell_marker(self) -> tuple[float, Shape]:
        """The size and shape of a marker that fills a cell."""
        raise NotImplementedError

    def fill(self, canvas: Canvas, ids: NDArray[Any], color: Any, **scale: Unpack[Scale]) -> None:
        size, shape = self.cell_marker()
        canvas.markers(
            Axes(*map(np.asarray, self.points({"location_id": ids}))), size, color, shape, **scale
        )

    def paint(self, canvas: Canvas) -> None:
        if self.space.blocked.any():
            self.fill(canvas, np.flatnonzero(self.space.blocked), "wall")

    def paint_values(self, canvas: Canvas, values: NDArray[Any], scale: Scale) -> None:
        self.fill(canvas, np.arange(self.space.cells), values.ravel(), **scale)

    def paint_field(self, canvas: Canvas, field: CellField) -> None:
        shown = self.context.visible_fields(self.space)
        colormap, tint = FIELD_COLORS[shown.index(field) % 3 if field in shown else 0]
        scale = Scale(colormap=colormap, label=field.name)
        if field.values.dtype == bool:
            scale = Scale(categories={f"no {field.name}": "none", field.name: tint})
        self.paint_values(canvas, field.values, scale)

    def paint_range(self, canvas: Canvas, member: Member, limits: Mapping[str, Any]) -> None:
        reach = self.space.range(limits.get("perception"))
        if isinstance(reach.size, str):
            size = int(min(max(getattr(member, reach.size), 0), self.space.cells))
            reach = dataclasses.replace(reach, size=size)  # type: ignore[type-var]
        if isinstance(reach, Anywhere):
            canvas.polygons(self.floor(), RANGE_TINT)
        else:
            self.fill(canvas, self.space.around(member.location_id, reach), RANGE_TINT)


class GridAdapter(CellAdapter[Grid]):
    def __init__(self, space: Grid, context: WorldContext) -> None:
        super().__init__(space, context)
        self.wraps = space.dims == 2 and space.wrap
        # Whether its values are painted as one picture, instead of a marker for each cell.
        self.is_image = space.dims == 2 and not isinstance(space, HexGrid)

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

    def cell_room(self) -> float:
        return 1.0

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

    def bounds(self) -> Bounds:
        spare = 1 / math.sqrt(3) - ROW / 2
        return 0, -spare, self.space.size[0] + 0.5, self.space.size[1] * ROW + spare

    def points(self, columns: Any) -> Axes:
        x, y = self.middles(columns["location_id"])
        return Axes(x + 0.5 * (y.astype(np.int32) & 1), y * ROW)

    def cell_room(self) -> float:
        return 0.75  # about the largest square within a hexagon

    def cell_marker(self) -> tuple[float, Shape]:
        return HEXAGON, "hexagon"

    def cell_edges(self) -> Any:
        angles = np.radians(np.arange(30, 400, 60))
        rings = self.space.centres()[:, None] + HEXAGON / 2 * np.c_[np.cos(angles), np.sin(angles)]
        return np.stack([rings[:, :-1], rings[:, 1:]], axis=2).reshape(-1, 2, 2)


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
            return panels.beside_others(self, lay_out(self.space.cells, self.space.edges))
        return panels.around(project(*self.space.positions.T))

    def bounds(self) -> Bounds:
        return self.panel.bounds

    def points(self, columns: Any) -> Axes:
        (x, y), ids = self.panel.nodes, columns["location_id"]
        return Axes(x[ids], y[ids])

    def agent_size(self, shape: Shape) -> float:
        return self.panel.agent_size

    def cell_room(self) -> float:
        return 1.25 * self.panel.agent_size

    def cell_marker(self) -> tuple[float, Shape]:
        return self.panel.unit, "disc"

    def paint(self, canvas: Canvas) -> None:
        nodes, edges = np.column_stack(self.panel.nodes), self.space.edges
        canvas.lines(nodes[edges[:: len(edges) // MOST_EDGES + 1]], "grid")
        canvas.markers(nodes, 0.18 * self.panel.unit, "grid")
        super().paint(canvas)
