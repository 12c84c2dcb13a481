"""Grids and graphs, as the engine uses them. The other modules of this folder are their parts."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar, Unpack

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Canvas, Shape
from swarmcore.canvas.coloring import Scale
from swarmcore.canvas.geometry import Axes
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.pool import Pool
from swarmcore.model.agents.neighbors import VisibleColumn
from swarmcore.model.agents.state import Slotted
from swarmcore.model.cells import CompiledCellActions
from swarmcore.model.cells.actions import CellShortcuts
from swarmcore.model.cells.fields import CellData, CellField
from swarmcore.model.cells.index import CellIndex
from swarmcore.model.cells.senses import Cell, CellBatchSenses, CellNeighbor, CellSenses
from swarmcore.model.painting.panels import RANGE_TINT
from swarmcore.model.population.member import Member
from swarmcore.model.population.population import Population
from swarmcore.model.population.schema import KEYWORDS
from swarmcore.model.space_adapter import SpaceAdapter
from swarmcore.model.table import Table
from swarmcore.spaces.discrete.ranges import Anywhere
from swarmcore.spaces.discrete.space import CellSpace

S = TypeVar("S", bound=CellSpace)
# For the first, second and third field of a space: a colour map, and a tint for booleans.
FIELD_COLORS = (("heat", "#ef7d3266"), ("water", "#3d9be066"), ("leaf", "#58ae5566"))


class CellAdapter(SpaceAdapter[S]):
    """What grids and graphs have in common."""

    description = "a grid or graph"
    senses = CellSenses, CellBatchSenses, CompiledCellActions
    requests = CellShortcuts
    neighbor = CellNeighbor

    def set_up(self) -> None:
        self.cell_data = CellData(self.context.engine, self.space)
        handle = Slotted("Cell", (Cell,), {})
        for cells in self.cell_data.seen, self.cell_data.unseen:
            cells.neighbor_class, cells.index.adapter = handle, self

    def new_index(self, table: Table, pool: Pool, **limits: Any) -> CellIndex:
        return CellIndex(table, pool, self.space, self.cell_data, **limits)

    def add_field(self, name: str, dtype: type, visible: bool) -> CellField:
        if not name.isidentifier() or name in KEYWORDS or hasattr(Cell, name):
            raise InputError(f"{name!r} cannot name a field, as it is taken; choose another word")
        engine, seen = self.context.engine, self.cell_data.seen
        if (domain := engine.transport.domain(self)) is None:
            field = CellField(self.cell_data, name, dtype, visible)
        else:
            from swarmcore.model.cells.distributed_fields import DistributedField

            field = DistributedField(self.cell_data, name, dtype, visible)
            field.join(domain, engine)
        setattr(seen.neighbor_class, name, VisibleColumn(seen, seen.fields[name]))
        return field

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
