from libc.stdint cimport int32_t

from swarmcore.spaces.continuous.space cimport ContinuousSpace
from swarmcore.spaces.continuous.wall cimport Vec
from swarmcore.spaces.routing.route_map cimport PathMap
from swarmcore.spaces.routing.route_mesh cimport Mesh


# Where to head from some point.
ctypedef struct Steer:
    double x            # the next bend of the shortest path, or its end; with no path, the point
    double y
    double remaining    # the length of the whole path; infinite if there is none
    bint last           # (x, y) is the end


# The shortest paths to one target, from everywhere. It never changes.
cdef class Route:
    cdef readonly object target         # a point as a tuple, or a shapely area
    cdef readonly ContinuousSpace space
    cdef readonly double clearance
    cdef Mesh mesh
    cdef PathMap paths                  # through the free zone to the target
    cdef PathMap escapes                # from the band to the free zone
    cdef double safe                    # no wall is nearer than this to the free zone
    cdef const double[:, ::1] outline   # the edges of an area target
    cdef Vec low                        # the corners of a box round them
    cdef Vec high
    cdef Vec wall_goal                  # a point target in the band, or else infinite
    cdef int32_t* squares               # by grid square: the node that all of it heads for, or -1

    # Any number of threads may ask at once. The answer depends on the point alone.
    cdef void steer(self, double x, double y, Steer* out) noexcept nogil


# A space with room for a body of some radius.
cdef class Router:
    cdef readonly ContinuousSpace space
    cdef readonly double clearance
    cdef object zones   # the zones as shapely areas
    cdef Mesh mesh
    cdef PathMap escapes
    cdef dict points    # routes by target, the most recently used last
    cdef dict areas
