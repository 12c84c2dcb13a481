"""Agents that an action finds beyond its senses and its own links. Ranks have no ghosts of them."""

from libc.math cimport NAN
from libc.stdint cimport int32_t

from swarmcore.kernel.random cimport next_below
from swarmcore.model.bonds cimport Agent
from swarmcore.model.engine cimport Cohort, Engine
from swarmcore.model.table cimport Column

import numpy as np

cdef int MISSES = 16  # draws of the dead, or of the asker, before the roll is called again


cdef object roll_of(Engine engine, object kind):
    """A row of (cohort, row) for each living agent, in an order that storage cannot change."""
    cdef Cohort cohort
    parts = [np.empty((0, 2), np.int32)]
    wanted = None if kind is None else engine.filter(kind).by_kind()
    for cohort in engine.cohorts:
        if not cohort.is_stock:
            rows = cohort.table.order_array[:cohort.table.rows]
            rows = rows[(<Column>cohort.table.columns["_alive"]).array[rows]]
            if wanted is not None:
                rows = rows[wanted[(<Column>cohort.table.columns["_kind"]).array[rows]]]
            parts.append(np.column_stack([np.full_like(rows, cohort.number), rows]))
    return np.concatenate(parts)


cdef bint draw_anyone(Turn turn, object kind, Hit* hit) except -1:
    cdef Engine engine = turn.engine
    cdef const int32_t[:, :] roll
    cdef Py_ssize_t k, tries = 0
    if engine.spread:
        engine.strayed = "an action used anyone(), which draws from all agents"
        return False
    if engine.rolls is None:
        engine.rolls = {}
    while True:
        if kind not in engine.rolls or tries == MISSES:
            engine.rolls[kind], tries = roll_of(engine, kind), 0
        roll = engine.rolls[kind]
        if len(roll):
            k = next_below(&turn.stream, len(roll))
            hit[0] = Hit(NAN, NAN, NAN, NAN, roll[k, 1], roll[k, 0])
            if (<Cohort>engine.cohorts[hit.source]).table.alive[hit.row] and not is_own(turn, hit):
                return True
        if len(roll) < 2:
            return False
        tries += 1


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
