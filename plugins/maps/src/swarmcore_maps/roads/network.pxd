cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t


# A place on a directed edge, in metres from its start.
ctypedef struct Spot:
    int64_t edge
    double along


# The nodes, edges and shapes of a RoadMap, laid out for searches. It never changes.
@cython.final
cdef class Network:
    cdef readonly int32_t node_count, edge_count
    cdef readonly int32_t most_exits  # of any node
    cdef readonly str fingerprint     # of how its edges are numbered, joined and measured
    cdef readonly tuple bounds
    # By edge.
    cdef const int32_t[::1] start, end, road
    cdef const int32_t[::1] twin      # the other direction of its road, or -1
    cdef const uint8_t[::1] is_reversed
    cdef const double[::1] length
    # The edges that leave node n are exits[first_exit[n]:first_exit[n + 1]], in order of their
    # ids. `exit_ends` has the nodes that they lead to. Entries are the edges that arrive.
    cdef const int32_t[::1] first_exit, exits, exit_ends
    cdef const int32_t[::1] first_entry, entries, entry_starts
    cdef const int32_t[::1] landmarks  # nodes round the rim, from which searches are guided
    # The shapes of the roads.
    cdef const int64_t[::1] offsets
    cdef const double[:, ::1] points
    cdef const double[::1] shares      # by point: how much of its road lies before it, 0 to 1

    # Write x and y, and then the direction of travel there as a vector of any length.
    cdef void locate(self, Spot spot, double* out) noexcept nogil
    cdef bint holds(self, Spot spot) noexcept nogil
