"""A scenario's params on the sheet: shifted to their floors, and with repeats written out."""

import math
from collections.abc import Iterator
from typing import Any

import shapely

import swarmcore as sc
from swarmcore_crowd.floors.crossings import reachable
from swarmcore_crowd.floors.params import LineParams, RoomParams
from swarmcore_crowd.floors.sheet import Sheet, shifted
from swarmcore_crowd.scenario.errors import error_prefix
from swarmcore_crowd.scenario.groups import GroupParams
from swarmcore_crowd.scenario.params import CrowdParams, DoorParams, StageParams, SwapParams

MAX_GROUPS = 100_000


def on_sheet(params: CrowdParams, sheet: Sheet) -> tuple[CrowdParams, list[str]]:
    """The params with one `plan`, in which stairs are doors too; and the name of each group."""
    placer = _Placer(sheet)
    placed: dict[str, Any] = {}
    for key, place in ("stage", placer.stage), ("line", placer.line):
        placed[f"{key}s"] = _each(key, getattr(params, f"{key}s"), place)
    for key in "door", "zone":
        placed[f"{key}s"] = _each(key, getattr(params, f"{key}s"), placer.area)
    _each("room", params.rooms, placer.add_room)
    groups: dict[str, GroupParams] = {}
    for number, group in enumerate(params.people):
        with error_prefix(f"people.{number}"):
            groups |= {f"people.{number}{where}": each for where, each in placer.groups(group)}
            if len(groups) > MAX_GROUPS:
                raise sc.InputError(f"there are over {MAX_GROUPS:,} groups, the limit; give fewer")
    placed |= {"people": list(groups.values()), "rooms": placer.rooms}
    if sheet.has_floors:
        _check_ways_out(sheet, [s.floor for s in placed["stages"].values() if s.kind == "exit"])
        placed |= {"plan": sheet.plan().wkt, "swaps": placer.swaps(params.swaps)}
        for name, area in sheet.barriers().items():
            if name in params.doors:
                raise sc.InputError(f"a door and a stair are both called {name!r}; rename one")
            timetable = dict(params.stairs[name]) if name in params.stairs else {}
            timetable = {key: timetable[key] for key in timetable.keys() & {"open", "toggle_at"}}
            timetable = {"open": False} if name in params.blocked_stairs else timetable
            placed["doors"][name] = DoorParams.model_construct(area=area, **timetable)
    else:
        for swap in params.swaps:
            with error_prefix("swaps"):
                sheet.floors_for(swap.floor, None)
    return params.model_copy(update=placed), list(groups)


def _each(what: str, named: dict[str, Any], place: Any) -> dict[str, Any]:
    placed = {}
    for name, value in named.items():
        with error_prefix(f"{what} {name!r}"):
            placed[name] = place(name, value)
    return placed


def _check_ways_out(sheet: Sheet, exits: list[str]) -> None:
    """That stairs join every floor to an exit. Whether people can take them is checked later."""
    joined: dict[int, list[int]] = {}
    for seam in sheet.seams:
        joined.setdefault(seam.floor, []).append(seam.flight)
        joined.setdefault(seam.flight, []).append(seam.floor)
    reached = reachable((sheet.numbers[name] for name in exits), joined)
    if exits and (lost := [name for name in sheet.floors if sheet.numbers[name] not in reached]):
        more = f", and neither have {len(lost) - 1} more" * (len(lost) > 1)
        raise sc.InputError(
            f"floor {lost[0]!r} has no way out{more}: it has no exit, and no stair joins it to a "
            "floor that has one. Add a stair or an exit"
        )


