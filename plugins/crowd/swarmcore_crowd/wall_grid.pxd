cimport cython
from libc.stdint cimport int32_t

from swarmcore.spaces.cell_list cimport Hit


# A wall as one person senses it.
ctypedef struct Wall:
    double distance     # to its nearest point
    double nx           # the unit vector from that point to the person
    double ny
    bint at_end         # the nearest point is an end, which the next wall shares
    bint is_short       # under 0.1 m long

ctypedef struct Listed:
    float distance      # from the square to the wall, at least
    int32_t wall
    int32_t hides       # whether it can hide anybody from there


# The walls of a plan, listed for each small square by their distance from it.
@cython.final
cdef class Floor:
    cdef double low[2]
    cdef double scale            # squares in a metre
    cdef Py_ssize_t columns, rows
    cdef object memory           # owns the next three
    cdef const int32_t* starts   # by square, into `listed`
    cdef const Listed* listed
    cdef const double* ends      # five for each wall: a, b - a, and 1 / its squared length
    cdef readonly int most       # walls that one square lists
    cdef readonly double reach   # up to which they are listed
    cdef object area
    cdef Floor wider             # the same with a longer reach, once that is asked for

    cdef Floor reaching(self, double reach)  # this one, or one that reaches far enough
    # Those within `reach`, which is at most its own. `found` has room for `most`. Returns their
    # number, and lowers `clearance` to a distance within which there is no wall.
    cdef int walls(self, double x, double y, double reach, Wall* found,
                   double* clearance) noexcept nogil
    # Add 1 to the `dz` of each hit that a wall hides from (x, y). Returns whether any is hidden.
    cdef bint hide(self, double x, double y, double reach, Hit* hits,
                   Py_ssize_t count) noexcept nogil
