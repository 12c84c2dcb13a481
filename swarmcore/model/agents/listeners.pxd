# Finding one agent by its id among the hits of a query. Such hits carry their id in dy.
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport qsort

from swarmcore.spaces.cell_list cimport Hit, Hits


# Those within an agent's message range, kept while it sends to one after another.
ctypedef struct Listeners:
    Hits hits           # each with its id in dy
    bint are_sorted     # by id
    uint64_t begun      # they hold while Turn.begun, Table.published and the range are these
    uint64_t published
    double reach


cdef inline const Hit* with_id(const Hit* hits, Py_ssize_t count, int64_t id) noexcept nogil:
    """The hit with this id, or NULL. They ascend by id."""
    cdef Py_ssize_t low = 0, high = count, middle
    while low < high:
        middle = (low + high) // 2
        if hits[middle].dy < id:
            low = middle + 1
        else:
            high = middle
    return hits + low if low < count and hits[low].dy == id else NULL


cdef inline int by_id(const void* one, const void* other) noexcept nogil:
    return ((<Hit*>one).dy > (<Hit*>other).dy) - ((<Hit*>one).dy < (<Hit*>other).dy)


cdef inline const Hit* listener(Listeners* known, int64_t id) noexcept nogil:
    if not known.are_sorted:
        qsort(known.hits.at, known.hits.count, sizeof(Hit), by_id)
        known.are_sorted = True
    return with_id(known.hits.at, known.hits.count, id)
