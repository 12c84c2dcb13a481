"""Filling many shapes at once.

Pillow draws one shape a call, which is too slow for a million. Here every shape is cut into one
span for each row of pixels, in NumPy, and the spans are filled. A pixel belongs to a shape if its
centre does, so shapes that share an edge leave no seam and do not overlap. Smooth edges come from
drawing larger than is wanted. Coordinates are pixels, with y downwards.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]
CHUNK = 100_000  # spans, or a tenth of the pixels, that are held at one time


class Sheet:
    """An opaque picture. `palette` is always RGBA bytes, and `index` a place in it for each."""

    def __init__(self, width: int, height: int, color: Array) -> None:
        self.width, self.height = width, height
        self._words = np.full(width * height, color.view(np.uint32)[0])
        self._pixels = self._words.view(np.uint8).reshape(height, width, 4)

    def image(self, shrink: int) -> Image.Image:
        size = self.width, self.height
        whole = Image.frombuffer("RGBX", size, self._pixels, "raw", "RGBX", 0, 1)
        return whole.reduce(shrink).convert("RGB")

    def cover(self, patch: Image.Image, left: int, top: int) -> None:
        """Lay an RGBA patch, which must lie inside, over what is there."""
        region = self._pixels[top : top + patch.height, left : left + patch.width]
        if patch.getchannel("A").getextrema()[0] != 255:
            patch = Image.alpha_composite(Image.fromarray(region), patch)
        region[:] = np.asarray(patch)

    def polygons(self, corners: Array, palette: Array, index: Array) -> None:
        """Convex ones, as (n, corners, 2)."""
        xs, ys = np.ascontiguousarray(corners.transpose(2, 1, 0))
        for part, counts, rows in self._rows(ys.min(axis=0), ys.max(axis=0)):
            y = rows + 0.5
            left, right = np.full(len(y), np.inf), np.full(len(y), -np.inf)
            for k in range(len(xs)):
                xa, ya, xb, yb = xs[k - 1, part], ys[k - 1, part], xs[k, part], ys[k, part]
                # From its upper end, so that both shapes along an edge find the same crossing.
                start, top, bottom = np.where(ya < yb, xa, xb), np.fmin(ya, yb), np.fmax(ya, yb)
                slope = (xb - xa) / np.where(ya == yb, 1, yb - ya)
                down = y - top.repeat(counts)
                x = start.repeat(counts) + down * slope.repeat(counts)
                x[(down < 0) | (y >= bottom.repeat(counts))] = np.nan
                np.fmin(left, x, out=left)
                np.fmax(right, x, out=right)
            self._fill(rows, left, right, palette, index[part].repeat(counts))

    def discs(
        self, centers: Array, radii: Array, palette: Array, index: Array, holes: Array | None = None
    ) -> None:
        """`holes` are inner radii, which make rings."""
        xs, ys = centers.T
        for part, counts, rows in self._rows(ys - radii, ys + radii):
            x, colors = xs[part].repeat(counts), index[part].repeat(counts)
            rise = (rows + 0.5 - ys[part].repeat(counts)) ** 2
            outer = np.sqrt(np.fmax((radii[part] ** 2).repeat(counts) - rise, 0))
            if holes is None:
                self._fill(rows, x - outer, x + outer, palette, colors)
                continue
            inner = np.sqrt(np.fmax((holes[part] ** 2).repeat(counts) - rise, 0))
            left = np.column_stack([x - outer, x + inner]).ravel()
            right = np.column_stack([x - inner, x + outer]).ravel()
            self._fill(rows.repeat(2), left, right, palette, colors.repeat(2))

    def _rows(self, top: Array, bottom: Array) -> Iterator[tuple[slice, Array, Array]]:
        """In chunks: the shapes' numbers, how many rows of pixels each covers, and those rows."""
        first = _first_after(top, self.height)
        counts = np.maximum(_first_after(bottom, self.height) - first, 0)
        for part in _chunks(counts, CHUNK):
            yield part, counts[part], _ranges(first[part], counts[part])

    def _fill(self, rows: Array, left: Array, right: Array, palette: Array, index: Array) -> None:
        first = _first_after(left, self.width)
        counts = np.maximum(_first_after(right, self.width) - first, 0)
        first += rows * self.width
        opaque, words = (palette[:, 3] == 255).all(), palette.view(np.uint32).ravel()
        for part in _chunks(counts, 10 * CHUNK):
            pixels = _ranges(first[part], counts[part])
            if opaque:
                self._words[pixels] = words[index[part]].repeat(counts[part])
            else:
                self._blend(pixels, palette, index[part].repeat(counts[part]))

    def _blend(self, pixels: Array, palette: Array, index: Array) -> None:
        """Where shapes overlap, the cover is exact and the colour is their weighted mean."""
        # Of the entries for one pixel, one is chosen, and all are summed under its number.
        slots = np.empty(len(self._words), np.int32)
        slots[pixels] = np.arange(len(pixels), dtype=np.int32)
        slot = slots[pixels]
        weights = -np.log1p(-np.minimum(palette[:, 3] / 255, 0.9999))
        depth = np.bincount(slot, weights[index])
        used = np.flatnonzero(depth)
        depth, pixels = depth[used], pixels[used]
        cover = (-np.expm1(-depth)).astype(np.float32)
        mixed = self._words[pixels].view(np.uint8).reshape(-1, 4)
        for channel in range(3):
            color = palette[0, channel].astype(np.float32)
            if len(palette) > 1:
                color = np.bincount(slot, (weights * palette[:, channel])[index])[used] / depth
            below = mixed[:, channel].astype(np.float32)
            mixed[:, channel] = below + (color - below) * cover + 0.5
        self._words[pixels] = mixed.view(np.uint32).ravel()


def _first_after(edges: Array, limit: int) -> Array:
    """The first pixel whose centre is at or beyond each edge."""
    return np.asarray(np.ceil(np.fmin(np.fmax(edges - 0.5, 0), limit)), np.intp)


def _ranges(first: Array, counts: Array) -> Array:
    """The ranges of these starts and lengths, one after another."""
    values: Array = (first - (counts.cumsum() - counts)).repeat(counts)
    values += np.arange(len(values))
    return values


def _chunks(counts: Array, most: int) -> Iterator[slice]:
    totals, start, done = counts.cumsum(), 0, 0
    while start < len(totals) and done < totals[-1]:
        end = max(int(np.searchsorted(totals, done + most, "right")), start + 1)
        yield slice(start, end)
        start, done = end, totals[end - 1]
