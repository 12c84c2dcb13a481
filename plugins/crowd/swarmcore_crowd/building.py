"""The parts of a building that can change during a run: its doors, its plan and its zones.

Between events, a change raises if it would cut somebody off or leave somebody in a wall. Within an
event an exception would end the run. So there a door closes even if it cuts people off, a new plan
waits until nobody would be in a wall, and both are announced.

Each change rebuilds the walls and routes of the whole floor. So the doors that events move at one
time are collected, and move together as soon as anything needs the floor.
"""

import functools
import numbers
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pydantic

import swarmcore as sc
from swarmcore_crowd.scenario.errors import error_prefix
from swarmcore_crowd.scenario.params import MAX_PACE, ExitParams
from swarmcore_crowd.scenario.units import check_units
from swarmcore_crowd.wall_grid import WallGrid
from swarmcore_crowd.zones import Zones

if TYPE_CHECKING:
    from swarmcore_crowd.floors.sheet import Sheet
    from swarmcore_crowd.scenario.ways_out import WaysOut
    from swarmcore_crowd.world import Crowd

PLAN = pydantic.TypeAdapter(sc.Plan)
CACHE_SIZE = 8  # spaces and wall grids, so that toggling a door does not rebuild them
DOOR_MARGIN = 0.1  # m from the walls, to which a closing door moves those who stand in it


def make_space(plan: str, doors: tuple[str, ...]) -> sc.ContinuousSpace:
    """The space of a plan, with the areas of these closed doors as walls."""
    if not doors:
        return sc.ContinuousSpace.from_plan(plan)
    area = sc.read_plan(plan, without=doors)
    if not area.area:
        raise sc.InputError("the closed doors cover the whole plan; make them smaller")
    return sc.ContinuousSpace.from_plan(area)


def make_grid(sheet: "Sheet", space: sc.ContinuousSpace) -> WallGrid:
    seams = [
        seam.edge.moved(sheet.shifts[k]) for seam in sheet.seams for k in (seam.floor, seam.flight)
    ]
    return WallGrid(space.plan, seams=seams)


def _declared(given: sc.Params) -> dict[str, Any]:
    """What a resumed run compares. An area on the sheet already says which floor it is on."""
    return given.model_dump(mode="json", exclude={"floor", "max_flow"})


def read_wkt(area: Any) -> str:
    """An area as WKT text. It may be given as WKT, as a file or as a shapely geometry."""
    given = getattr(area, "wkt", area)
    if not isinstance(given, str | os.PathLike):
        raise sc.InputError(f"the area is {area!r:.80}; give WKT, a file or a shapely polygon")
    try:
        return PLAN.validate_python(os.fspath(given))
    except pydantic.ValidationError as error:
        raise sc.InputError(str(error.errors()[0]["ctx"]["error"])) from None


def check_on_floor(what: str, area: str, *plans: Any) -> None:
    import shapely

    shape = sc.read_plan(area)
    shapely.prepare(plans)
    if shapely.contains_properly(plans, shape.representative_point()).any():
        return
    if not shapely.area(shapely.intersection(shape, plans)).any():
        raise sc.InputError(f"{what} covers no floor; give it an area within the plan")


