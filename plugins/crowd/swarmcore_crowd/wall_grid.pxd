cimport cython
from libc.math cimport INFINITY, fmax, fmin, fminf
from libc.stdint cimport int8_t, int32_t

from swarmcore.spaces.cell_list cimport Hit


# A wall segment, as one person senses it.
ctypedef struct SensedWall:
    double distance     # to its nearest point
    double nx           # the unit vector from that point to the person
    double ny
    bint at_end         # the nearest point is an end point, which the next wall shares
    bint is_short       # under 0.1 m long
    const double* data  # its five numbers in the grid's `wall_data`

# One wall in the list of one cell.
ctypedef struct WallEntry:
    float distance      # a lower bound on the distance from any point of the cell to the wall
    int32_t wall
    int8_t is_inner     # whether the wall can block any view: it is not on the convex hull
    int8_t hides        # whether it can block the view from the cell
    int8_t is_seam      # it is where the floor meets another level, and is not sensed as a wall

# A wall from a to a + e, relative to somebody who looks at it.
ctypedef struct WallView:
    float ax
    float ay
    float ex
    float ey
    float span          # a × e; infinite if it is out of reach, or seen from behind


# A grid over a plan. Each cell lists the walls within reach of it, nearest first.
@cython.final
cdef class WallGrid:
    cdef double origin[2]          # the lower left corner
    cdef double scale              # cells per metre
    cdef Py_ssize_t columns, rows
    cdef object memory             # the arrays that the next three point into
    cdef const int32_t* starts     # for each cell, where its list begins in `entries`
    cdef const WallEntry* entries
    cdef const double* wall_data   # five for each wall from a to b: a, b - a, and 1 / |b - a|²
    cdef readonly int max_walls    # the length of the longest list
    cdef readonly double reach     # walls are listed up to this distance
    cdef object area               # the plan, as a shapely area
    cdef object seams              # as rows (ax, ay, bx, by)
    cdef WallGrid wider            # the cached result of with_reach()
    cdef object portals            # the cached result of portals_of(), or None

    cdef WallGrid with_reach(self, double reach)  # this grid, or a new one that reaches farther
    # Write the walls within `reach` (at most the grid's own) to `found`, which must have room for
    # `max_walls`, and return their number. No wall is nearer than the `clearance` that it sets.
    cdef int walls_near(self, double x, double y, double reach, SensedWall* found,
                        double* clearance) noexcept nogil
    # By how much a body at (x, y) is wider than the room between the walls on opposite sides of it.
    cdef double pinch(self, double x, double y, double radius) noexcept nogil
    # Add 1 to the `dz` of each hit that a wall hides from (x, y). Returns whether any is hidden.
    cdef bint mark_hidden(self, double x, double y, double reach, Hit* hits,
                          Py_ssize_t count) noexcept nogil
    cdef bint hides(self, double x, double y, double dx, double dy) noexcept nogil  # one offset


cdef inline double offset_to(const double* wall, double x, double y, double* out) noexcept nogil:
    """Set `out` to (x, y) less the wall's nearest point. Returns that point's place, 0 to 1."""
    cdef double dx = x - wall[0], dy = y - wall[1]
    cdef double share = fmin(fmax((dx * wall[2] + dy * wall[3]) * wall[4], 0.0), 1.0)
    out[0], out[1] = dx - share * wall[2], dy - share * wall[3]
    return share


cdef inline Py_ssize_t cell_at(WallGrid grid, double x, double y) noexcept nogil:
    return (
        <Py_ssize_t>((y - grid.origin[1]) * grid.scale) * grid.columns
        + <Py_ssize_t>((x - grid.origin[0]) * grid.scale)
    )


cdef inline WallView view_of(const double* wall, double x, double y, double reach) noexcept nogil:
    cdef double out[2]
    cdef float span = <float>((wall[0] - x) * wall[3] - (wall[1] - y) * wall[2])
    # Rounding can make a far wall hide somebody in line with it, so the reach is tested exactly.
    offset_to(wall, x, y, out)
    cdef bint counts = (span > 0) & (out[0] * out[0] + out[1] * out[1] <= reach * reach)
    return WallView(<float>(wall[0] - x), <float>(wall[1] - y), <float>wall[2], <float>wall[3],
                    span if counts else <float>INFINITY)


cdef inline float depth_behind(WallView wall, float dx, float dy) noexcept nogil:
    """From 0 up if the wall hides the point at this offset."""
    cdef float before = wall.ax * dy - wall.ay * dx, across = dx * wall.ey - dy * wall.ex
    return fminf(fminf(before, across - before), across - wall.span)
