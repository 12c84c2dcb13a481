cimport cython
from libc.stdint cimport int32_t

from swarmcore.model.engine cimport Engine, PopulationData
from swarmcore.spaces.discrete.space cimport CellSpace

cdef extern from *:
    """
    #define swarmcore_is_set(flag) __atomic_load_n(flag, __ATOMIC_ACQUIRE)
    #define swarmcore_set(flag) __atomic_store_n(flag, 1, __ATOMIC_RELEASE)
    """
    # For the flag of something that the first thread to need it builds, under the GIL.
    bint is_set "swarmcore_is_set" (const bint* flag) noexcept nogil
    void set_flag "swarmcore_set" (bint* flag) noexcept nogil

cdef enum:
    LEVELS = 7  # of 32 ways each, enough for 2 ** 31 cells


# What the populations of one cell space share: its fields, and how full each cell is.
@cython.final
cdef class CellData:
    cdef Engine engine
    cdef readonly CellSpace space
    # A cell is a row of one of these: of the first if the agent at hand perceives it.
    cdef readonly PopulationData seen
    cdef readonly PopulationData unseen
    cdef list residents           # (Table, Column of cells), for each population
    cdef bint limited             # cells have a capacity
    cdef bint counted             # the rest is valid, and is kept so from then on
    cdef int32_t* counts          # of agents, by cell
    cdef Py_ssize_t empty         # open cells without any
    cdef int32_t* sums[LEVELS]    # sums[k][i]: how many of those among the i-th 32 ** (k + 1) cells
    cdef int depth

    cdef bint count(self) noexcept nogil  # make `counted` true; False if memory ran out
    cdef int recount(self) except -1
    cdef void change(self, int32_t cell, int by) noexcept
    cdef int32_t room(self, int32_t cell) noexcept nogil
    cdef int32_t empty_cell(self, Py_ssize_t k) noexcept nogil  # the k-th, by id
