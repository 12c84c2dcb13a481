"""What journeys ask of a space: places, routes to them, and who has arrived.

A place is (x, y) in the plane and a cell's id on cells. Callers give and get positions, which
differ from places only on a grid, where they are coordinates.
"""

import math
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.journeys.hops import Moves
from swarmcore.journeys.scan import Scan
from swarmcore.kernel.errors import InputError
from swarmcore.model.population import Population
from swarmcore.spaces.cells import CellSpace
from swarmcore.spaces.plan import read_plan, walkable_area
from swarmcore.spaces.scalars import read_whole, shown

if TYPE_CHECKING:
    from swarmcore.spaces.routes import Router

Ids = NDArray[np.int64]
KEPT_ROUTERS = 8  # for plans that come back, as when a door swings


class Routes(list[Any]):
    """By goal. It is a list, so that compiled actions can read it without the GIL."""

    def __getitem__(self, goal: Any) -> Any:
        if not isinstance(goal, slice) and goal < 0:
            raise InputError(
                f"the goal is {goal}, which means none and has no route; use next_cell(me), "
                "next_point(me) or route_of(me) of the journeys, which allow for that"
            )
        return super().__getitem__(goal)


class Terrain:
    """The goals of one population. This base is for no space, where nothing has a place."""

    has_places = False
    joining = 0.0  # how near a free slot an agent takes it
    passing = 0.0  # how near its first slot an agent has passed an inactive waiting set
    standing = 0.0  # how near its place in a service an agent is served

    def __init__(self, population: Population) -> None:
        self.population = population
        self.lenient = False  # a place may be one that the present plan does not have
        scan = Scan(population._stage.engine, population._cohort, isinstance(self, Plane))
        self.scan = population._border.scan(scan, population._roster)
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

    def _placeless(self, what: str) -> InputError:
        return InputError(
            f"{what} has a place, which needs a plane, a grid or a graph, but "
            f"{self.population.name!r} is in {self.space or 'no space'}; use add_stage()"
        )

    def _listed(self, value: Any, what: str) -> tuple[Any, ...]:
        if not np.iterable(value) or not (places := tuple(self.place(v, what) for v in value)):
            raise InputError(f"{what} is given {shown(value)}; give a list of one or more places")
        return places


class Plane(Terrain):
    has_places, joining, passing = True, 2.0, 1.0

    def __init__(self, population: Population, clearance: float) -> None:
        super().__init__(population)
        self.clearance = self.standing = clearance

    def _router_of(self, space: Any) -> "Router":
        from swarmcore.spaces.routes import Router

        key, kept = ("routers", self.population.name), self.population._stage.kept
        if key not in kept:
            kept[key] = lru_cache(KEPT_ROUTERS)(Router)
        router: Router = kept[key](space, self.clearance)
        return router

    def place(self, value: Any, what: str) -> tuple[float, float]:
        try:
            x, y = map(float, () if isinstance(value, str) else value)
        except (TypeError, ValueError):
            x = y = math.nan
        if not (math.isfinite(x) and math.isfinite(y)):
            raise InputError(f"{what} is at {shown(value)}; give two finite numbers, (x, y)")
        if not self.space.contains((x, y)):
            raise InputError(
                f"{what} is at {self.describe((x, y))}, in a wall or outside the space; "
                "move it to where one can walk"
            )
        return x, y

    def area(self, value: Any, what: str) -> Any:
        import shapely

        try:
            if isinstance(value, str):
                return read_plan(value)
            shape: Any = value if isinstance(value, shapely.Geometry) else shapely.Polygon(value)
            return walkable_area([shape])
        except InputError as error:
            raise InputError(f"{what}: {str(error).replace('the plan', 'its area')}") from None
        except (TypeError, ValueError, shapely.errors.ShapelyError):
            raise InputError(
                f"the area of {what} is {shown(value)}; give a polygon, its WKT, or its corners"
            ) from None

    def slots(self, value: Any, what: str) -> tuple[Any, ...]:
        return self._listed(value, what)

    def route(self, target: Any) -> Any:
        if self.lenient:
            return self.route_in(self.space, target)
        return self._router_of(self.space).to(target)

    def route_in(self, space: Any, target: Any) -> Any:
        router = self._router_of(space)
        try:
            return router.to(target)
        except InputError:
            return router.nowhere(target)

    def mark_place(self, goal: int, place: Any, reach: float) -> None:
        self.scan.mark_disc(goal, place[0], place[1], reach)

    def mark_area(self, goal: int, area: Any) -> None:
        import shapely

        rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(area)))
        edges = np.vstack([np.hstack([ring[:-1], ring[1:]]) for ring in rings])
        self.scan.mark_area(goal, edges[(edges[:, :2] != edges[:, 2:]).any(axis=1)])

    def places_of(self, ids: Ids) -> NDArray[Any]:
        places = np.empty((len(ids), 2))
        places[:, 0], places[:, 1] = self.scan.read(ids, "x"), self.scan.read(ids, "y")
        return places

    def place_of(self, id: int) -> Any:
        get = self.population._roster.get
        return get(id, "x"), get(id, "y")

    def lengths(self, route: Any, places: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(route.lengths(places))

    def taker(self, slot: Any, places: NDArray[Any]) -> int | None:
        squares = ((places - slot) ** 2).sum(axis=1)
        near = np.flatnonzero(squares <= self.joining**2)
        for k in near[np.argsort(squares[near], kind="stable")].tolist():
            if self.space.line_of_sight(places[k], slot):
                return int(k)
        return None

    def describe(self, place: Any) -> str:
        return f"({place[0]:.10g}, {place[1]:.10g})"


class CellRoute:
    """The shortest ways to some cells, in hops. A cell is its id or, on a grid, coordinates."""

    def __init__(self, terrain: "Cells", targets: tuple[int, ...]) -> None:
        self._terrain = terrain
        #: By cell id; -1 where there is no way.
        self.hops = terrain.moves.hops_to(targets)
        self.hops.flags.writeable = False

    def length(self, cell: Any) -> float:
        """Infinite if there is no way."""
        hops = self.hops[self._terrain.cell(cell, "the start")]
        return float(hops) if hops >= 0 else math.inf

    def next(self, cell: Any) -> int:
        """The id of the next cell; the same one at the end, or if there is no way."""
        here = self._terrain.cell(cell, "the start")
        if self.hops[here] <= 0:
            return here
        return next(
            c for c in self._terrain.moves.after(here) if 0 <= self.hops[c] < self.hops[here]
        )

    def path(self, cell: Any) -> list[int]:
        """The ids of the cells from this one to the end; none if there is no way."""
        path = [self._terrain.cell(cell, "the start")]
        while self.hops[path[-1]] > 0:
            path.append(self.next(path[-1]))
        return path if self.hops[path[-1]] == 0 else []


class Cells(Terrain):
    has_places = True

    def __init__(self, population: Population) -> None:
        super().__init__(population)
        self.blocked = self.space.blocked.ravel()
        self.known: dict[tuple[int, ...], CellRoute] = {}
        self.most_known = max(16, 2**25 // len(self.space))  # steering may ask for any number

    @cached_property
    def moves(self) -> Moves:
        return Moves(self.population._cohort.habitat)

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


def terrain_of(population: Population, clearance: float) -> Terrain:
    if isinstance(population.space, CellSpace):
        return Cells(population)
    if population.space is not None and population.space.dims == 2:
        return Plane(population, clearance)
    return Terrain(population)
