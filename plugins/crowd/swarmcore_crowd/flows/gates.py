"""Gates count who passes a door or steps onto a flight, and hold openings to a greatest flow.

Each passage puts the time at which a gate opens again later by one headway. Those who cross in the
same step all pass, and the gate then stays shut for all their headways. So the flow is kept, and
no result depends on the order of the turns. A flight or a landing also has a gate that is shut
while it is full. Only those who go the same way count for that, so that two streams cannot lock
each other in.
"""

import functools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely

import swarmcore as sc
from swarmcore_crowd.exit_shapes import WIDEST
from swarmcore_crowd.floors.crossings import crossings_of
from swarmcore_crowd.floors.levels import Edge
from swarmcore_crowd.floors.sheet import Sheet
from swarmcore_crowd.flows.stair_queues import StairQueues
from swarmcore_crowd.flows.standards import STANDARDS, Standard, highest_flow
from swarmcore_crowd.flows.thresholds import PASSED_BITS, Thresholds
from swarmcore_crowd.gaps import find_gaps, widths_of
from swarmcore_crowd.scenario.params import CrowdParams, DoorParams

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

CATCHING_UP = 0.5  # s for which a gate may stand unused, and still make that good
STAIR_DENSITY = 3.0  # people on a square metre of a full stair
LANE_SHARE = 0.3  # of that, for each direction while there is traffic in both
OWN_OPENING = 0.5  # m; an opening so near a door or exit with a `max_flow` is that one
OFF_WALL = 0.03  # m; a side of a door's area that is so near a wall lies along it
NARROWEST = 0.2  # m; narrower gaps need no gate
KEPT_FLOORS = 8  # whose gates are remembered, so that toggling a door does not find them again


class ThresholdRow(NamedTuple):
    """People cross it from the left of a → b to the right."""

    ax: float
    ay: float
    bx: float
    by: float
    gate: int  # -1 for none
    is_shut: bool = False
    # Only a seam has the rest.
    steps: int = 0  # -1 if it leads to steps that go down, and 1 if up
    shift_x: float = 0  # to the same place on the next level
    shift_y: float = 0
    has_walls_before: bool = False  # that could hide somebody
    has_walls_beyond: bool = False
    left: float = 0  # the next level's part of the sheet
    bottom: float = 0
    right: float = 0
    top: float = 0


class Passage(NamedTuple):
    """What it means to cross a threshold."""

    kind: str  # "stair", "door", or "opening" for one without a name
    name: str
    is_forward: bool
    width: float
    headway: float  # s


