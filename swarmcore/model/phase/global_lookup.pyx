"""Agents that an action finds beyond its senses and its own links. Ranks have no ghosts of them."""

from libc.math cimport NAN

from swarmcore.kernel.random cimport next_below
from swarmcore.model.engine cimport PopulationData
from swarmcore.model.link_store cimport AgentRow
from swarmcore.model.table cimport Column

import numpy as np

cdef int MISSES = 16  # draws of the dead, or of the asker, before the ids are listed again


cdef tuple members_version(Engine engine):
    """A value that changes with every birth and death, since ids are never reused."""
    return engine.next_id, sum(map(len, engine.populations))


cdef int list_ids(Engine engine, object kind) except -1:
    cdef PopulationData population
    parts = [np.empty(0, np.int64)]
    wanted = None if kind is None else engine.filter(kind).by_kind()
    for population in engine.populations:
        if population.is_stock or (kind is None and population.index.carrier != NULL):
            continue  # passive objects are drawn only if they are asked for
        rows = population.table.order_array[:population.table.rows]
        rows = rows[(<Column>population.table.columns["_alive"]).array[rows]]
        if wanted is not None:
            rows = rows[wanted[(<Column>population.table.columns["_kind"]).array[rows]]]
        parts.append((<Column>population.table.columns["id"]).array[rows])
    engine.id_lists[kind] = members_version(engine), np.concatenate(parts).tobytes()


cdef bint draw_anyone(Turn turn, object kind, Hit* hit) except -1:
    """The list of ids is brought up to date in each phase, so a resumed run draws the same."""
    cdef Engine engine = turn.engine
    cdef bytes id_list
    cdef const int64_t* ids
    cdef Py_ssize_t count, misses = 0
    if not engine.transport.sees_everybody("anyone(), which draws from all agents"):
        return False
    engine.id_lists, engine.checked_lists = engine.id_lists or {}, engine.checked_lists or set()
    if kind not in engine.checked_lists:
        if kind not in engine.id_lists or engine.id_lists[kind][0] != members_version(engine):
            list_ids(engine, kind)
        engine.checked_lists.add(kind)
    while True:
        id_list = engine.id_lists[kind][1]
        ids, count = <const int64_t*><const char*>id_list, len(id_list) // sizeof(int64_t)
        if count and locate(engine, ids[next_below(&turn.stream, count)], hit):
            if not is_own(turn, hit):
                return True
        if count < 2:
            return False
        misses += 1
        if misses % MISSES == 0:
            list_ids(engine, kind)


cdef bint locate(Engine engine, int64_t id, Hit* hit) except -1:
    cdef PopulationData population
    for population in engine.populations:
        hit[0] = Hit(NAN, NAN, NAN, NAN, -1, population.number)
        hit.row = -1 if population.is_stock else population.table.row_of(id)
        if hit.row >= 0:
            return True
    return False


cdef Near linked_to(Turn turn, const Hit* other, int layer, bint inward) except *:
    cdef Near near = Near(turn.hits.count, 0)
    cdef Py_ssize_t k
    if not turn.engine.transport.sees_everybody("neighbors_of(), and others' links stay with them"):
        return near
    if not turn.engine.links.gather(AgentRow(other.source, other.row), inward, layer, &turn.hits):
        raise MemoryError
    for k in range(near.begin, turn.hits.count):
        turn.hits.at[near.begin + near.count] = turn.hits.at[k]
        near.count += not is_own(turn, &turn.hits.at[k])
    turn.hits.count = near.begin + near.count
    return near


cdef inline bint is_own(Turn turn, const Hit* hit) noexcept:
    return hit.source == turn.population.number and hit.row == turn.row
