from libc.stdint cimport int32_t

from swarmcore.spaces.continuous.space cimport ContinuousSpace
from swarmcore.spaces.continuous.wall cimport Vec
from swarmcore.spaces.routing.route_map cimport WayMap
from swarmcore.spaces.routing.route_mesh cimport Mesh


# Where to head from some point.
ctypedef struct Steer:
    double x            # the next bend of the shortest way, or its end; with no way, the point
    double y
    double remaining    # the length of the whole way; infinite if there is none
    bint last           # (x, y) is the end


# The shortest ways to one target, from everywhere. It never changes.
cdef class Route:
    cdef readonly object target         # a point as a tuple, or a shapely area
    cdef readonly ContinuousSpace space
    cdef readonly double clearance
    cdef Mesh mesh
    cdef WayMap ways                    # through the free zone to the target
    cdef WayMap escapes                 # from the band to the free zone
    cdef double sure                    # no wall is this near the free zone
    cdef const double[:, ::1] outline   # the edges of an area target
    cdef Vec low                        # the corners of a box round them
    cdef Vec high
    cdef Vec nook                       # a point target in the band, or else infinite
    cdef int32_t* squares               # the first node of all ways from a square, or -1; or NULL

    # Any number of threads may ask at once. The answer depends on the point alone.
    cdef void steer(self, double x, double y, Steer* out) noexcept nogil


# A space with room for a body of some radius.
cdef class Router:
    cdef readonly ContinuousSpace space
    cdef readonly double clearance
    cdef object ground  # the zones as shapely areas
    cdef Mesh mesh
    cdef WayMap escapes
    cdef dict points    # routes by target, the most recently used last
    cdef dict areas
