"""Populations in continuous space: their index, and the rules of moving and sensing."""

cimport cython
from libc.math cimport INFINITY, NAN, isfinite, isnan, sqrt
from libc.stdint cimport uint64_t

from swarmcore.kernel.pool cimport Pool
from swarmcore.kernel.random cimport Stream, seek
from swarmcore.kernel.stopwatch cimport index_begins, index_ends
from swarmcore.model.habitat cimport limit_of
from swarmcore.model.table cimport FLOAT, address
from swarmcore.model.turn cimport OK
from swarmcore.spaces.box cimport as_tuple, wrap_point
from swarmcore.spaces.cell_list cimport Hit, Hits, Points

import numpy as np

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.habitat import PLACING_DOMAIN

cdef double SLACK = 1 + 1e-9
cdef Py_ssize_t SORT_FROM = 32768  # smaller tables fit the cache in any order


cdef bint index_now(ContinuousHabitat habitat) noexcept with gil:
    cdef double began = index_begins(habitat.watch)
    try:
        habitat.index(None, False)
    except MemoryError:
        return False
    index_ends(habitat.watch, began)
    return True


@cython.final
cdef class ContinuousHabitat(Habitat):
    def __cinit__(self, table, pool, ContinuousSpace space not None, sight=None, max_speed=0,
                  bint line_of_sight=False, **options):
        cdef int k
        for name in options:
            raise InputError(unknown(
                "option for continuous space", name, ["sight", "max_speed", "line_of_sight"]
            ))
        self.space = self.area = space
        self.dims = space.dims
        for k in range(self.dims):
            self.axis[k] = &self.table.add_column("xyz"[k], FLOAT, 0, "place", True).values
        self.senses = sight is not None
        self.read_limit(&self.sight, "sight", sight if self.senses else 0)
        self.read_limit(&self.max_speed, "max_speed", max_speed)
        self.line_of_sight, self.is_round = line_of_sight, True
        self.longest_sight = -1 if self.sight.column != NULL else self.sight.value
        self.latest_sight = self.longest_sight
        self.cells = CellList()
        self.cells.box = space.box

    def __init__(self, *args, **options):
        pass

    cdef inline void published(self, int32_t row, double* point) noexcept nogil:
        point[0] = (<double*>self.axis[0].seen)[row]
        point[1] = (<double*>self.axis[1].seen)[row]
        point[2] = (<double*>self.axis[2].seen)[row] if self.dims == 3 else 0

    cdef int measure(self, bint whole, bint in_phase) except -1:
        cdef Py_ssize_t row
        cdef double longest = 0
        if self.sight.column == NULL:
            return 0
        # Small phases share the cost of the scan.
        self.unmeasured += in_phase
        if self.longest_sight < 0 or (
            in_phase and (whole or 256 * self.unmeasured >= self.table.rows - self.table.dead)
        ):
            for row in range(self.table.rows):
                if self.table.alive[row] and limit_of(&self.sight, row) > longest:
                    longest = limit_of(&self.sight, row)
            self.latest_sight = longest
            # A query must leave no trace, since the grid decides the order of neighbours.
            if in_phase:
                self.longest_sight, self.unmeasured = longest, 0

    cdef int tune(self) except -1:
        """Those who do not look get the grid of the shortest-sighted of those who do."""
        cdef ContinuousHabitat other
        cdef double reach = self.latest_sight
        if reach == 0:
            reach = INFINITY
            for other in self.fellows:
                if other.latest_sight > 0:
                    reach = min(reach, other.latest_sight)
        if reach == INFINITY:
            reach = max(self.area.box.size[0], self.area.box.size[1]) / 256
        if reach != self.reach:
            self.reach, self.indexed = reach, False

    cdef int index(self, Pool pool, bint may_sort) except -1:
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

    cdef bint gather(self, int32_t row, double radius, bint sending, Habitat other, int32_t source,
                     Hits* hits) noexcept nogil:
        cdef double point[3]
        cdef Py_ssize_t k, kept = hits.count
        cdef Hit* hit
        if not (<ContinuousHabitat>other).indexed and not index_now(<ContinuousHabitat>other):
            return False
        if (<ContinuousHabitat>other).unread:
            (<ContinuousHabitat>other).unread = 0
        self.published(row, point)
        if not (<ContinuousHabitat>other).cells.gather(
            point, radius, row if other is self else -1, source, hits
        ):
            return False
        if self.line_of_sight:
            for k in range(kept, hits.count):
                hit = &hits.at[k]
                if self.area.sees(point, [hit.dx, hit.dy, hit.dz]):
                    hits.at[kept] = hit[0]
                    kept += 1
            hits.count = kept
        return True

    cdef bint keeps_index(self) noexcept:
        """Single changes stop being worth it when nobody has looked for long."""
        self.unread += 1
        if 4 * self.unread > self.table.rows + 64:
            self.indexed = False
        return self.indexed

    cdef int entered(self, int32_t row) except -1:
        cdef double point[3]
        if self.keeps_index():
            self.published(row, point)
            self.cells.insert(row, point, self.table.ids)

    cdef int moved(self, int32_t row) except -1:
        cdef double old[3]
        cdef double new[3]
        cdef int k
        if self.keeps_index():
            self.published(row, old)
            for k in range(3):
                new[k] = (<double*>self.axis[k].data)[row] if k < self.dims else 0
            self.cells.move(row, old, new, self.table.ids)

    cdef int left(self, int32_t row) except -1:
        cdef double point[3]
        if self.keeps_index():
            self.published(row, point)
            self.cells.remove(row, point)

    cdef int forget(self) except -1:
        self.indexed = False

    def places(self, places, Py_ssize_t count):
        cdef Py_ssize_t _
        points = np.zeros((count, 3))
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
            self.latest_sight = self.longest_sight = max(-1.0, float(state["longest_sight"]))
            self.unmeasured = state["unmeasured"]

    cdef int scatter(self, Py_ssize_t first, object places, object seed) except -1:
        cdef Stream stream
        cdef double drawn[3]
        cdef const double* given = NULL if places is None else <double*>address(places)
        cdef uint64_t key = seed, placing = PLACING_DOMAIN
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


