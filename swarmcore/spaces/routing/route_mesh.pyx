"""A constrained Delaunay triangulation of a plan's zones, with a grid to find a point in it.

Points go one by one into a triangle that frames them all, and edges are flipped until no circle
round a triangle holds its neighbour's far corner. Each outline edge is then forced in by flipping
the edges that cross it. Which side of a line a point is on is decided exactly, so the mesh is
always valid; the circle test only shapes it, and may be rounded.

shapely triangulates one polygon at a time. Routing needs one mesh across all zones, walls too, so
that a walk from the grid's hint to a point never meets a dead end.
"""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdlib cimport calloc, free

from swarmcore.spaces.continuous.wall cimport Vec, cross, dot, minus, side, vec

from collections import deque

from swarmcore.kernel.errors import InputError


cdef void* zeros(Py_ssize_t count, size_t size) except NULL:
    cdef void* memory = calloc(count + 1, size)
    if memory == NULL:
        raise MemoryError("the plan is too large to find routes in; simplify it")
    return memory


cdef double gap_to_segment(Vec point, Vec a, Vec b) noexcept nogil:
    cdef Vec along = minus(b, a), out = minus(point, a)
    cdef double share = dot(along, out)
    share = min(share / dot(along, along), 1.0) if share > 0 else 0
    out = vec(out.x - share * along.x, out.y - share * along.y)
    return sqrt(dot(out, out))


cdef inline int32_t onward(int32_t edge) noexcept:
    return edge - 2 if edge % 3 == 2 else edge + 1


cdef inline int32_t back(int32_t edge) noexcept:
    return edge + 2 if edge % 3 == 0 else edge - 1


cdef bint in_circle(Vec a, Vec b, Vec c, Vec point) noexcept:
    """Whether the point is clearly inside, so that no flip is ever undone."""
    a, b, c = minus(a, point), minus(b, point), minus(c, point)
    cdef double aa = dot(a, a), bb = dot(b, b), cc = dot(c, c)
    return aa * cross(b, c) + bb * cross(c, a) + cc * cross(a, b) > 1e-12 * (
        aa * (fabs(b.x * c.y) + fabs(b.y * c.x)) + bb * (fabs(c.x * a.y) + fabs(c.y * a.x))
        + cc * (fabs(a.x * b.y) + fabs(a.y * b.x))
    )


# One direction of an edge. Triangle t owns numbers 3t to 3t + 2, and lies on their left.
ctypedef struct Edge:
    int32_t tail
    int32_t twin     # the other direction, or -1 on the frame
    int32_t toggles  # not 0 on an outline


