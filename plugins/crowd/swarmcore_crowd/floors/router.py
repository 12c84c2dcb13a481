"""Routes by time through all levels, for one clearance and one state of the doors and stairs.

Each level has a router of its own, which equal storeys share. Dijkstra's search over the crossings
between levels gives the rest of the way from each.
"""

import functools
import heapq
import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import shapely

import swarmcore as sc
from swarmcore_crowd.floors.crossings import crossings_of
from swarmcore_crowd.floors.levels import Edge, Flight, Floats
from swarmcore_crowd.floors.sheet import BARRIER, Sheet, shifted
from swarmcore_crowd.floors.sheet_route import SheetRoute

KEPT_ROUTERS = 512
KEPT_ROUTES = 256
DIGITS = 9  # of a level's coordinates; shifting it has changed the later ones
ON_WALL = 1e-7  # m
OVERHANG = 1.0  # m; see _with_room_at_ends
SLACK = 0.5  # m; see _onward


class Leg(NamedTuple):
    """A way over one level: to the target, or to a seam."""

    level: int
    route: Any  # in the drawing's coordinates
    weight: float  # on its length
    rest: float  # of the way, from its end
    edge: Edge | None  # at which it leaves the level
    crossing: int = -1  # the number of that
    #: On a half landing: the point on the sheet round which it turns, and the distance from there
    #: to the far end of the edge. That is negative for a turn to the right.
    turn: tuple[float, float, float] | None = None


class SheetRouters:
    """Makes a router for a space and a clearance, as `sc.Router` does."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.level_router = functools.lru_cache(KEPT_ROUTERS)(_router_of)
        self.level_plans = functools.lru_cache(2)(self._level_plans)

    def __call__(self, space: sc.ContinuousSpace, clearance: float) -> "SheetRouter":
        return SheetRouter(self, space, clearance)

    def _level_plans(self, space: sc.ContinuousSpace) -> dict[int, bytes]:
        """As WKB in the drawing's coordinates, and so alike for storeys that are."""
        parts = shapely.get_parts(space.plan)
        numbers, _ = self.sheet.locate(shapely.bounds(parts)[:, :2])
        found = defaultdict(list)
        for number, part in zip(numbers.tolist(), parts, strict=True):
            part = shifted(part, -self.sheet.shifts[number])
            if flight := self.sheet.levels[number].flight:
                part = _with_room_at_ends(flight)
            found[number].append(shapely.transform(part, lambda xy: xy.round(DIGITS) + 0))
        return {k: shapely.normalize(shapely.multipolygons(own)).wkb for k, own in found.items()}


def _with_room_at_ends(flight: Flight) -> Any:
    """Its ends are no walls, so a body fits on a flight that is shorter than it is wide."""
    (a, b), (c, d) = flight.bottom, flight.top
    below, above = OVERHANG * flight.bottom.outward, OVERHANG * flight.top.outward
    return shapely.Polygon([a, a + below, b + below, b, c, c + above, d + above, d])


def _router_of(plan: bytes, clearance: float) -> sc.Router:
    """The plan is a little larger, so that whoever stands on a wall is in it despite rounding."""
    return sc.Router(shapely.from_wkb(plan).buffer(ON_WALL, join_style="mitre"), clearance)


class SheetRouter:
    def __init__(self, routers: SheetRouters, space: sc.ContinuousSpace, clearance: float) -> None:
        self._sheet, self.space, self.clearance = routers.sheet, space, clearance
        self._routers = {
            number: routers.level_router(plan, round(clearance, 6))
            for number, plan in routers.level_plans(space).items()
        }
        self.to = functools.lru_cache(KEPT_ROUTES)(self._to)
        every = crossings_of(self._sheet, space.plan)
        self._crossings = {k: each for k, each in enumerate(every) if each.admits(clearance)}
        self._leaving, self._entering = defaultdict(list), defaultdict(list)  # by level
        self._routes, self._landing_points = {}, {}  # by crossing
        for k, crossing in self._crossings.items():
            edge = crossing.edge.inset(clearance)
            self._leaving[crossing.start].append(k)
            self._entering[crossing.end].append(k)
            self._routes[k] = self._routers[crossing.start].to(edge.strip(0, BARRIER))
            points = np.array([edge.a, edge.middle, edge.b])
            self._landing_points[k] = points + 1.1 * BARRIER * edge.outward
        #: For each crossing, the others that lead to its level, and how far it is from them.
        self._before = {
            k: [
                (other, crossing.weight * _onward(self._routes[k], self._landing_points[other]))
                for other in self._entering[crossing.start]
                if other != k ^ 1
            ]
            for k, crossing in self._crossings.items()
        }

    def nowhere(self, target: Any) -> SheetRoute:
        return SheetRoute(target, self.space, self.clearance, self._sheet.map, [])

    def _to(self, target: Any) -> SheetRoute:
        is_point = isinstance(target, tuple)
        inside = target if is_point else target.representative_point().coords[0]
        [level], [point] = self._sheet.locate(inside)
        if level not in self._routers:
            raise sc.InputError(f"{self._sheet.levels[level].name!r} has no floor left")
        own = tuple(point.tolist()) if is_point else shifted(target, -self._sheet.shifts[level])
        last = Leg(int(level), self._routers[level].to(own), 1, 0, None)
        legs = defaultdict(list, {last.level: [last]})
        for k, rest in self._rests(last).items():
            crossing = self._crossings[k]
            before = crossing.edge.middle - 1.1 * BARRIER * crossing.edge.outward
            others = (
                leg.weight * leg.route.length(before) + leg.rest for leg in legs[crossing.start]
            )
            if rest < min(others, default=math.inf) + crossing.edge.length:  # or it is never best
                leg = Leg(crossing.start, self._routes[k], crossing.weight, rest, crossing.edge)
                legs[crossing.start].append(leg._replace(crossing=k, turn=self._turn_to(k)))
        ordered = [leg for number in sorted(legs) for leg in legs[number]]
        return SheetRoute(target, self.space, self.clearance, self._sheet.map, ordered)

    def _turn_to(self, k: int) -> tuple[float, float, float] | None:
        crossing = self._crossings[k]
        level, edge = self._sheet.levels[crossing.start], crossing.edge
        if level.kind != "landing" or not self._before[k]:
            return None
        other = self._crossings[self._before[k][0][0]].edge
        turns_right = (edge.middle - other.middle) @ edge.along > 0
        near, far = edge if turns_right else edge.reversed()
        centre = (near + min(other, key=lambda end: math.dist(end, near))) / 2
        x, y = centre + level.shift
        return x, y, math.dist(centre, far) * (-1 if turns_right else 1)

    def _rests(self, last: Leg) -> dict[int, float]:
        """The way that is left after each crossing that has one, from the shortest."""
        queue = [
            (_onward(last.route, self._landing_points[k]), k) for k in self._entering[last.level]
        ]
        heapq.heapify(queue)
        found: dict[int, float] = {}
        while queue and queue[0][0] < math.inf:
            rest, k = heapq.heappop(queue)
            if k not in found:
                found[k] = rest
                for other, length in self._before[k]:
                    heapq.heappush(queue, (rest + length, other))
        return found


def _onward(route: Any, points: Floats) -> float:
    """The length of a route from the ends and the middle of a seam, as one number.

    It is on the long side, so that whoever has crossed ranks before those who have yet to.
    """
    lengths = route.lengths(points)
    finite = lengths[np.isfinite(lengths)]
    return float(min(finite.max(), lengths[1] + SLACK)) if len(finite) else math.inf
