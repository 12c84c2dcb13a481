cimport cython
from libc.stdint cimport int32_t, int64_t

from swarmcore_maps.roads.network cimport Spot


# An agent on an edge. Of two at one place, the lower id counts as further along.
ctypedef struct Entry:
    double along
    int64_t id
    int32_t row

ctypedef struct EdgeList:
    Py_ssize_t first  # in EdgeLists.entries
    int32_t count, room


# The agents of one population on each edge, from its start to its end.
@cython.final
cdef class EdgeLists:
    cdef EdgeList* lists
    cdef Py_ssize_t edges
    cdef Entry* entries
    cdef Py_ssize_t used, room

    # Neither runs Python code unless it fails.
    cdef int build(self, const int64_t* edges, const double* alongs, const int64_t* ids,
                   const unsigned char* alive, Py_ssize_t rows) except -1
    cdef int insert(self, Spot spot, int64_t id, int32_t row) except -1
    cdef void remove(self, Spot spot, int64_t id) noexcept
    cdef void shift(self, Spot spot, int64_t id, double along) noexcept  # along its edge


cdef inline bint is_behind(const Entry* entry, double along, int64_t id) noexcept nogil:
    return entry.along < along or (entry.along == along and entry.id > id)


cdef inline Entry* end_of(EdgeLists lists, int64_t edge) noexcept nogil:
    return lists.entries + lists.lists[edge].first + lists.lists[edge].count


cdef inline Entry* first_from(EdgeLists lists, Spot spot, int64_t id) noexcept nogil:
    """The first on the edge that is not behind an agent of this id at this place."""
    cdef Entry* low = lists.entries + lists.lists[spot.edge].first
    cdef int32_t half, count = lists.lists[spot.edge].count
    while count:
        half = count >> 1
        if is_behind(low + half, spot.along, id):
            low, count = low + half + 1, count - half - 1
        else:
            count = half
    return low
