"""Searches of a cell list that answer with sorted ids, and count what they cost."""

from libc.math cimport hypot, sqrt
from libc.stdlib cimport qsort

from swarmcore.kernel.buffer cimport checked, reserve
from swarmcore.spaces.box cimport Box, shortest_offset, wrap_point
from swarmcore.spaces.index.cell_table cimport CellTable, Visit, point_in, sweeps, walk
from swarmcore.spaces.index.tiling cimport Region, cells_in, plain_span, span_between, window_around


ctypedef struct PointSearch:
    const CellTable* table
    const int64_t* ids
    Matches* matches
    const double* centre  # of a ball
    double limit          # its squared radius
    bint ranks            # whether its matches keep their distances
    double low[3]         # of a block
    double high[3]


cdef inline bint keep(PointSearch* search, Py_ssize_t slot, double d2) noexcept nogil:
    cdef Matches* matches = search.matches
    if not reserve(<void**>&matches.at, &matches.room, matches.count + 1, sizeof(Match)):
        return False
    matches.at[checked(matches.count, matches.room)] = Match(
        d2, search.ids[search.table.rows[slot]]
    )
    matches.count += 1
    return True


cdef bint test_ball(
    void* job, Py_ssize_t begin, Py_ssize_t end, const double* shift
) noexcept nogil:
    cdef PointSearch* search = <PointSearch*>job
    cdef Py_ssize_t slot
    cdef double d2
    cdef double d[3]
    search.matches.points += end - begin
    for slot in range(begin, end):
        shortest_offset(&search.table.tiling.box, search.centre, point_in(search.table, slot), d)
        d2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2]
        if d2 <= search.limit and not keep(search, slot, d2 if search.ranks else 0):
            return False
    return True


cdef bint test_block(
    void* job, Py_ssize_t begin, Py_ssize_t end, const double* shift
) noexcept nogil:
    cdef PointSearch* search = <PointSearch*>job
    cdef Py_ssize_t slot
    cdef int axis
    cdef bint inside, above, below
    search.matches.points += end - begin
    for slot in range(begin, end):
        inside = True
        for axis in range(search.table.tiling.box.dims):
            above = point_in(search.table, slot)[axis] >= search.low[axis]
            below = point_in(search.table, slot)[axis] <= search.high[axis]
            inside &= (above | below) if search.low[axis] > search.high[axis] else (above & below)
        if inside and not keep(search, slot, 0):
            return False
    return True


cdef int look(PointSearch* search, const Region* window, Visit test) except -1:
    cdef const CellTable* table = search.table
    search.matches.count = 0
    search.matches.cells += table.buckets if sweeps(table, window) else cells_in(window)
    if not walk(table, window, 0, test, search):
        raise MemoryError("no memory for the result of a search")


cdef int look_around(PointSearch* search, double radius) except -1:
    cdef Region window
    window_around(&search.table.tiling, search.centre, search.centre, radius, &window)
    search.limit = radius * radius
    search.matches.radius = radius
    return look(search, &window, test_ball)


cdef int by_distance_and_id(const void* one, const void* other) noexcept nogil:
    cdef const Match* a = <const Match*>one
    cdef const Match* b = <const Match*>other
    return (a.d2 > b.d2) - (a.d2 < b.d2) if a.d2 != b.d2 else (a.id > b.id) - (a.id < b.id)


cdef void rank(Matches* matches) noexcept nogil:
    if matches.count > 1:
        qsort(matches.at, matches.count, sizeof(Match), by_distance_and_id)


cdef int find_within(CellList cells, const int64_t* ids, const double* centre, double radius,
                     Matches* matches) except -1:
    cdef PointSearch search
    search.table, search.ids, search.matches = &cells.table, ids, matches
    search.centre, search.ranks = centre, False
    look_around(&search, radius)
    rank(matches)


cdef int find_nearest(CellList cells, const int64_t* ids, const double* centre, Py_ssize_t k,
                      double within, Matches* matches) except -1:
    """Look one cell into the box, then twice as deep each time, until there are enough."""
    cdef const Box* box = &cells.box
    cdef PointSearch search
    cdef double beyond, gap = 0, diagonal = 0, depth = 0
    cdef int axis
    search.table, search.ids, search.matches = &cells.table, ids, matches
    search.centre, search.ranks = centre, True
    for axis in range(box.dims):
        beyond = centre[axis] - box.low[axis]
        gap = hypot(gap, max(0.0, -beyond, beyond - box.size[axis]))
        diagonal = hypot(diagonal, box.size[axis])
        depth = max(depth, 1 / cells.table.tiling.scale[axis])
    k = min(k, cells.table.count)
    while k > 0:
        look_around(&search, min(gap + depth, within) if depth < diagonal else within)
        if matches.count >= k or matches.radius == within:
            break
        depth *= 2
    rank(matches)
    if matches.count >= k > 0:
        matches.count = k
        matches.radius = sqrt(matches.at[k - 1].d2)


cdef int find_in_block(CellList cells, const int64_t* ids, const double* low, const double* high,
                       Matches* matches) except -1:
    cdef const Box* box = &cells.box
    cdef PointSearch search
    cdef Region window
    cdef int axis
    cdef bint crosses
    search.table, search.ids, search.matches = &cells.table, ids, matches
    for axis in range(box.dims):
        search.low[axis], search.high[axis] = low[axis], high[axis]
    wrap_point(box, search.low)
    wrap_point(box, search.high)
    plain_span(&window.along[2], 0, 1)
    for axis in range(box.dims):
        if box.wraps_along[axis] and high[axis] - low[axis] >= box.size[axis]:
            search.low[axis], search.high[axis] = box.low[axis], box.low[axis] + box.size[axis]
        crosses = search.low[axis] > search.high[axis]
        span_between(
            &cells.table.tiling, axis, search.low[axis], search.high[axis], crosses,
            &window.along[axis],
        )
        matches.radius = max(
            matches.radius, (search.high[axis] - search.low[axis] + crosses * box.size[axis]) / 2
        )
    look(&search, &window, test_block)
    rank(matches)
