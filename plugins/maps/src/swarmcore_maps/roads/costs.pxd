cimport cython
from cpython.pythread cimport PyThread_type_lock
from libc.stdint cimport int32_t, int64_t, uint8_t

from swarmcore_maps.roads.columns cimport EdgeColumn
from swarmcore_maps.roads.network cimport Network
from swarmcore_maps.roads.search cimport Search


cdef enum Fault:
    NO_FAULT
    BAD_COST     # an edge's is negative or NaN
    TOO_UNEVEN   # the dearest would leave no precision for the usual ones
    OUT_OF_MEMORY

# The first step from every node towards one goal.
ctypedef struct Tree:
    uint8_t* steps  # by node: the place of an edge among its exits, or a mark of router.pyx
    int32_t key     # of the goal
    double along    # where the goal is on its edge
    bint is_used    # since the trees were last thinned


# What each edge costs by one measure, and all that searches have worked out from that.
@cython.final
cdef class Costs:
    cdef Network network
    cdef EdgeColumn column, barriers
    cdef double top_speed    # if above 0, `column` holds speeds, and the cost is the time
    cdef Py_ssize_t version  # of the two columns, for which the rest holds
    cdef Py_ssize_t keys     # how many goals there can be
    cdef PyThread_type_lock lock

    cdef bint is_ready
    cdef Fault fault
    cdef int32_t faulty_edge
    cdef double scale        # from a cost to whole units
    cdef int64_t* by_exit    # in the order of Network.exits; NO_WAY behind a barrier
    cdef int64_t* by_entry

    cdef bint is_guided      # `marks` is filled
    cdef int64_t* marks      # by node: the costs from each landmark, then minus those to each
    cdef Py_ssize_t effort   # the nodes that searches have settled without them

    # The rest is used under the lock.
    cdef int32_t* efforts    # by key: the nodes that searches for this goal have settled
    cdef int32_t* tree_at    # by key: 1 + its place in `trees`, or 0
    cdef Tree* trees
    cdef Py_ssize_t n_trees, most_trees
    cdef bint lacks_room     # a goal deserved a tree, and none was free
    cdef readonly Py_ssize_t searches  # that have been run, ever

    cdef int refresh(self, Py_ssize_t keys) except -1  # between phases, once columns are published
    cdef Fault ready(self) noexcept nogil
    cdef double cost_of(self, int32_t edge) noexcept nogil  # whatever its barrier
    # Of a part of an edge, for somebody who is on it already and so passes a closure.
    cdef int64_t units(self, int32_t edge, double metres) noexcept nogil
    cdef void guide(self, Search* search) noexcept nogil  # fill `marks`, if there is the memory
    cdef void spread(self, Search* search, bint backwards) noexcept nogil  # to every node
