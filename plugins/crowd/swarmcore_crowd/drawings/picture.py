"""Draw what was understood of a drawing, with axes in metres, a scale bar and a legend."""

import math
import unicodedata
from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from swarmcore_crowd.drawings.result import ImportedDrawing
from swarmcore_crowd.drawings.shapes import polygons, union

WIDTH, TALLEST = 1600, 1400  # pixels
MARGIN, FOOT = 100, 130
FINE = 2  # it is drawn so many times larger and then reduced, for smooth edges
INK, FAINT = "#222222", "#777777"
COLOURS = {
    "floor": "#f1ead8",
    "start area": "#cfe0f5",
    "sealed": "#f3b9b4",
    "wall": "#444444",
    "window": "#4aa8e0",
    "door": "#d9b36c",
    "stair": "#b9b9c6",
    "exit": "#1e9e50",
    "waypoint": "#7b61c9",
    "doubtful, shut": "#f08c00",
    "leak, shut": "#d6146e",
}


def draw(found: ImportedDrawing, title: str) -> Image.Image:
    shapes = {
        "floor": [found.floor],
        "start area": [area & found.floor for area in found.start_areas],
        "sealed": [room.area for room in found.sealed],
        "stair": found.stairs,
        "wall": [found.walls],
        "window": [mark.area for mark in found.windows],
        "door": [mark.area for mark in found.doors],
        "exit": list(found.exits.values()),
        "waypoint": [shapely.Point(at).buffer(reach) for at, reach in found.waypoints.values()],
        "doubtful, shut": [mark.area for mark in found.doubtful],
        "leak, shut": [mark.area for mark in found.leaks],
    }
    shapes = {name: own for name, own in shapes.items() if any(each.area for each in own)}
    sheet = _Sheet(shapely.total_bounds([found.floor, *found.stairs, *shapes.get("sealed", ())]))
    for name, own in shapes.items():
        sheet.fill(union(own) & sheet.view, COLOURS[name])
        if name == "sealed" or name == "floor":
            sheet.outline(found.floor, COLOURS["wall"])
    stages = found.exits | {name: shapely.Point(at) for name, (at, _) in found.waypoints.items()}
    for group in found.groups:
        if route := found.journeys.get(group.journey or ""):
            stops = [group.area, *(stages[name] for name in route)]
            sheet.line(shapely.LineString([stop.centroid for stop in stops]), COLOURS["waypoint"])
    for name in "exit", "doubtful, shut", "leak, shut":
        for area in shapes.get(name, ()):
            sheet.ring(area, COLOURS[name])
    for name, area in (*found.rooms, *found.sealed):
        sheet.label(area, name)
    for name, door in found.named_doors().items():
        if door.width * sheet.scale > 24:  # else the numbers would hide the plan
            sheet.text(sheet.pixels(door.area.centroid)[0], name.rpartition("_")[2], 15, INK, "mm")
    for name, area in found.exits.items():
        x, y = sheet.pixels(area.centroid)[0]
        below = max(y + 40, sheet.pixels(area)[:, 1].max() + 14)
        sheet.text((x, below), name, 17, COLOURS["exit"], "mm")
    width, height = found.size if found.floor.area else (0, 0)
    size = f": {width:.1f} x {height:.1f} m, {found.floor.area:,.1f} sq m of floor" * bool(width)
    sheet.text((MARGIN, 30), f"{title[:60]} (unit: {found.unit}){size}", 24, INK, "lm")
    sheet.axes()
    sheet.legend(list(shapes))
    return sheet.image.reduce(FINE)


