"""Settle claims by lot: on places in cells that have a capacity, on other agents, and on stocks."""

from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint64_t

from swarmcore.kernel.platform cimport add_overflows, sub_overflows
from swarmcore.model.engine cimport LOST, NO_CLAIM, WON, PopulationData
from swarmcore.model.phase.requests cimport agree, anywhere, by_asker, forward, lot, sort_requests
from swarmcore.model.table cimport BOOL, FLOAT, INT, Number, Values, publish_row, store
from swarmcore.model.turn cimport CLAIM, ENTER, SPAWN, Effect, Request, RequestType, owns_target


cdef int by_lot(const void* left, const void* right) noexcept nogil:
    cdef const Request* a = <const Request*>left
    cdef const Request* b = <const Request*>right
    if a.amount.whole != b.amount.whole:
        return -1 if <uint64_t>a.amount.whole < <uint64_t>b.amount.whole else 1
    return by_asker(left, right)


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
        sort_requests(requests, by_lot)
        for k in range(requests.count):
            claim = &requests.at[k]
            if claim.ok and owns_target(claim):
                claim.ok = turn.population.index.hold(claim.target)
        agree(turn, type)


cdef int assign_places(Turn turn, bint asked=True) except -1:
    """Share out the places that were free when the phase began: to movers, then to births."""
    cdef Requests* moves = &turn.requests[<int>ENTER]
    cdef Requests* births = &turn.requests[<int>SPAWN]
    cdef int32_t* wanted = <int32_t*>turn.population.index.cell.data
    cdef const int32_t* held = <int32_t*>turn.population.index.cell.seen
    cdef Request* claim
    cdef Py_ssize_t k, kept = 0
    for k in range(moves.count):
        claim = &moves.at[k]
        claim.target, claim.ok = wanted[claim.row], wanted[claim.row] != held[claim.row]
    hold_places(turn, ENTER)
    for k in range(moves.count):
        claim = &moves.at[k]
        if claim.row >= 0 and wanted[claim.row] != held[claim.row]:
            record_outcome(turn, claim.row, claim.ok)
            if not claim.ok:
                wanted[claim.row] = held[claim.row]
    for k in range(births.count):
        claim = &births.at[k]
        claim.target, claim.ok = wanted[claim.row] if claim.target < 0 else claim.target, True
    hold_places(turn, SPAWN)
    for k in range(births.count):
        claim = &births.at[k]
        if claim.ok and owns_target(claim):
            turn.population.index.release(claim.target)
        if asked and claim.row >= 0:
            record_outcome(turn, claim.row, claim.ok)
        births.at[kept] = claim[0]
        kept += claim.ok and claim.row >= 0
    births.count = kept
    for k in range(moves.count):
        if moves.at[k].ok and owns_target(&moves.at[k]):
            turn.population.index.release(moves.at[k].target)


cdef inline bint shift(
    Values* column, int32_t row, Number amount, bint loses, bint apply
) noexcept:
    """Whether a value can change by `amount`: not to below zero, nor out of its type."""
    cdef Number value
    cdef bint falls, fits
    if column.type == FLOAT:
        amount.real = -amount.real if loses else amount.real
        value.real = (<double*>column.data)[row] + amount.real
        fits = amount.real >= 0 or value.real >= 0
    else:
        value.whole = (<int64_t*>column.data)[row] if column.type == INT else column.data[row]
        falls = amount.whole > 0 if loses else amount.whole < 0
        if loses:
            fits = not sub_overflows(value.whole, amount.whole, &value.whole)
        else:
            fits = not add_overflows(value.whole, amount.whole, &value.whole)
        fits = fits and not (falls and value.whole < 0)
        fits = fits and not (column.type == BOOL and value.whole > 1)
    if apply:
        store(column, row, value)
    return fits


cdef bint is_affordable(Turn turn, const Request* claim) noexcept:
    """Whether the claimant and the target, if on this rank, can afford a claim."""
    cdef const Effect* effect
    cdef int k
    if claim.inward:
        return False
    for k in range(claim.n_effects):
        effect = &turn.effects[claim.effects + k]
        if effect.mine != NULL and not shift(effect.mine, claim.row, effect.amount, False, False):
            return False
        if effect.theirs != NULL and owns_target(claim) and not shift(
            effect.theirs, claim.target, effect.amount, True, False
        ):
            return False
    return True


