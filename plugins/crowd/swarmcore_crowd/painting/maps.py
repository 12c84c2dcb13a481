"""Smooth maps of an amount for each square metre, one for each panel.

`boxes` has the bounds of the panels, which are all of one size. `panels` says in which each of
`points` lies.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.floors.levels import Floats
from swarmcore_crowd.painting.jams import CELL

DENSITY_BLUR = 0.7  # m; the standard deviation of the Gaussian that smooths the density
JAM_BLUR = 0.35
MAX_SIDE = 256  # cells along a side of one map
MAX_CELLS = 200_000  # of all the maps together
LEAST_JAM_SCALE = 10  # person-seconds for each m², so that a brief halt stays pale
JAM_COLORS = "#f6c44500", "#f5b03cb0", "#ef7d32e0", "#dc4446f0", "#b0226eff"


def cell_size(boxes: Floats) -> float:
    """A multiple of the side of the cells in which jams are counted, lest the map have stripes."""
    width, height = boxes[0, 2:] - boxes[0, :2]
    least = max(max(width, height) / MAX_SIDE, math.sqrt(len(boxes) * width * height / MAX_CELLS))
    return CELL * math.ceil(least / CELL)


def paint_density(
    canvas: sc.Canvas, boxes: Floats, panels: NDArray[np.intp], points: Floats
) -> None:
    for values, bounds in _maps(boxes, panels, points, np.ones(len(points)), DENSITY_BLUR):
        canvas.heatmap(values, bounds, (0, 4), "haze", smooth=True)
    canvas.legend("people per m²", range=(0, 4), colormap="haze")


def paint_jams(
    canvas: sc.Canvas, boxes: Floats, panels: NDArray[np.intp], points: Floats, seconds: Floats
) -> None:
    maps = list(_maps(boxes, panels, points, seconds, JAM_BLUR))
    most = max([LEAST_JAM_SCALE, *(float(values.max()) for values, _ in maps)])
    unit = 10 ** math.floor(math.log10(most) - 1)  # so that the scale ends at two digits
    scale = 0, unit * math.ceil(most / unit)
    for values, bounds in maps:
        canvas.heatmap(values, bounds, scale, JAM_COLORS, smooth=True)
    canvas.legend("jams, person-seconds per m²", range=scale, colormap=JAM_COLORS)


def _maps(
    boxes: Floats, panels: NDArray[np.intp], points: Floats, amounts: Floats, blur: float
) -> Iterator[tuple[NDArray[np.float32], Floats]]:
    """The values and the bounds of each map that has any point."""
    cell, order = cell_size(boxes), np.argsort(panels, kind="stable")
    numbers, starts = np.unique(panels[order], return_index=True)
    for number, rows in zip(numbers, np.split(order, starts[1:]), strict=False):
        corner = np.floor(boxes[number, :2] / CELL) * CELL
        nx, ny = shape = ((boxes[number, 2:] - corner) / cell).astype(int) + 1
        i, j = np.clip(((points[rows] - corner) / cell).astype(int), 0, shape - 1).T
        sums = np.bincount(i * ny + j, amounts[rows] / cell**2, nx * ny).astype(np.float32)
        values = _blurring(nx, blur / cell) @ sums.reshape(nx, ny) @ _blurring(ny, blur / cell)
        yield values, np.concatenate([corner, corner + shape * cell])


@functools.lru_cache(8)
def _blurring(cells: int, deviation: float) -> NDArray[np.float32]:
    """The matrix that smooths a row of cells with a Gaussian."""
    distances = np.arange(max(cells, math.ceil(4 * deviation))) / deviation
    weights = np.where(distances < 4, np.exp(-0.5 * distances**2), 0)
    weights /= 2 * weights.sum() - weights[0]
    places = np.arange(cells)
    return np.asarray(weights[np.abs(places[:, None] - places)], np.float32)
