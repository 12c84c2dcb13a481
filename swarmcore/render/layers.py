"""Each kind of layer, from the world's coordinates to a sheet."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageColor

from swarmcore import canvas as layers
from swarmcore.render.raster import Array, Sheet
from swarmcore.render.text import Line

SMALLEST = 2.0  # pixels across a marker
RING = 1.5  # pixels: the width of its line
LETTERS = 0.8  # the font's size, as a share of a line's height
# Convex pieces of markers that are 1 across and head along x.
PIECES = {
    "square": [[(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]],
    "hexagon": [[(math.sin(k * math.pi / 3) / 2, math.cos(k * math.pi / 3) / 2) for k in range(6)]],
    "arrow": [[(0.5, 0), (-0.5, 0.35), (-0.25, 0)], [(0.5, 0), (-0.25, 0), (-0.5, -0.35)]],
}


def rgba(colors: Sequence[str], theme: Mapping[str, str]) -> Array:
    found = [ImageColor.getcolor(theme.get(color, color), "RGBA") for color in colors]
    return np.array(found, np.uint8).reshape(-1, 4)


class Pen:
    """Draws on a sheet that has `fine` pixels to one of the picture's, with `bounds` centred."""

    def __init__(
        self, sheet: Sheet, bounds: layers.Bounds, margin: int, fine: int, theme: Mapping[str, str]
    ) -> None:
        self.sheet, self.fine, self.theme = sheet, fine, theme
        left, bottom, right, top = bounds
        width, height = extent(bounds)
        room = np.maximum(np.array([sheet.width, sheet.height]) - 2 * margin * fine, 1)
        self.scale = float(min(room[0] / width, room[1] / height))
        self._x = sheet.width / 2 - self.scale * (left + right) / 2
        self._y = sheet.height / 2 + self.scale * (bottom + top) / 2

    def draw(self, layer: layers.Layer) -> None:
        match layer:
            case layers.Markers():
                self._markers(layer)
            case layers.Lines():
                self._lines(layer)
            case layers.Polygons():
                corners = self._place(layer.triangles)
                self._polygons(corners, *self._colors(layer.colors, len(corners)))
            case layers.Image():
                self._image(layer)
            case layers.Text():
                self._text(layer)

    def _place(self, points: Array | Sequence[float]) -> Array:
        placed = np.array(points, np.float64)
        placed[..., 0] = self._x + self.scale * placed[..., 0]
        placed[..., 1] = self._y - self.scale * placed[..., 1]
        placed[np.isinf(placed)] = np.nan
        return placed

    def _colors(self, colors: layers.Colors, count: int) -> tuple[Array, Array]:
        index = np.zeros(count, np.uint8) if colors.index is None else colors.index
        return rgba(colors.palette, self.theme), index

    def _polygons(self, corners: Array, palette: Array, index: Array) -> None:
        if np.isnan(corners).any():
            known = ~np.isnan(corners).any(axis=(1, 2))
            corners, index = corners[known], index[known]
        self.sheet.polygons(corners, palette, index)

    def _markers(self, layer: layers.Markers) -> None:
        centers = self._place(layer.points)
        palette, index = self._colors(layer.colors, len(centers))
        sizes = np.broadcast_to(np.asarray(layer.size, float) * self.scale, len(centers))
        sizes = np.clip(np.nan_to_num(sizes), SMALLEST * self.fine, 1e9)
        # At the smallest size no shape can be made out, and discs are the quickest.
        if layer.shape == "disc" or sizes.max(initial=0) <= SMALLEST * self.fine:
            self.sheet.discs(centers, sizes / 2, palette, index)
        elif layer.shape == "ring":
            holes = np.maximum(sizes / 2 - RING * self.fine, 0)
            self.sheet.discs(centers, sizes / 2, palette, index, holes)
        else:
            pieces = np.array(PIECES[layer.shape]) @ [1, -1j]  # as complex numbers, to be turned
            turns = sizes.astype(complex)
            if layer.heading is not None:
                turns *= np.exp(-1j * np.nan_to_num(layer.heading))
            for start in range(0, len(centers), 50_000):
                part = slice(start, start + 50_000)
                corners = (
                    turns[part, None, None] * pieces + (centers[part] @ [1, 1j])[:, None, None]
                )
                flat = corners.view(float).reshape(-1, pieces.shape[1], 2)
                self._polygons(flat, palette, index[part].repeat(len(pieces)))

    def _lines(self, layer: layers.Lines) -> None:
        a, b = (self._place(layer.segments) @ [1, 1j]).T
        half = max(layer.width * self.fine, 1) / 2
        side = 1j * half * np.exp(1j * np.angle(b - a))
        palette, index = self._colors(layer.colors, len(a))
        corners = np.column_stack([a + side, b + side, b - side, a - side])
        self._polygons(corners.view(float).reshape(-1, 4, 2), palette, index)
        if layer.width > 1.5 and (palette[:, 3] == 255).all():  # round ends close the corners
            ends = np.column_stack([a, b]).view(float).reshape(-1, 2)
            self.sheet.discs(ends, np.full(len(ends), half), palette, index.repeat(2))

    def _image(self, layer: layers.Image) -> None:
        palette, index = self._colors(layer.colors, 1)
        (left, bottom), (right, top) = self._place(np.reshape(layer.bounds, (2, 2)))
        x0, x1 = (round(min(max(x, 0), self.sheet.width)) for x in (left, right))
        y0, y1 = (round(min(max(y, 0), self.sheet.height)) for y in (top, bottom))
        if x1 <= x0 or y1 <= y0 or not index.size:
            return
        words = palette.view(np.uint32).ravel().take(np.atleast_2d(index)[::-1])
        cells = Image.fromarray(words[..., None].view(np.uint8))
        xs = np.clip((np.array([x0, x1]) - left) / (right - left), 0, 1) * cells.width
        ys = np.clip((np.array([y0, y1]) - top) / (bottom - top), 0, 1) * cells.height
        smooth = layer.smooth or cells.width > right - left
        way = Image.Resampling.BILINEAR if smooth else Image.Resampling.NEAREST
        patch = cells.resize((x1 - x0, y1 - y0), way, (xs[0], ys[0], xs[1], ys[1]))
        self.sheet.cover(patch, x0, y0)

    def _text(self, layer: layers.Text) -> None:
        size, (x, y) = layer.size * self.scale * LETTERS, self._place(layer.point)
        if not (self.fine <= size <= 4000 and math.isfinite(x + y)):
            return
        line = Line(layer.text[:1000], round(size, 1))
        x -= line.width * {"left": 0, "center": 0.5, "right": 1}[layer.align]
        left, top, right, bottom = line.box()
        x0, x1 = (int(min(max(x + to, 0), self.sheet.width)) for to in (left - 1, right + 2))
        y0, y1 = (int(min(max(y + to, 0), self.sheet.height)) for to in (top - 1, bottom + 2))
        if x0 < x1 and y0 < y1:
            color = tuple(rgba([layer.color], self.theme)[0].tolist())
            patch = Image.new("RGBA", (x1 - x0, y1 - y0), (*color[:3], 0))
            line.draw(patch, x - x0, y - y0, color)
            self.sheet.cover(patch, x0, y0)


def extent(bounds: layers.Bounds) -> tuple[float, float]:
    """Width and height, neither of them 0."""
    width, height = bounds[2] - bounds[0], bounds[3] - bounds[1]
    least = max(width, height) * 1e-6 or 1.0
    return max(width, least), max(height, least)
