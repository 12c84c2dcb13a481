"""Walk a hashed table in cell order, although its buckets are in no order.

A small window looks its cells up one by one. A large one could hold 2^60 cells, so it sweeps the
buckets for the cells that have points, and sorts those.
"""

from libc.stdlib cimport free, qsort

from swarmcore.kernel.buffer cimport reserve


# The slots of one cell.
ctypedef struct Run:
    int64_t key
    uint32_t begin
    uint32_t end


cdef bint walk_hashed(
    const Table* table, const Window* window, int64_t from_key, Visit visit, void* job
) noexcept nogil:
    cdef const Span* xs = &window.along[0]
    cdef const Span* ys = &window.along[1]
    cdef const Span* zs = &window.along[2]
    cdef int64_t line, x, y, z = zs.first
    cdef double shift[3]
    if sweeps(table, window):
        return sweep(table, window, from_key, visit, job)
    while z < zs.end:
        shift[2] = zs.shift[z >= zs.resume]
        y = ys.first
        while y < ys.end:
            shift[1] = ys.shift[y >= ys.resume]
            line = (z * table.tiling.cells[1] + y) * table.tiling.cells[0]
            x = xs.first
            while x < xs.end:
                shift[0] = xs.shift[x >= xs.resume]
                if line + x >= from_key and not visit_cell(table, line + x, shift, visit, job):
                    return False
                x = next_cell(xs, x)
            y = next_cell(ys, y)
        z = next_cell(zs, z)
    return True


cdef inline bint visit_cell(
    const Table* table, int64_t key, const double* shift, Visit visit, void* job
) noexcept nogil:
    cdef Py_ssize_t bucket = bucket_of(table, key)
    cdef Py_ssize_t begin = table.start[bucket], end = table.stop[bucket]
    if begin == end:
        return True
    begin = end_of_cell(table, key - 1, begin, end)
    end = end_of_cell(table, key, begin, end)
    return begin == end or visit(job, begin, end, shift)


cdef bint sweep(
    const Table* table, const Window* window, int64_t from_key, Visit visit, void* job
) noexcept nogil:
    cdef Run* runs = NULL
    cdef Py_ssize_t bucket, begin, end, index, count = 0, room = 0
    cdef int64_t key
    cdef double shift[3]
    cdef bint going = True
    for bucket in range(table.buckets):
        end = table.start[bucket]
        while end < table.stop[bucket]:
            begin = end
            key = key_in(table, begin)
            end = end_of_cell(table, key, begin + 1, table.stop[bucket])
            if key >= from_key and locate(&table.tiling, window, key, shift):
                if not reserve(<void**>&runs, &room, count + 1, sizeof(Run)):
                    free(runs)
                    return False
                runs[count] = Run(key, begin, end)
                count += 1
    if count > 1:
        qsort(runs, count, sizeof(Run), by_key)
    for index in range(count):
        locate(&table.tiling, window, runs[index].key, shift)
        going = visit(job, runs[index].begin, runs[index].end, shift)
        if not going:
            break
    free(runs)
    return going


cdef inline bint locate(
    const Tiling* tiling, const Window* window, int64_t key, double* shift
) noexcept nogil:
    """Whether a cell is in the window; if so, write its shifts."""
    cdef int axis
    cdef int64_t cell
    cdef const Span* span
    for axis in range(3):
        span = &window.along[axis]
        cell = key % tiling.cells[axis]
        key //= tiling.cells[axis]
        if not (span.first <= cell < span.stop or span.resume <= cell < span.end):
            return False
        shift[axis] = span.shift[cell >= span.resume]
    return True


cdef int by_key(const void* one, const void* other) noexcept nogil:
    cdef int64_t a = (<const Run*>one).key, b = (<const Run*>other).key
    return (a > b) - (a < b)
