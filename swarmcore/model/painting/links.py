"""The default picture of a layer of links."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Bounds, Canvas
from swarmcore.model.links import Links
from swarmcore.model.painting.columns import Columns
from swarmcore.model.painting.seating import seats_of
from swarmcore.model.space_adapter import SpaceAdapter

if TYPE_CHECKING:
    from swarmcore.model.world import World

MOST_LINKS = 50_000  # more would be a smear, and slow to read in each frame


def paint_links(
    world: "World", canvas: Canvas, links: Links, adapters: list[SpaceAdapter[Any]]
) -> None:
    if not 0 < len(links) <= MOST_LINKS:
        return
    table = links.table()
    ids = np.column_stack([table["source"], table["target"]])
    ends, spaces = np.empty((len(ids), 2, 2)), np.empty(ids.shape, int)
    for space, adapter in enumerate(adapters):
        for population in adapter.populations:
            own = Columns(population)["id"]
            rows = np.flatnonzero(np.isin(own, ids))
            rows = rows[np.argsort(own[rows])]
            here = np.isin(ids, own[rows])
            rows = rows[np.searchsorted(own[rows], ids[here])]
            x, y = seats_of(world, canvas, population).points
            ends[here], spaces[here] = np.column_stack([x[rows], y[rows]]), space
    for space, adapter in enumerate(adapters):
        if adapter.wraps:
            inside = (spaces == space).all(axis=1)
            parts = wrapped(ends[inside], adapter.bounds(), adapter.wraps)
            ends = np.concatenate([ends[~inside], parts])
            spaces = np.concatenate([spaces[~inside], np.full((len(parts), 2), -1)])
    canvas.lines(ends, "faint")


def wrapped(ends: NDArray[Any], box: Bounds, wraps: bool | tuple[bool, ...] = True) -> NDArray[Any]:
    """A segment that is shorter round the edge becomes two, each from one end to the border."""
    low, high = np.reshape(box, (2, 2))
    way = ends[:, 1] - ends[:, 0]
    laps = np.round(way / (high - low)) * wraps
    cut = laps.any(axis=1)
    way = (way - laps * (high - low))[cut]
    starts, way = np.concatenate([ends[cut, 0], ends[cut, 1]]), np.concatenate([way, -way])
    room = np.where(way > 0, high, low) - starts
    share = np.divide(room, way, out=np.ones_like(way), where=way != 0).min(axis=1, initial=1)
    return np.concatenate([ends[~cut], np.stack([starts, starts + way * share[:, None]], axis=1)])
