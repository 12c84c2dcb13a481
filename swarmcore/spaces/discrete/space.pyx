"""What all spaces of cells share: ids, blocked cells, capacities, and ranges fitted to them."""

from cpython.bytes cimport PyBytes_AS_STRING
from libc.math cimport NAN
from libc.stdlib cimport free, qsort

from math import prod

import numpy

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.platform import check_memory
from swarmcore.spaces.discrete import ranges
from swarmcore.spaces.scalars import read_whole, shown

cdef enum:
    SHORT = 48  # up to this many hits, insertion sort beats qsort

cdef dict SHAPES = {
    ranges.Nothing: NOTHING,
    ranges.OwnCell: OWN_CELL,
    ranges.Moore: MOORE,
    ranges.VonNeumann: VON_NEUMANN,
    ranges.Offsets: OFFSETS,
    ranges.Hops: HOPS,
    ranges.Anywhere: ANYWHERE,
}


cdef int by_row(const void* a, const void* b) noexcept nogil:
    return (<const Hit*>a).row - (<const Hit*>b).row


cdef void sort_hits(Hits* hits, Py_ssize_t first) noexcept nogil:
    cdef Hit* at = hits.at
    cdef Hit held
    cdef Py_ssize_t i, gap
    if hits.count - first > SHORT:
        qsort(at + first, hits.count - first, sizeof(Hit), by_row)
        return
    for i in range(first + 1, hits.count):
        held, gap = at[i], i
        while gap > first and at[gap - 1].row > held.row:
            at[gap] = at[gap - 1]
            gap -= 1
        at[gap] = held


cdef const void* start_of(bytes store) noexcept:
    return NULL if store is None else PyBytes_AS_STRING(store)


cdef class FittedRange:
    """A range fitted to a space. This class serves OwnCell and Nothing; spaces add the rest."""

    def __cinit__(self):
        self.interior.side = 1

    def __dealloc__(self):
        free(self.stretches)

    cdef bint around(self, int32_t centre, int32_t size, int32_t source, Hits* hits) noexcept nogil:
        if not self.own or not is_open(self.space.closed, centre):
            return True
        return append_cell(hits, centre, 0, source)

    cdef void measure(self, int32_t centre, Hit* hit) noexcept nogil:
        hit.dx = hit.dy = hit.dz = hit.d2 = 0 if hit.row == centre else NAN

    cdef const Hit* offsets(self, int32_t centre, int32_t size, Py_ssize_t* count) noexcept nogil:
        return NULL

    cdef int tabulate(self) except -1:
        pass

    cdef int holds(self, int32_t centre, int32_t size, int32_t cell, Hits* scratch) noexcept nogil:
        cdef Py_ssize_t first = scratch.count, i
        cdef int found = 0
        if not 0 <= cell < self.space.cells or not is_open(self.space.closed, cell):
            return 0
        if cell == centre:
            return self.own
        if self.shape == ANYWHERE:
            return 1
        if self.around(centre, size, 0, scratch):
            for i in range(first, scratch.count):
                found |= scratch.at[i].row == cell
        else:
            found = -1
        scratch.count = first
        return found


