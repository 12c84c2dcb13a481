"""Neighbour lists with a skin, which spare most steps the search of cells and walls.

At a renewal everybody's position is noted as an anchor. The lists then hold until somebody is more
than DRIFT from its anchor, or the rows change. A list has all who may come into sight until then,
less those whom a wall is sure to hide, and names the walls that may hide the others.

A search of a list gives exactly the hits of a fresh search, in the same (cell, id) order. So lists
are used only where they pay, which is where steps are short, and anybody may go without one.
"""

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock,
)
from libc.math cimport INFINITY, fabsf, fmaxf, fminf, sqrt, sqrtf
from libc.stdlib cimport free

from swarmcore.kernel.buffer cimport checked, reserve
from swarmcore.kernel.platform cimport fetch_add, prefetch
from swarmcore.model.continuous.index cimport ContinuousIndex
from swarmcore.model.table cimport Table
from swarmcore.spaces.cell_list cimport Hit
from swarmcore.spaces.index.tiling cimport Tiling, key_of, tile
from swarmcore_crowd.wall_grid cimport WallView, cell_at, depth_behind, offset_to, view_of

cdef double DRIFT = 0.125          # m; half the skin
cdef double MARGIN = DRIFT + 1e-3  # m; that, with room for rounding
cdef double SHORTEST_LIFETIME = 5  # phases; lists that last less cost more than they save

cdef enum:
    OLDEST = 64            # phases; a renewal then serves those who have gone without a list
    WORDS = 4              # of bits, with one for each candidate in a list
    MOST_CANDIDATES = 64 * WORDS
    MOST_DOUBTS = 1024
    MOST_ITEMS = 1 << 30   # in all lists
    USUAL_ITEMS = 64       # in one list, until their number is known
    ID_BITS = 36           # of Place.order

cdef double BESIDE_WALL = 0.5  # m; nearer than this, a model is likely to sense the wall


@cython.final
cdef class NeighborLists:
    """See neighbor_lists.pxd."""

    def __cinit__(self):
        self.enabled, self.rows, self.lifetime = True, -1, SHORTEST_LIFETIME
        self.lock = PyThread_allocate_lock()
        if self.lock == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)
        free(self.places)
        free(self.anchors)
        free(self.lists)
        free(self.items)

    cdef void forget(self) noexcept:
        self.rows = -1

    cdef bint update(self, Turn turn) noexcept nogil:
        if not self.enabled or not searches_plainly(turn):
            return False
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        if self.moment.phase != turn.engine.phases or self.moment.published != turn.table.published:
            self.moment = Moment(turn.engine.phases, turn.table.published)
            self.in_use = follow(self, turn.table, <ContinuousIndex>turn.population.index)
            self.phases_served += self.in_use
        PyThread_release_lock(self.lock)
        return self.in_use

    cdef bint search(self, Turn turn, WallGrid grid, double sight, Near* near,
                     double* clearance) noexcept nogil:
        cdef NeighborList* mine = self.lists + checked(turn.row, self.rows)
        if self.age == 0 and mine.sight < 0 <= sight:
            make_list(self, turn, grid, sight, mine)
        if not 0 <= sight <= mine.sight or not reserve(
            <void**>&turn.hits.at, &turn.hits.room, turn.hits.count + mine.candidates, sizeof(Hit)
        ):
            return False
        if turn.row + 2 < self.rows:
            prefetch(grid.starts + mine[2].cell)
            prefetch(grid.entries + mine[2].entry)
        cdef Py_ssize_t count = read_list(self, mine, turn, grid, sight)
        while count < 0:
            sort_list(self, mine)
            count = read_list(self, mine, turn, grid, sight)
        near[0], clearance[0] = Near(turn.hits.count, count), min(mine.clearance, sight)
        turn.hits.count += near.count
        turn.queries += 1
        turn.neighbors += near.count
        return True


