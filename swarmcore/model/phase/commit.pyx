"""Apply the requests of a phase: additions, claims, assignments, messages, links, births, deaths.

Requests arrive in whatever order threads and rows produced them. Each step here either sorts them
by ids and lots, or is one whose result no order can change.

If the asker and the target of a request are on different ranks, both ranks have a copy. Each tests
and changes the end that it owns, and after each test they agree on whether it is still `ok`.
"""

from cpython.object cimport PyObject
from libc.math cimport isfinite
from libc.stdint cimport INT32_MAX, int64_t
from libc.string cimport memcpy

from swarmcore.kernel.buffer cimport grow
from swarmcore.kernel.exact cimport ExactSum, exact_add, exact_clear, exact_value
from swarmcore.kernel.platform cimport add_overflows
from swarmcore.model.agents.handle cimport kind_at
from swarmcore.model.engine cimport ADDITION_TO_DEAD, PYTHON, Kind, PopulationData
from swarmcore.model.link_store cimport AgentRow, LinkEnd
from swarmcore.model.phase.claims cimport settle_claims
from swarmcore.model.phase.key_index cimport Key, clear_keys, find_key, number_key
from swarmcore.model.phase.messages cimport apply_messages
from swarmcore.model.phase.places cimport assign_places_in_turn
from swarmcore.model.phase.races cimport check_races
from swarmcore.model.phase.requests cimport (
    anywhere, by_asker, forward, lot, sort_by_lot, sort_requests,
)
from swarmcore.model.table cimport FLOAT, Column, Number, copy_value, publish_row, store
from swarmcore.model.turn cimport (
    ADD, ASSIGN, CLAIM, LINK, REMOVE, REQUEST_TYPES, SEND, SPAWN, Effect, Request, Requests,
    name_agent_in, owns_target,
)

import copy

cdef enum:
    FEW = 8  # additions that are tried without sorting


cdef int merge_requests(Turn turn, Turn other) except -1:
    """Move another worker's requests to this one. Only this one can have payloads."""
    cdef Requests* mine
    cdef Requests* theirs
    cdef Py_ssize_t k, effects = turn.n_effects + other.n_effects
    cdef int type
    if effects >= INT32_MAX:
        raise MemoryError
    grow(&turn.effects, &turn.effects_room, effects, sizeof(Effect))
    for type in range(<int>REQUEST_TYPES):
        mine, theirs = &turn.requests[type], &other.requests[type]
        grow(&mine.at, &mine.room, mine.count + theirs.count, sizeof(Request))
        for k in range(theirs.count):
            mine.at[mine.count] = theirs.at[k]
            mine.at[mine.count].effects += turn.n_effects
            mine.count += 1
    if other.n_effects:
        memcpy(turn.effects + turn.n_effects, other.effects, other.n_effects * sizeof(Effect))
    turn.n_effects = effects
    turn.pending += other.pending
    other.clear()


cdef int commit(Turn turn, bint may_race=False) except -1:
    cdef Requests* claims = &turn.requests[<int>CLAIM]
    cdef Py_ssize_t k
    if forward(turn, ADD):
        apply_additions(turn, &turn.requests[<int>ADD])
    if forward(turn, CLAIM):
        settle_claims(turn, claims)
    if may_race:
        check_races(turn)
    if forward(turn, ASSIGN):
        apply_assignments(turn, &turn.requests[<int>ASSIGN])
    if forward(turn, SEND):
        apply_messages(turn, &turn.requests[<int>SEND])
    if forward(turn, LINK):
        apply_links(turn, &turn.requests[<int>LINK])
    if turn.engine.in_turn and turn.population.index.limited:
        remove_prey(turn, claims)
        assign_places_in_turn(turn)
    if anywhere(turn, turn.requests[<int>SPAWN].count > 0):
        apply_births(turn, &turn.requests[<int>SPAWN])
    for k in range(claims.count if turn.population.index.carries else 0):
        if claims.at[k].row >= 0:
            turn.population.index.moved(claims.at[k].row)  # this moves a picked-up object to it
    remove_prey(turn, claims)
    for k in range(turn.requests[<int>REMOVE].count):
        turn.population.mark_dead(turn.requests[<int>REMOVE].at[k].row)
    if claims.count or turn.requests[<int>REMOVE].count:
        count_additions_to_dead(turn, &turn.requests[<int>ADD])
    if anywhere(turn, False):
        turn.engine.transport.committed(turn)
    turn.clear()


cdef inline int remove_prey(Turn turn, Requests* claims) except -1:
    cdef const Request* claim
    cdef Py_ssize_t k
    for k in range(claims.count):
        claim = &claims.at[k]
        if claim.flag and owns_target(claim):
            (<PopulationData>turn.engine.data_at[claim.source]).mark_dead(claim.target)


cdef inline void count_additions_to_dead(Turn turn, Requests* additions) noexcept:
    cdef const Request* each
    cdef PyObject* owner
    cdef Py_ssize_t k
    for k in range(additions.count):
        each = &additions.at[k]
        owner = turn.engine.data_at[each.source]
        if not (each.continues or (<PopulationData>owner).is_stock):
            turn.engine.failures[<int>ADDITION_TO_DEAD] += (
                not (<PopulationData>owner).table.alive[each.target]
            )


