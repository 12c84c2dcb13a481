"""Share out the places in cells that have a capacity: to movers, and then to the young.

A place that a parent gives up, by moving or by removing itself, can go to its own young at once. To
everybody else who acts together with it, that place opens in the next phase.
"""

from libc.stdint cimport int32_t

from swarmcore.model.engine cimport FAILED_BIRTH, FAILED_MOVE, LOST, NO_CLAIM, WON
from swarmcore.model.phase.claims cimport FAILED
from swarmcore.model.phase.key_index cimport Key, clear_keys, find_key, number_key
from swarmcore.model.phase.requests cimport (
    agree, by_asker, forward, lot, sort_by_lot, sort_requests,
)
from swarmcore.model.turn cimport (
    CLAIM, ENTER, REMOVE, SPAWN, Request, Requests, RequestType, owns_target,
)

from swarmcore.kernel.errors import IllegalActionError

# The `status` of a birth, as bits.
cdef enum:
    ANYWHERE = 1  # the parent has named no cell
    INHERITS = 2  # the young takes a place that its parent gives up, so none is held for it

# Facts about parents, as the first part of a Key whose second is the row.
cdef enum:
    ASKED_TO_MOVE
    DIES
    GAVE_ORIGIN
    GAVE_DESTINATION


cdef inline void record_outcome(Turn turn, int32_t row, bint won) noexcept:
    if not won or turn.population.outcome.data[row] == NO_CLAIM:
        turn.population.outcome.data[row] = WON if won else LOST


cdef int hold_places(Turn turn, RequestType type) except -1:
    cdef Requests* requests = &turn.requests[<int>type]
    cdef Request* claim
    cdef Py_ssize_t k
    for k in range(requests.count):
        requests.at[k].amount.whole = lot(turn, requests.at[k].target, &requests.at[k])
    if forward(turn, type):
        sort_by_lot(requests)
        for k in range(requests.count):
            claim = &requests.at[k]
            if claim.ok and owns_target(claim) and not claim.status & INHERITS:
                claim.ok = turn.population.index.hold(claim.target)
        agree(turn, type)


cdef void release_places(Turn turn, RequestType type) noexcept:
    cdef const Request* claim
    cdef Py_ssize_t k
    for k in range(turn.requests[<int>type].count):
        claim = &turn.requests[<int>type].at[k]
        if claim.ok and owns_target(claim) and not claim.status & INHERITS:
            turn.population.index.release(claim.target)


cdef int assign_places(Turn turn, bint asked=True) except -1:
    cdef Requests* moves = &turn.requests[<int>ENTER]
    cdef Requests* claims = &turn.requests[<int>CLAIM]
    cdef int32_t* wanted = <int32_t*>turn.population.index.cell.data
    cdef const int32_t* held = <int32_t*>turn.population.index.cell.seen
    cdef Request* claim
    cdef Py_ssize_t k
    for k in range(moves.count):
        claim = &moves.at[k]
        claim.target, claim.ok = wanted[claim.row], wanted[claim.row] != held[claim.row]
    hold_places(turn, ENTER)
    for k in range(moves.count):
        claim = &moves.at[k]
        if claim.row >= 0 and turn.requests[<int>SPAWN].count:
            number_key(&turn.keys, Key(ASKED_TO_MOVE, claim.row))
        if claim.row >= 0 and wanted[claim.row] != held[claim.row]:
            record_outcome(turn, claim.row, claim.ok)
            if not claim.ok:
                wanted[claim.row] = held[claim.row]
                turn.engine.failures[<int>FAILED_MOVE] += 1
    for k in range(claims.count):  # a claim fails with the move of the same turn
        claim = &claims.at[k]
        if claim.row >= 0 and turn.population.outcome.data[claim.row] == LOST:
            claim.status = FAILED
    place_young(turn, asked)
    release_places(turn, ENTER)


