cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from swarmcore.model.space_index cimport SpaceIndex
from swarmcore.spaces.cell_list cimport Hits
from swarmcore.spaces.index.tiling cimport Tiling

cdef enum:
    MANY_POPULATIONS = 16  # a space with more than these has a Presence
    WORDS = 4

# A bit for each population of the space, in the order of Presence.indexes.
ctypedef struct Mask:
    uint64_t words[<int>WORDS]

# What is known of one population.
ctypedef struct Noted:
    void* table          # its Table
    bint is_carried      # other populations' agents can move it
    bint is_marked       # the masks have all its places
    uint64_t published   # the table's count when they were marked
    int64_t since        # if they are not: the count of queries when that was noticed
    uint8_t number       # of the population


@cython.final
cdef class Presence:
    cdef list indexes            # of the populations of one space, by ascending number
    cdef Noted noted[64 * <int>WORDS]
    cdef int count               # of those
    cdef object space            # for which the patches were laid out
    cdef Tiling patches          # in continuous space
    cdef Mask* masks             # by the hash of a patch; NULL if they are not in use
    cdef int hash_bits
    cdef Py_ssize_t marks_left   # before it is cleared
    cdef Mask unmarked           # the populations that may be anywhere
    cdef void* asker             # the SpaceIndex that it was last made ready for
    cdef bint has_fixed_sights   # so its indexes need not measure or tune themselves again

    cdef int add(self, SpaceIndex index, int number) except -1
    # Before the queries of one population, during which no other moves, unless it is carried.
    # `queries` is the number that all have made so far.
    cdef int update(self, SpaceIndex asker, int64_t queries) except -1
    # Write the numbers of the populations that may be in range, ascending, and return how many;
    # -1 if it cannot tell. It works in the room behind the hits.
    cdef int near(self, SpaceIndex asker, int32_t row, double radius, bint sending, Hits* hits,
                  uint8_t* numbers) noexcept nogil

    cdef int clear(self, SpaceIndex asker) except -1
    cdef void mark(self, int place) noexcept
