"""The half of `Journeys` that declares stages, and finds them by id or by name."""

from typing import TYPE_CHECKING, Any, TypeVar, cast

from swarmcore.journeys.navigation import Navigation
from swarmcore.journeys.queues import Line, Queue, WaitingSet
from swarmcore.journeys.services import Service, read_places
from swarmcore.journeys.stages import DirectSteering, Exit, Stage, StageRef, Waypoint, read_stage
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.resources import Resource
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.spaces.scalars import read_flag, read_real, read_whole, shown

if TYPE_CHECKING:
    from swarmcore.journeys.journeys import Journeys

S = TypeVar("S", bound=Stage)
KINDS = {c.kind: c for c in (Stage, Waypoint, Exit, DirectSteering, Queue, WaitingSet, Service)}


class Atlas:
    """The stages of one population. Its subclass `Journeys` takes agents through them."""

    def __init__(self, population: Population, clearance: float, speed: float | str | None) -> None:
        self.population = population
        self._speed = None if speed is None else self._read_value(speed, "the speed")
        clearance = read_real(clearance, "the clearance", 10**9)
        own = core_of(population).adapter.navigation(population, clearance)
        self._navigation: Navigation = own or Navigation(population)
        self._stages: list[Stage] = []
        self._named: dict[str, list[Stage]] = {}

    def add_stage(self, *, name: str | None = None) -> int:
        """A stage that means what the world likes, and lasts until `complete`."""
        return self._add(Stage, name)

    def add_waypoint(self, point: Any, distance: float = 0, *, name: str | None = None) -> int:
        what = self._called(Waypoint, name)
        distance = read_real(distance, f"the distance of {what}", 10**9)
        return self._add(Waypoint, name, self._navigation.place(point, what), distance)

    def add_exit(self, area: Any = None, *, name: str | None = None) -> int:
        """`area` is a polygon, its WKT or its corners; on cells, one or a list of them."""
        return self._add(Exit, name, self._navigation.area(area, self._called(Exit, name)))

    def add_queue(self, slots: Any, *, name: str | None = None) -> int:
        """`slots` lists places, from the front. Without a space it is their number."""
        return self._add(Queue, name, self._navigation.slots(slots, self._called(Queue, name)))

    def add_waiting_set(self, slots: Any, active: bool = True, *, name: str | None = None) -> int:
        what = self._called(WaitingSet, name)
        active = read_flag(active, f"active, for {what},")
        id = self._add(WaitingSet, name, self._navigation.slots(slots, what))
        self._stage_as(id, WaitingSet).active = active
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
        what = self._called(Service, name)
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
            if isinstance(other, Service) and set(places) & set(other._places):
                raise InputError(
                    f"{what} has a place of {other}, and both would hand it out; give each its "
                    "own, or send everybody to one service"
                )
        return self._add(Service, name, resource, duration, priority, place, distance, places)

    def _read_value(self, value: float | str, what: str) -> float | str:
        if isinstance(value, str):
            return core_of(self.population).readable(value)
        return read_real(value, what, 10**18)

    def _called(self, cls: type[Stage], name: str | None) -> str:
        return f"the new {cls.kind}" if name is None else f"{cls.kind} {name!r}"

    def _add(self, cls: type[Stage], name: str | None, *spec: Any) -> int:
        core_of(self.population).store.engine.check_idle()
        id = len(self._stages)
        if self._speed is not None and issubclass(cls, Line | DirectSteering):
            raise InputError(
                f"{self._called(cls, name)} needs agents that step, but these journeys have a "
                "speed; use add_service()"
            )
        try:
            stage = cls(cast("Journeys", self), id, str(id if name is None else name), *spec)
        except InputError as error:
            raise InputError(f"cannot add {self._called(cls, name)}: {error}") from None
        self._stages.append(stage)
        if name is not None:
            self._named.setdefault(stage.name, []).append(stage)
        return id

    def stage(self, id: StageRef) -> Any:
        """The Stage with this id or name, which has the methods of its kind."""
        key = id if type(id) is int else read_stage(id, "the stage")
        if isinstance(key, int):
            return self._stages[read_id(key, "stage", len(self._stages))]
        if key not in self._named:
            raise InputError(
                f"there is no stage named {shown(key)}; give an id, or one of "
                f"{shown([*self._named])}"
            )
        if len(found := self._named[key]) > 1:
            raise InputError(
                f"the stages {shown([stage.id for stage in found])} are all named {key!r}; give "
                "the id of one, or give them different names"
            )
        return found[0]

    def _stage_as(self, id: StageRef, cls: type[S]) -> S:
        if not isinstance(stage := self.stage(id), cls):
            raise InputError(f"{stage} is no {cls.kind}; give the id or the name of one")
        return stage


def read_id(id: int, what: str, count: int) -> int:
    if not count:
        raise InputError(f"there is no {what} {shown(id)}, nor any other; add one first")
    return read_whole(id, f"the {what} id", 0, count - 1)
