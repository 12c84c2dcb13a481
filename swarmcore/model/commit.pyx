"""Apply the requests of a phase: places, additions, claims, messages, links, births, deaths.

Requests arrive in whatever order threads and rows produced them. Each step here either sorts them
by ids and lots, or is one whose result no order can change.

A request that crosses a border is on both ranks. Each tests and changes the end that it owns, and
after each test they agree on whether the request is still `ok`.
"""

from cpython.object cimport PyObject
from libc.math cimport isfinite
from libc.stdint cimport INT32_MAX, int64_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from swarmcore.kernel.buffer cimport reserve
from swarmcore.kernel.exact cimport ExactSum, exact_add, exact_clear, exact_value
from swarmcore.kernel.random cimport mix
from swarmcore.model.bonds cimport Agent, Bond
from swarmcore.model.engine cimport LOST, NO_CLAIM, PYTHON, WON, Cohort, Kind
from swarmcore.model.mail cimport Message, deliver
from swarmcore.model.table cimport (
    BOOL, FLOAT, INT, Column, Number, Values, copy_value, publish_row, store,
)
from swarmcore.model.turn cimport (
    ADD, CLAIM, ENTER, LINK, REMOVE, REQUEST_TYPES, SEND, SPAWN, Effect, Request, Requests,
    RequestType, lands_here,
)

from swarmcore.kernel.errors import IllegalActionError
from swarmcore.model.heredity import young_of

cdef extern from *:
    bint add_overflows "__builtin_add_overflow" (int64_t a, int64_t b, int64_t* sum) nogil
    bint sub_overflows "__builtin_sub_overflow" (int64_t a, int64_t b, int64_t* rest) nogil

cdef enum:
    FEW = 8

ctypedef int (*Order)(const void*, const void*) noexcept nogil


cdef int blame(Turn turn, int32_t row, object error) except -1:
    """Say on an exception which agent it came from, and when."""
    cdef Kind kind = <Kind>turn.engine.kind_at[<unsigned char>turn.cohort.kind.data[row]]
    who, name, now = turn.table.ids[row], kind.cls.__name__, turn.engine.clock.now
    turn.engine.blamed = who
    if not isinstance(error, IllegalActionError):
        error.add_note(f"raised by agent {who} ({name}) at time {now}")
    elif error.agent_id is None:
        error.agent_id, error.agent_class, error.time = who, name, now


cdef int absorb(Turn turn, Turn other) except -1:
    """Move another worker's requests to this one. Only this one can have payloads."""
    cdef Requests* mine
    cdef Requests* theirs
    cdef Py_ssize_t k, effects = turn.n_effects + other.n_effects
    cdef int type
    if effects >= INT32_MAX or not reserve(
        <void**>&turn.effects, &turn.effects_room, effects, sizeof(Effect)
    ):
        raise MemoryError
    for type in range(<int>REQUEST_TYPES):
        mine, theirs = &turn.requests[type], &other.requests[type]
        if not reserve(<void**>&mine.at, &mine.room, mine.count + theirs.count, sizeof(Request)):
            raise MemoryError
        for k in range(theirs.count):
            mine.at[mine.count] = theirs.at[k]
            mine.at[mine.count].effects += turn.n_effects
            mine.count += 1
    if other.n_effects:
        memcpy(turn.effects + turn.n_effects, other.effects, other.n_effects * sizeof(Effect))
    turn.n_effects = effects
    turn.pending += other.pending
    other.clear()


cdef inline bint forward(Turn turn, RequestType type) except -1:
    """Copy requests to the owners of their targets. Returns whether any rank has some."""
    if turn.engine.spread:
        return turn.engine.border.forward(turn, type)
    return turn.requests[<int>type].count > 0


cdef inline int agree(Turn turn, RequestType type) except -1:
    if turn.engine.spread:
        turn.engine.border.agree(turn, type)


cdef int commit(Turn turn) except -1:
    cdef Py_ssize_t k
    if forward(turn, ADD):
        apply_additions(turn, &turn.requests[<int>ADD])
    if forward(turn, CLAIM):
        apply_claims(turn, &turn.requests[<int>CLAIM])
    if forward(turn, SEND):
        apply_messages(turn, &turn.requests[<int>SEND])
    if forward(turn, LINK):
        apply_links(turn, &turn.requests[<int>LINK])
    if turn.requests[<int>SPAWN].count or turn.engine.spread:
        apply_births(turn, &turn.requests[<int>SPAWN])
    cdef Requests* requests = &turn.requests[<int>CLAIM]
    for k in range(requests.count if turn.cohort.habitat.carries else 0):
        if requests.at[k].row >= 0:
            turn.cohort.habitat.moved(requests.at[k].row)  # what it has picked up comes to it
    for k in range(requests.count):
        if requests.at[k].flag and lands_here(&requests.at[k]):
            (<Cohort>turn.engine.cohort_at[requests.at[k].source]).bury(requests.at[k].target)
    requests = &turn.requests[<int>REMOVE]
    for k in range(requests.count):
        turn.cohort.bury(requests.at[k].row)
    if turn.engine.spread:
        turn.engine.border.committed(turn)
    turn.clear()


