cimport cython
from libc.stdint cimport int32_t

from swarmcore.spaces.routing.routes cimport Steer
from swarmcore_crowd.floors.level_map cimport LevelMap


# A Leg of router.py, on the sheet. One that leads to the target has only the first three.
ctypedef struct LegRow:
    double weight
    double rest
    double crossing
    double nx       # the unit vector over its seam
    double ny
    double right_x  # the end of that seam on the right
    double right_y
    double width
    double turn_x   # on a half landing
    double turn_y
    double sweep


# The quickest ways to one target, from every level. It never changes.
@cython.final
cdef class SheetRoute:
    cdef readonly object target, space
    cdef readonly double clearance
    cdef readonly list legs
    cdef LevelMap map
    cdef list routes               # of the legs
    cdef object memory             # the array that `rows` points into
    cdef const LegRow* rows
    cdef const int32_t[::1] first  # by level: its first leg; and then their number
    cdef object crossings  # by leg, and then -1
    cdef bint ends_at_point

    # As that of a Route, but `remaining` is in metres of level floor that take as long.
    # Returns the number of the leg, or -1 if there is no way.
    # `is_two_way` says by crossing where people keep right, and may be NULL.
    cdef int32_t steer(self, double x, double y, const unsigned char* is_two_way,
                       Steer* out) noexcept nogil