@cython.final
@cython.internal
cdef class Triangulator:
    cdef Mesh mesh
    cdef Vec* points
    cdef Edge* edges
    cdef int32_t* leaving  # an edge from each point
    cdef list doubtful     # edges that may need a flip

    def __dealloc__(self):
        free(self.points)
        free(self.edges)
        free(self.leaving)

    cdef inline int32_t head(self, int32_t edge) noexcept:
        return self.edges[onward(edge)].tail

    cdef inline Vec start(self, int32_t edge) noexcept:
        return self.points[self.edges[edge].tail]

    cdef void put(self, int32_t number, Edge edge) noexcept:
        self.edges[number] = edge
        self.leaving[edge.tail] = number
        self.mesh.triangles[number // 3].corner[number % 3] = self.points[edge.tail]
        self.mesh.triangles[number // 3].across[number % 3] = (
            edge.twin // 3 if edge.twin >= 0 else -1
        )
        if edge.twin >= 0:
            self.edges[edge.twin].twin = number
            self.mesh.triangles[edge.twin // 3].across[edge.twin % 3] = number // 3

    cdef bint can_flip(self, int32_t edge) noexcept:
        cdef int32_t twin = self.edges[edge].twin
        if twin < 0 or self.edges[edge].toggles:
            return False
        cdef Vec near = self.start(back(edge)), far = self.start(back(twin))
        return side(near, far, self.start(edge)) < 0 < side(near, far, self.start(twin))

    cdef void flip(self, int32_t edge) noexcept:
        """Swap it for the other diagonal of its two triangles, which keeps its number."""
        cdef int32_t twin = self.edges[edge].twin
        cdef Edge a = self.edges[onward(edge)], b = self.edges[back(edge)]
        cdef Edge c = self.edges[onward(twin)], d = self.edges[back(twin)]
        self.put(edge, Edge(d.tail, twin, 0))
        self.put(twin, Edge(b.tail, edge, 0))
        self.put(onward(edge), b)
        self.put(back(edge), c)
        self.put(onward(twin), d)
        self.put(back(twin), a)

    cdef int improve(self) except -1:
        cdef int32_t edge, twin
        while self.doubtful:
            edge = self.doubtful.pop()
            twin = self.edges[edge].twin
            if self.can_flip(edge) and in_circle(self.start(edge), self.start(twin),
                                                 self.start(back(edge)), self.start(back(twin))):
                self.flip(edge)
                self.doubtful += (onward(edge), back(edge), onward(twin), back(twin))

    cdef int add_point(self, int32_t point) except -1:
        cdef int32_t old = walk(self.mesh.triangles, self.mesh.count - 1, self.points[point])
        cdef int32_t[3] first = [3 * old, 3 * self.mesh.count, 3 * self.mesh.count + 3]
        cdef Edge[3] rim = [self.edges[3 * old], self.edges[3 * old + 1], self.edges[3 * old + 2]]
        cdef int32_t k, twin
        self.mesh.count += 2
        for k in range(3):
            self.put(first[k], rim[k])
            self.put(first[k] + 1, Edge(rim[after(k)].tail, first[after(k)] + 2, 0))
            self.put(first[k] + 2, Edge(point, first[after(after(k))] + 1, 0))
            self.doubtful.append(first[k])
        for k in range(3):
            # A point on an edge leaves one flat triangle, which a flip removes.
            if side(self.start(first[k]), self.start(first[k] + 1), self.points[point]) == 0:
                twin = rim[k].twin
                self.flip(first[k])
                self.doubtful += (first[k] + 1, first[k] + 2, onward(twin), back(twin))
        return self.improve()

    cdef int32_t between(self, int32_t a, int32_t b) noexcept:
        """Their edge, which must exist. The frame is numbered first, and has no full fans."""
        cdef int32_t edge = self.leaving[max(a, b)]
        while self.head(edge) != min(a, b):
            edge = self.edges[back(edge)].twin
        return edge

    cdef int32_t force(self, int32_t a, int32_t b, int32_t toggles) except -1:
        """Make an outline edge from a towards b, up to the first point on the way; return that."""
        cdef Vec start = self.points[a], end = self.points[b]
        cdef int32_t edge = self.leaving[a], u, v
        while not (side(start, end, self.start(onward(edge))) <= 0
                   < side(start, end, self.start(back(edge)))):
            edge = self.edges[back(edge)].twin
        b = self.head(edge)
        if side(start, end, self.points[b]) != 0:
            crossing = deque()
            edge = onward(edge)
            while True:
                if self.edges[edge].toggles:
                    raise InputError(
                        f"outlines cross after ({start.x:.15g}, {start.y:.15g}), where the plan "
                        "is finer than its coordinates can hold; simplify it there"
                    )
                crossing.append((self.edges[edge].tail, self.head(edge)))
                edge = self.edges[edge].twin
                b = self.edges[back(edge)].tail
                if side(start, end, self.points[b]) == 0:
                    break
                edge = onward(edge) if side(start, end, self.points[b]) > 0 else back(edge)
            while crossing:
                u, v = crossing.popleft()
                edge = self.between(u, v)
                if self.can_flip(edge):
                    self.flip(edge)
                    u, v = self.edges[edge].tail, self.head(edge)
                if side(start, end, self.points[u]) * side(start, end, self.points[v]) < 0:
                    crossing.append((u, v))
        edge = self.between(a, b)
        self.edges[edge].toggles ^= toggles
        self.edges[self.edges[edge].twin].toggles ^= toggles
        return b

    cdef int mark_zones(self) except -1:
        cdef Triangle* triangles = self.mesh.triangles
        cdef int32_t at, k, other
        for at in range(self.mesh.count):
            triangles[at].zone = -1
        triangles[self.leaving[0] // 3].zone = SOLID
        reached = [self.leaving[0] // 3]
        for at in reached:
            for k in range(3):
                self.mesh.vertices[3 * at + k] = self.edges[3 * at + k].tail
                other = triangles[at].across[k]
                if other >= 0 and triangles[other].zone < 0:
                    triangles[other].zone = triangles[at].zone ^ self.edges[3 * at + k].toggles
                    reached.append(other)


cdef int32_t search_beside(const Triangle* triangles, int32_t at, int32_t before, Vec point,
                           int zone, double slack, int* budget) noexcept nogil:
    cdef const Triangle* here = &triangles[at]
    cdef int32_t k, found
    if here.zone == zone:
        return at
    budget[0] -= 1
    for k in range(3):
        if (
            budget[0] > 0 and here.across[k] >= 0 and here.across[k] != before
            and gap_to_segment(point, here.corner[k], here.corner[after(k)]) <= slack
        ):
            found = search_beside(triangles, here.across[k], at, point, zone, slack, budget)
            if found >= 0:
                return found
    return -1


@cython.final
cdef class Mesh:
    """The triangles of a Router, which builds them and answers the questions."""

    def __dealloc__(self):
        free(self.triangles)
        free(self.vertices)
        free(self.hints)

    cdef int32_t beside(self, int32_t start, Vec point, int zone) noexcept nogil:
        cdef int budget = 256
        if start < 0:
            return -1
        return search_beside(self.triangles, start, -1, point, zone, 2 * self.slack, &budget)


cdef Mesh triangulate(const double[:, ::1] points, const int32_t[:, ::1] edges, double cell,
                      double slack):
    cdef Mesh mesh = Mesh.__new__(Mesh)
    cdef Triangulator builder = Triangulator.__new__(Triangulator)
    cdef int32_t k, at, row, column, count = points.shape[0] + 3
    cdef Vec low = vec(points[0, 0], points[0, 1]), high = low
    mesh.triangles = <Triangle*>zeros(2 * count, sizeof(Triangle))
    mesh.vertices = <int32_t*>zeros(6 * count, sizeof(int32_t))
    builder.points = <Vec*>zeros(count, sizeof(Vec))
    builder.edges = <Edge*>zeros(6 * count, sizeof(Edge))
    builder.leaving = <int32_t*>zeros(count, sizeof(int32_t))
    builder.mesh, builder.doubtful = mesh, []
    for k in range(count - 3):
        builder.points[k + 3] = vec(points[k, 0], points[k, 1])
        low = vec(min(low.x, points[k, 0]), min(low.y, points[k, 1]))
        high = vec(max(high.x, points[k, 0]), max(high.y, points[k, 1]))
    cdef double span = max(high.x - low.x, high.y - low.y) + 4 * cell
    builder.points[0] = vec(low.x - span, low.y - span)
    builder.points[1] = vec(low.x + 6 * span, low.y - span)
    builder.points[2] = vec(low.x - span, low.y + 6 * span)
    mesh.count, mesh.vertex_count, mesh.slack = 1, count, slack
    for k in range(3):
        builder.put(k, Edge(k, -1, 0))
    for k in range(3, count):
        builder.add_point(k)
    for k in range(edges.shape[0]):
        at = edges[k, 0] + 3
        while at != edges[k, 1] + 3:
            at = builder.force(at, edges[k, 1] + 3, edges[k, 2])
    builder.doubtful = list(range(3 * mesh.count))
    builder.improve()
    builder.mark_zones()

    mesh.low, mesh.scale = vec(low.x - cell / 2, low.y - cell / 2), 1 / cell
    mesh.columns = <int32_t>((high.x - low.x) / cell) + 2
    mesh.rows = <int32_t>((high.y - low.y) / cell) + 2
    mesh.hints = <int32_t*>zeros(mesh.columns * mesh.rows, sizeof(int32_t))
    for row in range(mesh.rows):
        at = mesh.hints[max(row - 1, 0) * mesh.columns]
        for column in range(mesh.columns):
            at = walk(mesh.triangles, at, vec(low.x + column * cell, low.y + row * cell))
            mesh.hints[row * mesh.columns + column] = at
    return mesh