class Layout:
    """The thresholds of one state of the floor."""

    def __init__(self, scenario: CrowdParams, sheet: Sheet, space: sc.ContinuousSpace) -> None:
        self.rows: list[ThresholdRow] = []
        self.passages: list[Passage] = []  # by row
        self.gates: dict[
            str, int
        ] = {}  # their numbers, by a key that outlasts changes of the floor
        #: Each threshold onto a level that can be full, that level, whether it leads down, and
        #: how many the level holds.
        self.stairs: list[tuple[int, int, int, int]] = []
        self._standard = STANDARDS.get(scenario.standard or "")
        self._add_seams(sheet, space.plan)
        barriers = sheet.barriers() if sheet.seams else {}
        for name, door in scenario.doors.items():
            if name not in barriers:
                self._add_door(name, door, sheet, space.plan)
        if self._standard is not None:
            self._add_openings(self._standard, scenario, sheet, space.plan)

    def _gate(self, key: str) -> int:
        return self.gates.setdefault(key, len(self.gates))

    def _add_seams(self, sheet: Sheet, plan: Any) -> None:
        for crossing in crossings_of(sheet, plan) if sheet.seams else ():
            start, end = sheet.levels[crossing.start], sheet.levels[crossing.end]
            flight, standard = crossing.flight, self._standard
            flow = (standard.flight_flow if standard else highest_flow)(flight, crossing.is_down)
            has_steps = crossing.is_entry and flight.params.kind != "ramp"
            has_gate = crossing.is_entry or end.kind == "landing"
            (ax, ay), (bx, by) = crossing.edge.moved(start.shift)
            shift_x, shift_y = end.shift - start.shift
            left, bottom, right, top = sheet.boxes[crossing.end]
            row = ThresholdRow(
                ax, ay, bx, by,
                self._gate(f"stair {end.name}") if has_gate else -1,
                not crossing.is_open,
                has_steps * (-1 if crossing.is_down else 1),
                shift_x, shift_y, start.kind == "floor", end.kind == "floor",
                left, bottom, right, top,
            )  # fmt: skip
            if has_gate and flight.params.kind == "stair":
                room = math.ceil(STAIR_DENSITY * end.plan.area)
                self.stairs.append((len(self.rows), crossing.end, crossing.is_down, room))
            self.rows.append(row)
            headway = crossing.is_entry / (flight.params.max_flow or flow)
            name = end.name if crossing.is_entry else ""
            self.passages.append(Passage("stair", name, crossing.is_down, flight.width, headway))

    def _add_line(self, edge: Edge, key: str, passage: Passage) -> None:
        for each, is_forward in (edge, True), (edge.reversed(), False):
            (ax, ay), (bx, by) = each
            self.rows.append(ThresholdRow(ax, ay, bx, by, self._gate(key)))
            self.passages.append(passage._replace(is_forward=is_forward))

    def _add_door(self, name: str, door: DoorParams, sheet: Sheet, plan: Any) -> None:
        """The parts of its area on one storey share a gate."""
        headway = 1 / door.max_flow if door.max_flow else 0
        area = sc.read_plan(door.area)
        if shapely.get_num_geometries(area) > 1:  # the leaves of a double door become one part
            area = area.buffer(OFF_WALL, join_style="mitre").buffer(-OFF_WALL, join_style="mitre")
        for part in shapely.get_parts(area):
            if across := _line_across(part, plan):
                edge, width = across
                [level], _ = sheet.locate(edge.middle)
                passage = Passage("door", name, True, width, headway)
                self._add_line(edge, f"door {name} {level}", passage)

    def _add_openings(
        self, standard: Standard, scenario: CrowdParams, sheet: Sheet, plan: Any
    ) -> None:
        gaps = find_gaps(plan, WIDEST)
        gaps = gaps[widths_of(gaps) > NARROWEST]
        middles: Any = shapely.points((gaps[:, :2] + gaps[:, 2:]) / 2)
        widths = widths_of(gaps)
        tree, is_wanted = shapely.STRtree(middles), np.ones(len(gaps), bool)
        exits: list[Any] = [stage for stage in scenario.stages.values() if stage.kind == "exit"]
        for each in [*exits, *scenario.doors.values()]:
            if each.max_flow:
                is_wanted[tree.query(sc.read_plan(each.area), "dwithin", OWN_OPENING)] = False
        if sheet.seams:  # which are no walls
            seams = [list(sheet.edge_of(seam).inset(1e-3)) for seam in sheet.seams]
            ends = shapely.STRtree([shapely.MultiPoint(gap.reshape(2, 2)) for gap in gaps])
            is_wanted[ends.query(shapely.linestrings(seams), "dwithin", 1e-6)[1]] = False
        for k in range(len(gaps)):  # from the narrowest
            if is_wanted[k]:
                edge = Edge(gaps[k, :2], gaps[k, 2:])
                headway = 1 / standard.door_flow(widths[k])
                key = f"opening {gaps[k].round(3).tolist()}"
                self._add_line(edge, key, Passage("opening", "", True, widths[k], headway))
                for other in tree.query(middles[k], "dwithin", 1.0):
                    is_wanted[other] &= not _is_same_doorway(edge, gaps[other])


def _is_same_doorway(edge: Edge, gap: Any) -> bool:
    """Whether a gap lies straight before or behind an edge, as the two faces of a wall do."""
    places = np.sort((gap.reshape(2, 2) - edge.a) @ edge.along)
    return bool(np.abs(places - (0, edge.length)).max() < 0.02)


def _line_across(door: Any, plan: Any) -> tuple[Edge, float] | None:
    """A line through a door's area from wall to wall and a little on, and the clear width."""
    a, b, c, d = shapely.get_coordinates(shapely.minimum_rotated_rectangle(door))[:4]
    choices = []
    for edge in Edge((a + b) / 2, (c + d) / 2), Edge((b + c) / 2, (d + a) / 2):
        walls = np.count_nonzero(~shapely.contains_xy(plan, *np.transpose(edge.inset(-0.05))))
        choices.append((walls, edge.length, edge))
    walls, _, edge = max(choices, key=lambda choice: choice[:2])
    if walls < 2:
        edge = _narrowest_side(door, plan) or edge
    width = (shapely.LineString(list(edge)) & plan).length
    return (edge.inset(-0.15), width) if width > 1e-6 else None


