"""Places and routes on a grid or a graph, for journeys. A place is a cell's id."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Canvas
from swarmcore.journeys.cell_route import CellRoute
from swarmcore.journeys.navigation import Ids, Navigation
from swarmcore.kernel.errors import InputError
from swarmcore.model.cells.hops import Moves
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.spaces.scalars import read_whole


class CellNavigation(Navigation):
    place_type = "cell"

    def __init__(self, population: Population) -> None:
        super().__init__(population)
        self.blocked = self.space.blocked.ravel()
        self.known: dict[tuple[int, ...], CellRoute] = {}
        self.most_known = max(16, 2**25 // len(self.space))  # steering may ask for any number

    @cached_property
    def moves(self) -> Moves:
        return Moves(core_of(self.population).data.index)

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
        return tuple(sorted(self._listed([value] if is_one else value, what)))

    def slots(self, value: Any, what: str) -> tuple[Any, ...]:
        return self._listed(value, what)

    def route(self, target: Any) -> CellRoute:
        cells = target if isinstance(target, tuple) else (target,)
        if cells not in self.known:
            if len(self.known) >= self.most_known:
                del self.known[next(iter(self.known))]
            self.known[cells] = CellRoute(self, cells)
        return self.known[cells]

    def mark_place(self, goal: int, place: Any, reach: float) -> None:
        self.scan.mark_cells(goal, self.routes[goal].hops, reach)

    def mark_area(self, goal: int, area: Any) -> None:
        self.mark_place(goal, area, 0)

    def places_of(self, ids: Ids) -> NDArray[Any]:
        return self.scan.read(ids, "location_id")

    def lengths(self, route: Any, places: NDArray[Any]) -> NDArray[np.float64]:
        return np.where(route.hops[places] < 0, np.inf, route.hops[places])

    def taker(self, slot: Any, places: NDArray[Any]) -> int | None:
        return next(iter(np.flatnonzero(places == slot).tolist()), None)

    def position(self, place: Any) -> Any:
        return self.space.coordinates(int(place)) if self.space.dims else int(place)

    def end_of(self, route: Any, id: int) -> Any:
        return self.position(path[-1]) if (path := self._path(route, id)) else None

    def describe(self, place: Any) -> str:
        return f"cell {self.position(place)}"

    def paint(self, canvas: Canvas, places: list[Any], are_areas: bool, tint: str) -> None:
        adapter: Any = core_of(self.population).adapter
        adapter.fill(canvas, np.unique(np.hstack(places)), tint)
