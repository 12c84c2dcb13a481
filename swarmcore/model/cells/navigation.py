"""Places and routes on a grid or a graph, for journeys. A place is a cell's id."""

from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Canvas
from swarmcore.journeys.cell_route import CellRoute
from swarmcore.journeys.navigation import Navigation
from swarmcore.kernel.errors import InputError
from swarmcore.model.cells.hops import CellZone, Moves, find_on_cells
from swarmcore.model.population.population import Population
from swarmcore.spaces.scalars import read_whole


class CellNavigation(Navigation):
    def __init__(self, population: Population) -> None:
        super().__init__(population, 0)
        self.blocked = self.space.blocked.ravel()
        most = max(16, 2**25 // len(self.space))  # routes to keep; steering may ask for any number
        self._route_to = lru_cache(most)(partial(CellRoute, self))

    @cached_property
    def moves(self) -> Moves:
        return Moves(self.store.population.index)

    def cell(self, value: Any, what: str) -> int:
        if self.space.dims and np.shape(value) == (self.space.dims,):
            return int(self.space.id_of(value))
        return read_whole(value, f"the cell of {what}", 0, len(self.space) - 1)

    def place(self, value: Any, what: str) -> int:
        if self.blocked[cell := self.cell(value, what)]:
            raise InputError(f"{what} is at {self.describe(cell)}, which is blocked; move it")
        return cell

    def area(self, value: Any, what: str) -> tuple[int, ...]:
        is_one = not np.iterable(value) or (
            self.space.dims and not np.iterable(next(iter(value), ()))
        )
        return tuple(sorted(self.places([value] if is_one else value, what)))

    def route(self, target: Any) -> CellRoute:
        return self._route_to(target if isinstance(target, tuple) else (target,))

    def next_cell(self, route: Any, me: Any) -> int:
        cell: int = me.location_id if route is None else route.next(me.location_id)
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
        return self.space.coordinates(int(place)) if self.space.dims else int(place)

    def describe(self, place: Any) -> str:
        return f"cell {self.position(place)}"

    def paint(self, canvas: Canvas, targets: list[Any], are_areas: bool, tint: str) -> None:
        adapter: Any = self.adapter
        adapter.fill(canvas, np.unique(np.hstack(targets)), tint)
