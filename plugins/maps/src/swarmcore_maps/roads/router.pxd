from libc.stdint cimport int32_t, int64_t

from swarmcore_maps.roads.costs cimport Costs
from swarmcore_maps.roads.network cimport Spot
from swarmcore_maps.roads.search cimport Search


# Where a route leads: to the nearest of some nodes or, if there are none, to a place on an edge.
ctypedef struct Goal:
    int32_t key  # the same for equal goals, and for all places on one edge
    const int32_t* nodes  # NULL for one node, which is then the key
    Py_ssize_t n_nodes
    Spot spot

# A route that has been found.
ctypedef struct Way:
    Spot start       # the traveller's place, on the edge by which it leaves
    int32_t* edges   # those that follow, in the memory of the Search
    Py_ssize_t count
    double stop      # where it ends on the last edge


# Whether there is a way. The costs must be ready, and the search blank.
cdef bint find_way(Costs costs, Search* search, Spot start, const Goal* goal,
                   Way* way) noexcept nogil
cdef double cost_of_way(Costs costs, const Way* way) noexcept nogil
