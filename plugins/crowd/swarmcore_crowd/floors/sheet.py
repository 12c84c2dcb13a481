"""All the levels of a building, side by side in one plane: the sheet.

Each level is shifted by its own offset, so people on different levels are far apart, and one
space holds them all. Floors fill a grid of equal panels, and the other levels lie in rows below.
A scenario with one plan has one level, which is not shifted.
"""

import math
import re
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

import swarmcore as sc
from swarmcore_crowd.floors.level_map import LevelMap
from swarmcore_crowd.floors.levels import Edge, Floats, Level, Levels, Seam, fit_to
from swarmcore_crowd.floors.params import FloorParams

if TYPE_CHECKING:
    from swarmcore_crowd.scenario.params import CrowdParams

ONLY_FLOOR = "ground"  # the name of the level of a scenario with one plan
LEAST_GAP = 4  # m between levels
MARGIN = 0.3  # the share of the gap by which a level's own part of the sheet reaches beyond it
BARRIER = 0.01  # m; a closed stair takes a strip of this depth from the floor at each end
POINT = re.compile(r"\((-?[\d.]+(?:e[+-]?\d+)?), (-?[\d.]+(?:e[+-]?\d+)?)\)")


class Sheet(Levels):
    def __init__(self, params: "CrowdParams") -> None:
        self.has_floors = bool(params.floors)
        floors = params.floors or {ONLY_FLOOR: FloorParams.model_construct(plan=params.plan)}
        super().__init__(floors, params.stairs)
        later = [sc.read_plan(swap.plan) for swap in params.swaps]
        #: What a floor's panel shows, in the drawing's coordinates.
        self.bounds = shapely.total_bounds([*(level.plan for level in self.levels), *later])
        self.gap = max(LEAST_GAP, math.ceil(np.max(self.bounds[2:] - self.bounds[:2]) / 10))
        self._lay_out()
        own = [self.bounds if each.kind == "floor" else each.plan.bounds for each in self.levels]
        self.shifts = np.array([level.shift for level in self.levels])
        #: For each level, its part of the sheet.
        self.boxes = own + np.tile(self.shifts, 2) + MARGIN * self.gap * np.array([-1, -1, 1, 1])

    def _lay_out(self) -> None:
        width, height = np.ceil(self.bounds[2:] - self.bounds[:2]) + self.gap
        floors = sorted(self.levels[: len(self.floors)], key=lambda level: level.elevation)
        columns = min(max(round(math.sqrt(1.4 * len(floors) * height / width)), 1), len(floors))
        for k, level in enumerate(floors):
            level.shift = np.array([k % columns * width, k // columns * height])
        x, top, lowest = 0.0, self.bounds[1] - self.gap, self.bounds[1] - self.gap
        for level in self.levels[len(floors) :]:
            left, bottom, right, upper = level.plan.bounds
            if x > columns * width:
                x, top = 0, lowest - self.gap
            level.shift = np.array([math.ceil(self.bounds[0] + x - left), math.floor(top - upper)])
            x, lowest = (
                right + level.shift[0] - self.bounds[0] + self.gap,
                min(lowest, bottom + level.shift[1]),
            )

    @cached_property
    def map(self) -> LevelMap:
        return LevelMap(self.levels, self.boxes, (1 - 2 * MARGIN) * self.gap)

    def places(self) -> list[list[Any]]:
        """What gives a point on the sheet its meaning: each level's name, shift and fixed shape."""
        return [
            [each.name, *each.shift.tolist(), *(() if each.kind == "floor" else each.plan.bounds)]
            for each in self.levels
        ]

    def plan(self) -> Any:
        return shapely.multipolygons(
            np.concatenate(
                [shapely.get_parts(shifted(each.plan, each.shift)) for each in self.levels]
            )
        )

    def floor_of(self, whole: Any, floor: str | None) -> Any:
        """The part of the sheet's plan that is one floor, or with None all floors."""
        if not self.has_floors:
            return whole
        parts = shapely.get_parts(whole)
        numbers, _ = self.locate(shapely.bounds(parts)[:, :2])
        is_own = numbers < len(self.floors) if floor is None else numbers == self.numbers[floor]
        return shapely.multipolygons(parts[is_own])

    def with_floor(self, whole: Any, floor: str, plan: Any) -> Any:
        """The plan of the sheet, with another plan for one floor."""
        number = self.numbers[floor]
        for seam in self.seams:
            if seam.floor == number and touches(plan, seam.edge, 0.025):
                plan = fit_to(plan, seam.edge)
        plan, box = shifted(plan, self.shifts[number]), shapely.box(*self.boxes[number])
        if not box.covers(plan):
            raise sc.InputError(
                f"the new plan of {floor!r} reaches beyond all the scenario's plans; list it in "
                "`swaps`, so that there is room for it"
            )
        kept = [part for part in shapely.get_parts(whole) if not box.covers(part)]
        return shapely.multipolygons([*kept, *shapely.get_parts(plan)])

    def barriers(self) -> dict[str, str]:
        """By the name of a stair: what is a wall while it is closed, as WKT on the sheet."""
        strips: dict[str, list[Any]] = {}
        for seam in self.seams:
            for name in seam.stairs:
                strips.setdefault(name, []).append(self.edge_of(seam).strip(-BARRIER, BARRIER))
        return {name: shapely.union_all(each).wkt for name, each in strips.items()}

    def edge_of(self, seam: Seam) -> Edge:
        """On the sheet, at its floor."""
        return seam.edge.moved(self.shifts[seam.floor])

    # From the drawing to the sheet

    def floors_for(self, name: str | None, shape: Any) -> list[str]:
        """The floors that a name stands for. Without one, the only floor on which `shape` lies."""
        if not self.has_floors and name is not None:
            raise sc.InputError(f"its floor is {name!r}, but there are no `floors`; leave it out")
        if name is not None:
            return self.storeys(name)
        found = [
            each
            for each in self.floors
            if len(self.floors) == 1 or shape is None or self.level(each).plan.intersects(shape)
        ]
        if len(found) != 1:
            names = ", ".join([*self.repeats, *(found or self.floors)])
            raise sc.InputError(f"it needs a `floor`; give one of {names:.200}")
        return found

    def one_floor_for(self, name: str | None, shape: Any) -> str:
        first, *more = self.floors_for(name, shape)
        if more:
            raise sc.InputError(
                f"it can be on only one storey of {name!r}; give one of {first} to {more[-1]}"
            )
        return first

    def level(self, name: str) -> Level:
        return self.levels[self.numbers[name]]

    def place_points(self, points: ArrayLike, level: str) -> Floats:
        number = self.numbers[level]
        placed = np.reshape(points, (-1, 2)) + self.shifts[number]
        if self.has_floors:
            box = self.boxes[number]
            for x, y in placed[((placed < box[:2]) | (placed > box[2:])).any(axis=1)][:1]:
                x, y = (x, y) - self.shifts[number]
                raise sc.InputError(f"[{x:g}, {y:g}] is outside {level!r}; give a point on it")
        return np.asarray(placed, float)

    def place_area(self, text: str, floors: list[str]) -> str:
        """As WKT on the sheet. It is cut off where it would reach another level."""
        if not self.has_floors:
            return text
        area, parts = sc.read_plan(text), []
        for number in map(self.numbers.__getitem__, floors):
            part = shifted(area, self.shifts[number]) & shapely.box(*self.boxes[number])
            parts += [each for each in shapely.get_parts(part) if each.area]
        if not parts:
            raise sc.InputError(f"its area, {text:.60}, is outside {floors[0]!r}; move it there")
        return str(shapely.multipolygons(parts).wkt)

    # From the sheet to the drawing

    def locate(self, points: ArrayLike) -> tuple[NDArray[np.intp], Floats]:
        """The number of each point's level, and the points in the drawing's coordinates."""
        rows = np.ascontiguousarray(points, float).reshape(-1, 2)
        numbers = self.map.numbers_at(rows) if self.has_floors else np.zeros(len(rows), np.intp)
        return numbers, rows - self.shifts[numbers]

    def reword(self, message: str) -> str:
        """Give each point "(x, y)" of the sheet in the drawing's coordinates, with its level."""

        def located(found: re.Match[str]) -> str:
            [number], [(x, y)] = self.locate([float(found[1]), float(found[2])])
            return (
                f"[{round(x, 2) + 0:.12g}, {round(y, 2) + 0:.12g}] on {self.levels[number].name!r}"
            )

        return POINT.sub(located, message) if self.has_floors else message


def shifted(shape: Any, offset: Floats) -> Any:
    return shapely.transform(shape, lambda points: points + offset)


def touches(plan: Any, edge: Edge, depth: float) -> bool:
    """Whether there is floor all along an edge, at this distance inside it."""
    line = edge.inset(0.05).moved(-depth * edge.outward)
    return bool(plan.covers(shapely.LineString(list(line))))
