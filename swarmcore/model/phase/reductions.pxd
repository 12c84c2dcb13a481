# What can be learnt from the hits of a query. Every form of agent reduces through here.
from libc.math cimport NAN, isnan, sqrt
from libc.stdint cimport int64_t

from swarmcore.model.engine cimport DX, DY, DZ, ID, LINK_WEIGHT, PopulationData
from swarmcore.model.table cimport Values, real_at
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


cdef Status hidden(Turn turn) noexcept nogil
cdef Status reduce(Turn turn, Near near, int column, Reduction how, double* out) noexcept nogil
# These append the hits that pass, in their order, as `found`.
cdef Status within(Turn turn, Near near, double radius, Near* found) noexcept nogil
cdef Status where(Turn turn, Near near, int column, Comparison test, double value,
                  Near* found) noexcept nogil
cdef Status duplicate(Turn turn, Near near, Near* found) noexcept nogil
# The place in `near` of the closest, the lowest id among equals; -1 if there are no hits.
cdef Py_ssize_t nearest(Turn turn, Near near) noexcept nogil

cdef int visible_column(Turn turn, object name) except -1
cdef Comparison read_comparison(object test) except *
