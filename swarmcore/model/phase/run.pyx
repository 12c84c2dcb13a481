"""Open a phase, choose who acts and in what order, and close it."""

from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from swarmcore.kernel.random cimport Stream, high_product, next_bits, seek
from swarmcore.kernel.stopwatch cimport DECIDING, INDEXING, Activity
from swarmcore.model.agents.handle cimport Handle, issue, kind_at
from swarmcore.model.compiled cimport bind_actions
from swarmcore.model.engine cimport (
    BATCH, COMPILED, PYTHON, WON, WON_EARLIER, Engine, Kind, PopulationData, outcome_of,
)
from swarmcore.model.native.kernel cimport Kernel
from swarmcore.model.native.plan cimport PhasePlan, close_plan, open_plan
from swarmcore.model.phase.messages cimport deliver_due
from swarmcore.model.phase.peers cimport keep_start, update_peers
from swarmcore.model.phase.taking_turns cimport GRAIN, one_by_one, one_by_one_timed, together
from swarmcore.model.phase.wake_queue cimport WakeQueue
from swarmcore.model.table cimport Column, address, note_all_changed
from swarmcore.model.turn cimport Turn, Used, name_agent_in, turns_for

from swarmcore.kernel.errors import IllegalActionError, InputError, StateError
from swarmcore.kernel.random import domain
from swarmcore.model.agents.batch import sense_batch

ORDERS = ("together", "in_turn", "by_id")
cdef uint64_t SHUFFLE_DOMAIN = domain("the order of turns")
cdef uint64_t SENSE_DOMAIN = domain("an observation")
cdef tuple OWN_FILES = (
    "phase/run.pyx", "taking_turns.pyx", "parallel.pyx", "kernel.pxd", "kernel.pyx", "frame.pyx"
)

# What the profiler's stopwatch was at when a phase began.
ctypedef struct Opening:
    Activity part
    double time


def use_rule(Engine engine not None, PopulationData population not None, rule, rule_class):
    """Let the population's phases run this rule instead of its agents; with None, no longer."""
    cdef Kind kind
    engine.rule = rule
    population.acting_kinds = population.kinds if rule is None else [
        kind.stand_in(rule_class) for kind in population.kinds
    ]
    for kind in population.acting_kinds:
        engine.acting_kind_at[kind.number] = <PyObject*>kind


def act(Engine engine not None, PopulationData population not None, str name not None, mask,
        str order, duration):
    """Run a phase for the agents that `mask` picks, in id order; for all if it is None.

    An order of None is "together", with a check for races. A duration of None is each self-timed
    agent's time since its last turn.
    """
    check_ready(engine)
    cdef bint checks_races = order is None
    order = order or "together"
    if order != "together":
        for kind in population.acting_kinds:
            check_order(kind.cls, kind.form == BATCH, order)
    if duration is None and population.wake_queue is not None:
        duration = -1
    elif not duration >= 0:
        raise InputError(f"a phase cannot last {duration}; give a duration from 0 up")
    cdef Opening opening = start_timing(engine)
    engine.busy = True
    try:
        # A few dead rows cost less to step over than to squeeze out.
        if (mask is not None or order != "together" or population.index.scattered()
                or 16 * population.table.dead > population.table.rows):
            population.drop_dead()
        open_phase(engine, population, name, duration, True)
        if order == "together" and population.table.rows > GRAIN:
            engine.transport.sort_rows(population, population.table.rows, GRAIN)
        rows = population.table.order_array[:population.table.rows]
        if mask is not None:
            rows = chosen_rows(population, mask)
        elif order != "together" or population.wake_queue is not None:
            rows = rows.copy()
        else:
            rows = engine.transport.keep_rows(rows)
        run(engine, population, rows, order, checks_races)
    except BaseException as error:
        engine.failure = error
        raise
    finally:
        engine.busy = False
        stop_timing(engine, population, opening)


def wake(Engine engine not None, PopulationData population not None, bint checks_races):
    """Run a phase for the self-timed agents that are due. Its cost follows their number."""
    cdef WakeQueue wake_queue = <WakeQueue?>population.wake_queue
    check_ready(engine)
    cdef Opening opening = start_timing(engine)
    engine.busy = True
    try:
        if 2 * population.table.dead > population.table.rows:
            population.drop_dead()
        open_phase(engine, population, "wake", -1, False)
        rows = wake_queue.take_due(engine.clock.tick)
        run(engine, population, rows, "together", checks_races)
    except BaseException as error:
        engine.failure = error
        raise
    finally:
        engine.busy = False
        stop_timing(engine, population, opening)


