from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from swarmcore.kernel.buffer cimport reserve
from swarmcore.spaces.cell_list cimport Hit, Hits
from swarmcore.spaces.space cimport Space


cdef enum RangeShape:
    NOTHING
    OWN_CELL
    MOORE
    VON_NEUMANN
    OFFSETS
    HOPS
    ANYWHERE


# The cells of a plain 2-D grid around which a whole range fits, for loops that must avoid a call.
# Cell (x, y) is one if x - low[0] is below extent[0], and likewise y. Elsewhere the extents are 0.
ctypedef struct Interior:
    int64_t side        # cells along y
    int64_t low[2]
    int64_t extent[2]
    const Hit* offsets  # as FittedRange.offsets() gives them there
    int64_t count

# Up to eight cells with consecutive ids, as a word that is read from an array of a byte a cell.
ctypedef struct Stretch:
    Py_ssize_t first  # the id of the first, less that of the centre
    uint64_t mask     # the top bit of each byte whose cell is in the range


# A range, fitted to one space. Cells are listed as Hits, with the cell's id as `row`.
cdef class FittedRange:
    cdef RangeShape shape
    cdef bint own                # the centre is included
    cdef Py_ssize_t most         # around() lists no more than this at the range's own size
    cdef Interior interior       # set by tabulate()
    cdef Stretch* stretches      # the interior's offsets again; NULL if it has none
    cdef Py_ssize_t n_stretches
    cdef CellSpace space         # private

    # Append the open cells in the range, each once, by ascending id. False if memory ran out.
    # Any number of threads may do so at once. Only shapes that have a size read `size`,
    # and take a negative one as 0. `centre` must be a cell of the space.
    cdef bint around(self, int32_t centre, int32_t size, int32_t source, Hits* hits) noexcept nogil
    # Whether around() would list `cell`. It may use the end of `scratch`, and leaves its count.
    # -1 if memory ran out. `cell` may be any number.
    cdef int holds(self, int32_t centre, int32_t size, int32_t cell, Hits* scratch) noexcept nogil
    # `count` stored Hits, if around() would only add `centre` to their rows. Otherwise NULL.
    cdef const Hit* offsets(self, int32_t centre, int32_t size, Py_ssize_t* count) noexcept nogil
    cdef int tabulate(self) except -1  # spend some memory, so that offsets() succeeds more often
    # Fill in the offset of the cell `hit.row`, as around() would; NaN in a graph, which has none.
    cdef void measure(self, int32_t centre, Hit* hit) noexcept nogil


cdef class CellSpace(Space):
    cdef readonly Py_ssize_t cells  # ids are 0 to cells - 1
    cdef readonly int dims          # of coordinates; 0 in a graph
    cdef const uint8_t* closed      # by cell: 1 if blocked. NULL if none is
    cdef Py_ssize_t open_cells      # how many are not blocked
    cdef const int32_t* open_list   # those, ascending. NULL if none is blocked
    cdef int32_t limit              # every cell's capacity; 0 for none, or with `capacities`
    cdef const int32_t* capacities  # by cell, or NULL

    cdef FittedRange reach(self, object range)  # InputError if the range does not suit the space
    cdef object coordinates_of(self, int32_t cell)  # a tuple; in a graph, the node's label

    # Private.
    cdef tuple extents              # `shape`; None until the space is made
    cdef tuple stores               # the bytes that the pointers above lead into
    cdef FittedRange fit(self, RangeShape shape, object range)  # a subclass's part of reach()
    # Take the result of cell_input.read_cells(). StateError if the space is already made.
    cdef int set_contents(self, tuple extents, int dims, object contents) except -1
    cdef int check_made(self) except -1


cdef inline bint is_interior(const Interior* interior, int32_t cell) noexcept nogil:
    cdef int32_t x = <uint32_t>cell // <uint32_t>interior.side
    return (
        <uint64_t>(x - interior.low[0]) < <uint64_t>interior.extent[0]
        and <uint64_t>(cell - x * interior.side - interior.low[1]) < <uint64_t>interior.extent[1]
    )


cdef inline bint is_open(const uint8_t* closed, Py_ssize_t cell) noexcept nogil:
    return closed == NULL or not closed[cell]


cdef inline bint append_cell(Hits* hits, int32_t cell, double hops, int32_t source) noexcept nogil:
    if not reserve(<void**>&hits.at, &hits.room, hits.count + 1, sizeof(Hit)):
        return False
    hits.at[hits.count] = Hit(0, 0, 0, hops * hops, cell, source)
    hits.count += 1
    return True


# Put hits.at[first:] in order of `row`.
cdef void sort_hits(Hits* hits, Py_ssize_t first) noexcept nogil
