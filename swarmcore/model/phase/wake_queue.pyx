"""Who wakes next among self-timed agents.

The wake column is the truth. This heap only finds its least value without a scan, so an entry
that no longer matches the column is simply dropped when it comes up.
"""

cimport cython
from libc.stdlib cimport free

from swarmcore.kernel.buffer cimport checked, grow
from swarmcore.model.engine cimport NEVER

import numpy as np


cdef inline bint before(const Wake* a, const Wake* b) noexcept:
    return a.tick < b.tick or (a.tick == b.tick and a.id < b.id)


@cython.final
cdef class WakeQueue:
    def __cinit__(self, PopulationData population not None):
        if population.wake == NULL:
            raise TypeError(f"{population.name!r} is not self-timed")
        self.population = population

    def __dealloc__(self):
        free(self.heap)

    cdef int set(self, int32_t row) except -1:
        if self.count > 2 * self.population.table.rows + 64:
            self.rebuild()
        self._push(row)

    cpdef int rebuild(self) except -1:
        cdef int32_t row
        self.count = 0
        for row in range(self.population.table.rows):
            self._push(row)

    cpdef int64_t next_tick(self) except? -2:
        cdef Wake* first
        while self.count:
            first = &self.heap[0]
            if not (0 <= first.row < self.population.table.rows
                    and self.population.table.ids[first.row] == first.id):
                first.row = self.population.table.row_of(first.id)
            if (first.row >= 0 and self.population.table.alive[first.row]
                    and (<int64_t*>self.population.wake.data)[first.row] == first.tick):
                return first.tick
            self._pop()
        return NEVER

    cdef object take_due(self, int64_t tick):
        cdef list rows = []
        while NEVER < self.next_tick() <= tick:
            rows.append(self.heap[0].row)
            (<int64_t*>self.population.wake.data)[self.heap[0].row] = NEVER
            self._pop()
        return np.array(rows, np.int32)

    cdef int _push(self, int32_t row) except -1:
        cdef Wake wake = Wake(
            (<int64_t*>self.population.wake.data)[row], self.population.table.ids[row], row
        )
        if wake.tick < 0 or not self.population.table.alive[row]:
            return 0
        grow(&self.heap, &self.room, self.count + 1, sizeof(Wake))
        cdef Py_ssize_t hole = self.count
        while hole and before(&wake, &self.heap[(hole - 1) // 2]):
            self.heap[checked(hole, self.room)] = self.heap[(hole - 1) // 2]
            hole = (hole - 1) // 2
        self.heap[hole] = wake
        self.count += 1

    cdef void _pop(self) noexcept:
        self.count -= 1
        cdef Wake last = self.heap[checked(self.count, self.room)]
        cdef Py_ssize_t hole = 0, child = 1
        while child < self.count:
            if child + 1 < self.count and before(&self.heap[child + 1], &self.heap[child]):
                child += 1
            if not before(&self.heap[child], &last):
                break
            self.heap[hole] = self.heap[child]
            hole, child = child, 2 * child + 1
        self.heap[hole] = last
