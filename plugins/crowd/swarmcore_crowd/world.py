"""The crowd world. It owns the walls, the journeys and the speed limit."""

import contextlib
import math
from collections import Counter
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

import swarmcore as sc
from swarmcore.journeys import Journeys
from swarmcore_crowd.actions import Walking
from swarmcore_crowd.blocking import Blocking
from swarmcore_crowd.building import Building
from swarmcore_crowd.exits import ExitFlows
from swarmcore_crowd.gaps import STEP_FREE
from swarmcore_crowd.models.walker_constants import USUAL_SPEEDS
from swarmcore_crowd.painting.jams import Jams
from swarmcore_crowd.painting.painted_crowd import PaintedCrowd
from swarmcore_crowd.person import check_parameters, person_on
from swarmcore_crowd.progress import check_progress
from swarmcore_crowd.scenario.errors import error_prefix
from swarmcore_crowd.scenario.groups import GroupParams
from swarmcore_crowd.scenario.journeys import add_journey, add_stage
from swarmcore_crowd.scenario.params import CrowdParams, QueueParams, WaitingSetParams
from swarmcore_crowd.vision import VISION_PARAMETERS, vision
from swarmcore_crowd.walking import CompiledWalking, WalkingRules
from swarmcore_crowd.wayfinding.wayfinder import Wayfinder

if TYPE_CHECKING:
    from swarmcore_crowd.scenario.group_placer import GroupPlacer

RECONSIDER_PERIOD = 2  # s between the times at which a `quickest` stage is chosen again
USUAL_CLEARANCE = 0.2  # m; that of most people, by which stages and journeys are checked
CLEARANCE_STEP = 0.025  # m; radii are rounded up to it, since each clearance has its own routes


