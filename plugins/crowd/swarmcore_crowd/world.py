"""The building: it owns the walls, the journeys and the speed limit."""

import contextlib
import functools
import math
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import swarmcore as sc
from swarmcore.journeys import Journeys
from swarmcore_crowd import painting
from swarmcore_crowd.building import Building
from swarmcore_crowd.person import Walking
from swarmcore_crowd.scenario.distributions import check_attributes
from swarmcore_crowd.scenario.groups import People
from swarmcore_crowd.scenario.journeys import add_journey, add_stage, leads_on, weighs_queues
from swarmcore_crowd.scenario.params import CrowdParams, Exit, Queue, WaitingSet
from swarmcore_crowd.vision import SEEING, vision
from swarmcore_crowd.walking import CompiledWalking, Rules

if TYPE_CHECKING:
    from swarmcore_crowd.scenario.placement import Site

PROGRESS = 0.5  # m closer to its goal than ever before
RECONSIDER = 2  # s between looks at the queues
NAMED = 20  # people, when the run is stuck


class Crowd(sc.World):
    """People follow journeys through a building, each by its own movement model.

    The run ends when everyone is out, or when nobody has made progress for long.
    """

    Params = CrowdParams
    params: CrowdParams
    default_until = math.inf
    transient = ("rules", "sources", "open_routes")

    def setup(self) -> None:
        params = self.params
        self.dt = params.dt
        building = Building(self)
        self.people = self.add_population(
            "people",
            (Walking, CompiledWalking),
            self.once("space", building.whole),
            sight="vision",
            max_speed=math.inf,  # the rules have the limit
        )
        journeys = Journeys(self.people, clearance=params.clearance, painted=False)
        self.journeys = self.attach("journeys", journeys)
        self.stage_ids = {
            name: add_stage(self.journeys, name, stage) for name, stage in params.stages.items()
        }
        self.journey_ids = {
            name: add_journey(self.journeys, name, journey, self.stage_ids)
            for name, journey in params.all_journeys().items()
        }
        self.open_routes = {name: self.stage(name).route for name in params.stages}
        floor = building.floor(self.space)
        self.rules = Rules(floor, self.journeys.routes, list(params.lines.values()))
        self.building = self.attach("building", building)
        building.lay_zones()
        self.journeys.on_exit(self.count_out)
        self.exits: Counter[str] = Counter()
        self.last_exit = 0.0
        #: For each measurement line, who first crossed it when: (id, time).
        self.crossings: dict[str, list[tuple[int, float]]] = {name: [] for name in params.lines}
        self.stuck: list[int] = []
        self.progressed = 0.0  # when anybody last did, or was still meant to wait
        self.widest = 0.0  # radius
        #: By the number of their group. With `--agents`, the scenario's own people stay away.
        self.sources: dict[int, Site] = {}
        for number, group in enumerate(() if self.cast else params.people):
            with naming(f"people.{number}"):
                self.journey_id(group.journey)
                self.population_for(group.agent)
                if group.rate is not None:
                    self.sources[number] = self.site(group)
        self.issued = dict.fromkeys(self.sources, 0)
        self.owed = dict.fromkeys(self.sources, 0)  # issued, and waiting for room

    def populate(self) -> None:
        self.building.open_up()
        groups = self.params.people
        for agent, count in self.cast.items():  # the same building, with those anywhere in it
            journey = groups[0].journey if groups else None
            group = People.model_validate({"count": count, "journey": journey})
            self.add_group(group, f"agents.{agent.name}", agent)
        if not self.cast:
            # Those with positions come first, so that the others keep clear of them.
            for number in sorted(range(len(groups)), key=lambda k: groups[k].positions is None):
                if number not in self.sources:
                    self.add_group(groups[number], f"people.{number}", groups[number].agent)
        for name, stage in self.params.stages.items():
            if isinstance(stage, Queue) and stage.every is not None:
                self.every(stage.every, self.release, name, stage.count, start=stage.start)
            for time in stage.toggle_at if isinstance(stage, WaitingSet) else ():
                self.schedule_at(time, self.toggle, name)
        self.every(1, self.watch_progress)
        if any(map(weighs_queues, self.params.journeys.values())):
            self.every(RECONSIDER, self.journeys.reconsider)

    @property
    def space(self) -> sc.ContinuousSpace:
        """The floor as it is now, without its closed doors."""
        space: sc.ContinuousSpace = self.people.space
        return space

    # Changing the building

    def add_door(self, name: str, area: Any) -> None:
        """It is open at first."""
        self.building.add_door(name, area)

    def open_door(self, name: str) -> None:
        self.building.set_door(name, True)

    def close_door(self, name: str, strand: bool = False) -> None:
        """Between events it is refused if it cuts anybody off, unless they are to `strand`."""
        self.building.set_door(name, False, strand)

    def swap_plan(self, plan: Any, strand: bool = False) -> None:
        """Between events it is refused as a door is, and if it leaves anybody in a wall."""
        self.building.swap(plan, strand)

    def set_zone(self, name: str, area: Any, pace: float) -> None:
        self.building.set_zone(name, area, pace)

    def remove_zone(self, name: str) -> None:
        self.building.remove_zone(name)

    # Adding people

    def site(self, group: People) -> "Site":
        from swarmcore_crowd.scenario.placement import (
            Site,  # shapely, which other worlds need not load
        )

        params = self.params
        journeys = dict(zip(self.journey_ids.values(), params.all_journeys().values(), strict=True))
        start = journeys[self.journey_id(group.journey)].start
        exits = [stage.area for stage in params.stages.values() if isinstance(stage, Exit)]
        reachable = functools.partial(leads_on, start, self.open_routes)
        return Site(group, self.space, exits, params.clearance, reachable)

    def add_group(self, group: People, name: str, agent: Any) -> None:
        random = self.random.stream(name)
        with naming(name):
            positions = self.site(group).places(self.people.positions, random)
            attributes: dict[str, Any] = group.attributes(len(positions), random)
            self.add_people(positions, group.journey, agent, **attributes)

    def add_people(
        self,
        positions: ArrayLike,
        journey: str | int | None = None,
        agent: Any = "walker",
        *,
        stage: str | int | None = None,
        **attributes: ArrayLike,
    ) -> NDArray[np.int64]:
        """Add people, also while the run goes on. Attributes default to those of the agent."""
        points = read_points(positions)
        journey_id = self.journey_id(journey)
        if isinstance(stage, str):
            stage = self.stage_id(stage)
        check_attributes(attributes)
        for name, value in attributes.items():
            if np.shape(value) not in ((), (len(points),)):
                raise sc.InputError(
                    f"{name} has shape {np.shape(value)}; give one value, or {len(points)}"
                )
        if not len(points):
            return np.empty(0, np.int64)
        ids = self.people.add(agent, len(points), at=points, **attributes)
        try:
            self.equip(ids, attributes)
            self.journeys.start(ids, journey_id, stage, strand=self.building.has_changed)
        except sc.InputError:
            self.people.remove(ids)
            raise
        self.progressed = self.now
        return ids

    def equip(self, ids: NDArray[np.int64], given: dict[str, ArrayLike]) -> None:
        """Give the newest people their model's defaults, and a vision to match."""
        people, newest = self.people, slice(-len(ids), None)
        first = people.get(int(ids[0]))
        defaults = getattr(first.agent, "defaults", {})
        check_attributes(defaults)
        for name in defaults.keys() - given.keys():
            people[name][newest] = defaults[name]
        values = {name: given.get(name, getattr(first, name)) for name in SEEING}
        if np.max(values["radius"]) > self.widest:
            self.fit_vision()
        else:
            people["vision"][newest] = vision(values, self.widest, self.building.top_pace)

    def fit_vision(self) -> None:
        """Call it after changing people's parameters, so that they look far enough."""
        self.widest = max(self.widest, self.people.max("radius"))
        self.people["vision"] = vision(self.people, self.widest, self.building.top_pace)

    def journey_id(self, journey: str | int | None) -> int:
        if journey is None and len(self.journey_ids) == 1:
            return next(iter(self.journey_ids.values()))
        if journey is None:
            names = ", ".join(self.journey_ids)
            remedy = f"give one of {names}" if names else "add one, or a stage of kind 'exit'"
            raise sc.InputError(f"people need a journey; {remedy}")
        if not isinstance(journey, str):
            return journey
        if journey not in self.journey_ids:
            raise sc.InputError(sc.unknown("journey", journey, self.journey_ids))
        return self.journey_ids[journey]

    def stage_id(self, name: str) -> int:
        if name not in self.stage_ids:
            raise sc.InputError(sc.unknown("stage", name, self.stage_ids))
        return self.stage_ids[name]

    def stage(self, name: str) -> Any:
        """A stage of the scenario, with its counts and controls."""
        return self.journeys.stage(self.stage_id(name))

    def admit(self) -> None:
        """Sources wait for room, so that nobody appears inside another."""
        others = None
        for number, site in self.sources.items():
            source, random = site.group, self.random.stream(f"people.{number}")
            clock = random.stream("arrivals")
            due = source.due(self.now - self.params.dt, self.now, self.issued[number], clock)
            self.issued[number] += due
            self.owed[number] += due
            if self.owed[number]:
                others = self.people.positions if others is None else others
                places = site.free_places(self.owed[number], others, random)
                if self.building.has_changed:
                    places = places[[self.building.has_room_at(place) for place in places]]
                self.owed[number] -= len(places)
                if len(places):
                    attributes: dict[str, Any] = source.attributes(len(places), random)
                    self.add_people(places, source.journey, source.agent, **attributes)
                    others = np.concatenate([others, places])

    # Events

    def release(self, queue: str, count: int = 1) -> None:
        self.stage(queue).pop(count)

    def toggle(self, waiting_set: str) -> None:
        stage = self.stage(waiting_set)
        stage.active = not stage.active

    def count_out(self, id: int, stage: Any) -> None:
        self.exits[stage.name] += 1
        self.last_exit = self.progressed = self.now
        self.log("exits", id=id, exit=stage.name)

    def step(self) -> None:
        self.people.act()
        if self.crossings and self.people.max("crossing") > 0:
            self.note_crossings()
        self.journeys.update()
        if self.building.coming is not None:
            self.building.swap(self.building.coming)
        self.admit()
        if not len(self.people) and not self.expects_more():
            self.finish()

    def note_crossings(self) -> None:
        bits = self.people["crossing"].copy()
        who = bits != 0
        lines = list(self.params.lines)
        for id, mask in zip(self.people["id"][who].tolist(), bits[who].tolist(), strict=True):
            for k, line in enumerate(lines):
                if mask >> k & 1:
                    self.crossings[line].append((id, self.now))
                    self.log("crossings", id=id, line=line)
        self.people["crossing"][who] = 0

    def expects_more(self) -> bool:
        return any(
            self.owed[number] or not site.group.is_dry(self.now, self.issued[number])
            for number, site in self.sources.items()
        )

    # Getting stuck

    def watch_progress(self) -> None:
        people, patience = self.people, self.params.patience
        if self.building.has_changed:
            lost = (
                (people["remaining"] == np.inf)
                & (people["goal"] >= 0)
                & (people["start"] < self.now)
            )
            if people.count(lost) != len(self.building.cut_off):
                self.building.report()
        if patience is None:
            return
        remaining, goal, closest = (people[c].copy() for c in ("remaining", "goal", "closest"))
        turned = goal != people["last_goal"].copy()  # its `remaining` may be for the old goal
        nearer = remaining < closest - PROGRESS
        people["closest"] = np.where(turned, np.inf, np.where(nearer, remaining, closest))
        people["last_goal"] = goal
        if turned.any() or nearer.any() or self.waits_for_timetable():
            self.progressed = self.now
        elif self.now - self.progressed >= patience:
            self.give_up()

    def waits_for_timetable(self) -> bool:
        """Whether something that the scenario has planned will set somebody going."""
        for name, planned in self.params.stages.items():
            stage = self.stage(name)
            if isinstance(planned, Queue) and planned.every and stage.count_enqueued():
                return True
            toggles = planned.toggle_at if isinstance(planned, WaitingSet) else []
            if max(toggles, default=-1) >= self.now and stage.count_targeting():
                return True
        if self.building.expects_change():
            return True
        return self.people.max("start") >= self.now or any(
            not (self.owed[number] or site.group.is_dry(self.now, self.issued[number]))
            for number, site in self.sources.items()
        )

    def give_up(self) -> None:
        self.stuck = self.people.ids.tolist()
        self.announce(
            f"Nobody has made progress for {self.now - self.progressed:.0f} s. "
            f"Stuck: {len(self.stuck)}."
        )
        for person in map(self.people.get, self.stuck[:NAMED]):
            x, y = person.position
            name = self.journeys.stage(person.stage).name if person.stage >= 0 else None
            self.announce(f"  {person.kind} {person.id} at ({x:.2f}, {y:.2f}), heading for {name}")
        for number, owed in self.owed.items():
            if owed:
                self.announce(f"  {owed} of people.{number} have found no room to enter")
        if len(self.stuck) > NAMED:
            self.announce(f"  and {len(self.stuck) - NAMED} more; world.stuck lists them all")
        self.finish()

    # What is seen

    def extent(self) -> tuple[float, float, float, float]:
        """Of all the scenario's plans and the present one, so that the view keeps still."""
        spaces = self.once("space", self.building.whole), self.space
        corners = np.array([(s.origin, np.add(s.origin, s.size)) for s in spaces]).reshape(-1, 2)
        (left, bottom), (right, top) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        return left, bottom, right, top

    def paint_background(self, canvas: sc.Canvas) -> None:
        super().paint_background(canvas)
        canvas.view(self.extent())

    def paint_space(self, canvas: sc.Canvas, space: Any) -> None:
        painting.paint_density(canvas, self.people, self.extent())
        zones = tuple(self.building.zones.values())
        canvas.once(zones, lambda part: painting.paint_zones(part, zones))
        super().paint_space(canvas, space)
        canvas.once("places", lambda part: painting.paint_places(part, self.params))
        doors = tuple(self.building.doors.values())
        canvas.once((doors, space), lambda part: painting.paint_doors(part, doors, space))

    def looks(self, population: sc.Population) -> sc.Look:
        return painting.PEOPLE

    def metrics(self) -> dict[str, float]:
        exits = [name for name, stage in self.params.stages.items() if stage.kind == "exit"]
        all_out = not len(self.people) and not self.expects_more()
        return {
            "inside": len(self.people),
            "exited": self.exits.total(),
            "evacuation_time": self.last_exit if all_out else math.nan,
            "stuck": len(self.stuck),
            "cut_off": len(self.building.cut_off),
            **{f"exited_{name}": self.exits[name] for name in exits},
            **{f"crossed_{name}": len(times) for name, times in self.crossings.items()},
        }


def read_points(positions: ArrayLike) -> NDArray[np.float64]:
    with contextlib.suppress(TypeError, ValueError):
        points = np.asarray(positions, float)
        if not points.size or (points.ndim in (1, 2) and points.shape[-1] == 2):
            return points.reshape(-1, 2)
    raise sc.InputError(f"positions is {positions!r:.80}; give a list of (x, y)")


@contextlib.contextmanager
def naming(group: str) -> Iterator[None]:
    try:
        yield
    except sc.InputError as error:
        raise sc.InputError(f"{group}: {error}") from None