cdef inline Py_ssize_t read_list(NeighborLists self, const NeighborList* mine, Turn turn,
                                 WallGrid grid, double sight) noexcept nogil:
    """Write hits after the turn's last, and return their number, or -1 if they are out of order."""
    cdef const int32_t* candidates = self.items + mine.first
    cdef const Doubt* doubts = <Doubt*>(candidates + mine.candidates)
    cdef const Place* places = self.places
    cdef const Place* other
    cdef double x = places[turn.row].x, y = places[turn.row].y, dx, dy, d2
    cdef Hit* found = turn.hits.at + turn.hits.count
    cdef Hit* hit = found
    cdef WallView view
    cdef uint64_t[WORDS] hidden  # a bit for each candidate
    cdef int64_t previous = 0, disorder = 0
    cdef int32_t row, source = turn.population.number
    cdef Py_ssize_t k, j
    for k in range(WORDS):
        hidden[k] = 0
    for k in range(mine.doubts):
        j = doubts[k].candidate
        other = places + candidates[checked(j, mine.candidates)]
        view = view_of(grid.wall_data + 5 * doubts[k].wall, x, y, sight)
        hidden[j >> 6] |= <uint64_t>(
            depth_behind(view, <float>(other.x - x), <float>(other.y - y)) >= 0
        ) << (j & 63)
    for k in range(mine.candidates):
        row = candidates[k]
        other = places + checked(row, self.rows)
        dx, dy = other.x - x, other.y - y
        d2 = dx * dx + dy * dy
        disorder |= other.order - previous
        previous = other.order
        hit[0] = Hit(dx, dy, 0, d2, row, source)
        hit += (d2 <= sight * sight) & ~(hidden[k >> 6] >> (k & 63))
    return hit - found if disorder >= 0 else -1


cdef inline bint searches_plainly(Turn turn) noexcept nogil:
    """Whether most people act at once, and find each other by distance alone, in a flat space."""
    return (
        not turn.engine.in_turn and 2 * turn.engine.n_acting >= turn.table.rows
        and turn.population.n_same_space == 1 and turn.population.index.senses
        and turn.population.index.dims == 2
        and not (<ContinuousIndex>turn.population.index).cells.box.wrap
        and not (<ContinuousIndex>turn.population.index).line_of_sight
        and (<ContinuousIndex>turn.population.index).heading.column == NULL
    )


cdef bint follow(NeighborLists self, Table table, ContinuousIndex index) noexcept nogil:
    """Note where everybody is, and renew the lists if need be. Returns whether to use them."""
    cdef const double* x = <double*>index.axis[0].seen
    cdef const double* y = <double*>index.axis[1].seen
    cdef bint holds = self.rows == table.rows and self.age < OLDEST
    cdef double dx, dy
    cdef int64_t ids = 0
    cdef Py_ssize_t row
    cdef Tiling tiling
    for row in range(table.rows if holds else 0):
        dx, dy = x[row] - self.anchors[row].x, y[row] - self.anchors[row].y
        if table.alive[row] and not (
            dx * dx + dy * dy <= DRIFT * DRIFT and table.ids[row] == self.anchors[row].id
        ):
            holds = False
            break
    self.age += 1
    if not holds and not renew(self, table, x, y):
        return False
    if self.lifetime < SHORTEST_LIFETIME:
        return False
    tile(&tiling, &index.cells.box, index.reach)
    for row in range(table.rows):
        ids |= table.ids[row]
        self.places[row] = Place(
            x[row] if table.alive[row] else INFINITY, y[row],
            <uint64_t>key_of(&tiling, [x[row], y[row], 0]) << ID_BITS | table.ids[row],
        )
    return ids >> ID_BITS == 0 and tiling.cells[0] * tiling.cells[1] >> (63 - ID_BITS) == 0


