"""The levels of a building, which are its floors, flights and landings, and the seams between them.

Everything here is in the drawing's coordinates.
"""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.floors.params import FloorParams, LineParams, StairParams
from swarmcore_crowd.scenario.errors import error_prefix

Floats = NDArray[np.float64]
NEAR_EDGE = 0.02  # m by which the end of a stair may miss the edge of its floor
SAME_POINT = 1e-4  # m
SHORTEST = 0.25  # m; the least width and run of a flight
STEEPEST = 2.75  # rise over run, which is 70°
USUAL_SLOPE = 178 / 279  # riser over tread
MAX_LEVELS = 20_000


class Edge(NamedTuple):
    """A straight piece of a level's outline, with the level on its left."""

    a: Floats
    b: Floats

    @property
    def length(self) -> float:
        return math.dist(self.a, self.b)

    @property
    def middle(self) -> Floats:
        return (self.a + self.b) / 2

    @property
    def along(self) -> Floats:
        return (self.b - self.a) / self.length

    @property
    def outward(self) -> Floats:
        return np.array([self.along[1], -self.along[0]])

    def reversed(self) -> "Edge":
        return Edge(self.b, self.a)

    def moved(self, offset: Any) -> "Edge":
        return Edge(self.a + offset, self.b + offset)

    def inset(self, margin: float) -> "Edge":
        """Shorter at each end, though never by so much that nothing is left."""
        margin = min(margin, 0.49 * self.length)
        return Edge(self.a + margin * self.along, self.b - margin * self.along)

    def strip(self, near: float, far: float) -> shapely.Polygon:
        """The rectangle between two distances inside it. Negative ones are outside."""
        first, second = self.moved(-near * self.outward), self.moved(-far * self.outward)
        return shapely.Polygon([first.a, first.b, second.b, second.a])


@dataclass
class Flight:
    params: StairParams
    bottom: Edge
    top: Edge
    rise: float

    @property
    def run(self) -> float:
        return math.dist(self.bottom.middle, self.top.middle)

    @property
    def cosine(self) -> float:
        """Of its slope."""
        return self.run / math.hypot(self.run, self.rise)

    @property
    def width(self) -> float:
        sides = shapely.linestrings([[self.bottom.a, self.top.b], [self.bottom.b, self.top.a]])
        return float(shapely.distance(*np.asarray(sides)))


@dataclass
class Level:
    name: str
    kind: Literal["floor", "landing", "flight"]
    plan: Any
    elevation: float  # of a flight, at its bottom
    storey: str  # the floor on whose drawing it belongs
    flight: Flight | None = None
    shift: Floats = field(default_factory=lambda: np.zeros(2))  # from the drawing to the sheet


class Seam(NamedTuple):
    """Where a flight meets a floor or a landing."""

    flight: int  # the numbers of the two levels
    floor: int
    edge: Edge  # of that floor
    is_bottom: bool
    stairs: tuple[str, ...]  # the names by which it can be closed


