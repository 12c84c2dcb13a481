"""Agents that an action finds beyond its senses and its own links. Ranks have no ghosts of them."""

from libc.math cimport NAN

from swarmcore.kernel.random cimport next_below
from swarmcore.model.bonds cimport Agent
from swarmcore.model.engine cimport Cohort
from swarmcore.model.table cimport Column

import numpy as np

cdef int MISSES = 16  # draws of the dead, or of the asker, before the roll is called again


cdef list cohorts_for(Engine engine, object kind):
    populations = engine.world.populations.values()
    return [each._cohort for each in populations if kind is not None or not each.passive]


cdef tuple census_of(Engine engine):
    """Equal censuses are of the same agents, since ids are never reused."""
    cdef Cohort cohort
    return engine.next_id, sum([cohort.table.rows - cohort.table.dead for cohort in engine.cohorts])


cdef int call_roll(Engine engine, object kind) except -1:
    cdef Cohort cohort
    parts = [np.empty(0, np.int64)]
    wanted = None if kind is None else engine.filter(kind).by_kind()
    for cohort in cohorts_for(engine, kind):
        rows = cohort.table.order_array[:cohort.table.rows]
        rows = rows[(<Column>cohort.table.columns["_alive"]).array[rows]]
        if wanted is not None:
            rows = rows[wanted[(<Column>cohort.table.columns["_kind"]).array[rows]]]
        parts.append((<Column>cohort.table.columns["id"]).array[rows])
    engine.rolls[kind] = census_of(engine), np.concatenate(parts).tobytes()  # quick to open


cdef bint draw_anyone(Turn turn, object kind, Hit* hit) except -1:
    """At its first use in a phase a roll is as if just called, so a resumed run draws the same."""
    cdef Engine engine = turn.engine
    cdef bytes roll
    cdef const int64_t* ids
    cdef Py_ssize_t count, misses = 0
    if engine.spread:
        engine.strayed = "an action used anyone(), which draws from all agents"
        return False
    engine.rolls, engine.rolled = engine.rolls or {}, engine.rolled or set()
    if kind not in engine.rolled:
        if kind not in engine.rolls or engine.rolls[kind][0] != census_of(engine):
            call_roll(engine, kind)
        engine.rolled.add(kind)
    while True:
        roll = engine.rolls[kind][1]
        ids, count = <const int64_t*><const char*>roll, len(roll) // sizeof(int64_t)
        if count and locate(engine, ids[next_below(&turn.stream, count)], hit):
            if not is_own(turn, hit):
                return True
        if count < 2:
            return False
        misses += 1
        if misses % MISSES == 0:
            call_roll(engine, kind)


cdef bint locate(Engine engine, int64_t id, Hit* hit) except -1:
    cdef Cohort cohort
    for cohort in engine.cohorts:
        hit[0] = Hit(
            NAN, NAN, NAN, NAN, -1 if cohort.is_stock else cohort.table.row_of(id), cohort.number
        )
        if hit.row >= 0:
            return True
    return False


cdef Near linked_to(Turn turn, const Hit* other, int layer, bint inward) except *:
    cdef Near near = Near(turn.hits.count, 0)
    cdef Py_ssize_t k
    if turn.engine.spread:
        turn.engine.strayed = "an action used neighbors_of(), and others' links stay with them"
        return near
    if not turn.engine.bonds.gather(Agent(other.source, other.row), inward, layer, &turn.hits):
        raise MemoryError
    for k in range(near.begin, turn.hits.count):
        turn.hits.at[near.begin + near.count] = turn.hits.at[k]
        near.count += not is_own(turn, &turn.hits.at[k])
    turn.hits.count = near.begin + near.count
    return near


cdef inline bint is_own(Turn turn, const Hit* hit) noexcept:
    return hit.source == turn.cohort.number and hit.row == turn.row
