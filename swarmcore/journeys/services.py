"""The stage at which agents queue for a resource, and hold it for a time."""

import math
from typing import Any

from swarmcore.journeys.stages import Callback, Callbacks, Waypoint
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import Event
from swarmcore.kernel.resources import Request


class Service(Waypoint):
    """An agent joins the queue on reaching the point, or at once if there is none."""

    kind = "service"

    def _build(self, *spec: Any) -> None:
        self.resource, self._duration, self._priority, place, distance = spec
        self.point, self.distance = None, distance
        if place is not None:
            super()._build(place, distance)
        self._serving = Callbacks(self._journeys)
        self._requests: dict[int, Request] = {}  # in order of coming
        self._ends: dict[int, Event] = {}

    def on_serve(self, fn: Callback) -> None:
        """Call `fn(id, stage)` when an agent's wait ends and its service begins."""
        self._serving.add(fn)

    def waiting(self) -> list[int]:
        """The ids of those in the queue, the next first."""
        queued = [id for id in self._requests if id not in self._ends]
        return sorted(queued, key=lambda id: self._requests[id].priority)

    def serving(self) -> list[int]:
        """The ids of those being served, in the order in which they began."""
        return list(self._ends)

    def wait_of(self, id: int) -> float:
        """How long an agent has been, or was, in the queue."""
        if id not in self._requests:
            raise InputError(f"agent {id} has not reached {self}; give one that waits or is served")
        return self._requests[id].wait

    def _join(self, ids: list[int]) -> None:
        if self.point is None:
            for id in ids:
                self._request(id)

    def _reach(self, id: int) -> None:
        self._journeys._roster.set(id, "goal", self._goal + 1)
        self._journeys._roster.set(id, "stays", True)
        self._request(id)

    def _request(self, id: int) -> None:
        journeys = self._journeys
        self._requests[id] = self.resource.request(
            journeys._serve, self.id, id, priority=journeys._value(id, self._priority)
        )

    def _begin(self, id: int) -> None:
        journeys = self._journeys
        duration = journeys._value(id, self._duration)
        if not 0 <= duration < math.inf:
            raise InputError(f"{self} would take {duration} for agent {id}; give a time from 0 up")
        self._ends[id] = journeys._queue.schedule(duration, journeys._go_on, id)
        self._serving.call(id, self)

    def _drop(self, ids: list[int]) -> None:
        for id in ids:
            if id in self._requests:
                self._requests.pop(id).cancel()
            if id in self._ends:
                self._ends.pop(id).cancel()

    def _held(self) -> list[int]:
        return list(self._requests)

    def _dump(self) -> Any:
        return list(self._requests.items()), list(self._ends.items()), self._serving.later

    def _load(self, dumped: Any) -> None:
        requests, ends, self._serving.later = dumped
        self._requests, self._ends = dict(requests), dict(ends)