class _Sheet:
    """Positions are in pixels of the finished picture."""

    def __init__(self, bounds: Any) -> None:
        left, bottom, right, top = bounds
        pad = 0.04 * max(right - left, top - bottom) + 0.3
        self.view = shapely.box(left - pad, bottom - pad, right + pad, top + pad)
        left, bottom, right, top = self.view.bounds
        self.scale = min((WIDTH - 2 * MARGIN) / (right - left), TALLEST / (top - bottom))
        self._origin = np.array([(WIDTH - self.scale * (right - left)) / 2, 60])
        self._base = 60 + self.scale * (top - bottom)  # of the plan
        self.image = Image.new("RGB", (FINE * WIDTH, FINE * round(self._base + FOOT)), "white")
        self._pen = ImageDraw.Draw(self.image)
        self._fonts: dict[int, Any] = {}

    def pixels(self, shape: Any) -> Any:
        left, _, _, top = self.view.bounds
        offsets = (shapely.get_coordinates(shape) - (left, top)) * (1, -1)
        return self._origin + self.scale * offsets

    def _path(self, points: Any) -> list[float]:
        return list((FINE * np.asarray(points)).ravel().tolist())

    def fill(self, shape: Any, colour: str) -> None:
        mask = Image.new("1", self.image.size)
        pen = ImageDraw.Draw(mask)
        for part in sorted(polygons(shape), key=lambda each: -each.envelope.area):
            pen.polygon(self._path(self.pixels(part.exterior)), fill=1)
            for hole in part.interiors:
                pen.polygon(self._path(self.pixels(hole)), fill=0, outline=1)
        self.image.paste(colour, mask=mask)

    def outline(self, shape: Any, colour: str) -> None:
        for ring in shapely.get_rings(np.array(polygons(shape), object)):
            self.line(ring, colour)

    def line(self, line: Any, colour: str) -> None:
        self._pen.line(self._path(self.pixels(line)), colour, FINE)

    def ring(self, shape: Any, colour: str) -> None:
        """So that a small thing is seen on a large plan."""
        if shapely.minimum_bounding_radius(shape) * self.scale > 20:
            return
        middle = self.pixels(shape.centroid)[0]
        self._pen.ellipse(self._path([middle - 26, middle + 26]), outline=colour, width=2 * FINE)

    def _font(self, size: int) -> Any:
        if size not in self._fonts:
            self._fonts[size] = ImageFont.load_default(FINE * size)
        return self._fonts[size]

    def text(self, at: Any, words: str, size: int, colour: str, anchor: str) -> None:
        """Pillow's own font has little more than ASCII."""
        letters = unicodedata.normalize("NFKD", words.replace("ß", "ss"))
        words = "".join(
            c if " " <= c <= "~" else "?" for c in letters if not unicodedata.combining(c)
        )
        x, y = self._path(at)
        halo = {"stroke_width": FINE, "stroke_fill": "white"}
        self._pen.text((x, y), words, colour, self._font(size), anchor, **halo)  # type: ignore[arg-type]

    def label(self, area: Any, name: str) -> None:
        """Left out where it does not fit."""
        radius = shapely.maximum_inscribed_circle(area, 0.05)
        spot = shapely.get_point(radius, 0)
        if area.boundary.distance(area.centroid) > 0.8 * radius.length and area.contains(
            area.centroid
        ):
            spot = area.centroid
        room = (area.bounds[2] - area.bounds[0]) * self.scale
        for size in 17, 13, 10:
            if self._font(size).getlength(name) / FINE < room:
                return self.text(self.pixels(spot)[0], name, size, INK, "mm")

    def axes(self) -> None:
        left, bottom, right, top = self.view.bounds
        self.outline(self.view, "#cccccc")
        step = _round_length(110 / self.scale)
        for k in range(math.ceil(left / step), math.floor(right / step) + 1):
            at = self.pixels(shapely.Point(k * step, bottom))[0]
            self._pen.line(self._path([at, at + np.array([0, 6])]), FAINT, FINE)
            self.text(at + np.array([0, 9]), f"{k * step:.12g}", 15, FAINT, "mt")
        for k in range(math.ceil(bottom / step), math.floor(top / step) + 1):
            at = self.pixels(shapely.Point(left, k * step))[0]
            self._pen.line(self._path([at, at - np.array([6, 0])]), FAINT, FINE)
            self.text(at - np.array([9, 0]), f"{k * step:.12g}", 15, FAINT, "rm")
        y, end = self._base + 55, MARGIN + step * self.scale
        self._pen.rectangle(self._path([(MARGIN, y - 3), (end, y + 3)]), INK)
        self.text((end + 10, y), f"{step:g} m", 18, INK, "lm")

    def legend(self, names: list[str]) -> None:
        x, y = float(MARGIN), self._base + 95
        for name in names:
            self._pen.rectangle(self._path([(x, y - 9), (x + 24, y + 9)]), COLOURS[name], FAINT)
            self.text((x + 32, y), name, 18, INK, "lm")
            x += 62 + self._font(18).getlength(name) / FINE


def _round_length(least: float) -> float:
    """1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)