cdef inline void arrange(Requests* requests, Order order) noexcept:
    cdef Py_ssize_t k
    for k in range(1, requests.count):
        if order(&requests.at[k - 1], &requests.at[k]) > 0:
            qsort(requests.at, requests.count, sizeof(Request), order)
            return


cdef int by_asker(const void* left, const void* right) noexcept nogil:
    cdef const Request* a = <const Request*>left
    cdef const Request* b = <const Request*>right
    if a.id != b.id:
        return -1 if a.id < b.id else 1
    return a.number - b.number


cdef int by_target(const void* left, const void* right) noexcept nogil:
    cdef const Request* a = <const Request*>left
    cdef const Request* b = <const Request*>right
    if a.column != b.column:
        return -1 if <size_t>a.column < <size_t>b.column else 1
    return a.target - b.target if a.target != b.target else by_asker(left, right)


cdef int by_lot(const void* left, const void* right) noexcept nogil:
    cdef const Request* a = <const Request*>left
    cdef const Request* b = <const Request*>right
    if a.amount.whole != b.amount.whole:
        return -1 if <uint64_t>a.amount.whole < <uint64_t>b.amount.whole else 1
    return by_asker(left, right)


cdef inline uint64_t lot(Turn turn, int64_t target, const Request* claim) noexcept:
    return mix(mix(mix(turn.engine.seed, turn.engine.phases), target), claim.id)


cdef inline void tell(Turn turn, int32_t row, bint won) noexcept:
    if not won or turn.cohort.outcome.data[row] == NO_CLAIM:
        turn.cohort.outcome.data[row] = WON if won else LOST


cdef int hold_places(Turn turn, RequestType type) except -1:
    cdef Requests* requests = &turn.requests[<int>type]
    cdef Request* claim
    cdef Py_ssize_t k
    for k in range(requests.count):
        requests.at[k].amount.whole = lot(turn, requests.at[k].target, &requests.at[k])
    if forward(turn, type):
        arrange(requests, by_lot)
        for k in range(requests.count):
            claim = &requests.at[k]
            if claim.ok and lands_here(claim):
                claim.ok = turn.cohort.habitat.hold(claim.target)
        agree(turn, type)


cdef int admit(Turn turn, bint asked=True) except -1:
    """Share out the places that were free when the phase began: to movers, then to births."""
    cdef Requests* moves = &turn.requests[<int>ENTER]
    cdef Requests* births = &turn.requests[<int>SPAWN]
    cdef int32_t* wanted = <int32_t*>turn.cohort.habitat.cell.data
    cdef const int32_t* held = <int32_t*>turn.cohort.habitat.cell.seen
    cdef Request* claim
    cdef Py_ssize_t k, kept = 0
    for k in range(moves.count):
        claim = &moves.at[k]
        claim.target, claim.ok = wanted[claim.row], wanted[claim.row] != held[claim.row]
    hold_places(turn, ENTER)
    for k in range(moves.count):
        claim = &moves.at[k]
        if claim.row >= 0 and wanted[claim.row] != held[claim.row]:
            tell(turn, claim.row, claim.ok)
            if not claim.ok:
                wanted[claim.row] = held[claim.row]
    for k in range(births.count):
        claim = &births.at[k]
        claim.target, claim.ok = wanted[claim.row] if claim.target < 0 else claim.target, True
    hold_places(turn, SPAWN)
    for k in range(births.count):
        claim = &births.at[k]
        if claim.ok and lands_here(claim):
            turn.cohort.habitat.release(claim.target)
        if asked and claim.row >= 0:
            tell(turn, claim.row, claim.ok)
        births.at[kept] = claim[0]
        kept += claim.ok and claim.row >= 0
    births.count = kept
    for k in range(moves.count):
        if moves.at[k].ok and lands_here(&moves.at[k]):
            turn.cohort.habitat.release(moves.at[k].target)


