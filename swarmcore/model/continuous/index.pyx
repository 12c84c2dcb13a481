"""Populations in continuous space: their index, their places, and what they carry."""

cimport cython
from libc.math cimport INFINITY, M_PI, cos, isfinite, pow, sin, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport free

from swarmcore.kernel.buffer cimport reserve
from swarmcore.kernel.pool cimport Pool
from swarmcore.kernel.random cimport Stream, seek
from swarmcore.kernel.stopwatch cimport index_begins, index_ends
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.table cimport FLOAT, INT, address, is_ghost, publish_row
from swarmcore.spaces.box cimport as_tuple, wrap_point
from swarmcore.spaces.cell_list cimport Hit, Points
from swarmcore.spaces.index.tiling cimport (
    Region, Tiling, cells_in, key_of, next_cell, tile, window_around,
)

import numbers

import numpy as np

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model import space_index
from swarmcore.spaces.tables import points_of

cdef tuple OPTIONS = ("sight", "max_speed", "line_of_sight", "field_of_view", "heading", "radius")
cdef int TRIES = 10_000  # random places for one body
cdef Py_ssize_t SORT_FROM = 32768  # smaller tables fit the cache in any order


cdef bint index_now(ContinuousIndex index) noexcept with gil:
    cdef double began = index_begins(index.watch)
    try:
        index.prepare(None, False)
    except MemoryError:
        return False
    index_ends(index.watch, began)
    return True


