"""Keeps the quickest ways to people's goals up to date, as the crowd moves.

About once a second it notes where everybody is. The last few of these samples, and the zones, give
the price of each part of the floor. For each goal it then finds the travel times at those prices,
as far as the people who head there.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore_crowd.gaps import find_gaps, is_step_free
from swarmcore_crowd.models import walker_constants
from swarmcore_crowd.wall_grid import segments_of
from swarmcore_crowd.wayfinding.lattice import Lattice
from swarmcore_crowd.wayfinding.prices import Prices
from swarmcore_crowd.wayfinding.travel_times import Detours, TravelTimes

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

PERIOD = 1.0  # s between samples
SAMPLES = 2  # that are averaged, so that people do not swing between two ways
NODES_A_PERIOD = 300_000  # an update that settles more is followed by a longer pause
NODES_ON_FLOORS, LONGEST_PAUSE = 20_000, 9  # likewise with floors, up to so many periods
MAX_GOALS = 64  # the goals that fewer people head for have no detours
AT_GOAL = 0.8  # m; marching starts from the nodes that are so near a goal
STREAM_LENGTH = 40.0  # m before a corner, in which people count as its stream
LEAST_STREAM = 1.0  # m; narrower streams do not raise the price of a corner
NO_DETOUR = 2.0  # m; those so near their goal need none

Nodes = NDArray[np.int32]
Floats = NDArray[np.float64]
Sample = tuple[Nodes, Nodes]  # of those who walk, and of those who stand


class Way(NamedTuple):
    """The detours to one goal, for bodies that fit through the same gaps."""

    goal: int
    point: tuple[float, float] | None  # where the goal was; None for an area, which never moves
    clearance: float  # the least among those bodies


class Wayfinder:
    def __init__(self, crowd: "Crowd") -> None:
        self._crowd = crowd
        self.reset()

    def reset(self) -> None:
        """Start afresh, as after a change of the floor or the zones."""
        self._due = 0.0
        self._samples: list[Sample] = []
        self._corners: tuple[Nodes, Floats] = np.empty(0, np.int32), np.empty(0)
        self._prices: Prices | None = None
        self._lattices: dict[float, Lattice] = {}  # by clearance
        #: By how many gaps are shut, and whether steps are.
        self._by_gaps: dict[tuple[int, bool], Lattice] = {}
        self._detours: dict[Way, Detours] = {}
        self.publish()

    def after_step(self) -> None:
        if self._crowd.now >= self._due:
            self._update()

    def before_step(self) -> None:
        """Drop the ways to goals that have moved, such as the end of a queue."""
        routes = self._crowd.journeys.routes if self._moving else []
        if moved := [way for way in self._moving if _point_of(routes[way.goal]) != way.point]:
            self._detours = {way: each for way, each in self._detours.items() if way not in moved}
            self.publish()

    def _update(self) -> None:
        crowd, people = self._crowd, self._crowd.people
        self._due = crowd.now + PERIOD - 1e-6
        if not people.count("takes_detours"):
            if self._samples:
                self.reset()
            return
        points, remaining = np.asarray(people.positions), np.asarray(people["remaining"])
        stands = (remaining == np.inf) | (np.asarray(people["stays"]) & (remaining < AT_GOAL))
        nodes = self._lattice(0).nodes_near(points)
        self._add_sample((nodes[~stands], nodes[stands]))
        self._set_corners(*self._streams(points, ~stands))
        old, self._detours = self._detours, {}
        if self._present_prices().crowded or len(self._corners[0]) or crowd.building.zones:
            needs = np.asarray(people["takes_detours"]) & (remaining > NO_DETOUR) & ~stands
            needs &= crowd.sheet.locate(points)[0] < len(crowd.sheet.floors)
            for way, who in self._ways_of(np.flatnonzero(needs)):
                detours = self._detours[way] = old.get(way) or self._new_detours(way)
                self._march(detours, math.inf, self._lattice(way.clearance).nodes_near(points[who]))
        settled = sum(each.priced.settled for each in self._detours.values())
        pauses = settled // NODES_A_PERIOD
        if crowd.sheet.has_floors:  # their queues last for minutes
            pauses = max(pauses, min(settled // NODES_ON_FLOORS, LONGEST_PAUSE))
        self._due += PERIOD * pauses
        self.publish()

    def _present_prices(self) -> Prices:
        if self._prices is None:
            constants = walker_constants.FITTED
            self._prices = Prices(
                self._lattice(0), constants.free_density, constants.crowd_price, SAMPLES
            )
            if (zones := self._crowd.rules.zones) is not None:
                self._prices.add_zones(zones)
        return self._prices

    def _add_sample(self, sample: Sample) -> None:
        self._samples.append(sample)
        changes = [(sample, 1)]
        if len(self._samples) > SAMPLES:
            changes.append((self._samples.pop(0), -1))
        for (walking, standing), sign in changes:
            self._present_prices().add_people(walking, sign)
            self._present_prices().add_people(standing, sign * walker_constants.STANDING_WEIGHT)

    def _streams(self, points: Floats, walks: NDArray[np.bool_]) -> tuple[Nodes, Floats]:
        """The corners for which people head, and the width of the stream to each."""
        people = self._crowd.people
        aims = np.column_stack([np.asarray(people[name]) for name in ("aim_x", "aim_y")])
        distances = np.hypot(*(aims - points).T)
        coming = walks & (np.asarray(people["beyond"]) > 0) & (distances < STREAM_LENGTH)
        nodes, which = np.unique(self._lattice(0).nodes_near(aims[coming]), return_inverse=True)
        widths = walker_constants.FITTED.stream_width * np.bincount(
            which, 1 / (distances[coming] + STREAM_LENGTH / 4)
        )
        return nodes[widths > LEAST_STREAM], np.asarray(widths[widths > LEAST_STREAM], float)

    def _set_corners(self, nodes: Nodes, widths: Floats) -> None:
        self._corners = nodes, widths
        self._present_prices().set_corners(nodes, widths, walker_constants.FITTED.corner_power)

    def _ways_of(self, who: NDArray[np.intp]) -> list[tuple[Way, NDArray[np.intp]]]:
        """The ways that most of these people take, each with its people."""
        people, routes = self._crowd.people, self._crowd.journeys.routes
        goals, clearances = (np.asarray(people[name])[who] for name in ("goal", "clearance"))
        sizes = np.unique(clearances).tolist()
        least = {self._lattice(size): size for size in reversed(sizes)}
        ways: dict[Way, list[NDArray[np.intp]]] = {}
        for size in sizes:
            for goal in np.unique(goals[(clearances == size) & (goals >= 0)]).tolist():
                way = Way(goal, _point_of(routes[goal]), least[self._lattice(size)])
                ways.setdefault(way, []).append(who[(clearances == size) & (goals == goal)])
        counts = Counter({way: sum(map(len, groups)) for way, groups in ways.items()})
        return [(way, np.concatenate(ways[way])) for way, _ in counts.most_common(MAX_GOALS)]

    def _lattice(self, clearance: float) -> Lattice:
        if clearance not in self._lattices:
            plan = self._crowd.space.plan
            assert plan is not None
            shut = find_gaps(plan, 2 * clearance) if clearance else np.empty((0, 4))
            if (key := (len(shut), is_step_free(clearance))) not in self._by_gaps:
                barriers = np.concatenate([segments_of(plan), shut])
                self._by_gaps[key] = Lattice(plan.bounds, barriers)
            self._lattices[clearance] = self._by_gaps[key]
        return self._lattices[clearance]

    def _new_detours(self, way: Way) -> Detours:
        import shapely

        journeys, lattice = self._crowd.journeys, self._lattice(way.clearance)
        route = journeys.route_to(way.point or journeys.routes[way.goal].target, way.clearance)
        reach = AT_GOAL * lattice.spacing / 0.4
        found = []
        for end, rest, least in self._ends_of(
            route, shapely.Point(way.point) if way.point else None
        ):
            boxes = shapely.bounds(shapely.get_parts(end)) + np.array([-1, -1, 1, 1]) * reach
            nodes, places = map(np.concatenate, zip(*map(lattice.nodes_within, boxes), strict=True))
            lengths = route.lengths(places) - rest
            is_end = (lengths >= 0) & (lengths <= reach)
            found.append((nodes[is_end], lengths[is_end], np.full(is_end.sum(), rest - least)))
        nodes, lengths, rests = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(rests, kind="stable")
        ends = nodes[order], lengths[order], rests[order]
        return Detours(TravelTimes(lattice, *ends), TravelTimes(lattice, *ends))

    def _ends_of(self, route: Any, point: Any) -> Iterator[tuple[Any, float, float]]:
        """Where a route ends or leaves a floor, the rest of it, and the least rest there."""
        yield route.target if point is None else point, 0, 0
        sheet, least = self._crowd.sheet, dict[int, float]()
        for leg in route.legs if sheet.has_floors else ():
            least.setdefault(leg.level, leg.rest)
            if leg.edge and leg.level < len(sheet.floors):
                edge = leg.edge.moved(sheet.shifts[leg.level])
                # If part of a flight's width leads elsewhere, a detour would crowd into the rest.
                before = np.array(edge.inset(route.clearance)) - 0.02 * edge.outward
                if (route.crossings_ahead(before)[0] == leg.crossing).all():
                    yield edge.strip(0, 0.01), leg.rest, least[leg.level]

    def _march(self, detours: Detours, limit: float, wanted: Nodes | None = None) -> None:
        detours.priced.march(self._present_prices(), limit, wanted)
        needed = 1.1 * self._crowd.building.max_pace * detours.priced.limit + 1
        if detours.plain.limit < needed:
            detours.plain.march(None, 1.5 * needed)
        constants = walker_constants.FITTED
        detours.weigh(
            self._present_prices(),
            constants.least_saving,
            constants.base_delay,
            constants.corner_worth,
        )

    def publish(self) -> None:
        """Hand the detours to the turns, for each clearance in the crowd."""
        crowd = self._crowd
        self._moving = [way for way in self._detours if way.point]
        by_clearance = []
        for clearance in crowd.rules.clearances:
            by_goal = {
                way.goal: detours
                for way, detours in self._detours.items()
                if self._lattice(way.clearance) is self._lattice(clearance)
            }
            by_clearance.append([by_goal.get(goal) for goal in range(max(by_goal, default=-1) + 1)])
        crowd.rules.set_detours(by_clearance)

    def state(self) -> dict[str, Any]:
        ways = [(*way, each.priced.limit) for way, each in self._detours.items()]
        return {
            "due": self._due,
            "samples": list(self._samples),
            "corners": self._corners,
            "ways": ways,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.reset()
        self._due = state["due"]
        for sample in state["samples"]:
            self._add_sample(sample)
        if self._samples:
            self._set_corners(*state["corners"])
        for goal, point, clearance, limit in state["ways"]:
            way = Way(goal, point, clearance)
            self._detours[way] = self._new_detours(way)
            self._march(self._detours[way], limit)
        self.publish()


def _point_of(route: Any) -> tuple[float, float] | None:
    target = getattr(route, "target", None)
    return target if isinstance(target, tuple) else None