cdef inline int change_end(Turn turn, const Request* request, Agent holder, bint inward,
                           Agent other, int64_t id) except -1:
    if request.flag:
        turn.engine.bonds.let_go(holder, inward, request.layer, id)
    else:
        turn.engine.bonds.hold(holder, inward, Bond(
            id, request.amount.real, max(other.row, 0), other.cohort, request.layer
        ))


cdef int apply_links(Turn turn, Requests* requests) except -1:
    cdef Request* request
    cdef Agent asker, target
    cdef Py_ssize_t k
    arrange(requests, by_asker)
    for k in range(requests.count):
        request = &requests.at[k]
        asker = Agent(turn.cohort.number, request.row)
        target = Agent(request.source, request.target)
        if asker.row >= 0:
            change_end(turn, request, asker, request.inward, target,
                       (<Cohort>turn.engine.cohort_at[target.cohort]).table.ids[target.row])
        if lands_here(request):
            change_end(turn, request, target, not request.inward, asker, request.id)


cdef inline bint add_apart(Turn turn, Requests* requests) noexcept:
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
        publish_row((<Cohort>turn.engine.cohort_at[each.source]).table, each.target)
    return True


cdef int apply_additions(Turn turn, Requests* requests) except -1:
    cdef ExactSum total
    cdef Request* first
    cdef Number value
    cdef Py_ssize_t k = 0
    if requests.count <= FEW and add_apart(turn, requests):
        return 0
    arrange(requests, by_target)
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
                    blame(turn, requests.at[k].row, error)
                raise error
            k += 1
        if first.column.type == FLOAT:
            value.real = exact_value(&total)
        store(first.column, first.target, value)
        publish_row((<Cohort>turn.engine.cohort_at[first.source]).table, first.target)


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


cdef bint bears(Turn turn, const Request* claim) noexcept:
    """Whether the ends that are here can bear every effect of a claim."""
    cdef const Effect* effect
    cdef int k
    if claim.inward:
        return False
    for k in range(claim.n_effects):
        effect = &turn.effects[claim.effects + k]
        if effect.mine != NULL and not shift(effect.mine, claim.row, effect.amount, False, False):
            return False
        if effect.theirs != NULL and lands_here(claim) and not shift(
            effect.theirs, claim.target, effect.amount, True, False
        ):
            return False
    return True


cdef inline void grant(Turn turn, const Request* claim) noexcept:
    """A copy from another rank has no effects on who asks. A ghost may take its own."""
    cdef const Effect* effect
    cdef int k
    for k in range(claim.n_effects):
        effect = &turn.effects[claim.effects + k]
        if effect.mine != NULL:
            shift(effect.mine, claim.row, effect.amount, False, True)
        if effect.theirs != NULL:
            shift(effect.theirs, claim.target, effect.amount, True, True)
    if claim.row >= 0:
        turn.cohort.outcome.data[claim.row] = WON
        publish_row(turn.table, claim.row)
    publish_row((<Cohort>turn.engine.cohort_at[claim.source]).table, claim.target)


cdef inline Request** best_at(Cohort cohort, int32_t row) except NULL:
    if cohort.best == NULL:
        cohort.best = &cohort.table.add_column("_best", INT, 0, "scratch", False).values
    return <Request**>cohort.best.data + row


cdef inline int own_ends(Turn turn, const Request* claim, Request*** ends) except -1:
    """Where the best claim is noted for each of its agents that is here. Returns how many."""
    if claim.row >= 0:
        ends[0] = best_at(turn.cohort, claim.row)
    if lands_here(claim):
        ends[claim.row >= 0] = best_at(<Cohort>turn.engine.cohort_at[claim.source], claim.target)
    return 1 + (claim.peer < 0)


cdef inline bint is_on_stock(Turn turn, const Request* claim) noexcept:
    return (<Cohort>turn.engine.cohort_at[claim.source]).is_stock


cdef int apply_claims(Turn turn, Requests* requests) except -1:
    """Claims between agents must hold the lowest lot at both ends; stocks then serve by lot."""
    cdef Request* claim
    cdef Py_ssize_t k, on_stocks = 0
    cdef PyObject* target
    if requests.count == 1 and not turn.engine.spread:
        return serve_alone(turn, requests.at)
    for k in range(requests.count):
        claim = &requests.at[k]
        target = turn.engine.cohort_at[claim.source]
        claim.amount.whole = lot(turn, (
            claim.target if (<Cohort>target).is_ground else (<Cohort>target).table.ids[claim.target]
        ), claim)
        # One that was refused a place fails.
        claim.inward = claim.row >= 0 and turn.cohort.outcome.data[claim.row] == LOST
        if claim.row >= 0:
            turn.cohort.outcome.data[claim.row] = LOST
        on_stocks += (<Cohort>target).is_stock
        # A claim that cannot be met must not block one that can.
        claim.ok = not (<Cohort>target).is_stock and bears(turn, claim)
    if on_stocks < requests.count or turn.engine.spread:
        serve_agents(turn, requests)
    if on_stocks or turn.engine.spread:
        serve_stocks(turn, requests)


