"""Neighbour reductions for many agents at once. Each is one threaded pass, and stores no pairs."""

cimport cython
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport int32_t, int64_t

from swarmcore.model.agents.neighbors cimport read_radius
cimport swarmcore.model.phase.reductions as reductions
from swarmcore.model.phase.reductions cimport (
    MAX, MEAN, MIN, SUM, Comparison, Condition, Reduction, Wide,
)
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.table cimport FLOAT, INT, address
from swarmcore.model.turn cimport OK, Violation, first_violation, name_agent_in, note_column_read

import numpy as np

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import IllegalActionError, InputError
from swarmcore.model.agents import codings

cdef enum:
    MOST_TERMS = 32  # tests, or columns, in one pass
    GRAIN = 2048

ctypedef struct ColumnTest:
    int column
    const Condition* conditions
    bint is_shared  # there is one for all observers, and not one for each

ctypedef struct QueryPass:
    PyObject** turns
    const int32_t* rows
    const int64_t* visits     # the observers in storage order; NULL if that is their order
    Py_ssize_t count
    Query query               # NULL for the neighbours
    KeepEmpty keep_empty      # NULL unless only empty cells are wanted
    AgentsAt agents_at
    const Hit* cells          # if not NULL, the query is for those in each observer's cell
    PyObject* filter
    double radius             # NaN for the whole sight
    double cap                # from within()
    ColumnTest tests[MOST_TERMS]
    int n_tests
    int columns[MOST_TERMS]
    int n_columns
    Reduction how
    double* results           # n_columns × count
    Wide* exact[MOST_TERMS]   # by column, then by observer; NULL unless it may hold integers
    int64_t* counts
    Hit* picks                # NULL unless one neighbour is picked
    const int64_t* choices    # which neighbour each picks; NULL for the nearest


cdef void observe(QueryPass* job, Turn turn, Py_ssize_t k) noexcept nogil:
    cdef Near near = Near(0, 0)
    cdef double radius = job.radius
    cdef const ColumnTest* test
    cdef double* result
    cdef int j
    turn.focus(job.rows[k])
    if (turn.population.index.is_round and isnan(radius)
            and job.cap < limit_of(&turn.population.index.sight, turn.row)):
        radius = job.cap
    if job.cells != NULL:
        if job.cells[k].row >= 0 and job.agents_at(turn, &job.cells[k], <Filter>job.filter, &near):
            return
    elif OK != (
        turn.look(radius, <Filter>job.filter, &near) if job.query == NULL
        else job.query(turn, &near)
    ):
        return
    if job.keep_empty != NULL:
        job.keep_empty(turn, near, &near)
    if job.cap < INFINITY:
        reductions.within(turn, near, job.cap, &near)
    for j in range(job.n_tests):
        test = &job.tests[j]
        reductions.where(
            turn, near, test.column, test.conditions[0 if test.is_shared else k], &near
        )
    job.counts[k] = near.count
    for j in range(job.n_columns):
        result = &job.results[j * job.count + k]
        if job.exact[j] != NULL and near.count and reductions.reduce_whole(
            turn, near, job.columns[j], job.how, &job.exact[j][k]
        ):
            result[0] = reductions.as_real(job.exact[j][k])
        else:
            reductions.reduce(turn, near, job.columns[j], job.how, result)
    if job.picks == NULL:
        return
    if near.count == 0:
        job.picks[k] = Hit(NAN, NAN, NAN, NAN, -1, 0)
    elif job.choices == NULL:
        job.picks[k] = turn.hits.at[near.begin + reductions.nearest(turn, near)]
    else:
        job.picks[k] = turn.hits.at[near.begin + min(job.choices[k], near.count - 1)]