@cython.final
cdef class ContinuousIndex(SpaceIndex):
    def __cinit__(self, table, pool, ContinuousSpace space not None, sight=None, max_speed=0,
                  bint line_of_sight=False, field_of_view=None, heading=None, radius=0,
                  bint objects=False, **options):
        cdef int k
        for name in options:
            raise InputError(unknown("option for continuous space", name, OPTIONS))
        self.space = self.area = space
        self.dims = space.dims
        for k in range(self.dims):
            self.axis[k] = &self.table.add_column("xyz"[k], FLOAT, 0, "place", True).values
        self.senses = sight is not None
        self.read_limit(&self.sight, "sight", sight if self.senses else 0)
        self.read_speed(&self.max_speed, max_speed)
        self.line_of_sight, self.is_round = line_of_sight, True
        self.longest_sight = -1 if self.sight.column != NULL else self.sight.value
        self.latest_sight = self.longest_sight
        if not (isinstance(radius, numbers.Real) and 0 <= radius < INFINITY):
            raise InputError(f"radius is {radius!r}; give one number from 0 up")
        self.radius, self.solid, self.view_cosine = radius, radius > 0, -2
        if field_of_view is not None:
            if not (isinstance(field_of_view, numbers.Real) and 0 <= field_of_view <= 2 * M_PI
                    and isinstance(heading, str) and self.dims == 2):
                raise InputError(
                    f"field_of_view is {field_of_view!r} and heading {heading!r}; in a 2-D space, "
                    "give an angle from 0 to 2 pi, and the name of a column of angles"
                )
            self.read_limit(&self.heading, "heading", heading)
            self.view_cosine = cos(field_of_view / 2) - 1e-12
        if objects:
            self.carrier = &self.table.add_column("carrier", INT, -1, "place", True).values
        self.cells = CellList()
        self.cells.box, self.cells.id_column = space.box, &self.table.ids

    cdef void published(self, int32_t row, double* point) noexcept nogil:
        point[0] = (<double*>self.axis[0].seen)[row]
        point[1] = (<double*>self.axis[1].seen)[row]
        point[2] = (<double*>self.axis[2].seen)[row] if self.dims == 3 else 0

    cdef int measure(self, bint whole, bint in_phase) except -1:
        if self.indexed and self.cells.wants_build(whole and in_phase):
            self.indexed = False
        if self.sight.column == NULL:
            return 0
        cdef Py_ssize_t row, living = self.table.rows - self.table.dead + self.remote_count
        cdef double longest = 0
        # Small phases scan all rows only now and then, so that their cost stays small.
        self.unmeasured += in_phase
        if self.longest_sight < 0 or (in_phase and (whole or 256 * self.unmeasured >= living)):
            for row in range(self.table.rows):
                if (self.table.alive[row] and limit_of(&self.sight, row) > longest
                        and not is_ghost(self.table, row)):
                    longest = limit_of(&self.sight, row)
            self.note_sight(longest)
            # Only phases change the saved sight, which sets the cell size and neighbour order.
            if in_phase:
                self.longest_sight, self.unmeasured = longest, 0

    cdef int agree(self, object ranks) except -1:
        if self.sight.column != NULL and ranks.size > 1:
            sights = ranks.all((self.latest_sight, self.longest_sight), "the longest sight")
            latest, self.longest_sight = map(max, zip(*sights))
            self.note_sight(latest)

    cdef int note_sight(self, double latest) except -1:
        cdef ContinuousIndex other
        if latest != self.latest_sight:
            self.latest_sight = latest
            for other in self.same_space:
                other.is_tuned = False

    cdef int tune(self) except -1:
        """Set the cell size: the longest sight or, without one, another population's shortest."""
        cdef ContinuousIndex other
        cdef double reach = self.latest_sight
        if self.is_tuned:
            return 0
        self.is_tuned = True
        if reach == 0:
            reach = INFINITY
            for other in self.same_space:
                if other.latest_sight > 0:
                    reach = min(reach, other.latest_sight)
        if reach == INFINITY and self.solid:
            reach = 4 * self.radius
        elif reach == INFINITY:
            reach = max(self.area.box.size[0], self.area.box.size[1]) / 256
        if reach != self.reach:
            self.reach, self.indexed = reach, False

    cdef int prepare(self, Pool pool, bint may_sort) except -1:
        cdef Points points
        cdef int k
        if self.indexed:
            return 0
        for k in range(self.dims):
            points.axis[k] = <double*>self.axis[k].seen
        points.ids, points.count = self.table.ids, self.table.rows
        points.alive = self.table.alive if self.table.dead else NULL
        points.in_id_order = self.table.in_id_order
        self.cells.build(&points, self.reach, pool)
        self.is_scattered = self.table.rows >= SORT_FROM and self.cells.scattered()
        if may_sort and self.is_scattered and not self.table.dead:
            self.is_scattered = False
            old_rows = np.empty(self.table.rows, np.int32)
            self.cells.renumber(<int32_t*>address(old_rows))
            self.table.permute(old_rows)
            self.table.publish(self.pool, False)
        self.indexed, self.unread = True, 0

    cdef bint scattered(self) noexcept:
        return self.is_scattered

    cdef bint ready(self) noexcept nogil:
        if self.unread:
            self.unread = 0
        return self.indexed or index_now(self)

    cdef bint touching(self, const double* point, double reach, int32_t skip, int32_t source,
                       Hits* hits) noexcept nogil:
        return self.ready() and self.cells.gather(point, reach + self.radius, skip, source, hits)

    cdef bint gather(self, int32_t row, double radius, bint sending, SpaceIndex other,
                     int32_t source, Hits* hits) noexcept nogil:
        cdef double point[3]
        cdef Py_ssize_t k, kept = hits.count
        cdef Hit* hit
        cdef double ahead_x = 0, ahead_y = 0, least = -2
        if not (<ContinuousIndex>other).ready():
            return False
        self.published(row, point)
        if not (<ContinuousIndex>other).cells.gather(
            point, radius, row if other is self else -1, source, hits
        ):
            return False
        if self.heading.column != NULL and not sending:
            least = limit_of(&self.heading, row)
            ahead_x, ahead_y, least = cos(least), sin(least), self.view_cosine
        if self.line_of_sight or least > -2:
            for k in range(kept, hits.count):
                hit = &hits.at[k]
                if hit.dx * ahead_x + hit.dy * ahead_y >= least * sqrt(hit.d2) and (
                    not self.line_of_sight or self.area.sees(point, [hit.dx, hit.dy, hit.dz])
                ):
                    hits.at[kept] = hit[0]
                    kept += 1
            hits.count = kept
        return True

    cdef bint lay_out(self, Tiling* patches, Py_ssize_t agents) noexcept:
        cdef double volume = 1
        cdef int k
        for k in range(self.dims):
            volume *= self.area.box.size[k]
        tile(patches, &self.area.box, pow(volume / (4 * agents + 1), 1.0 / self.dims))
        return True

    cdef int32_t patch_of(self, int32_t row, const Tiling* patches) noexcept:
        cdef double point[3]
        self.published(row, point)
        return <int32_t>key_of(patches, point)

    cdef bint patches_near(self, int32_t row, double radius, bint sending, const Tiling* patches,
                           Py_ssize_t most, Hits* hits) noexcept nogil:
        cdef double point[3]
        cdef Region window
        cdef int64_t x, y, z
        self.published(row, point)
        window_around(patches, point, point, radius, &window)
        if cells_in(&window) > most or not reserve(
            <void**>&hits.at, &hits.room, hits.count + cells_in(&window), sizeof(Hit)
        ):
            return False
        z = window.along[2].first
        while z < window.along[2].end:
            y = window.along[1].first
            while y < window.along[1].end:
                x = window.along[0].first
                while x < window.along[0].end:
                    hits.at[hits.count].row = <int32_t>(
                        (z * patches.cells[1] + y) * patches.cells[0] + x
                    )
                    hits.count += 1
                    x = next_cell(&window.along[0], x)
                y = next_cell(&window.along[1], y)
            z = next_cell(&window.along[2], z)
        return True

    cdef bint keeps_index(self) noexcept:
        """Whether to update the index for one change. One that is never read is dropped."""
        self.unread += 1
        if 4 * self.unread > self.table.rows + 64 or self.cells.wants_build(False):
            self.indexed = False
        return self.indexed

    cdef int entered(self, int32_t row) except -1:
        cdef double point[3]
        if self.keeps_index():
            self.published(row, point)
            self.cells.insert(row, point, self.table.ids)

    cdef int moved(self, int32_t row) except -1:
        cdef double new[3]
        cdef int k
        if self.load != NULL:
            self.move_load(row, False)
        if self.keeps_index():
            for k in range(3):
                new[k] = (<double*>self.axis[k].data)[row] if k < self.dims else 0
            self.cells.move(row, new, self.table.ids)

    cdef int moved_many(self) except -1:
        cdef int32_t row
        self.indexed = False
        for row in range(0 if self.load == NULL else self.table.rows):
            if self.table.alive[row]:
                self.move_load(row, False)

    cdef int move_load(self, int32_t row, bint drops) except -1:
        cdef int64_t id = (<int64_t*>self.load.data)[row]
        cdef ContinuousIndex other
        cdef int32_t thing
        cdef int k
        if id < 0:
            return 0
        for other in self.same_space:
            thing = -1 if other.carrier == NULL else other.table.row_of(id)
            if thing >= 0:
                for k in range(self.dims):
                    (<double*>other.axis[k].data)[thing] = (<double*>self.axis[k].data)[row]
                if drops:
                    (<int64_t*>other.carrier.data)[thing] = -1
                other.moved(thing)
                publish_row(other.table, thing)

    def replace_space(self, ContinuousSpace space not None):
        if space.dims != self.dims:
            raise TypeError(f"{space!r} has other dimensions")
        self.space = self.area = space
        self.cells.box, self.indexed, self.is_tuned = space.box, False, False

    def complete(self):
        cdef ContinuousIndex other
        self.is_tuned = False
        if self.carrier == NULL and any([other.carrier != NULL for other in self.same_space]):
            self.load = &self.table.add_column("_load", INT, -1, "engine", False).values
            self.carries = True

    cdef int left(self, int32_t row) except -1:
        if self.load != NULL:
            self.move_load(row, True)
        if self.keeps_index():
            self.cells.remove(row)

    cdef int forget(self) except -1:
        self.indexed = False

    def places(self, places, Py_ssize_t count):
        cdef Py_ssize_t _
        points, places = np.zeros((count, 3)), points_of(places, self.dims)
        try:
            given = np.asarray(places, np.float64)
            if given.shape[given.ndim - 1:] != (self.dims,) and count:
                raise ValueError
            points[:, :self.dims] = given if count else 0
        except (TypeError, ValueError):
            raise InputError(
                f"the positions are {places!r:.80}; give one point of {self.dims} numbers, "
                f"or {count} such points"
            ) from None
        cdef double* point = <double*>address(points)
        for _ in range(count):
            if not (isfinite(point[0]) and isfinite(point[1]) and isfinite(point[2])):
                raise InputError(
                    f"position {as_tuple(&self.area.box, point)} is not finite; give real numbers"
                )
            wrap_point(&self.area.box, point)
            if not self.area.holds(point):
                raise InputError(
                    f"position {as_tuple(&self.area.box, point)} is outside {self.area!r} or in "
                    "a wall; give a point where agents can stand"
                )
            point += 3
        return points

    def as_given(self, places):
        return places[:, :self.dims]

    def find_room(self, places, count, first_id, seed, leaving):
        return fit_bodies(self, places, count, first_id, seed, leaving) if self.solid else places

    def positions(self, read):
        return np.column_stack([read(name) for name in "xyz"[:self.dims]])

    def check(self):
        points = self.positions(lambda name: self.table.read(self.table.columns[name], slice(None)))
        if (self.places(points, len(points))[:, :self.dims] != points).any():
            raise InputError(f"some stored positions are outside {self.area!r}")

    def state(self):
        return {"longest_sight": self.longest_sight, "unmeasured": self.unmeasured}

    def restore(self, state):
        if self.sight.column != NULL:
            self.longest_sight = max(-1.0, float(state["longest_sight"]))
            self.note_sight(self.longest_sight)
            self.unmeasured = state["unmeasured"]

    cdef int scatter(self, Py_ssize_t first, object places, object seed) except -1:
        cdef Stream stream
        cdef double drawn[3]
        cdef const double* given = NULL if places is None else <double*>address(places)
        cdef uint64_t key = seed, placing = space_index.PLACING_DOMAIN
        cdef Py_ssize_t row
        for row in range(first, self.table.rows):
            if given != NULL:
                set_position(self, row, given + 3 * (row - first))
                continue
            seek(&stream, key, placing, self.table.ids[row], 0)
            if not self.area.draw(&stream, drawn):
                raise InputError(f"the obstacles of {self.area!r} leave no room; remove some")
            set_position(self, row, drawn)

    cdef int inherit(self, int32_t parent, int32_t young, int32_t cell) except -1:
        cdef double point[3]
        self.published(parent, point)
        set_position(self, young, point)

    cdef int put(self, int32_t row, object places, Py_ssize_t k) except -1:
        set_position(self, row, <double*>address(places) + 3 * k)

    cdef object place_of(self, int32_t row):
        cdef double point[3]
        self.published(row, point)
        return as_tuple(&self.area.box, point)


