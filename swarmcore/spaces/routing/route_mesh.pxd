from libc.stdint cimport int32_t, uint32_t

from swarmcore.spaces.continuous.wall cimport Vec, side


# The zones. An outline toggles one bit: a wall the first, the edge of the free zone the second.
cdef enum:
    SOLID = 0
    BAND = 1    # walkable, but nearer a wall than the clearance
    FREE = 3

ctypedef struct Triangle:
    Vec corner[3]       # anticlockwise; edge k runs from corner k to the next
    int32_t across[3]   # the triangle beyond each edge, or -1
    int32_t zone


# Triangles that cover a box, each within one zone. They never change.
cdef class Mesh:
    cdef Triangle* triangles
    cdef int32_t* vertices  # 3 for each triangle: the numbers of its corners
    cdef int32_t count
    cdef int32_t vertex_count
    cdef double slack       # a length well above rounding errors
    cdef Vec low            # of a grid over the box
    cdef double scale       # cells per unit of length
    cdef int32_t columns
    cdef int32_t rows
    cdef int32_t* hints     # the triangle at the centre of each cell

    # A triangle of the zone that is within rounding of a point of triangle `start`, or -1.
    cdef int32_t beside(self, int32_t start, Vec point, int zone) noexcept nogil


# `points` are distinct. An edge is two of their numbers and the bit that it toggles; none cross.
cdef Mesh triangulate(const double[:, ::1] points, const int32_t[:, ::1] edges, double cell,
                      double slack)
cdef void* zeros(Py_ssize_t count, size_t size) except NULL  # as calloc(), but it raises
cdef double gap_to_segment(Vec point, Vec a, Vec b) noexcept nogil


cdef inline int after(int k) noexcept nogil:
    return 0 if k == 2 else k + 1


cdef inline int32_t walk(const Triangle* triangles, int32_t at, Vec point) noexcept nogil:
    """Cross edges towards the point, up to the triangle that holds it."""
    cdef const Triangle* here
    cdef uint32_t state = 1
    cdef int k
    while True:
        here = &triangles[at]
        if side(here.corner[0], here.corner[1], point) < 0:
            k = 0
        elif side(here.corner[1], here.corner[2], point) < 0:
            k = 1
        elif side(here.corner[2], here.corner[0], point) < 0:
            k = 2
        else:
            return at
        # Always taking the first of two edges could go round in circles.
        state = state * 1664525u + 1013904223u
        if state >> 30 == 0 and k < 2:
            if side(here.corner[2], here.corner[0], point) < 0:
                k = 2
            elif side(here.corner[1], here.corner[2], point) < 0:
                k = 1
        at = here.across[k]


cdef inline int32_t locate(Mesh mesh, Vec point) noexcept nogil:
    """The triangle that holds the point; -1 beyond the grid, and for NaN."""
    cdef double x = (point.x - mesh.low.x) * mesh.scale, y = (point.y - mesh.low.y) * mesh.scale
    if not (0 <= x < mesh.columns and 0 <= y < mesh.rows):
        return -1
    return walk(mesh.triangles, mesh.hints[<int32_t>y * mesh.columns + <int32_t>x], point)
