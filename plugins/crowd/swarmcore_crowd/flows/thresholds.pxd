cimport cython
from libc.stdint cimport int32_t, int64_t

from swarmcore.model.turn cimport Near, Turn
from swarmcore.spaces.continuous.space cimport ContinuousSpace
from swarmcore_crowd.wall_grid cimport WallGrid


# A line, for those who cross it in one direction. Its number, with the last bit flipped, is that of
# the other direction. See ThresholdRow in gates.py.
ctypedef struct Threshold:
    double ax
    double ay
    double bx
    double by
    double gate
    double is_shut
    double steps
    double shift_x
    double shift_y
    double has_walls_before
    double has_walls_beyond
    double left
    double bottom
    double right
    double top
    double nx      # the unit vector across it
    double ny
    double length

# The person who is about to take a step.
ctypedef struct Passer:
    double radius
    double wish_x
    double wish_y
    double speed_down
    double speed_up
    int64_t* passed       # its entries in the columns of these names
    int64_t* pushed_back


@cython.final
cdef class Thresholds:
    cdef object memory  # the arrays that the next three point into
    cdef const Threshold* rows
    cdef const int32_t* starts   # for each cell of a grid, where its list begins in `entries`
    cdef const int32_t* entries  # the numbers of the thresholds near it
    cdef double left, bottom, scale
    cdef Py_ssize_t columns, lines
    cdef double[::1] _opens_at
    cdef readonly object opens_at  # by gate: the time before which nobody may pass
    cdef unsigned char[::1] _is_full
    cdef readonly object is_full   # by threshold: there is no room behind it
    cdef unsigned char[::1] _is_two_way
    cdef readonly object is_two_way  # likewise: its stair has traffic both ways, which keeps right

    # Turn `step` along any threshold that the person may not cross. If it then leads over a seam,
    # return that, and set `end` to where it leads.
    cdef const Threshold* restrain(self, ContinuousSpace area, double now, const Passer* who,
                                   const double* start, double* step, double* end) noexcept nogil
    # Note the gates that a step has passed.
    cdef void note(self, const Passer* who, const double* start, const double* end) noexcept nogil
    # Add those who are seen over a seam to `near`, which must be the turn's latest hits.
    cdef void look_over(self, Turn turn, WallGrid grid, const double* point, double sight,
                        Near* near) noexcept nogil
