"""The stage at which agents queue for a resource, and hold it for a time."""

import math
from typing import Any

from swarmcore.journeys.navigation import Navigation
from swarmcore.journeys.stages import Callback, Callbacks, Waypoint
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import Event
from swarmcore.kernel.queueing.resources import Request, Resource
from swarmcore.spaces.scalars import shown


def read_places(
    navigation: Navigation, places: Any, point: Any, resource: Resource, what: str
) -> Any:
    """The places of a service, one for each unit. `point` is a place that has been checked."""
    if places is None:
        return ()
    listed = navigation.places(places, what)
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
        self.resource, self._duration, self._priority, point, self.distance, places = spec
        navigation, self.point = self._navigation, None
        self.places = [navigation.position(place) for place in places]
        for place in () if navigation.restoring else places:
            if navigation.route(place).length(point) == math.inf:
                raise InputError(
                    f"its place at {navigation.describe(place)} cannot be reached from its point; "
                    "move one of them"
                )
        if point is not None:
            super()._build(point, self.distance)
        for place in places:
            goal = navigation.add_goals([place, place])
            navigation.set_zone(goal, navigation.zone(goal, navigation.clearance))
        self.targets += places
        self.assigned: dict[int, int] = {}  # id -> which of the places it has
        self._serve_callbacks = Callbacks(self._dispatcher.context)
        self._requests: dict[int, Request] = {}  # in order of coming
        self._ends: dict[int, Event] = {}  # of the services that have begun

    def on_serve(self, fn: Callback) -> None:
        """Call `fn(agent_id, self)` when an agent's service begins."""
        self._serve_callbacks.add(fn)

    def waiting(self) -> list[int]:
        """The ids of those in the queue, the next first."""
        queued = [id for id in self._requests if id not in self._ends and id not in self.assigned]
        return sorted(queued, key=lambda id: self._requests[id].priority)

    def serving(self) -> list[int]:
        """The ids of those who hold a unit, in the order in which they got it."""
        return list(self.assigned or self._ends)

    def wait_of(self, id: int) -> float:
        """How long an agent has been, or was, in the queue."""
        if id not in self._requests:
            raise InputError(f"agent {id} has not reached {self}; give one that waits or is served")
        return self._requests[id].wait

    def after_entering(self, ids: list[int]) -> None:
        if self.point is None:
            for id in ids:
                self._request(id)

    def _goal_of(self, k: int) -> int:
        """Like the point, place k has one goal for the way there, and the next for staying."""
        return self.goal + 2 + 2 * k

    def _set_goal(self, id: int, goal: int, stays: bool) -> None:
        self._navigation.store.set(id, "goal", goal)
        self._navigation.store.set(id, "stays", stays)

    def arrive(self, id: int) -> None:
        if id in self.assigned:
            self._set_goal(id, self._goal_of(self.assigned[id]) + 1, True)
            self._begin_service(id)
        else:
            self._set_goal(id, self.goal + 1, True)
            self._request(id)

    def _request(self, id: int) -> None:
        priority = self._dispatcher.value_of(id, self._priority)
        on_grant = self._dispatcher.events.grant_unit
        self._requests[id] = self.resource.request(on_grant, self.id, id, priority=priority)

    def grant_unit(self, id: int) -> None:
        if not self.places:
            self._begin_service(id)
            return
        free = set(range(len(self.places))).difference(self.assigned.values())
        if not free:
            raise InputError(
                f"{self} has {len(self.places)} places, but {self.resource.name!r} now has "
                f"{self.resource.capacity} units; give it a place for each that there will be"
            )
        self.assigned[id] = min(free)
        self._set_goal(id, self._goal_of(self.assigned[id]), False)
        if self._dispatcher.speed is not None:
            self._dispatcher.begin_walk(id)

    def _begin_service(self, id: int) -> None:
        dispatcher = self._dispatcher
        duration = dispatcher.value_of(id, self._duration)
        if not 0 <= duration < math.inf:
            raise InputError(f"{self} would take {duration} for agent {id}; give a time from 0 up")
        self._ends[id] = dispatcher.context.queue.schedule(
            duration, dispatcher.events.end_service, id
        )
        self._serve_callbacks.call(id, self)

    def after_leaving(self, ids: list[int]) -> None:
        for id in ids:
            self.assigned.pop(id, None)
            if id in self._requests:
                self._requests.pop(id).cancel()
            if id in self._ends:
                self._ends.pop(id).cancel()

    def held_ids(self) -> list[int]:
        return list(self._requests)

    def dump(self) -> Any:
        held = (list(each.items()) for each in (self._requests, self._ends, self.assigned))
        return *held, self._serve_callbacks.later

    def load(self, dumped: Any) -> None:
        requests, ends, placed, self._serve_callbacks.later = dumped
        self._requests, self._ends, self.assigned = dict(requests), dict(ends), dict(placed)
