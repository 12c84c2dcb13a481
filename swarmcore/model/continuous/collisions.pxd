# Agents that take up room, and rays that meet them. Points are three doubles.
from swarmcore.model.turn cimport Status, Turn
from swarmcore.spaces.cell_list cimport Hit


# The share of a step from `start` that keeps this body off walls and others; -1 if memory ran out.
cdef double free_share(Turn turn, const double* start, const double* step) noexcept nogil
# For each of `count` directions, the distance from its centre to the first wall or body, at most
# its sight; and, unless `met` is NULL, that body, or a Hit whose row is -1.
cdef Status cast_rays(Turn turn, const double* directions, Py_ssize_t count, double* distances,
                      Hit* met) noexcept nogil
