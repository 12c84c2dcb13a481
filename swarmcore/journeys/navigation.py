"""What journeys ask of a space: places, routes to them, and who has arrived.

A *target* is a place or an area. A *goal* is the number under which the route to a target is kept,
and a traveller's column `goal` says which it follows. A goal may have a *zone*, in which its
travellers have arrived. Users give and get *positions*, which differ from places only on a grid:
there a position is coordinates, and a place is a cell's id.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Canvas
from swarmcore.journeys.traveller_table import TravellerTable
from swarmcore.kernel.errors import InputError
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.spaces.scalars import read_whole, shown

Ids = NDArray[np.int64]
MARKERS_ACROSS = 40  # this many painted places would span the longer side of the space


class Routes(list[Any]):
    """By goal. It is a list, so that compiled actions can read it without the GIL."""

    def __getitem__(self, goal: Any) -> Any:
        if not isinstance(goal, slice) and goal < 0:
            raise InputError(
                f"the goal is {goal}, which means none and has no route; use next_cell(me), "
                "next_point(me) or route_of(me) of the journeys, which allow for that"
            )
        return super().__getitem__(goal)


class DirectRoute:
    """Leads without a bend to the nearest of some places."""

    def __init__(self, distance: Callable[[Any, Any], float], ends: list[Any]) -> None:
        self._distance, self._ends = distance, ends

    def length(self, place: Any) -> float:
        return min(self._distance(place, end) for end in self._ends)

    def next_point(self, place: Any) -> Any:
        return min(self._ends, key=lambda end: self._distance(place, end))

    def path(self, place: Any) -> list[Any]:
        return [place, self.next_point(place)]


class Navigation:
    """The goals of one population. As it stands, it suits any space without obstacles."""

    #: Float columns, each with the one that takes a copy of it when an agent begins a stage.
    previous_columns: ClassVar[dict[str, str]] = {}

    def __init__(self, population: Population, clearance: float) -> None:
        core = core_of(population)
        self.population, self.adapter, self.store = population, core.adapter, core.store
        self.columns = list(core.data.columns("place"))
        self.clearance = clearance  # how near an agent must be, to stand on a place
        self.slot_radius = clearance  # how near, to take a free slot
        self.passing_radius = clearance  # how near, to have passed an inactive waiting set
        self.restoring = False  # while it is, a target may be one that the floor plan has shut
        self.routes = Routes()
        #: The column with each agent's own clearance, if they do not all have the same.
        self.clearance_column: str | None = None
        self._routes_by_clearance: dict[float, Routes] = {}  # those other than `clearance`
        self.targets: list[Any] = []  # by goal, like the routes
        self.zones: list[Any] = []  # also by goal, up to the last that has been given one
        local = TravellerTable(core.context.engine, core.data, self)
        self.travellers = core.transport.traveller_table(local, core.store)

    @property
    def space(self) -> Any:
        return self.population.space

    # Places. `what` names their stage in errors.

    def place(self, value: Any, what: str) -> Any:
        try:
            place = self.adapter.place(value)
            shape = (len(self.columns),) if len(self.columns) > 1 else ()
            if np.shape(place) == shape and np.isfinite(place).all():
                return tuple(place) if shape else place
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} is at {shown(value)}: {error}") from None
        raise InputError(f"{what} is at {shown(value)}; give one place, with {self.columns}")

    def places(self, values: Any, what: str) -> tuple[Any, ...]:
        if not np.iterable(values) or not (places := tuple(self.place(v, what) for v in values)):
            raise InputError(f"{what} is given {shown(values)}; give a list of one or more places")
        return places

    def slots(self, values: Any, what: str) -> tuple[Any, ...]:
        return self.places(values, what)

    def area(self, value: Any, what: str) -> Any:
        return list(self.places(value, what))

    def position(self, place: Any) -> Any:
        return place

    def describe(self, place: Any) -> str:
        return str(self.position(place))

    def place_of(self, id: int) -> Any:
        parts = [self.store.get(id, name) for name in self.columns]
        return parts[0] if len(parts) == 1 else tuple(parts)

    def places_of(self, ids: Ids) -> NDArray[Any]:
        parts = [self.travellers.read(ids, name) for name in self.columns]
        return parts[0] if len(parts) == 1 else np.column_stack(parts)

    def paint(self, canvas: Canvas, targets: list[Any], are_areas: bool, tint: str) -> None:
        parts = (np.concatenate(targets) if are_areas else np.array(targets)).T
        points = self.adapter.points(dict(zip(self.columns, np.atleast_2d(parts), strict=True)))
        left, bottom, right, top = self.adapter.bounds()
        size = max(right - left, top - bottom) / MARKERS_ACROSS
        canvas.markers(np.column_stack(points), size, tint, "square")

    # Routes

    def use_router(self, router: Callable[[Any, float], Any]) -> None:
        raise self._wrong_space("a router needs a plane", "leave it out")

    def distance(self, start: Any, end: Any) -> float:
        """The length of a walk, for the default routes. It is infinite if there is no way."""
        return float(np.linalg.norm(self.adapter.offsets(start, np.transpose([end]))))

    def route(self, target: Any) -> Any:
        """An object with `length`, `next_point` and `path`, each of the place to start from."""
        return DirectRoute(self.distance, target if isinstance(target, list) else [target])

    def route_in(self, space: Any, target: Any) -> Any:
        """The route in another floor plan. If that has shut the target, it leads nowhere."""
        return self.route(target)

    def lengths(self, route: Any, places: NDArray[Any]) -> NDArray[np.float64]:
        starts = map(tuple, places.tolist()) if places.ndim > 1 else places.tolist()
        return np.array([route.length(start) for start in starts], float)

    def resized(self, route: Any, clearance: float) -> Any:
        """The route to the same target for another clearance. It may be None."""
        return route

    def routes_for(self, clearance: float) -> Routes:
        """Like `routes`, and from now on kept up to date with it."""
        if clearance == self.clearance:
            return self.routes
        if clearance not in self._routes_by_clearance:
            routes = Routes(self.resized(route, clearance) for route in self.routes)
            self._routes_by_clearance[clearance] = routes
        return self._routes_by_clearance[clearance]

    def own_route(self, id: int, route: Any) -> Any:
        """The route to the same target that suits one agent."""
        column = self.clearance_column
        return route if column is None else self.resized(route, self.store.get(id, column))

    def own_lengths(self, ids: Ids, route: Any, places: NDArray[Any]) -> NDArray[np.float64]:
        """For each of these agents at its place, the length of its `own_route`."""
        if self.clearance_column is None:
            return self.lengths(route, places)
        clearances, lengths = self.travellers.read(ids, self.clearance_column), np.empty(len(ids))
        for clearance in np.unique(clearances).tolist():
            alike = clearances == clearance
            lengths[alike] = self.lengths(self.resized(route, clearance), places[alike])
        return lengths

    def next_point(self, route: Any, me: Any) -> Any:
        here = me.position
        return here if route is None or route.length(here) == math.inf else route.next_point(here)

    def next_cell(self, route: Any, me: Any) -> int:
        raise self._wrong_space("next_cell() needs a grid or a graph", "use next_point()")

    def _wrong_space(self, rule: str, remedy: str) -> InputError:
        where = self.space or "no space"
        return InputError(f"{rule}, but {self.population.name!r} is in {where}; {remedy}")

    # Arriving

    def zone(self, goal: int, radius: float | None = None) -> Any:
        """For `find_arrivals`: the zone within a radius of a goal's place, or else of its area."""
        return self.clearance if radius is None else radius

    def find_arrivals(self) -> list[int]:
        """The ids of the agents in this process who are in the zones of their goals."""
        ids, goals, *parts = map(self.store.local.read, ["id", "goal", *self.columns])
        places, found = parts[0] if len(parts) == 1 else np.column_stack(parts), []
        for goal in np.unique(goals[(goals >= 0) & (goals < len(self.zones))]).tolist():
            if self.zones[goal] is not None:
                lengths = self.lengths(self.routes[goal], places[goals == goal])
                found += ids[goals == goal][lengths <= self.zones[goal]].tolist()
        return found

    def slot_taker(self, goal: int, places: NDArray[Any]) -> int | None:
        """Which of the agents at these places takes a slot: the nearest, and then the first."""
        lengths = self.lengths(self.routes[goal], places)
        return int(lengths.argmin()) if (lengths <= self.slot_radius).any() else None

    # Goals, which are the same in every space

    def add_goals(self, targets: Iterable[Any]) -> int:
        """Returns the first of the new goals. If a route cannot be made, none is added."""
        first, targets = len(self.routes), list(targets)
        find = self.route_or_nowhere if self.restoring else self.route
        self.routes += [None if target is None else find(target) for target in targets]
        self.targets += targets
        for clearance, routes in self._routes_by_clearance.items():
            routes += [self.resized(route, clearance) for route in self.routes[first:]]
        return first

    def set_goal(self, goal: int, target: Any, route: Any) -> None:
        self.targets[goal], self.routes[goal] = target, route
        for clearance, routes in self._routes_by_clearance.items():
            routes[goal] = self.resized(route, clearance)

    def reroute(self) -> None:
        """After the floor plan has been replaced."""
        for goal, target in enumerate(self.targets):
            self.set_goal(goal, target, self.route_or_nowhere(target))

    def set_zone(self, goal: int, zone: Any) -> None:
        self.zones += [None] * (goal + 1 - len(self.zones))
        self.zones[goal] = zone

    def route_or_nowhere(self, target: Any) -> Any:
        return None if target is None else self.route_in(self.space, target)


class NoNavigation(Navigation):
    """For a population whose space offers none, so that no stage has a place."""

    def place(self, value: Any, what: str) -> Any:
        rule = f"{what} has a place, which needs a space with routes, such as a plane or a grid"
        raise self._wrong_space(rule, "use add_stage()")

    def slots(self, values: Any, what: str) -> tuple[Any, ...]:
        count = len(values) if isinstance(values, list | tuple) else values
        return (None,) * read_whole(count, f"the number of slots of {what}", 1, 10**7)

    def area(self, value: Any, what: str) -> Any:
        return None if value is None else self.place(value, what)

    def places_of(self, ids: Ids) -> NDArray[Any]:
        return np.zeros(len(ids))

    def next_point(self, route: Any, me: Any) -> Any:
        raise self._wrong_space("next_point() needs a space with routes", "use a plane")

    def find_arrivals(self) -> list[int]:
        return []