cdef void observe_chunk(void* job, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil:
    cdef QueryPass* this = <QueryPass*>job
    cdef Py_ssize_t k
    for k in range(begin, end):
        observe(this, <Turn>this.turns[worker], k if this.visits == NULL else this.visits[k])
        (<Turn>this.turns[worker]).note_violation()


cdef object broadcast(object values, Py_ssize_t count, str name):
    """One value for each of `count` agents, from that many or from one."""
    values = np.asarray(all_present(values))
    if values.shape == (count,):
        return values
    if values.ndim:
        raise InputError(f"{name} has shape {values.shape}; give one value, or {count}")
    return np.full(count, values)


def read_operands(value):
    """What a column is compared with. NumPy would make floats of a list like [2**53 + 1, 0.5]."""
    return np.array(value, object) if isinstance(value, (list, tuple)) else value


cdef object conditions_of(Comparison test, object value, Py_ssize_t count):
    """The bytes of a Condition for each of `count` agents, or of one for all."""
    cdef const double[:] reals
    cdef const int64_t[:] wholes
    cdef Py_ssize_t k
    values = np.asarray(read_operands(all_present(value)))
    values = broadcast(values, count, "value") if values.ndim else values.reshape(1)
    memory = np.empty((len(values), sizeof(Condition)), np.uint8)
    cdef Condition* conditions = <Condition*>address(memory)
    if values.dtype.kind == "f":
        reals = values.astype(np.float64, copy=False)
        for k in range(reals.shape[0]):
            conditions[k] = reductions.real_condition(test, reals[k])
    elif np.can_cast(values.dtype, np.int64):
        wholes = values.astype(np.int64, copy=False)
        for k in range(wholes.shape[0]):
            conditions[k] = reductions.whole_condition(test, wholes[k])
    else:
        for k, each in enumerate(values.tolist()):
            conditions[k] = reductions.read_condition(test, each)
    return memory


cdef object blank_wides(Turn turn, int column, Py_ssize_t count):
    """Room for the exact results of a column; None if floats hold whatever it gives."""
    return np.zeros((count, 2), np.int64) if reductions.has_type(turn, column, INT) else None


cdef object as_integers(object wides):
    """64-bit integers, or Python's if some do not fit."""
    cdef const Wide* exact = <Wide*>address(wides)
    cdef Py_ssize_t k, count = len(wides)
    values = np.empty(count, np.int64)
    cdef int64_t* out = <int64_t*>address(values)
    for k in range(count):
        if not reductions.fits_int64(exact[k]):
            return np.array([reductions.as_object(exact[k]) for k in range(count)], object)
        out[k] = reductions.as_int64(exact[k])
    return values


cdef object with_large_integers(object reals, object wides):
    """The floats; or objects, with Python's integers for the entries from 2**53 up.

    The other entries stay floats, so that none depends on who else is on its rank.
    """
    cdef const Wide* exact = NULL if wides is None else <Wide*>address(wides)
    cdef Py_ssize_t k
    values = reals
    for k in range(0 if wides is None else len(wides)):
        if reductions.is_large(exact[k]):
            if values is reals:
                values = reals.astype(object)
            values[k] = reductions.as_object(exact[k])
    return values


cdef object one_coding(set shown, str column, str test="=="):
    coding = codings.compared_coding(shown, column, test)
    if coding is None:
        raise InputError(
            f"populations differ in the type of {column!r}, so it cannot be read as an array; give "
            "them one type, or the columns two names"
        )
    return coding


def decode_picked(Engine engine not None, str name not None, values):
    """Picked codes as values, with None where there was nobody. References stay ids."""
    shown = engine.codings.get(name, set())
    if codings.hold_numbers(shown) or (coding := one_coding(shown, name)).is_reference:
        return values
    decoded, found = np.full(len(values), None, object), values == values
    decoded[found] = coding.decode_array(values[found].astype(np.int64))
    return decoded


cdef class Observers:
    cdef int check(self) except -1:
        raise NotImplementedError

    cdef object draw_below(self, object limits):
        raise NotImplementedError


cdef object neighborhoods_of(Observers observers, object kind, object radius):
    observers.check()
    cdef Neighborhoods result = Neighborhoods.__new__(Neighborhoods, observers)
    result.filter = None if kind is None else observers.engine.filter(kind)
    result.radius = read_radius(radius)
    return result


cdef object query_each(Observers observers, Query query):
    cdef Neighborhoods result = neighborhoods_of(observers, None, None)
    result.query = query
    return result


@cython.final
cdef class Neighborhoods:
    """The neighbours of many agents. Each reduction gives one value for each agent, in id order.

    It takes the names of visible columns, or "dx", "dy", "dz" and "distance". Several names give
    a tuple of arrays from a single pass, which is much faster than a pass for each.

    Sums of integers are integers. Other results are floats, which can stand for nobody. An array
    whose type would change one of its integers holds Python objects instead.
    """

    cdef Observers observers
    cdef Query query
    cdef bint only_empty
    cdef Picks cells  # None unless these are the agents in picked cells
    cdef Filter filter
    cdef double radius, cap
    cdef tuple tests
    cdef object counts  # from the last pass

    def __cinit__(self, Observers observers not None):
        self.observers, self.tests = observers, ()
        self.radius, self.cap = NAN, INFINITY

    cdef Neighborhoods narrowed(self, double cap, tuple tests):
        cdef Neighborhoods result = Neighborhoods.__new__(Neighborhoods, self.observers)
        result.query, result.filter, result.radius = self.query, self.filter, self.radius
        result.only_empty, result.cells = self.only_empty, self.cells
        result.cap, result.tests = min(cap, self.cap), self.tests + tests
        return result

    cdef object run(self, Reduction how, tuple names, Picks picks=None, object choices=None):
        cdef Engine engine = self.observers.engine
        cdef QueryPass job
        cdef int j
        self.observers.check()
        cdef Turn turn = engine.turns[0]
        if max(len(names), len(self.tests)) > MOST_TERMS:
            raise InputError(f"a pass takes at most {MOST_TERMS} columns and tests; split it")
        rows = self.observers.rows
        job.count, job.rows = len(rows), <int32_t*>address(rows)
        visits = None if self.observers.population.table.in_id_order else np.argsort(rows)
        job.visits = NULL if visits is None else <int64_t*>address(visits)
        job.filter, job.radius, job.cap = <PyObject*>self.filter, self.radius, self.cap
        job.query, job.agents_at = self.query, self.observers.agents_at
        job.keep_empty = self.observers.keep_empty if self.only_empty else NULL
        job.cells = NULL if self.cells is None else self.cells.hits
        job.n_tests, job.n_columns, job.how = len(self.tests), len(names), how
        for j, (name, conditions) in enumerate(self.tests):
            job.tests[j] = ColumnTest(
                reductions.visible_column(turn, name), <Condition*>address(conditions),
                len(conditions) == 1,
            )
            note_column_read(turn, job.tests[j].column)
        cdef list wides = []
        for j, name in enumerate(names):
            job.columns[j] = reductions.visible_column(turn, name)
            if how == MIN or how == MAX:
                note_column_read(turn, job.columns[j])
            codings.check_has_total(engine.codings.get(name, set()), name)
            wides.append(None if how == MEAN else blank_wides(turn, job.columns[j], job.count))
            job.exact[j] = NULL if wides[j] is None else <Wide*>address(wides[j])
        results, counts = np.empty((len(names), job.count)), np.empty(job.count, np.int64)
        job.results, job.counts = <double*>address(results), <int64_t*>address(counts)
        job.picks = NULL if picks is None else picks.hits
        job.choices = NULL if choices is None else <int64_t*>address(choices)
        job.turns = PySequence_Fast_ITEMS(engine.turns)

        cdef PopulationData population = self.observers.population
        cdef bint was_busy = engine.busy
        engine.busy = True
        try:
            for turn in engine.turns:
                turn.population, turn.table = population, population.table
                turn.first_violation.status = OK
            population.index_space(job.count, GRAIN, False)
            engine.pool.run(observe_chunk, &job, job.count, GRAIN)
        finally:
            engine.busy = was_busy
        cdef const Violation* violation = first_violation(engine.turns)
        if violation != NULL:
            for turn in engine.turns:
                turn.violation.status = OK
            error = turn.error(violation)
            name_agent_in(turn, violation.row, error)
            raise error
        self.counts = counts
        cdef list arrays = list(results)
        for j in range(job.n_columns):
            if wides[j] is None:
                continue
            if how == SUM and not reductions.has_type(turn, job.columns[j], FLOAT):
                arrays[j] = as_integers(wides[j])
            else:
                arrays[j] = with_large_integers(arrays[j], wides[j])
        return arrays[0] if len(names) == 1 else tuple(arrays)

    def count(self):
        """In a batch's turn it is free after a reduction, which counts as it goes."""
        self.observers.check()
        if self.counts is None or not self.observers.engine.busy:  # a world may have written since
            self.run(SUM, ())
        return self.counts.copy()

    def sum(self, column, *more):
        return self.run(SUM, (column, *more))

    def mean(self, column, *more):
        """NaN where there is nobody."""
        return self.run(MEAN, (column, *more))

    def min(self, column, *more):
        """Infinity where there is nobody."""
        return self.run(MIN, (column, *more))

    def max(self, column, *more):
        """Minus infinity where there is nobody."""
        return self.run(MAX, (column, *more))

    def within(self, double radius):
        """Those at most this far away."""
        if not radius >= 0:
            raise IllegalActionError(f"a radius cannot be {radius}; give a number from 0 up")
        return self.narrowed(radius, ())

    def where(self, column, test="!=", value=...):
        """Those whose column passes a test against one value, or against one for each agent."""
        self.observers.check()
        shown = self.observers.engine.codings.get(column, set())
        if value is ...:
            value = codings.default_operand(shown, column)
        if not codings.hold_numbers(shown):
            value = one_coding(shown, column, test).encode_array(value, column)
        wanted = conditions_of(reductions.read_comparison(test), value, len(self.observers.rows))
        return self.narrowed(INFINITY, ((column, wanted),))

    def empty(self):
        """Of cells: those that nobody is in."""
        if self.query == NULL:
            raise IllegalActionError("these are agents, and only cells can be empty")
        cdef Neighborhoods result = self.narrowed(INFINITY, ())
        result.only_empty = True
        return result

    def nearest(self):
        """Each agent's closest neighbour, with the lowest id among equals."""
        cdef Picks picks = Picks(self.observers)
        self.run(SUM, (), picks)
        return picks

    def choice(self):
        """One neighbour at random for each agent."""
        cdef Picks picks = Picks(self.observers)
        self.run(SUM, (), picks, self.observers.draw_below(np.maximum(self.count(), 1)))
        return picks


cdef class PickedColumns:
    """What follows from the columns of picks, in one process or on ranks."""

    @property
    def found(self):
        """Where there was somebody."""
        return self.id >= 0

    @property
    def id(self):
        """-1 where there was nobody."""
        ids = self["id"]
        return np.where(ids == ids, ids, -1).astype(np.int64)

    @property
    def offset(self):
        names = ("dx", "dy", "dz")[:self.dims]
        return np.column_stack([self[name] for name in names])

    @property
    def distance(self):
        return self["distance"]


@cython.final
cdef class Picks(PickedColumns):
    """At most one neighbour for each agent. `picks[column]` is NaN where there was none."""

    def __cinit__(self, Observers observers not None):
        observers.check()
        self.observers, self.dims = observers, observers.population.index.dims
        self.memory = np.full(len(observers.rows) * sizeof(Hit), 0xFF, np.uint8)
        self.hits = <Hit*>address(self.memory)

    def __getitem__(self, name):
        self.observers.check()
        cdef Turn turn = self.observers.engine.turns[0]
        cdef int column = reductions.visible_column(turn, name)
        values = np.full(len(self.observers.rows), NAN)
        cdef double* out = <double*>address(values)
        cdef Py_ssize_t k
        cdef const Hit* hits = self.hits
        wides = blank_wides(turn, column, len(values))
        cdef Wide* exact = NULL if wides is None else <Wide*>address(wides)
        cdef int64_t whole = 0
        for k in range(len(values)):
            if hits[k].row < 0:
                continue
            if not reductions.value_of(turn, hits + k, column, out + k):
                turn.enforce(reductions.hidden(turn))
            if exact != NULL and reductions.whole_of(turn, hits + k, column, &whole):
                exact[k] = reductions.widened(whole)
        note_column_read(turn, column)
        return decode_picked(turn.engine, name, with_large_integers(values, wides))

    def agents(self, kind=None):
        """Of cells: who is in each agent's pick, other than that agent."""
        if self.observers.agents_at == NULL:
            raise IllegalActionError("these are agents, and only cells have agents in them")
        cdef Neighborhoods result = neighborhoods_of(self.observers, kind, None)
        result.cells = self
        return result
