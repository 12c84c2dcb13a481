"""All pairs of points within a radius.

The points are sorted into cells just wider than the radius. Each cell then meets itself and the
neighbours that come after it in cell order, which tests every pair once. The answer is often far
larger than the points, so a sample sizes it first: it is then written in place, and one that cannot
fit is refused before it fills the memory.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fmax, fmin
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

from swarmcore.kernel.buffer cimport checked
from swarmcore.spaces.box cimport shorter_way
from swarmcore.spaces.cell_list cimport CellList, Hits
from swarmcore.spaces.index.cell_table cimport (
    CellTable, bucket_of, end_of_cell, key_in, point_in, walk,
)
from swarmcore.spaces.index.tiling cimport Region, window_around

import numpy

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import total_memory

cdef enum:
    SAMPLES = 256
    GROUP = 32  # the most points of a cell that search at once, so that Ctrl-C is never far off

ctypedef struct PairSearch:
    const CellTable* table
    int64_t* ids        # by slot
    double limit        # the squared radius
    Py_ssize_t cell     # the first slot of the cell that is searching
    Py_ssize_t begin    # the slots of that cell that are searching now
    Py_ssize_t end
    int64_t* pairs      # two ids each
    Py_ssize_t count    # of pairs
    Py_ssize_t room
    bint full           # the search stopped for lack of room


cdef inline bint meet(
    PairSearch* search, Py_ssize_t begin, Py_ssize_t end, int dims, bint folds
) noexcept nogil:
    """Pair the searching points with some slots. Constant `dims` and `folds` specialise it."""
    cdef const double* period = &search.table.tiling.box.period[0]
    cdef const double* points = search.table.points
    cdef const int64_t* ids = search.ids
    cdef int64_t* pairs = search.pairs
    cdef Py_ssize_t one, other, count = search.count
    cdef double x, y, z, dx, dy, dz, d2, limit = search.limit
    cdef int64_t own, met
    cdef bint own_cell = begin == search.cell
    for one in range(search.begin, search.end):
        if count + end - begin > search.room:
            search.full = True
            return False
        x, y, z = points[one * dims], points[one * dims + 1], points[one * dims + dims - 1]
        own = ids[one]
        for other in range(one + 1 if own_cell else begin, end):
            dx, dy = points[other * dims] - x, points[other * dims + 1] - y
            if folds:
                dx, dy = shorter_way(dx, period[0]), shorter_way(dy, period[1])
            d2 = dx * dx + dy * dy
            if dims == 3:
                dz = points[other * dims + 2] - z
                if folds:
                    dz = shorter_way(dz, period[2])
                d2 += dz * dz
            # Write every pair and keep only the near ones, as a branch could not be predicted.
            met = ids[checked(other, search.table.slots)]
            pairs[2 * checked(count, search.room)] = min(own, met)
            pairs[2 * count + 1] = max(own, met)
            count += d2 <= limit
    search.count = count
    return True


cdef inline bint meet_2d(
    void* search, Py_ssize_t begin, Py_ssize_t end, const double* shift
) noexcept nogil:
    return meet(<PairSearch*>search, begin, end, 2, False)


cdef bint meet_3d(
    void* search, Py_ssize_t begin, Py_ssize_t end, const double* shift
) noexcept nogil:
    return meet(<PairSearch*>search, begin, end, 3, False)


cdef bint meet_folded(
    void* search, Py_ssize_t begin, Py_ssize_t end, const double* shift
) noexcept nogil:
    return meet(<PairSearch*>search, begin, end, (<PairSearch*>search).table.tiling.box.dims, True)


cdef inline bint search_around(PairSearch* search, int64_t key, double radius) noexcept nogil:
    cdef const CellTable* table = search.table
    cdef const double* point
    cdef double[3] low, high
    cdef Region window
    cdef Py_ssize_t slot
    cdef int axis, dims = table.tiling.box.dims
    for axis in range(dims):
        low[axis] = high[axis] = point_in(table, search.begin)[axis]
    for slot in range(search.begin + 1, search.end):
        point = point_in(table, slot)
        for axis in range(dims):
            low[axis], high[axis] = fmin(low[axis], point[axis]), fmax(high[axis], point[axis])
    window_around(&table.tiling, low, high, radius, &window)
    for axis in range(dims):
        window.folds |= window.along[axis].resume < window.along[axis].end
    if window.folds or dims == 3:
        return walk(table, &window, key, meet_folded if window.folds else meet_3d, search)
    return walk(table, &window, key, meet_2d, search)


cdef Py_ssize_t estimate(CellList cells, double radius) except -1:
    """About how many pairs there are."""
    cdef Py_ssize_t sample, slot, count = cells.table.count
    cdef Py_ssize_t samples = min(count // 16 + 1, <Py_ssize_t>SAMPLES)
    cdef double pairs = 0, most = total_memory() / 16
    cdef Hits hits = Hits(NULL, 0, 0)
    try:
        for sample in range(samples):
            slot = (2 * sample + 1) * count // (2 * samples)
            hits.count = 0
            if not cells.gather(point_in(&cells.table, slot), radius, -1, 0, &hits):
                raise MemoryError("no memory to search for pairs")
            pairs += (hits.count - 1) * 0.5 * count / samples
            if pairs > most:
                raise InputError(
                    f"a radius of {radius} joins more than {most:.2g} pairs, which is more than "
                    "the memory can hold; use a smaller radius, or within() for each point"
                )
    finally:
        free(hits.at)
    return <Py_ssize_t>pairs


cdef object search_all(PairSearch* search, double radius, Py_ssize_t room):
    cdef const CellTable* table = search.table
    cdef Py_ssize_t found, cell_end = 0, unchecked = 0
    cdef int64_t key = 0
    cdef int64_t[:, ::1] view = numpy.empty((room, 2), numpy.int64)
    pairs = view.base
    search.pairs, search.room = &view[0, 0], room
    while search.end < table.count:
        search.begin = search.end
        if search.begin == cell_end:
            search.cell, key = search.begin, key_in(table, search.begin)
            cell_end = table.stop[bucket_of(table, key)]
            if table.hashed:
                cell_end = end_of_cell(table, key, search.begin + 1, cell_end)
        search.end = min(cell_end, search.begin + GROUP)
        found = search.count
        while not search_around(search, key, radius):
            if not search.full:
                raise MemoryError("no memory to search for pairs")
            search.count, search.full = found, False
            search.room += search.room // 2
            view = numpy.empty((search.room, 2), numpy.int64)
            view.base[:found] = pairs[:found]
            pairs, search.pairs = view.base, &view[0, 0]
        unchecked += 16 + search.count - found
        if unchecked > 1 << 18:
            unchecked = 0
            PyErr_CheckSignals()
    view = None
    pairs.resize((search.count, 2), refcheck=False)
    return pairs


cdef object find_pairs(const Box* box, const Points* points, double radius):
    cdef CellList cells = CellList()
    cdef PairSearch search = PairSearch(
        &cells.table, NULL, radius * radius, 0, 0, 0, NULL, 0, 0, False
    )
    cdef Py_ssize_t slot, count, room = 16
    cells.box = box[0]
    cells.build(points, radius, None)
    count = cells.table.count
    search.ids = <int64_t*>malloc(count * sizeof(int64_t) + 1)
    if search.ids == NULL:
        raise MemoryError("no memory to search for pairs")
    try:
        for slot in range(count):
            search.ids[slot] = points.ids[cells.table.rows[slot]]
        if count > 0:
            room += estimate(cells, radius) * 9 // 8 + count
        return search_all(&search, radius, room)
    finally:
        free(search.ids)
