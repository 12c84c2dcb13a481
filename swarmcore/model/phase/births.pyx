"""Add the young that agents have asked for, with their columns, places and memories."""

from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from swarmcore.model.engine cimport PYTHON, Kind
from swarmcore.model.phase.requests cimport by_asker, sort_requests
from swarmcore.model.table cimport Column, copy_value, store
from swarmcore.model.turn cimport Effect, Request, name_agent_in

import copy


cdef int apply_births(Turn turn, Requests* requests) except -1:
    cdef Request* birth
    cdef Effect* effect
    cdef Py_ssize_t k
    cdef int32_t young, first
    cdef int j
    sort_requests(requests, by_asker)
    first = <int32_t>turn.table.append(requests.count, turn.engine.next_id)
    ids = turn.engine.transport.number_young(turn)
    if ids is None:
        turn.engine.next_id += requests.count
    else:
        for k, id in enumerate(ids):
            turn.table.ids[first + k] = id
    for k in range(requests.count):
        birth, young = &requests.at[k], first + <int32_t>k
        for j in range(birth.n_effects):
            effect = &turn.effects[birth.effects + j]
            store(effect.mine, young, effect.amount)
        if birth.payload >= 0 or birth.flag or not starts_empty(turn, birth.row):
            try:
                give_memory(turn, birth, young)
            except Exception as error:
                name_agent_in(turn, birth.row, error)
                raise
        place_young(turn, birth.row, young, birth.target)


cdef bint starts_empty(Turn turn, int32_t parent) noexcept:
    """Whether a young that inherits nothing needs nothing done for its memory."""
    cdef PyObject* kind = turn.engine.kind_at[<unsigned char>turn.population.kind.data[parent]]
    return (<Kind>kind).form != PYTHON or (
        (<Kind>kind).is_plain and (<Kind>kind).store.starts_empty()
    )


cdef int place_young(Turn turn, int32_t parent, int32_t young, int32_t cell) except -1:
    """Finish a young whose columns are set. A cell of -1 is the parent's place."""
    turn.population.kind.data[young] = turn.population.kind.data[parent]
    if turn.population.wake != NULL:
        (<int64_t*>turn.population.wake.data)[young] = turn.engine.clock.tick
        (<int64_t*>turn.population.woke.data)[young] = turn.engine.clock.tick
    turn.population.index.inherit(parent, young, cell)
    turn.population.enter(young)


cdef int give_memory(Turn turn, const Request* birth, int32_t young) except -1:
    """Give the young its private memory."""
    cdef Kind kind = <Kind>turn.engine.kind_at[<unsigned char>turn.population.kind.data[birth.row]]
    cdef Column column
    inherit, memory = turn.payloads[birth.payload] if birth.payload >= 0 else (birth.flag > 0, None)
    if kind.form == PYTHON:
        if inherit is not True or memory or not kind.store.copy(birth.row, young):
            turn.engine.python_runs += 1
            parent = kind.store.expose(birth.row) if inherit else None
            kind.store.put(young, young_of(parent, kind.factory, inherit, memory))
        return 0
    for name, column in kind.memory.items():
        if memory and name in memory:
            store(&column.values, young, column.number(memory[name]))
        elif inherit is True or (inherit and name in inherit):
            copy_value(column.values.data, young, column.values.data, birth.row,
                       column.values.width)


cdef object young_of(parent, factory, inherit, memory):
    """Make the young: a copy of its parent, or a fresh agent with some of its attributes."""
    if inherit is True:
        young = copy.deepcopy(parent)
    else:
        young = factory()
        for name in inherit or ():
            setattr(young, name, copy.deepcopy(getattr(parent, name)))
    for name, value in (memory or {}).items():
        setattr(young, name, copy.deepcopy(value))
    return young
