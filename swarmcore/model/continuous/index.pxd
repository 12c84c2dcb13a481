cimport cython
from libc.stdint cimport int32_t

from swarmcore.model.space_index cimport Limit, SpaceIndex
from swarmcore.model.table cimport Values
from swarmcore.spaces.cell_list cimport CellList, Hits
from swarmcore.spaces.continuous.space cimport ContinuousSpace


@cython.final
cdef class ContinuousIndex(SpaceIndex):
    cdef ContinuousSpace area
    cdef Values* axis[3]        # x, y and, in 3-D, z
    cdef Limit max_speed
    cdef bint line_of_sight     # walls hide neighbours
    cdef double view_cosine     # of half the field of view; below -1 if it sees all round
    cdef Limit heading          # of that field, in radians
    cdef double radius          # of each body; 0 for points
    cdef CellList cells         # of the published positions
    cdef bint indexed           # `cells` is up to date
    cdef bint is_scattered      # the rows were far from cell order when it was last built
    cdef double reach           # the radius that `cells` is built for
    cdef double longest_sight   # as a phase last measured it; negative before the first
    cdef int32_t unmeasured     # phases since that measurement
    cdef double latest_sight    # the longest sight, also counting queries between phases
    cdef bint is_tuned          # no `latest_sight` in the space has changed since `reach` was set
    cdef Py_ssize_t unread      # single changes to `cells` since it was last read

    cdef void published(self, int32_t row, double* point) noexcept nogil
    # Append the bodies whose surface is within `reach` of a point, whatever hides them.
    cdef bint touching(self, const double* point, double reach, int32_t skip, int32_t source,
                       Hits* hits) noexcept nogil
    cdef bint ready(self) noexcept nogil  # make `indexed` true; False if memory ran out
    cdef int move_load(self, int32_t row, bint drops) except -1  # to the row's new place
    cdef bint keeps_index(self) noexcept
    cdef int note_sight(self, double latest) except -1


cdef inline void set_position(
    ContinuousIndex index, Py_ssize_t row, const double* point
) noexcept nogil:
    (<double*>index.axis[0].data)[row] = point[0]
    (<double*>index.axis[1].data)[row] = point[1]
    if index.dims == 3:
        (<double*>index.axis[2].data)[row] = point[2]


cdef inline double skin() noexcept nogil:
    """Bodies stay this factor further apart than their radii, so that rounding cannot join them."""
    return 1 + 1e-9