class Levels:
    """The floors come first, with repeats written out."""

    def __init__(self, floors: dict[str, FloorParams], stairs: dict[str, StairParams]) -> None:
        self.levels: list[Level] = []
        self.seams: list[Seam] = []
        self.numbers: dict[str, int] = {}  # of the levels, by name
        self.repeats: dict[str, list[str]] = {}  # the storeys of each repeated floor
        self._checked: dict[tuple[Any, ...], tuple[Any, Any, Edge]] = {}
        for name, floor in floors.items():
            plan, names = sc.read_plan(floor.plan), [name]
            if floor.repeat:
                names = self.repeats[name] = [f"{name}_{k + 1}" for k in range(floor.repeat)]
            for k, each in enumerate(names):
                self._add(
                    Level(each, "floor", plan, floor.elevation + k * (floor.height or 0), each)
                )
        for name in self.repeats.keys() & self.numbers.keys():
            raise sc.InputError(f"two floors are called {name!r}; rename one")
        self.floors = list(self.numbers)
        for name, stair in stairs.items():
            with error_prefix(f"stair {name!r}"):
                self._add_stair(name, stair)

    def _add(self, level: Level) -> int:
        if level.name in self.numbers:
            raise sc.InputError(f"two floors or stairs are called {level.name!r}; rename one")
        if len(self.levels) == MAX_LEVELS:
            raise sc.InputError(
                f"there are over {MAX_LEVELS:,} floors, flights and landings, the limit; give fewer"
            )
        self.numbers[level.name] = len(self.levels)
        self.levels.append(level)
        return self.numbers[level.name]

    def storeys(self, name: str) -> list[str]:
        """The floors that a name stands for, from the lowest."""
        if name in self.repeats:
            return self.repeats[name]
        if name not in self.floors:
            raise sc.InputError(sc.unknown("floor", name, [*self.repeats, *self.floors]))
        return [name]

    def _add_stair(self, name: str, stair: StairParams) -> None:
        """It leads through every storey of a repeated floor at either end."""
        lower, upper = self.storeys(stair.bottom.floor), self.storeys(stair.top.floor)
        chain = lower if lower == upper and len(lower) > 1 else [*lower, *upper]
        is_repeated = len(chain) > 2 or stair.top.floor in self.repeats
        for k in range(1, len(chain)):
            names = (name, f"{name}_{k}") if is_repeated else (name,)
            self._join(names, stair, self.numbers[chain[k - 1]], self.numbers[chain[k]])

    def _join(self, names: tuple[str, ...], stair: StairParams, low: int, high: int) -> None:
        lower, upper, name = self.levels[low], self.levels[high], names[-1]
        rise = upper.elevation - lower.elevation
        if low == high or rise < 0 or (rise == 0 and stair.kind == "stair"):
            raise sc.InputError(
                f"its top, {upper.name!r} at {upper.elevation:g} m, is not above its bottom, "
                f"{lower.name!r} at {lower.elevation:g} m; swap them, or mend the elevations"
            )
        bottom, top = self._end(lower, stair.bottom, "bottom"), self._end(upper, stair.top, "top")
        if stair.switchback is None:
            self._add_flight(name, stair, (low, bottom, names), (high, top, names))
            return
        if bottom.outward @ top.outward < 0.999:
            raise sc.InputError(
                "the two lines of a switchback lie side by side, and face the same way; move one, "
                "or give each flight and the landing separately"
            )
        run = stair.switchback.run or max(rise / 2 / USUAL_SLOPE, SHORTEST)
        depth = stair.switchback.landing or max(bottom.length, top.length)
        origin, along = bottom.a + run * bottom.outward, bottom.along
        first, second = (np.array([end - origin for end in edge]) @ along for edge in (bottom, top))
        if min(first[1], second[1]) - max(first[0], second[0]) > NEAR_EDGE:
            raise sc.InputError("the two lines of its switchback overlap; put them side by side")

        def turning(start: float, end: float) -> Edge:
            return Edge(origin + end * along, origin + start * along)

        plan = turning(min(first[0], second[0]), max(first[1], second[1])).strip(0, depth)
        height = lower.elevation + rise / 2
        landing = self._add(Level(f"{name}_landing", "landing", plan, height, lower.name))
        self._add_flight(
            f"{name}_lower", stair, (low, bottom, names), (landing, turning(*first), ())
        )
        self._add_flight(
            f"{name}_upper", stair, (landing, turning(*second), ()), (high, top, names)
        )

    def _add_flight(self, name: str, stair: StairParams, *ends: tuple[int, Edge, Any]) -> None:
        (low, bottom, _), (high, top, _) = ends
        lower, upper = self.levels[low], self.levels[high]
        flight = Flight(stair, bottom.reversed(), top.reversed(), upper.elevation - lower.elevation)
        plan = shapely.Polygon([*flight.bottom, *flight.top])
        for (number, edge, _), other, end in zip(
            ends, (top, bottom), ("bottom", "top"), strict=True
        ):
            if min((point - edge.a) @ edge.outward for point in other) < -1e-9:
                raise sc.InputError(
                    f"from its {end} line it would lead back over {self.levels[number].name!r}; "
                    "put each line on the edge that faces the other, or give `switchback = true`"
                )
        if not plan.is_valid or min(flight.run, flight.width) < SHORTEST:
            raise sc.InputError(
                f"it is {flight.run:.3g} m long and {flight.width:.3g} m wide in plan; move its "
                f"lines so that both are at least {SHORTEST} m"
            )
        if flight.rise > STEEPEST * flight.run:
            raise sc.InputError(
                f"it rises {flight.rise:g} m over {flight.run:.3g} m, which nobody can walk; check "
                "the elevations, which are in metres"
            )
        own = self._add(Level(name, "flight", plan, lower.elevation, lower.storey, flight))
        for (number, edge, names), is_bottom in zip(ends, (True, False), strict=True):
            self.seams.append(Seam(own, number, edge, is_bottom, names))

    def _end(self, level: Level, end: LineParams, which: str) -> Edge:
        """The line as an edge of the floor, which is made to end exactly there."""
        key = id(level.plan), end.line  # storeys share one plan, and so the work
        if key not in self._checked:
            self._checked[key] = (level.plan, *_fitted(level, Edge(*np.array(end.line)), which))
        _, level.plan, edge = self._checked[key]
        return edge


