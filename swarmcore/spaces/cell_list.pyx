"""A cell list: points sorted into cells, so that a query reads only the cells near it.

The cells (tiling.pxd) depend on the box and the reach alone, and hits come by (cell, id). So the
result of a query depends on the points, and not on any of the following.

A build (cell_sort.pyx) packs a copy of the points into buckets (cell_table.pxd). Each cell has its
own bucket, which makes a line of cells one run of memory. If that would take many more buckets
than there are points, cells are hashed into fewer.

A move to another cell slides the points in between along by one, if they are few. Any other change
unpacks the table: each bucket then has its own end, and one that is full moves to fresh slots after
all the others. When the gaps outweigh the points, or the number of buckets no longer suits them,
the table is filled again. A change thus costs about as much as reading one cell.

That is too much where one cell holds a crowd. Once such changes have cost as much as a few builds,
the list is shuffled: a change swaps points instead of sliding them, and each query sorts its hits.

Cells are also too large for a query whose radius is a small part of the reach. Once such queries
have scanned enough points in vain, they get a finer list, and sort its hits by the usual cells.
"""

cimport cython
from libc.stdlib cimport free, labs, malloc, qsort
from libc.string cimport memcpy

from swarmcore.kernel.buffer cimport checked, grow, reserve
from swarmcore.kernel.platform cimport fetch_add, is_set, set_flag
from swarmcore.spaces.box cimport shorter_way
from swarmcore.spaces.index.cell_sort cimport free_sort, sort_into_cells
from swarmcore.spaces.index.cell_table cimport (
    Visit, bucket_of, end_of_cell, key_in, point_in, walk,
)
from swarmcore.spaces.index.tiling cimport Region, key_of, tile, window_around

from swarmcore.kernel.errors import StateError

cdef enum:
    MOST_POINTS = 1 << 28  # keeps the numbers of slots and buckets within 32 bits
    CELLS_PER_POINT = 8    # a table is hashed if it has more cells than this,
    FREE_CELLS = 4096      # beyond these
    LONGEST_SLIDE = 1024   # slots and buckets that a move may shift to keep the table packed
    FAR_ROWS = 8192        # rows this far from their slots no longer share the cache
    SAMPLES = 256
    CROWD = 128            # so many points are always worth sliding or scanning
    BUILD_COST = 32        # of a point, in points slid or scanned
    SORT_COST = 16         # of a hit, likewise

# One call of gather().
ctypedef struct Gather:
    const CellTable* table
    Hits* hits
    double centre[3]
    double limit  # the squared radius
    int32_t skip
    int32_t source
    Visit scan          # for scan_and_count(): what it calls,
    Py_ssize_t scanned  # and on how many points so far

# A hit, with what it is sorted by.
ctypedef struct Ranked:
    int64_t key
    int64_t id
    Hit hit


cdef inline bint scan(
    const Gather* query, Py_ssize_t begin, Py_ssize_t end, const double* shift, int dims, bint folds
) noexcept nogil:
    """Append the hits among some slots. Constant `dims` and `folds` compile to separate loops."""
    cdef Hits* hits = query.hits
    if not reserve(<void**>&hits.at, &hits.room, hits.count + end - begin, sizeof(Hit)):
        return False
    cdef const double* period = &query.table.tiling.box.period[0]
    cdef const double* point = query.table.points + begin * dims
    cdef const int32_t* rows = query.table.rows
    cdef double x = query.centre[0], y = query.centre[1], z = query.centre[2]
    cdef double shift_x = shift[0], shift_y = shift[1], shift_z = shift[2]
    cdef double dx, dy, dz = 0, d2, limit = query.limit
    cdef int32_t row, skip = query.skip, source = query.source
    cdef Py_ssize_t slot, count = hits.count
    cdef Hit* found = hits.at
    cdef Hit* hit
    for slot in range(begin, end):
        # For a hit, the shift is just what shorter_way() would subtract, so the bits agree.
        dx = shorter_way(point[0] - x, period[0]) if folds else point[0] - x - shift_x
        dy = shorter_way(point[1] - y, period[1]) if folds else point[1] - y - shift_y
        d2 = dx * dx + dy * dy
        if dims == 3:
            dz = shorter_way(point[2] - z, period[2]) if folds else point[2] - z - shift_z
            d2 += dz * dz
        row = rows[checked(slot, query.table.slots)]
        # A branch here could not be predicted. Write every point, and keep only the hits.
        hit = found + checked(count, hits.room)
        hit.dx, hit.dy, hit.dz, hit.d2, hit.row, hit.source = dx, dy, dz, d2, row, source
        count += (d2 <= limit) & (row != skip)
        point += dims
    hits.count = count
    return True