cdef bint renew(NeighborLists self, Table table, const double* x, const double* y) noexcept nogil:
    """Anchor everybody, and empty the lists. False if memory ran out."""
    cdef Py_ssize_t row, rows = table.rows
    cdef Py_ssize_t items = max(self.items_wanted + self.items_wanted // 4, USUAL_ITEMS * rows)
    if self.rows >= 0:
        self.lifetime += (self.age - self.lifetime) / 4
    self.rows, self.age, self.items_wanted = -1, 0, 0
    if not reserve(<void**>&self.anchors, &self.anchor_room, rows, sizeof(Anchor)):
        return False
    for row in range(rows):
        self.anchors[row] = Anchor(x[row], y[row], table.ids[row] if table.alive[row] else -1)
    if self.lifetime >= SHORTEST_LIFETIME:
        if not (
            reserve(<void**>&self.places, &self.place_room, rows, sizeof(Place))
            and reserve(<void**>&self.lists, &self.list_room, rows, sizeof(NeighborList))
            and reserve(<void**>&self.items, &self.item_room, min(items, MOST_ITEMS),
                        sizeof(int32_t))
        ):
            return False
        for row in range(rows):
            self.lists[row] = NeighborList(-1, 0, 0, 0, 0, 0, 0)
    self.rows = rows
    return True


cdef void sort_list(NeighborLists self, const NeighborList* mine) noexcept nogil:
    """Restore the order after candidates have changed their cells."""
    cdef int32_t* candidates = self.items + mine.first
    cdef Doubt* doubts = <Doubt*>(candidates + mine.candidates)
    cdef int32_t k, j, to, row
    for k in range(1, mine.candidates):
        to, row = k, candidates[k]
        while to > 0 and self.places[candidates[to - 1]].order > self.places[row].order:
            candidates[to] = candidates[to - 1]
            to -= 1
        candidates[to] = row
        for j in range(mine.doubts if to < k else 0):
            if to <= doubts[j].candidate <= k:
                doubts[j].candidate = to if doubts[j].candidate == k else doubts[j].candidate + 1


cdef inline void prefetch_walls(NeighborLists self, Turn turn, WallGrid grid) noexcept nogil:
    """For the rows that come next, since the grid of a large plan does not stay in the cache."""
    cdef Py_ssize_t soon = turn.row + 1, later = turn.row + 2, k
    if later < self.rows and turn.table.alive[soon] and turn.table.alive[later]:
        prefetch(grid.starts + cell_at(grid, self.places[later].x, self.places[later].y))
        k = grid.starts[cell_at(grid, self.places[soon].x, self.places[soon].y)]
        prefetch(grid.entries + k)
        prefetch(<char*>(grid.entries + k) + 64)
        prefetch(<char*>(grid.entries + k) + 128)


cdef void make_list(NeighborLists self, Turn turn, WallGrid grid, double sight,
                    NeighborList* mine) noexcept nogil:
    """Fill the list of the person whose turn it is, unless it would be too long."""
    cdef double[3] point = [self.places[turn.row].x, self.places[turn.row].y, 0]
    cdef Py_ssize_t begin = turn.hits.count, k, kept = 0, doubted = 0
    cdef float[MOST_CANDIDATES] least
    cdef int32_t[MOST_CANDIDATES] place
    cdef Doubt[MOST_DOUBTS] doubts
    prefetch_walls(self, turn, grid)
    cdef bint is_found = sight + MARGIN <= grid.reach and (
        (<ContinuousIndex>turn.population.index).ready()
        and (<ContinuousIndex>turn.population.index).cells.gather(
            point, sight + 2 * MARGIN, turn.row, 0, &turn.hits
        )
    )
    cdef const Hit* hits = turn.hits.at + begin
    cdef Py_ssize_t count = turn.hits.count - begin
    turn.hits.count = begin
    if not is_found or count > MOST_CANDIDATES:
        return
    cdef Py_ssize_t n_doubts = judge_walls(
        grid, point[0], point[1], sight + MARGIN, hits, count, least, doubts, &mine.clearance
    )
    if n_doubts < 0:
        return
    for k in range(count):
        place[k] = kept
        kept += least[k] <= 0
    for k in range(n_doubts):
        doubts[doubted] = doubts[k]
        doubted += least[doubts[k].candidate] <= 0
    cdef Py_ssize_t first = fetch_add(&self.items_wanted, kept + 2 * doubted)
    if first + kept + 2 * doubted > min(self.item_room, MOST_ITEMS):
        return
    for k in range(count):
        if least[k] <= 0:
            self.items[first + place[k]] = hits[k].row
    for k in range(doubted):
        doubts[k].candidate = place[doubts[k].candidate]
        (<Doubt*>(self.items + first + kept))[k] = doubts[k]
    if mine.clearance < BESIDE_WALL:
        mine.cell = cell_at(grid, point[0], point[1])
        mine.entry = grid.starts[mine.cell]
    mine.sight, mine.first, mine.candidates, mine.doubts = sight, first, kept, doubted


cdef inline float length_bound(float x, float y) noexcept nogil:
    """At least the length of (x, y), and at most 9% more."""
    return fmaxf(fabsf(x), fabsf(y)) + <float>0.4143 * fminf(fabsf(x), fabsf(y))


cdef Py_ssize_t judge_walls(WallGrid grid, double x, double y, double reach, const Hit* hits,
                            Py_ssize_t count, float* least, Doubt* doubts,
                            double* clearance) noexcept nogil:
    """Bound depth_behind() for each hit and wall, while both people stay near their anchors.

    Sets `least` above 0 for the hits that are sure to be hidden. Returns the number of doubts, or
    -1 if there are too many. Each term of the depth is twice the area of a triangle, which a corner
    that moves changes by at most its drift times the opposite side.
    """
    cdef float[MOST_CANDIDATES] dx, dy, most
    cdef Py_ssize_t cell = cell_at(grid, x, y), padded = (count + 3) & ~3, j, k, n_doubts = 0
    cdef const double* wall
    cdef double[2] out
    cdef double distance2, nearest2 = reach * reach
    cdef float ax, ay, bx, by, ex, ey, span, length, before, across, margin = <float>MARGIN
    cdef float slack, a_slack, b_slack, at_a, at_b
    for j in range(count):
        dx[j], dy[j], least[j] = <float>hits[j].dx, <float>hits[j].dy, -1
    for j in range(count, padded):
        dx[j], dy[j], least[j] = 0, 0, -1
    for k in range(grid.starts[cell], grid.starts[cell + 1]):
        if grid.entries[k].distance > reach:
            break
        wall = grid.wall_data + 5 * grid.entries[k].wall
        offset_to(wall, x, y, out)
        distance2 = out[0] * out[0] + out[1] * out[1]
        nearest2 = min(nearest2, distance2)
        ax, ay, ex, ey = <float>(wall[0] - x), <float>(wall[1] - y), <float>wall[2], <float>wall[3]
        span = <float>((wall[0] - x) * wall[3] - (wall[1] - y) * wall[2])
        length = sqrtf(ex * ex + ey * ey)
        slack = margin * length
        if (distance2 > reach * reach) | (span < -slack) | (not grid.entries[k].is_inner):
            continue
        if n_doubts + count > MOST_DOUBTS:
            return -1
        bx, by = ax + ex, ay + ey
        # The last terms cover single precision, whose error grows with the length of the wall.
        a_slack = margin * (length_bound(ax, ay) + margin) + <float>1e-5 * length
        b_slack = margin * (length_bound(bx, by) + margin) + <float>1e-5 * length
        for j in range(padded):
            before, across = ax * dy[j] - ay * dx[j], dx[j] * ey - dy[j] * ex
            at_a = a_slack + margin * length_bound(ax - dx[j], ay - dy[j])
            at_b = b_slack + margin * length_bound(bx - dx[j], by - dy[j])
            most[j] = fminf(fminf(before + at_a, across - before + at_b), across - span + slack)
            least[j] = fmaxf(least[j], fminf(
                fminf(before - at_a, across - before - at_b), fminf(across - span, span) - slack
            ))
        for j in range(count):
            doubts[n_doubts] = Doubt(j, grid.entries[k].wall)
            n_doubts += most[j] >= 0
    clearance[0] = sqrt(nearest2) - MARGIN
    return n_doubts
