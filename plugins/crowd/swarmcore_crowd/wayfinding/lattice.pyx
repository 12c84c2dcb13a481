"""A lattice over a plan, on which travel times are found.

Arrays by node start as zeros and are written only near barriers or people, so the system gives
them memory only there.
"""

cimport cython
from libc.math cimport floor, sqrt

from swarmcore.model.table cimport address

import mmap

import numpy as np

SPACING = 0.4  # m; a line of linked nodes then leads through every gap that a person can pass
MAX_NODES = 2**26  # the spacing is wider if there would be more
MARGIN = 7.618  # nodes beyond the plan; not whole, so that walls at round numbers miss the nodes

# The six links of a square: the corner where each starts, and its direction.
cdef int[6] LINK_X = [0, 0, 0, 1, 1, 0], LINK_Y = [0, 0, 0, 0, 0, 1], LINK_WAY = [0, 1, 2, 2, 3, 0]
cdef int[8] WAY_X = [1, 1, 0, -1, -1, -1, 0, 1], WAY_Y = [0, 1, 1, 1, 0, -1, -1, -1]


cdef inline bint blocks(const double* barrier, double ax, double ay, double bx,
                        double by) noexcept nogil:
    """Whether the line from a to b touches a barrier."""
    cdef double ex = barrier[2] - barrier[0], ey = barrier[3] - barrier[1]
    return (
        (ex * (ay - barrier[1]) - ey * (ax - barrier[0]))
        * (ex * (by - barrier[1]) - ey * (bx - barrier[0])) <= 0
        and ((bx - ax) * (barrier[1] - ay) - (by - ay) * (barrier[0] - ax))
        * ((bx - ax) * (barrier[3] - ay) - (by - ay) * (barrier[2] - ax)) <= 0
    )


@cython.final
cdef class Lattice:
    """`barriers` has rows (ax, ay, bx, by) within `bounds`: walls, and gaps too narrow to pass."""

    def __cinit__(self, bounds, barriers):
        left, bottom, right, top = bounds
        self.spacing = max(
            SPACING,
            sqrt((right - left) * (top - bottom) / MAX_NODES),
            16 * (right - left + top - bottom) / MAX_NODES,
        )
        self.left, self.bottom = left - MARGIN * self.spacing, bottom - MARGIN * self.spacing
        self.columns = int((right - left) / self.spacing + 2 * MARGIN) + 2
        self.rows = int((top - bottom) / self.spacing + 2 * MARGIN) + 2
        for way in range(8):
            self.steps[way] = WAY_X[way] + WAY_Y[way] * self.columns
        scaled = np.ascontiguousarray((barriers - [self.left, self.bottom] * 2) / self.spacing)
        cut, starts = self.zeros(np.uint8), self.zeros(np.int32)
        self.cut, self.barriers = <uint8_t*>address(cut), <double*>address(scaled)
        squares, numbers = np.array(cut_links(self, len(scaled)), np.int32).reshape(-1, 2).T
        order = np.argsort(squares, kind="stable")
        touched, first = np.unique(squares[order], return_index=True)
        entries = np.insert(numbers[order], [*first, len(order)], -1)
        starts[touched] = first + 1 + np.arange(len(first))
        self.memory = cut, starts, entries, scaled
        self.starts, self.entries = <int32_t*>address(starts), <int32_t*>address(entries)

    def __len__(self):
        return self.columns * self.rows

    def zeros(self, dtype):
        """An array by node. NumPy's own would ask for huge pages, which one write fills."""
        size = len(self) * np.dtype(dtype).itemsize
        return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype)

    def nodes_near(self, const double[:, :] points not None):
        """For each point, the nearest node that it sees, or -1."""
        cdef int32_t[::1] found = np.empty(points.shape[0], np.int32)
        cdef int32_t[4] nodes
        cdef double[4] weights
        cdef Py_ssize_t k
        for k in range(points.shape[0]):
            found[k] = nodes[0] if self.corners(points[k, 0], points[k, 1], nodes, weights) else -1
        return np.asarray(found)

    def nodes_within(self, bounds):
        """The nodes in a box (left, bottom, right, top), and their places."""
        low, high = (np.reshape(bounds, (2, 2)) - (self.left, self.bottom)) / self.spacing
        last = self.columns - 1, self.rows - 1
        low, high = np.clip(np.ceil(low), 1, last), np.clip(np.ceil(high), 1, last)
        x, y = (each.ravel() for each in np.mgrid[low[0]:high[0], low[1]:high[1]])
        places = np.column_stack([x, y]) * self.spacing + (self.left, self.bottom)
        return (x + y * self.columns).astype(np.int32), places

    cdef int corners(self, double x, double y, int32_t* nodes, double* weights) noexcept nogil:
        x, y = (x - self.left) / self.spacing, (y - self.bottom) / self.spacing
        if not (4 <= x < self.columns - 5 and 4 <= y < self.rows - 5):
            return 0
        cdef int32_t column = <int32_t>x, row = <int32_t>y, square = row * self.columns + column
        cdef const int32_t* entry
        cdef int k, right, above, count = 0
        cdef int nearest = (x - column > 0.5) + 2 * (y - row > 0.5)
        for k in range(4):
            right, above = (k ^ nearest) & 1, (k ^ nearest) >> 1
            entry = self.entries + self.starts[square]
            while entry[0] >= 0 and not blocks(
                self.barriers + 4 * entry[0], x, y, column + right, row + above
            ):
                entry += 1
            if entry[0] < 0:
                nodes[count] = square + right + above * self.columns
                weights[count] = ((x - column if right else column + 1 - x)
                                  * (y - row if above else row + 1 - y))
                count += 1
        return count


cdef list cut_links(Lattice lattice, Py_ssize_t count):
    """Cut the links that the barriers touch. Returns a pair for each square and barrier in it."""
    cdef const double* barrier
    cdef double left, right, slope, low, high, slack = 1e-6
    cdef int32_t column, row
    cdef Py_ssize_t number
    cdef list pairs = []
    for number in range(count):
        barrier = lattice.barriers + 4 * number
        left, right = min(barrier[0], barrier[2]), max(barrier[0], barrier[2])
        for column in range(<int32_t>floor(left - slack), <int32_t>floor(right + slack) + 1):
            low, high = barrier[1], barrier[3]
            if right - left > 1e-3:
                slope = (barrier[3] - barrier[1]) / (barrier[2] - barrier[0])
                low = barrier[1] + slope * (min(max(column - slack, left), right) - barrier[0])
                high = barrier[1] + slope * (max(min(column + 1 + slack, right), left) - barrier[0])
            low, high = min(low, high) - slack, max(low, high) + slack
            for row in range(<int32_t>floor(low), <int32_t>floor(high) + 1):
                cut_square(lattice, barrier, column, row)
                pairs.append((row * lattice.columns + column, number))
    return pairs


cdef void cut_square(Lattice lattice, const double* barrier, int32_t column, int32_t row) noexcept:
    cdef int32_t x, y, node
    cdef int k, way
    for k in range(6):
        x, y, way = column + LINK_X[k], row + LINK_Y[k], LINK_WAY[k]
        if blocks(barrier, x, y, x + WAY_X[way], y + WAY_Y[way]):
            node = y * lattice.columns + x
            lattice.cut[node] |= 1 << way
            lattice.cut[node + lattice.steps[way]] |= 1 << (way ^ 4)
