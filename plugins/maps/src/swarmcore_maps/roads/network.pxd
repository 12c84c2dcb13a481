cimport cython
from libc.stdint cimport int32_t, int64_t


cdef enum:
    LANDMARKS = 8

# A place on a directed edge, in metres from its start.
ctypedef struct Spot:
    int64_t edge
    double along

ctypedef struct Vertex:
    double x, y
    double along   # from the first vertex of its road
    double dx, dy  # for each metre from here to the next

# The vertices of an edge's road.
ctypedef struct Shape:
    int64_t first, count
    int64_t is_reversed  # 1 if the edge leads from the last to the first


# The nodes, edges and shapes of a RoadMap, laid out for searches. It never changes.
@cython.final
cdef class Network:
    cdef readonly int32_t node_count, edge_count
    cdef readonly int32_t most_exits  # of any node
    cdef readonly str fingerprint     # of how its edges are numbered, joined and measured
    cdef readonly tuple bounds
    # By edge.
    cdef const int32_t[::1] start, end
    cdef const int32_t[::1] twin      # the other direction of its road, or -1
    cdef const double[::1] length
    # The edges that leave node n are exits[first_exit[n]:first_exit[n + 1]], in order of their
    # ids. `exit_ends` has the nodes that they lead to. Entries are the edges that arrive.
    cdef const int32_t[::1] first_exit, exits, exit_ends
    cdef const int32_t[::1] first_entry, entries, entry_starts
    cdef const int32_t[::1] landmarks  # nodes round the rim, from which searches are guided
    cdef const int64_t[:, ::1] shapes  # a Shape for each edge
    cdef const double[:, ::1] vertices  # a Vertex for each point of the roads

    # Write x and y, and then the direction of travel there as a vector of any length.
    cdef void locate(self, Spot spot, double* out) noexcept nogil
    cdef bint holds(self, Spot spot) noexcept nogil
