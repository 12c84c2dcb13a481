cimport cython
from libc.stdint cimport int32_t, int64_t

from swarmcore_maps.roads.columns cimport EdgeColumn
from swarmcore_maps.roads.costs cimport Costs
from swarmcore_maps.roads.network cimport Network, Spot
from swarmcore_maps.roads.router cimport Goal
from swarmcore_maps.roads.search cimport Searches


# What the populations on one network share: its columns, its costs, its goals and its loads.
@cython.final
cdef class Traffic:
    cdef readonly Network network
    cdef Searches searches
    cdef readonly dict columns     # name -> EdgeColumn
    cdef readonly dict texts       # name -> the array of a column that holds no numbers
    cdef list fields               # the columns that can change
    cdef EdgeColumn speed, barriers
    cdef dict costs                # (name, top speed) -> Costs
    cdef list passing              # the keys of those that only the world has asked for
    # The nodes of the k-th goal that has several are goal_nodes[first_node[k]:first_node[k + 1]].
    cdef const int32_t[::1] first_node, goal_nodes
    cdef list edge_columns         # (Table, Column of edges), for each population
    cdef bint is_counted           # `loads` is filled, and is kept up to date
    cdef int32_t[::1] loads

    cpdef int refresh(self) except -1  # between phases: take over what the world has written
    cpdef Costs costs_by(self, str name, double top_speed)
    cdef Costs costs_for_world(self, str name, double top_speed)
    cdef int32_t load_of(self, int64_t edge) noexcept nogil
    # Each says whether there is such a goal. A goal's number is a node's, or from add_goal().
    cdef bint goal_at_node(self, int64_t number, Goal* goal) noexcept nogil
    cdef bint goal_at_spot(self, Spot spot, Goal* goal) noexcept nogil
    cdef int read_goal(self, object given, Goal* goal) except -1
