"""Queries on the walls of a space: inside, first contact and nearest.

Each starts at the leaf of the quadtree that holds its point, and most end there. One that reaches
further takes the few cells of its own size that cover it, and descends into those, nearest first.
A path is followed in stretches that treble in length, so an endless ray costs only as much as the
way to the wall that it hits. No query ever passes through the top of the tree on its way to a
leaf, which is why distant walls cost nothing.
"""

from libc.math cimport INFINITY, M_PI, copysign, fabs, hypot
from libc.stdint cimport int32_t
from libc.stdlib cimport calloc

from swarmcore.kernel.buffer cimport checked
from swarmcore.spaces.continuous.wall cimport (
    Vec, WallShape, approach, closes_in, distance_to, entered, line_meets_square, minus, touches,
    vec,
)
from swarmcore.spaces.continuous.wall_tree cimport (
    Quad, Bin, Tree, cells_over, child_of, free_tree, build_tree, leaf_at, wall_of, within,
)

from swarmcore.kernel.errors import InputError


# A search for the first wall on a path.
ctypedef struct PathTrace:
    Vec start
    Vec end
    double gap
    double share     # the best answer so far
    Vec near         # the corners of a rectangle round the stretch that is being searched
    Vec far
    Py_ssize_t work  # cells and walls looked at

# A search for the nearest wall.
ctypedef struct WallSearch:
    Vec point
    double distance        # to the best wall so far; at first, the reach
    const WallShape* wall  # that wall, or NULL
    Vec offset
    Py_ssize_t work


cdef inline Vec corner(const PathTrace* trace, double share, double pad) noexcept nogil:
    """The point at a share of the path, pushed on by `pad` along both axes."""
    cdef Vec way = minus(trace.end, trace.start)
    return vec(trace.start.x + share * way.x + copysign(pad, way.x),
               trace.start.y + share * way.y + copysign(pad, way.y))


cdef inline void trace_leaf(const Tree* tree, const Quad* leaf, PathTrace* trace) noexcept nogil:
    cdef const WallShape* wall
    cdef int32_t k
    trace.work += leaf.count
    for k in range(leaf.count):
        wall = wall_of(tree, leaf, k)
        # Half the gap, so that a walk along a wall at the full gap is free despite rounding.
        if touches(wall, trace.start, trace.end) or (
            trace.gap > 0 and closes_in(wall, trace.start, trace.end, trace.gap / 2)
        ):
            trace.share = min(trace.share, approach(wall, trace.start, trace.end, trace.gap))


cdef void trace_cell(const Tree* tree, const Quad* cell, PathTrace* trace) noexcept nogil:
    cdef double half = cell.half + tree.pad, before = trace.share
    cdef int k, first = (trace.end.x < trace.start.x) + 2 * (trace.end.y < trace.start.y)
    trace.work += 1
    if (
        cell.children == 0 and cell.count == 0
        or min(trace.near.x, trace.far.x) > cell.centre.x + half
        or max(trace.near.x, trace.far.x) < cell.centre.x - half
        or min(trace.near.y, trace.far.y) > cell.centre.y + half
        or max(trace.near.y, trace.far.y) < cell.centre.y - half
        or not line_meets_square(trace.start, trace.end, cell.centre, half)
    ):
        return
    if cell.children:
        for k in range(4):
            trace_cell(tree, child_of(tree, cell, k ^ first), trace)
        return
    trace_leaf(tree, cell, trace)
    if trace.share < before:
        shorten(trace, corner(trace, max(trace.share, 0.0), tree.pad))


cdef inline void shorten(PathTrace* trace, Vec far) noexcept nogil:
    """End the stretch at `far`, if that comes sooner."""
    if fabs(far.x - trace.start.x) < fabs(trace.far.x - trace.start.x):
        trace.far.x = far.x
    if fabs(far.y - trace.start.y) < fabs(trace.far.y - trace.start.y):
        trace.far.y = far.y


