"""Places within a cell for the agents that share it.

A shared cell is divided into 2 by 2 seats, or 3 by 3 and so on: the fewest that hold its agents.
In order of id, each takes the seat that its id names, or else the next free one. So seats depend
only on who is in the cell, and not on rows or earlier frames. Most agents keep theirs when another
comes or goes, which they would not if they were seated in a row.
"""

from libc.math cimport INFINITY, ceil, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport qsort

import numpy as np

cdef float FILL = 0.95  # the share of a seat's side that a marker may cover
cdef Py_ssize_t FEW = 24  # up to this many are sorted by insertion


cdef struct Occupant:
    int64_t id
    int64_t row


def take_seats(
    const int64_t[::1] cells,
    const int64_t[::1] ids,
    Py_ssize_t cell_count,
    float room,
    float[::1] x,
    float[::1] y,
):
    """Move points from the middles of their cells to their seats, in a square of side `room`.

    Returns the largest diameter for each marker, which is infinite for an agent that is alone,
    or None if all are alone.
    """
    cdef Py_ssize_t count = cells.shape[0], row, end = 0, group, size, side, k
    cdef Py_ssize_t shared = 0, sharers = 0, most = 0
    cdef int64_t cell
    cdef uint32_t seat
    cdef float width
    if not count == ids.shape[0] == x.shape[0] == y.shape[0] or count >= 2**30:
        raise ValueError("the arrays must have one length, below 2**30")
    if not any_shared(cells, cell_count):
        return None
    cdef int32_t[::1] tally = np.zeros(cell_count, np.int32)
    for row in range(count):
        cell = cells[row]
        if not 0 <= cell < cell_count:
            raise ValueError(f"there is no cell {cell} among {cell_count}")
        tally[cell] += 1
        shared += tally[cell] == 2
        sharers += (tally[cell] == 2) + (tally[cell] >= 2)
        most = max(most, tally[cell])

    limits = np.full(count, INFINITY, np.float32)
    cdef float[::1] largest = limits
    cdef int64_t[:, ::1] pairs = np.empty((sharers, 2), np.int64)
    cdef Occupant* grouped = <Occupant*>&pairs[0, 0]
    cdef Occupant* here
    cdef int32_t[::1] sizes = np.empty(shared, np.int32)
    cdef int32_t[::1] onward = np.empty(side_for(most) * side_for(most), np.int32)
    with nogil:
        # A shared cell gets a stretch of `grouped` when it is first met. From then on its tally
        # is the bitwise complement of the next free place there.
        shared = 0
        for row in range(count):
            cell = cells[row]
            if tally[cell] == 1:
                continue
            if tally[cell] > 1:
                sizes[shared] = tally[cell]
                tally[cell] = ~end
                end, shared = end + sizes[shared], shared + 1
            grouped[~tally[cell]] = Occupant(ids[row], row)
            tally[cell] -= 1
        here = grouped
        for group in range(shared):
            size = sizes[group]
            sort_by_id(here, size)
            side = side_for(size)
            width = room / side
            for k in range(side * side):
                onward[k] = k
            for k in range(size):
                seat, row = claim(&onward[0], side * side, <uint32_t>here[k].id), here[k].row
                x[row] += (seat % <uint32_t>side + <float>0.5) * width - room / 2
                y[row] -= (seat // <uint32_t>side + <float>0.5) * width - room / 2
                largest[row] = FILL * width
            here += size
    return limits


cdef int any_shared(const int64_t[::1] cells, Py_ssize_t cell_count) except -1:
    """With a bit for each cell, which stays in the processor's cache where a tally would not."""
    cdef uint8_t[::1] taken = np.zeros(cell_count // 8 + 1, np.uint8)
    cdef Py_ssize_t row
    cdef int64_t cell
    for row in range(cells.shape[0]):
        cell = cells[row]
        if not 0 <= cell < cell_count or taken[cell >> 3] >> (cell & 7) & 1:
            return True  # the tally then refuses a cell that does not exist
        taken[cell >> 3] |= 1 << (cell & 7)
    return False


cdef inline Py_ssize_t side_for(Py_ssize_t occupants) noexcept nogil:
    return 2 if occupants <= 4 else <Py_ssize_t>ceil(sqrt(occupants))


cdef inline Py_ssize_t claim(int32_t* onward, uint32_t seats, uint32_t wish) noexcept nogil:
    """A free seat points to itself, and a taken one to a later seat, with none free between."""
    cdef int32_t seat = wish % seats
    while onward[seat] != seat:
        onward[seat] = onward[onward[seat]]  # which shortens later searches
        seat = onward[seat]
    onward[seat] = seat + 1 if <uint32_t>seat + 1 < seats else 0
    return seat


cdef inline void sort_by_id(Occupant* here, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t k, place
    cdef Occupant moved
    for k in range(1, size):
        if size > FEW and here[k - 1].id > here[k].id:
            qsort(here, size, sizeof(Occupant), compare_ids)
            return
        moved, place = here[k], k
        while place and here[place - 1].id > moved.id:
            here[place] = here[place - 1]
            place -= 1
        here[place] = moved


cdef int compare_ids(const void* a, const void* b) noexcept nogil:
    cdef int64_t left = (<const Occupant*>a).id, right = (<const Occupant*>b).id
    return (left > right) - (left < right)
