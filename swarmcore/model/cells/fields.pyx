"""The cells of a space as a world uses them: their fields, and how many agents each holds.

The k-th empty cell is found by descending a tree of counts, at most seven levels of 32. A list of
empty cells would be as quick, but its order would depend on the past, not on the state alone.
"""

cimport cython
from libc.stdint cimport INT32_MAX
from libc.stdlib cimport calloc, free

from swarmcore.kernel.buffer cimport checked
from swarmcore.kernel.platform cimport is_set, set_flag
from swarmcore.model.table cimport Column, Table

import numpy as np

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.exact import exact_sum
from swarmcore.kernel.platform import check_memory
from swarmcore.kernel.random import domain
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.cells.node_labels import index_in_field, numbering_mark, present_ids
from swarmcore.model.distributed import frozen
from swarmcore.model.engine import TYPES
from swarmcore.model.population.column_random import Draws
from swarmcore.spaces.discrete.diffusion import diffuse
from swarmcore.spaces.discrete.graph import labelled_nodes


cdef bint count_now(CellData cell_data) noexcept with gil:
    try:
        if not cell_data.counted:
            cell_data.recount()
    except MemoryError:
        return False
    return True


@cython.final
cdef class CellData:
    def __cinit__(self, Engine engine not None, CellSpace space not None):
        self.engine, self.space, self.cell_columns = engine, space, []
        self.nodes = labelled_nodes(space)
        self.limited = space.limit > 0 or space.capacities != NULL
        name = f"the cells of {space!r}"
        self.seen, self.unseen = PopulationData(engine, name, ()), PopulationData(engine, name, ())
        self.seen.is_cells = self.unseen.is_cells = True
        self.seen.index.dims = self.unseen.index.dims = max(space.dims, 2)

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
            self.sums[0][k >> 5] += self.space.closed == NULL or not self.space.closed[k]
        width = cells
        for level in range(1, self.depth):
            width = (width + 31) >> 5
            for k in range(width):
                self.sums[level][k >> 5] += self.sums[level - 1][k]
        self.empty = self.space.open_cells
        for table, places in self.cell_columns:
            for row in range(table.rows):
                if table.alive[row]:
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
        if self.space.capacities != NULL:
            return self.space.capacities[cell]
        return self.space.limit if self.space.limit else INT32_MAX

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
                self.space.closed == NULL or not self.space.closed[node]
            )
            if k < 0:
                return <int32_t>node
            node += 1


cdef class CellField:
    """One value for each cell of a space, such as grass. Made by `World.add_field`."""

    cdef CellData _cell_data
    cdef readonly Column _column
    cdef readonly object _array
    cdef object _draws  # calls of `random` so far
    cdef readonly str name

    def __cinit__(self, CellData cell_data not None, str name not None, dtype, bint visible):
        cell_data.engine.check_idle()
        if dtype not in TYPES:
            raise InputError(f"field {name!r} has the type {dtype!r}; give float, int or bool")
        check_memory(cell_data.space.cells, 8, f"cells of {name!r}")
        self._cell_data, self.name, self._draws = cell_data, name, 0
        self._column = Table().add_column(name, TYPES[dtype], 0, "state", visible)
        self._clear()
        cell_data.seen.fields[name] = cell_data.unseen.fields[name] = self._column
        if visible:
            cell_data.engine.show(cell_data.seen, self._column)

    def _clear(self):
        """Take fresh zeros, which cost no memory until they are written."""
        flat = np.zeros(self._cell_data.space.cells, self._column.dtype)
        self._column.adopt(flat, flat)  # only a commit changes it, so agents can read it as it is
        self._array = flat.reshape(self._cell_data.space.shape)

    def arrays(self):
        """The objects that `values` gives or stands for, which a saved state refers to by name."""
        return [self._array]

    def __repr__(self):
        return f"<field {self.name!r} of {self._cell_data.space!r}>"

    @property
    def space(self):
        return self._cell_data.space

    @property
    def values(self):
        """The array itself, in the shape of the space. The world may change it between phases."""
        self._cell_data.engine.check_idle()
        return self._array

    @values.setter
    def values(self, values):
        if values is not self.values:
            self._array[...] = self._column.cast(self._fitting(np.asarray(all_present(values))))

    def _fitting(self, values):
        if values.shape not in ((), self._array.shape):
            raise InputError(
                f"field {self.name!r} is given shape {values.shape}; give one value, or "
                f"an array of shape {self._array.shape}"
            )
        return values

    def __getitem__(self, index):
        return self.values[self._by_id(index)]

    def __setitem__(self, index, values):
        self.values[self._by_id(index)] = self._column.cast(values)

    def _by_id(self, index):
        return index_in_field(self._cell_data.nodes, index)

    @property
    def random(self):
        """The usual samplers, with one draw for each cell, keyed by its id."""
        return Draws(lambda: self._draws_for(np.arange(self._array.size)), self._array.shape)

    def _draws_for(self, cells):
        self._draws += 1
        key = domain(f"the cells of {self.name}")
        return RandomArray(self._cell_data.engine.seed, key, cells, self._draws)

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
        diffuse(self._cell_data.space, self.values.reshape(-1), share, self._cell_data.engine.pool)

    def decay(self, share):
        """Let each cell lose this share of its value."""
        self._check_share("decay", share)
        self.values *= 1 - share

    def state(self):
        mark = numbering_mark(self.space)
        return {"values": frozen(self.values.copy()), "draws": self._draws, **mark}

    def restore(self, state):
        values, self._draws = state["values"], state["draws"]
        ids = present_ids(self.space, state)
        if ids is not None:
            values = self._fitting(values)[np.argsort(ids)]
        self.values = values.view(np.uint8) if values.dtype == bool else values
