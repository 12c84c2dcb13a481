# What can be learnt from the hits of a query. Every form of agent reduces through here.
from libc.math cimport NAN, isnan, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t

from swarmcore.model.engine cimport DX, DY, DZ, ID, LINK_WEIGHT, PopulationData
from swarmcore.model.table cimport FLOAT, INDEX, INT, Values, ValueType, real_at
from swarmcore.model.turn cimport Near, Status, Turn
from swarmcore.spaces.cell_list cimport Hit


cdef enum Reduction:
    SUM
    MEAN  # NaN if there are no hits
    MIN   # infinity if there are no hits
    MAX

cdef enum Comparison:
    EQUAL
    UNEQUAL
    BELOW
    AT_MOST
    ABOVE
    AT_LEAST

# A comparison with a number, restated for each type of column so that it gives Python's answer
# without converting a value: among integers, `< 2.5` is `<= 2`.
ctypedef struct Condition:
    Comparison real_test
    Comparison whole_test
    double real
    int64_t whole

# An integer that may be beyond 64 bits: upper * 2**32 + lower, with 0 <= lower < 2**32.
ctypedef struct Wide:
    int64_t upper
    int64_t lower


cdef inline Wide widened(int64_t value) noexcept nogil:
    return Wide(value >> 32, value & 0xFFFFFFFFLL)


cdef inline bint fits_int64(Wide value) noexcept nogil:
    return -0x80000000LL <= value.upper < 0x80000000LL


cdef inline int64_t as_int64(Wide value) noexcept nogil:
    """It must fit."""
    return value.upper * 0x100000000LL + value.lower


cdef inline bint is_large(Wide value) noexcept nogil:
    """Whether it is 2**53 or more in size, from where doubles skip integers."""
    return not (fits_int64(value) and -(1LL << 53) < as_int64(value) < (1LL << 53))


cdef inline int64_t id_of(Turn turn, const Hit* hit) noexcept nogil:
    if (<PopulationData>turn.engine.data_at[hit.source]).is_cells:
        return hit.row
    return (<PopulationData>turn.engine.data_at[hit.source]).table.ids[hit.row]


cdef inline bint value_of(Turn turn, const Hit* hit, int column, double* out) noexcept nogil:
    """False if that agent does not show the column."""
    cdef const Values* values
    if column > ID:
        values = (<PopulationData>turn.engine.data_at[hit.source]).visible[column]
        if values == NULL:
            return False
        out[0] = real_at(values.seen, values.type, hit.row)
    elif column == ID:
        out[0] = id_of(turn, hit)
    elif column == LINK_WEIGHT or isnan(hit.d2):  # found by a link or an id, so it has no offset
        out[0] = hit.dx if column == LINK_WEIGHT and isnan(hit.d2) else NAN
    elif column == DX:
        out[0] = hit.dx
    elif column == DY:
        out[0] = hit.dy
    elif column == DZ:
        out[0] = hit.dz
    else:
        out[0] = sqrt(hit.d2)
    return True


cdef inline bint whole_of(Turn turn, const Hit* hit, int column, int64_t* out) noexcept nogil:
    """False unless it is the id, or that agent shows the column as integers or booleans."""
    cdef const Values* values
    if column <= ID:
        if column == ID:
            out[0] = id_of(turn, hit)
        return column == ID
    values = (<PopulationData>turn.engine.data_at[hit.source]).visible[column]
    if values == NULL or values.type == FLOAT:
        return False
    if values.type == INT:
        out[0] = (<const int64_t*>values.seen)[hit.row]
    elif values.type == INDEX:
        out[0] = (<const int32_t*>values.seen)[hit.row]
    else:
        out[0] = (<const uint8_t*>values.seen)[hit.row]
    return True


cdef Status hidden(Turn turn) noexcept nogil
# Over integers, `out` is the double nearest to the exact result.
cdef Status reduce(Turn turn, Near near, int column, Reduction how, double* out) noexcept nogil
# The exact result; for MEAN, the sum. With no hits, MIN and MAX give the ends of 64 bits.
# False, with `out` left alone, unless whole_of() holds for every hit.
cdef bint reduce_whole(Turn turn, Near near, int column, Reduction how, Wide* out) noexcept nogil
cdef double as_real(Wide value) noexcept nogil  # the nearest double
cdef object as_object(Wide value)
# These append the hits that pass, in their order, as `found`.
cdef Status within(Turn turn, Near near, double radius, Near* found) noexcept nogil
cdef Status where(Turn turn, Near near, int column, Condition condition, Near* found) noexcept nogil
cdef Status duplicate(Turn turn, Near near, Near* found) noexcept nogil
# The place in `near` of the closest, the lowest id among equals; -1 if there are no hits.
cdef Py_ssize_t nearest(Turn turn, Near near) noexcept nogil

cdef int visible_column(Turn turn, object name) except -1
# Whether some population, stock or field shows the column with this type.
cdef bint has_type(Turn turn, int column, ValueType type) except -1
cdef Comparison read_comparison(object test) except *
cdef Condition real_condition(Comparison test, double value) noexcept nogil
cdef Condition whole_condition(Comparison test, int64_t value) noexcept nogil
cdef Condition read_condition(Comparison test, object value) except *  # of any real number
