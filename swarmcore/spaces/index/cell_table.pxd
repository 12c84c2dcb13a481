# How a cell list stores its points, and how to walk the ones in a window of cells.
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from swarmcore.kernel.buffer cimport checked
from swarmcore.spaces.index.tiling cimport Span, Tiling, Region, cells_in, key_of, next_cell


# Points lie in slots. A bucket is a run of slots, sorted by (cell, id).
ctypedef struct CellTable:
    Tiling tiling       # the cells
    bint hashed         # cells share buckets; otherwise a cell's key is its bucket
    bint packed         # buckets follow each other without gaps, from slot 0
    int hash_bits       # if hashed, there are 2 ** hash_bits buckets
    Py_ssize_t buckets  # how many; 0 before a build, or after one that failed
    Py_ssize_t count    # of points
    Py_ssize_t slots    # in use, gaps included
    uint32_t* start     # by bucket: its first slot
    uint32_t* stop      # by bucket: just past its last point; `start + 1` while packed
    double* points      # by slot: `dims` coordinates
    int32_t* rows       # by slot: the owner's row

# Takes slots [begin, end), and the Span.shift of their cells by axis. False ends the walk.
ctypedef bint (*Visit)(
    void* job, Py_ssize_t begin, Py_ssize_t end, const double* shift
) noexcept nogil


# For a hashed table: walk_line(), and walk() where it sweeps().
cdef bint walk_hashed_line(
    const CellTable* table, int64_t first, int64_t end, const double* shift, Visit visit, void* job
) noexcept nogil
cdef bint sweep(
    const CellTable* table, const Region* window, int64_t from_key, Visit visit, void* job
) noexcept nogil


cdef inline double* point_in(const CellTable* table, Py_ssize_t slot) noexcept nogil:
    return table.points + checked(slot, table.slots) * table.tiling.box.dims


cdef inline int64_t key_in(const CellTable* table, Py_ssize_t slot) noexcept nogil:
    return key_of(&table.tiling, point_in(table, slot))


cdef inline Py_ssize_t bucket_of(const CellTable* table, int64_t key) noexcept nogil:
    if not table.hashed:
        return checked(key, table.buckets)
    # Cut the keys into pieces as long as the table, and turn each piece by a random amount. Cells
    # then keep their distances in memory, so queries in bucket order read it in a few streams.
    cdef uint64_t mixed = <uint64_t>(key >> table.hash_bits) * 0x9E3779B97F4A7C15ULL
    mixed = (mixed ^ (mixed >> 32)) * 0x9E3779B97F4A7C15ULL
    return ((mixed >> 32) + key) & (table.buckets - 1)


cdef inline bint walk_line(
    const CellTable* table, int64_t first, int64_t end, const double* shift, Visit visit, void* job
) noexcept nogil:
    cdef int64_t key
    if table.hashed:
        return walk_hashed_line(table, first, end, shift, visit, job)
    if table.packed:
        return first >= end or visit(
            job, table.start[first], table.start[checked(end, table.buckets + 1)], shift
        )
    for key in range(first, end):
        if not visit(job, table.start[checked(key, table.buckets)], table.stop[key], shift):
            return False
    return True


cdef inline bint walk(
    const CellTable* table, const Region* window, int64_t from_key, Visit visit, void* job
) noexcept nogil:
    """Visit the points of the window's cells, from `from_key` on, in (cell, id) order.

    False if a visit said so, or if memory ran out. The table must have been built.
    """
    cdef const Span* xs = &window.along[0]
    cdef const Span* ys = &window.along[1]
    cdef const Span* zs = &window.along[2]
    cdef int64_t line, y, z = zs.first
    cdef double shift[3]
    if sweeps(table, window):
        return sweep(table, window, from_key, visit, job)
    while z < zs.end:
        shift[2] = zs.shift[z >= zs.resume]
        y = ys.first
        while y < ys.end:
            shift[1] = ys.shift[y >= ys.resume]
            shift[0] = xs.shift[0]
            line = (z * table.tiling.cells[1] + y) * table.tiling.cells[0]
            if not walk_line(
                table, max(line + xs.first, from_key), line + xs.stop, shift, visit, job
            ):
                return False
            if xs.resume < xs.end:
                shift[0] = xs.shift[1]
                if not walk_line(
                    table, max(line + xs.resume, from_key), line + xs.end, shift, visit, job
                ):
                    return False
            y = next_cell(ys, y)
        z = next_cell(zs, z)
    return True


cdef inline bint sweeps(const CellTable* table, const Region* window) noexcept nogil:
    """Whether a walk goes through all the points, as that is less work than its cells."""
    return table.hashed and cells_in(window) > table.buckets + 27


cdef inline Py_ssize_t end_of_cell(
    const CellTable* table, int64_t key, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    """The first of slots [begin, end) of one bucket that is in a cell beyond `key`, or `end`."""
    cdef Py_ssize_t middle
    if begin == end or key_in(table, end - 1) <= key:
        return end
    end -= 1
    while begin < end:
        middle = (begin + end - 1) >> 1
        if key_in(table, middle) <= key:
            begin = middle + 1
        else:
            end = middle
    return begin
