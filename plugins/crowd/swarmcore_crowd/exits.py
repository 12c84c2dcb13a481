"""Holds each exit to the flow of a door of its width.

People vanish at an exit, so nobody is ahead to slow the next, and more would pass than any door
lets through. So each mouth of an exit takes a time for each person, and so does each narrower
opening just before it. Exits that overlap or adjoin also share the mouths of their joint area.
Whoever comes sooner stands at the exit until its turn.
"""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.door_flow import door_flow
from swarmcore_crowd.gaps import find_gaps, widths_of

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

APPROACH = 2.5  # m; an exit that is farther behind an opening does not hasten its flow
WIDEST = 12.0  # m; wider gaps are not openings
GATE = 0.75  # m; a narrower opening may pass as many as a door of this width, if it is shaped to
ABREAST = 0.25  # s of an exit's flow that may pass at once
TOUCHING = 1e-4  # m; an exit's edge that is so near a wall lies on it
ADJOINING = 0.3  # m; exits that are so near each other are also one exit
ARMS_LENGTH = 0.4  # m from a body; whoever can get no nearer to an exit has reached it
KEPT_FLOORS = 8  # whose exits are remembered, so that toggling a door does not measure them again


class Opening(NamedTuple):
    x: float  # of its middle
    y: float
    width: float


class ExitShapes(NamedTuple):
    """The exits on one floor."""

    mouths: list[dict[Opening, Any]]  # for each exit; each has the line by which people enter
    shared: list[dict[Opening, Any]]  # likewise, those of its joint area with other exits
    gaps: list[NDArray[np.float64]]  # for each exit, the openings before it: (ax, ay, bx, by)


def mouths_of(area: Any, floor: Any) -> dict[Opening, Any]:
    """Each stretch of an exit's edge that is no wall.

    Its width is how far it extends in the direction from end to end, and at most the length of the
    exit. The ends alone would be too close if the exit just touched a wall or a column.
    """
    import shapely

    found = {}
    for part in shapely.get_parts(area & floor):
        if not part.area:
            continue
        walls = shapely.clip_by_rect(floor.boundary, *part.buffer(1).bounds).buffer(TOUCHING)
        a, b, c = shapely.get_coordinates(shapely.minimum_rotated_rectangle(part))[:3]
        length = max(math.dist(a, b), math.dist(b, c))
        for line in shapely.get_parts(shapely.line_merge(part.boundary - walls)):
            points = shapely.get_coordinates(line) - line.coords[0]
            apart = math.hypot(*points[-1])
            span = float(np.ptp(points @ points[-1])) / apart if apart else length
            x, y = line.centroid.coords[0]
            found[Opening(round(x, 3), round(y, 3), round(min(span, length), 3))] = line
    return found


def shared_mouths(areas: Sequence[Any], floor: Any) -> list[dict[Opening, Any]]:
    """For each exit, the mouths of the areas that it forms with those that it adjoins."""
    import shapely

    grown = shapely.buffer(areas, ADJOINING / 2, join_style="mitre")
    tree, found = shapely.STRtree(grown), [dict[Opening, Any]() for _ in areas]
    for joint in shapely.get_parts(shapely.union_all(grown)):
        members = tree.query(joint, "intersects")
        if len(members) > 1:
            mouths = mouths_of(joint.buffer(-ADJOINING / 2, join_style="mitre"), floor)
            for member in members:
                found[member] |= mouths
    return found


def nearest_mouth(mouths: dict[Opening, Any], point: tuple[float, float]) -> set[Opening]:
    """Empty if there are none."""
    import shapely

    if len(mouths) < 2:
        return set(mouths)
    return {list(mouths)[shapely.distance(shapely.Point(point), list(mouths.values())).argmin()]}


