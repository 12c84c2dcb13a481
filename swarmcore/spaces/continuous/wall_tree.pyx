"""Build the quadtree over the walls.

A cell splits while it is crowded, so leaves are small where walls are dense and huge where there
are none. A uniform grid cannot do both, and a tree that is searched from its root slows down as
distant walls make it deeper. So every cell also goes into a hash table under (level, column,
row), and a query bisects the levels to land on cells of its own size at once.

Each cell knows how many obstacles cover its centre: its parent's count, plus the walls crossed on
the way from the parent's centre. That makes the inside test local too, and lets obstacles overlap
without being merged.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, hypot
from libc.stdint cimport INT32_MAX, int32_t, uint64_t
from libc.stdlib cimport calloc, free

from swarmcore.kernel.buffer cimport checked, reserve
from swarmcore.spaces.continuous.wall cimport Vec, WallShape, entered, line_meets_square, vec

cdef enum:
    CROWD = 8        # a cell with more walls than this splits
    LONG = 32        # a wall that passes through counts for less, if longer than this many cells
    ENDLESS = 1024   # and for nothing beyond this, or bundles of long walls would fill the memory


ctypedef struct TreeBuilder:
    Tree* tree
    Py_ssize_t cell_room
    Py_ssize_t listed_room
    int32_t* stack  # the walls of each cell from the root down to the current one
    Py_ssize_t stack_room


cdef int make_room(void* items, Py_ssize_t* room, Py_ssize_t needed, size_t size) except -1:
    if needed > INT32_MAX or not reserve(<void**>items, room, needed, size):
        raise MemoryError("there are too many walls to index")


cdef bint meets(const WallShape* wall, Vec centre, double half) noexcept nogil:
    """Whether the wall passes through the square."""
    cdef double dx, dy
    if wall.radius > 0:
        dx, dy = fabs(wall.tail.x - centre.x), fabs(wall.tail.y - centre.y)
        half += 1e-14 * wall.radius
        return (hypot(max(dx - half, 0.0), max(dy - half, 0.0))
                <= wall.radius <= hypot(dx + half, dy + half))
    return (min(wall.tail.x, wall.head.x) <= centre.x + half
            and max(wall.tail.x, wall.head.x) >= centre.x - half
            and min(wall.tail.y, wall.head.y) <= centre.y + half
            and max(wall.tail.y, wall.head.y) >= centre.y - half
            and line_meets_square(wall.tail, wall.head, centre, half))


cdef double weight(const WallShape* wall, const Quad* cell) noexcept nogil:
    """How much the wall adds to the crowding of a cell that it meets."""
    cdef double cells_long = wall.length / (2 * cell.half)
    if cells_long <= LONG:
        return 1
    if wall.radius == 0 and (within(cell, wall.tail, 0) or within(cell, wall.head, 0)):
        return 1
    return LONG / cells_long if cells_long <= ENDLESS else 0


cdef int fill(
    TreeBuilder* builder, Py_ssize_t index, int level, Vec origin, Py_ssize_t begin, Py_ssize_t end
) except -1:
    """Finish a cell that has the solids of `origin`, from the walls in stack[begin:end]."""
    cdef Tree* tree = builder.tree
    cdef Quad cell = tree.cells[checked(index, tree.cell_count)]
    cdef Py_ssize_t top = end, k
    cdef const WallShape* wall
    cdef double crowding = 0, half = cell.half / 2
    cdef Quad* child
    PyErr_CheckSignals()
    make_room(&builder.stack, &builder.stack_room, 2 * end - begin, sizeof(int32_t))
    for k in range(begin, end):
        wall = &tree.walls[checked(builder.stack[k], tree.wall_count)]
        cell.solids += entered(wall, origin, cell.centre)
        if meets(wall, cell.centre, cell.half + tree.pad):
            builder.stack[checked(top, builder.stack_room)] = builder.stack[k]
            top += 1
            crowding += weight(wall, &cell)

    if crowding <= CROWD or level == FINEST or half < 8 * tree.pad:
        cell.first, cell.count = tree.listed_count, top - end
        make_room(&tree.listed, &builder.listed_room, tree.listed_count + cell.count,
                  sizeof(int32_t))
        for k in range(end, top):
            tree.listed[checked(tree.listed_count, builder.listed_room)] = builder.stack[k]
            tree.listed_count += 1
        tree.deepest = max(tree.deepest, level)
    else:
        make_room(&tree.cells, &builder.cell_room, tree.cell_count + 4, sizeof(Quad))
        cell.children = tree.cell_count
        tree.cell_count += 4
        for k in range(4):
            child = &tree.cells[checked(cell.children + k, tree.cell_count)]
            child[0] = new_cell(cell.centre.x + (half if k & 1 else -half),
                                cell.centre.y + (half if k & 2 else -half), half, cell.solids)
            fill(builder, cell.children + k, level + 1, cell.centre, end, top)
    tree.cells[index] = cell


cdef Quad new_cell(double x, double y, double half, int solids) noexcept nogil:
    return Quad(centre=vec(x, y), half=half, children=0, solids=solids, first=0, count=0)


cdef void enter(Tree* tree, int32_t index, int level, uint64_t column, uint64_t row) noexcept nogil:
    """Put a cell and all below it into the hash table."""
    cdef int32_t children = tree.cells[checked(index, tree.cell_count)].children
    cdef Bin* slot = slot_for(tree, cell_key(level, column, row))
    cdef int k
    slot.key, slot.cell, slot.leaf = cell_key(level, column, row), index, children == 0
    if children:
        for k in range(4):
            enter(tree, children + k, level + 1, 2 * column + (k & 1), 2 * row + (k >> 1))


cdef int build_tree(Tree* tree, int solids) except -1:
    cdef TreeBuilder builder = TreeBuilder(tree, 0, 0, NULL, 0)
    cdef double half = tree.width / 2, far = 0
    cdef const WallShape* wall
    cdef Py_ssize_t k
    tree.scale = (1 << FINEST) / tree.width
    try:
        make_room(&builder.stack, &builder.stack_room, tree.wall_count, sizeof(int32_t))
        for k in range(tree.wall_count):
            builder.stack[k] = k
            wall = &tree.walls[k]
            far = max(far, fabs(wall.tail.x) + wall.radius, fabs(wall.head.x))
        make_room(&tree.cells, &builder.cell_room, 1, sizeof(Quad))
        tree.cells[0] = new_cell(tree.low.x + half, tree.low.y + half, half, solids)
        tree.cell_count = 1
        fill(&builder, 0, 0, vec(2 * far + 1, tree.low.y), 0, tree.wall_count)
    finally:
        free(builder.stack)
    while (<Py_ssize_t>1 << tree.slot_bits) < 2 * tree.cell_count:
        tree.slot_bits += 1
    tree.slots = <Bin*>calloc(<size_t>1 << tree.slot_bits, sizeof(Bin))
    if tree.slots == NULL:
        raise MemoryError("there are too many walls to index")
    enter(tree, 0, 0, 0, 0)


cdef void free_tree(Tree* tree) noexcept:
    free(tree.walls)
    free(tree.cells)
    free(tree.listed)
    free(tree.slots)
