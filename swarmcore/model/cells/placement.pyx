"""Random cells for new agents: uniform, weighted or capped."""

from libc.stdint cimport INT32_MAX, int32_t

from swarmcore.kernel.random cimport Stream, next_below, next_unit, seek

import numbers

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.model import space_index

cdef int WAIT_SECONDS = 32  # draws of full cells before their chances are set to 0


cdef object read_weights(CellData cell_data, object weights=None):
    weights = np.array(1.0 if weights is None else weights, np.float64)
    if weights.shape not in ((), cell_data.space.shape):
        raise InputError(
            f"the weights have shape {weights.shape}; give the space's, {cell_data.space.shape}"
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("some weights are negative or not finite; give numbers from 0 up")
    weights = np.broadcast_to(weights / (weights.max() or 1), cell_data.space.shape).flatten()
    if cell_data.space.closed != NULL:
        weights[cell_data.space.blocked.ravel()] = 0
    return weights


cdef int32_t weighted(Stream* stream, const double[::1] sums) noexcept:
    cdef double point = next_unit(stream) * sums[sums.shape[0] - 1]
    cdef Py_ssize_t low = 0, high = sums.shape[0] - 1, middle
    while low < high:
        middle = (low + high) // 2
        if sums[middle] <= point and sums[middle] < sums[high]:
            low = middle + 1
        else:
            high = middle
    return <int32_t>low


cdef object draw_cells(CellData cell_data, object how, uint64_t seed, int64_t first_id,
                       Py_ssize_t count):
    cdef int32_t[::1] cells = np.empty(count, np.int32)
    cdef Stream stream
    cdef uint64_t placing = space_index.PLACING_DOMAIN
    cdef Py_ssize_t placed = 0, k, misses = 0
    cdef int32_t cell
    cdef const double[::1] sums = None
    cdef double[::1] chances
    if how.cap is not None and not (isinstance(how.cap, numbers.Integral) and how.cap >= 1):
        raise InputError(f"cap is {how.cap!r}; give a whole number from 1 up")
    cdef int32_t cap = min(how.cap or INT32_MAX, INT32_MAX)
    cdef bint capped = cell_data.limited or cap < INT32_MAX
    cdef bint single = how.weights is None and (cap == 1 or cell_data.space.limit == 1)
    weights = None if how.weights is None else read_weights(cell_data, how.weights)
    if weights is not None:
        sums = np.cumsum(weights)
    if capped and not cell_data.count():
        raise MemoryError
    try:
        while placed < count:
            if misses == 0:
                seek(&stream, seed, placing, first_id + placed, 0)
            if (cell_data.space.open_cells == 0 or (single and cell_data.empty == 0)
                    or (sums is not None and sums[sums.shape[0] - 1] == 0)):
                raise InputError(
                    f"{cell_data.space!r} has room for {placed:,} more agents, not {count:,}; "
                    "ask for fewer, or make it larger"
                )
            if single and 8 * cell_data.empty < cell_data.space.open_cells:
                cell = cell_data.empty_cell(next_below(&stream, cell_data.empty))
            elif sums is not None:
                cell = weighted(&stream, sums)
            else:
                cell = <int32_t>next_below(&stream, cell_data.space.open_cells)
                if cell_data.space.open_list != NULL:
                    cell = cell_data.space.open_list[cell]
            if capped and cell_data.counts[cell] >= min(cap, cell_data.room(cell)):
                misses += 1
                if misses % WAIT_SECONDS == 0:
                    chances = weights = read_weights(cell_data) if weights is None else weights
                    for k in range(cell_data.space.cells):
                        if cell_data.counts[k] >= min(cap, cell_data.room(<int32_t>k)):
                            chances[k] = 0
                    sums = np.cumsum(weights)
                continue
            if capped:
                cell_data.change(cell, 1)
            cells[placed] = cell
            placed += 1
            misses = 0
    finally:
        for k in range(placed if capped else 0):
            cell_data.change(cells[k], -1)
    return cells.base