cdef inline bint scan_2d(
    void* query, Py_ssize_t begin, Py_ssize_t end, const double* shift
) noexcept nogil:
    return scan(<Gather*>query, begin, end, shift, 2, False)


cdef bint scan_3d(
    void* query, Py_ssize_t begin, Py_ssize_t end, const double* shift
) noexcept nogil:
    return scan(<Gather*>query, begin, end, shift, 3, False)


cdef bint scan_folded(
    void* query, Py_ssize_t begin, Py_ssize_t end, const double* shift
) noexcept nogil:
    return scan(<Gather*>query, begin, end, shift, (<Gather*>query).table.tiling.box.dims, True)


cdef Py_ssize_t place_for(
    const CellTable* table, Py_ssize_t bucket, int64_t key, int32_t row, const int64_t* ids
) noexcept nogil:
    """The slot of the bucket before which a row belongs."""
    cdef Py_ssize_t begin = table.start[bucket], end = table.stop[bucket], middle
    if table.hashed:
        begin = end_of_cell(table, key - 1, begin, end)
        end = end_of_cell(table, key, begin, end)
    while end - begin > 16:
        middle = (begin + end) // 2
        if ids[table.rows[checked(middle, table.slots)]] > ids[row]:
            end = middle
        else:
            begin = middle + 1
    while end > begin and ids[table.rows[checked(end - 1, table.slots)]] > ids[row]:
        end -= 1
    return end


cdef inline bint precedes(const Ranked* one, const Ranked* other) noexcept nogil:
    return one.key < other.key or (one.key == other.key and one.id < other.id)


cdef int by_cell_and_id(const void* one, const void* other) noexcept nogil:
    return precedes(<Ranked*>other, <Ranked*>one) - precedes(<Ranked*>one, <Ranked*>other)


cdef bint sort_hits(CellList cells, Hits* hits, Py_ssize_t first) noexcept nogil:
    """Put the hits from `first` on in (cell, id) order. It works in the room behind them."""
    cdef Py_ssize_t k, gap, count = hits.count - first
    cdef Ranked held
    if count < 2:
        return True
    if not reserve(<void**>&hits.at, &hits.room, hits.count + 2 * count, sizeof(Hit)):
        return False
    cdef Ranked* ranked = <Ranked*>(hits.at + hits.count)
    for k in range(count):
        held.hit = hits.at[first + k]
        held.key = key_of(cells.order, point_in(&cells.table, cells.row_slots[held.hit.row]))
        held.id, gap = cells.id_column[0][held.hit.row], k
        while count <= 48 and gap and precedes(&held, &ranked[gap - 1]):
            ranked[gap] = ranked[gap - 1]
            gap -= 1
        ranked[gap] = held
    if count > 48:  # up to here, insertion is quicker
        qsort(ranked, count, sizeof(Ranked), by_cell_and_id)
    for k in range(count):
        hits.at[first + k] = ranked[k].hit
    return True


cdef bint scan_and_count(
    void* query, Py_ssize_t begin, Py_ssize_t end, const double* shift
) noexcept nogil:
    (<Gather*>query).scanned += end - begin
    return (<Gather*>query).scan(query, begin, end, shift)


cdef int level_for(double side, double radius) noexcept nogil:
    """The finest list whose cells are as wide as the radius, which is at most side / 4."""
    cdef int level = 0
    while level < FINER_LISTS - 1 and 16 * radius <= side:
        level, side = level + 1, side / 4
    return level


cdef void make_finer(CellList cells, int level) noexcept with gil:
    """Other threads go on reading the usual cells meanwhile, as do all if memory runs out."""
    cdef CellList finer
    try:
        if cells.finer_lists is None:
            cells.finer_lists = []
        if cells.finer[level].cells == NULL:
            finer = CellList()
            cells.finer_lists.append(finer)
            cells.finer[level].cells = <PyObject*>finer
        finer = <CellList>cells.finer[level].cells
        finer.box, finer.id_column, finer.order = cells.box, cells.id_column, cells.order
        finer.is_shuffled = True
        tile(&finer.table.tiling, &finer.box, cells.side / (<int64_t>4 << 2 * level))
        finer.fill_from(&cells.table)
        finer.track()
    except MemoryError:
        return
    set_flag(&cells.finer[level].is_current)