cdef class CellSpace(Space):
    """A space made of cells, with ids from 0 up. It cannot be changed once it is made."""

    def __init__(self):
        raise TypeError("CellSpace is only a base; make a Grid, a HexGrid or a Graph")

    def __len__(self):
        return self.cells

    @property
    def shape(self):
        """That of an array with a value for each cell. Flattened, it is indexed by id."""
        self.check_made()
        return self.extents

    @property
    def blocked(self):
        """A read-only bool array of `shape`: the cells that nobody can enter."""
        self.check_made()
        if self.closed == NULL:
            return numpy.broadcast_to(False, self.extents)
        return numpy.frombuffer(self.stores[0], bool).reshape(self.extents)

    @property
    def capacity(self):
        """How many agents a cell holds: None for any number, an int, or a read-only array."""
        if self.capacities == NULL:
            return self.limit if self.limit else None
        return numpy.frombuffer(self.stores[2], "int32").reshape(self.extents)

    def centres(self):
        """A position for each cell, to paint it at, or None if the space has none."""
        return None

    def range(self, value):
        """The Range that a value stands for, if it suits this space.

        None is Nothing(). A number or a column's name is the size of the space's natural range:
        Moore on a square grid, and otherwise Hops.
        """
        self.check_made()
        if value is None:
            return ranges.Nothing()
        suited = self._ranges()
        if isinstance(value, str) or hasattr(type(value), "__index__"):
            return suited[0](value)
        if type(value) not in SHAPES:
            raise InputError(
                f"{shown(value)} is not a range; give a whole number, a column's name, None, "
                f"or a range such as {suited[0].__name__}(1)"
            )
        if type(value) not in (*suited, ranges.Nothing, ranges.OwnCell, ranges.Anywhere):
            names = " or ".join([kind.__name__ for kind in suited])
            raise InputError(f"{type(value).__name__} has no meaning on {self!r}; use {names}")
        if type(value) is ranges.Offsets and value.offsets and len(value.offsets[0]) != self.dims:
            raise InputError(
                f"the offsets have {len(value.offsets[0])} parts, but the grid is {self.dims}-D; "
                f"give {self.dims} numbers for each"
            )
        return value

    def around(self, cell_id, range):
        """The ids of the open cells in a range around a cell, ascending."""
        fitted = self.range(range)
        if isinstance(fitted.size, str):
            raise InputError(
                f"the size of the range is the column {fitted.size!r}, but a space has no "
                "columns; give a whole number"
            )
        found = listing(self.reach(fitted), cell_id, fitted.size)
        # The last eight bytes of a Hit are its row and source.
        return numpy.frombuffer(found, "int32")[8::10].astype("int64")

    def _ranges(self):
        """The kinds of range that only some spaces have, with the natural one first."""
        return (ranges.Hops,)

    def _hits(self, cell_id, range, size):
        """The bytes of FittedRange.around(), for tests."""
        return listing(self.reach(range), cell_id, size)

    def _holds(self, cell_id, range, size, other):
        """Reach.holds(), for tests."""
        cdef FittedRange reach = self.reach(range)
        cdef Hits scratch = Hits(NULL, 0, 0)
        cdef int found = reach.holds(read_id(self, cell_id), size, other, &scratch)
        free(scratch.at)
        return found

    cdef FittedRange reach(self, object range):
        range = CellSpace.range(self, range)
        cdef RangeShape shape = SHAPES[type(range)]
        cdef FittedRange reach
        if shape == NOTHING or shape == OWN_CELL:
            reach = FittedRange()
            reach.most = shape == OWN_CELL
        else:
            reach = self.fit(shape, range)
        reach.shape, reach.own, reach.space = shape, range.own, self
        return reach

    cdef FittedRange fit(self, RangeShape shape, object range):
        raise NotImplementedError

    cdef object coordinates_of(self, int32_t cell):
        return cell

    cdef int set_contents(self, tuple extents, int dims, object contents) except -1:
        cdef bytes closed, open_list, capacities
        cdef int32_t limit
        closed, open_list, limit, capacities = contents
        cdef Py_ssize_t cells = prod(extents)
        cdef tuple stores = (closed, open_list, capacities)
        # Checked last, with no Python code between here and the end: other threads may be reading.
        if self.extents is not None:
            raise StateError("a space cannot be changed once it is made; make a new one")
        self.extents, self.cells, self.dims = extents, cells, dims
        self.stores, self.limit = stores, limit
        self.closed = <const uint8_t*>start_of(closed)
        self.open_list = <const int32_t*>start_of(open_list)
        self.capacities = <const int32_t*>start_of(capacities)
        self.open_cells = cells if closed is None else len(open_list) // 4

    cdef int check_made(self) except -1:
        if self.extents is None:
            raise StateError("this space was never initialised; make one by calling its class")


cdef int32_t read_id(CellSpace space, cell_id) except -1:
    return read_whole(cell_id, "the cell id", 0, space.cells - 1)


cdef bytes listing(FittedRange reach, cell_id, int32_t size):
    cdef Hits hits = Hits(NULL, 0, 0)
    cdef int32_t centre = read_id(reach.space, cell_id)
    check_memory(reach.most, 2 * sizeof(Hit), "cells in one range")
    try:
        if not reach.around(centre, size, 0, &hits):
            raise MemoryError
        return (<char*>hits.at)[:hits.count * sizeof(Hit)] if hits.count else b""
    finally:
        free(hits.at)
