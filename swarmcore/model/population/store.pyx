"""A population as its world reads and changes it between phases: always in id order."""

cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t

from swarmcore.model.agents.me cimport inheritance
from swarmcore.model.agents.neighborhoods cimport Observers, broadcast, neighborhoods_of
from swarmcore.model.engine cimport NEVER, Engine, Kind, PopulationData
from swarmcore.model.phase.commit cimport commit, place_young
from swarmcore.model.phase.places cimport assign_places
from swarmcore.model.phase.wake_queue cimport WakeQueue
from swarmcore.model.space_index cimport SpaceIndex
from swarmcore.model.table cimport (
    Column, Table, address, note_all_changed, object_at, publish_row, store,
)
from swarmcore.model.turn cimport Turn, turns_for, whole

import numpy as np

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.agents.attributes import state_of
from swarmcore.model.native.agent_store import newcomers

cdef slice EVERY = slice(None)
cdef object empty = np.empty, BOOLEANS = np.dtype(bool)
# From this many, each new Python agent is packed into columns at once, to save memory.
cdef Py_ssize_t PACKED_FROM = 50_000


def needs_no_objects(Kind kind not None, role):
    """Whether the role's next agents have no attributes, so that no object need be made."""
    return kind.is_plain and not role.handed and kind.store.starts_empty()


cdef object kind_numbers(list kinds, Py_ssize_t count):
    numbers = np.full(count, -1, np.int16)
    for kind, _, which in kinds:
        if which is not None and ((which < 0).any() or (numbers[which] >= 0).any()):
            raise TypeError("use Population.add_table()")
        numbers[EVERY if which is None else which] = kind.number
    if (numbers < 0).any():
        raise TypeError("use Population.add_table()")
    return numbers


@cython.final
@cython.internal
cdef class TableLock:
    """Keeps other threads out of the tables while NumPy or the pool has let go of the GIL."""

    cdef Engine engine

    def __cinit__(self, Engine engine not None):
        self.engine = engine

    def __enter__(self):
        self.engine.check_idle()
        self.engine.busy = True

    def __exit__(self, *error):
        self.engine.busy = False


def changes_in(Engine engine not None):
    return engine.phases + sum([population.changes for population in engine.populations])


@cython.final
@cython.internal
cdef class WholePopulation(Observers):
    cdef PopulationStore store
    cdef uint64_t version
    cdef object random

    cdef int check(self) except -1:
        if self.store is None:
            raise TypeError("use Population.neighbors()")
        if self.version != changes_in(self.engine):
            raise StateError(
                "these neighbours are from before the last phase, birth or death; ask again"
            )
        with self.store.lock:
            self.engine.make_current(self.population, True, False)
            turns_for(self.engine, self.population)

    cdef object draw_below(self, object limits):
        return self.random.integer(0, limits)


