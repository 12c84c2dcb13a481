"""Shortest paths from everywhere in a zone to the nearest of some goals.

Light spreads from the goals through the triangles, nearest first, as in Dijkstra's search. A
window is a beam of it: each edge that it crosses narrows it, and each triangle that it enters
keeps a copy. A corner that is lit first by some window becomes the root of a new one, which fills
only the shadow behind the corner. Where beams meet beyond an obstacle, one is dropped as soon as a
vertex offers a shorter path to all of it.

So each triangle is left with a few windows, and the exact path from a point is that of the cheapest
one that holds it. A visibility graph would need a search for each question, and a grid of
distances would blur narrow doors and thin walls.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT32_MAX, int32_t
from libc.stdlib cimport free, realloc

from swarmcore.kernel.buffer cimport grow
from swarmcore.spaces.routing.route_mesh cimport (
    FREE, Triangle, after, gap_to_segment, locate, zeros,
)

cdef double SLIVER = 1e-13  # radians: a narrower wedge is rounding


# A window that is about to enter a triangle, or kept in it.
ctypedef struct Beam:
    Window window
    Vec a            # the ends of the lit part of the edge, right and left
    Vec b
    int32_t triangle
    int32_t source   # the triangle that it comes from; -1 for a goal
    bint kept

ctypedef struct Vertex:
    double cost      # the least so far
    int32_t beam     # which offers it
    bint settled

ctypedef struct QueueItem:
    double cost
    int32_t item     # a beam, or the complement of a vertex


cdef inline Vec unit(Vec way) noexcept:
    cdef double length = apart(way, vec(0, 0))
    return vec(way.x / length, way.y / length) if length > 0 else way


cdef inline Vec blend(Vec a, Vec b, double share) noexcept:
    return vec(a.x + share * (b.x - a.x), a.y + share * (b.y - a.y))


cdef bint narrow(Beam* beam, Vec a, Vec b, double slack) noexcept:
    """Keep the part of the beam that leaves its triangle by the edge from a to b, if any does."""
    cdef Window* window = &beam.window
    cdef Vec to_a = minus(a, window.root), to_b = minus(b, window.root)
    cdef Vec right = window.right, left = window.left
    cdef double at_a, at_b
    if window.strip:
        at_a, at_b = dot(left, to_a), dot(left, to_b)
        window.right = vec(max(right.x, at_b), min(right.y, at_a))
        if window.right.y - window.right.x <= 1e-3 * slack:
            return False
        beam.a = blend(a, b, (at_a - window.right.y) / (at_a - at_b))
        beam.b = blend(a, b, (at_a - window.right.x) / (at_a - at_b))
        return max(cross(left, to_a), cross(left, to_b)) > slack
    if cross(to_a, to_b) <= 0:
        return False
    at_a, at_b = cross(right, to_a), cross(right, to_b)
    if at_a >= 0 and cross(left, to_a) <= 0:
        window.right, beam.a = unit(to_a), a
    elif at_a < 0 <= at_b:
        beam.a = blend(a, b, at_a / (at_a - at_b))
    else:
        return False
    at_a, at_b = cross(left, to_a), cross(left, to_b)
    if at_b <= 0 and cross(right, to_b) >= 0:
        window.left, beam.b = unit(to_b), b
    elif at_a <= 0 < at_b:
        beam.b = blend(a, b, at_a / (at_a - at_b))
    else:
        return False
    return cross(window.right, window.left) > SLIVER or dot(window.right, window.left) < 0


@cython.final
@cython.internal
cdef class Sweep:
    cdef Mesh mesh
    cdef PathMap paths
    cdef int zone
    cdef double margin
    cdef Vertex* vertices
    cdef Beam* beams
    cdef QueueItem* heap
    cdef int32_t* found     # the triangles at a goal or a corner
    cdef int32_t* stamps    # for each triangle, the last search that found it
    cdef int32_t stamp, node_count, beam_count, task_count
    cdef Py_ssize_t beam_room, task_room

    def __dealloc__(self):
        free(self.vertices)
        free(self.beams)
        free(self.heap)
        free(self.found)
        free(self.stamps)

    cdef int push(self, double cost, int32_t item) except -1:
        cdef int32_t at = self.task_count
        grow(&self.heap, &self.task_room, at + 1, sizeof(QueueItem))
        self.task_count += 1
        while at and self.heap[(at - 1) // 2].cost > cost:
            self.heap[at] = self.heap[(at - 1) // 2]
            at = (at - 1) // 2
        self.heap[at] = QueueItem(cost, item)

    cdef QueueItem pop(self) noexcept:
        self.task_count -= 1
        cdef QueueItem top = self.heap[0], last = self.heap[self.task_count]
        cdef int32_t at = 0, child = 1
        while child < self.task_count:
            if child + 1 < self.task_count and self.heap[child + 1].cost < self.heap[child].cost:
                child += 1
            if self.heap[child].cost >= last.cost:
                break
            self.heap[at] = self.heap[child]
            at, child = child, 2 * child + 1
        self.heap[at] = last
        return top

    cdef int32_t add(self, Beam beam) except -1:
        if self.beam_count >= INT32_MAX // 4:
            raise MemoryError("the plan is too large to find routes in; simplify it")
        grow(&self.beams, &self.beam_room, self.beam_count + 1, sizeof(Beam))
        self.beams[self.beam_count] = beam
        self.beam_count += 1
        return self.beam_count - 1

    cdef int enter(self, int32_t number) except -1:
        """Light the corners of the beam's triangle, and pass it on through the other edges."""
        cdef Beam part, beam = self.beams[number]
        cdef const Triangle* here = &self.mesh.triangles[beam.triangle]
        cdef const Window* window = &beam.window
        cdef double cost, slack = self.mesh.slack
        cdef int32_t k, vertex
        cdef bint lights = beam.source >= 0 or window.strip
        for k in range(3):
            vertex = self.mesh.vertices[3 * beam.triangle + k]
            if not self.vertices[vertex].settled and miss(window, here.corner[k]) <= slack:
                cost = cost_at(window, here.corner[k])
                if cost < self.vertices[vertex].cost:
                    self.vertices[vertex].cost, self.vertices[vertex].beam = cost, number
                    self.push(cost, ~vertex)
            part = beam
            if here.across[k] == beam.source or not narrow(
                &part, here.corner[k], here.corner[after(k)], slack
            ):
                continue
            lights = True
            if self.mesh.triangles[here.across[k]].zone != self.zone:
                continue
            if window.strip:
                cost = min(cost_at(window, part.a), cost_at(window, part.b))
            else:
                cost = window.cost + gap_to_segment(window.root, part.a, part.b)
                if beam.source < 0 and cost - window.cost <= slack / 2:
                    continue  # the root is on this edge, so the neighbour has a goal of its own
            part.triangle, part.source = here.across[k], beam.triangle
            self.push(cost, self.add(part))
        self.beams[number].kept = lights

    cdef bint is_beaten(self, const Beam* beam, int32_t triangle, double least) noexcept:
        """Whether a corner of a triangle at the beam's edge is better for all of the lit part."""
        cdef double slack = self.mesh.slack, cost, to_a, to_b
        cdef double at_a = cost_at(&beam.window, beam.a) - slack
        cdef double at_b = cost_at(&beam.window, beam.b) - slack
        cdef const Triangle* here = &self.mesh.triangles[triangle]
        cdef int32_t k, other = beam.source + beam.triangle - triangle
        for k in range(3):
            cost = self.vertices[self.mesh.vertices[3 * triangle + k]].cost
            to_a, to_b = cost + apart(here.corner[k], beam.a), cost + apart(here.corner[k], beam.b)
            # Winning at both ends is enough for a corner on the edge's own line, and for one that
            # costs more than the root, since it then wins in a convex region.
            if to_a < at_a and to_b < at_b and (
                here.across[after(k)] != other or cost >= beam.window.cost
                or max(to_a, to_b) < least
            ):
                return True
        return False

    cdef int32_t gather(self, int32_t start, Vec a, Vec b, bint any_zone) noexcept:
        """List in `found` the triangles that a segment touches, and return their number."""
        cdef const Triangle* here
        cdef int32_t k, other, done = 0, count = 1
        cdef Vec c, d
        self.stamp += 1
        self.found[0], self.stamps[start] = start, self.stamp
        while done < count:
            here = &self.mesh.triangles[self.found[done]]
            done += 1
            for k in range(3):
                other, c, d = here.across[k], here.corner[k], here.corner[after(k)]
                if other < 0 or self.stamps[other] == self.stamp or not (
                    any_zone or self.mesh.triangles[other].zone == self.zone
                ):
                    continue
                if segments_meet(a, b, c, d, self.mesh.slack):
                    self.found[count], self.stamps[other] = other, self.stamp
                    count += 1
        return count

    cdef int add_goal(self, Window window, Vec end) except -1:
        """Start a goal in each triangle that it touches. `end` is its root, unless it is a line."""
        cdef Beam beam = Beam(window, end, end, locate(self.mesh, end), -1, False)
        cdef int32_t k
        if beam.triangle < 0:
            return 0
        for k in range(self.gather(beam.triangle, window.root, end, True)):
            beam.window, beam.triangle = window, self.found[k]
            if self.mesh.triangles[beam.triangle].zone == self.zone and (
                not window.strip
                or cut(&beam.window, &self.mesh.triangles[beam.triangle], self.mesh.slack)
            ):
                self.enter(self.add(beam))

    cdef int settle(self, int32_t vertex) except -1:
        """If paths bend round the vertex, light the shadow behind it."""
        cdef Beam beam = self.beams[self.vertices[vertex].beam]
        cdef const Triangle* here
        cdef Vec at = self.mesh.triangles[beam.triangle].corner[self.slot(beam.triangle, vertex)]
        cdef Vec a, b, first = vec(0, 0), last = first
        cdef int32_t k, slot, count = self.gather(beam.triangle, at, at, False)
        cdef double margin = self.margin
        self.vertices[vertex].settled = True
        for k in range(count):
            here, slot = &self.mesh.triangles[self.found[k]], self.slot(self.found[k], vertex)
            if slot >= 0:
                a, b = here.corner[after(slot)], here.corner[after(after(slot))]
                if self.mesh.triangles[here.across[slot]].zone != self.zone:
                    first = unit(minus(a, at))
                if self.mesh.triangles[here.across[after(after(slot))]].zone != self.zone:
                    last = unit(minus(b, at))
                if margin > 0:
                    margin = min(margin, gap_to_segment(at, a, b) / 2)
        if cross(first, last) >= 0:  # the zone spans half a turn at most
            return 0
        a, b = minus(last, first), vec(first.x + last.x, first.y + last.y)
        cdef Vec inward = unit(vec(b.x - a.y, b.y + a.x))  # sound for sharp and flat corners alike
        cdef Vec ray = unit(minus(at, beam.window.root))
        if beam.window.strip:
            ray = vec(-beam.window.left.y, beam.window.left.x)
        if self.vertices[vertex].cost - beam.window.cost <= self.mesh.slack:
            if self.zone != FREE:
                return 0  # the goals of the band have their own corners
            a = b = vec(0, 0)
        else:
            a, b = (ray, inward) if cross(ray, inward) > 0 else (inward, ray)

        cdef Node* nodes = self.paths.nodes
        cdef Node onward = heading(nodes, &beam.window, at)
        cdef Vec bend = vec(at.x - margin * inward.x, at.y - margin * inward.y)
        if beam.window.strip:
            nodes[self.node_count], beam.window.node = onward, self.node_count
            self.node_count += 1
        nodes[self.node_count] = Node(bend, onward.rest + apart(bend, onward.at), beam.window.node,
                                      False)
        beam.window = Window(at, a, b, self.vertices[vertex].cost, self.node_count, False)
        beam.source, beam.kept = -1, False
        self.node_count += 1
        for k in range(count):
            beam.triangle = self.found[k]
            self.enter(self.add(beam))

    cdef inline int32_t slot(self, int32_t triangle, int32_t vertex) noexcept:
        cdef int32_t k
        for k in range(3):
            if self.mesh.vertices[3 * triangle + k] == vertex:
                return k
        return -1

    cdef int run(self) except -1:
        cdef QueueItem task
        cdef Beam* beam
        while self.task_count:
            task = self.pop()
            if task.item < 0:
                if not self.vertices[~task.item].settled:
                    self.settle(~task.item)
                continue
            beam = &self.beams[task.item]
            if not (self.is_beaten(beam, beam.triangle, task.cost)
                    or self.is_beaten(beam, beam.source, task.cost)):
                self.enter(task.item)

    cdef int file_windows(self) except -1:
        cdef int32_t k, count = self.mesh.count
        cdef int32_t* first = <int32_t*>zeros(count + 1, sizeof(int32_t))
        self.paths.first = first
        for k in range(self.beam_count):
            first[self.beams[k].triangle] += self.beams[k].kept
        for k in range(count):
            first[k + 1] += first[k]
        self.paths.windows = <Window*>zeros(first[count], sizeof(Window))
        for k in range(self.beam_count - 1, -1, -1):
            if self.beams[k].kept:
                first[self.beams[k].triangle] -= 1
                self.paths.windows[first[self.beams[k].triangle]] = self.beams[k].window
        cdef void* trimmed = realloc(self.paths.nodes, (self.node_count + 1) * sizeof(Node))
        if trimmed != NULL:
            self.paths.nodes = <Node*>trimmed


