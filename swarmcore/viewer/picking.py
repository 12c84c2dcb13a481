"""From a click to an agent, and from an agent to its marker."""

import math

import numpy as np

from swarmcore.canvas import Canvas, Markers

REACH = 0.75  # in diameters: it takes in a square's corners, and the middle of a shared cell


class Picker:
    """Clicks at one place go through the agents there, from the nearest, and then start again."""

    def __init__(self) -> None:
        self._click = (math.nan, math.nan, math.nan)
        self._picked: list[int] = []  # at that place

    def pick(
        self, canvas: Canvas, x: float, y: float, slack: float, selected: int | None
    ) -> int | None:
        """`slack` is how far the click may be from a marker, and `selected` the present choice."""
        *place, last_slack = self._click
        is_again = slack == last_slack and math.dist((x, y), place) <= slack / 2
        if not (is_again and self._picked[-1:] == [selected]):
            self._click, self._picked = (x, y, slack), []
        there = agents_at(canvas, x, y, slack)
        if not there:
            return None
        if self._picked and set(there) <= set(self._picked):
            self._picked = []
        self._picked.append(next(id for id in there if id not in self._picked))
        return self._picked[-1]


def agents_at(canvas: Canvas, x: float, y: float, slack: float) -> list[int]:
    """Those whose markers are at a point or within `slack`: the nearest first, then the topmost."""
    ids, distances = [np.empty(0, np.int64)], [np.empty(0)]
    for layer in reversed(canvas.layers):
        if isinstance(layer, Markers) and layer.ids is not None:
            distance = np.hypot(layer.points[:, 0] - x, layer.points[:, 1] - y)
            rows = np.flatnonzero(distance <= REACH * layer.size + slack)[::-1]
            ids.append(layer.ids[rows])
            distances.append(distance[rows])
    order = np.argsort(np.concatenate(distances), kind="stable")
    return list(np.concatenate(ids)[order].tolist())


def marker_of(canvas: Canvas, id: int) -> tuple[float, float, float] | None:
    """Where an agent's marker is, and its size."""
    for layer in reversed(canvas.layers):
        if isinstance(layer, Markers) and layer.ids is not None:
            for row in np.flatnonzero(layer.ids == id)[:1]:
                x, y = layer.points[row].tolist()
                return x, y, float(np.broadcast_to(layer.size, len(layer.ids))[row])
    return None
