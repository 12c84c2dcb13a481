"""The shapes of a report's maps: one for each storey, with its flights drawn in place.

They are the paths of an SVG picture whose unit is a millimetre on paper. The template draws them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from swarmcore_crowd.report.layout import Layout
from swarmcore_crowd.report.results import Results

PAGE_WIDTH, HALF_WIDTH = 180, 88  # mm
MARGIN, FOOT = 3.5, 5  # mm round a map, for labels; and under it, for the scale bar
WIDEST_HALF = 25  # m; a plan up to this wide is clear enough on half the width of the page
LETTER = 1.3  # mm; about the width of one in a label
#: From light to dark, so that they also differ in grey.
SERVICE_COLORS = "#e3eff8", "#b5dcc8", "#f3d95f", "#ef9a3c", "#d1422f", "#5e0b26"
JAM_COLORS = "#efe5f5", "#d6c1e6", "#b595d3", "#8f62bb", "#66339a", "#350d5c"
JAM_STEPS = 1, 5, 15, 60, 180, 600  # s; the least of each colour


class Layer(NamedTuple):
    """One level. Each list has the colours and paths of one map."""

    outline: str
    service: list[tuple[str, str]]
    jam: list[tuple[str, str]]
    arrow: str  # up a flight


class Label(NamedTuple):
    text: str
    x: float
    y: float
    kind: str  # "exit", "blocked" or "room"


def storeys_of(layout: Layout) -> dict[str, list[int]]:
    """The numbers of each storey's levels, from the lowest storey."""
    levels = layout.sheet.levels
    floors = sorted((each for each in levels if each.kind == "floor"), key=lambda f: f.elevation)
    found: dict[str, list[int]] = {floor.name: [] for floor in floors}
    for number, level in enumerate(levels):
        found[level.storey].append(number)
    return found


def worst_storey(results: Results, base: Results) -> str:
    """That with the most people left inside, or else with the most jam beyond that in `base`."""
    storeys, left = storeys_of(results.variant.layout), _left_inside(results)[0]
    jams, usual = _jams_by_storey(results), _jams_by_storey(base)

    def badness(name: str) -> tuple[int, float]:
        return int(np.isin(left, storeys[name]).sum()), jams[name] - usual.get(name, 0)

    return max(storeys, key=badness)


def _jams_by_storey(results: Results) -> dict[str, float]:
    layout = results.variant.layout
    return {
        name: sum(results.jam[slice(*layout.firsts[k : k + 2])].sum() for k in levels)
        for name, levels in storeys_of(layout).items()
    }


