"""Uniform points within polygons.

Each polygon is cut into trapezoids by a level line through every vertex. Unlike a triangulation,
that leaves nothing to choose, so the points do not depend on any library's version. No point is
rejected, so a thin shape costs no more than a square.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from swarmcore.adapters import RandomArray

from ..layers import Floats, Ids
from .outlines import outlines_of, run_starts, spread

CHUNK = 1 << 20  # crossings of an edge and a band, that are held at once


class Trapezoids:
    def __init__(self, shapes: NDArray[np.object_]) -> None:
        lines = outlines_of(shapes)
        rises = (lines.starts[:, 1] < lines.ends[:, 1])[:, None]
        low = np.where(rises, lines.starts, lines.ends)
        high = np.where(rises, lines.ends, lines.starts)
        # Complex numbers sort by their real part first: here by polygon, and then by height.
        levels, places = np.unique(
            lines.part + 1j * np.stack([low[:, 1], high[:, 1]]), return_inverse=True
        )
        (first, end), heights = places.reshape(2, -1), levels.imag

        def x_at(edge: Ids, y: Floats) -> Floats:
            start, way = low[edge], high[edge] - low[edge]
            x: Floats = start[:, 0] + (y - start[:, 1]) / way[:, 1] * way[:, 0]
            return x

        # A band lies between one level and the next.
        change = np.bincount(first, minlength=len(levels)) - np.bincount(end, minlength=len(levels))
        cuts = [*run_starts(change.cumsum().cumsum() // CHUNK).tolist(), len(levels)]
        found = []
        for start, stop in itertools.pairwise(cuts):
            lowest, highest = np.clip(first, start, stop), np.clip(end, start, stop)
            edge, band = spread(lowest, highest - lowest)
            order = np.lexsort([x_at(edge, heights[band]) + x_at(edge, heights[band + 1]), band])
            left, right, band = edge[order[::2]], edge[order[1::2]], band[order[::2]]
            # Bands in a row between the same two edges make one trapezoid.
            order = np.lexsort([band, left])
            left, right, band = left[order], right[order], band[order]
            runs = run_starts(left, right, band - np.arange(len(band)))
            counts = np.diff(runs, append=len(band))
            found.append([left[runs], right[runs], band[runs], band[runs] + counts])
        left, right, lower, upper = np.concatenate(found, axis=1)
        order = np.lexsort([x_at(right, heights[lower]), x_at(left, heights[lower]), lower])
        left, right, y0, y1 = (
            left[order],
            right[order],
            heights[lower[order]],
            heights[upper[order]],
        )
        x0, x1 = x_at(left, y0), x_at(left, y1)
        w0, w1 = np.maximum(x_at(right, y0) - x0, 0), np.maximum(x_at(right, y1) - x1, 0)
        #: The lower left corner, the way from it to the upper left, and the two widths.
        self._table = np.stack([x0, y0, x1 - x0, y1 - y0, w0, w1])
        region, areas = lines.region[left], (w0 + w1) * (y1 - y0)
        self._first = np.searchsorted(region, np.arange(len(shapes) + 1))
        # Shares and not areas are added up, so that a small region after large ones stays precise.
        totals = np.maximum(np.bincount(region, areas), np.finfo(float).tiny)
        self._shares = np.append(0, np.cumsum(areas / totals[region]))

    def points(self, regions: Ids, random: RandomArray) -> Floats:
        """A point in each of these regions, from three draws for each."""
        first, end = self._first[regions], self._first[regions + 1]
        low, high = self._shares[first], self._shares[end]
        chosen = np.searchsorted(self._shares, low + random.random() * (high - low), "right") - 1
        x, y, dx, dy, w0, w1 = self._table[:, np.clip(chosen, first, end - 1)]
        share = random.random()  # of the trapezoid's area that is below the point
        width = np.sqrt(w0 * w0 + share * (w1 * w1 - w0 * w0))
        up = share * (w0 + w1) / np.maximum(w0 + width, np.finfo(float).tiny)
        return np.column_stack([x + (up * dx + random.random() * width), y + up * dy])
