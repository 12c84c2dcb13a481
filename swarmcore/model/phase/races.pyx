"""Find additions that rest on a value which another agent has changed in the same phase.

Only the rank that owns a target knows all its changes, so that rank looks. Of several races, the
one of the lowest id is reported.
"""

from libc.stdint cimport INT64_MAX, int64_t
from libc.stdlib cimport free

from swarmcore.kernel.buffer cimport grow
from swarmcore.model.engine cimport PopulationData
from swarmcore.model.phase.key_index cimport Key, clear_keys, find_key, number_key
from swarmcore.model.phase.requests cimport anywhere, by_asker, forward
from swarmcore.model.table cimport FLOAT, Column, Number, Values, load
from swarmcore.model.turn cimport ADD, CLAIM, Effect, Request, Requests, owns_target

cdef enum How:
    WRITES  # to its own row
    ADDS
    CLAIMS

ctypedef struct Changer:
    int64_t id
    How how

# Of all who change one value, the two lowest ids: one of them is not the reader.
ctypedef struct Changers:
    Changer first, second


cdef inline bint is_zero(const Values* column, Number amount) noexcept:
    return amount.real == 0 if column.type == FLOAT else amount.whole == 0


cdef bint note_own_writes(Turn turn) except -1:
    cdef Requests* additions = &turn.requests[<int>ADD]
    cdef Request* each
    cdef Py_ssize_t k
    cdef bint any_read = False
    if not forward(turn, ADD):
        return False
    for k in range(additions.count):
        each = &additions.at[k]
        each.flag &= not is_zero(each.column, each.amount)
        any_read |= each.flag
        if each.flag and each.source == turn.population.number and each.column.seen != NULL:
            each.status = (
                load(each.column.data, 8, each.target).whole
                != load(each.column.seen, 8, each.target).whole
            )
    return anywhere(turn, any_read)


cdef void note(Turn turn, Changers* changers, const Values* column, int64_t row,
               Changer changer) noexcept:
    cdef Py_ssize_t number = find_key(&turn.keys, Key(<size_t>column, row))
    if number < 0:
        return
    changers += number
    if changer.id < changers.first.id:
        changers.first, changers.second = changer, changers.first
    elif changers.first.id < changer.id < changers.second.id:
        changers.second = changer


cdef void note_changes(Turn turn, Changers* changers) noexcept:
    cdef const Request* each
    cdef const Effect* effect
    cdef Py_ssize_t k, j
    for k in range(turn.requests[<int>ADD].count):
        each = &turn.requests[<int>ADD].at[k]
        if not is_zero(each.column, each.amount):
            note(turn, changers, each.column, each.target, Changer(each.id, ADDS))
    for k in range(turn.requests[<int>CLAIM].count):
        each = &turn.requests[<int>CLAIM].at[k]
        for j in range(each.n_effects if each.ok else 0):
            effect = &turn.effects[each.effects + j]
            if effect.mine != NULL and not is_zero(effect.mine, effect.amount):
                note(turn, changers, effect.mine, each.row, Changer(each.id, CLAIMS))
            if effect.theirs != NULL and owns_target(each) and not (
                is_zero(effect.theirs, effect.amount)
            ):
                note(turn, changers, effect.theirs, each.target, Changer(each.id, CLAIMS))
    for k in range(turn.requests[<int>ADD].count):
        each = &turn.requests[<int>ADD].at[k]
        if each.status:
            note(turn, changers, each.column, each.target,
                 Changer(turn.table.ids[each.target], WRITES))


cdef list first_race(Turn turn):
    """A list of at most one."""
    cdef Requests* additions = &turn.requests[<int>ADD]
    cdef Changers* changers = NULL
    cdef Changers* both
    cdef Changer nobody = Changer(INT64_MAX, ADDS), other = nobody, rival = nobody
    cdef const Request* each
    cdef const Request* first = NULL
    cdef Py_ssize_t k, room = 0
    try:
        for k in range(additions.count):
            if additions.at[k].flag:
                number_key(&turn.keys, Key(<size_t>additions.at[k].column, additions.at[k].target))
        grow(&changers, &room, turn.keys.count, sizeof(Changers))
        for k in range(turn.keys.count):
            changers[k] = Changers(nobody, nobody)
        note_changes(turn, changers)
        for k in range(additions.count):
            each = &additions.at[k]
            if each.flag and (first == NULL or by_asker(each, first) < 0):
                both = changers + find_key(&turn.keys, Key(<size_t>each.column, each.target))
                other = both.second if both.first.id == each.id else both.first
                if other.id != INT64_MAX:
                    first, rival = each, other
    finally:
        free(changers)
        clear_keys(&turn.keys)
    return [] if first == NULL else [described(turn, first, rival)]


cdef tuple described(Turn turn, const Request* addition, Changer rival):
    cdef PopulationData owner = <PopulationData>turn.engine.data_at[addition.source]
    cdef Column column
    for column in owner.fields.values():
        if &column.values == addition.column:
            break
    if owner.is_stock:
        target = f"cell {addition.target}" if owner.is_cells else f"the stock {owner.name!r}"
    else:
        target = f"agent {owner.table.ids[addition.target]}"
    how = ("writes", "adds", "claims")[<int>rival.how]
    return addition.id, addition.number, column.name, target, rival.id, how


cdef int check_races(Turn turn) except -1:
    races = turn.engine.transport.merged(first_race(turn))
    if races:
        from swarmcore.model.phase.race_report import race_error

        reader, _, *race = min(races)
        error = race_error(turn.engine, turn.population, reader, *race)
        turn.engine.transport.raise_everywhere(error)
