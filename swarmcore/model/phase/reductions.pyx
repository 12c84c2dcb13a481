"""Reductions and filters over neighbours.

Hits come in a fixed order, so plain sums in that order are the same on every run.
"""

from libc.math cimport INFINITY, NAN, isnan
from libc.string cimport memcpy

from swarmcore.kernel.buffer cimport checked, reserve
from swarmcore.model.table cimport FLOAT
from swarmcore.model.turn cimport OK

from swarmcore.kernel.errors import IllegalActionError, InputError, unknown

COMPARISONS = {"==": EQUAL, "!=": UNEQUAL, "<": BELOW, "<=": AT_MOST, ">": ABOVE, ">=": AT_LEAST}


cdef int visible_column(Turn turn, object name) except -1:
    number = turn.engine.column_numbers.get(name)
    if number is None:
        raise IllegalActionError(
            f"{unknown('visible column', name, turn.engine.column_numbers)}. "
            "A world shows a column to neighbours by declaring it with sc.visible()"
        )
    return number


cdef Comparison read_comparison(object test) except *:
    if test not in COMPARISONS:
        raise InputError(unknown("comparison", test, COMPARISONS))
    return COMPARISONS[test]


cdef Status hidden(Turn turn) noexcept nogil:
    return turn.refuse(
        "some of these do not show that column; ask for the kind that does, or for perceived cells"
    )


cdef Status reduce(Turn turn, Near near, int column, Reduction how, double* out) noexcept nogil:
    cdef const Hit* hits = turn.hits.at + near.begin
    cdef const Values* values = NULL
    cdef const double* reals
    cdef double total = 0, value
    cdef Py_ssize_t k
    out[0] = NAN
    if how == MIN or how == MAX:
        total = INFINITY if how == MIN else -INFINITY
        for k in range(near.count):
            if not value_of(turn, &hits[k], column, &value):
                return hidden(turn)
            if value != value or (value < total if how == MIN else value > total):
                total = value
        out[0] = total
        return OK
    cdef bint placed = near.count and not isnan(hits[0].d2)
    if placed and column > ID and turn.population.n_same_space == 1:
        if hits[0].source == turn.population.number:
            values = turn.population.visible[column]
    if column == DX and placed:
        for k in range(near.count):
            total += hits[k].dx
    elif column == DY and placed:
        for k in range(near.count):
            total += hits[k].dy
    elif values != NULL and values.type == FLOAT:
        reals = <const double*>values.seen
        for k in range(near.count):
            total += reals[hits[k].row]
    else:
        for k in range(near.count):
            if not value_of(turn, &hits[k], column, &value):
                return hidden(turn)
            total += value
    out[0] = total if how == SUM else total / near.count
    return OK


cdef inline bint open_result(Turn turn, Near near, Near* found) noexcept nogil:
    found.begin, found.count = turn.hits.count, 0
    return reserve(
        <void**>&turn.hits.at, &turn.hits.room, turn.hits.count + near.count, sizeof(Hit)
    )


cdef Status within(Turn turn, Near near, double radius, Near* found) noexcept nogil:
    cdef Py_ssize_t k
    if not open_result(turn, near, found):
        return turn.refuse(NULL)
    if not radius >= 0:
        return turn.refuse("a radius cannot be {0}; give a number from 0 up", radius)
    for k in range(near.begin, near.begin + near.count):
        if turn.hits.at[checked(k, found.begin)].d2 <= radius * radius:
            turn.hits.at[found.begin + found.count] = turn.hits.at[k]
            found.count += 1
    turn.hits.count += found.count
    return OK


cdef inline bint passes(double left, Comparison test, double right) noexcept nogil:
    if test == EQUAL:
        return left == right
    if test == UNEQUAL:
        return left != right
    if test == BELOW:
        return left < right
    if test == AT_MOST:
        return left <= right
    return left > right if test == ABOVE else left >= right


cdef Status where(Turn turn, Near near, int column, Comparison test, double value,
                  Near* found) noexcept nogil:
    cdef Py_ssize_t k
    cdef double theirs
    if not open_result(turn, near, found):
        return turn.refuse(NULL)
    for k in range(near.begin, near.begin + near.count):
        if not value_of(turn, &turn.hits.at[checked(k, found.begin)], column, &theirs):
            found.count = 0
            return hidden(turn)
        turn.hits.at[found.begin + found.count] = turn.hits.at[k]
        found.count += passes(theirs, test, value)
    turn.hits.count += found.count
    return OK


cdef Status duplicate(Turn turn, Near near, Near* found) noexcept nogil:
    if not open_result(turn, near, found):
        return turn.refuse(NULL)
    if near.count:
        memcpy(turn.hits.at + found.begin, turn.hits.at + near.begin, near.count * sizeof(Hit))
    found.count = near.count
    turn.hits.count += near.count
    return OK


cdef Py_ssize_t nearest(Turn turn, Near near) noexcept nogil:
    cdef const Hit* hits = turn.hits.at + near.begin
    cdef Py_ssize_t k, best = 0
    for k in range(1, near.count):
        if hits[k].d2 == hits[best].d2:
            if id_of(turn, &hits[k]) < id_of(turn, &hits[best]):
                best = k
        elif hits[k].d2 < hits[best].d2:
            best = k
    return best if near.count else -1
