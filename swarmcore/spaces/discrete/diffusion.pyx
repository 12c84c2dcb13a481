"""Diffusion of a value over the cells of a space.

Each cell gathers from a copy of the old values, in a fixed order, and writes only itself. So the
result has the same bits however the cells are divided among threads.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from swarmcore.kernel.pool cimport Pool
from swarmcore.spaces.discrete.graph cimport Adjacency, Graph
from swarmcore.spaces.discrete.grid cimport Grid, locate, shifted
from swarmcore.spaces.discrete.space cimport CellSpace, is_open

from itertools import product

import numpy

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import check_memory
from swarmcore.spaces.scalars import read_real, shown

cdef enum:
    GRAIN = 32768  # cells

ctypedef struct Job:
    double* values
    double* spare             # a grid's old values; on a graph, what goes along each edge of a node
    const uint8_t* closed
    double share
    Adjacency out, incoming   # of a graph
    void* grid
    int count                 # neighbours of a grid cell away from the border
    int32_t shifts[2][26][3]  # to each of them, from an even row and from an odd one
    Py_ssize_t strides[2][26]  # the same, as differences of ids


cdef inline double mixed(const Job* job, double old, int takers, double total) noexcept nogil:
    return old * (1 - job.share * (<double>takers / job.count)) + total * (job.share / job.count)


cdef inline void spread_at_border(
    const Job* job, Py_ssize_t cell, const Py_ssize_t* at
) noexcept nogil:
    cdef double total = 0
    cdef int k, takers = 0
    cdef Py_ssize_t other
    if not is_open(job.closed, cell):
        return
    for k in range(job.count):
        other = shifted(<Grid>job.grid, at, job.shifts[at[1] & 1][k])
        if other >= 0 and is_open(job.closed, other):
            total += job.spare[other]
            takers += 1
    job.values[cell] = mixed(job, job.spare[cell], takers, total)


cdef inline void spread_inside(
    const Job* job, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t y, int count
) noexcept nogil:
    """`count` is a constant at each call, so that the compiler unrolls and vectorises."""
    cdef const double* old = job.spare
    cdef double* values = job.values
    cdef const Py_ssize_t* strides
    cdef double kept = 1 - job.share, part = job.share / count, total
    cdef Py_ssize_t cell, other
    cdef int k, takers
    if job.closed == NULL:
        for cell in range(begin, end):
            strides = job.strides[(y + cell - begin) & 1 if count == 6 else 0]
            total = 0
            for k in range(count):
                total += old[cell + strides[k]]
            values[cell] = old[cell] * kept + total * part
        return
    for cell in range(begin, end):
        if not job.closed[cell]:
            strides = job.strides[(y + cell - begin) & 1]
            total, takers = 0, 0
            for k in range(count):
                other = cell + strides[k]
                total += 0 if job.closed[other] else old[other]
                takers += not job.closed[other]
            values[cell] = mixed(job, old[cell], takers, total)


cdef void spread_on_grid(void* data, Py_ssize_t cell, Py_ssize_t end, int worker) noexcept nogil:
    cdef const Job* job = <Job*>data
    cdef const int32_t* side = (<Grid>job.grid).side
    cdef int last = (<Grid>job.grid).dims - 1, axis
    cdef Py_ssize_t[3] at
    cdef Py_ssize_t stop
    cdef bint inside
    while cell < end:
        locate(<Grid>job.grid, cell, at)
        inside = True
        for axis in range(last + 1):
            inside &= 0 < at[axis] < side[axis] - 1
        stop = min(cell + side[last] - 1 - at[last], end) if inside else cell + 1
        if not inside:
            spread_at_border(job, cell, at)
        elif job.count == 6:
            spread_inside(job, cell, stop, at[1], 6)
        elif job.count == 8:
            spread_inside(job, cell, stop, at[1], 8)
        else:
            spread_inside(job, cell, stop, at[1], 26)
        cell = stop


cdef void give_shares(void* data, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil:
    cdef const Job* job = <Job*>data
    cdef int64_t node, edge, degree, takers
    for node in range(begin, end):
        takers = degree = job.out.starts[node + 1] - job.out.starts[node]
        job.spare[node] = 0
        if degree == 0 or not is_open(job.closed, node):
            continue
        if job.closed != NULL:
            for edge in range(job.out.starts[node], job.out.starts[node + 1]):
                takers -= job.closed[job.out.ends[edge]]
        job.spare[node] = job.values[node] * (job.share / degree)
        job.values[node] *= 1 - job.share * (<double>takers / degree)


cdef void receive(void* data, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil:
    cdef const Job* job = <Job*>data
    cdef int64_t node, edge
    cdef double total
    for node in range(begin, end):
        if is_open(job.closed, node):
            total = 0
            for edge in range(job.incoming.starts[node], job.incoming.starts[node + 1]):
                total += job.spare[job.incoming.ends[edge]]
            job.values[node] += total


cdef int list_neighbours(Job* job, Grid grid) except -1:
    cdef int parity, k
    cdef Py_ssize_t dx, dy, dz
    job.grid = <void*>grid
    for parity in range(2):
        steps = [(*step, 0)[:3] for step in product((-1, 0, 1), repeat=grid.dims) if any(step)]
        if grid.hexagonal:  # the two corners that the row is shifted away from do not touch
            steps = [step for step in steps if step[1] == 0 or step[0] != 1 - 2 * parity]
        job.count = len(steps)
        for k, (dx, dy, dz) in enumerate(steps):
            job.shifts[parity][k][:] = [dx, dy, dz]
            job.strides[parity][k] = (dx * grid.side[1] + dy) * grid.side[2] + dz


def diffuse(space, values, share, Pool pool=None):
    """Let each open cell give `share` of its value, in equal parts, to its neighbours.

    They number 8 or 26 on a square grid and 6 on a hexagonal one; on a graph they are where its
    edges lead. A cell keeps the parts of neighbours that are blocked or beyond the border, so the
    total stays the same but for rounding. `values` is a flat float64 array, changed in place.
    """
    cdef Job job
    if not isinstance(space, (Grid, Graph)):
        raise InputError(f"{shown(space)} has no cells; give a Grid, a HexGrid or a Graph")
    cdef CellSpace cells = space
    cells.check_made()
    job.closed, job.share = cells.closed, read_real(share, "the share", 1)
    if not (
        type(values) is numpy.ndarray and values.dtype == float and values.flags.carray
        and values.shape == (cells.cells,)
    ):
        raise InputError(
            f"the values are {shown(values)}, which cannot be changed in place; give a writable, "
            f"contiguous float64 array of shape ({cells.cells},)"
        )
    check_memory(cells.cells, 2 * sizeof(double), "cells with a diffusing value")
    cdef double[::1] view = values
    if job.share == 0:
        return
    if pool is None:
        pool = Pool(1)
    job.values, job.spare = &view[0], <double*>malloc(cells.cells * sizeof(double))
    if job.spare == NULL:
        raise MemoryError
    try:
        if isinstance(space, Grid):
            list_neighbours(&job, space)
            memcpy(job.spare, job.values, cells.cells * sizeof(double))
            pool.run(spread_on_grid, &job, cells.cells, GRAIN)
        else:
            job.out = (<Graph>space).out
            (<Graph>space).incoming(&job.incoming)
            pool.run(give_shares, &job, cells.cells, GRAIN)
            pool.run(receive, &job, cells.cells, GRAIN)
    finally:
        free(job.spare)