cdef bint is_clear(ContinuousIndex index, CellList newcomers, const double* point, set leaving,
                   Hits* hits) except -1:
    cdef ContinuousIndex other
    cdef double offset[3]
    cdef double radius = index.radius / skin()
    cdef Py_ssize_t k
    if index.area.wall_near(point, radius, offset):
        return False
    hits.count = 0
    if not newcomers.gather(point, 2 * index.radius / skin(), -1, 0, hits):
        raise MemoryError
    for other in index.same_space:
        if other.solid and not other.touching(point, radius, -1, other is index, hits):
            raise MemoryError
    for k in range(hits.count):
        if not (hits.at[k].source and hits.at[k].row in leaving):
            return False
    return True


cdef object fit_bodies(ContinuousIndex index, object places, Py_ssize_t count, object first_id,
                       object seed, object leaving):
    """Places for more bodies, as rows of three: drawn if `places` is None, and else checked."""
    cdef ContinuousIndex other
    cdef CellList newcomers = CellList()
    cdef Hits hits = Hits(NULL, 0, 0)
    cdef Points none
    cdef Stream stream
    cdef uint64_t placing = space_index.PLACING_DOMAIN
    cdef Py_ssize_t k
    cdef int _
    points, order = np.zeros((count, 3)) if places is None else places, np.arange(count)
    cdef double* point = <double*>address(points)
    cdef const int64_t* ids = <int64_t*>address(order)
    cdef set gone = set(leaving)
    none.axis[0] = none.axis[1] = none.axis[2] = point
    none.ids, none.alive, none.count, none.in_id_order = ids, NULL, 0, True
    newcomers.box = index.area.box
    newcomers.build(&none, 4 * index.radius, None)
    for other in index.same_space:
        other.measure(True, False)
    for other in index.same_space:
        other.tune()
    try:
        for k in range(count):
            seek(&stream, seed, placing, first_id + k, 0)
            for _ in range(TRIES if places is None else 1):
                if (places is not None or index.area.draw(&stream, point)) and is_clear(
                    index, newcomers, point, gone, &hits
                ):
                    break
            else:
                raise InputError(
                    f"only {k:,} more bodies of radius {index.radius} found room in "
                    f"{index.area!r}, not {count:,}; ask for fewer" if places is None else
                    f"a body of radius {index.radius} at {as_tuple(&index.area.box, point)} would "
                    "overlap a wall or another body; give it more room"
                )
            newcomers.insert(<int32_t>k, point, ids)
            point += 3
    finally:
        free(hits.at)
    return points