cdef int apply_assignments(Turn turn, Requests* requests) except -1:
    """All that a turn assigned to one target applies, unless a lower lot has set any of it."""
    cdef Request* each
    cdef const Effect* effect
    cdef PyObject* owner
    cdef Py_ssize_t k, begin = 0, end
    cdef bint wins
    for k in range(requests.count):
        each = &requests.at[k]
        owner = turn.engine.data_at[each.source]
        each.amount.whole = lot(turn, (
            ~each.target if (<PopulationData>owner).is_cells
            else (<PopulationData>owner).table.ids[each.target]
        ), each)
    sort_by_lot(requests)
    while begin < requests.count:
        end, wins = begin, True
        while end < requests.count and requests.at[end].id == requests.at[begin].id and (
            requests.at[end].amount.whole == requests.at[begin].amount.whole
        ):
            effect = &turn.effects[requests.at[end].effects]
            wins &= find_key(&turn.keys, Key(<size_t>effect.theirs, requests.at[end].target)) < 0
            end += 1
        for k in range(begin, end if wins else begin):
            each = &requests.at[k]
            effect = &turn.effects[each.effects]
            number_key(&turn.keys, Key(<size_t>effect.theirs, each.target))
            store(effect.theirs, each.target, effect.amount)
            publish_row((<PopulationData>turn.engine.data_at[each.source]).table, each.target)
        begin = end
    clear_keys(&turn.keys)


cdef int by_target(const void* left, const void* right) noexcept nogil:
    cdef const Request* a = <const Request*>left
    cdef const Request* b = <const Request*>right
    if a.column != b.column:
        return -1 if <size_t>a.column < <size_t>b.column else 1
    return a.target - b.target if a.target != b.target else by_asker(left, right)


cdef inline int change_end(Turn turn, const Request* request, AgentRow holder, bint inward,
                           AgentRow other, int64_t id) except -1:
    if request.flag:
        turn.engine.links.remove_end(holder, inward, request.layer, id)
    else:
        turn.engine.links.add_end(holder, inward, LinkEnd(
            id, request.amount.real, max(other.row, 0), other.population, request.layer
        ))


cdef int apply_links(Turn turn, Requests* requests) except -1:
    cdef Request* request
    cdef AgentRow asker, target
    cdef int64_t id
    cdef Py_ssize_t k
    sort_requests(requests, by_asker)
    for k in range(requests.count):
        request = &requests.at[k]
        asker = AgentRow(turn.population.number, request.row)
        target = AgentRow(request.source, request.target)
        if asker.row >= 0:
            id = (<PopulationData>turn.engine.data_at[request.source]).table.ids[target.row]
            change_end(turn, request, asker, request.inward, target, id)
        if owns_target(request):
            change_end(turn, request, target, not request.inward, asker, request.id)


cdef inline bint add_unsorted(Turn turn, Requests* requests) noexcept:
    """A few additions to different places, as one turn makes, need no sorting or exact sum.

    False, with nothing changed, if two meet or a result is not an ordinary number.
    """
    cdef Number sums[<int>FEW]
    cdef const Request* each
    cdef Py_ssize_t k, earlier
    for k in range(requests.count):
        each = &requests.at[k]
        for earlier in range(k):
            if (requests.at[earlier].column == each.column
                    and requests.at[earlier].target == each.target):
                return False
        sums[k] = (<Number*>each.column.data)[each.target]
        if each.column.type != FLOAT:
            if add_overflows(sums[k].whole, each.amount.whole, &sums[k].whole):
                return False
        else:
            sums[k].real = sums[k].real + each.amount.real + 0.0  # an exact sum is never -0.0
            if not isfinite(sums[k].real):
                return False
    for k in range(requests.count):
        each = &requests.at[k]
        store(each.column, each.target, sums[k])
        publish_row((<PopulationData>turn.engine.data_at[each.source]).table, each.target)
    return True


cdef int apply_additions(Turn turn, Requests* requests) except -1:
    cdef ExactSum total
    cdef Request* first
    cdef Number value
    cdef Py_ssize_t k = 0
    if requests.count <= FEW and add_unsorted(turn, requests):
        return 0
    sort_requests(requests, by_target)
    while k < requests.count:
        first = &requests.at[k]
        value = (<Number*>first.column.data)[first.target]
        if first.column.type == FLOAT:
            exact_clear(&total)
            exact_add(&total, value.real)
        while (k < requests.count and requests.at[k].column == first.column
               and requests.at[k].target == first.target):
            if first.column.type == FLOAT:
                exact_add(&total, requests.at[k].amount.real)
            elif add_overflows(value.whole, requests.at[k].amount.whole, &value.whole):
                error = OverflowError("an addition took a column past 64 bits; use floats")
                if requests.at[k].row >= 0:
                    name_agent_in(turn, requests.at[k].row, error)
                raise error
            k += 1
        if first.column.type == FLOAT:
            value.real = exact_value(&total)
        store(first.column, first.target, value)
        publish_row((<PopulationData>turn.engine.data_at[first.source]).table, first.target)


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
    cdef PyObject* kind = kind_at(turn, parent)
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
    cdef Kind kind = <Kind>kind_at(turn, birth.row)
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
