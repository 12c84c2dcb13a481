"""The stages of journeys. Those with slots are in queues.py, and services in services.py.

A method that reports on a stage changes nothing, even after the world has removed agents: a run
must not depend on who watched it.
"""

import heapq
import math
from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.model.context import WorldContext
from swarmcore.spaces.scalars import shown

if TYPE_CHECKING:
    from swarmcore.journeys.dispatcher import Dispatcher

Callback = Callable[[int, Any], object]  # of an agent's id, and the Stage itself


class Callbacks:
    """setup() adds its callbacks again when a world is loaded, so only later ones are saved."""

    def __init__(self, context: WorldContext) -> None:
        self._context = context
        self.declared: list[Callback] = []
        self.later: list[Callback] = []

    def __bool__(self) -> bool:
        return bool(self.declared or self.later)

    def add(self, fn: Callback) -> None:
        if not callable(fn):
            raise InputError(f"the callback is {shown(fn)}; give a function of (agent_id, stage)")
        (self.declared if self._context.declaring else self.later).append(fn)

    def call(self, id: int, stage: "Stage") -> None:
        for fn in self.declared + self.later:
            fn(id, stage)


class Stage:
    """A step of a journey. This base has no place, and ends by `Journeys.complete`."""

    kind: ClassVar[str] = "stage"

    def __init__(self, dispatcher: "Dispatcher", id: int, name: str, *spec: Any) -> None:
        self.id, self.name = id, name
        #: The route to it, or to its first slot. None if it has no place.
        self.route: Any = None
        self.spec = spec  # the checked arguments, from which a loaded world makes it again
        self.targets: tuple[Any, ...] = ()  # its places or its area; `route` leads to the first
        self.goal, self.stays = -1, False  # the columns of an agent that enters it
        self.enter_callbacks = Callbacks(dispatcher.context)
        self.leave_callbacks = Callbacks(dispatcher.context)
        self._dispatcher, self._navigation = dispatcher, dispatcher.navigation
        self._build(*spec)

    def __repr__(self) -> str:
        return f"{self.kind} {self.name!r}"

    def count_targeting(self) -> int:
        """How many agents are at this stage, on their way or waiting, over all journeys."""
        return self._dispatcher.registry.counts()[self.id]

    def targeting(self) -> list[int]:
        """Their ids, ascending."""
        ids: list[int] = self._navigation.travellers.ids_where("stage", self.id).tolist()
        return ids

    def on_enter(self, fn: Callback) -> None:
        """Call `fn(agent_id, self)` once this has become an agent's stage."""
        self.enter_callbacks.add(fn)

    def on_leave(self, fn: Callback) -> None:
        """Call `fn(agent_id, self)` when an agent has finished this stage or been taken from it."""
        self.leave_callbacks.add(fn)

    def _build(self, *spec: Any) -> None:
        """Add its goals. Whatever may refuse the stage comes first."""

    def _add_goals(self, *targets: Any) -> None:
        self.goal = self._navigation.add_goals(targets)
        self.route = self._navigation.routes[self.goal]

    # The rest is for the other modules of this package, and not for worlds.

    def after_entering(self, ids: list[int]) -> None:
        """These agents' columns now name this stage."""

    def after_leaving(self, ids: list[int]) -> None:
        """These agents have gone on, or been removed."""

    def held_ids(self) -> list[int]:
        """The ids that `after_leaving` must be given, if the world removes them."""
        return []

    def target_of(self, id: int) -> Any:
        """The position for which one of its agents heads."""
        goal = self._navigation.store.get(id, "goal")
        return None if goal < 0 else self._navigation.position(self._navigation.targets[goal])

    def agents_by_target(self) -> list[tuple[Any, Any]]:
        """Each target, with the ids of those who must be able to reach it."""
        travellers, targets = self._navigation.travellers, self._navigation.targets
        goals = travellers.read(ids := travellers.ids_where("stage", self.id), "goal")
        return [(targets[goal], ids[goals == goal]) for goal in np.unique(goals[goals >= 0])]

    def dump(self) -> Any:
        """What has changed since it was made, for `load`."""

    def load(self, dumped: Any) -> None:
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
        navigation, (place, self.distance) = self._navigation, spec
        self.point, self.targets = navigation.position(place), (place,)
        self._add_goals(place, place)  # the second has no zone, and is for those who stay here
        navigation.set_zone(self.goal, navigation.zone(self.goal, self.distance))


class Exit(Stage):
    """Removes the agents that head for it, once they touch its area."""

    kind = "exit"

    def _build(self, *spec: Any) -> None:
        self.targets = (self.area,) = spec
        self._add_goals(self.area)
        if self.route is not None:
            self._navigation.set_zone(self.goal, self._navigation.zone(self.goal))

    def target_of(self, id: int) -> Any:
        navigation = self._navigation
        route = navigation.own_route(id, self.route)
        if route is None or route.length(here := navigation.place_of(id)) == math.inf:
            return None
        return navigation.position(route.path(here)[-1])


class DirectSteering(Stage):
    """Each agent heads for what `Journeys.steer` last gave it, and until then stands still."""

    kind = "direct steering"

    def _build(self, *spec: Any) -> None:
        self.stays = True
        self._steered: dict[int, tuple[int, Any]] = {}  # id -> its own goal, and that goal's place
        self._free_goals: list[int] = []  # a heap of those that agents have left behind

    def steer(self, id: int, point: Any) -> None:
        navigation, free = self._navigation, self._free_goals
        place = navigation.place(point, f"the target of agent {id}")
        goal, before = self._steered.get(id, (-1, None))
        if place == before:
            return
        route, here = navigation.route(place), navigation.place_of(id)
        if navigation.own_route(id, route).length(here) == math.inf:
            raise InputError(
                f"agent {id} cannot reach {navigation.describe(place)} from "
                f"{navigation.describe(here)}; steer it to a place to which there is a way"
            )
        if goal < 0:
            goal = heapq.heappop(free) if free else navigation.add_goals([None])
            navigation.travellers.write(np.array([id]), goal=goal)
        navigation.set_goal(goal, place, route)
        self._steered[id] = goal, place

    def after_leaving(self, ids: list[int]) -> None:
        for id in ids:
            if id in self._steered:
                goal, _ = self._steered.pop(id)
                self._navigation.set_goal(goal, None, None)
                heapq.heappush(self._free_goals, goal)

    def held_ids(self) -> list[int]:
        return list(self._steered)

    def target_of(self, id: int) -> Any:
        target = super().target_of(id)
        return self._navigation.population.get(id).position if target is None else target

    def dump(self) -> Any:
        return dict(self._steered), sorted(self._free_goals)

    def load(self, dumped: Any) -> None:
        self._steered, self._free_goals = dumped
        for goal, place in self._steered.values():
            self._navigation.set_goal(goal, place, self._navigation.route_or_nowhere(place))
