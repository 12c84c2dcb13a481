"""The counting sort that fills a cell table, on any number of threads.

A plain counting sort shares one array of counters, so it runs on one thread and misses the cache
on unsorted rows. This one has two levels. Rows are cut into batches, and buckets into stripes:

1. Each batch finds the bucket of its rows, and tallies them by stripe.
2. A running sum of the tallies gives each batch its own places in each stripe. This is the only
   serial part, and covers at most 64 x 256 numbers.
3. Each batch deals its rows to those places.
4. Each stripe sorts its rows into its own buckets and slots, which fit in the cache.

No two tasks write to one place, and the cuts do not depend on the threads.
"""

from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from swarmcore.kernel.buffer cimport checked, grow
from swarmcore.kernel.pool cimport Chunk
from swarmcore.spaces.index.cell_table cimport bucket_of, key_in, point_in
from swarmcore.spaces.index.tiling cimport key_of

cdef enum:
    MOST_BATCHES = 64
    MOST_STRIPES = 256
    FEWEST_BATCH_ROWS = 8192
    FEWEST_STRIPE_BITS = 10
    SHORT_BUCKET = 24  # up to here, insertion beats a heap

cdef uint32_t DEAD = 0xFFFFFFFFU


cdef Py_ssize_t sort_into_cells(Sort* sort, Pool pool) except -1:
    cdef Py_ssize_t batch, batches, stripe, tally, placed = 0
    sort.batch_rows = max(<Py_ssize_t>FEWEST_BATCH_ROWS, sort.rows // MOST_BATCHES + 1)
    batches = (sort.rows + sort.batch_rows - 1) // sort.batch_rows
    sort.stripe_bits = FEWEST_STRIPE_BITS
    while (sort.table.buckets - 1) >> sort.stripe_bits >= MOST_STRIPES:
        sort.stripe_bits += 1
    sort.stripes = ((sort.table.buckets - 1) >> sort.stripe_bits) + 1
    grow(&sort.row_buckets, &sort.rooms[0], sort.rows, sizeof(uint32_t))
    grow(&sort.items, &sort.rooms[1], sort.rows, sizeof(SortItem))
    grow(&sort.tallies, &sort.rooms[2], batches * sort.stripes, sizeof(uint32_t))
    if batches < 2:
        pool = None

    run(pool, tally_batches, sort, batches)
    for stripe in range(sort.stripes):
        sort.borders[stripe] = placed
        for batch in range(batches):
            tally = sort.tallies[batch * sort.stripes + stripe]
            sort.tallies[batch * sort.stripes + stripe] = placed
            placed += tally
    sort.borders[sort.stripes] = sort.table.start[sort.table.buckets] = sort.table.slots = placed
    run(pool, deal_batches, sort, batches)
    run(pool, fill_stripes, sort, sort.stripes)
    return placed


cdef void free_sort(Sort* sort) noexcept nogil:
    free(sort.row_buckets)
    free(sort.items)
    free(sort.tallies)


cdef int run(Pool pool, Chunk chunk, Sort* sort, Py_ssize_t tasks) except -1:
    if pool is not None:
        return pool.run(chunk, sort, tasks, 1)
    chunk(sort, 0, tasks, 0)


cdef void tally_batches(void* job, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil:
    # Local copies, here and below, tell the compiler that the loop's writes cannot change them.
    cdef const Sort* sort = <Sort*>job
    cdef CellTable table = sort.table[0]
    cdef int bits = sort.stripe_bits
    cdef Py_ssize_t batch, row, bucket
    cdef uint32_t tally[MOST_STRIPES]
    cdef double point[3]
    for batch in range(begin, end):
        memset(tally, 0, sort.stripes * sizeof(uint32_t))
        for row in range(batch * sort.batch_rows, min((batch + 1) * sort.batch_rows, sort.rows)):
            if sort.alive != NULL and not sort.alive[row]:
                sort.row_buckets[row] = DEAD
                continue
            point[0] = sort.axis[0][row]
            point[1] = sort.axis[1][row]
            point[2] = sort.axis[2][row] if table.tiling.box.dims == 3 else 0
            bucket = bucket_of(&table, key_of(&table.tiling, point))
            sort.row_buckets[row] = bucket
            tally[checked(bucket >> bits, sort.stripes)] += 1
        memcpy(sort.tallies + batch * sort.stripes, tally, sort.stripes * sizeof(uint32_t))


cdef void deal_batches(void* job, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil:
    cdef const Sort* sort = <Sort*>job
    cdef int bits = sort.stripe_bits
    cdef Py_ssize_t batch, row
    cdef uint32_t bucket, place
    cdef uint32_t places[MOST_STRIPES]
    for batch in range(begin, end):
        memcpy(places, sort.tallies + batch * sort.stripes, sort.stripes * sizeof(uint32_t))
        for row in range(batch * sort.batch_rows, min((batch + 1) * sort.batch_rows, sort.rows)):
            bucket = sort.row_buckets[row]
            if bucket != DEAD:
                place = places[bucket >> bits]
                places[bucket >> bits] = place + 1
                sort.items[checked(place, sort.rows)] = SortItem(row, bucket)


cdef void fill_stripes(void* job, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil:
    cdef Py_ssize_t stripe
    for stripe in range(begin, end):
        fill_stripe(<Sort*>job, stripe)


cdef void fill_stripe(const Sort* sort, Py_ssize_t stripe) noexcept nogil:
    cdef CellTable table = sort.table[0]
    cdef Py_ssize_t first = stripe << sort.stripe_bits
    cdef Py_ssize_t last = min((stripe + 1) << sort.stripe_bits, table.buckets) - 1
    cdef Py_ssize_t begin = sort.borders[stripe], end = sort.borders[stripe + 1]
    cdef Py_ssize_t bucket, index, slot, row, stop = begin
    cdef SortItem item
    cdef double* point

    memset(table.start + first, 0, (last + 1 - first) * sizeof(uint32_t))
    for index in range(begin, end):
        table.start[checked(sort.items[index].bucket, last + 1)] += 1
    for bucket in range(first, last + 1):
        stop += table.start[bucket]
        table.start[bucket] = stop
    # Filling each bucket from its end keeps the rows in order, and leaves `start` at the start.
    for index in range(end - 1, begin - 1, -1):
        item = sort.items[index]
        slot = table.start[item.bucket] - 1
        table.start[item.bucket] = slot
        table.rows[checked(slot, end)] = item.row
    for slot in range(begin, end):
        row = table.rows[slot]
        point = point_in(&table, slot)
        point[0] = sort.axis[0][row]
        point[1] = sort.axis[1][row]
        if table.tiling.box.dims == 3:
            point[2] = sort.axis[2][row]

    if table.hashed or sort.ids != NULL:
        for bucket in range(first, last):
            if table.start[bucket + 1] - table.start[bucket] > 1:
                order_bucket(sort, table.start[bucket], table.start[bucket + 1])
        order_bucket(sort, table.start[last], end)  # the next start is another task's


cdef inline void order_bucket(const Sort* sort, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t slot, back
    for slot in range(begin + 1, end):
        back = slot
        while back > begin and precedes(sort, back, back - 1):
            if end - begin > SHORT_BUCKET:
                heap_sort(sort, begin, end - begin)
                return
            swap(sort.table, back, back - 1)
            back -= 1


cdef void heap_sort(const Sort* sort, Py_ssize_t base, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t node
    for node in range(count // 2 - 1, -1, -1):
        sink(sort, base, node, count)
    for node in range(count - 1, 0, -1):
        swap(sort.table, base, base + node)
        sink(sort, base, 0, node)


cdef void sink(const Sort* sort, Py_ssize_t base, Py_ssize_t node, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t child = 2 * node + 1
    while child < count:
        child += child + 1 < count and precedes(sort, base + child, base + child + 1)
        if not precedes(sort, base + node, base + child):
            return
        swap(sort.table, base + node, base + child)
        node, child = child, 2 * child + 1


cdef inline bint precedes(const Sort* sort, Py_ssize_t one, Py_ssize_t other) noexcept nogil:
    """Compare two slots of a bucket by (cell, id)."""
    cdef const CellTable* table = sort.table
    cdef int64_t ahead
    if table.hashed:
        ahead = key_in(table, other) - key_in(table, one)
        if ahead != 0:
            return ahead > 0
    if sort.ids == NULL:
        return table.rows[one] < table.rows[other]
    return sort.ids[table.rows[one]] < sort.ids[table.rows[other]]


cdef inline void swap(CellTable* table, Py_ssize_t one, Py_ssize_t other) noexcept nogil:
    cdef double* a = point_in(table, one)
    cdef double* b = point_in(table, other)
    cdef int axis
    table.rows[one], table.rows[other] = table.rows[other], table.rows[one]
    for axis in range(table.tiling.box.dims):
        a[axis], b[axis] = b[axis], a[axis]
