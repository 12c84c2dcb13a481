"""Whether people can get from where they start to the end of their journey, and if not, why.

For one size of body, the floor is cut along every gap that is too narrow. That leaves rooms, within
which such a body gets everywhere, and which it can leave only by a stair.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.floors.crossings import crossings_of, reachable
from swarmcore_crowd.floors.sheet import Sheet
from swarmcore_crowd.gaps import find_gaps, is_step_free, widths_of
from swarmcore_crowd.scenario.params import ChoiceParams, CrowdParams, JourneyParams

CUT = 1e-5  # m; half the width of the cut along a gap
NICHE = 2.0  # m; a place in which no body fits is served from the rooms that are so near


class Traffic(NamedTuple):
    """People who can go the same ways."""

    journey: JourneyParams
    start: str | ChoiceParams
    groups: Collection[int]  # their values of `group`
    radius: float  # the greatest among them
    clearance: float


class Rooms:
    """The parts of a floor between which a body with this clearance cannot pass."""

    def __init__(
        self, sheet: Sheet, plan: Any, clearance: float, targets: Mapping[str, Any]
    ) -> None:
        self._sheet, self._clearance, self._targets = sheet, clearance, targets
        self._crossings = crossings_of(sheet, plan)
        self._gaps = find_gaps(plan, 2 * clearance)
        self._lines = shapely.linestrings(self._gaps.reshape(-1, 2, 2))
        if len(self._gaps):
            plan = plan - shapely.union_all(shapely.buffer(self._lines, CUT, cap_style="square"))
        self.shapes = shapely.get_parts(plan)
        shapely.prepare(self.shapes)
        self.tree = shapely.STRtree(self.shapes)
        self._reaching: dict[str, set[int]] = {}
        self._fits: dict[int, bool] = {}
        self._sources = defaultdict(list)  # for a room, those from which a crossing leads to it
        for each in self._crossings:
            if each.admits(clearance):
                edge, over = each.edge.inset(clearance), 0.011 * each.edge.outward
                points = np.array([edge.a, edge.middle, edge.b])
                starts = self.tree.nearest(shapely.points(points - over + sheet.shifts[each.start]))
                ends = self.tree.nearest(shapely.points(points + over + sheet.shifts[each.end]))
                for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
                    self._sources[end].append(start)

    def holds_body(self, room: int) -> bool:
        if room not in self._fits:
            self._fits[room] = not self.shapes[room].buffer(-0.98 * self._clearance).is_empty
        return self._fits[room]

    def reaching(self, stage: str) -> set[int]:
        """The rooms from which a stage can be reached."""
        if stage not in self._reaching:
            target = self._targets[stage]
            if target is None:
                found: Any = range(len(self.shapes))
            elif isinstance(target, tuple):
                found = self.tree.query(point := shapely.Point(target), "intersects").tolist()
                if not any(map(self.holds_body, found)):
                    found = self.tree.query(point, "dwithin", NICHE).tolist()
            else:
                found = self.tree.query(target, "intersects").tolist()
            self._reaching[stage] = reachable(found, self._sources)
        return self._reaching[stage]

    def shut_stages(self, room: int, traffic: Traffic) -> list[str]:
        """The first stages on the journey that cannot be reached from a room, if that ends it."""
        known: dict[str, list[str]] = {}

        def after(choice: str | ChoiceParams) -> list[str]:
            names, is_free = _options(choice, traffic.groups)
            for name in names:
                if name not in known:
                    known[name] = [] if room in self.reaching(name) else [name]
                    if not known[name] and name in traffic.journey.next:
                        known[name] = after(traffic.journey.next[name])
            shut = [known[name] for name in names]
            return [] if is_free and not all(shut) else [name for each in shut for name in each]

        return list(dict.fromkeys(after(traffic.start)))

    def explain(self, room: int, traffic: Traffic) -> str:
        """What a room has no way to, why, and the remedy."""
        stages = self.shut_stages(room, traffic)
        goals = set().union(*map(self.reaching, stages))
        problem = f"no way to {' or '.join(map(repr, stages[:3]))}{', …' * (len(stages) > 3)}"
        if self._sheet.has_floors:
            levels, _ = self._sheet.locate(shapely.bounds(self.shapes)[:, :2])
            goals = {each for each in goals if levels[each] == levels[room]}
            if not goals:
                return f"{problem}: {self._why_no_stair(traffic)}"
        gap = self._bottleneck(room, goals)
        if gap is None:
            lines = shapely.shortest_line(self.shapes[room], self.shapes[sorted(goals)])
            if not len(lines) or not (line := min(lines, key=shapely.length)).length:
                return f"{problem}: no opening joins them. Draw a door"
            return (
                f"{problem}: no opening joins them, and the nearest floor with a way is "
                f"{line.length:.3g} m from {describe(line.coords[0])}. Draw a door"
            )
        width, need = widths_of(gap[None])[0], 2 * self._clearance
        digits = next(n for n in range(3, 9) if f"{width:.{n}g}" != f"{need:.{n}g}")
        if self._clearance > traffic.radius + 0.025:
            who, remedy = f"`clearance` = {self._clearance:g} needs", "lower `clearance`"
        else:
            who, remedy = f"bodies of radius {traffic.radius:.3g} m need", "lower `radius`"
        return (
            f"{problem}: the gap at {describe((gap[:2] + gap[2:]) / 2)} is too narrow, "
            f"{width:.{digits}g} m where {who} {need:g} m. Widen it, {remedy}"
        )

    def _why_no_stair(self, traffic: Traffic) -> str:
        if is_step_free(self._clearance):
            return (
                "they can take no steps, and no ramp leads there. Add one, or an exit as a refuge"
            )
        for each in self._crossings:
            if each.is_entry and each.is_open and not each.admits(self._clearance):
                return (
                    f"stair {self._sheet.levels[each.end].name!r} is {each.flight.width:.3g} m "
                    f"wide, where bodies of radius {traffic.radius:.3g} m need "
                    f"{2 * self._clearance:g} m. Widen it"
                )
        return (
            "no stair that leads there can be reached on every floor between, and taken in that "
            "direction. Open a way to one"
        )

    def _bottleneck(self, start: int, goals: set[int]) -> NDArray[np.float64] | None:
        """The narrowest gap on the widest way from a room to any of the others."""
        rooms_at, gaps_of = defaultdict(list), defaultdict(list)
        inner = self._gaps + np.hstack([span := self._gaps[:, 2:] - self._gaps[:, :2], -span]) / 100
        lines = shapely.linestrings(inner.reshape(-1, 2, 2))
        for gap, room in self.tree.query(lines, "dwithin", 2 * CUT).T.tolist():
            rooms_at[gap].append(room)
            gaps_of[room].append(gap)
        widths = widths_of(self._gaps).round(6).tolist()
        queue, seen = [(-math.inf, -1, start)], set()
        while queue:
            least, narrowest, room = heapq.heappop(queue)
            if room in goals:
                return np.asarray(self._gaps[narrowest])
            for gap in () if room in seen else gaps_of[room]:
                worst = (-widths[gap], gap) if -widths[gap] > least else (least, narrowest)
                for other in rooms_at[gap]:
                    heapq.heappush(queue, (*worst, other))
            seen.add(room)
        return None


class WaysOut:
    """The rooms of a scenario's plans, with every door open."""

    def __init__(
        self, params: CrowdParams, sheet: Sheet, plan: Any, targets: Mapping[str, Any]
    ) -> None:
        self._sheet, self._plan, self._targets = sheet, plan, targets
        self.journeys = list(params.all_journeys().values())  # by id
        self._rooms: dict[float, Rooms] = {}

    def rooms(self, clearance: float) -> Rooms:
        if clearance not in self._rooms:
            self._rooms[clearance] = Rooms(self._sheet, self._plan, clearance, self._targets)
        return self._rooms[clearance]

    def check_people(
        self, points: NDArray[np.float64], journey: int, stage: str | None, columns: Any
    ) -> None:
        """Refuse those who could not finish. `columns` has their clearances, groups and radii."""
        if not 0 <= journey < len(self.journeys) or stage not in (None, *self._targets):
            return  # a program has added it, and `Journeys.start` checks the first stage
        clearances, groups, radii = columns
        for clearance in np.unique(clearances).tolist():
            rooms, alike = self.rooms(clearance), np.flatnonzero(clearances == clearance)
            if len(rooms.shapes) == 1:
                continue
            spots: Any = shapely.points(points[alike])
            who, room = rooms.tree.query(spots)
            is_in = shapely.intersects(rooms.shapes[room], spots[who])
            who, room = alike[who[is_in]], room[is_in]
            kinds = np.column_stack([room, groups[who]])
            _, firsts, counts = np.unique(kinds, axis=0, return_index=True, return_counts=True)
            for k, count in sorted(zip(firsts.tolist(), counts.tolist(), strict=True)):
                own, person = self.journeys[journey], who[k]
                traffic = Traffic(
                    own, stage or own.start, [int(groups[person])], radii[person], clearance
                )
                if rooms.shut_stages(room[k], traffic) and rooms.holds_body(room[k]):
                    raise sc.InputError(
                        f"the person at {describe(points[person])}"
                        + f", like {count - 1} more," * (count > 1)
                        + f" has {rooms.explain(room[k], traffic)}, or give another position"
                    )


def describe(point: Any) -> str:
    return f"({round(point[0], 2) + 0:.12g}, {round(point[1], 2) + 0:.12g})"


def _options(choice: str | ChoiceParams, groups: Collection[int]) -> tuple[list[str], bool]:
    """The stages that a choice may give, and whether people take one that they can reach."""
    if isinstance(choice, str):
        return [choice], False
    kind, given = choice.given()
    if kind == "by_group":
        return [name for number, name in enumerate(given) if number in groups], False
    names = [name for name in given if not isinstance(given, dict) or given[name]]
    return names, kind in ("nearest", "quickest")
