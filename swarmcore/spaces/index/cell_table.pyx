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


cdef bint walk_hashed_line(
    const CellTable* table, int64_t first, int64_t end, const double* shift, Visit visit, void* job
) noexcept nogil:
    cdef int64_t key
    cdef Py_ssize_t bucket, begin, stop
    for key in range(first, end):
        bucket = bucket_of(table, key)
        begin = end_of_cell(table, key - 1, table.start[bucket], table.stop[bucket])
        stop = end_of_cell(table, key, begin, table.stop[bucket])
        if begin < stop and not visit(job, begin, stop, shift):
            return False
    return True


cdef bint sweep(
    const CellTable* table, const Region* window, int64_t from_key, Visit visit, void* job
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
    const Tiling* tiling, const Region* window, int64_t key, double* shift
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
