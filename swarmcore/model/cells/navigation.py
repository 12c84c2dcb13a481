"""Places and routes on a grid or a graph, for journeys. A place is a cell's id."""

from functools import cached_property, lru_cache, partial
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Canvas
from swarmcore.journeys.cell_route import CellRoute
from swarmcore.journeys.navigation import Navigation
from swarmcore.kernel.errors import InputError
from swarmcore.model.cells.hops import CellZone, Moves, find_on_cells
from swarmcore.model.cells.node_labels import node_id
from swarmcore.model.population.population import Population
from swarmcore.spaces.discrete.graph import labelled_nodes
from swarmcore.spaces.scalars import read_whole


@final
class CellId(int):
    """A number that is known to be an id, and not the label of a node."""


class CellNavigation(Navigation):
    def __init__(self, population: Population) -> None:
        super().__init__(population, 0)
        self.blocked, self.nodes = self.space.blocked.ravel(), labelled_nodes(self.space)
        most = max(16, 2**25 // len(self.space))  # routes to keep; steering may ask for any number
        self._route_to = lru_cache(most)(partial(CellRoute, self))

    @cached_property
    def moves(self) -> Moves:
        return Moves(self.store.population.index)

    def cell(self, value: Any, what: str, by: str | None = None) -> int:
        """The id for a cell as `move_to` takes it, or for coordinates."""
        if self.space.dims and np.shape(value) == (self.space.dims,):
            return int(self.space.id_of(value))
        if type(value) is not CellId:
            value = node_id(self.nodes, value, by, 'say which it is with by="label" or by="id"')
        return read_whole(value, f"the cell of {what}", 0, len(self.space) - 1)

    def place(self, value: Any, what: str) -> int:
        cell = self.cell(value, what) if self.nodes is None else self.nodes.place(value)
        if self.blocked[cell]:
            raise InputError(f"{what} is at {self.describe(cell)}, which is blocked; move it")
        return cell

    def area(self, value: Any, what: str) -> tuple[int, ...]:
        is_one = not np.iterable(value) or (
            self.space.dims and not np.iterable(next(iter(value), ()))
        )
        is_one = is_one if self.nodes is None else self.nodes.is_one(value)
        return tuple(sorted(self.places([value] if is_one else value, what)))

    def place_of(self, id: int) -> int:
        return CellId(super().place_of(id))

    def route(self, target: Any) -> CellRoute:
        return self._route_to(target if isinstance(target, tuple) else (target,))

    def next_cell(self, route: Any, me: Any) -> int:
        cell: int = me.location_id if route is None else route.next(me.location_id, "id")
        return cell

    def next_point(self, route: Any, me: Any) -> Any:
        raise self._wrong_space("next_point() needs a plane", "on cells, use next_cell()")

    def zone(self, goal: int, radius: float | None = None) -> CellZone:
        return CellZone(self.routes[goal].hops, radius or 0)

    def find_arrivals(self) -> list[int]:
        return find_on_cells(self.store.population, self.zones)

    def lengths(self, route: Any, places: NDArray[Any]) -> NDArray[np.float64]:
        return np.where(route.hops[places] < 0, np.inf, route.hops[places])

    def position(self, place: Any) -> Any:
        if self.nodes is not None:
            return self.nodes.label_array.item(int(place))
        return self.space.coordinates(int(place)) if self.space.dims else int(place)

    def describe(self, place: Any) -> str:
        return f"cell {self.position(place)}"

    def paint(self, canvas: Canvas, targets: list[Any], are_areas: bool, tint: str) -> None:
        adapter: Any = self.adapter
        adapter.fill(canvas, np.unique(np.hstack(targets)), tint)