cdef inline void grant(Turn turn, const Request* claim) noexcept:
    """Apply a claim's effects. Its target may be a ghost, whose owner changes the real row too."""
    cdef const Effect* effect
    cdef int k
    for k in range(claim.n_effects):
        effect = &turn.effects[claim.effects + k]
        if effect.mine != NULL:
            shift(effect.mine, claim.row, effect.amount, False, True)
        if effect.theirs != NULL:
            shift(effect.theirs, claim.target, effect.amount, True, True)
    if claim.row >= 0:
        turn.population.outcome.data[claim.row] = WON
        publish_row(turn.table, claim.row)
    publish_row((<PopulationData>turn.engine.data_at[claim.source]).table, claim.target)


cdef inline Request** best_at(PopulationData population, int32_t row) except NULL:
    if population.best == NULL:
        population.best = &population.table.add_column("_best", INT, 0, "scratch", False).values
    return <Request**>population.best.data + row


cdef inline int own_ends(Turn turn, const Request* claim, Request*** ends) except -1:
    """Find the `best` entries of a claim's agents on this rank, and return how many."""
    if claim.row >= 0:
        ends[0] = best_at(turn.population, claim.row)
    if owns_target(claim):
        ends[claim.row >= 0] = best_at(
            <PopulationData>turn.engine.data_at[claim.source], claim.target
        )
    return 1 + (claim.peer < 0)


cdef inline bint is_on_stock(Turn turn, const Request* claim) noexcept:
    return (<PopulationData>turn.engine.data_at[claim.source]).is_stock


cdef int settle_claims(Turn turn, Requests* requests) except -1:
    """Claims between agents must hold the lowest lot at both ends; stocks then serve by lot."""
    cdef Request* claim
    cdef Py_ssize_t k, on_stocks = 0
    cdef PyObject* target
    if requests.count == 1 and not anywhere(turn, False):
        return serve_alone(turn, requests.at)
    for k in range(requests.count):
        claim = &requests.at[k]
        target = turn.engine.data_at[claim.source]
        claim.amount.whole = lot(turn, (
            claim.target if (<PopulationData>target).is_cells
            else (<PopulationData>target).table.ids[claim.target]
        ), claim)
        # A claim fails if the same turn's move into a cell has lost.
        claim.inward = claim.row >= 0 and turn.population.outcome.data[claim.row] == LOST
        if claim.row >= 0:
            turn.population.outcome.data[claim.row] = LOST
        on_stocks += (<PopulationData>target).is_stock
        # A claim that cannot be met must not block one that can.
        claim.ok = not (<PopulationData>target).is_stock and is_affordable(turn, claim)
    if anywhere(turn, on_stocks < requests.count):
        serve_agents(turn, requests)
    if anywhere(turn, on_stocks > 0):
        serve_stocks(turn, requests)


cdef inline int serve_alone(Turn turn, Request* claim) noexcept:
    """A claim with no rival, as each is when agents act in turn, needs no lot."""
    claim.inward = turn.population.outcome.data[claim.row] == LOST
    turn.population.outcome.data[claim.row] = LOST
    claim.ok = is_affordable(turn, claim)
    claim.flag &= claim.ok
    if claim.ok:
        grant(turn, claim)
    return 0


cdef int serve_agents(Turn turn, Requests* requests) except -1:
    cdef Request* claim
    cdef Request** ends[2]
    cdef Py_ssize_t k
    cdef int end
    agree(turn, CLAIM)
    for k in range(requests.count):
        claim = &requests.at[k]
        for end in range(own_ends(turn, claim, ends) if claim.ok else 0):
            if ends[end][0] == NULL or by_lot(claim, ends[end][0]) < 0:
                ends[end][0] = claim
    for k in range(requests.count):
        claim = &requests.at[k]
        for end in range(own_ends(turn, claim, ends) if claim.ok else 0):
            if ends[end][0] == claim:
                ends[end][0] = NULL
            else:
                claim.ok = False
    agree(turn, CLAIM)
    for k in range(requests.count):
        claim = &requests.at[k]
        claim.flag &= claim.ok
        if claim.ok:
            grant(turn, claim)


cdef int serve_stocks(Turn turn, Requests* requests) except -1:
    cdef Request* claim
    cdef Py_ssize_t k
    sort_requests(requests, by_lot)
    for k in range(requests.count):
        claim = &requests.at[k]
        if is_on_stock(turn, claim):
            claim.ok = owns_target(claim) or is_affordable(turn, claim)
    agree(turn, CLAIM)
    for k in range(requests.count):
        claim = &requests.at[k]
        if claim.ok and is_on_stock(turn, claim) and owns_target(claim):
            claim.ok = is_affordable(turn, claim)
            if claim.ok:
                grant(turn, claim)
    agree(turn, CLAIM)
    for k in range(requests.count):
        claim = &requests.at[k]
        if claim.ok and is_on_stock(turn, claim) and not owns_target(claim):
            grant(turn, claim)
