cimport cython
from libc.stdint cimport int32_t, int64_t

from swarmcore.model.compiled cimport CompiledLinkActions
from swarmcore.model.engine cimport Filter
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport ENTER, NO_MEMORY, OK, Near, Status, Turn
from swarmcore.spaces.cell_list cimport Hit


# What an agent on cells can do, in every form. A cell is a Hit whose `row` is its id.
cdef Status perceived_cells(Turn turn, Near* near) noexcept nogil
cdef Status mobility_field(Turn turn, Near* near) noexcept nogil
cdef Status keep_empty(Turn turn, Near near, Near* found) noexcept nogil
# The mobility field, or its empty cells: in O(1) if it is the whole space, else listed in `near`.
cdef Status count_moves(Turn turn, bint empty, Near* near) noexcept nogil
cdef int32_t kth_move(Turn turn, bint empty, Near near, Py_ssize_t k) noexcept nogil
cdef Status locate(Turn turn, int32_t cell, Hit* hit) noexcept nogil  # of a cell that exists
cdef Status agents_at(Turn turn, const Hit* cell, Filter kind, Near* near) noexcept nogil
cdef Status check_move_to(Turn turn, double cell) noexcept nogil
cdef Status move_to(Turn turn, double cell) noexcept nogil
# In a graph, that of the edge from the agent's node to a cell, or to a neighbour's node.
cdef Status edge_weight(Turn turn, const Hit* found, double* weight) noexcept nogil


cdef inline Status enter(Turn turn, int32_t cell) noexcept nogil:
    """Move to a cell of the mobility field. Where cells have a capacity it is a claim."""
    if turn.population.index.limited and not (turn.used.moved or turn.engine.in_turn):
        if turn.request(ENTER) == NULL:
            return NO_MEMORY
    (<int32_t*>turn.population.index.cell.data)[turn.row] = cell
    turn.used.moved, turn.any_moved, turn.used.landed = True, True, False
    return OK


cdef class CompiledCellActions(CompiledLinkActions):
    @cython.final
    cdef Values* field(self, str name) except NULL  # in bind(), for the world's requests

    @cython.final
    cdef int32_t location_id(self) noexcept nogil
    @cython.final
    cdef Hit location(self) noexcept nogil      # read its fields with value()
    @cython.final
    cdef Hit destination(self) noexcept nogil   # where it has asked to be; the offset may be NaN
    @cython.final
    cdef Near mobility_field(self) noexcept nogil
    @cython.final
    cdef Near perceived_cells(self) noexcept nogil
    @cython.final
    cdef Near empty(self, Near cells) noexcept nogil  # those that nobody is in
    @cython.final
    cdef int32_t random_cell(self, bint empty=*) noexcept nogil  # of the mobility field; or -1
    @cython.final
    cdef Status move_to(self, int32_t cell) noexcept nogil  # an id, whatever a graph's labels
    @cython.final
    cdef double edge_weight(self, const Hit* found) noexcept nogil  # to a cell or a neighbour
    # `kind` comes from kind(), or is None.
    @cython.final
    cdef Near perceptions(self, Filter kind) noexcept nogil
    @cython.final
    cdef Near agents_at(self, const Hit* cell, Filter kind) noexcept nogil
    # How many of its perceptions have this value in a column; much faster than listing them.
    @cython.final
    cdef Py_ssize_t count_equal(self, Filter kind, int column, double value) noexcept nogil
    @cython.final
    cdef Py_ssize_t count_equal_int(self, Filter kind, int column, int64_t value) noexcept nogil