cdef bint search_with_care(
    CellList cells, Gather* query, const double* centre, double radius
) noexcept nogil:
    """Search a shuffled list, or with a short radius, and keep account of what that costs."""
    cdef Hits* hits = query.hits
    cdef Region window
    cdef Py_ssize_t first = hits.count, waste, before
    cdef int level = level_for(cells.side, radius) if 4 * radius < cells.side else -1
    cdef PyObject* used = <PyObject*>cells
    if level >= 0 and is_set(&cells.finer[level].is_current):
        used = cells.finer[level].cells
    query.table, query.scanned = &(<CellList>used).table, 0
    window_around(&query.table.tiling, centre, centre, radius, &window)
    query.scan = scan_folded if window.folds else scan_3d if cells.box.dims == 3 else scan_2d
    if not walk(query.table, &window, 0, scan_and_count, query) or (
        (<CellList>used).is_shuffled and not sort_hits(<CellList>used, hits, first)
    ):
        return False
    if used != <PyObject*>cells:
        return True
    if cells.is_shuffled:
        fetch_add(&cells.sorting, SORT_COST * (hits.count - first))
    waste = query.scanned - CROWD - SORT_COST * (hits.count - first)
    if level >= 0 and waste > 0:
        before = fetch_add(&cells.finer[level].waste, waste)
        if before <= cells.tolerated < before + waste:  # true for one thread
            make_finer(cells, level)
    return True


