"""The part of a world that takes a population's agents from stage to stage."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from swarmcore.journeys.description import START, UNCHOSEN, Journey, JourneyDescription, checked
from swarmcore.journeys.lines import Line, Queue, WaitingSet
from swarmcore.journeys.rechoosing import cut_off, rechoose
from swarmcore.journeys.services import Service
from swarmcore.journeys.stages import Callback, Callbacks, DirectSteering, Exit, Stage, Waypoint
from swarmcore.journeys.terrain import Ids, terrain_of
from swarmcore.journeys.transitions import Transition, choose
from swarmcore.journeys.traveller import Traveller
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.resources import Request, Resource
from swarmcore.model.population import Population
from swarmcore.model.state import fields_of
from swarmcore.spaces.continuous import ContinuousSpace
from swarmcore.spaces.scalars import read_flag, read_real, read_whole, shown

S = TypeVar("S", bound=Stage)
KINDS = {c.kind: c for c in (Stage, Waypoint, Exit, DirectSteering, Queue, WaitingSet, Service)}


class Journeys:
    """Attach it in `setup()`, and call `update()` after the agents have moved.

    With a `speed`, nobody steps: a walk takes its length over the speed, and needs no `update()`.
    Agents are given as for `Population.remove`: an id, several, a group's name or a mask.
    """

    def __init__(
        self, population: Population, clearance: float = 0.2, *, speed: float | str | None = None
    ) -> None:
        if not isinstance(population, Population) or not all(
            field.name in population.columns for field in fields_of(Traveller)
        ):
            raise InputError(
                f"{shown(population)} lacks the columns for journeys; give a population whose "
                "State is a subclass of Traveller"
            )
        self.population, self._queue = population, population._stage.queue
        self._speed = None if speed is None else self._read_value(speed, "the speed")
        habitat = population._cohort.habitat
        if speed is not None and (habitat.solid or habitat.limited):
            raise InputError(
                f"journeys with a speed put many on one place, but those of {population.name!r} "
                "need room; leave out the speed, or their radius or the cells' capacity"
            )
        if self._speed == 0:
            raise InputError("the speed is 0; give one above 0, or the name of a column")
        self._terrain = terrain_of(population, read_real(clearance, "the clearance", 10**9))
        #: By the column `goal`: a route, or None. It is only ever changed in place.
        self.routes = self._terrain.routes
        self._scan, self._roster = self._terrain.scan, population._roster
        self._stages: list[Stage] = []
        self._journeys: list[Journey] = []
        self._holders: list[Stage] = []  # the stages that keep ids
        self._exiting = Callbacks(self)
        self._counts: list[int] = []  # by stage
        # The population's count of changes when we last counted, and of deaths when we last
        # looked for the removed.
        self._counted = self._swept = -1
        population._plan_watchers.append(self._reroute)

    # Stages and journeys

    def add_stage(self, *, name: str | None = None) -> int:
        """A stage that means what the world likes, and lasts until `complete`."""
        return self._add(Stage, name)

    def add_waypoint(self, point: Any, distance: float = 0, *, name: str | None = None) -> int:
        what = self._called(Waypoint, name)
        distance = read_real(distance, f"the distance of {what}", 10**9)
        return self._add(Waypoint, name, self._terrain.place(point, what), distance)

    def add_exit(self, area: Any = None, *, name: str | None = None) -> int:
        """`area` is a polygon, its WKT or its corners; on cells, one or a list of them."""
        return self._add(Exit, name, self._terrain.area(area, self._called(Exit, name)))

    def add_queue(self, slots: Any, *, name: str | None = None) -> int:
        """`slots` lists places, from the front. Without a space it is their number."""
        return self._add(Queue, name, self._terrain.slots(slots, self._called(Queue, name)))

    def add_waiting_set(self, slots: Any, active: bool = True, *, name: str | None = None) -> int:
        what = self._called(WaitingSet, name)
        active = read_flag(active, f"active, for {what},")
        id = self._add(WaitingSet, name, self._terrain.slots(slots, what))
        self.set_active(id, active)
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
        priority: int | str = 0,
        name: str | None = None,
    ) -> int:
        """Queue at `point` for a unit, and hold it. `duration` and `priority` may name columns."""
        what = self._called(Service, name)
        if not isinstance(resource, Resource):
            raise InputError(f"{what} is given {shown(resource)}; give one from add_resource()")
        duration = self._read_value(duration, f"the duration of {what}")
        if not isinstance(priority, str):
            priority = read_whole(priority, f"the priority of {what}", -(2**31), 2**31 - 1)
        elif self.population[priority].dtype.kind == "f":
            raise InputError(f"the priority of {what} is {priority!r}; give a column of integers")
        distance = read_real(distance, f"the distance of {what}", 10**9)
        place = None if point is None else self._terrain.place(point, what)
        return self._add(Service, name, resource, duration, priority, place, distance)

    def _read_value(self, value: float | str, what: str) -> float | str:
        if isinstance(value, str):
            return self.population._readable(value)
        return read_real(value, what, 10**18)

    def _value(self, id: int, value: float | str) -> Any:
        return self._roster.get(id, value) if isinstance(value, str) else value

    def _called(self, cls: type[Stage], name: str | None) -> str:
        return f"the new {cls.kind}" if name is None else f"{cls.kind} {name!r}"

    def _add(self, cls: type[Stage], name: str | None, *spec: Any) -> int:
        self._roster.engine.check_idle()
        id = len(self._stages)
        if self._speed is not None and issubclass(cls, Line | DirectSteering):
            raise InputError(
                f"{self._called(cls, name)} needs agents that step, but these journeys have a "
                "speed; use add_service()"
            )
        try:
            stage = cls(self, id, str(id if name is None else name), *spec)
        except InputError as error:
            raise InputError(f"cannot add {self._called(cls, name)}: {error}") from None
        self._stages.append(stage)
        self._counts.append(0)
        if isinstance(stage, Line | DirectSteering | Service):
            self._holders.append(stage)
        watchers = self.population._watchers
        if isinstance(stage, Service) and self._forget_removed not in watchers:
            watchers.append(self._forget_removed)  # so that a unit is freed at once
        return id

    def add_journey(
        self,
        description: JourneyDescription,
        start: int | Transition | None = None,
        name: str | None = None,
    ) -> int:
        """Check a journey, and keep a copy. It begins at `start`, or its first stage."""
        id = len(self._journeys)
        self._journeys.append(checked(self, description, start, str(id if name is None else name)))
        return id

    def stage(self, id: int) -> Any:
        """The Stage with this id, which has the methods of its kind."""
        return self._stages[_read_id(id, "stage", len(self._stages))]

    def _stage_as(self, id: int, cls: type[S]) -> S:
        if not isinstance(stage := self.stage(id), cls):
            raise InputError(f"{stage} is no {cls.kind}; give the id of one")
        return stage

    def on_exit(self, fn: Callback) -> None:
        """Call `fn(id, stage)` just before any exit removes an agent."""
        self._exiting.add(fn)

    # What a world does. As methods of a part, these can be events that survive a checkpoint.

    def pop(self, stage_id: int, count: int = 1) -> list[int]:
        return self._stage_as(stage_id, Queue).pop(count)

    def set_active(self, stage_id: int, active: bool) -> None:
        self._stage_as(stage_id, WaitingSet).active = active

    def start(
        self, who: Any, journey: int, stage: int | None = None, *, strand: bool = False
    ) -> None:
        """Put agents on a journey, at `stage` or its start. An error changes nothing.

        With `strand`, those who have no way there at present are not refused.
        """
        ids = np.unique(self.population._ids(who))
        plan = self._journeys[_read_id(journey, "journey", len(self._journeys))]
        if stage is None:
            stages = choose(plan.transitions[START], self, ids, plan.served.get(START, 0))
        elif self.stage(stage).id in plan.stages:
            stages = np.full(len(ids), stage, np.int64)
        else:
            own = [self._stages[each] for each in plan.stages]
            raise InputError(f"journey {plan.name!r} has no {self.stage(stage)}; give one of {own}")
        if not strand:
            self._check_ways(ids, stages)
        for id in ids.tolist() if isinstance(self._speed, str) else ():
            self._speed_of(id)
        if stage is None:
            plan.served[START] = plan.served.get(START, 0) + len(ids)
        self._forget_removed()
        self._move(ids, journey, stages, START if stage is None else UNCHOSEN)

    def switch(self, who: Any, journey: int, stage: int | None = None) -> None:
        """Take agents from their journeys to another. They give up any slots."""
        self.start(who, journey, stage)

    def complete(self, who: Any) -> None:
        """Finish these agents' stages now, in id order, wherever they are."""
        ids = np.unique(self.population._ids(who))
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
        return None if stage is None else stage._target(id, self._roster.get(id, "goal"))

    def update(self) -> None:
        """Fill free slots, and take each agent that has arrived one stage on, in id order."""
        self._forget_removed()
        if self._speed is not None:
            return
        arrived = self._scan.arrivals() if self._terrain.has_places else self._there_already()
        if not arrived:
            return
        finished, lines = [], {}
        for id, _ in arrived:
            stage = self._stages[self._roster.get(id, "stage")]
            if isinstance(stage, Line) and stage._stays:
                lines[stage.id] = stage
            elif isinstance(stage, Service):
                stage._reach(id)
            else:
                finished.append(id)
        for line in lines.values():
            line._fill()
        self._finish_all(np.array(finished, np.int64))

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
        self._terrain.lenient = True
        try:
            yield
        finally:
            self._terrain.lenient = False

    # Events

    def _speed_of(self, id: int) -> float:
        speed: float = self._value(id, self._speed or 0)
        if not speed > 0:
            raise InputError(f"the speed of agent {id} is {speed}; give one above 0")
        return speed

    def _set_out(self, id: int, stage: Stage, begun: int) -> None:
        length = 0 if stage.route is None else stage.route.length(self._terrain.place_of(id))
        self._queue.schedule(length / self._speed_of(id), self._arrive, id, begun)

    def _arrive(self, id: int, begun: int) -> None:
        if not self._is_still(id, begun):
            return
        self._forget_removed()
        stage = self._stages[self._roster.get(id, "stage")]
        if isinstance(stage, Waypoint):
            self._roster.put(np.array([id]), stage.point)
        if isinstance(stage, Service):
            stage._reach(id)
        else:
            self._finish(id, begun)

    def _serve(self, request: Request, stage: int, id: int) -> None:
        self._stage_as(stage, Service)._begin(id)

    def _go_on(self, id: int) -> None:
        self._finish(id, self._roster.get(id, "stages_begun"))

    # From one stage to the next

    def _there_already(self) -> list[tuple[int, int]]:
        """Without a space, there is no way to go to an exit or an inactive waiting set."""
        passed = [s for s in self._stages if isinstance(s, Exit | Line) and not s._stays]
        return sorted((id, stage._goal) for stage in passed for id in stage.targeting())

    def _stage_of(self, id: int) -> Stage | None:
        stage: int = self.population.get(id).stage
        return None if stage < 0 else self._stages[stage]

    def _tally(self) -> list[int]:
        if self._counted != self._roster.cohort.changes:
            self._counts = self._scan.count_by_stage(len(self._stages))
            self._counted = self._roster.cohort.changes
        return self._counts

    def _forget_removed(self) -> None:
        self._roster.engine.check_idle()
        if self._swept != self._roster.cohort.deaths:
            self._swept, has = self._roster.cohort.deaths, self._roster.has
            for stage in self._holders:
                if gone := [id for id in stage._held() if not has(id)]:
                    stage._drop(gone)

    def _check_ways(self, ids: Ids, stages: Ids) -> None:
        terrain = self._terrain
        if len(ids) == 1:  # as arrivals come, for whom the arrays below cost the most
            route = self._stages[stages[0]].route
            if route is None or route.length(terrain.place_of(ids[0])) < np.inf:
                return
        places, lost = terrain.places_of(ids), np.zeros(len(ids), bool)
        for stage in set(stages.tolist()):
            if (route := self._stages[stage].route) is not None:
                lost[stages == stage] = np.isinf(terrain.lengths(route, places[stages == stage]))
        for k in np.flatnonzero(lost)[:1]:
            others = f", nor can {lost.sum() - 1} more reach theirs" if lost.sum() > 1 else ""
            raise InputError(
                f"agent {ids[k]} cannot reach {self._stages[stages[k]]} from "
                f"{terrain.describe(places[k])}{others}; move it, or open a way that is wide enough"
            )

    def _finish_all(self, ids: Ids) -> None:
        begun = self._scan.read(ids, "stages_begun").tolist()
        for id, count in zip(ids.tolist(), begun, strict=True):
            if self._is_still(id, count):
                self._finish(id, count)

    def _is_still(self, id: int, begun: int) -> bool:
        """A callback may have removed or switched anybody."""
        return self._roster.has(id) and self._roster.get(id, "stages_begun") == begun

    def _finish(self, id: int, begun: int) -> None:
        stage, ids = self._stages[self._roster.get(id, "stage")], np.array([id])
        journey = self._roster.get(id, "journey")
        plan = self._journeys[journey]
        if isinstance(stage, Exit):
            stage._leaving.call(id, stage)
            if self._is_still(id, begun):
                self._exiting.call(id, stage)
            if self._is_still(id, begun):
                self._remove(ids, stage)
        elif stage.id in plan.transitions:
            served = plan.served.get(stage.id, 0)
            stages = choose(plan.transitions[stage.id], self, ids, served)
            plan.served[stage.id] = served + 1
            self._move(ids, journey, stages, stage.id)
        elif type(stage) is Waypoint:
            self._scan.write(ids, goal=stage._goal + 1, stays=True)
        else:
            self._move(ids, -1, np.array([-1]), UNCHOSEN)

    def _remove(self, ids: Ids, exit: Exit) -> None:
        """Our own removals spare us a recount and a sweep."""
        before = self._roster.cohort.changes
        if self._swept == self._roster.cohort.deaths:
            self._swept += len(ids)
        self.population.remove(ids)
        self._counts[exit.id] -= len(ids)
        if self._counted == before:
            self._counted = self._roster.cohort.changes

    def _move(self, ids: Ids, journey: int, stages: Ids, after: int) -> None:
        """Change everything first, so that callbacks find it all in order."""
        moves, left, entered = [], defaultdict(list), defaultdict(list)
        wanted = [
            (id, new, self._stages[new]._goal, self._stages[new]._stays)
            if new >= 0
            else (id, -1, -1, False)
            for id, new in zip(ids.tolist(), stages.tolist(), strict=True)
        ]
        for (id, new, *_), (old, begun) in zip(
            wanted, self._scan.begin(journey, after, wanted), strict=True
        ):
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
        for id, _, to, begun in moves if self._speed is not None else ():
            if to and (to.route or isinstance(to, Exit)):
                self._set_out(id, to, begun)
        for id, was, to, begun in moves:
            if was and was._leaving and self._roster.has(id):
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
            self._terrain.new_goals(goal - len(self.routes))  # steering took those between
            self._add(KINDS[kind], name, *spec)
        self._terrain.new_goals(state["goals"] - len(self.routes))
        for stage, contents in zip(self._stages, state["contents"], strict=True):
            dumped, stage._entering.later, stage._leaving.later = contents
            stage._load(dumped)
        self._journeys = [Journey.load(dumped) for dumped in state["journeys"]]
        self._exiting.later = state["on_exit"]
        self._counted = self._swept = -1


def _read_id(id: int, what: str, count: int) -> int:
    if not count:
        raise InputError(f"there is no {what} {shown(id)}, nor any other; add one first")
    return read_whole(id, f"the {what} id", 0, count - 1)