cdef inline PathTrace trace_path(const Tree* tree, Vec start, Vec end, double gap) noexcept nogil:
    cdef PathTrace trace
    trace.start, trace.end, trace.gap, trace.share, trace.work = start, end, gap, INFINITY, 1
    trace.near, trace.far = start, end
    cdef const Quad* leaf = leaf_at(tree, start)
    if within(leaf, end, 0):
        trace_leaf(tree, leaf, &trace)
        return trace
    cdef const Quad* cells[4]
    cdef double done = 0
    cdef double until = 4 * leaf.half / max(fabs(end.x - start.x), fabs(end.y - start.y))
    cdef int k, count
    while done < 1 and trace.share > done:
        until = min(until, 1.0)
        trace.near, trace.far = corner(&trace, done, -tree.pad), corner(&trace, until, tree.pad)
        count = cells_over(tree, trace.near, trace.far, cells)
        for k in range(count):
            trace_cell(tree, cells[k], &trace)
        done, until = until, 3 * until
    return trace


cdef inline void search_leaf(const Tree* tree, const Quad* leaf, WallSearch* search) noexcept nogil:
    cdef const WallShape* wall
    cdef double distance
    cdef Vec offset
    cdef int32_t k
    search.work += leaf.count
    for k in range(leaf.count):
        wall = wall_of(tree, leaf, k)
        distance = distance_to(wall, search.point, &offset)
        # A tie goes to the wall given first, whatever the shape of the tree.
        if distance < search.distance or (
            distance == search.distance and (search.wall == NULL or wall < search.wall)
        ):
            search.distance, search.wall, search.offset = distance, wall, offset


cdef void search_cell(
    const Tree* tree, const Quad* cell, const Quad* skip, WallSearch* search
) noexcept nogil:
    cdef Vec out = minus(search.point, cell.centre)
    cdef double dx = max(fabs(out.x) - cell.half - tree.pad, 0.0)
    cdef double dy = max(fabs(out.y) - cell.half - tree.pad, 0.0)
    cdef int k, first = (out.x > 0) + 2 * (out.y > 0)
    search.work += 1
    if cell == skip or dx * dx + dy * dy > search.distance * search.distance:
        return
    if cell.children == 0:
        search_leaf(tree, cell, search)
        return
    for k in range(4):
        search_cell(tree, child_of(tree, cell, k ^ first), skip, search)


cdef void search_disc(const Tree* tree, const Quad* skip, WallSearch* search) noexcept nogil:
    cdef const Quad* cells[4]
    cdef Vec point = search.point
    cdef double radius = search.distance + tree.pad
    cdef int k, count = cells_over(tree, vec(point.x - radius, point.y - radius),
                                   vec(point.x + radius, point.y + radius), cells)
    for k in range(count):
        search_cell(tree, cells[k], skip, search)


cdef WallSearch search_around(const Tree* tree, const Box* box, Vec point,
                              double reach) noexcept nogil:
    cdef const Quad* leaf = leaf_at(tree, point)
    cdef WallSearch search
    cdef int i, j
    search.point, search.wall, search.offset, search.work = point, NULL, vec(0, 0), 1
    # The leaf's parent has walls, or it would not have split; its diagonal is under 6 × `half`.
    search.distance = min(reach, 6 * leaf.half + 4 * tree.pad)
    search_leaf(tree, leaf, &search)
    if not within(leaf, point, search.distance):
        search_disc(tree, leaf, &search)
    if box.wrap:
        for i in range(-box.wraps_along[0], 1 + box.wraps_along[0]):
            for j in range(-box.wraps_along[1], 1 + box.wraps_along[1]):
                search.point = vec(point.x + i * box.size[0], point.y + j * box.size[1])
                if (i or j) and search.distance + tree.pad >= max(
                    beyond(box, 0, search.point.x), beyond(box, 1, search.point.y)
                ):
                    search_disc(tree, NULL, &search)
    return search


cdef inline double beyond(const Box* box, int axis, double at) noexcept nogil:
    return max(box.low[axis] - at, at - box.low[axis] - box.size[axis])