cdef int assign_places_in_turn(Turn turn) except -1:
    cdef char outcome = turn.population.outcome.data[turn.row]
    if turn.used.barred and turn.used.claimed:  # its prey may have made room
        (<int32_t*>turn.population.index.cell.data)[turn.row] = turn.used.barred - 1
        turn.arrive()
        turn.population.outcome.data[turn.row] = outcome
    if turn.requests[<int>SPAWN].count:
        if turn.used.moved:
            number_key(&turn.keys, Key(ASKED_TO_MOVE, turn.row))
        place_young(turn, not turn.used.claimed)


cdef inline bint holds(Turn turn, int fact, int32_t row) noexcept:
    return find_key(&turn.keys, Key(fact, row)) >= 0


cdef inline int32_t origin_of(Turn turn, int32_t row) noexcept:
    if turn.engine.in_turn and turn.used.origin:
        return turn.used.origin - 1
    return (<int32_t*>turn.population.index.cell.seen)[row]


cdef bint takes_origin(Turn turn, Request* birth) except -1:
    """Give a young the place that its parent has moved from, if there is one."""
    cdef int32_t origin = origin_of(turn, birth.row)
    if origin == (<int32_t*>turn.population.index.cell.data)[birth.row] or (
        holds(turn, GAVE_ORIGIN, birth.row)
    ):
        return False
    number_key(&turn.keys, Key(GAVE_ORIGIN, birth.row))
    birth.target, birth.peer = origin, -1
    if turn.engine.in_turn:  # that place counts as free already
        return turn.population.index.hold(origin)
    birth.status |= INHERITS
    return True


cdef int place_young(Turn turn, bint asked) except -1:
    """Keep only the births that have a place."""
    cdef Requests* births = &turn.requests[<int>SPAWN]
    cdef const int32_t* wanted = <int32_t*>turn.population.index.cell.data
    cdef Request* birth
    cdef Py_ssize_t k, kept = 0
    cdef bint needs_own_cell
    cdef list hopeless = []
    for k in range(turn.requests[<int>REMOVE].count if births.count else 0):
        number_key(&turn.keys, Key(DIES, turn.requests[<int>REMOVE].at[k].row))
    sort_requests(births, by_asker)
    for k in range(births.count):
        birth = &births.at[k]
        birth.ok, birth.status = True, ANYWHERE if birth.target < 0 else 0
        needs_own_cell = birth.target == -1 and turn.population.index.holds_one
        birth.target = wanted[birth.row] if birth.target < 0 else birth.target
        if birth.target != wanted[birth.row]:
            if birth.target == origin_of(turn, birth.row) and not turn.engine.in_turn:
                takes_origin(turn, birth)
        elif holds(turn, DIES, birth.row):
            if not holds(turn, GAVE_DESTINATION, birth.row):
                number_key(&turn.keys, Key(GAVE_DESTINATION, birth.row))
                birth.status |= INHERITS
        elif needs_own_cell and not (hopeless or holds(turn, ASKED_TO_MOVE, birth.row)):
            hopeless.append((birth.id, <unsigned char>turn.population.kind.data[birth.row]))
    refuse_births(turn, hopeless)
    hold_places(turn, SPAWN)
    for k in range(births.count):
        birth = &births.at[k]
        if not birth.ok and birth.row >= 0 and birth.status & ANYWHERE:
            birth.ok = takes_origin(turn, birth)
    release_places(turn, SPAWN)
    clear_keys(&turn.keys)
    for k in range(births.count):
        birth = &births.at[k]
        if birth.row >= 0:
            turn.engine.failures[<int>FAILED_BIRTH] += not birth.ok
            if asked:
                record_outcome(turn, birth.row, birth.ok)
        births.at[kept] = birth[0]
        kept += birth.ok and birth.row >= 0
    births.count = kept


cdef int refuse_births(Turn turn, list hopeless) except -1:
    for id, kind in turn.engine.transport.merged(hopeless)[:1]:
        error = IllegalActionError(
            "each cell holds one agent, so a young can never be born in its own; let it move or "
            "remove itself in the same turn, or give me.spawn(at=) another cell"
        )
        error.agent_id, error.time = id, turn.engine.clock.now
        error.agent_class = turn.engine.kinds[kind].title
        turn.engine.transport.raise_everywhere(error)
