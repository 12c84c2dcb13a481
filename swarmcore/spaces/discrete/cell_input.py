"""Checking the arrays that cell spaces are given.

What a space keeps is held as bytes, because nobody can make an array over bytes writable again.
"""

from collections.abc import Callable, Set
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.arguments import array_of
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import check_memory
from swarmcore.spaces.scalars import MAX_CELLS, read_whole, shown

Ints = NDArray[np.int64]


class Contents(NamedTuple):
    """Values for the CellSpace fields of the same names: see space.pxd."""

    closed: bytes | None
    open_list: bytes | None
    limit: int
    capacities: bytes | None


def as_array(values: Any, name: str, remedy: str, kinds: str = "iu") -> NDArray[Any]:
    """An array with one of these kinds of dtype, unless it is empty."""
    if isinstance(values, range):
        check_memory(max(0, (values.stop - values.start) // values.step), 48, "values")
    array = array_of(list(values) if isinstance(values, Set) else values)
    if array.size and array.dtype.kind not in kinds:
        raise InputError(f"{name} cannot be {shown(values)}; {remedy}")
    check_memory(array.size, 24, "values")  # a broadcast array can be of any size
    return array


def read_ids(values: Any, cells: int) -> Ints:
    remedy = f"give whole numbers from 0 to {cells - 1:,}"
    ids = as_array(values, "cell ids", remedy)
    if ids.size and (wrong := (ids < 0) | (ids >= cells)).any():
        raise InputError(f"there is no cell with the id {ids[wrong].flat[0]}; {remedy}")
    return ids.astype(np.int64)


def read_size(size: Any, hexagonal: bool) -> tuple[int, ...]:
    remedy = f"give {'2' if hexagonal else '2 or 3'} whole numbers of cells, such as (50, 50)"
    array = as_array(size, "the size", remedy)
    if array.shape != (2,) and (hexagonal or array.shape != (3,)):
        raise InputError(f"the size cannot be {shown(size)}; {remedy}")
    sides = tuple(read_whole(side, "a side of the grid", 1) for side in array.tolist())
    if prod(sides) > MAX_CELLS:
        raise InputError(
            f"a grid of size {sides} has {prod(sides):,} cells, and the limit is {MAX_CELLS:,}; "
            "use fewer, or a ContinuousSpace"
        )
    return sides


def check_even_rows(sides: tuple[int, ...]) -> None:
    if sides[1] % 2:
        raise InputError(
            f"the size is {sides}, but a hexagonal grid that wraps along y needs an even number of "
            f"rows, so that shifted and unshifted ones alternate; give {(sides[0], sides[1] + 1)}"
        )


def ids_at(coordinates: Any, sides: tuple[int, ...], wrap: tuple[bool, ...]) -> Ints:
    """The ids of cells whose coordinates lie along the last axis."""
    remedy = f"give {len(sides)} whole numbers for each cell"
    at = as_array(coordinates, "coordinates", remedy)
    if at.shape == (0,):
        return np.empty(0, np.int64)
    if at.shape[-1:] != (len(sides),):
        raise InputError(f"coordinates cannot have the shape {at.shape}; {remedy}")
    at = at.astype(np.uint64 if at.dtype.kind == "u" else np.int64)
    limits = np.array(sides, at.dtype)
    if all(wrap):
        at %= limits
    elif (outside := (((at < 0) | (at >= limits)) & np.logical_not(wrap)).any(axis=-1)).any():
        raise InputError(
            f"{tuple(at[outside][0].tolist())} is outside a grid of size {sides}; give coordinates "
            f"from {(0,) * len(sides)} to {tuple(side - 1 for side in sides)}"
        )
    elif any(wrap):
        at %= limits
    strides = [prod(sides[axis + 1 :]) for axis in range(len(sides))]
    return np.asarray(at.astype(np.int64) @ strides, np.int64)


def read_cells(
    shape: tuple[int, ...], blocked: Any, capacity: Any, ids_of: Callable[[Any], Ints]
) -> Contents:
    """`ids_of` turns a list of cells, as this space's user would write them, into ids."""
    limit, capacities = 0, None
    if capacity is not None:
        remedy = (
            f"give a whole number from 1 up, an array of whole numbers of shape {shape} or None"
        )
        given = as_array(capacity, "the capacity", remedy)
        if given.ndim == 0:
            limit = read_whole(given.item(), "the capacity", 1)
        elif given.shape != shape:
            raise InputError(f"the capacity has the shape {given.shape}; {remedy}")
        else:
            for extreme in (given.min(), given.max()):
                read_whole(int(extreme), "the capacity of a cell", 0)
            capacities = given.astype(np.int32).ravel()
    if blocked is None and capacities is None:
        return Contents(None, None, limit, None)
    check_memory(prod(shape), 20, "cells that may be blocked")
    closed = np.zeros(prod(shape), bool) if capacities is None else capacities == 0
    if (mask := as_mask(blocked)) is not None:
        if mask.shape != shape:
            raise InputError(
                f"blocked has the shape {mask.shape}; give a bool array of shape {shape}, "
                "or a list of cells"
            )
        closed[mask.ravel()] = True
    elif blocked is not None:
        try:
            closed[ids_of(blocked)] = True
        except InputError as error:
            raise InputError(
                f"blocked must be a bool array of shape {shape} or a list of cells: {error}"
            ) from None
    kept = None if capacities is None else capacities.tobytes()
    if not closed.any():
        return Contents(None, None, limit, kept)
    return Contents(
        closed.tobytes(), np.flatnonzero(~closed).astype(np.int32).tobytes(), limit, kept
    )


def as_mask(blocked: Any) -> NDArray[np.bool_] | None:
    try:
        return as_array(blocked, "blocked", "", "b") if np.size(blocked[:1]) else None
    except (TypeError, ValueError, LookupError):
        return None