cdef class Walls:
    """The index of a ContinuousSpace's walls. The space builds it and answers the questions."""

    def __dealloc__(self):
        free_tree(&self.tree)

    def __len__(self):
        return self.tree.wall_count

    @property
    def nbytes(self):
        """The memory in use."""
        return (self.tree.wall_count * sizeof(WallShape) + self.tree.cell_count * sizeof(Quad)
                + self.tree.listed_count * sizeof(int32_t) + (sizeof(Bin) << self.tree.slot_bits))

    def work(self, start, end):
        """Count the cells and walls looked at by each query: (inside, contact, nearest)."""
        cdef Vec a = vec(start[0], start[1]), b = vec(end[0], end[1])
        cdef double at
        cdef int k
        for k, at in enumerate((a.x, a.y, b.x, b.y)):
            if self.tree.slots == NULL or not beyond(&self.box, k % 2, at) <= 0:
                raise InputError(f"{start} and {end} must both be in the space")
        return (1 + leaf_at(&self.tree, a).count, trace_path(&self.tree, a, b, 0).work,
                search_around(&self.tree, &self.box, a, INFINITY).work)

    cdef bint clear(self, Vec point) noexcept nogil:
        cdef const Quad* leaf = leaf_at(&self.tree, point)
        cdef const WallShape* wall
        cdef int32_t k, solids = leaf.solids
        for k in range(leaf.count):
            wall = wall_of(&self.tree, leaf, k)
            if touches(wall, point, point):
                return False
            solids += entered(wall, leaf.centre, point)
        return solids == 0

    cdef double contact(self, Vec start, Vec end, double gap) noexcept nogil:
        return trace_path(&self.tree, start, end, gap).share

    cdef double contact_around(self, Vec start, Vec step, double gap) noexcept nogil:
        cdef double[2] origin = [start.x, start.y]  # the start, as seen from the current lap
        cdef double[2] way = [step.x, step.y]
        cdef double[2] end
        cdef double done = 0, until, share, low, high
        cdef int axis, seam
        while True:
            until, seam = 1, -1
            for axis in range(2):
                low, high = self.box.low[axis], self.box.low[axis] + self.box.size[axis]
                end[axis] = origin[axis] + way[axis]
                if self.box.wraps_along[axis] and (
                    way[axis] > 0 and end[axis] > high or way[axis] < 0 and end[axis] < low
                ):
                    share = ((high if way[axis] > 0 else low) - origin[axis]) / way[axis]
                    if share <= until:
                        until, seam = share, axis
            for axis in range(2):
                low, high = self.box.low[axis], self.box.low[axis] + self.box.size[axis]
                end[axis] = min(max(origin[axis] + until * way[axis], low), high)
            share = self.contact(start, vec(end[0], end[1]), gap)
            if share <= 1:
                return done + share * (until - done)
            if seam < 0:
                return INFINITY
            origin[checked(seam, 2)] -= copysign(self.box.size[seam], way[seam])
            end[seam] = self.box.low[seam] + (0 if way[seam] > 0 else self.box.size[seam])
            start, done = vec(end[0], end[1]), until
            # The copies of a wall on the two sides of a seam can differ by a rounding.
            if not self.clear(start):
                return done - gap / fabs(way[seam])

    cdef bint nearest(self, Vec point, double reach, Vec* offset) noexcept nogil:
        cdef WallSearch search = search_around(&self.tree, &self.box, point, reach)
        if search.wall == NULL:
            return False
        offset[0] = search.offset
        return True


cdef Walls index_walls(const Box* box, const double[:, ::1] segments, const double[:, ::1] circles,
                       bint enclosed, double pad):
    cdef Walls walls = Walls.__new__(Walls)
    cdef Tree* tree = &walls.tree
    cdef WallShape* wall
    cdef Py_ssize_t k, straight = segments.shape[0]
    walls.box = box[0]
    tree.low, tree.width, tree.pad = vec(box.low[0], box.low[1]), max(box.size[0], box.size[1]), pad
    tree.wall_count = straight + circles.shape[0]
    tree.walls = <WallShape*>calloc(tree.wall_count + 1, sizeof(WallShape))
    if tree.walls == NULL:
        raise MemoryError("there are too many walls to index")
    for k in range(straight):
        wall = &tree.walls[checked(k, tree.wall_count)]
        wall.tail = vec(segments[k, 0], segments[k, 1])
        wall.head = vec(segments[k, 2], segments[k, 3])
        wall.along = minus(wall.head, wall.tail)
        wall.length = hypot(wall.along.x, wall.along.y)
        wall.along = vec(wall.along.x / wall.length, wall.along.y / wall.length)
    for k in range(circles.shape[0]):
        wall = &tree.walls[checked(straight + k, tree.wall_count)]
        wall.tail = wall.head = vec(circles[k, 0], circles[k, 1])
        wall.radius = circles[k, 2]
        wall.length = 2 * M_PI * wall.radius
    build_tree(tree, enclosed)
    return walls
