"""Reductions and filters over neighbours.

Hits come in a fixed order, so plain sums in that order are the same on every run.
Integers never pass through doubles, which would take 2**53 + 1 for 2**53.
"""

from libc.math cimport INFINITY, NAN, isnan, ldexp
from libc.stdint cimport INT64_MAX, INT64_MIN, uint64_t
from libc.string cimport memcpy

from swarmcore.kernel.buffer cimport checked, reserve
from swarmcore.model.turn cimport OK

import numbers

from swarmcore.kernel.errors import IllegalActionError, InputError, unknown

COMPARISONS = {"==": EQUAL, "!=": UNEQUAL, "<": BELOW, "<=": AT_MOST, ">": ABOVE, ">=": AT_LEAST}
cdef double BEYOND_INT64 = 9223372036854775808.0

ctypedef fused Value:
    double
    int64_t


cdef int visible_column(Turn turn, object name) except -1:
    number = turn.engine.column_numbers.get(name)
    if number is None:
        raise IllegalActionError(
            f"{unknown('visible column', name, turn.engine.column_numbers)}. "
            "A world shows a column to neighbours by declaring it with sc.visible()"
        )
    return number


cdef bint has_type(Turn turn, int column, ValueType type) except -1:
    cdef PopulationData population
    if column <= ID:
        return type == (INT if column == ID else FLOAT)
    for population in turn.engine.populations:
        if population.visible[column] != NULL and population.visible[column].type == type:
            return True
    return False


cdef Comparison read_comparison(object test) except *:
    if test not in COMPARISONS:
        raise InputError(unknown("comparison", test, COMPARISONS))
    return COMPARISONS[test]


cdef inline Comparison restated(Comparison test, int side, Value* stand_in) noexcept nogil:
    """The test to make against a stand-in for a number, where no value lies between the two.

    `side` is the sign of the number minus its stand-in.
    """
    if side == 0:
        return test
    if test == BELOW or test == AT_MOST:
        return AT_MOST if side > 0 else BELOW
    if test == ABOVE or test == AT_LEAST:
        return ABOVE if side > 0 else AT_LEAST
    if Value is double:  # no value equals the number
        stand_in[0] = NAN
        return test
    else:
        stand_in[0] = INT64_MIN
        return BELOW if test == EQUAL else AT_LEAST


cdef Condition real_condition(Comparison test, double value) noexcept nogil:
    cdef Condition made = Condition(test, test, value, INT64_MIN)
    cdef int side = -1
    if isnan(value):
        made.whole_test = AT_LEAST if test == UNEQUAL else BELOW
        return made
    if value >= BEYOND_INT64:
        made.whole, side = INT64_MAX, 1
    elif value >= -BEYOND_INT64:
        made.whole = <int64_t>value
        side = (value > <double>made.whole) - (value < <double>made.whole)
    made.whole_test = restated[int64_t](test, side, &made.whole)
    return made


cdef Condition whole_condition(Comparison test, int64_t value) noexcept nogil:
    cdef Condition made = Condition(test, test, <double>value, value)
    cdef int side = -1
    if made.real < BEYOND_INT64:
        side = (value > <int64_t>made.real) - (value < <int64_t>made.real)
    made.real_test = restated[double](test, side, &made.real)
    return made


cdef Condition read_condition(Comparison test, object value) except *:
    cdef Condition made
    if isinstance(value, float):
        return real_condition(test, value)
    if not isinstance(value, int):
        if isinstance(value, numbers.Integral):
            value = int(value)
        elif not isinstance(value, numbers.Rational):
            return real_condition(test, value)
    if isinstance(value, int):
        try:
            return whole_condition(test, value)
        except OverflowError:
            pass
    whole = min(max(int(value), <object>INT64_MIN), <object>INT64_MAX)
    try:
        real = <object>float(value)
    except OverflowError:
        real = INFINITY if value > 0 else -INFINITY
    made.whole, made.real = whole, real
    made.whole_test = restated[int64_t](test, (value > whole) - (value < whole), &made.whole)
    made.real_test = restated[double](test, (value > real) - (value < real), &made.real)
    return made


cdef double as_real(Wide value) noexcept nogil:
    # A double holds each of the two terms, so only their sum is rounded.
    cdef int64_t last_bits = (value.upper & 0xFFFFF) << 32 | value.lower
    return <double>(value.upper >> 20) * 4503599627370496.0 + <double>last_bits


cdef object as_object(Wide value):
    if fits_int64(value):
        return as_int64(value)
    return (<object>value.upper << 32) + <object>value.lower


cdef double mean_of(Wide total, int64_t count) noexcept nogil:
    """Rounded once, as Python divides integers."""
    if not is_large(total):
        return <double>as_int64(total) / count
    if total.upper < 0:
        return -mean_of(Wide(-total.upper - (total.lower != 0), -total.lower & 0xFFFFFFFFLL), count)
    cdef int64_t rest = (total.upper % count) << 32 | total.lower
    cdef uint64_t quotient = (<uint64_t>(total.upper // count) << 32) + <uint64_t>(rest // count)
    cdef int places = 0
    rest %= count
    while quotient < 1ULL << 62:  # long division, to more bits than a double has
        quotient, rest, places = 2 * quotient + (2 * rest >= count), 2 * rest % count, places + 1
    return ldexp(<double>(quotient | (rest != 0)), -places)


cdef bint reduce_whole(Turn turn, Near near, int column, Reduction how, Wide* out) noexcept nogil:
    cdef const Hit* hits = turn.hits.at + near.begin
    cdef int64_t value = 0, upper = 0, lower = 0, best = INT64_MAX if how == MIN else INT64_MIN
    cdef Py_ssize_t k
    if how == MIN or how == MAX:
        for k in range(near.count):
            if not whole_of(turn, &hits[k], column, &value):
                return False
            best = min(best, value) if how == MIN else max(best, value)
        out[0] = widened(best)
        return True
    for k in range(near.count):  # the halves are summed apart, where neither can overflow
        if not whole_of(turn, &hits[k], column, &value):
            return False
        upper += value >> 32
        lower += value & 0xFFFFFFFFLL
    out[0] = Wide(upper + (lower >> 32), lower & 0xFFFFFFFFLL)
    return True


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
    cdef Wide exact
    cdef int64_t first
    if (near.count and whole_of(turn, hits, column, &first)
            and reduce_whole(turn, near, column, how, &exact)):
        out[0] = mean_of(exact, near.count) if how == MEAN else as_real(exact)
        return OK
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


cdef inline bint passes(Value left, Comparison test, Value right) noexcept nogil:
    if test == EQUAL:
        return left == right
    if test == UNEQUAL:
        return left != right
    if test == BELOW:
        return left < right
    if test == AT_MOST:
        return left <= right
    return left > right if test == ABOVE else left >= right


cdef Status where(Turn turn, Near near, int column, Condition condition,
                  Near* found) noexcept nogil:
    cdef Py_ssize_t k
    cdef const Hit* hit
    cdef double real = 0
    cdef int64_t whole = 0
    cdef bint passed
    if not open_result(turn, near, found):
        return turn.refuse(NULL)
    for k in range(near.begin, near.begin + near.count):
        hit = &turn.hits.at[checked(k, found.begin)]
        if whole_of(turn, hit, column, &whole):
            passed = passes[int64_t](whole, condition.whole_test, condition.whole)
        elif value_of(turn, hit, column, &real):
            passed = passes[double](real, condition.real_test, condition.real)
        else:
            found.count = 0
            return hidden(turn)
        turn.hits.at[found.begin + found.count] = hit[0]
        found.count += passed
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
