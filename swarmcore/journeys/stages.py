"""The stages of journeys. Those with slots are in `lines`.

What a caller can read here changes nothing, even after the world has removed agents: a run must
not depend on who watched it.
"""

import heapq
from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.model.population.core import core_of
from swarmcore.spaces.scalars import shown

if TYPE_CHECKING:
    from swarmcore.journeys.journeys import Journeys

Callback = Callable[[int, Any], object]  # of an agent's id, and the Stage itself


class Callbacks:
    """Those that setup() gives come back by themselves on loading; later ones are state."""

    def __init__(self, journeys: "Journeys") -> None:
        self._world = core_of(journeys.population).context
        self.declared: list[Callback] = []
        self.later: list[Callback] = []

    def __bool__(self) -> bool:
        return bool(self.declared or self.later)

    def add(self, fn: Callback) -> None:
        if not callable(fn):
            raise InputError(f"the callback is {shown(fn)}; give a function of (agent_id, stage)")
        (self.declared if self._world.declaring else self.later).append(fn)

    def call(self, id: int, stage: "Stage") -> None:
        for fn in self.declared + self.later:
            fn(id, stage)


class Stage:
    """A step of a journey. This base has no place, and ends by `Journeys.complete`."""

    kind: ClassVar[str] = "stage"

    def __init__(self, journeys: "Journeys", id: int, name: str, *spec: Any) -> None:
        self.id, self.name = id, name
        #: The ways to it, or to its first slot. None if it has no place.
        self.route: Any = None
        self._journeys, self._navigation, self._spec = journeys, journeys._navigation, spec
        self._goal, self._stays = -1, False  # the columns of a newcomer
        self._origin: Any = None  # the place from which its agents go on
        self._entering, self._leaving = Callbacks(journeys), Callbacks(journeys)
        self._build(*spec)

    def __repr__(self) -> str:
        return f"{self.kind} {self.name!r}"

    def count_targeting(self) -> int:
        """How many agents are at this stage, on their way or waiting, over all journeys."""
        return self._journeys._tally()[self.id]

    def targeting(self) -> list[int]:
        """Their ids, ascending."""
        ids: list[int] = self._navigation.scan.ids_where("stage", self.id).tolist()
        return ids

    def on_enter(self, fn: Callback) -> None:
        """Call `fn(agent_id, self)` once this has become an agent's stage."""
        self._entering.add(fn)

    def on_leave(self, fn: Callback) -> None:
        """Call `fn(agent_id, self)` when an agent has finished this stage or been taken from it."""
        self._leaving.add(fn)

    def _build(self, *spec: Any) -> None:
        """Find routes, which may fail, and only then take goals."""

    def _reroute(self) -> None:
        """The plan has changed."""

    def _heading_for(self) -> list[tuple[Any, Any]]:
        """Each of its targets, with the ids of those who head for it."""
        if self.route is None:
            return []
        return [(self.route.target, self._navigation.scan.ids_where("stage", self.id))]

    def _join(self, ids: list[int]) -> None:
        """These agents' columns now name this stage."""

    def _drop(self, ids: list[int]) -> None:
        """These agents have gone on, or been removed."""

    def _held(self) -> list[int]:
        """The ids that `_drop` must hear of, if the world removes them."""
        return []

    def _target(self, id: int, goal: int) -> Any:
        return None

    def _dump(self) -> Any:
        return None

    def _load(self, dumped: Any) -> None:
        pass


StageRef: TypeAlias = int | str | Stage


def read_stage(value: Any, what: str) -> int | str:
    """An id or a name, which may yet turn out to be no stage's."""
    if isinstance(value, Stage):
        return value.id
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 0:
        raise InputError(f"{what} is {shown(value)}; give a stage's id or its name")
    return int(value)


class Waypoint(Stage):
    """Finished within `distance` of a point, with no wall between."""

    kind = "waypoint"

    def _build(self, *spec: Any) -> None:
        navigation, (self._origin, self.distance) = self._navigation, spec
        self.point, self.route = navigation.position(self._origin), navigation.route(self._origin)
        self._goal = navigation.new_goals(2)  # the second is for those whose journey ends here
        navigation.routes[self._goal :] = self.route, self.route
        navigation.mark_place(self._goal, self._origin, self.distance)

    def _reroute(self) -> None:
        if self.route is not None:
            self.route = self._navigation.route(self._origin)
            self._navigation.routes[self._goal : self._goal + 2] = self.route, self.route

    def _target(self, id: int, goal: int) -> Any:
        return self.point


class Exit(Stage):
    """Removes the agents that head for it, once they touch its area."""

    kind = "exit"

    def _build(self, *spec: Any) -> None:
        navigation, (self.area,) = self._navigation, spec
        self.route = navigation.route(self.area)
        self._goal = navigation.new_goals(1)
        navigation.routes[self._goal] = self.route
        navigation.mark_area(self._goal, self.area)

    def _reroute(self) -> None:
        self.route = self._navigation.routes[self._goal] = self._navigation.route(self.area)

    def _target(self, id: int, goal: int) -> Any:
        return None if self.route is None else self._navigation.end_of(self.route, id)


class DirectSteering(Stage):
    """Each agent heads for what `Journeys.steer` last gave it, and until then stands still."""

    kind = "direct steering"

    def _build(self, *spec: Any) -> None:
        self._stays = True
        self._aims: dict[int, tuple[int, Any]] = {}  # id -> its own goal, and the place
        self._spare: list[int] = []  # a heap of the goals that agents have left behind

    def _steer(self, id: int, point: Any) -> None:
        navigation, ids = self._navigation, np.array([id])
        place = navigation.place(point, f"the target of agent {id}")
        goal, before = self._aims.get(id, (-1, None))
        if place == before:
            return
        route, here = navigation.route(place), navigation.places_of(ids)
        if np.isinf(navigation.lengths(route, here)[0]):
            raise InputError(
                f"agent {id} cannot reach {navigation.describe(place)} from "
                f"{navigation.describe(here[0])}; steer it to a place to which there is a way"
            )
        if goal < 0:
            goal = heapq.heappop(self._spare) if self._spare else navigation.new_goals(1)
            navigation.scan.write(ids, goal=goal)
        navigation.routes[goal], self._aims[id] = route, (goal, place)

    def _drop(self, ids: list[int]) -> None:
        for id in ids:
            if id in self._aims:
                goal, _ = self._aims.pop(id)
                self._navigation.routes[goal] = None
                heapq.heappush(self._spare, goal)

    def _held(self) -> list[int]:
        return list(self._aims)

    def _target(self, id: int, goal: int) -> Any:
        if id in self._aims:
            return self._navigation.position(self._aims[id][1])
        return self._navigation.population.get(id).position

    def _dump(self) -> Any:
        return dict(self._aims), sorted(self._spare)

    def _load(self, dumped: Any) -> None:
        self._aims, self._spare = dumped
        self._reroute()

    def _heading_for(self) -> list[tuple[Any, Any]]:
        return [(place, np.array([id])) for id, (_, place) in self._aims.items()]

    def _reroute(self) -> None:
        for goal, place in self._aims.values():
            self._navigation.routes[goal] = self._navigation.route(place)