cdef inline void set_position(
    ContinuousHabitat habitat, Py_ssize_t row, const double* point
) noexcept nogil:
    (<double*>habitat.axis[0].data)[row] = point[0]
    (<double*>habitat.axis[1].data)[row] = point[1]
    if habitat.dims == 3:
        (<double*>habitat.axis[2].data)[row] = point[2]


cdef inline double length_of(const double* vector) noexcept nogil:
    return sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2])


cdef inline double allowance(Turn turn) noexcept nogil:
    cdef double speed = limit_of(&(<ContinuousHabitat>turn.cohort.habitat).max_speed, turn.row)
    return speed if speed == INFINITY else speed * turn.duration()


cdef double max_move(Turn turn) noexcept nogil:
    return max(allowance(turn) - turn.used.travelled, 0.0)


cdef void position(Turn turn, double* point) noexcept nogil:
    (<ContinuousHabitat>turn.cohort.habitat).published(turn.row, point)


cdef inline Status check_length(Turn turn, double length) noexcept nogil:
    if not isfinite(length):
        return turn.refuse("cannot move by {0}; give finite numbers", length)
    if not turn.used.travelled + length <= allowance(turn) * SLACK:
        if turn.duration() == 0:
            return turn.refuse(
                "cannot move {0:.10g} in a turn that stands for no time, as a self-timed agent's "
                "first does; `max_move` says how far it may go", length,
            )
        return turn.refuse(
            "cannot move {0:.10g} in one turn; its speed allows {1:.10g}",
            turn.used.travelled + length, allowance(turn),
        )
    return OK


cdef Status check_move(Turn turn, const double* step) noexcept nogil:
    return check_length(turn, length_of(step))


cdef Status move(Turn turn, const double* step, bint* free) noexcept nogil:
    """The moves of a turn add up to one straight way, which ends at the first wall."""
    cdef double length = length_of(step)
    cdef double start[3]
    cdef double end[3]
    cdef int k
    cdef Status status = check_length(turn, length)
    if status != OK:
        return status
    turn.used.travelled += length
    for k in range(3):
        turn.used.step[k] += step[k]
    (<ContinuousHabitat>turn.cohort.habitat).published(turn.row, start)
    free[0] = (<ContinuousHabitat>turn.cohort.habitat).area.travel(start, turn.used.step, end)
    set_position(<ContinuousHabitat>turn.cohort.habitat, turn.row, end)
    turn.used.moved = turn.any_moved = True
    return OK