@cython.final
cdef class PopulationStore:
    cdef readonly Engine engine
    cdef readonly PopulationData population
    cdef Table table
    cdef TableLock lock

    def __cinit__(self, Engine engine not None, PopulationData population not None):
        if population not in engine.populations:
            raise TypeError("the population belongs to another engine")
        self.engine, self.population, self.table = engine, population, population.table
        self.lock = TableLock(engine)

    def __len__(self):
        return self.table.rows - self.table.dead

    @property
    def local(self):
        """The store of this process's agents alone, which in one process is this one."""
        return self

    @property
    def version(self):
        """Changes whenever what was read from the table may no longer line up with it."""
        return self.engine.phases + self.population.changes

    def check_version(self, version, what):
        if version != self.engine.phases + self.population.changes:
            raise StateError(
                f"this {what} of {self.population.name!r} is from before the last phase, birth or "
                "death; ask the population for it again, or keep a copy()"
            )

    def read(self, name, indices=EVERY):
        with self.lock:
            self.population.drop_dead()
            return self.table.read(self.table.columns[name], indices)

    def write(self, name, indices, values):
        with self.lock:
            self.population.drop_dead()
            self.table.write(self.population.field(name), indices, values)

    def where_equal(self, name, category):
        """Who has this category, with no copy of the column; None if it has no such category."""
        cdef Column column = self.table.columns[name]
        if column.by_value is None or category not in column.by_value:
            return None
        self.engine.check_idle()
        self.population.drop_dead()
        cdef Py_ssize_t k, count = self.table.rows
        mask = empty(count, BOOLEANS)
        cdef uint8_t* out = <uint8_t*>address(mask)
        cdef const int64_t* codes = <const int64_t*>column.values.data
        cdef const int32_t* order = self.table.order
        cdef int64_t code = column.by_value[category]
        if self.table.in_id_order:
            for k in range(count):
                out[k] = codes[k] == code
        else:
            for k in range(count):
                out[k] = codes[order[k]] == code
        return mask

    def stored(self, name, bint writing=False):
        """The values in storage order, not copied, for work that no order can change."""
        cdef Column column = self.population.field(name) if writing else self.table.columns[name]
        with self.lock:
            self.population.drop_dead()
        values = column.array[:self.table.rows]
        if not writing:
            values.flags.writeable = False
        else:
            note_all_changed(self.table)
            column.values.is_written = True
            if column.visible:
                column.stale = self.table.stale = True
        return values

    cdef int make_current(self) except -1:
        """Publish what the world has written, before places are read or changed."""
        cdef SpaceIndex other
        with self.lock:
            for other in self.population.index.same_space:
                other.table.publish(self.engine.pool, False)

    def has(self, int64_t id):
        self.engine.check_idle()
        return self.table.row_of(id) >= 0

    def get(self, int64_t id, name):
        cdef Column column = self.table.columns[name]
        with self.lock:
            return object_at(column.values.data, column.values.type, self.population.row_of(id))

    def agent(self, int64_t id):
        """The object that decides for it."""
        cdef Kind kind = self.engine.kinds[self.get(id, "_kind")]
        return kind.agent if kind.store is None else kind.store.expose(self.population.row_of(id))

    def memories(self, const int32_t[:] rows=None):
        """The state of the Python agent in each row, or None; by default of all, in id order."""
        cdef Kind kind
        cdef int32_t row
        cdef list memories = []
        if rows is None:
            with self.lock:
                self.population.drop_dead()
            rows = self.table.order_array[:self.table.rows]
        for row in rows:
            kind = self.engine.kinds[<unsigned char>self.population.kind.data[row]]
            memories.append(None if kind.store is None else state_of(kind.store.peek(row)))
        return memories

    def set(self, int64_t id, name, value):
        cdef Column column = self.population.field(name)
        with self.lock:
            store(&column.values, self.population.row_of(id), column.number(value))
            publish_row(self.table, self.population.row_of(id))

    def place_of(self, int64_t id):
        with self.lock:
            self.table.publish(self.engine.pool, False)
            return self.population.index.place_of(self.population.row_of(id))

    def draws(self, key, number):
        ids = self.stored("id") if self.table.in_id_order else self.read("id")  # it makes a copy
        return RandomArray(self.engine.seed, key, ids, number, self.population.index.dims)

    def read_columns(self, dict values, Py_ssize_t count):
        """Check what `count` newcomers are given."""
        given = {name: self.population.field(name).cast(array) for name, array in values.items()}
        for name, array in given.items():
            if array.shape not in ((), (count,)):
                raise InputError(f"{name} has shape {array.shape}; give one value, or {count}")
        return given

    def add(self, Kind kind not None, Py_ssize_t count, role, places, dict values,
            const int64_t[:] wakes):
        """Returns the new ids. Nothing changes unless every argument is good."""
        return self.add_kinds([(kind, role, None)], count, places, values, wakes)

    def add_kinds(self, list kinds not None, Py_ssize_t count, places, dict values,
                  const int64_t[:] wakes):
        """Each of `kinds` is a kind, its role, and which newcomers are of it, or None for all."""
        cdef Py_ssize_t first, row
        cdef Kind kind
        cdef list made = []
        for kind, role, which in kinds:
            if kind is None or kind.population is not self.population:
                raise TypeError("use Population.add()")
            if kind.agent is not None or needs_no_objects(kind, role):
                continue
            if which is None:
                packed = count >= PACKED_FROM and self.engine.compiler is not None
                made.append((kind, None, newcomers(kind.cls, role.take, max(count, 0), packed)))
            else:
                made.append((kind, which, [role.take() for _ in which]))
        cdef const int16_t[::1] numbers = kind_numbers(kinds, max(count, 0))
        if count < 0 or (
            self.population.wake_queue is not None and (wakes is None or len(wakes) != count)
        ):
            raise TypeError("use Population.add()")
        if places is not None:
            places = self.population.index.places(places, count)
        values = self.read_columns(values, count)
        self.make_current()
        with self.lock:
            places = self.population.index.find_room(
                places, count, self.engine.next_id, self.engine.seed, []
            )
            first = self.table.append(count, self.engine.next_id)
            try:
                self.population.index.scatter(first, places, self.engine.seed)
            except BaseException:
                self.table.rows = first
                raise
            self.engine.next_id += count
            for name, array in values.items():
                self.population.field(name).array[first:first + count] = array
            for kind, which, agents in made:
                if which is None:
                    kind.store.append_all(agents, first)
                else:
                    for row, agent in zip(which, agents):
                        kind.store.put(<int32_t>(first + row), agent)
            if 4 * count > self.table.rows:
                self.population.index.forget()
            for row in range(first, first + count):
                self.population.kind.data[row] = <char>numbers[row - first]
                self.population.enter(<int32_t>row)
                if self.population.wake_queue is not None:
                    (<int64_t*>self.population.woke.data)[row] = self.engine.clock.tick
                    self.set_wake(<int32_t>row, wakes[row - first])
        return np.arange(self.engine.next_id - count, self.engine.next_id)

    cdef int set_wake(self, int32_t row, int64_t tick) except -1:
        cdef WakeQueue wake_queue = <WakeQueue?>self.population.wake_queue
        (<int64_t*>self.population.wake.data)[row] = max(tick, NEVER)
        wake_queue.set(row)

    cdef list rows_of(self, const int64_t[:] ids):
        cdef int64_t id
        return [self.population.row_of(id) for id in ids]

    def wake(self, const int64_t[:] ids not None, ticks):
        with self.lock:
            for row, tick in zip(self.rows_of(ids), ticks):
                self.set_wake(row, tick)

    def remove(self, const int64_t[:] ids not None):
        with self.lock:
            self.table.publish(self.engine.pool, False)
            for row in self.rows_of(ids):
                self.population.mark_dead(row)

    cdef object indices_where(self, mask):
        self.engine.check_idle()
        self.population.drop_dead()
        if mask.shape != (self.table.rows,):
            raise IndexError(mask.shape)
        return mask.nonzero()[0]

    def remove_where(self, mask):
        """By their places in the id order, which spares looking up each id."""
        cdef const int64_t[:] indices = self.indices_where(mask)
        cdef int64_t place
        self.make_current()
        with self.lock:
            for place in indices:
                self.population.mark_dead(self.table.order[place])

    def spawn(self, mask, inherit, dict values):
        """Give these agents a young each, as if they had asked for it. Returns the new ids."""
        indices, first_id = self.indices_where(mask), self.engine.next_id
        cdef Column column
        cdef Kind kind
        cdef dict given = {}
        for name, array in values.items():
            column = self.population.field(name)
            given[column] = column.cast(broadcast(array, len(self.population), name)[indices])
        inheritances = [inheritance(kind, inherit, None) for kind in self.population.kinds]
        rows = self.table.order_array[:self.table.rows][indices]
        cdef bint is_simple = inherit is False and self.engine.transport.is_local
        is_simple &= not self.population.index.needs_room(None)
        for kind in self.population.kinds:
            is_simple &= kind.store is None or (kind.is_plain and kind.store.starts_empty())
        self.make_current()
        cdef Py_ssize_t row, first = self.table.rows
        with self.lock:
            turn = turns_for(self.engine, self.population)[0]
            self.engine.phases += 1
            try:
                if is_simple:
                    self.add_young(turn, rows, given)
                else:
                    has_payload = len(rows) and not isinstance(inherit, bool)
                    payload = (<Turn>turn).keep(inheritances[0]) if has_payload else -1
                    self.ask_for_young(turn, rows, given, inherit is True, payload)
            except BaseException as error:
                self.engine.failure = error
                raise
            for row in range(first, 0 if self.population.wake_queue is None else self.table.rows):
                (<WakeQueue>self.population.wake_queue).set(<int32_t>row)
        return np.arange(first_id, self.engine.next_id)

    cdef int add_young(self, Turn turn, const int32_t[::1] parents, dict given) except -1:
        """Where no birth can fail and no memory is made, none needs a request."""
        cdef Py_ssize_t k, count = len(parents)
        cdef Py_ssize_t first = self.table.append(count, self.engine.next_id)
        cdef Column column
        self.engine.next_id += count
        for column, values in given.items():
            column.array[first:first + count] = values
        for k in range(count):
            place_young(turn, parents[k], <int32_t>(first + k), -1)

    cdef int ask_for_young(self, Turn turn, const int32_t[::1] parents, dict given, bint inherit,
                           int32_t payload) except -1:
        cdef list columns = list(given)
        cdef Py_ssize_t k, j
        amounts = np.empty((len(columns), len(parents)), np.int64)
        for j, values in enumerate(given.values()):
            amounts[j] = values.view(np.int64) if values.dtype == np.float64 else values
        cdef const int64_t[:, :] amount = amounts
        for k in range(len(parents)):
            turn.focus(parents[k])
            turn.enforce(turn.spawn(inherit))
            turn.open.payload, turn.open.number = payload, 0
            for j in range(len(columns)):
                turn.enforce(turn.endow(&(<Column>columns[j]).values, whole(amount[j, k])))
        turn.used.requests = 0
        self.engine.transport.decided(turn, None, True)
        if self.population.index.limited:
            assign_places(turn, False)
        commit(turn)

    def put(self, const int64_t[:] ids not None, places):
        places = self.population.index.places(places, len(ids))
        self.make_current()
        with self.lock:
            rows = self.rows_of(ids)
            self.population.index.find_room(places, len(rows), 0, 0, rows)
            self.table.published += 1  # drops the cells' marks, as two may share a cell for now
            for k, row in enumerate(rows):
                self.population.index.put(row, places, k)
                self.population.index.moved(row)
                publish_row(self.table, row)
            self.population.changes += 1

    def neighbors(self, kind, radius, random):
        cdef WholePopulation observers = WholePopulation.__new__(WholePopulation)
        with self.lock:
            self.population.drop_dead()
        observers.engine, observers.population, observers.store = self.engine, self.population, self
        observers.rows = self.engine.transport.keep_rows(self.table.order_array[:self.table.rows])
        observers.version, observers.random = changes_in(self.engine), random
        return neighborhoods_of(observers, kind, radius)

    def shuffle(self, seed):
        with self.lock:
            self.population.drop_dead()
            self.population.index.forget()
            self.table.permute(np.random.default_rng(seed).permutation(self.table.rows))
            self.population.changes += 1

    def load(self, dict columns):
        """Fill an empty table from whole columns, which may come from outside."""
        cdef Column column
        ids = columns["id"]
        numbers = [kind.number for kind in self.population.kinds]
        if self.table.rows:
            raise StateError("setup() added agents; create them in populate() instead")
        for name, values in columns.items():
            column = self.table.columns[name]
            if len(values) != len(ids) or (column.dtype is not None and (
                values.dtype != column.dtype or values.ndim != 1
                or (column.dtype == bool and (values.view(np.uint8) > 1).any())
            )):
                raise InputError(f"the stored column {name!r} has the wrong type or length")
        if len(ids) and not (
            0 <= ids[0] and ids[len(ids) - 1] < self.engine.next_id and (np.diff(ids) > 0).all()
            and (ids >= 0).all() and np.isin(columns["_kind"], numbers).all()
        ):
            raise InputError(f"the stored ids or kinds of {self.population.name!r} are damaged")
        with self.lock:
            self.table.append(len(ids), 0)
            try:
                for name, values in columns.items():
                    self.table.write(self.table.columns[name], EVERY, values)
                self.table.publish(self.engine.pool, True)
                self.population.index.forget()
                self.population.index.check()
            except BaseException:
                self.table.rows = 0
                raise
            if self.population.wake_queue is not None:
                self.population.wake_queue.rebuild()
            self.population.changes += 1
