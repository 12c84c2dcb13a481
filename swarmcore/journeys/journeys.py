"""The part of a world that takes a population's agents from stage to stage."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarmcore.canvas import Canvas
from swarmcore.journeys.choice import Choice, choose
from swarmcore.journeys.description import START, UNCHOSEN, Journey, JourneyDescription, checked
from swarmcore.journeys.navigation import Ids
from swarmcore.journeys.picture import paint_stages
from swarmcore.journeys.queues import Line, Queue, WaitingSet
from swarmcore.journeys.rechoosing import cut_off, rechoose
from swarmcore.journeys.services import Service
from swarmcore.journeys.stage_registry import KINDS, Atlas, read_id
from swarmcore.journeys.stages import (
    Callback,
    Callbacks,
    DirectSteering,
    Exit,
    Stage,
    StageRef,
    Waypoint,
)
from swarmcore.journeys.transitions import Option
from swarmcore.journeys.traveller import Traveller
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import stored_as
from swarmcore.kernel.resources import Request
from swarmcore.model.agents.state import fields_of
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population, ids_of
from swarmcore.model.world import World
from swarmcore.spaces.continuous.space import ContinuousSpace
from swarmcore.spaces.scalars import read_flag, shown


class Journeys(Atlas):
    """Attach it in `setup()`, and call `update()` after the agents have moved.

    With a `speed`, nobody steps: a walk takes its length over the speed, and needs no `update()`.
    Agents are given as for `Population.remove`: an id, several, a group's name or a mask.
    Stages are given by id or by name. They appear in the world's picture if `painted`.
    """

    def __init__(
        self,
        population: Population,
        clearance: float = 0.2,
        *,
        speed: float | str | None = None,
        painted: bool = True,
    ) -> None:
        if not isinstance(population, Population) or not all(
            field.name in population.columns for field in fields_of(Traveller)
        ):
            raise InputError(
                f"{shown(population)} lacks the columns for journeys; give a population whose "
                "State is a subclass of Traveller"
            )
        super().__init__(population, clearance, speed)
        self._queue, self._painted = (
            core_of(population).context.queue,
            read_flag(painted, "painted"),
        )
        index = core_of(population).data.index
        if speed is not None and (index.solid or index.limited):
            raise InputError(
                f"journeys with a speed put many on one place, but those of {population.name!r} "
                "need room; leave out the speed, or their radius or the cells' capacity"
            )
        if self._speed == 0:
            raise InputError("the speed is 0; give one above 0, or the name of a column")
        #: For compiled actions: a route or None by the column `goal`, which must not be -1. It is
        #: only ever changed in place.
        self.routes = self._navigation.routes
        self._scan, self._store = self._navigation.scan, core_of(population).store
        self._journeys: list[Journey] = []
        self._holders: list[Stage] = []  # the stages that keep ids
        self._exiting = Callbacks(self)
        self._counts: list[int] = []  # by stage
        # The population's count of changes when we last counted, and of deaths when we last
        # looked for the removed.
        self._counted = self._swept = -1
        core_of(population).plan_watchers.append(self._reroute)

    # Stages and journeys

    def _add(self, cls: type[Stage], name: str | None, *spec: Any) -> int:
        stage = self._stages[super()._add(cls, name, *spec)]
        self._counts.append(0)
        if isinstance(stage, Line | DirectSteering | Service):
            self._holders.append(stage)
        watchers = core_of(self.population).watchers
        if isinstance(stage, Service) and self._forget_removed not in watchers:
            watchers.append(self._forget_removed)  # so that a unit is freed at once
        return stage.id

    def add_journey(
        self,
        description: JourneyDescription,
        start: "Option | None" = None,
        name: str | None = None,
    ) -> int:
        """Check a journey, and keep a copy. It begins at `start`, or its first stage."""
        id = len(self._journeys)
        self._journeys.append(checked(self, description, start, str(id if name is None else name)))
        return id

    def on_exit(self, fn: Callback) -> None:
        """Call `fn(agent_id, exit)` just before any Exit removes an agent."""
        self._exiting.add(fn)

    # What an action asks. `me` is its agent, or one from `Population.get`.

    def route_of(self, me: Any) -> Any:
        """The route to an agent's goal, or None if it has none."""
        try:
            goal = me.goal
        except AttributeError:
            raise InputError(
                f"{shown(me)} is no traveller; give an action's `me`, or population.get(id)"
            ) from None
        return None if goal < 0 else self.routes[goal]

    def next_cell(self, me: Any) -> int:
        """The id of the next cell on an agent's way: its own with no goal or no way."""
        if self._navigation.place_type != "cell":
            raise self._misplaced("next_cell", "a grid or a graph", "in a plane, use next_point()")
        route = self.route_of(me)
        cell: int = me.location_id if route is None else route.next(me.location_id)
        return cell

    def next_point(self, me: Any) -> tuple[float, float]:
        """The point for which an agent should head straight: its own with no goal or no way."""
        if self._navigation.place_type != "point":
            raise self._misplaced("next_point", "a plane", "on cells, use next_cell()")
        route = self.route_of(me)
        point: tuple[float, float] = me.position
        if route is not None and route.length(point) < np.inf:
            point = route.next_point(point)
        return point

    def _misplaced(self, call: str, needs: str, remedy: str) -> InputError:
        return InputError(
            f"{call}() needs {needs}, but {self.population.name!r} is in "
            f"{self.population.space or 'no space'}; {remedy}"
        )

    def _paint_floor(self, world: World, canvas: Canvas) -> None:
        if self._painted and self._navigation.place_type:
            key = "stages", self.population.name, len(self._stages)
            canvas.once(key, lambda part: paint_stages(part, self._navigation, self._stages))

    # What a world does. As methods of a part, these can be events that survive a checkpoint.

    def pop(self, stage_id: StageRef, count: int = 1) -> list[int]:
        return self._stage_as(stage_id, Queue).pop(count)

    def set_active(self, stage_id: StageRef, active: bool) -> None:
        self._stage_as(stage_id, WaitingSet).active = active

    def start(
        self, who: Any, journey: int, stage: StageRef | None = None, *, strand: bool = False
    ) -> None:
        """Put agents on a journey, at `stage` or its start. An error changes nothing.

        With `strand`, those who have no way there at present are not refused.
        """
        ids = np.unique(ids_of(self.population, who))
        plan = self._journeys[read_id(journey, "journey", len(self._journeys))]
        if stage is None:
            choice = choose(self, plan, START, ids)
        elif self.stage(stage).id in plan.stages:
            choice = Choice(np.full(len(ids), self.stage(stage).id, np.int64), UNCHOSEN, {})
        else:
            own = [self._stages[each] for each in plan.stages]
            raise InputError(f"journey {plan.name!r} has no {self.stage(stage)}; give one of {own}")
        if not strand:
            self._check_ways(ids, choice.stages)
        for id in ids.tolist() if isinstance(self._speed, str) else ():
            self._speed_of(id)
        plan.served.update(choice.served)
        self._forget_removed()
        self._move(ids, journey, choice.stages, choice.came_from)

    def switch(self, who: Any, journey: int, stage: StageRef | None = None) -> None:
        """Take agents from their journeys to another. They give up any slots."""
        self.start(who, journey, stage)

    def complete(self, who: Any) -> None:
        """Finish these agents' stages now, in id order, wherever they are."""
        ids = np.unique(ids_of(self.population, who))
        for id in ids[self._scan.read(ids, "stage") < 0][:1]:
            raise InputError(f"agent {id} has no stage to complete; start() it on a journey")
        self._forget_removed()
        self._finish_all(ids)

    def steer(self, id: int, point: Any) -> None:
        """Send an agent whose stage is direct steering to a point, where it waits."""
        stage = self._stage_of(id)
        if not isinstance(stage, DirectSteering):
            raise InputError(
                f"agent {id} is at {stage or 'no stage'}, so it cannot be steered; "
                "switch() it to a stage made by add_direct_steering()"
            )
        self._forget_removed()
        stage._steer(int(id), point)

    def target_of(self, id: int) -> Any:
        """The position for which an agent heads, or None."""
        stage = self._stage_of(id)
        return None if stage is None else stage._target(id, self._store.get(id, "goal"))

    def update(self) -> None:
        """Fill free slots, and take each agent that has arrived one stage on, in id order."""
        self._forget_removed()
        if self._speed is not None:
            return
        arrived = self._scan.arrivals() if self._navigation.place_type else self._there_already()
        if not arrived:
            return
        finished, lines = [], {}
        for id, _ in arrived:
            stage = self._stages[self._store.get(id, "stage")]
            if isinstance(stage, Line) and stage._stays:
                lines[stage.id] = stage
            elif isinstance(stage, Service) and id not in stage._placed:
                stage._reach(id)
            else:
                finished.append(id)
        for line in lines.values():
            line._fill()
        self._finish_all(np.array(finished, np.int64), arriving=True)

    def reconsider(self) -> None:
        """Let those who are on their way from a quickest transition choose again."""
        self._forget_removed()
        rechoose(self, False)

    def replace_plan(self, space: ContinuousSpace) -> None:
        """As `Population.replace_plan`; and agents take another stage of their choice if they must,
        or if it is now the nearest or quickest.
        """
        self.population.replace_plan(space)
        self._forget_removed()
        rechoose(self, True)

    def cut_off(
        self, space: ContinuousSpace | None = None, places: dict[int, Any] | None = None
    ) -> Ids:
        """The ids of those who have no way on: now, or if the plan were that of `space`.

        `places` gives other positions for some of them, by id.
        """
        self._forget_removed()
        return cut_off(self, space or self.population.space, places or {})

    def _reroute(self) -> None:
        with self._lenient():
            for stage in self._stages:
                stage._reroute()

    @contextlib.contextmanager
    def _lenient(self) -> Iterator[None]:
        self._navigation.lenient = True
        try:
            yield
        finally:
            self._navigation.lenient = False

    # Events

    def _value(self, id: int, value: float | str) -> Any:
        return self._store.get(id, value) if isinstance(value, str) else value

    def _speed_of(self, id: int) -> float:
        speed: float = self._value(id, self._speed or 0)
        if not speed > 0:
            raise InputError(f"the speed of agent {id} is {speed}; give one above 0")
        return speed

    def _set_out(self, id: int) -> None:
        route, begun = (
            self.routes[self._store.get(id, "goal")],
            self._store.get(id, "stages_begun"),
        )
        length = 0 if route is None else route.length(self._navigation.place_of(id))
        self._queue.schedule(length / self._speed_of(id), self._arrive, id, begun)

    @stored_as("journeys.arrive")
    def _arrive(self, id: int, begun: int) -> None:
        if not self._is_still(id, begun):
            return
        self._forget_removed()
        stage = self._stages[self._store.get(id, "stage")]
        if isinstance(stage, Waypoint):
            self._store.put(np.array([id]), stage._target(id, self._store.get(id, "goal")))
        if isinstance(stage, Service):
            stage._reach(id)
        else:
            self._finish(id, begun)

    @stored_as("journeys.serve")
    def _serve(self, request: Request, stage: int, id: int) -> None:
        self._stage_as(stage, Service)._grant(id)

    @stored_as("journeys.go_on")
    def _go_on(self, id: int) -> None:
        self._finish(id, self._store.get(id, "stages_begun"))

    # From one stage to the next

    def _there_already(self) -> list[tuple[int, int]]:
        """Without a space, there is no way to go to an exit or an inactive waiting set."""
        passed = [s for s in self._stages if isinstance(s, Exit | Line) and not s._stays]
        return sorted((id, stage._goal) for stage in passed for id in stage.targeting())

    def _stage_of(self, id: int) -> Stage | None:
        stage: int = self.population.get(id).stage
        return None if stage < 0 else self._stages[stage]

    def _tally(self) -> list[int]:
        if self._counted != self._store.population.changes:
            self._counts = self._scan.count_by_stage(len(self._stages))
            self._counted = self._store.population.changes
        return self._counts

    def _forget_removed(self) -> None:
        self._store.engine.check_idle()
        if self._swept != self._store.population.deaths:
            self._swept, has = self._store.population.deaths, self._store.has
            for stage in self._holders:
                if gone := [id for id in stage._held() if not has(id)]:
                    stage._drop(gone)

    def _check_ways(self, ids: Ids, stages: Ids) -> None:
        navigation = self._navigation
        if len(ids) == 1:  # as arrivals come, for whom the arrays below cost the most
            route = self._stages[stages[0]].route
            if route is None or route.length(navigation.place_of(ids[0])) < np.inf:
                return
        places, lost = navigation.places_of(ids), np.zeros(len(ids), bool)
        for stage in set(stages.tolist()):
            if (route := self._stages[stage].route) is not None:
                lost[stages == stage] = np.isinf(navigation.lengths(route, places[stages == stage]))
        for k in np.flatnonzero(lost)[:1]:
            others = f", nor can {lost.sum() - 1} more reach theirs" if lost.sum() > 1 else ""
            raise InputError(
                f"agent {ids[k]} cannot reach {self._stages[stages[k]]} from "
                f"{navigation.describe(places[k])}{others}; move it, or open a way that is wide "
                "enough"
            )

    def _finish_all(self, ids: Ids, arriving: bool = False) -> None:
        """Those `arriving` at their places in a service begin there. Both may call callbacks."""
        begun = self._scan.read(ids, "stages_begun").tolist()
        for id, count in zip(ids.tolist(), begun, strict=True):
            if not self._is_still(id, count):
                continue
            if arriving and isinstance(
                stage := self._stages[self._store.get(id, "stage")], Service
            ):
                stage._reach(id)
            else:
                self._finish(id, count)

    def _is_still(self, id: int, begun: int) -> bool:
        """A callback may have removed or switched anybody."""
        return self._store.has(id) and self._store.get(id, "stages_begun") == begun

    def _finish(self, id: int, begun: int) -> None:
        stage, ids = self._stages[self._store.get(id, "stage")], np.array([id])
        journey = self._store.get(id, "journey")
        plan = self._journeys[journey]
        if isinstance(stage, Exit):
            stage._leaving.call(id, stage)
            if self._is_still(id, begun):
                self._exiting.call(id, stage)
            if self._is_still(id, begun):
                self._remove(ids, stage)
        elif stage.id in plan.transitions:
            choice = choose(self, plan, stage.id, ids)
            plan.served.update(choice.served)
            self._move(ids, journey, choice.stages, choice.came_from)
        elif type(stage) is Waypoint:
            self._scan.write(ids, goal=stage._goal + 1, stays=True)
        else:
            self._move(ids, -1, np.array([-1]), UNCHOSEN)

    def _remove(self, ids: Ids, exit: Exit) -> None:
        """Our own removals spare us a recount and a sweep."""
        before = self._store.population.changes
        if self._swept == self._store.population.deaths:
            self._swept += len(ids)
        self.population.remove(ids)
        self._counts[exit.id] -= len(ids)
        if self._counted == before:
            self._counted = self._store.population.changes

    def _move(self, ids: Ids, journey: int, stages: Ids, after: int | Ids) -> None:
        """Change everything first, so that callbacks find it all in order."""
        moves, left, entered = [], defaultdict(list), defaultdict(list)
        wanted = [
            (id, new, self._stages[new]._goal, self._stages[new]._stays)
            if new >= 0
            else (id, -1, -1, False)
            for id, new in zip(ids.tolist(), stages.tolist(), strict=True)
        ]
        before = self._scan.begin(journey, after if isinstance(after, int) else UNCHOSEN, wanted)
        if not isinstance(after, int):
            self._scan.write(ids, came_from=after)
        for (id, new, *_), (old, begun) in zip(wanted, before, strict=True):
            to = self._stages[new] if new >= 0 else None
            was = self._stages[old] if old >= 0 else None
            moves.append((id, was, to, begun))
            if was:
                left[was].append(id)
            if to:
                entered[to].append(id)
        for stage, members in left.items():
            self._counts[stage.id] -= len(members)
            stage._drop(members)
        for stage, members in entered.items():
            self._counts[stage.id] += len(members)
            stage._join(members)
        for id, _, to, _ in moves if self._speed is not None else ():
            if to and (to.route or isinstance(to, Exit)):
                self._set_out(id)
        for id, was, to, begun in moves:
            if was and was._leaving and self._store.has(id):
                was._leaving.call(id, was)
            if to and to._entering and self._is_still(id, begun):
                to._entering.call(id, to)

    # State

    def state(self) -> dict[str, Any]:
        return {
            "stages": [(s.kind, s.name, s._goal, s._spec) for s in self._stages],
            "contents": [(s._dump(), s._entering.later, s._leaving.later) for s in self._stages],
            "journeys": [journey.dump() for journey in self._journeys],
            "goals": len(self.routes),
            "on_exit": self._exiting.later,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a state, with the stages that `setup()` has just added."""
        with self._lenient():
            self._restore(state)

    def _restore(self, state: dict[str, Any]) -> None:
        declared = [(stage.kind, stage.name, stage._goal) for stage in self._stages]
        if declared != [stored[:3] for stored in state["stages"][: len(declared)]]:
            raise InputError(
                f"the stored stages do not begin with this world's, {shown(self._stages)}; "
                "use the version of the world that stored them"
            )
        for kind, name, goal, spec in state["stages"][len(declared) :]:
            self._navigation.new_goals(goal - len(self.routes))  # steering took those between
            self._add(KINDS[kind], name, *spec)
        self._navigation.new_goals(state["goals"] - len(self.routes))
        for stage, contents in zip(self._stages, state["contents"], strict=True):
            dumped, stage._entering.later, stage._leaving.later = contents
            stage._load(dumped)
        self._journeys = [Journey.load(dumped) for dumped in state["journeys"]]
        self._exiting.later = state["on_exit"]
        self._counted = self._swept = -1