@cython.final
cdef class CellList:
    """An index of points by cell. Its methods are for Cython: see cell_list.pxd."""

    def __dealloc__(self):
        free(self.table.start)
        free(self.table.points)
        free(self.table.rows)
        free(self.stops)
        free(self.limits)
        free(self.row_slots)
        free_sort(&self.sort)

    cdef int build(self, const Points* points, double reach, Pool pool) except -1:
        cdef int level, axis
        tile(&self.table.tiling, &self.box, reach)
        self.order, self.side = &self.table.tiling, 0
        self.is_shuffled = self.shifted = self.sorting = 0
        self.tolerated = BUILD_COST * points.count
        for axis in range(0 if self.id_column == NULL else self.box.dims):
            self.side = max(self.side, min(reach, self.box.size[axis]))
        for level in range(FINER_LISTS):
            self.finer[level].is_current = self.finer[level].waste = 0
        return self.fill(points, pool)

    cdef bint gather(self, const double* centre, double radius, int32_t skip, int32_t source,
                     Hits* hits) noexcept nogil:
        cdef Region window
        cdef Gather query
        cdef bint solid = self.box.dims == 3
        if self.table.count == 0 or not radius >= 0:
            return True
        query.table, query.hits, query.skip, query.source = &self.table, hits, skip, source
        query.centre[0], query.centre[1] = centre[0], centre[1]
        query.centre[2] = centre[2] if solid else 0
        query.limit = radius * radius
        if self.is_shuffled or 4 * radius < self.side:
            return search_with_care(self, &query, centre, radius)
        window_around(&self.table.tiling, centre, centre, radius, &window)
        if window.folds or solid:
            return walk(&self.table, &window, 0, scan_folded if window.folds else scan_3d, &query)
        return walk(&self.table, &window, 0, scan_2d, &query)

    cdef bint wants_build(self, bint many) noexcept:
        return self.is_shuffled and (many or self.sorting > 4 * BUILD_COST * self.table.count)

    cdef int insert(self, int32_t row, const double* point, const int64_t* ids) except -1:
        cdef int level
        self.add(row, point, ids)
        for level in range(0 if self.finer_lists is None else FINER_LISTS):
            if self.finer[level].is_current:
                (<CellList>self.finer[level].cells).add(row, point, ids)

    cdef int remove(self, int32_t row) except -1:
        cdef int level
        self.take_out(row)
        for level in range(0 if self.finer_lists is None else FINER_LISTS):
            if self.finer[level].is_current:
                (<CellList>self.finer[level].cells).take_out(row)

    cdef int move(self, int32_t row, const double* new, const int64_t* ids) except -1:
        cdef CellTable* table = &self.table
        cdef Py_ssize_t slot = self.slot_of(row), source, bucket, target, between
        cdef int64_t old_key = key_in(table, slot), key = key_of(&table.tiling, new)
        cdef int level
        for level in range(0 if self.finer_lists is None else FINER_LISTS):
            if self.finer[level].is_current:
                (<CellList>self.finer[level].cells).move(row, new, ids)
        if key == old_key:
            self.put(slot, row, new)
            return 0
        if table.packed:
            source, bucket = bucket_of(table, old_key), bucket_of(table, key)
            target = place_for(table, bucket, key, row, ids)
            if labs(target - slot) + labs(bucket - source) <= LONGEST_SLIDE:
                target -= target > slot
                self.shift_gap(slot, target)
                self.put(target, row, new)
                for between in range(source, bucket):
                    table.stop[between] -= 1
                for between in range(bucket, source):
                    table.stop[between] += 1
                return 0
        self.take_out(row)
        return self.add(row, new, ids)

    cdef int add(self, int32_t row, const double* point, const int64_t* ids) except -1:
        cdef CellTable* table = &self.table
        if table.count >= MOST_POINTS:
            raise MemoryError(f"a spatial index holds at most {MOST_POINTS} points")
        if table.slots > 4 * table.count + 1024 or (table.hashed and table.count > table.buckets):
            self.fill_from(table)
        self.unpack()
        grow(&self.row_slots, &self.row_slot_room, <Py_ssize_t>row + 1, sizeof(uint32_t))
        cdef int64_t key = key_of(&table.tiling, point)
        cdef Py_ssize_t bucket = bucket_of(table, key)
        if table.stop[bucket] == self.limits[bucket]:
            self.relocate(bucket)
        cdef Py_ssize_t slot = place_for(table, bucket, key, row, ids), gap = table.stop[bucket]
        if self.shuffles(gap - slot):
            while gap > table.start[bucket] and key_in(table, gap - 1) > key:
                # A later cell of the bucket makes way by moving its first point to its end.
                slot = end_of_cell(table, key_in(table, gap - 1) - 1, table.start[bucket], gap)
                self.put(gap, table.rows[slot], point_in(table, slot))
                gap = slot
            slot = gap
        self.shift_gap(gap, slot)
        self.put(slot, row, point)
        table.stop[bucket] += 1
        table.count += 1

    cdef int take_out(self, int32_t row) except -1:
        cdef CellTable* table = &self.table
        if table.buckets > 4 * CELLS_PER_POINT * table.count + FREE_CELLS:
            self.fill_from(table)
        self.unpack()
        cdef Py_ssize_t slot = self.slot_of(row), last
        cdef Py_ssize_t bucket = bucket_of(table, key_in(table, slot)), end = table.stop[bucket]
        if self.shuffles(end - slot):
            while slot < end - 1:  # the last point of the next slot's cell fills the gap
                last = end_of_cell(table, key_in(table, slot + 1), slot + 1, end) - 1
                self.put(slot, table.rows[last], point_in(table, last))
                slot = last
        self.shift_gap(slot, end - 1)
        table.rows[end - 1] = -1
        table.stop[bucket] -= 1
        table.count -= 1

    cdef bint shuffles(self, Py_ssize_t shift) noexcept:
        """Whether a change should swap points, where keeping their order would slide so many."""
        if shift > CROWD and self.id_column != NULL:
            self.shifted += shift
            self.is_shuffled |= self.shifted > 2 * BUILD_COST * self.table.count
        return self.is_shuffled

    cdef bint scattered(self) noexcept:
        cdef Py_ssize_t sample, slot, far = 0
        if not self.table.packed or self.table.count <= FAR_ROWS:
            return False
        for sample in range(SAMPLES):
            slot = sample * self.table.count // SAMPLES
            far += labs(self.table.rows[slot] - slot) > FAR_ROWS
        return far > SAMPLES // 4

    cdef void renumber(self, int32_t* old_rows) noexcept:
        cdef Py_ssize_t slot
        cdef int32_t* rows = self.table.rows
        for slot in range(self.table.count):
            old_rows[slot] = rows[slot]
            rows[slot] = slot
        self.tracked = False

    cdef int fill(self, const Points* points, Pool pool) except -1:
        cdef CellTable* table = &self.table
        cdef const int64_t* cells = table.tiling.cells
        cdef int64_t buckets = cells[0] * cells[1] * cells[2]
        cdef int axis
        table.count = table.slots = table.buckets = self.tracked = 0
        table.packed = True
        if points.count > MOST_POINTS:
            raise MemoryError(f"a spatial index holds at most {MOST_POINTS} points")
        table.hashed = buckets > CELLS_PER_POINT * points.count + FREE_CELLS
        if table.hashed:
            table.hash_bits = 6
            while 1 << table.hash_bits < 2 * points.count:
                table.hash_bits += 1
            buckets = 1 << table.hash_bits
        grow(&table.start, &self.start_room, buckets + 1, sizeof(uint32_t))
        table.stop = table.start + 1
        self.make_room(points.count)
        self.sort.table, self.sort.rows, self.sort.alive = table, points.count, points.alive
        self.sort.ids = points.ids
        if points.in_id_order:
            self.sort.ids = NULL
        for axis in range(self.box.dims):
            self.sort.axis[axis] = points.axis[axis]
        table.buckets = buckets
        try:
            table.count = sort_into_cells(&self.sort, pool)
        except BaseException:
            table.slots = table.buckets = 0
            raise

    cdef int fill_from(self, const CellTable* table) except -1:
        """Build from the slots of a table, perhaps its own. Points of one cell keep their order."""
        cdef Py_ssize_t bucket, slot, index = 0, count = table.count
        cdef int axis, dims = self.box.dims
        cdef double* columns = <double*>malloc(count * (dims + 1) * sizeof(double) + 1)
        cdef Points points
        if columns == NULL:
            raise MemoryError("no memory for the spatial index")
        cdef int32_t* rows = <int32_t*>(columns + dims * count)
        for bucket in range(table.buckets):
            for slot in range(table.start[bucket], table.stop[bucket]):
                rows[checked(index, count)] = table.rows[slot]
                for axis in range(dims):
                    columns[axis * count + index] = point_in(table, slot)[axis]
                index += 1
        for axis in range(dims):
            points.axis[axis] = columns + axis * count
        points.ids, points.alive, points.count, points.in_id_order = NULL, NULL, count, True
        try:
            self.fill(&points, None)
            for slot in range(count):
                self.table.rows[slot] = rows[self.table.rows[slot]]
        finally:
            free(columns)

    cdef int make_room(self, Py_ssize_t slots) except -1:
        grow(&self.table.points, &self.point_room, slots * self.box.dims, sizeof(double))
        return grow(&self.table.rows, &self.row_room, slots, sizeof(int32_t))

    cdef int track(self) except -1:
        """Note the slot of each row. Builds leave this out, as most are never changed."""
        cdef Py_ssize_t slot, top = 0
        if self.table.buckets == 0:
            raise StateError("the spatial index has not been built; build it before changing it")
        for slot in range(self.table.count):
            top = max(top, self.table.rows[slot])
        grow(&self.row_slots, &self.row_slot_room, top + 1, sizeof(uint32_t))
        for slot in range(self.table.count):
            self.row_slots[self.table.rows[slot]] = slot
        self.tracked = True

    cdef int unpack(self) except -1:
        cdef CellTable* table = &self.table
        if not self.tracked:
            self.track()
        if table.packed:
            grow(&self.stops, &self.stop_room, table.buckets, sizeof(uint32_t))
            grow(&self.limits, &self.limit_room, table.buckets, sizeof(uint32_t))
            memcpy(self.stops, table.stop, table.buckets * sizeof(uint32_t))
            memcpy(self.limits, table.stop, table.buckets * sizeof(uint32_t))
            table.stop, table.packed = self.stops, False

    cdef int relocate(self, Py_ssize_t bucket) except -1:
        """Give a full bucket half as many slots again, after all the others."""
        cdef CellTable* table = &self.table
        cdef Py_ssize_t index, old = table.start[bucket], new = table.slots
        cdef Py_ssize_t count = table.stop[bucket] - old, room = count + count // 2 + 1
        self.make_room(new + room)
        table.slots = new + room
        for index in range(count):
            self.put(new + index, table.rows[old + index], point_in(table, old + index))
        table.start[bucket], table.stop[bucket], self.limits[bucket] = new, new + count, new + room

    cdef Py_ssize_t slot_of(self, int32_t row) except -1:
        if not self.tracked:
            self.track()
        cdef Py_ssize_t slot = self.row_slots[row] if 0 <= row < self.row_slot_room else -1
        if not 0 <= slot < self.table.slots or self.table.rows[slot] != row:
            raise StateError(f"row {row} is not in the spatial index; insert it first")
        return slot

    cdef void put(self, Py_ssize_t slot, int32_t row, const double* point) noexcept:
        cdef double* stored = point_in(&self.table, slot)
        stored[0], stored[1] = point[0], point[1]
        if self.box.dims == 3:
            stored[2] = point[2]
        self.table.rows[slot] = row
        self.row_slots[checked(row, self.row_slot_room)] = slot

    cdef void shift_gap(self, Py_ssize_t gap, Py_ssize_t target) noexcept:
        """Slot `gap` is free. Slide the points between them so that `target` is free instead."""
        cdef Py_ssize_t step = 1 if target > gap else -1
        while gap != target:
            self.put(gap, self.table.rows[gap + step], point_in(&self.table, gap + step))
            gap += step