def sense(Engine engine not None, PopulationData population not None, mask, observe,
          double duration, int64_t number):
    """A list of `observe(actions)` for the agents that `mask` picks, in id order. It is no turn.

    They are of one kind. For a batch kind, the list has a single entry. `number` keys the draws.
    """
    cdef Turn turn
    cdef Handle actions
    cdef int32_t row
    cdef list seen = []
    check_ready(engine)
    engine.busy = True
    try:
        population.drop_dead()
        duration = duration if population.wake_queue is None else -1
        open_phase(engine, population, "observe", duration, True)
        engine.phases -= 1
        population.index_space(population.table.rows, GRAIN, True)
        if population.peers:
            update_peers(population)
        turn = engine.turns[0]
        rows = population.table.order_array[:population.table.rows][mask]
        if len(rows) and (<Kind>kind_at(turn, rows[0])).form == BATCH:
            return [sense_batch(turn, rows, observe, SENSE_DOMAIN, number)]
        for row in rows.tolist():
            turn.focus(row)
            seek(&turn.stream, engine.seed, SENSE_DOMAIN, turn.id, number)
            turn.outcome, turn.used = outcome_of(population, row), &turn.own_used
            memset(turn.used, 0, sizeof(Used))
            actions = <Handle?>(<Kind>kind_at(turn, row)).actions_class()
            turn.serial += 1
            try:
                seen.append(observe(issue(actions, turn)))
                if turn.pending or turn.used.moved or turn.used.wrote or turn.used.slept:
                    raise IllegalActionError("an observation may only sense; act in the turn")
            except Exception as error:
                name_agent_in(turn, row, error)
                raise
            finally:
                turn.serial += 1
    except BaseException as error:
        engine.failure = error
        raise
    finally:
        engine.busy = False
    return seen


def touched(Engine engine not None, PopulationData acting not None):
    """The numbers of the populations that have watchers, or whose next wake may have changed."""
    cdef Py_ssize_t k
    cdef bint is_local = engine.transport.is_local
    return [
        k for k in range(len(engine.populations))
        if is_touched(<PopulationData>engine.data_at[k], k == acting.number or not is_local)
    ]


cdef inline bint is_touched(PopulationData population, bint has_acted) noexcept:
    return population.is_watched or (
        population.wake != NULL and (has_acted or population.changes != population.noted_changes)
    )


def check_order(cls, bint is_batch, order):
    if is_batch and order != "together":
        raise InputError(
            f"{cls.__name__} is a batch agent, which only acts together, but the order is "
            f"{order!r}; use the order 'together', or a Python or compiled agent"
        )


cdef object chosen_rows(PopulationData population, object mask):
    """The rows that a mask picks, in id order. Wins from before now count as earlier ones."""
    cdef char* outcomes = population.outcome.data
    cdef Py_ssize_t row, count = population.table.rows
    for row in range(count):
        outcomes[row] = <char>WON_EARLIER if outcomes[row] == WON else outcomes[row]
    if len(mask) != count:
        raise IndexError(len(mask))
    return population.table.order_array.take(mask.nonzero()[0])


cdef int check_ready(Engine engine) except -1:
    engine.check_idle()
    if engine.failure is not None:
        raise StateError("an earlier phase failed half-way; reset the simulation") from (
            engine.failure
        )


cdef inline Opening start_timing(Engine engine) except *:
    cdef Opening opening = Opening(INDEXING, 0)
    if engine.timer is not None:
        opening.part = engine.timer.watch.switch(INDEXING)
        opening.time = engine.timer.watch.mark
    return opening


cdef inline int stop_timing(Engine engine, PopulationData population, Opening opening) except -1:
    if engine.timer is not None:
        engine.timer.watch.switch(opening.part)
        if engine.timer.watch.room:
            engine.timer.watch.span(
                "phase", f"{population.name}: {engine.phase}", opening.time, engine.timer.watch.mark
            )