cdef bint segments_meet(Vec a, Vec b, Vec c, Vec d, double slack) noexcept:
    if gap_to_segment(a, c, d) <= slack:
        return True
    if a.x == b.x and a.y == b.y:
        return False
    return (
        cross(minus(b, a), minus(c, a)) * cross(minus(b, a), minus(d, a)) < 0
        and cross(minus(d, c), minus(a, c)) * cross(minus(d, c), minus(b, c)) < 0
    ) or min(gap_to_segment(b, c, d), gap_to_segment(c, a, b), gap_to_segment(d, a, b)) <= slack


cdef bint cut(Window* strip, const Triangle* triangle, double slack) noexcept:
    """Keep the part of a strip that starts in the triangle, if any does."""
    cdef double start, rate, length = strip.right.y
    cdef Vec along
    cdef int k
    for k in range(3):
        along = unit(minus(triangle.corner[after(k)], triangle.corner[k]))
        start, rate = cross(along, minus(strip.root, triangle.corner[k])), cross(along, strip.left)
        if max(fabs(start), fabs(start + length * rate)) <= slack:
            continue  # it runs along this edge
        if rate > 0:
            strip.right.x = max(strip.right.x, -start / rate)
        elif rate < 0:
            strip.right.y = min(strip.right.y, -start / rate)
        elif start < 0:
            return False
    return strip.right.y - strip.right.x > slack