def measure_exits(areas: Sequence[Any], space: sc.ContinuousSpace) -> ExitShapes:
    import shapely

    mouths = [mouths_of(area, space.plan) for area in areas]
    shared = shared_mouths(areas, space.plan)
    widest = [
        min(max((each.width for each in own | joint), default=0), WIDEST)
        for own, joint in zip(mouths, shared, strict=True)
    ]
    near = shapely.union_all(shapely.buffer(areas, APPROACH + np.array(widest) / 2, quad_segs=2))
    gaps = find_gaps(space.plan, max(widest, default=0), near)
    lines, widths = shapely.linestrings(gaps.reshape(-1, 2, 2)), widths_of(gaps)
    before = [
        gaps[shapely.dwithin(area, lines, APPROACH) & (widths < width - 0.01)]
        for area, width in zip(areas, widest, strict=True)
    ]
    return ExitShapes(mouths, shared, before)


class ExitFlows:
    def __init__(self, crowd: "Crowd") -> None:
        self._crowd = crowd
        stages = [crowd.stage(name) for name in crowd.params.stages if crowd.limits_exits]
        self._exits = [stage for stage in stages if stage.kind == "exit"]
        measure = functools.partial(measure_exits, [stage.area for stage in self._exits])
        self._measure = crowd.once("exits", lambda: functools.lru_cache(KEPT_FLOORS)(measure))
        self._free_at: dict[tuple[float, ...], float] = {}  # by opening
        self._mouths: dict[int, dict[Opening, Any]] = {}  # by the id of the exit
        self._shared: dict[int, dict[Opening, Any]] = {}  # likewise
        self._gaps: list[Opening] = []
        if self._exits:
            crowd.journeys.wait_at_exits(self._wait)
            self.fit_floor()

    def fit_floor(self) -> None:
        """Call it when the floor has changed."""
        if not self._exits:
            return
        mouths, shared, gaps = self._measure(self._crowd.space)
        self._mouths = {stage.id: own for stage, own in zip(self._exits, mouths, strict=True)}
        self._shared = dict(zip(self._mouths, shared, strict=True))
        counts = [0] * (self._exits[-1].goal + 1)
        for stage, own in zip(self._exits, gaps, strict=True):
            counts[stage.goal] = len(own)
        rows = np.concatenate(gaps)
        openings = np.column_stack([(rows[:, :2] + rows[:, 2:]) / 2, widths_of(rows)])
        self._gaps = [Opening(*row) for row in openings.round(3).tolist()]
        self._crowd.rules.set_openings(rows, counts, APPROACH)

    def _wait(self, id: int, exit: Any) -> float:
        """Book a person's passage. Returns how long it must wait for that, in whole steps."""
        crowd, person = self._crowd, self._crowd.people.get(id)
        numbers = {person.openings >> shift & 2**20 - 1 for shift in (0, 20, 40)}
        openings = {self._gaps[k - 1] for k in numbers if 0 < k <= len(self._gaps)}
        mouths = nearest_mouth(self._mouths.get(exit.id, {}), person.position)
        mouths |= nearest_mouth(self._shared.get(exit.id, {}), person.position)
        wait = 0.0
        for opening in sorted(openings | mouths):
            free_at = max(self._free_at.get(opening, 0), crowd.now)
            width = opening.width if opening in mouths else max(opening.width, GATE)
            self._free_at[tuple(opening)] = free_at + 1 / door_flow(person, width)
            wait = max(wait, free_at - ABREAST - crowd.now)
        steps = round(wait / crowd.params.dt)
        person.is_leaving = steps > 0
        return steps * crowd.params.dt

    def admit_stalled(self) -> None:
        """Once a second: take in those whom a wall, or others, keep just short of their exit."""
        people = self._crowd.people
        if not self._exits:
            return
        remaining, before = people["remaining"].copy(), people["last_remaining"].copy()
        people["last_remaining"] = remaining
        is_near = np.maximum(remaining, before) < people["radius"] + ARMS_LENGTH
        stalled = is_near & (remaining + 0.1 * people["desired_speed"] * people["pace"] > before)
        stalled &= people["goal"] == people["aimed_for"]
        if people.count(stalled):
            at_exits = np.isin(people["stage"][stalled], list(self._mouths))
            self._crowd.journeys.arrive(people["id"][stalled][at_exits])

    def state(self) -> dict[tuple[float, ...], float]:
        return dict(self._free_at)

    def restore(self, state: dict[tuple[float, ...], float]) -> None:
        self._free_at = dict(state)