def _left_inside(results: Results) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The levels and positions of those whom the first unfinished run left inside."""
    points: Any = next((each["left_at"] for each in results.measured if each["left_at"]), [])
    return results.variant.layout.sheet.locate(points)


class StoreyMap:
    """`is_large` asks for the width of the page, where that shows more."""

    def __init__(self, results: Results, storey: str, is_large: bool = False) -> None:
        layout = results.variant.layout
        numbers, levels = storeys_of(layout)[storey], layout.sheet.levels
        self.storey, self.elevation = storey, levels[numbers[0]].elevation
        across, up = np.diff(shapely.total_bounds(layout.plans).reshape(2, 2), axis=0)[0]
        self.is_wide = across > max(WIDEST_HALF, (1.3 if is_large else 4) * up)  # as all storeys
        self._fit(shapely.total_bounds([layout.plans[k] for k in numbers]), is_large)
        jams = np.searchsorted(JAM_STEPS, results.jam, "right")
        self.layers = []
        for k in numbers:
            own, cells = slice(*layout.firsts[k : k + 2]), layout.cells[k].shapes
            flight = levels[k].flight
            self.layers.append(
                Layer(
                    self._path(layout.plans[k]),
                    self._patches(cells, results.service[own], SERVICE_COLORS),
                    self._patches(cells, jams[own], JAM_COLORS),
                    self._arrow(flight.bottom.middle, flight.top.middle) if flight else "",
                )
            )
        floor, plan = numbers[0], layout.plans[numbers[0]]
        outlines = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(plan)))
        self.solid = self._path(shapely.union_all(outlines))
        self.doors = "".join(
            self._path(part & plan)
            for part in layout.by_level(list(layout.doors.values())).get(floor, ())
        )
        self.exits: list[tuple[str, str]] = []  # and blocked flights; each with its kind
        self.labels: list[Label] = []
        for name, area in layout.exits.items():
            kind = "blocked" if name in layout.scenario.blocked_exits else "exit"
            for part in layout.by_level(area).get(floor, ()):
                self.exits.append((kind, self._path(part & plan)))
                self._label(name, part & plan, kind)
        for name, area in zip(layout.scenario.rooms, layout.rooms, strict=True):
            for part in layout.by_level(area).get(floor, ())[:1]:
                self._label(name, part & plan, "room")
        for k in numbers:
            if levels[k].flight and layout.is_blocked[k]:
                self.exits.append(("blocked", self._path(layout.plans[k])))
        on, points = _left_inside(results)
        self.left = self._on_paper(points[np.isin(on, numbers)]).round(2).tolist()

    def _fit(self, bounds: NDArray[np.float64], is_large: bool) -> None:
        across, up = bounds[2:] - bounds[:2]
        self.width = PAGE_WIDTH if self.is_wide else HALF_WIDTH
        tallest = (85 if self.is_wide else 120) if is_large else 58
        self._scale = min((self.width - 2 * MARGIN) / across, tallest / up)  # mm for a metre
        self._corner = bounds[[0, 3]]
        self.height = round(up * self._scale + 2 * MARGIN + FOOT, 1)
        most = max(across * self._scale / 3, 15) / self._scale
        power = 10 ** math.floor(math.log10(most))
        self.bar_metres = max(power * step for step in (1, 2, 5) if power * step <= most)
        self.bar_length = round(self.bar_metres * self._scale, 2)

    def _on_paper(self, points: Any) -> NDArray[np.float64]:
        return np.asarray((points - self._corner) * (self._scale, -self._scale) + MARGIN)

    def _line(self, points: Any) -> str:
        return "M" + " ".join(f"{x:g} {y:g}" for x, y in self._on_paper(points).round(2).tolist())

    def _path(self, area: Any) -> str:
        simple = shapely.simplify(area, 0.02 / self._scale)
        rings = shapely.get_rings(shapely.get_parts(simple))
        return "".join(f"{self._line(shapely.get_coordinates(ring)[:-1])}z" for ring in rings)

    def _patches(self, cells: Any, classes: Any, colors: tuple[str, ...]) -> list[tuple[str, str]]:
        """Each colour also lies under the worse ones, so that no seams show between them."""
        patches = []
        joined: Any = shapely.Polygon()
        for number in range(len(colors), 0, -1):
            if (classes == number).any():
                joined = shapely.union_all([joined, *cells[classes == number]])
                patches.append((colors[number - 1], self._path(joined)))
        return patches[::-1]

    def _arrow(self, bottom: NDArray[np.float64], top: NDArray[np.float64]) -> str:
        start, tip = bottom + 0.2 * (top - bottom), bottom + 0.8 * (top - bottom)
        back = (start - tip) * min(0.3, 0.7 / self._scale / math.dist(start, tip))
        side = 0.6 * np.array([-back[1], back[0]])
        head = [tip + back + side, tip, tip + back - side]
        return self._line(np.array([start, tip])) + self._line(np.array(head))

    def _label(self, name: str, area: Any, kind: str) -> None:
        """An exit's goes above it. A room's is left out if it is wider than the room."""
        if not area.area:
            return
        text = name if len(name) <= 24 else f"{name[:23]}…"
        text += " (blocked)" * (kind == "blocked")
        half, point = LETTER * len(text) / 2, np.array(area.representative_point().coords[0])
        x, y = self._on_paper(point)
        reach = half / self._scale, 0
        if kind != "room":
            y = self._on_paper(np.array(area.bounds[2:]))[1] - 0.8
        elif not area.covers(shapely.LineString([point - reach, point + reach])):
            return
        y = max(y, 2 * LETTER)
        x = min(max(x, half + 0.5), self.width - half - 0.5)
        self.labels.append(Label(text, round(x, 2), round(y, 2), kind))