class Crowd(PaintedCrowd):
    """People follow journeys through a building, each by its own movement model.

    The run ends when everyone is out, or when nobody has made progress for long.
    """

    Params = CrowdParams
    params: CrowdParams
    default_until = math.inf
    transient: ClassVar[tuple[str, ...]] = (
        "rules",
        "sources",
        "ways_out",
        "exit_flows",
        "wayfinder",
        "gates",
        "jams",
        "sheet",
        "scenario",
        "group_names",
        "standard",
        "blocking",
    )
    time_meaning = ("s", "Since the start of the scenario")
    metric_meanings = {
        "inside": ("people", "In the plan at present"),
        "exited": ("people", "Out so far, by any exit"),
        "evacuation_time": ("s", "When the last one left; no value until then"),
        "stuck": ("people", "Inside when the run gave up"),
        "cut_off": ("people", "With no way to their stage at present"),
        "exited_*": ("people", "Out so far by the exit *"),
        "crossed_*": ("people", "Across the line * so far, in either direction"),
    }
    limits_exits = True  # to the flow of a door of their width
    keeps_widths = True  # nobody enters a gap that is narrower than its body
    checks_dt = True  # against the `max_dt` of each movement model
    checks_units = True  # a plan that is plainly not in metres is refused

    def setup(self) -> None:
        # These load shapely, which other worlds do without.
        from swarmcore_crowd.floors.placing import on_sheet
        from swarmcore_crowd.floors.router import SheetRouters
        from swarmcore_crowd.floors.sheet import Sheet
        from swarmcore_crowd.flows.gates import Gates
        from swarmcore_crowd.flows.standards import STANDARDS
        from swarmcore_crowd.painting.panels import Panels

        sheet = self.sheet = self.once("sheet", lambda: Sheet(self.params))
        if sheet.has_floors and self.rank_count > 1:
            raise sc.CannotDistribute("a building with floors cannot run on ranks; use threads")
        #: The params on the sheet, with repeats written out.
        self.scenario, self.group_names = self.once(
            "scenario", lambda: on_sheet(self.params, sheet)
        )
        params, self.standard = self.scenario, STANDARDS.get(self.params.standard or "")
        self.dt = params.dt
        building = self.building = Building(self)
        self.people = self.add_population(
            "people",
            (Walking, CompiledWalking),
            self.once("space", building.union_space),
            state=person_on(list(sheet.numbers)) if sheet.has_floors else None,
            sight="vision",
            max_speed=math.inf,  # WalkingRules applies each person's own limit
        )
        clearance = params.clearance or USUAL_CLEARANCE
        journeys = Journeys(
            self.people,
            clearance,
            clearance_column="clearance",
            painted=False,
            router=SheetRouters(sheet) if sheet.has_floors else None,
        )
        self.journeys = self.attach("journeys", journeys)
        with error_prefix("", sheet):
            self.stage_ids = {
                name: add_stage(self.journeys, name, stage) for name, stage in params.stages.items()
            }
            self.journey_ids = {
                name: add_journey(self.journeys, name, journey, self.stage_ids)
                for name, journey in params.all_journeys().items()
            }
        self.blocking = Blocking(self) if params.blocked_exits or params.blocked_stairs else None
        self.ways_out = self.once("ways out", building.ways_out)
        grid = building.wall_grid(self.space)
        lines: Any = list(params.lines.values())
        self.rules = WalkingRules(grid, lines, sheet.map if sheet.has_floors else None)
        self.rules.keeps_widths = self.keeps_widths
        self.rules.add_routes(clearance, self.journeys.routes)
        self.attach("building", building)
        self.exit_flows = self.attach("exit_flows", ExitFlows(self), added=True)
        self.wayfinder = self.attach("wayfinder", Wayfinder(self), added=True)
        self.gates = self.attach("gates", Gates(self), added=True)
        self.jams = self.attach("jams", Jams(self), added=True)
        self.once("panels", lambda: Panels(sheet, params))
        building.update_zones()
        self.journeys.on_exit(self.record_exit)
        self.exits: Counter[str] = Counter()
        self.last_exit = 0.0
        #: For each measurement line, who first crossed it when: (id, time).
        self.crossings: dict[str, list[tuple[int, float]]] = {name: [] for name in params.lines}
        self.stuck: list[int] = []
        self.progressed = 0.0  # the last time of any progress, or of waiting for the timetable
        self.widest = 0.0  # the greatest radius so far
        #: By their index in `scenario.people`, which `--agents` replaces altogether.
        self.sources: dict[int, GroupPlacer] = {}
        for number, group in enumerate(() if self.cast else params.people):
            with error_prefix(self.group_names[number], sheet):
                self.journey_id(group.journey)
                self.population_for(group.agent)
                if group.rate is not None:
                    self.sources[number] = self.placer_for(group)
        self.issued = dict.fromkeys(self.sources, 0)  # how many people each source has issued
        self.owed = dict.fromkeys(self.sources, 0)  # how many of those still wait for room

    def populate(self) -> None:
        self.building.initialize()
        groups = self.scenario.people
        for agent, count in self.cast.items():  # from `--agents`: placed anywhere in the plan
            journey = groups[0].journey if groups else None
            group = GroupParams.model_validate({"count": count, "journey": journey})
            self.add_group(group, f"agents.{agent.name}", agent)
        if not self.cast:
            # Those with positions come first, so that the others keep clear of them.
            for number in sorted(range(len(groups)), key=lambda k: groups[k].positions is None):
                if number not in self.sources:
                    self.add_group(groups[number], self.group_names[number], groups[number].agent)
        for name, stage in self.scenario.stages.items():
            if isinstance(stage, QueueParams) and stage.every is not None:
                self.every(stage.every, self.release, name, stage.count, start=stage.start)
            for time in stage.toggle_at if isinstance(stage, WaitingSetParams) else ():
                self.schedule_at(time, self.toggle, name)
        self.every(1, self.watch_progress)
        if any(journey.has_quickest_choice() for journey in self.params.journeys.values()):
            self.every(RECONSIDER_PERIOD, self.journeys.reconsider)

    @property
    def space(self) -> sc.ContinuousSpace:
        """The floor as it is now, without its closed doors."""
        if self.building.has_moves and self.in_event:
            self.building.move_doors()
        space: sc.ContinuousSpace = self.people.space
        return space

    # Changing the building

    def add_door(self, name: str, area: Any, floor: str | None = None) -> None:
        """Add a door, which is open at first."""
        self.building.add_door(name, area, floor)

    def open_door(self, name: str | Iterable[str]) -> None:
        """A stair opens and closes by its name too."""
        self.building.set_door(name, True)

    def close_door(self, name: str | Iterable[str], strand: bool = False) -> None:
        """Between events this raises if it would cut anybody off, unless `strand` is true."""
        with error_prefix("", self.sheet):
            self.building.set_door(name, False, strand)

    def swap_plan(self, plan: Any, strand: bool = False, floor: str | None = None) -> None:
        """Between events this raises as `close_door` does, or if anybody would be in a wall."""
        whole = self.building.with_floor(plan, floor)
        with error_prefix("", self.sheet):
            self.building.swap(whole, strand)

    def set_zone(self, name: str, area: Any, pace: float, floor: str | None = None) -> None:
        self.building.set_zone(name, area, pace, floor)

    def remove_zone(self, name: str) -> None:
        self.building.remove_zone(name)

    # Adding people

    def placer_for(self, group: GroupParams, agent: Any = None) -> "GroupPlacer":
        from swarmcore_crowd.scenario.group_placer import GroupPlacer  # late: it loads shapely

        return GroupPlacer(self, group, agent or group.agent)

    def add_group(self, group: GroupParams, name: str, agent: Any) -> None:
        random = self.random.stream(name)
        with error_prefix(name, self.sheet):
            positions, drawn = self.placer_for(group, agent).draw(self.people.positions, random)
            self.add_on_sheet(positions, group.journey, agent, None, drawn)

    def add_people(
        self,
        positions: ArrayLike,
        journey: str | int | None = None,
        agent: Any = "walker",
        *,
        stage: str | int | None = None,
        floor: str | None = None,
        **parameters: ArrayLike,
    ) -> NDArray[np.int64]:
        """Add people, also while the run goes on. Parameters default to those of the agent."""
        points = read_points(positions)
        if len(points) and (self.sheet.has_floors or floor is not None):
            with error_prefix("add_people"):
                points = self.sheet.place_points(points, self.sheet.one_floor_for(floor, None))
        with error_prefix("", self.sheet):
            return self.add_on_sheet(points, journey, agent, stage, parameters)

    def add_on_sheet(
        self,
        points: NDArray[np.float64],
        journey: str | int | None,
        agent: Any,
        stage: str | int | None,
        parameters: dict[str, Any],
    ) -> NDArray[np.int64]:
        journey_id = self.journey_id(journey)
        if isinstance(stage, str):
            stage = self.stage_id(stage)
        check_parameters(parameters)
        for name, value in parameters.items():
            if np.shape(value) not in ((), (len(points),)):
                raise sc.InputError(
                    f"{name} has shape {np.shape(value)}; give one value, or {len(points)}"
                )
        if not len(points):
            return np.empty(0, np.int64)
        points = np.array([self.space.onto_floor(point) or point for point in points.tolist()])
        ids = self.people.add(agent, len(points), at=points, **parameters)
        try:
            self.apply_defaults(ids, parameters)
            self.building.check_newest(points, journey_id, stage)
            self.journeys.start(ids, journey_id, stage, strand=self.building.has_changed)
        except sc.InputError:
            self.people.remove(ids)
            raise
        self.note_places(ids)
        self.progressed = self.now
        return ids

    def note_places(self, ids: ArrayLike) -> None:
        """Set the places in the drawing, of those who have been put somewhere."""
        if self.sheet.has_floors and np.size(ids):
            people, rows = self.people, self.people.index(ids)
            points = np.ascontiguousarray(people.positions[rows])
            numbers, places = self.sheet.locate(points)
            people["floor"][rows] = [self.sheet.levels[k].name for k in numbers]
            people["plan_x"][rows], people["plan_y"][rows] = places.T
            people["elevation"][rows] = self.sheet.map.heights_at(points)

    def apply_defaults(self, ids: NDArray[np.int64], given: dict[str, ArrayLike]) -> None:
        """Give the newest people their model's defaults, and a vision to match."""
        people, newest = self.people, slice(-len(ids), None)
        first = people.get(int(ids[0]))
        defaults = getattr(first.agent, "defaults", {})
        check_parameters(defaults)
        if self.checks_dt and self.params.dt > (most := getattr(first.agent, "max_dt", math.inf)):
            raise sc.InputError(
                f"dt is {self.params.dt:g}, but the results of {first.kind} are wrong with steps "
                f"above {most:g} s; give dt = {most:g} or less"
            )
        for name in defaults.keys() - given.keys():
            people[name][newest] = defaults[name]
        self.set_speeds(newest, given.keys() | defaults.keys() - {"desired_speed"})
        values = {name: given.get(name, getattr(first, name)) for name in VISION_PARAMETERS}
        self.set_clearances(newest, values["radius"])
        if np.max(values["radius"]) > self.widest:
            self.fit_vision()
        else:
            people["vision"][newest] = vision(values, self.widest, self.building.max_pace)

    def set_speeds(self, who: slice, given: Collection[str]) -> None:
        """Speeds on stairs go with that on the level, unless they are given."""
        people, standard = self.people, self.standard
        if standard is not None and "desired_speed" not in given:
            people["desired_speed"][who] = standard.speed
        level, down, up = (standard or USUAL_SPEEDS)[:3]
        for name, speed in ("speed_down", down), ("speed_up", up):
            if name not in given and self.sheet.seams:
                people[name][who] = np.asarray(people["desired_speed"][who]) * (speed / level)

    def fit_vision(self) -> None:
        """Call it after changing people's parameters, so that their sight and routes suit them."""
        self.set_clearances(slice(None), np.asarray(self.people["radius"]))
        self.widest = max(self.widest, self.people.max("radius"))
        self.people["vision"] = vision(self.people, self.widest, self.building.max_pace)

    def clearances_for(self, radii: ArrayLike) -> NDArray[np.float64]:
        """What the routes of bodies of these sizes keep from walls."""
        rounded = np.ceil(np.divide(radii, CLEARANCE_STEP) - 1e-9) * CLEARANCE_STEP
        least = self.params.clearance or 0
        return np.where(np.less_equal(radii, least), least, rounded.round(6))

    def set_clearances(self, who: Any, radii: ArrayLike) -> None:
        people, clearances = self.people, self.clearances_for(radii)
        if self.sheet.seams:
            least = np.minimum(
                *(np.asarray(people[name][who]) for name in ("speed_down", "speed_up"))
            )
            clearances = clearances - STEP_FREE * (
                (least == 0) & (people["desired_speed"][who] > 0)
            )
        people["clearance"][who] = clearances
        self.add_routes(clearances)

    def add_routes(self, clearances: ArrayLike) -> None:
        for clearance in sorted(set(np.unique(clearances).tolist()) - set(self.rules.clearances)):
            self.rules.add_routes(clearance, self.journeys.routes_for(clearance))
            self.wayfinder.publish()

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

    def run_sources(self) -> None:
        """Add the people who are due from each source, as far as there is room for them."""
        others = None
        for number, placer in self.sources.items():
            source, random = placer.group, self.random.stream(self.group_names[number])
            arrivals = random.stream("arrivals")
            due = source.count_due(
                self.now - self.params.dt, self.now, self.issued[number], arrivals
            )
            self.issued[number] += due
            self.owed[number] += due
            if self.owed[number]:
                others = self.people.positions if others is None else others
                positions = placer.free_positions(self.owed[number], others, random)
                if self.building.has_changed:
                    positions = positions[list(map(self.building.has_room_at, positions))]
                self.owed[number] -= len(positions)
                if len(positions):
                    parameters: dict[str, Any] = placer.parameters(len(positions), random)
                    with error_prefix("", self.sheet):
                        self.add_on_sheet(positions, source.journey, source.agent, None, parameters)
                    others = np.concatenate([others, positions])

    # Events

    def release(self, queue: str, count: int = 1) -> None:
        self.stage(queue).pop(count)

    def toggle(self, waiting_set: str) -> None:
        stage = self.stage(waiting_set)
        stage.active = not stage.active

    def record_exit(self, id: int, stage: Any) -> None:
        self.exits[stage.name] += 1
        self.last_exit = self.progressed = self.now
        self.log("exits", id=id, exit=stage.name)

    def record_passage(self, id: int, kind: str, name: str, is_forward: bool) -> None:
        """Somebody has passed a door, or stepped onto a flight, on which forward is down."""
        self.log("passages", id=id, kind=kind, name=name, is_forward=is_forward)

    def announce(self, text: str) -> None:
        super().announce(self.sheet.reword(text) if isinstance(text, str) else text)

    def step(self) -> None:
        self.building.move_doors()
        if self.blocking is not None:
            self.blocking.redirect()
        self.wayfinder.before_step()
        self.gates.before_turns()
        self.people.act()
        self.gates.after_turns()
        if self.crossings and self.people.max("crossing") > 0:
            self.record_crossings()
        self.journeys.update()
        if self.building.coming is not None:
            self.building.swap(self.building.coming)
        self.run_sources()
        self.wayfinder.after_step()
        if not len(self.people) and not self.expects_more():
            self.finish()

    def record_crossings(self) -> None:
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
        """Whether any source still has people to add."""
        return any(
            self.owed[number] or not placer.group.is_exhausted(self.now, self.issued[number])
            for number, placer in self.sources.items()
        )

    # Detecting that the crowd is stuck

    def watch_progress(self) -> None:
        people, patience = self.people, self.params.patience
        if self.building.has_changed:
            is_walking = (people["goal"] >= 0) & (people["start"] < self.now)
            if people.count(is_walking & (people["remaining"] == np.inf)) != len(
                self.building.cut_off
            ):
                self.building.announce_cut_off()
        self.jams.count_second()
        self.exit_flows.admit_stalled()
        if patience is not None:
            check_progress(self, patience)

    # Metrics

    def sfpe_flows(self) -> dict[tuple[str, str], tuple[float, float]]:
        """By the kind and name of each exit, door and flight: its width, and the SFPE's flow."""
        return self.gates.sfpe_flows(self.once("space", self.building.union_space))

    def metrics(self) -> dict[str, float]:
        exits = [name for name, stage in self.scenario.stages.items() if stage.kind == "exit"]
        all_out = not len(self.people) and not self.expects_more()
        return {
            "inside": len(self.people),
            "exited": self.exits.total(),
            "evacuation_time": self.last_exit if all_out and self.exits else math.nan,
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