cdef int open_phase(Engine engine, PopulationData population, str name, double duration,
                    bint whole) except -1:
    cdef Kind kind
    engine.phase, engine.phase_number = name, engine.number_of_phase(name)
    engine.duration, engine.now = duration, engine.clock.time_of(engine.clock.tick)
    engine.phases, engine.checked_lists = engine.phases + 1, None
    engine.make_current(population, whole, True)
    deliver_due(engine)
    turns_for(engine, population)
    for kind in population.acting_kinds:
        if kind.form == COMPILED and kind.actions is None:
            bind_actions(kind, engine.turns)


cdef int run(Engine engine, PopulationData population, object rows, str order,
             bint checks_races) except -1:
    cdef int32_t* row = <int32_t*>address(rows)
    cdef Py_ssize_t count = len(rows), rows_before = population.table.rows, k
    cdef Stream stream
    cdef Py_ssize_t acting = count - (count == rows_before) * population.table.dead
    acting = engine.transport.open_phase(population, acting, engine.duration)
    population.index_space(count if order == "together" else 0, GRAIN, False)
    if population.peers:
        update_peers(population)
    engine.in_turn, engine.checks_races = order != "together", checks_races
    engine.acting, engine.n_acting, engine.peers_seen = row, count, 0
    cdef PhasePlan plan = None
    engine.alone = engine.in_turn or acting == 1
    if order == "in_turn":
        seek(&stream, engine.seed, SHUFFLE_DOMAIN, population.number, engine.phases)
        shuffle(&stream, row, count)
    try:
        plan = open_plan(engine, population, count)
        if engine.timer is not None:
            engine.timer.watch.switch(DECIDING)
        note_writes(engine, population, plan)
        if order == "together":
            together(engine.turns[0], rows, acting, plan)
        elif engine.timer is None:
            one_by_one(engine.turns[0], row, count)
        else:
            one_by_one_timed(engine.turns[0], row, count, engine.timer)
    except Exception as error:
        raise error.with_traceback(from_first_python_line(error.__traceback__))
    finally:
        if engine.in_turn:
            note_all_changed(population.table)
        engine.in_turn = engine.checks_races = engine.n_acting = 0
        if plan is not None:
            close_plan(plan)
    if population.wake_queue is not None:
        for k in range(count):
            (<int64_t*>population.woke.data)[row[k]] = engine.clock.tick
            (<WakeQueue>population.wake_queue).set(row[k])
        for k in range(rows_before, population.table.rows):
            (<WakeQueue>population.wake_queue).set(<int32_t>k)


cdef int note_writes(Engine engine, PopulationData population, PhasePlan plan) except -1:
    """Tell peers() of the columns that machine code or arrays may write in this phase."""
    cdef Kind kind
    cdef Kernel kernel
    cdef bint may_interpret = False, has_other_forms = False
    for kind in population.acting_kinds:
        has_other_forms |= kind.form != PYTHON
        may_interpret |= kind.form == PYTHON and (
            kind.kernel is None or (<Kernel>kind.kernel).has_gaps
        )
    if has_other_forms and (may_interpret or population.peers):
        will_write(engine, population, population.fields.values(), may_interpret)
    elif plan is not None:
        for kernel in plan.kernels:
            will_write(engine, population, kernel.written_fields, may_interpret)


cdef inline int will_write(Engine engine, PopulationData population, columns, bint keeps) except -1:
    cdef Column column
    for column in columns:
        column.values.is_written = True
        if not engine.in_turn:
            keep_start(engine, population, column, keeps)


cdef object from_first_python_line(traceback):
    """Drop the engine's frames, so that compiled and interpreted turns fail alike."""
    while traceback is not None and traceback.tb_frame.f_code.co_filename.endswith(OWN_FILES):
        traceback = traceback.tb_next
    return traceback


cdef void shuffle(Stream* stream, int32_t* rows, Py_ssize_t count) noexcept:
    """The Fisher-Yates shuffle, with as many places from each draw as fit in 60 bits."""
    cdef Py_ssize_t k = count, places = 4 if count < 1 << 15 else 2, j, _, place
    cdef uint64_t bits, ways
    while k > 1:
        places, ways = min(places, k - 1), 1
        for j in range(places):
            ways *= k - j
        bits = next_bits(stream)
        while bits * ways < ways and bits * ways < (0 - ways) % ways:  # as next_below() rejects
            bits = next_bits(stream)
        for _ in range(places):
            place, bits = high_product(bits, k), bits * k
            k -= 1
            rows[k], rows[place] = rows[place], rows[k]
