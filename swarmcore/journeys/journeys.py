"""The part that a world attaches. It checks arguments, and saves and restores the state.

The work is done by a `Navigation` (places and routes), a `StageRegistry` and a `Dispatcher`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarmcore.canvas import Canvas
from swarmcore.journeys.choice import OPEN_KINDS, Choice, choose, choose_again, cut_off
from swarmcore.journeys.description import START, UNCHOSEN, Journey, JourneyDescription, checked
from swarmcore.journeys.dispatcher import Dispatcher, Events
from swarmcore.journeys.navigation import Ids, Navigation, NoNavigation
from swarmcore.journeys.picture import paint_stages
from swarmcore.journeys.queues import Queue, SlotStage, WaitingSet
from swarmcore.journeys.services import Service, read_places
from swarmcore.journeys.stage_registry import StageRegistry, read_id
from swarmcore.journeys.stages import Callback, DirectSteering, Exit, Stage, StageRef, Waypoint
from swarmcore.journeys.transitions import Option
from swarmcore.journeys.traveller import Traveller
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import stored_as
from swarmcore.kernel.queueing.resources import Request, Resource
from swarmcore.model.agents.state import fields_of
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population, ids_of
from swarmcore.model.world import World
from swarmcore.spaces.scalars import read_flag, read_real, read_whole, shown

KINDS = {c.kind: c for c in (Stage, Waypoint, Exit, DirectSteering, Queue, WaitingSet, Service)}


class Journeys:
    """Attach it in `setup()`, and call `update()` after the agents have moved.

    With a `speed`, nobody steps: a walk takes its length over the speed, and needs no `update()`.
    With a `clearance_column`, each agent is routed by its own value in that, of a few in all.
    In a plane, `router(space, clearance)` may take the place of `Router`.
    Agents are given as for `Population.remove`: an id, several, a group's name or a mask.
    Stages are given by id or by name. They appear in the world's picture if `painted`.
    """

    def __init__(
        self,
        population: Population,
        clearance: float = 0.2,
        *,
        clearance_column: str | None = None,
        speed: float | str | None = None,
        painted: bool = True,
        router: Callable[[Any, float], Any] | None = None,
    ) -> None:
        if not isinstance(population, Population) or not all(
            field.name in population.columns for field in fields_of(Traveller)
        ):
            raise InputError(
                f"{shown(population)} lacks the columns for journeys; give a population whose "
                "State is a subclass of Traveller"
            )
        self.population, core = population, core_of(population)
        self._painted = read_flag(painted, "painted")
        if speed is not None and (speed := self._read_value(speed, "the speed")) == 0:
            raise InputError("the speed is 0; give one above 0, or the name of a column")
        if speed is not None and (core.data.index.solid or core.data.index.limited):
            raise InputError(
                f"journeys with a speed put many on one place, but those of {population.name!r} "
                "need room; leave out the speed, or their radius or the cells' capacity"
            )
        own = core.adapter.navigation(population, read_real(clearance, "the clearance", 10**9))
        self._navigation: Navigation = own or NoNavigation(population, 0)
        if router is not None:
            self._navigation.use_router(router)
        if clearance_column is not None:
            self._navigation.clearance_column = core.readable(clearance_column)
        self._registry = StageRegistry(self._navigation)
        self._stages = self._registry.stages
        events = Events(self._arrive, self._serve, self._go_on, self._leave)
        self._dispatcher = Dispatcher(self._registry, speed, events)
        #: For compiled actions: a route or None by the column `goal`, which must not be -1. It is
        #: only ever changed in place.
        self.routes = self._navigation.routes

    def routes_for(self, clearance: float) -> list[Any]:
        """As `routes`, for another clearance."""
        return self._navigation.routes_for(read_real(clearance, "the clearance", 10**9))

    def route_to(self, target: Any, clearance: float) -> Any:
        """The route to the `target` of another route, in the present plan."""
        return self._navigation.resized(self._navigation.route_or_nowhere(target), clearance)

    # Stages and journeys

    def add_stage(self, *, name: str | None = None) -> int:
        """A stage that means what the world likes, and lasts until `complete`."""
        return self._add(Stage, name)

    def add_waypoint(self, point: Any, distance: float = 0, *, name: str | None = None) -> int:
        what = _label(Waypoint, name)
        distance = read_real(distance, f"the distance of {what}", 10**9)
        return self._add(Waypoint, name, self._navigation.place(point, what), distance)

    def add_exit(self, area: Any = None, *, name: str | None = None) -> int:
        """`area` is a polygon, its WKT or its corners; on cells, one or a list of them."""
        return self._add(Exit, name, self._navigation.area(area, _label(Exit, name)))

    def add_queue(self, slots: Any, *, name: str | None = None) -> int:
        """`slots` lists places, from the front. Without a space it is their number."""
        return self._add(Queue, name, self._navigation.slots(slots, _label(Queue, name)))

    def add_waiting_set(self, slots: Any, active: bool = True, *, name: str | None = None) -> int:
        what = _label(WaitingSet, name)
        active = read_flag(active, f"active, for {what},")
        id = self._add(WaitingSet, name, self._navigation.slots(slots, what))
        self._registry.find_as(id, WaitingSet).active = active
        return id

    def add_direct_steering(self, *, name: str | None = None) -> int:
        return self._add(DirectSteering, name)

    def add_service(
        self,
        resource: Resource,
        duration: float | str,
        point: Any = None,
        distance: float = 0,
        *,
        places: Any = None,
        priority: int | str = 0,
        name: str | None = None,
    ) -> int:
        """Queue at `point` for a unit, and hold it. `duration` and `priority` may name columns.

        `places` has one for each unit: whoever gets a unit walks on, and is served on arriving.
        """
        what = _label(Service, name)
        if not isinstance(resource, Resource):
            raise InputError(f"{what} is given {shown(resource)}; give one from add_resource()")
        duration = self._read_value(duration, f"the duration of {what}")
        if not isinstance(priority, str):
            priority = read_whole(priority, f"the priority of {what}", -(2**31), 2**31 - 1)
        elif self.population[priority].dtype.kind == "f":
            raise InputError(f"the priority of {what} is {priority!r}; give a column of integers")
        distance = read_real(distance, f"the distance of {what}", 10**9)
        place = None if point is None else self._navigation.place(point, what)
        places = read_places(self._navigation, places, place, resource, what)
        for other in self._stages if places else ():
            if isinstance(other, Service) and set(places) & set(other.targets[1:]):
                raise InputError(
                    f"{what} has a place of {other}, and both would hand it out; give each its "
                    "own, or send everybody to one service"
                )
        return self._add(Service, name, resource, duration, priority, place, distance, places)

    def _read_value(self, value: float | str, what: str) -> float | str:
        if isinstance(value, str):
            return core_of(self.population).readable(value)
        return read_real(value, what, 10**18)

    def _add(self, cls: type[Stage], name: str | None, *spec: Any) -> int:
        self._navigation.store.engine.check_idle()
        id = len(self._stages)
        if self._dispatcher.speed is not None and issubclass(cls, SlotStage | DirectSteering):
            raise InputError(
                f"{_label(cls, name)} needs agents that step, but these journeys have a speed; "
                "use add_service()"
            )
        try:
            stage = cls(self._dispatcher, id, str(id if name is None else name), *spec)
        except InputError as error:
            raise InputError(f"cannot add {_label(cls, name)}: {error}") from None
        self._registry.add(stage, name is not None)
        return id

    def stage(self, id: StageRef) -> Any:
        """The Stage with this id or name, which has the methods of its kind."""
        return self._registry.find(id)

    def add_journey(
        self,
        description: JourneyDescription,
        start: "Option | None" = None,
        name: str | None = None,
    ) -> int:
        """Check a journey, and keep a copy. It begins at `start`, or its first stage."""
        id = len(journeys := self._dispatcher.journeys)
        journeys.append(
            checked(self._registry, description, start, str(id if name is None else name))
        )
        return id

    def on_exit(self, fn: Callback) -> None:
        """Call `fn(agent_id, exit)` just before any Exit removes an agent."""
        self._dispatcher.exit_callbacks.add(fn)

    def wait_at_exits(self, fn: Callable[[int, Any], float]) -> None:
        """In `setup()`: an agent that reaches an exit waits there for `fn(agent_id, exit)`."""
        self._dispatcher.exit_wait = fn

    # What an action asks. `me` is its agent, or one from `Population.get`.

    def route_of(self, me: Any) -> Any:
        """The route to an agent's goal, or None if it has none."""
        try:
            goal = me.goal
        except AttributeError:
            raise InputError(
                f"{shown(me)} is no traveller; give an action's `me`, or population.get(id)"
            ) from None
        column = self._navigation.clearance_column
        routes = self.routes if column is None else self.routes_for(getattr(me, column))
        return None if goal < 0 else routes[goal]

    def next_cell(self, me: Any) -> int:
        """The id of the next cell on an agent's way: its own with no goal or no way."""
        return self._navigation.next_cell(self.route_of(me), me)

    def next_point(self, me: Any) -> Any:
        """The point for which an agent should head straight: its own with no goal or no way."""
        return self._navigation.next_point(self.route_of(me), me)

    def _column_labels(self) -> dict[str, list[str]]:
        """For the viewer: what the numbers in a traveller's columns stand for."""
        stages = [s.name if s.name != str(s.id) else f"{s.kind} {s.id}" for s in self._stages]
        return {"stage": stages, "journey": [each.name for each in self._dispatcher.journeys]}

    @property
    def _painted_stages(self) -> list[tuple[str, Any]] | None:
        """All that the picture needs, so that a recording can keep it."""
        if not self._painted:
            return None
        return [(each.kind, each.targets) for each in self._stages if each.route is not None]

    def _paint_floor(self, world: World, canvas: Canvas) -> None:
        if placed := self._painted_stages:
            key = "stages", self.population.name, len(placed)
            canvas.once(key, lambda part: paint_stages(part, self._navigation, placed))

    # What a world does. As methods of a part, these can be events that survive a checkpoint.

    def pop(self, stage_id: StageRef, count: int = 1) -> list[int]:
        return self._registry.find_as(stage_id, Queue).pop(count)

    def set_active(self, stage_id: StageRef, active: bool) -> None:
        self._registry.find_as(stage_id, WaitingSet).active = active

    def start(
        self, who: Any, journey: int, stage: StageRef | None = None, *, strand: bool = False
    ) -> None:
        """Put agents on a journey, at `stage` or its start. An error changes nothing.

        With `strand`, those who have no way there at present are not refused.
        """
        ids = ids_of(self.population, who)
        ids = np.unique(ids) if len(ids) > 1 else ids  # many worlds start one agent at a time
        dispatcher = self._dispatcher
        known = dispatcher.journeys[read_id(journey, "journey", len(dispatcher.journeys))]
        if stage is None:
            choice = choose(self._registry, known, START, ids)
        elif self.stage(stage).id in known.stages:
            choice = Choice(np.full(len(ids), self.stage(stage).id, np.int64), UNCHOSEN, {})
        else:
            own = [self._stages[each] for each in known.stages]
            raise InputError(
                f"journey {known.name!r} has no {self.stage(stage)}; give one of {own}"
            )
        if not strand:
            self._check_reachable(ids, choice.stages)
        for id in ids.tolist() if isinstance(dispatcher.speed, str) else ():
            dispatcher.speed_of(id)  # which refuses a bad one before anything changes
        known.uses.update(choice.uses)
        self._registry.forget_removed()
        dispatcher.move(ids, journey, choice.stages, choice.came_from)

    def _check_reachable(self, ids: Ids, stages: Ids) -> None:
        navigation = self._navigation
        if len(ids) == 1:  # a short cut, as many worlds start their agents one by one
            route = navigation.own_route(ids[0], self._stages[stages[0]].route)
            if route is None or route.length(navigation.place_of(ids[0])) < np.inf:
                return
        places, lost = navigation.places_of(ids), np.zeros(len(ids), bool)
        for stage in set(stages.tolist()):
            if (route := self._stages[stage].route) is not None:
                who = stages == stage
                lost[who] = np.isinf(navigation.own_lengths(ids[who], route, places[who]))
        for k in np.flatnonzero(lost)[:1]:
            others = f", nor can {lost.sum() - 1} more reach theirs" if lost.sum() > 1 else ""
            raise InputError(
                f"agent {ids[k]} cannot reach {self._stages[stages[k]]} from "
                f"{navigation.describe(places[k])}{others}; move it, or open a way that is wide "
                "enough"
            )

    def switch(self, who: Any, journey: int, stage: StageRef | None = None) -> None:
        """Take agents from their journeys to another. They give up any slots."""
        self.start(who, journey, stage)

    def complete(self, who: Any) -> None:
        """Finish these agents' stages now, in id order, wherever they are."""
        self._dispatcher.complete(who)

    def arrive(self, who: Any) -> None:
        """Take these agents to have reached their stages, wherever they are."""
        self._dispatcher.arrive(who)

    def steer(self, id: int, point: Any) -> None:
        """Send an agent whose stage is direct steering to a point, where it waits."""
        stage = self._stage_of(id)
        if not isinstance(stage, DirectSteering):
            raise InputError(
                f"agent {id} is at {stage or 'no stage'}, so it cannot be steered; "
                "switch() it to a stage made by add_direct_steering()"
            )
        self._registry.forget_removed()
        stage.steer(int(id), point)

    def target_of(self, id: int) -> Any:
        """The position for which an agent heads, or None."""
        stage = self._stage_of(id)
        return None if stage is None else stage.target_of(id)

    def _stage_of(self, id: int) -> Stage | None:
        stage: int = self.population.get(id).stage
        return None if stage < 0 else self._stages[stage]

    def update(self) -> None:
        """Fill free slots, and take each agent that has arrived one stage on, in id order."""
        self._registry.forget_removed()
        if self._dispatcher.speed is None:
            self._dispatcher.update()

    def reconsider(self) -> None:
        """Let those who are on their way from a quickest transition choose again."""
        self._choose_again(("quickest",))

    def replace_plan(self, space: Any) -> None:
        """As `Population.replace_plan`; and agents take another stage of their choice if they must,
        or if it is now the nearest or quickest.
        """
        self.population.replace_plan(space)
        self._choose_again(OPEN_KINDS)

    def _choose_again(self, kinds: tuple[str, ...]) -> None:
        self._registry.forget_removed()
        for move in choose_again(self._registry, self._dispatcher.journeys, kinds):
            self._dispatcher.move(*move)

    def cut_off(self, space: Any = None, places: dict[int, Any] | None = None) -> Ids:
        """The ids of those who have no way on: now, or if the plan were that of `space`.

        `places` gives other positions for some of them, by id.
        """
        self._registry.forget_removed()
        space = space or self.population.space
        return cut_off(self._registry, self._dispatcher.journeys, space, places or {})

    # Events. A checkpoint stores those that are pending as methods of this part.

    @stored_as("journeys.arrive")
    def _arrive(self, id: int, begun: int) -> None:
        self._dispatcher.end_walk(id, begun)

    @stored_as("journeys.serve")
    def _serve(self, request: Request, stage: int, id: int) -> None:
        self._registry.find_as(stage, Service).grant_unit(id)

    @stored_as("journeys.go_on")
    def _go_on(self, id: int) -> None:
        self._dispatcher.finish(id)

    @stored_as("journeys.leave")
    def _leave(self, id: int, begun: int) -> None:
        self._dispatcher.end_wait(id, begun)

    # State

    def state(self) -> dict[str, Any]:
        return {
            "stages": [(s.kind, s.name, s.goal, s.spec) for s in self._stages],
            "contents": [
                (s.dump(), s.enter_callbacks.later, s.leave_callbacks.later) for s in self._stages
            ],
            "journeys": [journey.dump() for journey in self._dispatcher.journeys],
            "goals": len(self.routes),
            "on_exit": self._dispatcher.exit_callbacks.later,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a state, with the stages that `setup()` has just added."""
        declared = [(stage.kind, stage.name, stage.goal) for stage in self._stages]
        if declared != [stored[:3] for stored in state["stages"][: len(declared)]]:
            raise InputError(
                f"the stored stages do not begin with this world's, {shown(self._stages)}; "
                "use the version of the world that stored them"
            )
        navigation = self._navigation
        navigation.restoring = True
        for kind, name, goal, spec in state["stages"][len(declared) :]:
            navigation.add_goals([None] * (goal - len(self.routes)))  # steering had those between
            self._add(KINDS[kind], name, *spec)
        navigation.restoring = False
        navigation.add_goals([None] * (state["goals"] - len(self.routes)))
        for stage, contents in zip(self._stages, state["contents"], strict=True):
            dumped, stage.enter_callbacks.later, stage.leave_callbacks.later = contents
            stage.load(dumped)
        self._dispatcher.journeys = [Journey.load(dumped) for dumped in state["journeys"]]
        self._dispatcher.exit_callbacks.later = state["on_exit"]
        self._registry.invalidate()


def stages_of(journeys: Journeys) -> list[Stage]:
    return journeys._stages  # noqa: SLF001


def _label(cls: type[Stage], name: str | None) -> str:
    return f"the new {cls.kind}" if name is None else f"{cls.kind} {name!r}"
