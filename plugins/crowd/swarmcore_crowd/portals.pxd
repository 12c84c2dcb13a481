cimport cython
from libc.stdint cimport int32_t

from swarmcore.spaces.routing.routes cimport Route, Steer
from swarmcore_crowd.wall_grid cimport WallGrid


# The portals at the corners round which routes bend. It never changes.
@cython.final
cdef class Portals:
    cdef WallGrid grid
    cdef const int32_t[::1] first   # by wall: the first portal at its start; and then their number
    cdef const double[:, ::1] rows  # each one's unit vector from that corner, and half its length

    # Move `aim`, the route's next bend from (x, y), to the end of a portal.
    cdef void snap(self, Route route, double x, double y, Steer* aim) noexcept nogil


cdef Portals portals_of(WallGrid grid)
