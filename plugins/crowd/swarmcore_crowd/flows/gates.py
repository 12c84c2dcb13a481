"""Gates count who passes a door or steps onto a flight, and hold openings to a greatest flow.

Each passage puts the time at which a gate opens again later by one headway. Those who cross in the
same step all pass, and the gate then stays shut for all their headways. So the flow is kept, and
no result depends on the order of the turns. The gate of a flight is also shut while that is full.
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
from swarmcore_crowd.flows.merging import Merging
from swarmcore_crowd.flows.standards import STANDARDS, Standard, highest_flow
from swarmcore_crowd.flows.thresholds import PASSED_BITS, Thresholds
from swarmcore_crowd.gaps import find_gaps, widths_of
from swarmcore_crowd.scenario.params import CrowdParams

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

CATCHING_UP = 0.5  # s for which a gate may stand unused, and still make that good
STAIR_DENSITY = 3.0  # people on a square metre of a full stair
OWN_OPENING = 0.5  # m; an opening so near a door or exit with a `max_flow` is that one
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
        self.stairs: dict[int, tuple[int, int]] = {}  # by gate: the level, and how many it holds
        self._standard = STANDARDS.get(scenario.standard or "")
        self._add_seams(sheet, space.plan)
        barriers = sheet.barriers() if sheet.seams else {}
        for name, door in scenario.doors.items():
            if name not in barriers:
                self._add_door(name, door.area, door.max_flow, space.plan)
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
            self.rows.append(
                ThresholdRow(
                    *np.ravel(crossing.edge.moved(start.shift)),
                    self._gate(f"stair {end.name}") if crossing.is_entry else -1,
                    not crossing.is_open,
                    has_steps * (-1 if crossing.is_down else 1),
                    *(end.shift - start.shift),
                    start.kind == "floor",
                    end.kind == "floor",
                    *sheet.boxes[crossing.end],
                )
            )
            if crossing.is_entry and flight.params.kind == "stair":
                room = math.ceil(STAIR_DENSITY * end.plan.area)
                self.stairs[self.rows[-1].gate] = crossing.end, room
            headway = 1 / (flight.params.max_flow or flow)
            self.passages.append(
                Passage("stair", end.name, crossing.is_down, flight.width, headway)
            )

    def _add_line(self, edge: Edge, key: str, passage: Passage) -> None:
        for each, is_forward in (edge, True), (edge.reversed(), False):
            self.rows.append(ThresholdRow(*np.ravel(each), self._gate(key)))
            self.passages.append(passage._replace(is_forward=is_forward))

    def _add_door(self, name: str, area: str, max_flow: float | None, plan: Any) -> None:
        """Each part of its area, such as that on one storey, has its own gate."""
        for number, part in enumerate(shapely.get_parts(sc.read_plan(area))):
            if across := _line_across(part, plan):
                edge, width = across
                passage = Passage("door", name, True, width, 1 / max_flow if max_flow else 0)
                self._add_line(edge, f"door {name} {number}", passage)

    def _add_openings(
        self, standard: Standard, scenario: CrowdParams, sheet: Sheet, plan: Any
    ) -> None:
        gaps = find_gaps(plan, WIDEST)
        gaps = gaps[widths_of(gaps) > NARROWEST]
        middles, widths = shapely.points((gaps[:, :2] + gaps[:, 2:]) / 2), widths_of(gaps)
        tree, is_wanted = shapely.STRtree(middles), np.ones(len(gaps), bool)
        for each in (*scenario.doors.values(), *scenario.stages.values()):
            if getattr(each, "max_flow", None):
                area = sc.read_plan(each.area)  # type: ignore[attr-defined]
                is_wanted[tree.query(area, "dwithin", OWN_OPENING)] = False
        if sheet.seams:  # which are no walls
            seams = [list(sheet.edge_of(seam).inset(1e-3)) for seam in sheet.seams]
            ends = shapely.STRtree(shapely.multipoints(gaps.reshape(-1, 2, 2)))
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
    edge = max(choices, key=lambda choice: choice[:2])[2]
    width = (shapely.LineString(list(edge)) & plan).length
    return (edge.inset(-0.15), width) if width > 1e-6 else None


class Gates:
    def __init__(self, crowd: "Crowd") -> None:
        self._crowd = crowd
        make = functools.partial(Layout, crowd.scenario, crowd.sheet)
        self.layout_of = crowd.once("gates", lambda: functools.lru_cache(KEPT_FLOORS)(make))
        self._opens_at: dict[str, float] = {}  # by the key of a gate that has a greatest flow
        if crowd.sheet.seams:
            self._merging = crowd.attach("merging", Merging(crowd))
        self.fit_floor()

    def fit_floor(self) -> None:
        """Call it when the floor has changed."""
        layout: Layout = self.layout_of(self._crowd.space)
        self._layout, self._keys = layout, list(layout.gates)
        self._thresholds = Thresholds(layout.rows) if layout.rows else None
        self._times = np.array([self._opens_at.get(key, 0.0) for key in self._keys])  # by gate
        stairs = [(gate, *held) for gate, held in layout.stairs.items()]
        self._stairs = np.array(stairs, np.intp).reshape(-1, 3).T
        self._crowd.rules.set_thresholds(self._thresholds)

    def before_turns(self) -> None:
        if self._thresholds is None:
            return
        self._thresholds.opens_at[:] = self._times
        if self._crowd.sheet.seams:
            (gates, levels, room), sheet = self._stairs, self._crowd.sheet
            points = np.ascontiguousarray(self._crowd.people.positions)
            self._merging.update(points)
            numbers = sheet.map.numbers_at(points)
            is_full = np.bincount(numbers, minlength=len(sheet.levels))[levels] >= room
            self._thresholds.opens_at[gates[is_full]] = np.inf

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
                if passage.kind == "stair":
                    entries[k] = row - 1
        if entries:
            self._merging.note_entries(list(entries), list(entries.values()))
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
