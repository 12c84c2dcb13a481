"""Walking distances on cells: a breadth-first search from the target, against the moves."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from swarmcore.model.cells.index cimport CellIndex
from swarmcore.model.engine cimport PopulationData
from swarmcore.model.table cimport Column, Table
from swarmcore.spaces.cell_list cimport Hits
from swarmcore.spaces.discrete.space cimport (
    HOPS, MOORE, OFFSETS, VON_NEUMANN, CellSpace, FittedRange, is_open,
)

import numpy as np


@cython.final
cdef class Moves:
    """One hop is a population's mobility at size 1, or else a step to an adjacent cell."""

    cdef CellSpace space
    cdef FittedRange reach
    cdef Hits hits
    cdef int64_t[::1] begins   # by cell, into `sources`
    cdef int32_t[::1] sources  # the cells from which one hop leads there

    def __cinit__(self, CellIndex index not None):
        cdef int32_t cell
        cdef Py_ssize_t k
        self.space, self.reach = index.cells, index.mobility
        if self.reach.shape not in (MOORE, VON_NEUMANN, OFFSETS, HOPS):
            self.reach = self.space.reach(self.space.range(1))
        counts = np.zeros(self.space.cells + 1, np.int64)
        self.begins = counts
        for cell in range(self.space.cells):
            for k in range(self.list_from(cell)):
                self.begins[self.hits.at[k].row] += 1
        np.cumsum(counts, out=counts)
        self.sources = np.empty(self.begins[self.space.cells], np.int32)
        for cell in range(self.space.cells):
            for k in range(self.list_from(cell)):
                self.begins[self.hits.at[k].row] -= 1
                self.sources[self.begins[self.hits.at[k].row]] = cell

    def __dealloc__(self):
        free(self.hits.at)

    cdef Py_ssize_t list_from(self, int32_t cell) except -1:
        self.hits.count = 0
        if is_open(self.space.closed, cell) and not self.reach.around(cell, 1, 0, &self.hits):
            raise MemoryError
        return self.hits.count

    cdef int check(self, int32_t cell) except -1:
        if not 0 <= cell < self.space.cells:
            raise IndexError(cell)

    def after(self, int32_t cell):
        """The cells one hop on, by id."""
        self.check(cell)
        return [self.hits.at[k].row for k in range(self.list_from(cell))]

    def hops_to(self, targets):
        """For each cell, the hops to the nearest of the targets; -1 if there is no way."""
        result = np.full(self.space.cells, -1, np.int32)
        cdef int32_t[::1] hops = result, queue = np.empty_like(result)
        cdef Py_ssize_t head = 0, tail = 0, k
        cdef int32_t cell
        for cell in set(targets):
            self.check(cell)
            hops[cell], queue[tail] = 0, cell
            tail += 1
        while head < tail:
            cell = queue[head]
            head += 1
            for k in range(self.begins[cell], self.begins[cell + 1]):
                if hops[self.sources[k]] < 0:
                    hops[self.sources[k]], queue[tail] = hops[cell] + 1, self.sources[k]
                    tail += 1
        return result


@cython.final
cdef class CellZone:
    """The cells within `radius` of a target. `hops` is by cell, and -1 where there is no way."""

    cdef const int32_t[::1] hops
    cdef double radius

    def __cinit__(self, const int32_t[::1] hops not None, double radius):
        self.hops, self.radius = hops, radius


def find_on_cells(PopulationData population not None, list zones not None):
    """The ids of the travellers who are in their goal's CellZone."""
    cdef Table table = population.table
    cdef const int64_t* goals = <int64_t*>(<Column>table.columns["goal"]).values.data
    cdef const int32_t* cells = <int32_t*>(<Column>table.columns["location_id"]).values.data
    cdef CellZone zone
    cdef Py_ssize_t row
    cdef list found = []
    for row in range(table.rows):
        if 0 <= goals[row] < len(zones) and table.alive[row]:
            zone = zones[goals[row]]
            if zone is not None and 0 <= zone.hops[cells[row]] <= zone.radius:
                found.append(table.ids[row])
    return found
