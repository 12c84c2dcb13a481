"""Places and routes in a plane, for journeys. A place is (x, y)."""

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Canvas
from swarmcore.journeys.navigation import MARKERS_ACROSS, Navigation
from swarmcore.kernel.errors import InputError
from swarmcore.model.continuous.arrivals import PlaneZone, find_in_plane
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.spaces.continuous.floor_plan import read_plan, walkable_area
from swarmcore.spaces.routing.routes import Router
from swarmcore.spaces.scalars import shown

KEPT_PLANS = 8  # with their routers, since plans come back, as when a door swings


class PlaneNavigation(Navigation):
    previous_columns = {"x": "last_x", "y": "last_y"}

    def __init__(self, population: Population, clearance: float) -> None:
        super().__init__(population, clearance)
        self.columns = ["x", "y"]  # without `carrier`, which objects have
        self.slot_radius, self.passing_radius = 2.0, 1.0
        self._router: Callable[[Any, float], Any] = Router

    def use_router(self, router: Callable[[Any, float], Any]) -> None:
        self._router = router

    def _router_of(self, space: Any, clearance: float) -> Router:
        key, kept = ("routers", self.population.name), core_of(self.population).context.kept
        if key not in kept:
            make = self._router
            kept[key] = lru_cache(KEPT_PLANS)(lambda space: cache(partial(make, space)))
        router: Router = kept[key](space)(clearance)
        return router

    def place(self, value: Any, what: str) -> tuple[float, float]:
        try:
            x, y = map(float, () if isinstance(value, str) else value)
        except (TypeError, ValueError):
            x = y = math.nan
        if not (math.isfinite(x) and math.isfinite(y)):
            raise InputError(f"{what} is at {shown(value)}; give two finite numbers, (x, y)")
        place: tuple[float, float] | None = self.space.onto_floor((x, y))
        if place is None:
            raise InputError(
                f"{what} is at {self.describe((x, y))}, in a wall or outside the space; "
                "move it to where one can walk"
            )
        return place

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

    def place_of(self, id: int) -> Any:
        """Quicker than the general method, which matters as every timed walk asks."""
        return self.store.get(id, "x"), self.store.get(id, "y")

    def position(self, place: Any) -> tuple[float, float]:
        return float(place[0]), float(place[1])

    def route(self, target: Any) -> Any:
        return self._router_of(self.space, self.clearance).to(target)

    def route_in(self, space: Any, target: Any) -> Any:
        return _route_or_nowhere(self._router_of(space, self.clearance), target)

    def resized(self, route: Any, clearance: float) -> Any:
        if route is None or clearance == route.clearance:
            return route
        return _route_or_nowhere(self._router_of(route.space, clearance), route.target)

    def zone(self, goal: int, radius: float | None = None) -> PlaneZone:
        if radius is not None:
            return PlaneZone(self.targets[goal], radius)
        import shapely

        rings = shapely.get_rings(shapely.get_parts(self.targets[goal]))
        edges = np.vstack([np.hstack([c[:-1], c[1:]]) for c in map(shapely.get_coordinates, rings)])
        return PlaneZone(edges=edges[(edges[:, :2] != edges[:, 2:]).any(axis=1)])

    def find_arrivals(self) -> list[int]:
        return find_in_plane(self.store.population, self.zones)

    def lengths(self, route: Any, places: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(route.lengths(places))

    def slot_taker(self, goal: int, places: NDArray[Any]) -> int | None:
        slot = self.targets[goal]
        squares = ((places - slot) ** 2).sum(axis=1)
        near = np.flatnonzero(squares <= self.slot_radius**2)
        for k in near[np.argsort(squares[near], kind="stable")].tolist():
            if self.space.line_of_sight(places[k], slot):
                return int(k)
        return None

    def describe(self, place: Any) -> str:
        return f"({place[0]:.10g}, {place[1]:.10g})"

    def paint(self, canvas: Canvas, targets: list[Any], are_areas: bool, tint: str) -> None:
        if are_areas:
            canvas.polygons(targets, tint)
        else:
            canvas.markers(targets, max(self.space.size) / MARKERS_ACROSS, tint, "square")


def _route_or_nowhere(router: Router, target: Any) -> Any:
    try:
        return router.to(target)
    except InputError:
        return router.nowhere(target)
