"""Give agents their turns, together or one by one, and commit what they ask for."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t

from swarmcore.kernel.stopwatch cimport DECIDING, is_due
from swarmcore.model.agents.batch cimport run_batch
from swarmcore.model.agents.handle cimport Handle, acting_kind_at, is_unshared, issue, me_for
from swarmcore.model.compiled cimport CompiledActions, CompiledAgent
from swarmcore.model.engine cimport BATCH, COMPILED, FAILED_MOVE, PYTHON, Form, Kind, PopulationData
from swarmcore.model.link_store cimport MOST
from swarmcore.model.native.agent_store cimport agent_at
from swarmcore.model.native.frame cimport CallFrame
from swarmcore.model.native.kernel cimport DONE, STOPPED, Commit, RunEnd, Kernel, take_turns
from swarmcore.model.native.parallel cimport run_in_parallel
from swarmcore.model.native.plan cimport PhasePlan
from swarmcore.model.phase.commit cimport commit, merge_requests
from swarmcore.model.phase.places cimport assign_places
from swarmcore.model.phase.races cimport note_own_writes
from swarmcore.model.phase.turn_timer cimport KindTime, TurnTimer, turn_time
from swarmcore.model.table cimport Column, Table, address, publish_row
from swarmcore.model.turn cimport OK, SEND, SPAWN, Turn, Violation, first_violation, name_agent_in

import numpy as np

from swarmcore.model.agents.advice import add_advice


cdef inline Py_ssize_t native_turns(
    Turn turn, Kind kind, const int32_t* rows, Py_ssize_t count, bint commits
) except -1:
    """Give the first row its turn, and as many more as its kernel takes in one go.

    Returns how many. If `commits`, each is counted and committed before the next.
    """
    cdef RunEnd ending
    cdef Py_ssize_t taken = take_turns(
        <Kernel>kind.kernel, <CallFrame>PyList_GET_ITEM(turn.engine.frames, 0), rows,
        min(count, <Py_ssize_t>GRAIN), <Commit>commit_for_kernel if commits else <Commit>NULL,
        &ending,
    )
    if ending == STOPPED:
        interpreted_turn(turn, kind, rows[taken])
    if ending != DONE and commits:
        turn.engine.agent_steps += 1
        single_commit(turn, turn.population, turn.row)
    return taken + (ending == STOPPED)


cdef bint commit_for_kernel(Turn turn) except -1:
    cdef bint may_grow = turn.pending and turn.requests[<int>SPAWN].count | (
        turn.requests[<int>SEND].count
    )
    single_commit(turn, turn.population, turn.row)
    return may_grow


cdef inline int python_turn(Turn turn, Kind kind, int32_t row) except -1:
    if kind.kernel is None:
        return interpreted_turn(turn, kind, row)
    return native_turns(turn, kind, &row, 1, False)


cdef int ordered_turn(Turn turn, int32_t row, bint stopped) except -1:
    if stopped:
        return interpreted_turn(turn, <Kind>acting_kind_at(turn, row), row)
    return python_turn(turn, <Kind>acting_kind_at(turn, row), row)


cdef int interpreted_turn(Turn turn, Kind kind, int32_t row) except -1:
    turn.engine.python_runs += 1
    if kind.original is None and not is_unshared(<PyObject*>kind.spare_actions):
        kind.spare_actions = <Handle?>kind.actions_class()
    turn.begin(row)
    turn.serial += 1
    try:
        if kind.original is not None:
            turn.in_action = 1
            turn.engine.rule(me_for(turn))
            return 0
        issue(kind.spare_actions, turn)
        if kind.before_turn is not None:
            turn.in_action = 1
            kind.before_turn(kind.spare_actions, me_for(turn))
            turn.in_action = 0
        if not turn.used.removed:
            agent_at(kind.store, row).update(kind.spare_actions)
    except Exception as error:
        if isinstance(error, AttributeError):
            add_advice(error, type(me_for(turn)).__name__, turn.population.fields)
        name_agent_in(turn, row, error)
        raise
    finally:
        turn.serial, turn.in_action = turn.serial + 1, 0


cdef inline void compiled_turn(Turn turn, Kind kind, PyObject* actions, int32_t row) noexcept nogil:
    turn.begin(row)
    (<CompiledActions>actions).before_turn()
    if not turn.own_used.removed:
        (<CompiledAgent>kind.agent).update(<CompiledActions>actions)


cdef inline int single_turn(Turn turn, Kind kind, int32_t row) except -1:
    if kind.form == PYTHON:
        python_turn(turn, kind, row)
    else:
        compiled_turn(turn, kind, PySequence_Fast_ITEMS(kind.actions)[0], row)
        if turn.violation.status != OK:
            raise reported(turn, &turn.violation)
    turn.engine.agent_steps += 1


cdef inline int single_commit(Turn turn, PopulationData population, int32_t row) except -1:
    if turn.own_used.moved and not turn.own_used.landed:
        turn.arrive()
    elif turn.own_used.moved or turn.own_used.wrote:
        if population.index.cell != NULL:
            population.index.moved(row)  # on cells, this updates its cached values
        publish_row(population.table, row)
    if population.inbox is not None:
        (<list>population.inbox.array)[row] = None
    if turn.pending:
        commit(turn)
    turn.engine.failures[<int>FAILED_MOVE] += turn.own_used.barred != 0


cdef inline int yield_gil(int64_t turns, Py_ssize_t latest) except -1:
    """Every 4,096 turns, release the GIL and check for Ctrl-C. `latest` turns were just taken."""
    if turns & 4095 < latest:
        with nogil:  # other threads get their chance
            pass
        PyErr_CheckSignals()


cdef inline PyObject* only_kind(PopulationData population) noexcept:
    if len(population.acting_kinds) != 1:
        return NULL
    return PySequence_Fast_ITEMS(population.acting_kinds)[0]


cdef int one_by_one(Turn turn, const int32_t* rows, Py_ssize_t count) except -1:
    cdef Table table = turn.table
    cdef PopulationData population = turn.population
    cdef PyObject* kind
    cdef PyObject* only = only_kind(population)
    cdef Py_ssize_t k = 0, taken
    while k < count:
        taken = 1
        if table.alive[rows[k]]:
            kind = acting_kind_at(turn, rows[k]) if only == NULL else only
            if (<Kind>kind).kernel is not None:
                taken = native_turns(turn, <Kind>kind, rows + k, count - k, True)
            else:
                single_turn(turn, <Kind>kind, rows[k])
                single_commit(turn, population, rows[k])
            yield_gil(turn.engine.agent_steps, taken)
        k += taken


cdef int one_by_one_timed(Turn turn, const int32_t* rows, Py_ssize_t count,
                          TurnTimer timer) except -1:
    """Time a turn now and then. Those between go through the usual loop, which times nothing."""
    cdef Table table = turn.table
    cdef PopulationData population = turn.population
    cdef PyObject* kind
    cdef PyObject* only = only_kind(population)
    cdef KindTime* account
    cdef double began, decided
    cdef Py_ssize_t k = 0, stretch
    cdef int64_t before
    while k < count:
        if not table.alive[rows[k]]:
            k += 1
            continue
        kind = acting_kind_at(turn, rows[k]) if only == NULL else only
        account, before = &timer.accounts[(<Kind>kind).number], turn.engine.agent_steps
        stretch = min(account.sampler.skip, 1 if only == NULL else count - k)
        if stretch > 0:
            one_by_one(turn, rows + k, stretch)
            account.sampler.skip -= turn.engine.agent_steps - before
        else:
            began = turn_time(timer)
            single_turn(turn, <Kind>kind, rows[k])
            decided = turn_time(timer)
            single_commit(turn, population, rows[k])
            timer.sample((<Kind>kind).number, decided - began, turn_time(timer) - decided,
                         (<Kind>kind).form == COMPILED or (<Kind>kind).kernel is not None)
            yield_gil(turn.engine.agent_steps, 1)
        account.pending += turn.engine.agent_steps - before
        k += max(stretch, 1)
    timer.close_pass(len(turn.engine.kinds), True)


cdef object reported(Turn turn, const Violation* violation):
    error = turn.error(violation)
    name_agent_in(turn, violation.row, error)
    return error


ctypedef struct CompiledWork:
    PyObject** turns
    const int32_t* rows       # NULL for every row
    PyObject** actions[MOST]  # by kind, then by worker; NULL for the other forms


cdef void compiled_chunk(void* job, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil:
    cdef CompiledWork* work = <CompiledWork*>job
    cdef PyObject* turn = work.turns[worker]
    cdef const uint8_t* kinds = <const uint8_t*>(<Turn>turn).population.kind.data
    cdef Py_ssize_t k
    cdef int32_t row
    for k in range(begin, end):
        row = <int32_t>k if work.rows == NULL else work.rows[k]
        if work.actions[kinds[row]] != NULL and (<Turn>turn).table.alive[row]:
            compiled_turn(
                <Turn>turn,
                <Kind>acting_kind_at(<Turn>turn, row),
                work.actions[kinds[row]][worker],
                row,
            )
            if (<Turn>turn).violation.status != OK:
                (<Turn>turn).note_violation()


cdef void sampled_chunk(void* job, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil:
    """As compiled_chunk, but the first worker times some turns, to tell the kinds apart."""
    cdef CompiledWork* work = <CompiledWork*>job
    cdef PyObject* timer = <PyObject*>(<Turn>work.turns[0]).engine.timer
    cdef const uint8_t* kinds = <const uint8_t*>(<Turn>work.turns[0]).population.kind.data
    cdef Py_ssize_t k
    cdef double began
    cdef int kind
    for k in range(begin, begin if worker else end):
        kind = kinds[k if work.rows == NULL else work.rows[k]]
        if work.actions[kind] != NULL and is_due(&(<TurnTimer>timer).accounts[kind].sampler):
            compiled_chunk(job, begin, k, worker)
            began, begin = turn_time(<TurnTimer>timer), k + 1
            compiled_chunk(job, k, begin, worker)
            (<TurnTimer>timer).sample(kind, turn_time(<TurnTimer>timer) - began, 0, True)
    compiled_chunk(job, begin, end, worker)


cdef int count_turns(Turn turn, const int32_t* rows, Py_ssize_t count, Form form) except -1:
    """Tell the profiler how many turns of one form were taken on threads."""
    cdef TurnTimer timer = turn.engine.timer
    cdef PyObject* kind = only_kind(turn.population)
    cdef Py_ssize_t k
    if kind != NULL and not turn.table.dead:
        timer.accounts[(<Kind>kind).number].pending += count
    else:
        for k in range(count):
            kind = acting_kind_at(turn, rows[k])
            if (<Kind>kind).form == form:
                timer.accounts[(<Kind>kind).number].pending += turn.table.alive[rows[k]]


cdef int python_turn_timed(Turn turn, Kind kind, int32_t row, TurnTimer timer) except -1:
    timer.accounts[kind.number].pending += 1
    if not is_due(&timer.accounts[kind.number].sampler):
        return python_turn(turn, kind, row)
    cdef double began = turn_time(timer)
    python_turn(turn, kind, row)
    timer.sample(kind.number, turn_time(timer) - began, 0, False)


cdef int python_turns(Turn turn, const int32_t* rows, Py_ssize_t count, int64_t last_id) except -1:
    cdef TurnTimer timer = turn.engine.timer
    cdef PyObject* kind
    cdef Py_ssize_t k = 0, taken
    while count and turn.table.ids[rows[count - 1]] > last_id:
        count -= 1
    while k < count:
        kind, taken = acting_kind_at(turn, rows[k]), 1
        if (<Kind>kind).form != PYTHON or not turn.table.alive[rows[k]]:
            pass
        elif timer is not None and len(turn.population.acting_kinds) > 1:
            python_turn_timed(turn, <Kind>kind, rows[k], timer)
        else:
            if (<Kind>kind).kernel is None:
                interpreted_turn(turn, <Kind>kind, rows[k])
            else:
                taken = native_turns(turn, <Kind>kind, rows + k, count - k, False)
            if timer is not None:
                timer.accounts[(<Kind>kind).number].pending += taken
        k += taken
        yield_gil(k, taken)


cdef int compiled_turns(Turn turn, object rows) except -1:
    """Run the Cython agents on threads, in storage order, which keeps neighbours in the cache."""
    cdef CompiledWork work
    cdef Kind kind
    for kind in turn.population.acting_kinds:
        work.actions[kind.number] = (
            PySequence_Fast_ITEMS(kind.actions) if kind.form == COMPILED else NULL
        )
    work.turns, work.rows = PySequence_Fast_ITEMS(turn.engine.turns), NULL
    if len(rows) < turn.table.rows - (turn.table.end_ghost - turn.table.first_ghost):
        if not turn.table.in_id_order and len(rows) > GRAIN:
            rows = np.sort(rows)
        work.rows = <int32_t*>address(rows)
    cdef bint sampled = turn.engine.timer is not None and len(turn.population.acting_kinds) > 1
    turn.engine.pool.run(sampled_chunk if sampled else compiled_chunk, &work, len(rows), GRAIN)
    if turn.engine.timer is not None:
        count_turns(turn, <int32_t*>address(rows), len(rows), COMPILED)
        turn.engine.timer.close_pass(len(turn.engine.kinds), False)


cdef int decide(Turn turn, object rows, PhasePlan plan) except -1:
    """Give everybody a turn. Of those that fail, the one with the lowest id is reported."""
    cdef const int32_t* row = <int32_t*>address(rows)
    cdef const Violation* violation
    cdef Kind kind
    cdef Py_ssize_t done = 0
    cdef int64_t failed = INT64_MAX, failed_id
    cdef TurnTimer timer = turn.engine.timer
    cdef bint has[3]
    has[:] = [False, False, False]
    failure = None
    for kind in turn.population.acting_kinds:
        has[<int>kind.form] = True
    if has[<int>COMPILED]:
        compiled_turns(turn, rows)
        violation = first_violation(turn.engine.turns)
        if violation != NULL:
            failure, failed = reported(turn, violation), violation.id
    for kind in turn.population.acting_kinds if has[<int>BATCH] else ():
        if kind.form != BATCH:
            continue
        if timer is not None:
            timer.watch.switch(DECIDING)
        mine = rows[(<Column>turn.table.columns["_kind"]).array[rows] == kind.number]
        if turn.table.dead:
            mine = mine[(<Column>turn.table.columns["_alive"]).array[mine]]
        try:
            if len(mine):
                run_batch(turn, kind, mine)
        except Exception as error:
            name_agent_in(turn, mine[0], error)
            failed_id = getattr(error, "agent_id", turn.table.ids[<int32_t>mine[0]])
            if failed_id < failed:
                failure, failed = error, failed_id
        if timer is not None:
            timer.accounts[kind.number].pending = len(mine)
            timer.close_pass(len(turn.engine.kinds), False)
    if has[<int>PYTHON]:
        if timer is not None:
            timer.watch.switch(DECIDING)
        if plan is not None and failure is None:
            done = run_in_parallel(plan, turn, rows, GRAIN, ordered_turn)
        if timer is not None and done:
            count_turns(turn, row, done, PYTHON)
        python_turns(turn, row + done, len(rows) - done, failed)
        if timer is not None:
            timer.close_pass(len(turn.engine.kinds), False)
    if failure is not None:
        raise failure


cdef int together(Turn turn, object rows, Py_ssize_t acting, PhasePlan plan) except -1:
    cdef const int32_t* row = <int32_t*>address(rows)
    cdef Py_ssize_t count = len(rows), k
    cdef PopulationData population = turn.population
    cdef Turn other
    try:
        decide(turn, rows, plan)
    except Exception as error:
        turn.engine.transport.decided(turn, error, False)
        raise
    turn.engine.agent_steps += acting
    for other in turn.engine.turns:
        turn.any_moved |= other.any_moved
        if other.pending and other is not turn:
            merge_requests(turn, other)
    cdef bint pending = turn.engine.transport.decided(turn, None, turn.pending > 0)
    if pending and population.index.limited:
        assign_places(turn)
    cdef bint may_race = pending and turn.engine.checks_races and note_own_writes(turn)
    if 4 * count > turn.table.rows:
        if turn.any_moved:
            population.index.moved_many()
        turn.table.publish(turn.engine.pool, True)
    else:
        for k in range(count):
            if turn.any_moved:
                population.index.moved(row[k])
            publish_row(turn.table, row[k])
    if population.inbox is not None:
        for k in range(count):
            (<list>population.inbox.array)[row[k]] = None
    if pending:
        commit(turn, may_race)
