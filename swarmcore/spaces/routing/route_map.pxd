from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t

from swarmcore.spaces.continuous.wall cimport Vec, cross, dot, minus, vec
from swarmcore.spaces.routing.route_mesh cimport Mesh


# A bend or the end of a path.
ctypedef struct Node:
    Vec at
    double rest     # the length from here on
    int32_t next    # -1 at the end
    bint tight      # the leg from here does not keep the clearance

# The places from which the path leads straight to one root: a wedge that spreads from a point, or a
# strip on the left of a line.
ctypedef struct Window:
    Vec root        # the point, or the origin of the line
    Vec right       # a wedge's unit sides, both zero for a full turn; a strip's (from, to)
    Vec left        # for a strip, the unit direction of the line
    double cost     # of the path from the root on
    int32_t node    # where to head. A strip's holds the offset from the line to the end
    bint strip


# The shortest paths to the nearest of some goals, within one zone of a mesh. It never changes.
cdef class PathMap:
    cdef Node* nodes
    cdef Window* windows    # by triangle
    cdef int32_t* first     # each triangle's first window, and then their number
    cdef double slack


# Rows of `nodes`: x, y, rest, next. Of `points`: x, y, right, left, cost, node. Of `lines`: tail,
# head, cost, node. Bends stand `margin` off their corners.
cdef PathMap map_paths(Mesh mesh, int zone, const double[:, ::1] nodes, const double[:, ::1] points,
                       const double[:, ::1] lines, double margin)


cdef inline double apart(Vec a, Vec b) noexcept nogil:
    return sqrt(dot(minus(a, b), minus(a, b)))


cdef inline double miss(const Window* window, Vec point) noexcept nogil:
    """How far outside the window the point is."""
    cdef Vec out = minus(point, window.root)
    if window.strip:
        return max(window.right.x - dot(window.left, out), dot(window.left, out) - window.right.y,
                   cross(out, window.left))
    return max(cross(out, window.right), cross(window.left, out))


cdef inline double cost_at(const Window* window, Vec point) noexcept nogil:
    if window.strip:
        return window.cost + cross(window.left, minus(point, window.root))
    return window.cost + apart(point, window.root)


cdef inline Node heading(const Node* nodes, const Window* window, Vec point) noexcept nogil:
    cdef Node node = nodes[window.node]
    cdef double along
    if window.strip:
        along = dot(window.left, minus(point, window.root))
        along = min(max(along, window.right.x), window.right.y)
        node.at = vec(window.root.x + along * window.left.x + node.at.x,
                      window.root.y + along * window.left.y + node.at.y)
    return node


cdef inline const Window* window_at(PathMap paths, int32_t triangle, Vec point) noexcept nogil:
    """The cheapest window that holds a point of the triangle; NULL if there is no path."""
    cdef int32_t k, first = paths.first[triangle], end = paths.first[triangle + 1], best = -1
    cdef double cost, least = INFINITY
    if first == end:
        return NULL
    for k in range(first, end):
        if miss(&paths.windows[k], point) <= paths.slack:
            cost = cost_at(&paths.windows[k], point)
            if cost < least:
                best, least = k, cost
    if best < 0:  # in a crack that rounding left between two windows
        best = first
        for k in range(first + 1, end):
            if miss(&paths.windows[k], point) < miss(&paths.windows[best], point):
                best = k
    return &paths.windows[best]


cdef inline bint look_up(PathMap paths, int32_t triangle, Vec point, Node* node) noexcept nogil:
    """The first node of the path from a point of the triangle, if there is a path."""
    cdef const Window* window = window_at(paths, triangle, point)
    if window != NULL:
        node[0] = heading(paths.nodes, window, point)
    return window != NULL