def _narrowest_side(door: Any, plan: Any) -> Edge | None:
    """For an area that reaches out of its doorway: its shortest open side, from wall to wall."""
    floor = (plan & door.buffer(1)).buffer(-OFF_WALL, join_style="mitre")
    pieces = [each for each in shapely.get_parts(door.exterior & floor) if each.length]
    sides = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(pieces)))
    edges = [Edge(*shapely.get_coordinates(side)[[0, -1]]) for side in sides if not side.is_closed]
    if not edges or (len(edges) == 1 and edges[0].length < door.length / 5):
        return None  # it stands in the open, or touches a wall with one end
    return min(edges, key=lambda edge: edge.length).inset(-OFF_WALL)


class Gates:
    def __init__(self, crowd: "Crowd") -> None:
        self._crowd = crowd
        make = functools.partial(Layout, crowd.scenario, crowd.sheet)
        self.layout_of = crowd.once("gates", lambda: functools.lru_cache(KEPT_FLOORS)(make))
        self._opens_at: dict[str, float] = {}  # by the key of a gate that has a greatest flow
        if crowd.sheet.seams:
            self._queues = crowd.attach("stair_queues", StairQueues(crowd))
        self.fit_floor()

    def fit_floor(self) -> None:
        """Call it when the floor has changed."""
        layout: Layout = self.layout_of(self._crowd.space)
        self._layout, self._keys = layout, list(layout.gates)
        self._thresholds = Thresholds(layout.rows) if layout.rows else None
        self._times = np.array([self._opens_at.get(key, 0.0) for key in self._keys])  # by gate
        self._stairs = np.array(layout.stairs, np.intp).reshape(-1, 4).T
        self._crowd.rules.set_thresholds(self._thresholds)

    def before_turns(self) -> None:
        if self._thresholds is None:
            return
        self._thresholds.opens_at[:] = self._times
        if self._crowd.sheet.seams:
            (rows, levels, is_down, room), crowd = self._stairs, self._crowd
            points = np.ascontiguousarray(crowd.people.positions)
            self._queues.update(points)
            two_way = self._queues.is_two_way
            self._thresholds.is_two_way[: len(two_way)] = two_way
            numbers, came_by = crowd.sheet.map.numbers_at(points), crowd.people["last_entry"].copy()
            # A flight has four thresholds: on and off at its bottom, and then at its top.
            goes_down = (came_by - 1) % 4 // 2
            counts = np.bincount(2 * numbers + goes_down, minlength=2 * len(crowd.sheet.levels))
            room = np.where(two_way[rows], np.ceil(LANE_SHARE * room), room)
            self._thresholds.is_full[rows] = counts[2 * levels + is_down] >= room

    def after_turns(self) -> None:
        crowd, people, layout = self._crowd, self._crowd.people, self._layout
        if self._thresholds is None or not people.max("passed") > 0:
            return
        marks = people["passed"].copy()
        who, entries = np.flatnonzero(marks), {}
        for k, id, mark in np.column_stack([who, people.ids[who], marks[who]]).tolist():
            while mark:
                mark, row = divmod(mark, 2**PASSED_BITS)
                gate, passage = layout.rows[row - 1].gate, layout.passages[row - 1]
                if passage.headway:
                    opened = max(float(self._times[gate]), crowd.now - CATCHING_UP)
                    self._opens_at[self._keys[gate]] = self._times[gate] = opened + passage.headway
                if passage.name:
                    crowd.record_passage(id, passage.kind, passage.name, passage.is_forward)
                if passage.kind == "stair" and passage.name:
                    entries[k] = row - 1
        if entries:
            self._queues.note_entries(list(entries), list(entries.values()))
        people["passed"] = 0

    def sfpe_flows(self, space: sc.ContinuousSpace) -> dict[tuple[str, str], tuple[float, float]]:
        """`space` has every door open."""
        crowd, sfpe = self._crowd, STANDARDS["sfpe"]
        exits = [name for name, stage in crowd.scenario.stages.items() if stage.kind == "exit"]
        widths = {("exit", name): crowd.exit_flows.width_of(crowd.stage(name)) for name in exits}
        passages = self.layout_of(space).passages
        widths |= {("door", each.name): each.width for each in passages if each.kind == "door"}
        flows = {key: (width, sfpe.door_flow(width)) for key, width in widths.items()}
        for level in crowd.sheet.levels:
            if flight := level.flight:
                flows["stair", level.name] = flight.width, sfpe.flight_flow(flight, True)
        return flows

    def state(self) -> dict[str, float]:
        return dict(self._opens_at)

    def restore(self, state: dict[str, float]) -> None:
        self._opens_at = dict(state)
        self.fit_floor()
