"""The cells of a space as a world uses them: their fields, and how many agents each holds.

The k-th empty cell is found by descending a tree of counts, at most seven levels of 32. A list of
empty cells would be as quick, but its order would depend on the past, not on the state alone.
"""

cimport cython
from libc.stdint cimport INT32_MAX
from libc.stdlib cimport calloc, free

from swarmcore.kernel.buffer cimport checked
from swarmcore.model.habitat cimport Habitat
from swarmcore.model.table cimport Column, Table

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.exact import exact_sum
from swarmcore.kernel.memory import check_memory
from swarmcore.kernel.random import domain
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.divided import frozen
from swarmcore.model.draws import Draws
from swarmcore.model.engine import TYPES
from swarmcore.spaces.diffusion import diffuse


cdef bint count_now(Ground ground) noexcept with gil:
    try:
        if not ground.counted:
            ground.recount()
    except MemoryError:
        return False
    return True


@cython.final
cdef class Ground:
    def __cinit__(self, Engine engine not None, CellSpace space not None):
        self.engine, self.space, self.residents = engine, space, []
        self.limited = space.room > 0 or space.rooms != NULL
        self.seen, self.unseen = [
            Cohort(engine, f"the cells of {space!r}", (), Habitat, None, {}, is_stock=True)
            for _ in range(2)
        ]
        self.seen.is_ground = self.unseen.is_ground = True
        self.seen.habitat.dims = self.unseen.habitat.dims = max(space.dims, 2)

    def __dealloc__(self):
        cdef int level
        free(self.counts)
        for level in range(LEVELS):
            free(self.sums[level])

    cdef bint count(self) noexcept nogil:
        return is_set(&self.counted) or count_now(self)

    cdef int recount(self) except -1:
        """It runs no Python code, so that it keeps the GIL while other workers wait for it."""
        cdef Py_ssize_t cells = self.space.cells, width = cells, k, row
        cdef int level
        cdef Table table
        cdef Column places
        self.counted = False
        free(self.counts)
        self.counts = <int32_t*>calloc(cells + 1, sizeof(int32_t))
        self.depth = 0
        while self.depth == 0 or width > 1:
            width = (width + 31) >> 5
            free(self.sums[self.depth])
            self.sums[self.depth] = <int32_t*>calloc(width + 1, sizeof(int32_t))
            if self.counts == NULL or self.sums[self.depth] == NULL:
                raise MemoryError
            self.depth += 1
        for k in range(cells):
            self.sums[0][k >> 5] += self.space.shut == NULL or not self.space.shut[k]
        width = cells
        for level in range(1, self.depth):
            width = (width + 31) >> 5
            for k in range(width):
                self.sums[level][k >> 5] += self.sums[level - 1][k]
        self.empty = self.space.open_cells
        for table, places in self.residents:
            for row in range(table.rows):
                # A row that is being added has no place yet, and is counted when it enters.
                if table.alive[row] and (<int32_t*>places.values.seen)[row] >= 0:
                    self.change((<int32_t*>places.values.seen)[row], 1)
        set_flag(&self.counted)

    cdef void change(self, int32_t cell, int by) noexcept:
        cdef int32_t before = self.counts[checked(cell, self.space.cells)]
        cdef int level, emptied = (before + by == 0) - (before == 0)
        self.counts[cell] += by
        if emptied:
            self.empty += emptied
            for level in range(self.depth):
                cell >>= 5
                self.sums[level][cell] += emptied

    cdef int32_t room(self, int32_t cell) noexcept nogil:
        if self.space.rooms != NULL:
            return self.space.rooms[cell]
        return self.space.room if self.space.room else INT32_MAX

    cdef int32_t empty_cell(self, Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t node = 0
        cdef int level
        k = checked(k, self.empty)
        for level in range(self.depth - 1, -1, -1):
            while k >= self.sums[level][node]:
                k -= self.sums[level][node]
                node += 1
            node <<= 5
        while True:
            k -= self.counts[checked(node, self.space.cells)] == 0 and (
                self.space.shut == NULL or not self.space.shut[node]
            )
            if k < 0:
                return <int32_t>node
            node += 1


cdef class CellField:
    """One value for each cell of a space, such as grass. Made by `World.add_field`."""

    cdef readonly Ground _ground
    cdef readonly Column _column
    cdef readonly object _array
    cdef public object _draws  # calls of `random` so far
    cdef readonly str name

    def __cinit__(self, Ground ground not None, str name not None, dtype, bint visible):
        ground.engine.check_idle()
        if dtype not in TYPES:
            raise InputError(f"field {name!r} has the type {dtype!r}; give float, int or bool")
        check_memory(ground.space.cells, 8, f"cells of {name!r}")
        self._ground, self.name, self._draws = ground, name, 0
        self._column = Table().add_column(name, TYPES[dtype], 0, "state", visible)
        self._clear()

    def _clear(self):
        """Take fresh zeros, which cost no memory until they are written."""
        flat = np.zeros(self._ground.space.cells, self._column.dtype)
        self._column.adopt(flat, flat)  # only a commit changes it, so agents can read it as it is
        self._array = flat.reshape(self._ground.space.shape)

    def _values(self):
        return self._array

    def _install(self, initial):
        cdef Ground ground = self._ground
        self.values = initial
        ground.seen.fields[self.name] = ground.unseen.fields[self.name] = self._column
        if self._column.visible:
            ground.seen.visible[ground.engine.column_number(self.name)] = &self._column.values

    def __repr__(self):
        return f"<field {self.name!r} of {self._ground.space!r}>"

    @property
    def space(self):
        return self._ground.space

    @property
    def values(self):
        """The array itself, in the shape of the space. The world may change it between phases."""
        self._ground.engine.check_idle()
        return self._values()

    @values.setter
    def values(self, values):
        if values is not self.values:
            values = np.asarray(values)
            if values.shape not in ((), self._array.shape):
                raise InputError(
                    f"field {self.name!r} is given shape {values.shape}; give one value, or "
                    f"an array of shape {self._array.shape}"
                )
            self._array[...] = self._column.cast(values)

    def __getitem__(self, index):
        return self.values[index]

    def __setitem__(self, index, values):
        self.values[index] = self._column.cast(values)

    @property
    def random(self):
        """The usual samplers, with one draw for each cell, keyed by its id."""
        return Draws(self._next_draws, self._array.shape)

    def _next_draws(self):
        return self._draws_for(np.arange(self._array.size))

    def _draws_for(self, cells):
        self._draws += 1
        key = domain(f"the cells of {self.name}")
        return RandomArray(self._ground.engine.seed, key, cells, self._draws)

    def sum(self):
        """The exact total."""
        return exact_sum(self.values.reshape(-1))

    def _check_share(self, str what, double share):
        if self._array.dtype != np.float64:
            raise InputError(f"field {self.name!r} cannot {what}; declare it with dtype=float")
        if not 0 <= share <= 1:
            raise InputError(f"a field cannot {what} by {share}; give a share from 0 to 1")

    def diffuse(self, share):
        """Let each cell give this share of its value to the cells around it, in equal parts."""
        self._check_share("diffuse", share)
        diffuse(self._ground.space, self.values.reshape(-1), share, self._ground.engine.pool)

    def decay(self, share):
        """Let each cell lose this share of its value."""
        self._check_share("decay", share)
        self.values *= 1 - share

    def state(self):
        return {"values": frozen(self.values.copy()), "draws": self._draws}

    def restore(self, state):
        values, self._draws = state["values"], state["draws"]
        self.values = values.view(np.uint8) if values.dtype == bool else values
