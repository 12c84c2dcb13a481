"""Populations on cells: who is in each cell, and the places of new agents.

Each cell heads a list of its agents. The lists are built when somebody first looks, kept up to
date through single moves, and dropped when many move at once.

A change in a crowded cell does not walk its list from the head. It goes back through the whole
population in id order, where the fuller the cell is, the sooner it meets another of its agents.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memmove, memset

from swarmcore.kernel.buffer cimport checked, reserve
from swarmcore.kernel.platform cimport is_set, set_flag
from swarmcore.kernel.pool cimport Pool
from swarmcore.kernel.random cimport Stream, next_below, next_unit, seek
from swarmcore.kernel.stopwatch cimport index_begins, index_ends
from swarmcore.model.table cimport INDEX, Column, address
from swarmcore.spaces.discrete.space cimport ANYWHERE, NOTHING
from swarmcore.spaces.index.tiling cimport Tiling

import numbers

import numpy as np

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model import space_index
from swarmcore.model.cells.node_labels import numbering_mark, present_ids
from swarmcore.model.cells.scatter import Scatter
from swarmcore.model.distributed import entrywise
from swarmcore.spaces.discrete.cell_input import read_ids
from swarmcore.spaces.tables import is_frame, points_of

cdef Py_ssize_t SORT_FROM = 1 << 17  # smaller tables fit the cache in any order
cdef Py_ssize_t FAR = 1 << 18        # adjacent rows this many cells apart count as scattered
cdef Py_ssize_t CROWD = 32           # a list is walked this far before other ways are tried
cdef int MISSES = 32                 # draws of full cells before their chances are set to 0


cdef inline uint8_t mark_of(const Values* column, const char* data, Py_ssize_t row) noexcept nogil:
    cdef uint64_t value = (<const int64_t*>data)[row] if column.width == 8 else data[row]
    return 1 + min(value, <uint64_t>MARKED_VALUES)


cdef bint index_now(CellIndex index) noexcept with gil:
    try:
        if not index.indexed:
            began = index_begins(index.watch)
            index.build()
            index_ends(index.watch, began)
    except MemoryError:
        return False
    return True


cdef inline int32_t* link_to(CellIndex index, int32_t row, int32_t cell) noexcept:
    """The first link of a cell's list that does not lead to a lower id than the row's."""
    cdef int32_t* link = &index.heads[checked(cell, index.cells.cells)]
    cdef Py_ssize_t passed = 0
    while link[0] and index.table.ids[link[0] - 1] < index.table.ids[row]:
        link = &index.nexts[checked(link[0] - 1, index.listed)]
        passed += 1
        if passed == CROWD:
            return link_in_crowd(index, row, cell, link)
    return link


cdef int32_t* link_in_crowd(CellIndex index, int32_t row, int32_t cell, int32_t* link) noexcept:
    """Go on along the list and back through the id order by turns, until either finds the link."""
    cdef const int64_t* ids = index.table.ids
    cdef const int32_t* order = index.table.order
    cdef Py_ssize_t place = 0, high = index.table.rows, middle, _
    cdef int32_t other
    while place < high:
        middle = (place + high) // 2
        if ids[order[middle]] < ids[row]:
            place = middle + 1
        else:
            high = middle
    while link[0] and ids[link[0] - 1] < ids[row]:
        link = &index.nexts[checked(link[0] - 1, index.listed)]
        for _ in range(min(place, 8)):
            place -= 1
            other = order[place]
            if other < index.listed and index.homes[other] == cell and ids[other] < ids[row]:
                link, place = &index.nexts[other], 0
                break
    return link


@cython.final
cdef class CellIndex(SpaceIndex):
    def __cinit__(self, table, pool, CellData cell_data not None, perception=None, mobility=None,
                  **options):
        for name in options:
            raise InputError(unknown("option for a cell space", name, ["perception", "mobility"]))
        cdef CellSpace space = cell_data.space
        self.space = self.cells = space
        self.cell_data, self.limited, self.dims = cell_data, cell_data.limited, max(space.dims, 2)
        cdef bint perceives = perception is not None, moves = mobility is not None
        perception, mobility = space.range(perception), space.range(mobility)
        self.perception = self.mobility = space.reach(perception)
        self.perception.tabulate()
        if mobility != perception:
            self.mobility = space.reach(mobility)
            self.mobility.tabulate()
        self.hearing = space.reach(space.range(1))
        self.read_limit(&self.sight, "perception", perception.size)
        self.read_limit(&self.mobility_size, "mobility", mobility.size)
        if not perceives:
            self.sight.value = NOT_GIVEN
        if not moves:
            self.mobility_size.value = NOT_GIVEN
        self.holds_one = self.limited and np.max(space.capacity, initial=0) == 1
        self.senses = True
        self.sees_its_moves = perception == mobility or (
            self.perception.shape == ANYWHERE and self.perception.own
        )
        cdef Column column = self.table.add_column("location_id", INDEX, -1, "place", True)
        self.cell = &column.values
        cell_data.cell_columns.append((self.table, column))

    def __dealloc__(self):
        free(self.heads)
        free(self.nexts)
        free(self.homes)
        free(self.marks)

    # The lists

    cdef bint ready(self) noexcept nogil:
        if self.unread:
            self.unread = 0
        return is_set(&self.indexed) or index_now(self)

    cdef int make_room(self) except -1:
        if self.heads == NULL:
            self.heads = <int32_t*>calloc(self.cells.cells + 1, sizeof(int32_t))
        if not (
            self.heads != NULL
            and reserve(<void**>&self.nexts, &self.next_room, self.table.rows, sizeof(int32_t))
            and reserve(<void**>&self.homes, &self.home_room, self.table.rows, sizeof(int32_t))
        ):
            self.indexed = False
            raise MemoryError
        while self.listed < self.table.rows:
            self.homes[self.listed] = self.cells.cells
            self.listed += 1

    cdef int build(self) except -1:
        """It runs no Python code, so that it keeps the GIL while other workers wait for it."""
        cdef Py_ssize_t k, walked = 0
        cdef int32_t row
        self.make_room()
        if self.cells.cells < 8 * self.listed:
            memset(self.heads, 0, self.cells.cells * sizeof(int32_t))
        else:
            for k in range(self.listed):
                self.heads[self.homes[k]] = 0
        self.listed = self.table.rows
        # Storage order is quickest, unless crowded cells make insertion slow: then use id order.
        for row in range(self.table.rows - 1, -1, -1):
            if self.table.alive[row]:
                walked += self.insert(row, cell_of(self, row))
            else:
                self.homes[row] = self.cells.cells
            if walked > 8 * self.table.rows:
                for k in range(row, self.table.rows):
                    self.heads[self.homes[k]] = 0
                for k in range(self.table.rows - 1, -1, -1):
                    if self.table.alive[self.table.order[k]]:
                        self.insert(self.table.order[k], cell_of(self, self.table.order[k]))
                    else:
                        self.homes[self.table.order[k]] = self.cells.cells
                break
        self.unread = 0
        set_flag(&self.indexed)

    cdef Py_ssize_t insert(self, int32_t row, int32_t cell) noexcept:
        """Put a row in its cell's list during a build. Returns how many entries it had to pass."""
        cdef int32_t* link = &self.heads[checked(cell, self.cells.cells)]
        cdef Py_ssize_t passed = 0
        while link[0] and self.table.ids[link[0] - 1] < self.table.ids[row]:
            link = &self.nexts[link[0] - 1]
            passed += 1
        self.nexts[checked(row, self.next_room)], self.homes[row] = link[0], cell
        link[0] = row + 1
        return passed

    cdef void enlist(self, int32_t row, int32_t cell) noexcept:
        cdef int32_t* link = link_to(self, row, cell)
        self.nexts[checked(row, self.next_room)], self.homes[row] = link[0], cell
        link[0] = row + 1

    cdef void unlist(self, int32_t row) noexcept:
        link_to(self, row, self.homes[row])[0] = self.nexts[row]
        self.homes[row] = self.cells.cells

    cdef bint keeps_index(self) noexcept:
        """Whether to update the index for one change. One that is never read is dropped."""
        if self.indexed:
            self.unread += 1
            self.indexed = 8 * self.unread <= self.table.rows + 64
        return self.indexed

    cdef bint occupants(self, Hit spot, int32_t skip, int32_t source, Hits* hits) noexcept nogil:
        cdef int32_t link = self.heads[checked(spot.row, self.cells.cells)]
        spot.source = source
        while link:
            if not reserve(<void**>&hits.at, &hits.room, hits.count + 1, sizeof(Hit)):
                return False
            spot.row = link - 1
            hits.at[hits.count] = spot
            hits.count += spot.row != skip
            link = self.nexts[spot.row]
        return True

    cdef bint gather(self, int32_t row, double radius, bint sending, SpaceIndex other,
                     int32_t source, Hits* hits) noexcept nogil:
        cdef Py_ssize_t begin = hits.count, end, k
        if self.perception.shape == NOTHING and not sending:
            return True
        if not (<CellIndex>other).ready() or not (
            self.hearing.around(cell_of(self, row), size_of(radius), 0, hits) if sending
            else self.perception.around(cell_of(self, row), size_of(radius), 0, hits)
        ):
            return False
        end = hits.count
        for k in range(begin, end):
            if (<CellIndex>other).heads[hits.at[k].row] and not (<CellIndex>other).occupants(
                hits.at[k], row if other is self else -1, source, hits
            ):
                return False
        memmove(hits.at + begin, hits.at + end, (hits.count - end) * sizeof(Hit))
        hits.count -= end - begin
        return True

    cdef bint lay_out(self, Tiling* patches, Py_ssize_t agents) noexcept:
        return True  # each cell is a patch

    cdef int32_t patch_of(self, int32_t row, const Tiling* patches) noexcept:
        return cell_of(self, row)

    cdef bint patches_near(self, int32_t row, double radius, bint sending, const Tiling* patches,
                           Py_ssize_t most, Hits* hits) noexcept nogil:
        if sending:
            return self.hearing.around(cell_of(self, row), size_of(radius), 0, hits)
        return self.perception.shape != NOTHING and (
            self.perception.around(cell_of(self, row), size_of(radius), 0, hits)
        )

    cdef int measure(self, bint whole, bint in_phase) except -1:
        if whole:
            self.mark()

    cdef void mark(self) noexcept nogil:
        cdef Py_ssize_t row
        if (self.wanted == NULL or self.cells.cells > 16 * self.table.rows
                or (self.marked == self.wanted and self.marked_at == self.table.published)):
            return
        free(self.marks)
        self.marks = <uint8_t*>calloc(self.cells.cells + 8, 1)  # they are read eight at a time
        self.marked = NULL if self.marks == NULL else self.wanted
        for row in range(0 if self.marks == NULL else self.table.rows):
            if self.table.alive[row]:
                self.marks[cell_of(self, row)] = mark_of(self.marked, self.marked.seen, row)
        self.marked_at = self.table.published

    cdef bint scattered(self) noexcept:
        cdef Py_ssize_t k, row, far = 0, limit = min(FAR, self.cells.cells // 8)
        if self.table.rows < SORT_FROM:
            return False
        for k in range(256):
            row = k * (self.table.rows // 256)
            far += abs(cell_of(self, row) - cell_of(self, row + 1)) > limit
        return far > 64

    cdef int prepare(self, Pool pool, bint may_sort) except -1:
        cdef Py_ssize_t cell, count = 0
        cdef int32_t link
        if not (may_sort and self.table.dead == 0 and self.scattered()):
            return 0
        old_rows = np.empty(self.table.rows, np.int32)
        cdef int32_t* old = <int32_t*>address(old_rows)
        self.build()
        for cell in range(self.cells.cells):
            link = self.heads[cell]
            while link:
                old[checked(count, self.table.rows)] = link - 1
                count += 1
                link = self.nexts[link - 1]
        self.indexed = False
        self.table.permute(old_rows)
        self.table.publish(self.pool, False)

    # Changes

    cdef int entered(self, int32_t row) except -1:
        if self.cell_data.counted:
            self.cell_data.change(cell_of(self, row), 1)
        if self.keeps_index():
            self.make_room()
            self.enlist(row, cell_of(self, row))

    cdef int moved(self, int32_t row) except -1:
        cdef int32_t cell = (<int32_t*>self.cell.data)[row]
        if self.marked != NULL and self.marked_at == self.table.published:
            # Publishing the row will raise Table.published by one, so the marks stay valid.
            self.marks[cell_of(self, row)] = 0
            self.marks[cell] = mark_of(self.marked, self.marked.data, row)
            self.marked_at += 1
        if cell == cell_of(self, row):
            return 0
        if self.cell_data.counted:
            self.cell_data.change(cell_of(self, row), -1)
            self.cell_data.change(cell, 1)
        if self.keeps_index():
            self.unlist(row)
            self.enlist(row, cell)

    cdef int moved_many(self) except -1:
        cdef int32_t row
        self.indexed, self.marked = False, NULL
        for row in range(self.table.rows if self.cell_data.counted else 0):
            if self.table.alive[row]:
                self.moved(row)

    cdef int left(self, int32_t row) except -1:
        if self.marked != NULL:
            self.marks[cell_of(self, row)] = 0
        if self.cell_data.counted:
            self.cell_data.change(cell_of(self, row), -1)
        if self.keeps_index():
            self.unlist(row)

    cdef void crossed(self, int32_t row, int by) noexcept:
        self.marked = NULL
        if self.cell_data.counted:
            self.cell_data.change(cell_of(self, row), by)

    cdef int forget(self) except -1:
        self.indexed = False

    cdef int hold(self, int32_t cell) except -1:
        if not self.cell_data.count():
            raise MemoryError
        if self.cell_data.counts[cell] >= self.cell_data.room(cell):
            return False
        self.cell_data.counts[cell] += 1
        return True

    cdef void release(self, int32_t cell) noexcept:
        self.cell_data.counts[cell] -= 1

    # Places

    def places(self, places, Py_ssize_t count):
        if isinstance(places, Scatter):
            return places
        if self.cell_data.nodes is None or is_frame(places):
            places = points_of(places, self.cells.dims, whole=True)
        ids = all_present(places)
        if self.cells.dims and count:
            ids = self.cells.id_of(places)
        elif self.cell_data.nodes is not None and count:
            ids = self.cell_data.nodes.places(places)
        ids = np.asarray(ids)
        ids = ids if ids.size else ids.ravel()
        if ids.shape not in ((), (count,)) or (count and ids.dtype.kind not in "iu"):
            raise InputError(f"the places are {places!r:.80}; give one cell, or {count} cells")
        ids = np.broadcast_to(ids, count)
        for id in ids[(ids < 0) | (ids >= self.cells.cells)][:1]:
            raise InputError(f"{self.cells!r} has no cell {id}; give ids below {len(self.cells)}")
        ids = ids.astype(np.int32)
        if self.cells.closed != NULL:
            for id in ids[self.cells.blocked.ravel()[ids]][:1]:
                raise InputError(
                    f"cell {self.cells.coordinates_of(id)} is blocked; give an open one"
                )
        return ids

    def as_given(self, places):
        if self.cell_data.nodes is not None:
            return self.cell_data.nodes.label_array[places]
        return self.cells.coordinates(places) if self.cells.dims and len(places) else places

    def needs_room(self, places):
        return self.limited or getattr(places, "cap", None) is not None

    def find_room(self, places, count, first_id, seed, leaving):
        if places is None or isinstance(places, Scatter):
            if leaving:
                raise InputError("a Scatter is for adding agents; give these their cells")
            return draw_cells(self.cell_data, places or Scatter(), seed, first_id, count)
        if not self.limited:
            return places
        if not self.cell_data.count():
            raise MemoryError
        cdef dict change = dict(zip(*[a.tolist() for a in np.unique(places, return_counts=True)]))
        cdef int32_t cell
        for row in set(leaving):
            cell = cell_of(self, row)
            change[cell] = change.get(cell, 0) - 1
        for cell, more in change.items():
            if self.cell_data.counts[cell] + more > self.cell_data.room(cell):
                raise InputError(
                    f"cell {self.cells.coordinates_of(cell)} would hold "
                    f"{self.cell_data.counts[cell] + more} agents, but has room for "
                    f"{self.cell_data.room(cell)}; spread them out"
                )
        return places

    def positions(self, read):
        ids = read("location_id")
        if self.cell_data.nodes is not None:
            labels = self.cell_data.nodes.label_array
            if labels.dtype == object:  # which ranks cannot hold in parts
                return labels[np.asarray(ids)]
            return entrywise(labels.take, ids)
        return entrywise(self.cells.coordinates, ids) if self.cells.dims else ids

    def coordinates(self, read):
        if not self.cells.dims:
            return {}
        points = self.positions(read)
        return {"xyz"[axis]: points[:, axis].copy() for axis in range(self.cells.dims)}

    def from_coordinates(self, table):
        axes = [table[axis] for axis in "xyz"[:self.cells.dims] if axis in table]
        if "location_id" in table or not 0 < len(axes) == self.cells.dims:
            return {}
        return {"location_id": np.ravel_multi_index(axes, self.cells.shape)}

    def state(self):
        return numbering_mark(self.cells)

    def updated_columns(self, columns, state):
        ids = present_ids(self.cells, state)
        if ids is None:
            return columns
        stored = read_ids(columns["location_id"], self.cells.cells)
        return columns | {"location_id": ids[stored].astype(np.int32)}

    def check(self):
        cdef Py_ssize_t row
        cdef int32_t cell
        for row in range(self.table.rows):
            cell = cell_of(self, row)
            if not 0 <= cell < self.cells.cells or (self.cells.closed and self.cells.closed[cell]):
                raise InputError(f"the stored cell {cell} is not an open one of {self.cells!r}")
        self.cell_data.counted = False
        if self.limited:
            self.cell_data.recount()
            for row in range(self.table.rows):
                cell = cell_of(self, row)
                if self.cell_data.counts[cell] > self.cell_data.room(cell):
                    raise InputError(f"the stored agents overfill cell {cell} of {self.cells!r}")

    cdef int scatter(self, Py_ssize_t first, object places, object seed) except -1:
        if len(places):
            memmove(<int32_t*>self.cell.data + first, address(places), places.nbytes)

    cdef int inherit(self, int32_t parent, int32_t young, int32_t cell) except -1:
        (<int32_t*>self.cell.data)[young] = cell_of(self, parent) if cell < 0 else cell

    cdef int put(self, int32_t row, object places, Py_ssize_t k) except -1:
        (<int32_t*>self.cell.data)[row] = (<int32_t*>address(places))[k]

    cdef object place_of(self, int32_t row):
        return self.cells.coordinates_of(cell_of(self, row))


cdef object read_weights(CellData cell_data, object weights=None):
    if hasattr(weights, "filled"):  # a masked array, such as a raster with cells of no data
        weights = weights.filled(0)
    weights = np.array(1.0 if weights is None else all_present(weights), np.float64)
    if weights.shape not in ((), cell_data.space.shape):
        raise InputError(
            f"the weights have shape {weights.shape}; give the space's, {cell_data.space.shape}"
        )
    weights = np.broadcast_to(weights, cell_data.space.shape).flatten()
    if cell_data.space.closed != NULL:  # before the check, since a blocked cell may have no value
        weights[cell_data.space.blocked.ravel()] = 0
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("some weights are negative or not finite; give numbers from 0 up")
    return weights / (weights.max() or 1)


cdef int32_t weighted(Stream* stream, const double[::1] sums) noexcept:
    cdef double point = next_unit(stream) * sums[sums.shape[0] - 1]
    cdef Py_ssize_t low = 0, high = sums.shape[0] - 1, middle
    while low < high:
        middle = (low + high) // 2
        if sums[middle] <= point and sums[middle] < sums[high]:
            low = middle + 1
        else:
            high = middle
    return <int32_t>low


cdef object draw_cells(CellData cell_data, object how, uint64_t seed, int64_t first_id,
                       Py_ssize_t count):
    """A cell for each of `count` new agents, keyed by its id. No count of a cell changes."""
    cdef int32_t[::1] cells = np.empty(count, np.int32)
    cdef Stream stream
    cdef uint64_t placing = space_index.PLACING_DOMAIN
    cdef Py_ssize_t placed = 0, k, misses = 0
    cdef int32_t cell
    cdef const double[::1] sums = None
    cdef double[::1] chances
    if how.cap is not None and not (isinstance(how.cap, numbers.Integral) and how.cap >= 1):
        raise InputError(f"cap is {how.cap!r}; give a whole number from 1 up")
    cdef int32_t cap = min(how.cap or INT32_MAX, INT32_MAX)
    cdef bint capped = cell_data.limited or cap < INT32_MAX
    cdef bint single = how.weights is None and (cap == 1 or cell_data.space.limit == 1)
    weights = None if how.weights is None else read_weights(cell_data, how.weights)
    if weights is not None:
        sums = np.cumsum(weights)
    if capped and not cell_data.count():
        raise MemoryError
    try:
        while placed < count:
            if misses == 0:
                seek(&stream, seed, placing, first_id + placed, 0)
            if (cell_data.space.open_cells == 0 or (single and cell_data.empty == 0)
                    or (sums is not None and sums[sums.shape[0] - 1] == 0)):
                raise InputError(
                    f"{cell_data.space!r} has room for {placed:,} more agents, not {count:,}; "
                    "ask for fewer, or make it larger"
                )
            if single and 8 * cell_data.empty < cell_data.space.open_cells:
                cell = cell_data.empty_cell(next_below(&stream, cell_data.empty))
            elif sums is not None:
                cell = weighted(&stream, sums)
            else:
                cell = <int32_t>next_below(&stream, cell_data.space.open_cells)
                if cell_data.space.open_list != NULL:
                    cell = cell_data.space.open_list[cell]
            if capped and cell_data.counts[cell] >= min(cap, cell_data.room(cell)):
                misses += 1
                if misses % MISSES == 0:
                    chances = weights = read_weights(cell_data) if weights is None else weights
                    for k in range(cell_data.space.cells):
                        if cell_data.counts[k] >= min(cap, cell_data.room(<int32_t>k)):
                            chances[k] = 0
                    sums = np.cumsum(weights)
                continue
            if capped:
                cell_data.change(cell, 1)
            cells[placed] = cell
            placed += 1
            misses = 0
    finally:
        for k in range(placed if capped else 0):
            cell_data.change(cells[k], -1)
    return cells.base