class _Placer:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self.rooms: dict[str, RoomParams] = {}
        self._rooms_named: dict[str, list[str]] = {}  # also by the name of a repeated one

    def _points(self, points: Any, floor: str) -> list[tuple[float, float]]:
        return [(x, y) for x, y in self._sheet.place_points(points, floor).tolist()]

    def stage(self, name: str, stage: StageParams) -> StageParams:
        sheet = self._sheet
        if stage.kind == "direct_steering" or not (sheet.has_floors or stage.floor):
            return stage
        placed: dict[str, Any]
        if stage.kind == "exit":
            floor = sheet.one_floor_for(stage.floor, area := sc.read_plan(stage.area))
            if not sheet.level(floor).plan.intersects(area):
                raise sc.InputError(f"its area, {stage.area:.60}, is not on {floor!r}; move it")
            placed = {"area": sheet.place_area(stage.area, [floor])}
        else:
            points = [stage.at] if stage.kind == "waypoint" else stage.slots
            floor = sheet.one_floor_for(stage.floor, shapely.multipoints(points))
            points = self._points(points, floor)
            placed = {"at": points[0]} if stage.kind == "waypoint" else {"slots": points}
        return stage.model_copy(update=placed | {"floor": floor})

    def line(self, name: str, given: Any) -> Any:
        """Its floor may also be a flight or a landing. It is cut off at the edge of its panel."""
        sheet = self._sheet
        floor, ends = (given.floor, given.line) if isinstance(given, LineParams) else (None, given)
        if not (sheet.has_floors or floor):
            return ends
        line = shapely.LineString(ends)
        if not sheet.has_floors or floor not in sheet.numbers:
            floor = sheet.one_floor_for(floor, line)
        if not sheet.level(floor).plan.dwithin(line, 1e-6):
            raise sc.InputError(f"it does not touch {floor!r}; move it, or give another `floor`")
        number = sheet.numbers[floor]
        line = shifted(line, sheet.shifts[number]) & shapely.box(*sheet.boxes[number])
        return line.coords[0], line.coords[-1]

    def area(self, name: str, given: Any) -> Any:
        """Of a door or a zone. On a repeated floor it has a part on each storey."""
        if not (self._sheet.has_floors or given.floor):
            return given
        floors = self._sheet.floors_for(given.floor, sc.read_plan(given.area))
        return given.model_copy(update={"area": self._sheet.place_area(given.area, floors)})

    def add_room(self, name: str, room: RoomParams) -> None:
        sheet, area = self._sheet, sc.read_plan(room.area)
        floors = sheet.floors_for(room.floor, area)
        if not (sheet.level(floors[0]).plan & area).area:
            raise sc.InputError(f"its area, {room.area:.60}, covers no floor; move it")
        is_repeated = room.floor in sheet.repeats
        names = [f"{name}_{k + 1}" for k in range(len(floors))] if is_repeated else [name]
        for clash in self._rooms_named.keys() & {name, *names}:
            raise sc.InputError(f"two rooms are called {clash!r}; rename one")
        self._rooms_named |= {each: [each] for each in names} | {name: names}
        for each, floor in zip(names, floors, strict=True):
            text = sheet.place_area(room.area, [floor])
            self.rooms[each] = RoomParams.model_construct(area=text, floor=floor)

    def groups(self, group: GroupParams) -> Iterator[tuple[str, GroupParams]]:
        """The group for each of its rooms or storeys, after words that tell them apart."""
        sheet = self._sheet
        if group.room is not None:
            for name in [group.room] if isinstance(group.room, str) else group.room:
                if name not in self._rooms_named:
                    raise sc.InputError(sc.unknown("room", name, self._rooms_named))
                for each in self._rooms_named[name]:
                    room = self.rooms[each]
                    assert room.floor is not None
                    if group.floor is None or room.floor in sheet.floors_for(group.floor, None):
                        yield f" in {each}", self._group(group, room.floor, room.area)
                    elif len(self._rooms_named[name]) == 1:
                        raise sc.InputError(
                            f"room {name!r} is on {room.floor!r}; leave `floor` out"
                        )
        elif not (sheet.has_floors or group.floor or group.area_per_person):
            yield "", group
        else:
            shape: Any = sc.read_plan(group.area) if group.area else None
            if group.positions:
                shape = shapely.multipoints(group.positions)
            for floor in (floors := sheet.floors_for(group.floor, shape)):
                area = group.area and sheet.place_area(group.area, [floor])
                yield f" on {floor}" * (len(floors) > 1), self._group(group, floor, area)

    def _group(self, group: GroupParams, floor: str, area: str | None) -> GroupParams:
        sheet = self._sheet
        placed: dict[str, Any] = {"floor": floor, "area": area}
        if group.positions is not None:
            placed["positions"] = self._points(group.positions, floor)
        if group.center is not None:
            placed["center"] = tuple((group.center + sheet.level(floor).shift).tolist())
        if group.area_per_person is not None:
            plan = shifted(sheet.level(floor).plan, sheet.level(floor).shift)
            size = (plan & sc.read_plan(area) if area else plan).area
            placed["count"] = math.ceil(round(size / group.area_per_person, 6))
        return group.model_copy(update=placed)

    def swaps(self, swaps: list[SwapParams]) -> list[SwapParams]:
        """Each with the whole sheet as it then is."""
        sheet, placed, whole = self._sheet, [], self._sheet.plan()
        for swap in sorted(swaps, key=lambda swap: swap.at):
            with error_prefix(f"the swap at {swap.at:g} s"):
                for floor in sheet.floors_for(swap.floor, None):
                    whole = sheet.with_floor(whole, floor, sc.read_plan(swap.plan))
            placed.append(swap.model_copy(update={"plan": whole.wkt}))
        return placed
