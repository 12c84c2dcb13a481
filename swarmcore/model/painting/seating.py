"""Where agents are in the picture. Those that share a cell are spread within it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import Canvas, Layer, Markers
from swarmcore.canvas.geometry import Axes, read_numbers
from swarmcore.canvas.layers import Floats
from swarmcore.kernel.errors import InputError
from swarmcore.model.generic_space import arrays_from
from swarmcore.model.painting.columns import Columns
from swarmcore.model.painting.seats import take_seats
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.model.space_adapter import SpaceAdapter

if TYPE_CHECKING:
    from swarmcore.model.world import World

SPARSE = 16  # cells for each agent, beyond which only the occupied ones are numbered


class Seats(NamedTuple):
    points: Axes
    largest: Floats | None = None  # the diameter that each marker may have
    are_tiles: bool = False

    def fit(self, size: Any) -> Any:
        return size if self.largest is None else np.minimum(size, self.largest, dtype=np.float32)


def seats_of(world: "World", canvas: Canvas, population: Population) -> Seats:
    """In the order of `Columns`. All the populations of a space are seated together."""
    adapter = core_of(population).adapter
    if (room := adapter.cell_room()) is None or not len(population):
        seats = Seats(_middles(population))
    else:
        every = canvas.cache.for_this_frame(("seats", adapter), lambda: _seat(world, adapter, room))
        seats = every[population.name]
    if (offsets := offsets_of(world, population)) is None:
        return seats
    return seats._replace(points=Axes(seats.points.x + offsets.x, seats.points.y + offsets.y))


def offsets_of(world: "World", population: Population) -> Axes | None:
    if not len(population) or (given := world.paint_offsets(population)) is None:
        return None
    offsets = read_numbers(given, "the result of paint_offsets()")
    if offsets.shape != (len(population), 2):
        raise InputError(
            f"paint_offsets() returned shape {offsets.shape} for {population.name!r}; return "
            f"{len(population)} pairs (x, y), or None"
        )
    return Axes(*offsets.T)


def _middles(population: Population) -> Axes:
    adapter = core_of(population).adapter
    given = adapter.points(Columns(population))
    return Axes(*arrays_from(adapter, "points", given, [2], len(population)))


def _seat(world: "World", adapter: SpaceAdapter[Any], room: float) -> dict[str, Seats]:
    present = [each for each in adapter.populations if len(each)]
    seated, start = {}, 0
    if present[1:] and (tiles := next((p for p in present if _are_tiles(world, p)), None)):
        present.remove(tiles)
        seated[tiles.name] = Seats(_middles(tiles), are_tiles=True)
    columns = [Columns(each) for each in present]
    cells, ids = (_joined([each[name] for each in columns]) for name in ("location_id", "id"))
    middles = Axes(*map(np.asarray, adapter.points({"location_id": cells})))
    (x, y), largest, _ = _spread(middles, cells, ids, adapter.space.cells, room)
    for population in present:
        rows = slice(start, start := start + len(population))
        own = None if largest is None else largest[rows]
        seated[population.name] = Seats(Axes(x[rows], y[rows]), own)
    return seated


def _are_tiles(world: "World", population: Population) -> bool:
    """Squares or hexagons, one in every open cell, are the floor on which the others stand."""
    space = population.space
    return (
        len(population) == space.cells - np.count_nonzero(space.blocked)
        and getattr(world.looks(population), "shape", None) in ("square", "hexagon")
        and np.bincount(Columns(population)["location_id"]).max() == 1
    )


def _joined(arrays: Sequence[NDArray[Any]]) -> NDArray[np.int64]:
    return np.ascontiguousarray(np.concatenate(arrays) if arrays[1:] else arrays[0], np.int64)


def _spread(
    middles: Axes, cells: NDArray[np.int64], ids: NDArray[np.int64], cell_count: int, room: float
) -> Seats:
    """Seat agents within a square of side `room`. The arrays of `middles` are changed."""
    if cell_count > SPARSE * len(cells):
        occupied, cells = np.unique(cells, return_inverse=True)
        cell_count = len(occupied)
    if middles.x.dtype == middles.y.dtype == np.float32:
        return Seats(middles, take_seats(cells, ids, cell_count, room, *middles))
    across, up = np.zeros((2, len(cells)), np.float32)  # apart, as coordinates may be large
    largest = take_seats(cells, ids, cell_count, room, across, up)
    return Seats(Axes(middles.x + across, middles.y + up), largest)


def seats_by_place(
    points: NDArray[np.float64], ids: NDArray[np.int64], in_cells: NDArray[np.bool_], room: float
) -> Seats:
    """For agents whose space is unknown: those `in_cells` share one if their points are equal."""
    if not in_cells.any():
        return Seats(Axes(*points.T))
    cells = np.arange(len(ids), 2 * len(ids))
    cells[in_cells] = np.unique(points[in_cells] @ [1, 1j], return_inverse=True)[1]
    return _spread(Axes(*points.T.astype(float)), cells, _joined([ids]), 2 * len(ids), room)


def note_layers(canvas: Canvas, layers: Sequence[Layer], seats: Seats) -> None:
    """Tell `raise_the_fewer` of a population's layers on a grid or graph."""
    for layer in layers:
        if isinstance(layer, Markers):
            _depths(canvas)[id(layer)] = math.inf if seats.are_tiles else len(layer.points)


def raise_the_fewer(canvas: Canvas) -> None:
    """Of such layers that follow one another, put those with fewer agents on top."""
    depths, layers, start = _depths(canvas), canvas.layers, 0
    for end in range(len(layers) + 1):
        if end == len(layers) or id(layers[end]) not in depths:
            layers[start:end] = sorted(layers[start:end], key=lambda each: -depths[id(each)])
            start = end + 1


def _depths(canvas: Canvas) -> dict[int, float]:
    return canvas.cache.for_this_frame("depths of layers", dict[int, float])