cdef inline int serve_alone(Turn turn, Request* claim) noexcept:
    """A claim with no rival, as each is when agents act in turn, needs no lot."""
    claim.inward = turn.cohort.outcome.data[claim.row] == LOST
    turn.cohort.outcome.data[claim.row] = LOST
    claim.ok = bears(turn, claim)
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
    arrange(requests, by_lot)
    for k in range(requests.count):
        claim = &requests.at[k]
        if is_on_stock(turn, claim):
            claim.ok = lands_here(claim) or bears(turn, claim)
    agree(turn, CLAIM)
    for k in range(requests.count):
        claim = &requests.at[k]
        if claim.ok and is_on_stock(turn, claim) and lands_here(claim):
            claim.ok = bears(turn, claim)
            if claim.ok:
                grant(turn, claim)
    agree(turn, CLAIM)
    for k in range(requests.count if turn.engine.spread else 0):
        claim = &requests.at[k]
        if claim.ok and is_on_stock(turn, claim) and not lands_here(claim):
            grant(turn, claim)


cdef int apply_messages(Turn turn, Requests* requests) except -1:
    cdef Cohort cohort
    cdef Message message
    cdef int64_t id
    cdef Request* request
    cdef Py_ssize_t k
    arrange(requests, by_asker)
    for k in range(requests.count):
        request = &requests.at[k]
        cohort = <Cohort>turn.engine.cohort_at[request.source]
        id = cohort.table.ids[request.target]
        if mix(lot(turn, id, request), request.number) >> 11 < turn.cohort.message_loss * 2.0**53:
            continue
        message = (
            Message(request.id, request.amount.real) if request.payload < 0
            else <Message?>turn.payloads[request.payload]
        )
        if turn.cohort.message_delay:
            due = <object>turn.engine.clock.tick + turn.cohort.message_delay
            turn.cohort.flying.append((due, cohort.number, id, message))
        else:
            deliver(cohort, request.target, message)


cdef int apply_births(Turn turn, Requests* requests) except -1:
    cdef Request* birth
    cdef Effect* effect
    cdef Py_ssize_t k
    cdef int32_t young, first
    cdef int j
    arrange(requests, by_asker)
    first = <int32_t>turn.table.append(requests.count, turn.engine.next_id)
    if turn.engine.spread:
        for k, id in enumerate(turn.engine.border.number_young(turn)):
            turn.table.ids[first + k] = id
    else:
        turn.engine.next_id += requests.count
    for k in range(requests.count):
        birth, young = &requests.at[k], first + <int32_t>k
        for j in range(birth.n_effects):
            effect = &turn.effects[birth.effects + j]
            store(effect.mine, young, effect.amount)
        if birth.payload >= 0 or birth.flag or not starts_empty(turn, birth.row):
            try:
                bequeath(turn, birth, young)
            except Exception as error:
                blame(turn, birth.row, error)
                raise
        settle_young(turn, birth.row, young, birth.target)


cdef bint starts_empty(Turn turn, int32_t parent) noexcept:
    """Whether a young that inherits nothing needs nothing done for its memory."""
    cdef PyObject* kind = turn.engine.kind_at[<unsigned char>turn.cohort.kind.data[parent]]
    return (<Kind>kind).form != PYTHON or (
        (<Kind>kind).is_plain and (<Kind>kind).store.starts_empty()
    )


cdef int settle_young(Turn turn, int32_t parent, int32_t young, int32_t cell) except -1:
    """Once its columns are set. A cell of -1 is the parent's place."""
    turn.cohort.kind.data[young] = turn.cohort.kind.data[parent]
    if turn.cohort.wake != NULL:
        (<int64_t*>turn.cohort.wake.data)[young] = turn.engine.clock.tick
        (<int64_t*>turn.cohort.woke.data)[young] = turn.engine.clock.tick
    turn.cohort.habitat.inherit(parent, young, cell)
    turn.cohort.enter(young)


cdef int bequeath(Turn turn, const Request* birth, int32_t young) except -1:
    """Give the young its private memory."""
    cdef Kind kind = <Kind>turn.engine.kind_at[<unsigned char>turn.cohort.kind.data[birth.row]]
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
