"""The compiled side of a world: its populations, its kinds of agent, and their numbers."""

cimport cython
from libc.math cimport INFINITY

from swarmcore.kernel.stopwatch cimport index_begins, index_ends
from swarmcore.model.link_store cimport AgentRow
from swarmcore.model.population.presence cimport MANY_POPULATIONS
from swarmcore.model.table cimport BOOL, BYTE, FLOAT, INT, OBJECT, publish_row

import collections

import numpy as np

from swarmcore.kernel.errors import InputError, StateError, unknown

TYPES = {float: FLOAT, int: INT, bool: BOOL}
FORMS = {"python": PYTHON, "batch": BATCH, "compiled": COMPILED}

FAILURE_NAMES = ("claims", "births", "moves", "additions")  # in the order of Failure
GRANTED = WON  # in the column of outcomes, for Python code


cdef int check_room(Py_ssize_t count, str what) except -1:
    if count >= MOST:
        raise InputError(f"a simulation has at most {MOST} {what}; use fewer")


@cython.final
cdef class PopulationData:
    def __cinit__(self, Engine engine not None, str name not None, fields, new_index=None,
                  message_range=None, bint self_timed=False):
        """`new_index(table, pool)` makes its SpaceIndex. Without one, it is a stock."""
        engine.check_idle()
        check_room(len(engine.populations), "populations and stocks")
        self.name, self.number, self.is_stock = name, len(engine.populations), new_index is None
        self.table = Table()
        self.fields, self.kinds, self.in_flight, self.plans = {}, [], collections.deque(), {}
        self.acting_kinds, self.peers = self.kinds, {}
        self.turns = &self.table.add_column("_turns", INT, 0, "engine", False).values
        self.kind = &self.table.add_column("_kind", BYTE, 0, "scratch", False).values
        self.outcome = &self.table.add_column("_outcome", BYTE, 0, "engine", False).values
        for field in fields:
            self.add_field(engine, field)
        self.index = (new_index or SpaceIndex)(self.table, engine.pool)
        if self.index is None or self.index.table is not self.table:
            raise TypeError(f"{new_index!r} did not make an index for this population")
        if message_range is not None:
            self.index.read_limit(&self.message_range, "message_range", message_range)
            self.in_range = True
        if self_timed:
            self.wake = &self.table.add_column("_wake", INT, NEVER, "engine", False).values
            self.woke = &self.table.add_column("_woke", INT, 0, "engine", False).values
        cdef Column column
        for column in self.table.numeric:
            if column.visible:
                engine.show(self, column)
        if self.is_stock:
            self.table.append(1, -1 - self.number)
            publish_row(self.table, 0)

        engine.data_at[self.number] = <PyObject*>self
        engine.populations.append(self)
        self.links = engine.links
        self.links.add_table(self.table)
        cdef PopulationData other
        for other in engine.populations:
            if self.index.space is not None and other.index.space is self.index.space:
                self.same_space[self.n_same_space] = other.number
                self.n_same_space += 1
                if other is not self:
                    other.same_space[other.n_same_space] = self.number
                    other.n_same_space += 1
                    other.index.same_space.append(self.index)
                    self.index.same_space.append(other.index)
        if self.n_same_space > MANY_POPULATIONS and engine.transport.is_local:
            self.presence = Presence()
            for number in self.same_space[:self.n_same_space]:
                other = engine.populations[number]
                other.presence = self.presence
                self.presence.add(other.index, number)

    def add_field(self, Engine engine not None, field):
        engine.check_idle()
        cdef Column column = self.table.add_column(
            field.name, TYPES.get(field.type, INT), field.default, "state", field.visible
        )
        self.fields[field.name] = column
        if field.coding is not None:
            column.set_coding(field.coding)
        if field.visible:
            engine.show(self, column)

    def __len__(self):
        return self.table.rows - self.table.dead

    def columns(self, *roles):
        """The columns that have one of these roles, by name."""
        return {name: column for name, column in self.table.columns.items() if column.role in roles}

    def row_bytes(self):
        cdef Column column
        return sum([
            column.values.width * (1 + column.visible) for column in self.table.columns.values()
        ])

    cdef int32_t row_of(self, int64_t id) except -1:
        cdef int32_t row = self.table.row_of(id)
        if row < 0:
            raise StateError(f"{self.name!r} has no agent {id}: it was removed, or never in it")
        return row

    def table_bytes(self):
        """The size of all the rows that are allocated."""
        return self.row_bytes() * self.table.room

    def some_agents(self, Py_ssize_t most):
        """The Python agents of about so many rows, evenly spread; None where there is none."""
        rows = range(0, self.table.rows, 1 + self.table.rows // max(most, 1))
        return [] if self.agents is None or self.agents.objects is None else [
            self.agents.objects.array[row] for row in rows if self.table.alive[<Py_ssize_t>row]
        ]

    cpdef int open_inbox(self) except -1:
        if self.inbox is None:
            self.unsorted = &self.table.add_column("_unsorted", BOOL, 0, "scratch", False).values
            self.inbox = self.table.add_column("_inbox", OBJECT, None, "scratch", False)

    cpdef int drop_dead(self) except -1:
        """Drop the dead rows, so that the k-th in id order is the k-th agent."""
        if self.table.dead:
            self.index.forget()
            self.table.compact()

    cdef int mark_dead(self, int32_t row) except -1:
        if self.table.alive[row]:
            self.index.left(row)
            if self.links.slots[self.number] != NULL:
                self.links.drop(AgentRow(self.number, row))
            self.table.mark_dead(row)
            if self.departed is not None:
                self.departed.append(self.table.ids[row])
                if len(self.departed) > self.table.rows + 64:  # listing all anew is now as quick
                    self.departed = None
            self.deaths += 1
            self.changes += 1

    cdef int enter(self, int32_t row) except -1:
        publish_row(self.table, row)
        self.index.entered(row)
        self.changes += 1

    cdef Column field(self, object name):
        column = self.fields.get(name)
        if column is None:
            raise InputError(f"{self.name!r}: {unknown('column', name, self.fields)}")
        return <Column>column

    cpdef int index_space(self, Py_ssize_t lookers, Py_ssize_t grain, bint may_sort) except -1:
        """Build the indexes that threads will share. One thread alone builds them on first use."""
        cdef SpaceIndex other
        cdef double began
        cdef bint shared = self.index.pool.splits(lookers, grain)
        if (self.index.senses or self.index.solid or self.in_range) and (shared or may_sort):
            for other in self.index.same_space:
                if shared or (may_sort and other is self.index and lookers > 2 * grain):
                    began = index_begins(other.watch)
                    other.prepare(other.pool, may_sort and other is self.index)
                    index_ends(other.watch, began)


@cython.final
cdef class Kind:
    def __init__(self, Engine engine not None, PopulationData population not None, role,
                 str form, actions_class, agent, memory_fields):
        engine.check_idle()
        check_room(len(engine.kinds), "kinds of agent, and each factory is a kind")
        self.name, self.number, self.population = role.name, len(engine.kinds), population
        self.cls, self.form, self.actions_class = role.cls, FORMS[form], actions_class
        self.factory, self.is_plain, self.agent = role.fresh, role.factory is role.cls, agent
        self.before_turn = getattr(actions_class, "before_turn", None)
        self.memory = {
            field.name: population.table.add_column(
                f"{role.name}.{field.name}", TYPES[field.type], field.default, "memory", False
            )
            for field in memory_fields
        }
        if self.form == PYTHON:
            population.agents = population.agents or AgentObjects(population.table)
            self.store = AgentStore(population.agents, role.cls, f"_{self.number}")
        self.stand_ins, self.title = {}, role.cls.__name__
        engine.kind_at[self.number] = engine.acting_kind_at[self.number] = <PyObject*>self
        engine.kinds.append(self)
        population.kinds.append(self)
        for filter in engine.filters.values():
            engine._fill(filter)

    cdef Kind stand_in(self, object rule_class):
        cdef Kind made = self.stand_ins.get(rule_class)
        if made is None:
            made = self.stand_ins[rule_class] = Kind.__new__(Kind)
            made.name, made.number, made.population = self.name, self.number, self.population
            made.cls, made.form, made.original = rule_class, PYTHON, self
            made.store = AgentStore(AgentObjects(self.population.table), rule_class, "_rule")
        return made


@cython.final
cdef class Filter:
    def by_kind(self):
        return np.array(bytearray(self.kinds[:MOST]), bool)


@cython.final
cdef class Engine:
    def __cinit__(self, Clock clock not None, Pool pool not None, uint64_t seed, world,
                  agent_names, Transport transport not None):
        self.clock, self.pool, self.seed, self.world = clock, pool, seed, world
        self.agent_names = agent_names
        self.transport, self.ghost_range = transport, INFINITY
        self.populations, self.kinds, self.turns, self.frames = [], [], [], []
        self.column_numbers = {"dx": DX, "dy": DY, "dz": DZ, "distance": DISTANCE, "id": ID}
        self.column_numbers["link_weight"] = LINK_WEIGHT
        self.links = LinkStore()
        self.phase_numbers, self.filters, self.codings = {}, {}, {}

    def count_failures(self):
        """How many requests of each sort have come to nothing, on all ranks."""
        mine = [self.failures[k] for k in range(<int>FAILURES)]
        totals = map(sum, zip(*self.transport.ranks.all(mine, "counting failed requests")))
        return dict(zip(FAILURE_NAMES, totals))

    def restore_failures(self, counts):
        for k, name in enumerate(FAILURE_NAMES):
            self.failures[k] = 0 if self.transport.ranks.rank else counts.get(name, 0)

    def set_timer(self, TurnTimer timer):
        """Time the phases from now on; with None, no longer."""
        cdef PopulationData population
        if self.busy:
            raise StateError("a profile cannot begin or end during a phase; do it between runs")
        self.timer = timer
        for population in self.populations:
            population.index.watch = None if timer is None else timer.watch

    def queries(self):
        """How many times neighbours have been listed, and how many were found."""
        return (
            sum([turn.queries for turn in self.turns]), sum([turn.neighbors for turn in self.turns])
        )

    cpdef int column_number(self, str name) except -1:
        if name not in self.column_numbers:
            check_room(len(self.column_numbers), "names of visible columns")
        return self.column_numbers.setdefault(name, len(self.column_numbers))

    cdef int show(self, PopulationData population, Column column) except -1:
        column.values.number = self.column_number(column.name)
        population.visible[column.values.number] = &column.values
        self.codings.setdefault(column.name, set()).add(column.coding)
        if column.coding is not None and not column.coding.is_numeric:
            self.is_coded[column.values.number] = True

    cpdef int number_of_phase(self, str name) except -1:
        return self.phase_numbers.setdefault(name, len(self.phase_numbers))

    cpdef Filter filter(self, object wanted):
        """The filter for a class of agent, or for the name of a kind or population."""
        cdef Filter filter = self.filters.get(wanted)
        if filter is not None:
            return filter
        if isinstance(wanted, str):
            names = {part.name for part in self.kinds}
            names |= {population.name for population in self.populations if not population.is_stock}
            if wanted not in names and wanted not in self.agent_names():
                raise InputError(unknown("population or agent", wanted, names))
        elif not isinstance(wanted, type):
            raise InputError(
                f"kind is {wanted!r}; give an agent's class or name, or a population's name"
            )
        filter = Filter.__new__(Filter)
        filter.wanted = wanted
        self._fill(filter)
        self.filters[wanted] = filter
        return filter

    cdef int _fill(self, Filter filter) except -1:
        cdef PopulationData population
        cdef Kind kind
        cdef int found
        for population in self.populations:
            found = 0
            for kind in population.kinds:
                filter.kinds[kind.number] = (
                    filter.wanted in (kind.name, population.name)
                    if isinstance(filter.wanted, str)
                    else issubclass(kind.cls, filter.wanted)
                )
                found += filter.kinds[kind.number]
            filter.populations[population.number] = found and 1 + (found == len(population.kinds))

    cdef int make_current(self, PopulationData population, bint whole, bint in_phase) except -1:
        """Let the agents of a population see what the world has written since the last commit."""
        cdef Py_ssize_t k
        for k in range(len(self.populations)):
            if (<PopulationData>self.data_at[k]).table.stale:
                (<PopulationData>self.data_at[k]).table.publish(self.pool, False)
        self._measure(population, whole, in_phase)
        if population.presence is not None:
            population.presence.update(population.index, self.turns[0].queries if self.turns else 0)

    cdef int _measure(self, PopulationData population, bint whole, bint in_phase) except -1:
        cdef Presence presence = population.presence
        cdef SpaceIndex index = population.index
        if presence is not None and presence.has_fixed_sights and (
            presence.space is index.space and not (whole and index.cell != NULL)
        ):
            return index.measure(whole, in_phase)
        for index in population.index.same_space:
            index.measure(whole, in_phase)
            index.agree(self.transport.ranks)
        for index in population.index.same_space:
            index.tune()
        if presence is not None and not presence.has_fixed_sights:
            presence.has_fixed_sights = presence.masks != NULL and all(
                [index.sight.column == NULL for index in presence.indexes]
            )

    cpdef int check_idle(self) except -1:
        if self.retired:
            raise StateError("this belongs to a world from before reset(); use `sim.world` anew")
        if self.busy:
            raise StateError(
                "populations cannot be read or changed during a phase; in an action use `me`, "
                "and from another thread use Simulation.submit"
            )