cdef Status move_within(
    Turn turn, const double* step, double clearance, double* end
) noexcept nogil:
    cdef double length = length_of(step)
    cdef bint free
    cdef int k
    cdef Status status
    if turn.used.moved or not length < 0.99 * clearance - 1e-6:
        status = move(turn, step, &free)
        for k in range(turn.cohort.habitat.dims):
            end[k] = (<double*>(<ContinuousHabitat>turn.cohort.habitat).axis[k].data)[turn.row]
        return status
    status = check_length(turn, length)
    if status == OK:
        position(turn, end)
        for k in range(3):
            turn.used.step[k] = step[k]
            end[k] += step[k]
        wrap_point(&(<ContinuousHabitat>turn.cohort.habitat).area.box, end)
        set_position(<ContinuousHabitat>turn.cohort.habitat, turn.row, end)
        turn.used.travelled, turn.used.moved, turn.any_moved = length, True, True
    return status


cdef Status sense_wall(Turn turn, double* offset, bint* found) noexcept nogil:
    cdef double point[3]
    cdef double sight
    cdef Status status = turn.sight(&sight)
    position(turn, point)
    found[0] = status == OK and (<ContinuousHabitat>turn.cohort.habitat).area.wall_near(
        point, sight, offset
    )
    return status


cdef Status sense_ray(Turn turn, const double* direction, double* distance) noexcept nogil:
    cdef double point[3]
    cdef double length = length_of(direction)
    cdef Status status = turn.sight(distance)
    if status != OK:
        return status
    if not 0 < length < INFINITY:
        return turn.refuse("a direction cannot have length {0}; give a finite, nonzero one", length)
    position(turn, point)
    distance[0] = (<ContinuousHabitat>turn.cohort.habitat).area.ray(
        point, [direction[0] / length, direction[1] / length, direction[2] / length], distance[0]
    )
    return OK


cdef Status sense_clear(Turn turn, const double* offset, bint* clear) noexcept nogil:
    cdef double point[3]
    cdef double sight, length = length_of(offset)
    cdef Status status = turn.sight(&sight)
    if not isfinite(length):
        return turn.refuse("cannot look at an offset of {0}; give finite numbers", length)
    position(turn, point)
    clear[0] = (
        status == OK and length <= sight * SLACK
        and (<ContinuousHabitat>turn.cohort.habitat).area.sees(point, offset)
    )
    return status


cdef class CompiledContinuousActions(CompiledLinkActions):
    """Moving and sensing for compiled agents. See continuous.pxd."""

    cdef void position(self, double* point) noexcept nogil:
        position(self.me, point)

    cdef double sight(self) noexcept nogil:
        return limit_of(&self.me.cohort.habitat.sight, self.me.row)

    cdef double max_move(self) noexcept nogil:
        return max_move(self.me)

    cdef Status move(self, double dx, double dy, double dz=0) noexcept nogil:
        cdef bint free
        if dz != 0 and self.me.cohort.habitat.dims == 2:
            return self.me.refuse("cannot move {0} along z in a 2-D space", dz)
        return move(self.me, [dx, dy, dz], &free)

    cdef Near neighbors(self) noexcept nogil:
        cdef Near near
        self.me.look(NAN, None, &near)
        return near

    cdef Near look(self, Filter kind, double radius) noexcept nogil:
        cdef Near near = Near(0, 0)
        if isnan(radius):
            self.me.refuse("a radius cannot be nan; give a number from 0 up")
        else:
            self.me.look(radius, kind, &near)
        return near

    cdef bint nearest_wall(self, double* offset) noexcept nogil:
        cdef bint found
        sense_wall(self.me, offset, &found)
        return found

    cdef double wall_distance(self, const double* direction) noexcept nogil:
        cdef double distance
        return distance if sense_ray(self.me, direction, &distance) == OK else NAN

    cdef bint can_see(self, const double* offset) noexcept nogil:
        cdef bint clear = False
        sense_clear(self.me, offset, &clear)
        return clear
