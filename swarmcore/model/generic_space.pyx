"""The index and the senses of a space whose adapter is plain Python. See space_adapter.py."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from swarmcore.kernel.buffer cimport grow
from swarmcore.model.agents.handle cimport turn_of
from swarmcore.model.agents.link_senses cimport LinkSenses
from swarmcore.model.agents.neighbors cimport look
from swarmcore.model.phase.allowance cimport is_within, moved_earlier, rule_broken, set_moved
from swarmcore.model.space_index cimport Limit, SpaceIndex, limit_of
from swarmcore.model.table cimport FLOAT, INT, Column, object_at, store
from swarmcore.model.turn cimport Turn
from swarmcore.spaces.cell_list cimport Hit, Hits

import bisect
from collections.abc import Mapping

import numpy as np

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import IllegalActionError, InputError, unknown
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model import space_index

cdef list EVERYWHERE = [(-INFINITY, INFINITY)]


def arrays_from(adapter, method, given, sizes, count):
    """Check what an adapter returns for `count` agents: a tuple of arrays, or one alone.

    A 2-D array is refused, since a square one would not show which way round it is.
    """
    arrays = [np.asarray(part) for part in (given if isinstance(given, tuple) else [given])]
    if len(arrays) not in sizes or any(array.shape != (count,) for array in arrays):
        raise InputError(
            f"{type(adapter).__name__}.{method}() returned {given!r:.80}; give a tuple of "
            f"{' or '.join(map(str, sizes))} flat arrays, each of length {count}"
        )
    return arrays


@cython.final
cdef class GenericIndex(SpaceIndex):
    cdef list columns
    cdef Limit max_speed
    cdef list entries  # (value of the first column, row), sorted; None until somebody looks
    cdef long long queries

    def __init__(self, table, pool, adapter, sight=None, max_speed=0, **options):
        for name in options:
            raise InputError(unknown(f"option for {adapter.space!r}", name, ["sight", "max_speed"]))
        types = set(adapter.columns.values()) if isinstance(adapter.columns, Mapping) else None
        if not types or not types <= {int, float} or {"id", "kind"} & set(adapter.columns):
            raise InputError(
                f"{type(adapter).__name__}.columns is {adapter.columns!r}; map the names of the "
                "columns that hold a place, other than id and kind, to int or float"
            )
        self.space, self.senses, self.is_round = adapter.space, sight is not None, True
        self.read_limit(&self.sight, "sight", sight or 0)
        self.read_speed(&self.max_speed, max_speed)
        self.columns = [
            self.table.add_column(name, INT if type is int else FLOAT, 0, "place", True)
            for name, type in adapter.columns.items()
        ]

    cdef object joined(self, list parts):
        """What the adapter takes as a place, or as many, given a part for each column."""
        return parts[0] if len(parts) == 1 else tuple(parts)

    cdef list parts_of(self, object place):
        return [place] if len(self.columns) == 1 else list(place)

    cdef object ways(self, int32_t row, list ends):
        """From an agent to some places, as rows of three."""
        ways = np.zeros((len(ends[0]), 3))
        if len(ways):
            given = self.adapter.offsets(self.place_of(row), self.joined(ends))
            parts = arrays_from(self.adapter, "offsets", given, (1, 2, 3), len(ways))
            ways.T[:len(parts)] = parts
        return ways

    cdef tuple entry(self, int32_t row, bint published):
        cdef Column first = self.columns[0]
        cdef const char* data = first.values.seen if published else first.values.data
        return object_at(data, first.values.type, row), row

    cdef object rows_in(self, object spans):
        """In id order."""
        if self.entries is None:
            self.entries = sorted(
                [self.entry(row, True) for row in range(self.table.rows) if self.table.alive[row]]
            )
        found = [np.empty(0, np.int32)]
        for low, high in spans:
            first = bisect.bisect(self.entries, (low, -1))
            end = bisect.bisect(self.entries, (high, INFINITY))
            if end - first == self.table.rows:
                return self.table.order_array[:self.table.rows]
            found.append(np.array([row for _, row in self.entries[first:end]], np.int32))
        rows = np.concatenate(found)
        ids = (<Column>self.table.columns["id"]).array[rows]
        return rows[np.unique(ids, return_index=True)[1]]

    cdef tuple search(self, int32_t row, double radius, GenericIndex other, object spans):
        """The rows of `other` within the radius and the spans, their ways, and squared lengths."""
        cdef Column column
        rows = other.rows_in(spans)
        ways = self.ways(row, [column.seen_array[rows] for column in other.columns])
        squares = (ways * ways).sum(axis=1)
        near = (squares <= radius * radius) & ((rows != row) | (other is not self))
        return rows[near], ways[near], squares[near]

    cdef int append_near(self, int32_t row, double radius, GenericIndex other, int32_t source,
                         Hits* hits) except -1:
        spans = list(self.adapter.spans(place := self.place_of(row), radius))
        self.queries += 1
        # Wrong spans would lose neighbours silently, so some queries are made again without them.
        is_checked = self.queries <= 100 or self.queries % (other.table.rows + 101) == 0
        if is_checked and not all(np.shape(span) == (2,) for span in spans):
            raise InputError(f"spans() returned {spans!r:.80}; give a list of pairs (low, high)")
        rows, ways, squares = self.search(row, radius, other, spans)
        if is_checked and len(self.search(row, radius, other, EVERYWHERE)[0]) != len(rows):
            raise InputError(
                f"{type(self.adapter).__name__}.spans({place}, {radius}) is {spans!r:.80}, which "
                f"misses agents in range; cover all their values of {self.columns[0].name!r}"
            )
        grow(&hits.at, &hits.room, hits.count + len(rows), sizeof(Hit))
        for found, (dx, dy, dz), square in zip(rows.tolist(), ways.tolist(), squares.tolist()):
            hits.at[hits.count] = Hit(dx, dy, dz, square, found, source)
            hits.count += 1

    cdef bint gather(self, int32_t row, double radius, bint sending, SpaceIndex other,
                     int32_t source, Hits* hits) noexcept nogil:
        with gil:
            try:
                self.append_near(row, radius, <GenericIndex>other, source, hits)
                return True
            except BaseException as error:
                self.failure = error
                return False

    cdef int entered(self, int32_t row) except -1:
        if self.entries is not None:
            bisect.insort(self.entries, self.entry(row, False))

    cdef int left(self, int32_t row) except -1:
        if self.entries is not None:
            del self.entries[bisect.bisect_left(self.entries, self.entry(row, True))]

    cdef int moved(self, int32_t row) except -1:
        self.left(row)
        self.entered(row)

    cdef int forget(self) except -1:
        self.entries = None

    def places(self, places, Py_ssize_t count):
        """An array of objects, with a row for each agent and a value for each column."""
        is_one = np.ndim(all_present(places)) == (len(self.columns) > 1)
        given = [places] if is_one else np.asarray(places, object).tolist()
        if not (is_one or (isinstance(given, list) and len(given) == count)):
            raise InputError(f"the places are {places!r:.80}; give one place, or {count} places")
        rows = np.array([self.checked(place) for place in given], object)
        return np.broadcast_to(rows.reshape(-1, len(self.columns)), (count, len(self.columns)))

    cdef list checked(self, object value):
        if (place := self.adapter.place(value)) is None:
            raise TypeError(f"{type(self.adapter).__name__}.place() returned None; return a place")
        parts = self.parts_of(place)
        for column, part in zip(self.columns, parts, strict=True):
            if not np.isfinite(column.cast(part)):
                raise InputError(f"the place {value!r:.80} is not finite; give real numbers")
        return parts

    def as_given(self, places):
        return places[:, 0] if len(self.columns) == 1 else places

    def positions(self, read):
        return self.as_given(np.column_stack([read(column.name) for column in self.columns]))

    def check(self):
        cdef int32_t row
        for row in range(self.table.rows):
            if self.joined(self.checked(place := self.place_of(row))) != place:
                raise InputError(f"the stored place {place} is not in {self.space!r}")

    cdef int scatter(self, Py_ssize_t first, object places, object seed) except -1:
        cdef Column column
        if places is None:
            ids = (<Column>self.table.columns["id"]).array[first:self.table.rows]
            random = RandomArray(seed, space_index.PLACING_DOMAIN, ids, 0)
            given = self.adapter.random_places(random)
            parts = arrays_from(self.adapter, "random_places", given, [len(self.columns)], len(ids))
            places = self.places(self.as_given(np.array(parts, object).T), len(ids))
        for column, values in zip(self.columns, places.T.tolist(), strict=True):
            column.array[first:self.table.rows] = column.cast(values)

    cdef int write(self, int32_t row, object parts) except -1:
        cdef Column column
        for column, part in zip(self.columns, parts):
            store(&column.values, row, column.number(part))

    cdef int inherit(self, int32_t parent, int32_t young, int32_t cell) except -1:
        self.write(young, self.parts_of(self.place_of(parent)))

    cdef int put(self, int32_t row, object places, Py_ssize_t k) except -1:
        self.write(row, places[k])

    cdef object place_of(self, int32_t row):
        cdef Column column
        return self.joined(
            [object_at(column.values.seen, column.values.type, row) for column in self.columns]
        )


cdef double allowed(Turn turn) except? -1:
    cdef double speed = limit_of(&(<GenericIndex?>turn.population.index).max_speed, turn.row)
    return speed if speed == INFINITY else speed * turn.duration()


cdef class SpaceSenses(LinkSenses):
    @property
    def position(self):
        """The agent's place. A move takes effect after its turn."""
        cdef Turn turn = turn_of(self)
        return turn.population.index.place_of(turn.row)

    @property
    def max_move(self):
        """How far from its position it may move in this turn."""
        cdef Turn turn = turn_of(self)
        cdef double earlier = moved_earlier(turn.population.index.allowance, turn.row)
        return max(allowed(turn) - earlier - turn.used.travelled, 0.0)

    def neighbors(self, kind=None, radius=None):
        """The others within sight, or within a smaller radius, which is inclusive."""
        return look(self, kind, radius)

    def move_to(self, place):
        """Move to a place at most `max_move` away. Together, the last move of a turn holds."""
        cdef Turn turn = turn_of(self)
        cdef GenericIndex index = <GenericIndex?>turn.population.index
        try:
            parts = index.checked(place)
        except InputError as error:
            raise IllegalActionError(f"cannot move to {place!r:.80}: {error}") from None
        length = np.linalg.norm(index.ways(turn.row, [np.array([part]) for part in parts]))
        length += turn.used.travelled  # of the moves that have landed
        cdef double earlier = moved_earlier(index.allowance, turn.row), limit = allowed(turn)
        if not is_within(length, earlier, limit):
            turn.enforce(turn.refuse(rule_broken(index.allowance), earlier + length, limit))
        index.write(turn.row, parts)
        set_moved(index.allowance, turn.row, length)
        turn.used.moved = turn.any_moved = True
        if turn.engine.in_turn:
            turn.used.travelled = length
            turn.enforce(turn.land())
