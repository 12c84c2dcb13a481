cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from swarmcore.kernel.pool cimport Pool
from swarmcore.spaces.box cimport Box
from swarmcore.spaces.index.cell_sort cimport Sort
from swarmcore.spaces.index.cell_table cimport CellTable
from swarmcore.spaces.index.tiling cimport Tiling


# One point that a query found.
ctypedef struct Hit:
    double dx       # the shortest offset from the query's centre
    double dy
    double dz
    double d2       # its squared length
    int32_t row
    int32_t source  # the caller's tag, for results gathered from several lists

# A growable array of them. The owner frees `at`.
ctypedef struct Hits:
    Hit* at
    Py_ssize_t count
    Py_ssize_t room

# Columns to index. All points lie in the box.
ctypedef struct Points:
    const double* axis[3]  # axis[2] is unused in 2-D
    const int64_t* ids
    const uint8_t* alive   # rows with 0 are left out; NULL if there are none
    Py_ssize_t count       # of rows
    bint in_id_order       # ids ascend with the rows, so cells need no sorting

cdef enum:
    FINER_LISTS = 15

# A copy of the points in smaller cells, for queries that are far shorter than the reach.
ctypedef struct Finer:
    PyObject* cells    # a CellList, or NULL before the first is needed
    bint is_current    # it has the points
    Py_ssize_t waste   # points that its queries have scanned in vain, for want of it


@cython.final
cdef class CellList:
    cdef Box box           # set by the owner before the first build
    cdef CellTable table   # the points; others may read it, for searches of their own
    # Where the owner keeps the address of its id column. Only if it sets this are finer lists made
    # and crowded cells shuffled; it then reads the points through gather() alone.
    cdef int64_t** id_column

    # Private.
    cdef Sort sort             # the buffers of build()
    cdef uint32_t* stops       # by bucket, unless packed: what table.stop points to
    cdef uint32_t* limits      # by bucket, unless packed: just past the last slot that it owns
    cdef uint32_t* row_slots   # by row, if `tracked`: where it is
    cdef bint tracked          # set by the first single change after a build
    cdef Py_ssize_t start_room, stop_room, limit_room, point_room, row_room, row_slot_room
    cdef double side           # of a cell: the reach, or the box's longest side if that is less
    cdef const Tiling* order   # the cells by which hits are ordered
    cdef bint is_shuffled      # the slots are not in that order, so hits must be sorted
    cdef Py_ssize_t shifted    # points that changes have slid along in crowded cells
    cdef Py_ssize_t sorting    # the work that sorting hits has taken
    cdef Finer finer[<int>FINER_LISTS]  # each has cells a quarter as wide as the one before
    cdef Py_ssize_t tolerated  # the waste beyond which one is made
    cdef list finer_lists      # owns them; None before the first

    # Index the points anew, on a grid fixed by the box and `reach` (the usual radius) alone.
    # With None for `pool` it keeps the GIL. If it fails, the list is empty until built again.
    cdef int build(self, const Points* points, double reach, Pool pool) except -1
    # Single changes, in amortised O(1). `ids` is the current id column, by row.
    cdef int insert(self, int32_t row, const double* point, const int64_t* ids) except -1
    cdef int remove(self, int32_t row) except -1
    cdef int move(self, int32_t row, const double* new, const int64_t* ids) except -1
    # Append each point within `radius` (inclusive) once, by (cell, id), except row `skip`.
    # Any number of threads may do so at once. False if memory ran out.
    cdef bint gather(self, const double* centre, double radius, int32_t skip, int32_t source,
                     Hits* hits) noexcept nogil
    # Straight after build(): whether rows lie so far from cell order that sorting them would pay;
    # and the rows in cell order, after which row k must be the k-th of them.
    cdef bint scattered(self) noexcept
    cdef void renumber(self, int32_t* old_rows) noexcept
    # Whether building it again would pay. `many`: queries for most of the points are to come.
    cdef bint wants_build(self, bint many) noexcept

    # Private.
    cdef int fill(self, const Points* points, Pool pool) except -1
    cdef int fill_from(self, const CellTable* source) except -1
    cdef bint shuffles(self, Py_ssize_t shift) noexcept
    cdef int add(self, int32_t row, const double* point, const int64_t* ids) except -1
    cdef int take_out(self, int32_t row) except -1
    cdef int make_room(self, Py_ssize_t slots) except -1
    cdef int track(self) except -1
    cdef int unpack(self) except -1
    cdef int relocate(self, Py_ssize_t bucket) except -1
    cdef Py_ssize_t slot_of(self, int32_t row) except -1
    cdef void put(self, Py_ssize_t slot, int32_t row, const double* point) noexcept
    cdef void shift_gap(self, Py_ssize_t gap, Py_ssize_t target) noexcept
