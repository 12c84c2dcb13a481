"""Where a report measures: the cells of all levels, and the floors, rooms and stairs that clear."""

import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.floors.sheet import shifted
from swarmcore_crowd.report.cells import cells_of

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

CELL = 0.5  # m; a multiple of it if there would be more squares than the next
MOST_SQUARES = 400_000
#: Fruin's levels of service A to E, as the least m² for each person. Less is F.
WALKWAY = (3.25, 2.32, 1.39, 0.93, 0.46)
STAIR = (1.86, 1.39, 0.93, 0.65, 0.37)

Numbers = NDArray[np.intp]


class Place(NamedTuple):
    kind: str  # "floor", "stair" or "room"
    name: str
    floor: str | None = None  # of a room


def titled(kind: str, name: str) -> str:
    """Such as "Exit west", but "exit_1" without the word twice."""
    return name if kind in re.findall("[a-z]+", name.lower()) else f"{kind.title()} {name}"


class Layout:
    """Cells are numbered through all levels. The number after the last pads rows of neighbours."""

    def __init__(self, crowd: "Crowd") -> None:
        self.sheet, self.scenario = crowd.sheet, crowd.scenario
        levels, scenario = self.sheet.levels, self.scenario
        #: Areas on the sheet, by name.
        self.exits = {
            name: sc.read_plan(stage.area)
            for name, stage in scenario.stages.items()
            if stage.kind == "exit"
        }
        self.doors = {name: sc.read_plan(scenario.doors[name].area) for name in crowd.params.doors}
        #: For each level, all the floor that it ever has, in the drawing's coordinates.
        self.plans = self._plans()
        spans = np.diff(shapely.bounds(self.plans).reshape(-1, 2, 2), axis=1)
        self.size = CELL * math.ceil(math.sqrt(spans.prod(axis=2).sum() / MOST_SQUARES) / CELL)
        self._add_cells()

        self.places = [Place("floor", each.name) for each in levels if each.kind == "floor"]
        self.places += [Place("stair", name) for name in scenario.stairs]
        numbers = {place: number for number, place in enumerate(self.places)}
        self._place_of_level = np.array(
            [
                numbers[
                    Place("floor", each.name) if each.kind == "floor" else Place("stair", stair)
                ]
                for each, stair in zip(levels, self._stair_names(), strict=True)
            ]
        )
        #: For each level, whether it is part of a stair that is blocked.
        self.is_blocked = [name in scenario.blocked_stairs for name in self._stair_names()]
        self._first_room = len(self.places)
        self.places += [Place("room", name, room.floor) for name, room in scenario.rooms.items()]
        self.rooms = [sc.read_plan(room.area) for room in scenario.rooms.values()]
        self._room_tree = shapely.STRtree(self.rooms)
        self._touches_room = np.zeros(self.count, bool)
        if self.rooms:
            self._touches_room[self._tree.query(self.rooms, "intersects")[1]] = True

    def _plans(self) -> list[Any]:
        levels = self.sheet.levels
        if not self.scenario.swaps:
            return [level.plan for level in levels]
        plans = self.scenario.plan or "", *(swap.plan for swap in self.scenario.swaps)
        parts = self.by_level(sc.read_plan("\n".join(plans)))
        return [shapely.union_all(parts[number]) for number in range(len(levels))]

    def by_level(self, area: Any) -> dict[int, list[Any]]:
        """The parts of an area of the sheet, in the drawing's coordinates."""
        found: dict[int, list[Any]] = {}
        for part in shapely.get_parts(area):
            number = int(self.sheet.locate(part.representative_point().coords[0])[0][0])
            found.setdefault(number, []).append(shifted(part, -self.sheet.shifts[number]))
        return found

    def rooms_at(self, door: str, level: int) -> list[str]:
        """The names of the rooms that a door touches on one level."""
        area = shapely.union_all(self.by_level(self.doors[door]).get(level, []))
        found = self._room_tree.query(shifted(area, self.sheet.shifts[level]), "dwithin", 0.05)
        return [self.places[self._first_room + k].name for k in sorted(found)]

    def _stair_names(self) -> list[str]:
        """For each flight and landing, the name of its stair in the scenario."""
        names = [""] * len(self.sheet.levels)
        for seam in self.sheet.seams:
            if seam.stairs:
                names[seam.flight] = seam.stairs[0]
        for seam in self.sheet.seams:
            if not seam.stairs:
                names[seam.floor] = names[seam.flight]
        return names

    def _add_cells(self) -> None:
        # People vanish at an open exit and never enter a closed door, so those would dilute them.
        scenario = self.scenario
        unused = [area for name, area in self.exits.items() if name not in scenario.blocked_exits]
        for name, area in self.doors.items():
            if not (scenario.doors[name].open or scenario.doors[name].toggle_at):
                unused.append(area)
        holes = self.by_level(unused)
        self.cells = []
        for k, plan in enumerate(self.plans):
            rest = plan - shapely.union_all(holes[k]) if k in holes else plan
            self.cells.append(cells_of(rest if rest.area > self.size**2 else plan, self.size))
        #: The number of each level's first cell, and then the count of all.
        self.firsts = np.cumsum([0, *(len(each.shapes) for each in self.cells)])
        self.count = int(self.firsts[-1])
        self._origins = np.array([each.origin for each in self.cells])
        self._sizes = np.array([(each.columns, each.rows) for each in self.cells])
        self._first_squares = np.cumsum([0, *self._sizes.prod(axis=1)])
        self._in_square = self._joined([each.in_square[:, None] for each in self.cells])[:, 0]
        self.around = self._joined([each.around for each in self.cells])
        self.near = self._joined([each.near for each in self.cells])
        shapes = map(shifted, (each.shapes for each in self.cells), self.sheet.shifts)
        self._tree = shapely.STRtree(np.concatenate(list(shapes)))

    def _joined(self, tables: list[NDArray[Any]]) -> NDArray[np.int32]:
        """Each level's table of its own cells' numbers, as one table of the numbers through all."""
        width = max(table.shape[1] for table in tables)
        joined = np.full((sum(map(len, tables)), width), self.count, np.int32)
        row = 0
        for first, table in zip(self.firsts, tables, strict=False):
            own = joined[row : row + len(table), : table.shape[1]]
            own[table >= 0] = table[table >= 0] + first
            row += len(table)
        return joined

    def locate(self, points: NDArray[np.float64]) -> tuple[Numbers, Numbers]:
        """The level and the cell of each point of the sheet."""
        levels, local = self.sheet.locate(points)
        squares = ((local - self._origins[levels]) // self.size).astype(int)
        column, row = np.clip(squares, 0, self._sizes[levels] - 1).T
        cells = self._in_square[self._first_squares[levels] + row * self._sizes[levels, 0] + column]
        if len(lost := np.flatnonzero(cells == self.count)):
            spots: Any = shapely.points(points[lost])
            who, nearest = self._tree.query_nearest(spots, all_matches=False)
            cells[lost[who]] = nearest
        return levels, cells

    def places_of(self, points: Any, levels: Numbers, cells: Numbers) -> tuple[Numbers, Numbers]:
        """Pairs of a point's index and a place. Each is on a floor or stair, and in any rooms."""
        maybe = np.flatnonzero(self._touches_room[cells])
        spots: Any = shapely.points(points[maybe])
        who, rooms = self._room_tree.query(spots, "intersects")
        return (
            np.concatenate([np.arange(len(points)), maybe[who]]),
            np.concatenate([self._place_of_level[levels], rooms + self._first_room]),
        )

    def service_levels(self, people: NDArray[np.int64]) -> NDArray[np.uint8]:
        """From the people around each cell: 1 to 6 for A to F, and 0 if there are none."""
        found = np.zeros(self.count, np.uint8)
        for k, (level, cells) in enumerate(zip(self.sheet.levels, self.cells, strict=True)):
            own = slice(*self.firsts[k : k + 2])
            needed = people[own, None] * np.array(WALKWAY if level.kind == "floor" else STAIR)
            found[own] = (people[own] > 0) + (cells.area_around[:, None] < needed).sum(axis=1)
        return found
