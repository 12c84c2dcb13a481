cimport cython
from libc.stdint cimport int32_t

from swarmcore.model.engine cimport Engine, PopulationData
from swarmcore.spaces.discrete.space cimport CellSpace

cdef enum:
    LEVELS = 7  # of 32 ways each, enough for 2 ** 31 cells


# What the populations of one cell space share: its fields, and how full each cell is.
@cython.final
cdef class CellData:
    cdef Engine engine
    cdef readonly CellSpace space
    cdef readonly object nodes  # a graph's Nodes if their labels are not their ids; else None
    # The cells as two stocks. A cell's Hit names the first if the acting agent perceives it.
    cdef readonly PopulationData seen
    cdef readonly PopulationData unseen
    cdef list cell_columns           # (Table, Column of cells), for each population
    cdef bint limited             # cells have a capacity
    cdef bint counted             # the fields below are filled, and kept up to date
    cdef int32_t* counts          # of agents, by cell
    cdef Py_ssize_t empty         # how many open cells have no agent
    cdef int32_t* sums[LEVELS]    # sums[k][i]: empty cells in the i-th block of 32 ** (k + 1)
    cdef int depth

    cdef bint count(self) noexcept nogil  # make `counted` true; False if memory ran out
    cdef int recount(self) except -1
    cdef void change(self, int32_t cell, int by) noexcept
    cdef int32_t room(self, int32_t cell) noexcept nogil
    cdef int32_t empty_cell(self, Py_ssize_t k) noexcept nogil  # the k-th empty cell, by id