def fit_to(plan: Any, edge: Edge) -> Any:
    """Make an edge that is near the outline a piece of it, and leave the rest where it is."""
    parts = shapely.get_parts(shapely.orient_polygons(plan))
    rings, owners = shapely.get_rings(parts, return_index=True)
    k = np.argmin(shapely.distance(rings, shapely.Point(edge.middle)))
    ring, ends = rings[k], shapely.points(np.array(edge))
    corners = shapely.get_coordinates(ring)
    places = np.cumsum([0, *np.hypot(*np.diff(corners, axis=0).T)])[:-1]
    first, last = shapely.line_locate_point(ring, ends)
    after = (places - last) % ring.length  # along the outline, from the edge's end to its start
    order = np.argsort(after, kind="stable")
    kept = corners[order[after[order] < (first - last) % ring.length]]
    before, beyond = shapely.get_coordinates(shapely.line_interpolate_point(ring, [first, last]))
    points = [edge.b]
    for point in beyond, *kept, before:
        if min(math.dist(point, points[-1]), math.dist(point, edge.a)) > SAME_POINT:
            points.append(point)
    rings[k] = shapely.LinearRing([*points, edge.a])
    polygons: Any = shapely.polygons(rings, indices=owners)
    whole = shapely.multipolygons(polygons)
    return shapely.make_valid(whole, method="structure", keep_collapsed=False)


def _fitted(level: Level, line: Edge, which: str) -> tuple[Any, Edge]:
    def floor_beside(edge: Edge) -> float:
        inner = edge.inset(NEAR_EDGE).moved(-1.1 * NEAR_EDGE * edge.outward)
        return float((shapely.LineString(list(inner)) & level.plan).length / inner.length)

    shares = floor_beside(line), floor_beside(line.reversed())
    if max(shares) > 0.999 and min(shares) < 0.001:
        edge = line if shares[0] > shares[1] else line.reversed()
        return fit_to(level.plan, edge), edge
    what = f"its {which} line, {np.array(line).tolist()},"
    if min(shares) >= 0.001:
        raise sc.InputError(
            f"{what} lies within floor {level.name!r}; put it on the floor's edge, or cut the "
            "stair's outline out of the plan"
        )
    if max(shares) > 0:
        raise sc.InputError(
            f"{what} meets floor {level.name!r} along only {max(shares) * line.length:.2f} of its "
            f"{line.length:.2f} m; put all of it on the floor's edge"
        )
    way = shapely.shortest_line(shapely.LineString(list(line)), level.plan)
    x, y = way.coords[1]
    raise sc.InputError(
        f"{what} does not meet floor {level.name!r}, which is nearest at ({x:g}, {y:g}), "
        f"{way.length:.3g} m away; put the line along the floor's edge"
    )
