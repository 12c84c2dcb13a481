cimport cython
from libc.stdint cimport int32_t

from swarmcore.spaces.routing.routes cimport Steer
from swarmcore_crowd.floors.level_map cimport LevelMap


# The quickest ways to one target, from every level. It never changes.
@cython.final
cdef class SheetRoute:
    cdef readonly object target, space
    cdef readonly double clearance
    cdef readonly list legs
    cdef LevelMap map
    cdef list routes               # of the legs
    cdef const double[:, ::1] rows  # likewise; see row_of()
    cdef const int32_t[::1] first  # by level: its first leg; and then their number
    cdef object crossings  # by leg, and then -1
    cdef bint ends_at_point

    # As that of a Route, but `remaining` is in metres of level floor that take as long.
    # Returns the number of the leg, or -1 if there is no way.
    cdef int32_t steer(self, double x, double y, Steer* out) noexcept nogil
