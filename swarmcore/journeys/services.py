"""The stage at which agents queue for a resource, and hold it for a time."""

import math
from typing import Any

import numpy as np

from swarmcore.journeys.navigation import Navigation
from swarmcore.journeys.stages import Callback, Callbacks, Waypoint
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import Event
from swarmcore.kernel.resources import Request, Resource
from swarmcore.spaces.scalars import shown


def read_places(
    navigation: Navigation, places: Any, point: Any, resource: Resource, what: str
) -> Any:
    """One for each unit. `point` has been read."""
    if places is None:
        return ()
    listed = navigation._listed(places, what)
    if point is None or len({point, *listed}) <= len(listed):
        raise InputError(
            f"{what} has the places {shown(places)}; give different ones, and apart from them a "
            "point at which to queue"
        )
    if len(listed) < resource.capacity:
        raise InputError(
            f"{what} has the places {shown(places)}, but {resource.name!r} has "
            f"{resource.capacity} units; give a place for each"
        )
    return listed


class Service(Waypoint):
    """An agent joins the queue on reaching the point, or at once if there is none.

    If it has `places`, whoever gets a unit walks on to the first free one, and is served there.
    """

    kind = "service"

    def _build(self, *spec: Any) -> None:
        self.resource, self._duration, self._priority, place, distance, self._places = spec
        navigation, self.point, self.distance = self._navigation, None, distance
        self.places = [navigation.position(each) for each in self._places]
        routes = [navigation.route(each) for each in self._places]
        for each, route in zip(self._places, routes, strict=True):
            if not navigation.lenient and route.length(place) == math.inf:
                raise InputError(
                    f"its place at {navigation.describe(each)} cannot be reached from its point; "
                    "move one of them"
                )
        if place is not None:
            super()._build(place, distance)
        for each, route in zip(self._places, routes, strict=True):
            goal = navigation.new_goals(2)
            navigation.routes[goal:] = route, route
            navigation.mark_place(goal, each, navigation.standing)
        self._placed: dict[int, int] = {}  # id -> which of the places it has
        self._serving = Callbacks(self._journeys)
        self._requests: dict[int, Request] = {}  # in order of coming
        self._ends: dict[int, Event] = {}

    def on_serve(self, fn: Callback) -> None:
        """Call `fn(agent_id, self)` when an agent's service begins."""
        self._serving.add(fn)

    def waiting(self) -> list[int]:
        """The ids of those in the queue, the next first."""
        queued = [id for id in self._requests if id not in self._ends and id not in self._placed]
        return sorted(queued, key=lambda id: self._requests[id].priority)

    def serving(self) -> list[int]:
        """The ids of those who hold a unit, in the order in which they got it."""
        return list(self._placed or self._ends)

    def wait_of(self, id: int) -> float:
        """How long an agent has been, or was, in the queue."""
        if id not in self._requests:
            raise InputError(f"agent {id} has not reached {self}; give one that waits or is served")
        return self._requests[id].wait

    def _join(self, ids: list[int]) -> None:
        if self.point is None:
            for id in ids:
                self._request(id)

    def _goal_of(self, k: int) -> int:
        """Like the point, place k has one goal for the way there, and the next for staying."""
        return self._goal + 2 + 2 * k

    def _send(self, id: int, goal: int, stays: bool) -> None:
        self._journeys._store.set(id, "goal", goal)
        self._journeys._store.set(id, "stays", stays)

    def _reach(self, id: int) -> None:
        if id in self._placed:
            self._send(id, self._goal_of(self._placed[id]) + 1, True)
            self._begin(id)
        else:
            self._send(id, self._goal + 1, True)
            self._request(id)

    def _request(self, id: int) -> None:
        journeys = self._journeys
        self._requests[id] = self.resource.request(
            journeys._serve, self.id, id, priority=journeys._value(id, self._priority)
        )

    def _grant(self, id: int) -> None:
        if not self._places:
            self._begin(id)
            return
        free = set(range(len(self._places))).difference(self._placed.values())
        if not free:
            raise InputError(
                f"{self} has {len(self._places)} places, but {self.resource.name!r} now has "
                f"{self.resource.capacity} units; give it a place for each that there will be"
            )
        self._placed[id] = min(free)
        self._send(id, self._goal_of(self._placed[id]), False)
        if self._journeys._speed is not None:
            self._journeys._set_out(id)

    def _begin(self, id: int) -> None:
        journeys = self._journeys
        duration = journeys._value(id, self._duration)
        if not 0 <= duration < math.inf:
            raise InputError(f"{self} would take {duration} for agent {id}; give a time from 0 up")
        self._ends[id] = journeys._queue.schedule(duration, journeys._go_on, id)
        self._serving.call(id, self)

    def _drop(self, ids: list[int]) -> None:
        for id in ids:
            self._placed.pop(id, None)
            if id in self._requests:
                self._requests.pop(id).cancel()
            if id in self._ends:
                self._ends.pop(id).cancel()

    def _held(self) -> list[int]:
        return list(self._requests)

    def _target(self, id: int, goal: int) -> Any:
        return self.places[self._placed[id]] if id in self._placed else self.point

    def _heading_for(self) -> list[tuple[Any, Any]]:
        placed = np.array([*self._placed], np.int64)
        others = [(point, np.setdiff1d(ids, placed)) for point, ids in super()._heading_for()]
        return others + [(self._places[k], np.array([id])) for id, k in self._placed.items()]

    def _reroute(self) -> None:
        super()._reroute()
        for k, place in enumerate(self._places):
            goal = self._goal_of(k)
            self._navigation.routes[goal : goal + 2] = [self._navigation.route(place)] * 2

    def _dump(self) -> Any:
        held = (list(each.items()) for each in (self._requests, self._ends, self._placed))
        return *held, self._serving.later

    def _load(self, dumped: Any) -> None:
        requests, ends, placed, self._serving.later = dumped
        self._requests, self._ends, self._placed = dict(requests), dict(ends), dict(placed)
