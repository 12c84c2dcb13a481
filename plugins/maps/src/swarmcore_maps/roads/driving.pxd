from libc.stdint cimport int64_t

from swarmcore.model.turn cimport Status, Turn
from swarmcore_maps.roads.costs cimport Costs
from swarmcore_maps.roads.router cimport Goal


# Planning and moving, for interpreted and compiled turns alike. A distance of NAN is as far as the
# agent can go. Each changes the agent's own row alone; the caller lets the move land.
cdef Status plan(Turn turn, const Goal* goal, Costs costs, bint* is_found) noexcept nogil
cdef Status cost_to(Turn turn, const Goal* goal, Costs costs, double* cost) noexcept nogil
cdef Status move(Turn turn, double distance, bint wanders, double* moved) noexcept nogil
cdef double max_move(Turn turn) noexcept nogil
cdef double distance_left(Turn turn) noexcept nogil
cdef int64_t following_edge(Turn turn) noexcept nogil  # on its route; -1 if there is none
cdef bint is_blocked(Turn turn) noexcept nogil
