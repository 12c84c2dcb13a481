cimport cython
from cpython.pythread cimport PyThread_type_lock
from libc.stdint cimport int32_t, int64_t


cdef extern from *:
    """
    #define SWARMCORE_MAPS_NO_WAY ((int64_t)1 << 61)
    """
    const int64_t NO_WAY "SWARMCORE_MAPS_NO_WAY"  # above the cost of any way

ctypedef struct Label:
    int64_t cost      # of the best way that is known; NO_WAY if there is none
    int64_t estimate  # of the rest, never too high

ctypedef struct Waiting:
    int64_t key
    int32_t node

# The memory of one shortest-path search, which the next one reuses.
ctypedef struct Search:
    Label* labels     # by node
    int32_t* reached  # the nodes that have a label
    Py_ssize_t n_reached
    Waiting* heap     # of four ways. A node is added again when its cost falls
    Py_ssize_t n_waiting
    int32_t* path     # for the caller: room for an item for each node, and two more
    Search* next      # in the list of those that are free


# Lends each thread a Search.
@cython.final
cdef class Searches:
    cdef Py_ssize_t nodes, edges
    cdef PyThread_type_lock lock
    cdef Search* free

    cdef Search* take(self) noexcept nogil  # a blank one; NULL if memory ran out
    cdef void give_back(self, Search* search) noexcept nogil


cdef inline void clear(Search* search) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(search.n_reached):
        search.labels[search.reached[k]].cost = NO_WAY
    search.n_reached = search.n_waiting = 0


cdef inline void improve(Search* search, int32_t node, int64_t cost) noexcept nogil:
    """Give a node a lower cost. Its estimate must have been set."""
    cdef Label* label = &search.labels[node]
    if label.cost == NO_WAY:
        search.reached[search.n_reached] = node
        search.n_reached += 1
    label.cost = cost
    cdef int64_t key = cost + label.estimate
    cdef Py_ssize_t hole = search.n_waiting
    search.n_waiting += 1
    while hole and search.heap[(hole - 1) >> 2].key > key:
        search.heap[hole] = search.heap[(hole - 1) >> 2]
        hole = (hole - 1) >> 2
    search.heap[hole] = Waiting(key, node)


cdef inline int32_t settle(Search* search, int64_t limit) noexcept nogil:
    """Take the node of the lowest cost plus estimate. -1 if there is none up to `limit`."""
    cdef Waiting* heap = search.heap
    cdef Waiting first, last
    cdef Py_ssize_t hole, child, least, k
    while search.n_waiting and heap[0].key <= limit:
        search.n_waiting -= 1
        first, last, hole = heap[0], heap[search.n_waiting], 0
        while 4 * hole + 1 < search.n_waiting:
            least = child = 4 * hole + 1
            for k in range(child + 1, min(child + 4, search.n_waiting)):
                least = k if heap[k].key < heap[least].key else least
            if heap[least].key >= last.key:
                break
            heap[hole], hole = heap[least], least
        heap[hole] = last
        if first.key == search.labels[first.node].cost + search.labels[first.node].estimate:
            return first.node
    return -1


cdef PyThread_type_lock new_lock() except NULL
