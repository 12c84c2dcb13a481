# The cells that cover a box, and which of them a query must visit. Arithmetic only, no storage.
#
# Exactness rests on one fact: cell_along() never decreases as the coordinate grows. So a range of
# coordinates, widened by more than any rounding error, gives a range of cells that misses nothing.
from libc.math cimport fabs
from libc.stdint cimport int64_t

from swarmcore.spaces.box cimport Box


# A cell's key is (z * cells[1] + y) * cells[0] + x. "Cell order" is the order of keys.
ctypedef struct Tiling:
    Box box           # what is covered
    int64_t cells[3]  # along each axis; 1 along the third in 2-D
    double scale[3]   # cells in a unit of length
    double slack[3]   # exceeds the rounding error of any sum of coordinates in the box

# Cells [first, stop) and [resume, end) along one axis. The second part is empty, with
# stop == resume == end, unless the span crosses the seam of a wrapped box.
ctypedef struct Span:
    int64_t first
    int64_t stop
    int64_t resume
    int64_t end
    double shift[2]  # for each part, what to subtract from a plain offset to get the shortest

# A block of cells.
ctypedef struct Region:
    Span along[3]  # by axis
    bint folds     # it goes all the way round, so shifts do not apply: use shorter_way()


cdef inline void tile(Tiling* tiling, const Box* box, double reach) noexcept nogil:
    """Choose as many cells as fit, each at least `reach` wide, while keys stay within 60 bits."""
    cdef int axis
    cdef double fit, most = 1 << (60 // box.dims)
    tiling.box = box[0]
    tiling.cells[2] = 1
    for axis in range(box.dims):
        # The last term covers offsets whose squares underflow.
        tiling.slack[axis] = 2e-15 * (fabs(box.low[axis]) + box.size[axis]) + 2e-154
        fit = box.size[axis] / max(reach, tiling.slack[axis])
        tiling.cells[axis] = <int64_t>min(fit, most) if fit >= 1 else 1
        tiling.scale[axis] = tiling.cells[axis] / box.size[axis]


cdef inline int64_t cell_along(const Tiling* tiling, int axis, double at) noexcept nogil:
    """Anything outside the box, NaN included, gets a cell at its edge."""
    cdef double cell = (at - tiling.box.low[axis]) * tiling.scale[axis]
    cdef double last = tiling.cells[axis] - 1
    cell = cell if cell > 0 else 0
    return <int64_t>(cell if cell < last else last)


cdef inline int64_t key_of(const Tiling* tiling, const double* point) noexcept nogil:
    cdef int64_t line = cell_along(tiling, 1, point[1])
    if tiling.box.dims == 3:
        line += cell_along(tiling, 2, point[2]) * tiling.cells[1]
    return line * tiling.cells[0] + cell_along(tiling, 0, point[0])


cdef inline void plain_span(Span* span, int64_t first, int64_t end) noexcept nogil:
    span.first = first
    span.stop = span.resume = span.end = end
    span.shift[0] = span.shift[1] = 0


cdef inline bint span_between(
    const Tiling* tiling, int axis, double low, double high, bint crosses, Span* span
) noexcept nogil:
    """Cover `low` to `high`, through the seam if it `crosses`. True if the two ends then meet."""
    cdef int64_t first = cell_along(tiling, axis, low), end = cell_along(tiling, axis, high) + 1
    if not crosses:
        plain_span(span, first, end)
        return False
    plain_span(span, 0, tiling.cells[axis])
    if end > first:
        return True
    span.stop, span.resume = end, first
    return False


cdef inline bint span_around(
    const Tiling* tiling, int axis, double low, double high, double radius, Span* span
) noexcept nogil:
    """Cover all within `radius` of `low` to `high`. True if that goes all the way round."""
    cdef double size = tiling.box.size[axis]
    cdef bint folds
    radius = radius * (1 + 2e-15) + tiling.slack[axis]
    low -= radius
    high += radius
    if tiling.box.wraps_along[axis]:
        if not high - low < size:
            plain_span(span, 0, tiling.cells[axis])
            return True
        if low < tiling.box.low[axis]:
            folds = span_between(tiling, axis, low + size, high, True, span)
            span.shift[1] = size
            return folds
        if high >= tiling.box.low[axis] + size:
            folds = span_between(tiling, axis, low, high - size, True, span)
            span.shift[0] = -size
            return folds
    return span_between(tiling, axis, low, high, False, span)


cdef inline void window_around(
    const Tiling* tiling, const double* low, const double* high, double radius, Region* window
) noexcept nogil:
    """Cover all within `radius` of the block with these corners. The radius is not negative."""
    window.folds = span_around(tiling, 0, low[0], high[0], radius, &window.along[0])
    window.folds |= span_around(tiling, 1, low[1], high[1], radius, &window.along[1])
    if tiling.box.dims == 3:
        window.folds |= span_around(tiling, 2, low[2], high[2], radius, &window.along[2])
    else:
        plain_span(&window.along[2], 0, 1)


cdef inline int64_t next_cell(const Span* span, int64_t cell) noexcept nogil:
    return span.resume if cell + 1 == span.stop else cell + 1


cdef inline int64_t cells_in(const Region* window) noexcept nogil:
    cdef int axis
    cdef int64_t cells = 1
    cdef const Span* span
    for axis in range(3):
        span = &window.along[axis]
        cells *= span.stop - span.first + span.end - span.resume
    return cells