class Building:
    """The plan, doors and zones. Public attributes are saved, so digests depend on their names."""

    follows_params = True  # restore() itself takes over a plan or zones that have changed

    def __init__(self, crowd: "Crowd") -> None:
        self._crowd, params = crowd, crowd.scenario
        cached = functools.lru_cache(CACHE_SIZE)
        self._cached_space = crowd.once("spaces", lambda: cached(make_space))
        self._cached_grid = crowd.once(
            "wall grids", lambda: cached(functools.partial(make_grid, crowd.sheet))
        )
        assert params.plan is not None
        self.plan: str = params.plan  # with every door open
        self.doors = {name: door.area for name, door in params.doors.items()}
        self.closed = [name for name, door in params.doors.items() if not door.open]
        self.zones = {name: (zone.area, zone.pace) for name, zone in params.zones.items()}
        self.coming: str | None = None  # a new plan, while somebody still stands in its walls
        self.cut_off: list[int] = []  # the ids of those who have no route to their stage
        self.has_changed = False  # whether the floor has ever been replaced
        self._wanted: list[str] | None = None  # what `closed` will be, once the doors have moved
        self.declared = {
            "plan": self.plan,
            "doors": {name: _declared(door) for name, door in params.doors.items()},
            "zones": {name: _declared(zone) for name, zone in params.zones.items()},
            "swaps": [_declared(swap) for swap in params.swaps],
        }
        if crowd.sheet.has_floors:
            self.declared["levels"] = crowd.once("level places", crowd.sheet.places)

    def union_space(self) -> sc.ContinuousSpace:
        """The union of the scenario's plans, against which stages and journeys are checked."""
        plans = [self.plan, *(swap.plan for swap in self._crowd.scenario.swaps)]
        union = sc.read_plan("\n".join(plans))
        self._check_units(union)
        space = self._cached_space(union.wkt if plans[1:] else self.plan, ())
        for name, area in self.doors.items():
            check_on_floor(f"door {name!r}", area, space.plan)
        for name, (area, _) in self.zones.items():
            check_on_floor(f"zone {name!r}", area, space.plan)
        return space

    def _check_units(self, plan: Any) -> str | None:
        stages = self._crowd.scenario.stages.values()
        exits = [stage.area for stage in stages if isinstance(stage, ExitParams)]
        if self._crowd.sheet.has_floors:
            plan = max((level.plan for level in self._crowd.sheet.levels), key=lambda p: p.area)
        return check_units(plan, exits) if self._crowd.checks_units else None

    def ways_out(self) -> "WaysOut":
        """In `setup()`, while the floor is the union of the plans."""
        from swarmcore_crowd.scenario.ways_out import WaysOut  # late: it loads shapely

        crowd = self._crowd
        routes = {name: crowd.stage(name).route for name in crowd.scenario.stages}
        targets = {name: getattr(route, "target", None) for name, route in routes.items()}
        return WaysOut(crowd.scenario, crowd.sheet, crowd.space.plan, targets)

    def check_newest(self, points: Any, journey: int, stage: int | None) -> None:
        """Refuse people who have just been added and have no way out, unless doors may move."""
        crowd = self._crowd
        if crowd.keeps_widths and not self.has_changed:
            names = "clearance", "group", "radius"
            columns = [np.asarray(crowd.people[name][-len(points) :]) for name in names]
            first = None if stage is None else crowd.journeys.stage(stage).name
            crowd.ways_out.check_people(points, journey, first, columns)

    @property
    def space(self) -> sc.ContinuousSpace:
        return self._space_for(self.plan, self.closed)

    def _space_for(self, plan: str, closed: list[str]) -> sc.ContinuousSpace:
        return self._cached_space(plan, tuple(self.doors[name] for name in sorted(closed)))

    def wall_grid(self, space: sc.ContinuousSpace) -> WallGrid:
        return self._cached_grid(space)

    @property
    def max_pace(self) -> float:
        return max([1, *(pace for _, pace in self.zones.values())])

    def initialize(self) -> None:
        """Before people are added: apply the first plan, and schedule the scenario's changes."""
        crowd = self._crowd
        if warning := self._check_units(crowd.space.plan):
            crowd.announce(warning)
        if self.space is not crowd.space or crowd.params.blocked_exits:
            self._change(self.plan, self.closed, True)
        for name, door in crowd.scenario.doors.items():
            for time in door.toggle_at:
                crowd.schedule_at(time, self.toggle, name)
        for swap in crowd.scenario.swaps:
            crowd.schedule_at(swap.at, self.swap, swap.plan)

    def expects_change(self) -> bool:
        params = self._crowd.scenario
        times = [time for door in params.doors.values() for time in door.toggle_at]
        return max([-1, *times, *(swap.at for swap in params.swaps)]) >= self._crowd.now

    # Doors and plans

    def add_door(self, name: str, area: Any, floor: str | None) -> None:
        if name in self.doors:
            raise sc.InputError(f"there is a door {name!r} already; choose another name")
        self.doors[name] = self._read_area(f"door {name!r}", area, floor)

    def _read_area(self, what: str, area: Any, floor: str | None) -> str:
        union_space, sheet = self._crowd.once("space", self.union_space), self._crowd.sheet
        text = read_wkt(area)
        with error_prefix(what):
            text = sheet.place_area(text, sheet.floors_for(floor, sc.read_plan(text)))
        check_on_floor(what, text, sc.read_plan(self.plan), union_space.plan)
        return text

    def set_door(self, name: str | Iterable[str], is_open: bool, strand: bool = False) -> None:
        """Open or close one door, or several together."""
        crowd = self._crowd
        names = [name] if isinstance(name, str) or not np.iterable(name) else list(name)
        for each in names:
            if each not in self.doors:
                raise sc.InputError(sc.unknown("door", each, self.doors))
        if not crowd.in_event:
            self.move_doors()
        before = self._closed_soon()
        closed = [each for each in before if each not in names] if is_open else [*before, *names]
        if (closed := list(dict.fromkeys(closed))) == before:
            return
        if not crowd.in_event:
            what = f"closing door{'s' * (len(names) > 1)} {', '.join(map(repr, names)):.200}"
            self._change(self.plan, closed, strand, what)
            return
        if self._wanted is None:
            crowd.schedule(0, self.move_doors)
        self._wanted = closed

    def _closed_soon(self) -> list[str]:
        return self.closed if self._wanted is None else self._wanted

    @property
    def has_moves(self) -> bool:
        return self._wanted is not None

    def move_doors(self) -> None:
        """Carry out what events have asked of the doors."""
        if self._wanted is not None:
            closed, self._wanted = self._wanted, None
            if set(closed) != set(self.closed):
                self._change(self.plan, closed, True)

    def toggle(self, name: str) -> None:
        self.set_door(name, name in self._closed_soon())

    def swap(self, plan: Any, strand: bool = False) -> None:
        plan = read_wkt(plan)
        self.move_doors()
        try:
            self._crowd.people.check_plan(self._space_for(plan, self.closed))
        except sc.InputError as error:
            if not self._crowd.in_event:
                raise
            if plan != self.coming:
                problem = str(error).partition(";")[0]
                self._crowd.announce(f"At {self._crowd.now:g} s {problem}. It waits for them.")
            self.coming = plan
        else:
            self._change(plan, self.closed, strand, "the new plan")
            if plan == self.coming:
                self._crowd.announce(f"At {self._crowd.now:g} s the new plan is in place.")
            self.coming = None

    def with_floor(self, plan: Any, floor: str | None) -> Any:
        """The whole plan, with another one for a floor."""
        sheet = self._crowd.sheet
        with error_prefix("the new plan"):
            floors = sheet.floors_for(floor, None)
        if not sheet.has_floors:
            return plan
        whole, new = sc.read_plan(self.coming or self.plan), sc.read_plan(read_wkt(plan))
        for each in floors:
            whole = sheet.with_floor(whole, each, new)
        return whole

    def has_room_at(self, point: Any) -> bool:
        """Whether a point is on the floor, both now and in the plan that is waiting."""
        self.move_doors()
        plans = filter(None, [self.plan, self.coming])
        return all(self._space_for(plan, self.closed).contains(point) for plan in plans)

    def _change(self, plan: str, closed: list[str], strand: bool, what: str = "") -> None:
        crowd, space = self._crowd, self._space_for(plan, closed)
        people, moved = crowd.people, self._positions_beside_doors(space)
        if not (strand or crowd.in_event):
            lost = np.setdiff1d(crowd.journeys.cut_off(space, moved), crowd.journeys.cut_off())
            if len(lost):
                raise sc.InputError(
                    f"{what} would cut off {people.describe(lost)}; open another way first, or "
                    "pass strand=True to let them wait"
                )
        people.place(list(moved), np.reshape(list(moved.values()), (-1, 2)))
        crowd.note_places(list(moved))
        crowd.journeys.replace_plan(space)
        self.plan, self.closed, self.has_changed = plan, closed, True
        self._update_wall_grid()
        people["aimed_for"], people["closest"] = -1, np.inf
        crowd.progressed = crowd.now
        self.announce_cut_off()

    def _update_wall_grid(self) -> None:
        self._crowd.rules.set_wall_grid(self.wall_grid(self.space))
        self._crowd.rules.stops_cut_off = self.has_changed
        self._crowd.exit_flows.fit_floor()
        self._crowd.gates.fit_floor()
        self._crowd.wayfinder.reset()

    def _positions_beside_doors(self, space: sc.ContinuousSpace) -> dict[int, tuple[float, float]]:
        """New positions, by id, for those who stand in a closing door: on its nearer side."""
        import shapely

        people, plan = self._crowd.people, space.plan
        points = np.asarray(people.positions)
        assert plan is not None
        caught = ~shapely.contains_xy(plan.buffer(-1e-6, join_style="mitre"), points)
        caught[[k for k in np.flatnonzero(caught) if space.contains(points[k])]] = False
        if not caught.any():
            return {}
        before, room = self._crowd.space.plan, plan.buffer(-DOOR_MARGIN)
        assert before is not None
        # The floor round the door, in pieces, so that nobody is moved through a thin wall.
        around = shapely.get_parts(before & (before - plan).buffer(2 * DOOR_MARGIN))
        positions = {}
        for id, xy in zip(np.asarray(people.ids)[caught], points[caught], strict=True):
            point = shapely.Point(xy)
            sides = around[shapely.distance(around, point).argmin()] & room
            line = shapely.shortest_line(point, next(f for f in (sides, room, plan) if f.area))
            positions[int(id)] = line.coords[1][0], line.coords[1][1]
        return positions

    def announce_cut_off(self) -> None:
        """Update `cut_off`, and announce those who are new in it."""
        crowd, before = self._crowd, self.cut_off
        self.cut_off = crowd.journeys.cut_off().tolist()
        if len(new := np.setdiff1d(self.cut_off, before)):
            crowd.announce(
                f"At {crowd.now:g} s there is no way on for {crowd.people.describe(new)}. "
                "They wait until one opens."
            )

    # Zones

    def set_zone(self, name: str, area: Any, pace: float, floor: str | None) -> None:
        if not (isinstance(pace, numbers.Real) and 0 < float(pace) <= MAX_PACE):
            raise sc.InputError(f"pace is {pace!r}; give a factor above 0, up to {MAX_PACE}")
        self.zones[name] = self._read_area(f"zone {name!r}", area, floor), float(pace)
        self.update_zones()
        self._crowd.fit_vision()

    def remove_zone(self, name: str) -> None:
        if name not in self.zones:
            raise sc.InputError(sc.unknown("zone", name, self.zones))
        del self.zones[name]
        self._crowd.people["pace"] = 1
        self.update_zones()

    def update_zones(self) -> None:
        areas = [sc.read_plan(area) for area, _ in self.zones.values()]
        paces = [pace for _, pace in self.zones.values()]
        self._crowd.rules.set_zones(Zones(areas, paces) if areas else None)
        self._crowd.wayfinder.reset()

    # State

    def state(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return state if self._wanted is None else state | {"wanted": self._wanted}

    def restore(self, state: dict[str, Any]) -> None:
        """A resumed run may have other zones, or, if nothing has changed yet, another plan."""
        fresh = self.state()
        saved = state["declared"]
        if self.declared.get("levels") != saved.get("levels"):
            raise sc.InputError(
                "floors and stairs cannot be added, moved or enlarged on resuming, since people "
                "would be displaced; load the checkpoint in a program, and call swap_plan"
            )
        changed = {key for key, value in self.declared.items() if value != saved[key]}
        for key in sorted(changed - {"zones"} - (set() if state["has_changed"] else {"plan"})):
            raise sc.InputError(
                f"{key} cannot be set on resuming, since its timetable is under way; load the "
                "checkpoint in a program, and call open_door, close_door or swap_plan"
            )
        vars(self).update({k: state[k] for k in fresh.keys() - changed - {"declared"}})
        self._wanted = state.get("wanted")
        if "zones" in changed and not self.zones:
            self._crowd.people["pace"] = 1
        people = self._crowd.people
        unset = np.asarray(people["clearance"]) == 0  # the column is newer than some checkpoints
        self._crowd.set_clearances(unset, np.asarray(people["radius"])[unset])
        self._crowd.add_routes(np.asarray(people["clearance"]))
        self._update_wall_grid()
        self.update_zones()
