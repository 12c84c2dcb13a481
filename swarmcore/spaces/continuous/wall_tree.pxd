from libc.math cimport fabs
from libc.stdint cimport int32_t, uint64_t

from swarmcore.kernel.buffer cimport checked
from swarmcore.spaces.continuous.wall cimport Vec, WallShape

cdef enum:
    FINEST = 30  # the deepest level; a place is a column and a row of that level


# A square of the quadtree.
ctypedef struct Quad:
    Vec centre
    double half         # of its side
    int32_t children    # the first of four: bit 0 is east, bit 1 north. 0 in a leaf
    int32_t solids      # how many obstacles cover the centre; being outside the plan counts as one
    int32_t first       # a leaf's walls are listed[first : first + count]
    int32_t count

# An entry of the hash table that finds a cell without descending to it.
ctypedef struct Bin:
    uint64_t key        # from cell_key(); 0 if the slot is free
    int32_t cell
    bint leaf           # saves a look at the cell

ctypedef struct Tree:
    WallShape* walls    # set by the owner, like the next four; freed with the tree
    Py_ssize_t wall_count
    Vec low             # the root's corner
    double width        # the root's side
    double pad          # a leaf lists the walls this close to it too, which outweighs all rounding
    Quad* cells         # the root is the first
    Py_ssize_t cell_count
    int32_t* listed     # indices of walls, leaf after leaf
    Py_ssize_t listed_count
    Bin* slots          # open addressing, at most half full
    int slot_bits       # there are 2 ** slot_bits
    int deepest         # the level of the smallest leaf
    double scale        # columns of the finest level in a unit of length


# Build the cells. `solids` is the count far away from all walls: 1 with a plan, else 0.
cdef int build_tree(Tree* tree, int solids) except -1
cdef void free_tree(Tree* tree) noexcept


cdef inline uint64_t cell_key(int level, uint64_t column, uint64_t row) noexcept nogil:
    return ((<uint64_t>1 << level | column) << level) | row


cdef inline Bin* slot_for(const Tree* tree, uint64_t key) noexcept nogil:
    """The slot that has the key, or the free one where it would go."""
    cdef uint64_t at = key * 0x9E3779B97F4A7C15ULL
    cdef uint64_t size = <uint64_t>1 << tree.slot_bits
    at = ((at ^ (at >> 32)) * 0x9E3779B97F4A7C15ULL) >> (64 - tree.slot_bits)
    while tree.slots[checked(at, size)].key != key and tree.slots[at].key != 0:
        at = (at + 1) & (size - 1)
    return &tree.slots[at]


cdef inline int32_t place(const Tree* tree, double from_low) noexcept nogil:
    """The column or row, at the finest level, of a distance from the root's corner."""
    cdef double index = from_low * tree.scale
    return <int32_t>min(index, (1 << FINEST) - 1.0) if index > 0 else 0


cdef inline const Quad* cell_at(
    const Tree* tree, int32_t column, int32_t row, int level
) noexcept nogil:
    """The cell of that level at a place, or the leaf above it. At most five look-ups."""
    cdef int known = 0, middle
    cdef int32_t cell = 0
    cdef const Bin* slot
    level = min(level, tree.deepest)
    while known < level:
        middle = (known + level + 1) >> 1
        slot = slot_for(
            tree, cell_key(middle, column >> (FINEST - middle), row >> (FINEST - middle))
        )
        if slot.key == 0:
            level = middle - 1
        else:
            known, cell = middle, slot.cell
            if slot.leaf:
                break
    return &tree.cells[checked(cell, tree.cell_count)]


cdef inline const Quad* leaf_at(const Tree* tree, Vec point) noexcept nogil:
    return cell_at(tree, place(tree, point.x - tree.low.x), place(tree, point.y - tree.low.y),
                   FINEST)


cdef inline int cells_over(const Tree* tree, Vec a, Vec b, const Quad** found) noexcept nogil:
    """Up to four small cells that cover the rectangle with corners a and b, from a's end on."""
    cdef int32_t[2] columns = [place(tree, a.x - tree.low.x), place(tree, b.x - tree.low.x)]
    cdef int32_t[2] rows = [place(tree, a.y - tree.low.y), place(tree, b.y - tree.low.y)]
    cdef int32_t span = max(abs(<int>(columns[1] - columns[0])), abs(<int>(rows[1] - rows[0])))
    cdef int shift = FINEST - tree.deepest, count = 0, corner, k
    cdef int32_t column, row
    cdef Vec middle
    while span >> shift:
        shift += 1
    cdef double width = (1 << shift) / tree.scale
    for corner in range(4):
        column, row = columns[corner & 1], rows[corner >> 1]
        middle.x = tree.low.x + ((column >> shift) + 0.5) * width
        middle.y = tree.low.y + ((row >> shift) + 0.5) * width
        for k in range(count):
            if within(found[k], middle, 0):
                break
        else:
            found[count] = cell_at(tree, column, row, FINEST - shift)
            count += 1
    return count


cdef inline const Quad* child_of(const Tree* tree, const Quad* cell, int quarter) noexcept nogil:
    return &tree.cells[checked(cell.children + quarter, tree.cell_count)]


cdef inline const WallShape* wall_of(const Tree* tree, const Quad* leaf, int32_t k) noexcept nogil:
    return &tree.walls[
        checked(tree.listed[checked(leaf.first + k, tree.listed_count)], tree.wall_count)
    ]


cdef inline bint within(const Quad* cell, Vec point, double margin) noexcept nogil:
    """Whether the point is in the cell, and at least `margin` from its sides."""
    return max(fabs(point.x - cell.centre.x), fabs(point.y - cell.centre.y)) <= cell.half - margin
