"""Checks of the arrays that a spatial hash is made from."""

import math
from collections.abc import Sequence
from reprlib import repr as brief

import numpy
from numpy.typing import ArrayLike, NDArray

from swarmcore.kernel.arguments import array_of
from swarmcore.kernel.errors import InputError


def read_points(points: ArrayLike) -> NDArray[numpy.float64]:
    """Return an (n, 2) or (n, 3) array of finite floats."""
    array = array_of(points)
    if array.dtype.kind not in "iuf" or array.shape[1:] not in [(2,), (3,)]:
        raise InputError(
            f"points is {brief(points)}, but must be rows of 2 or 3 numbers; "
            "give an array of shape (n, 2) or (n, 3)"
        )
    array = numpy.require(array, numpy.float64, ["C", "A"])
    if not numpy.isfinite(array).all():
        row = numpy.isfinite(array).all(axis=1).argmin()
        raise InputError(
            f"point {row} is {tuple(array[row].tolist())}, but coordinates must be finite; "
            "leave that row out"
        )
    return array


def read_ids(ids: ArrayLike | None, count: int) -> NDArray[numpy.int64]:
    """Return `count` different 64-bit integers: by default, the row numbers."""
    if ids is None:
        return numpy.arange(count, dtype=numpy.int64)
    array = array_of(ids)
    whole = array.size == 0 or (array.dtype.kind in "iu" and int(array.max()) < 2**63)
    if array.shape != (count,) or not whole:
        raise InputError(
            f"ids is {brief(ids)}, but must be {count} integers of 64 bits; give one for each point"
        )
    ordered = numpy.sort(array)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    if repeats.size:
        raise InputError(f"id {repeats[0]} appears twice, but ids must differ; renumber the points")
    return numpy.require(array, numpy.int64, ["C", "A"])


def bounding_box(
    points: NDArray[numpy.float64], origin: Sequence[float] | None
) -> tuple[Sequence[float], Sequence[float]]:
    """Return the size and origin of the least box that holds the points. A flat side gets 1."""
    if len(points) == 0:
        raise InputError("there are no points, so they have no bounding box; give a size")
    columns = points.T
    if origin is None:
        origin = [float(column.min()) for column in columns]
    size = []
    for low, column in zip(origin, columns, strict=True):
        high = float(column.max())
        side = max(high - low, 1e-150) if high > low else max(1, math.ulp(low))
        size.append(side if low + side >= high else math.nextafter(side, math.inf))
    return size, origin