@cython.final
cdef class PathMap:
    """The windows of a Route, which builds them and answers the questions."""

    def __dealloc__(self):
        free(self.nodes)
        free(self.windows)
        free(self.first)


cdef PathMap map_paths(Mesh mesh, int zone, const double[:, ::1] nodes, const double[:, ::1] points,
                       const double[:, ::1] lines, double margin):
    cdef PathMap paths = PathMap.__new__(PathMap)
    cdef Sweep sweep = Sweep.__new__(Sweep)
    cdef int32_t k
    cdef Vec a, b
    sweep.mesh, sweep.paths, sweep.zone, sweep.margin = mesh, paths, zone, margin
    sweep.vertices = <Vertex*>zeros(mesh.vertex_count, sizeof(Vertex))
    sweep.found = <int32_t*>zeros(mesh.count, sizeof(int32_t))
    sweep.stamps = <int32_t*>zeros(mesh.count, sizeof(int32_t))
    paths.nodes = <Node*>zeros(nodes.shape[0] + 2 * mesh.vertex_count, sizeof(Node))
    paths.slack, sweep.node_count = mesh.slack, nodes.shape[0]
    for k in range(mesh.vertex_count):
        sweep.vertices[k] = Vertex(INFINITY, -1, False)
    for k in range(nodes.shape[0]):
        paths.nodes[k] = Node(vec(nodes[k, 0], nodes[k, 1]), nodes[k, 2], <int32_t>nodes[k, 3],
                              nodes[k, 3] >= 0)
    for k in range(points.shape[0]):
        a = vec(points[k, 0], points[k, 1])
        sweep.add_goal(Window(a, vec(points[k, 2], points[k, 3]), vec(points[k, 4], points[k, 5]),
                              points[k, 6], <int32_t>points[k, 7], False), a)
    for k in range(lines.shape[0]):
        a, b = vec(lines[k, 0], lines[k, 1]), vec(lines[k, 2], lines[k, 3])
        sweep.add_goal(Window(a, vec(0, apart(a, b)), unit(minus(b, a)), lines[k, 4],
                              <int32_t>lines[k, 5], True), b)
    sweep.run()
    sweep.file_windows()
    return paths
