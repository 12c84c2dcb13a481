cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from swarmcore.model.cells.fields cimport CellData
from swarmcore.model.space_index cimport Limit, SpaceIndex
from swarmcore.model.table cimport Values
from swarmcore.spaces.cell_list cimport Hit, Hits
from swarmcore.spaces.discrete.space cimport CellSpace, FittedRange, is_interior

cdef enum:
    MARKED_VALUES = 254  # values below this have a mark of their own
    NOT_GIVEN = -1       # the size of a range that the population was declared without


@cython.final
cdef class CellIndex(SpaceIndex):
    cdef CellSpace cells
    cdef readonly CellData cell_data
    cdef FittedRange perception  # its size is `sight`
    cdef FittedRange mobility
    cdef Limit mobility_size
    cdef FittedRange hearing     # the range of messages
    cdef bint sees_its_moves     # whatever it can reach, it perceives

    # Who is in each cell, as linked lists in id order. An entry is row + 1, and 0 ends a list.
    cdef bint indexed
    cdef int32_t* heads         # by cell
    cdef int32_t* nexts         # by row
    cdef int32_t* homes         # by row: the cell under which it is listed, or the number of cells
    cdef Py_ssize_t listed      # how many entries of `homes` are in use
    cdef Py_ssize_t next_room, home_room
    cdef Py_ssize_t unread      # single changes since the lists were last read

    # Marks make counting fast where cells hold one agent: a byte a cell, with its agent's value.
    cdef uint8_t* marks         # 0 if empty, else 1 + the value, or 1 + MARKED_VALUES
    cdef const Values* marked   # the column, of booleans or integers; NULL if there is none
    cdef const Values* wanted   # the one to mark before the next phase
    cdef uint64_t marked_at     # the marks hold while this equals Table.published

    cdef bint ready(self) noexcept nogil  # make `indexed` true; False if memory ran out
    # Append the agents here that are in the cell of `spot`, with its offset, but not row `skip`.
    cdef bint occupants(self, Hit spot, int32_t skip, int32_t source, Hits* hits) noexcept nogil

    cdef void mark(self) noexcept nogil  # bring the marks up to date; on one thread at a time
    cdef int build(self) except -1
    cdef int make_room(self) except -1
    cdef Py_ssize_t insert(self, int32_t row, int32_t cell) noexcept
    cdef void enlist(self, int32_t row, int32_t cell) noexcept
    cdef void unlist(self, int32_t row) noexcept
    cdef bint keeps_index(self) noexcept


cdef inline bint is_given(const Limit* size) noexcept nogil:
    return size.value != NOT_GIVEN


cdef inline int32_t cell_of(SpaceIndex index, Py_ssize_t row) noexcept nogil:
    """A row's cell as of the last commit."""
    return (<int32_t*>index.cell.seen)[row]


cdef inline Py_ssize_t count_marked(
    CellIndex index, FittedRange reach, int32_t cell, int32_t size, const Values* column,
    int64_t value, bint alone,
) noexcept nogil:
    """How many in a range have this value, eight cells at a time; -1 if the marks cannot tell.

    Cells must hold one agent each. Only a caller that acts `alone` may have the marks made now.
    """
    cdef uint64_t word, sums = 0, ones = 0x0101010101010101ULL, low_bits = 0x7F * ones
    cdef Py_ssize_t k, count = 0, n_offsets = 0
    cdef const Hit* offsets
    if not 0 <= value < MARKED_VALUES or reach.stretches == NULL:
        return -1
    if index.wanted == NULL:
        index.wanted = column
        if alone:
            index.mark()
    if index.marked != column or index.marked_at != index.table.published:
        return -1
    if not is_interior(&reach.interior, cell):
        offsets = reach.offsets(cell, size, &n_offsets)
        for k in range(n_offsets):
            count += index.marks[cell + offsets[k].row] == 1 + value
        return -1 if offsets == NULL else count
    for k in range(reach.n_stretches):
        memcpy(&word, index.marks + cell + reach.stretches[k].first, 8)
        word ^= (1 + value) * ones  # a byte is now 0 where it had the value
        sums += (~(((word & low_bits) + low_bits) | word) & reach.stretches[k].mask) >> 7
        if k & 15 == 15:  # before the total of its bytes could pass 255
            count, sums = count + ((sums * ones) >> 56), 0
    return count + ((sums * ones) >> 56)


cdef inline int32_t size_of(double size) noexcept nogil:
    return <int32_t>min(size, 1e9)
