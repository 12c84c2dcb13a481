cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t

from swarmcore_crowd.wayfinding.lattice cimport Lattice


ctypedef struct TimedNode:
    float time     # to the goal, in metres of empty, level floor
    int8_t x       # the way on, as a vector of length 127; zero at the goal
    int8_t y
    uint8_t state
    uint8_t mark   # while marching, whether it is wanted; then, the worth of its detour, to 255


# The least time to one goal from the nodes of a lattice, as far as it has been worked out.
@cython.final
cdef class TravelTimes:
    cdef Lattice lattice
    cdef object memory
    cdef TimedNode* nodes
    cdef object wanted             # the nodes that the last march was asked for
    cdef object ends, lengths      # the nodes at the goal, and how far from it they are
    cdef object rests
    cdef readonly double limit     # nodes with a lower time are settled
    cdef readonly Py_ssize_t settled
    cdef int32_t* order            # the settled nodes, in order of time
    cdef Py_ssize_t order_room


# How the quickest way to one goal differs from the shortest.
@cython.final
cdef class Detours:
    cdef readonly TravelTimes priced
    cdef readonly TravelTimes plain

    # Turn `wish`, the unit vector along the shortest route at (x, y), to the quickest. That route
    # has the length `remaining`, and its next bend is `straight` away.
    cdef void turn(self, double x, double y, double remaining, double straight,
                   double* wish) noexcept nogil
