"""What journeys ask of a space: places, routes to them, and who has arrived.

A place is (x, y) in the plane and a cell's id on cells. Callers give and get positions, which
differ from places only on a grid, where they are coordinates.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Canvas
from swarmcore.journeys.arrivals import Scan
from swarmcore.kernel.errors import InputError
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.spaces.scalars import read_whole, shown

Ids = NDArray[np.int64]


class Routes(list[Any]):
    """By goal. It is a list, so that compiled actions can read it without the GIL."""

    def __getitem__(self, goal: Any) -> Any:
        if not isinstance(goal, slice) and goal < 0:
            raise InputError(
                f"the goal is {goal}, which means none and has no route; use next_cell(me), "
                "next_point(me) or route_of(me) of the journeys, which allow for that"
            )
        return super().__getitem__(goal)


class Navigation:
    """The goals of one population. This base is for no space, where nothing has a place."""

    place_type: str | None = None  # "point" or "cell"
    joining = 0.0  # how near a free slot an agent takes it
    passing = 0.0  # how near its first slot an agent has passed an inactive waiting set
    standing = 0.0  # how near its place in a service an agent is served

    def __init__(self, population: Population) -> None:
        self.population = population
        self.lenient = False  # a place may be one that the present plan does not have
        core = core_of(population)
        scan = Scan(core.context.engine, core.data, self.place_type == "point")
        self.scan = core.transport.scan(scan, core.store)
        self.routes = Routes()

    @property
    def space(self) -> Any:
        return self.population.space

    def new_goals(self, count: int) -> int:
        """Returns the first."""
        self.routes += [None] * count
        return len(self.routes) - count

    def place(self, value: Any, what: str) -> Any:
        raise self._placeless(what)

    def area(self, value: Any, what: str) -> Any:
        if value is not None:
            raise self._placeless(what)

    def slots(self, value: Any, what: str) -> tuple[Any, ...]:
        count = len(value) if isinstance(value, list | tuple) else value
        return (None,) * read_whole(count, f"the number of slots of {what}", 1, 10**7)

    def route(self, target: Any) -> Any:
        """The ways to a place or an area."""

    def route_in(self, space: Any, target: Any) -> Any:
        """The same with another plan, which may not have the target."""
        return self.route(target)

    def mark_place(self, goal: int, place: Any, reach: float) -> None:
        """Let the scan report those with this goal who are within reach of a place."""

    def mark_area(self, goal: int, area: Any) -> None:
        """Or who are in an area."""

    def places_of(self, ids: Ids) -> NDArray[Any]:
        return np.zeros(len(ids))

    def place_of(self, id: int) -> Any:
        return self.places_of(np.array([id]))[0].tolist()

    def lengths(self, route: Any, places: NDArray[Any]) -> NDArray[np.float64]:
        return np.zeros(len(places))

    def taker(self, slot: Any, places: NDArray[Any]) -> int | None:
        """Which of those at these places takes a free slot: the nearest, and then the first."""
        return None

    def position(self, place: Any) -> Any:
        return place

    def end_of(self, route: Any, id: int) -> Any:
        """The position at which an agent's way ends."""
        is_cut_off = route.length(self.place_of(id)) == math.inf
        return None if is_cut_off else tuple(self._path(route, id)[-1].tolist())

    def _path(self, route: Any, id: int) -> Any:
        return route.path(self.population.get(id).position)

    def describe(self, place: Any) -> str:
        return str(self.position(place))

    def paint(self, canvas: Canvas, places: list[Any], are_areas: bool, tint: str) -> None:
        """Tint some places, or areas, on the floor."""

    def _placeless(self, what: str) -> InputError:
        return InputError(
            f"{what} has a place, which needs a plane, a grid or a graph, but "
            f"{self.population.name!r} is in {self.space or 'no space'}; use add_stage()"
        )

    def _listed(self, value: Any, what: str) -> tuple[Any, ...]:
        if not np.iterable(value) or not (places := tuple(self.place(v, what) for v in value)):
            raise InputError(f"{what} is given {shown(value)}; give a list of one or more places")
        return places
