"""Reuse the objects that queries return, since making and freeing one costs more than the query.

Each turn goes through the spares from the first. One that nobody else holds is handed out again.
One that an agent has kept is left to the agent, still void, and a new one takes its place.
"""

cimport cython
from cpython.object cimport PyTypeObject

from swarmcore.kernel.fast_calls cimport class_attribute
from swarmcore.model.handle cimport issue

cdef Py_ssize_t MOST_FOUND = 512  # a turn that finds more makes the rest anew


@cython.final
cdef class Spares:
    cdef Handle make(self, Turn turn):
        cdef Handle handle = issue(self.cls(), turn)
        if self.taken < len(self.handles):
            self.handles[self.taken] = handle
            self.taken += 1
        elif self.taken < self.limit:
            self.handles.append(handle)
            self.taken += 1
        return handle


@cython.final
cdef class QuerySpares:
    pass


cdef Spares spares_of(object cls, Py_ssize_t limit):
    cdef Spares spares = Spares.__new__(Spares)
    spares.cls, spares.limit, spares.handles = cls, limit, []
    return spares


cdef PyObject* query_spares(object neighbor_class) except NULL:
    """They live on the class, which is made for one simulation and is freed with it."""
    cdef PyObject* known = class_attribute(<PyTypeObject*>neighbor_class, "__spares__")
    if known != NULL:
        return known
    cdef QuerySpares spares = QuerySpares.__new__(QuerySpares)
    spares.found = spares_of(neighbor_class, MOST_FOUND)
    neighbor_class.__spares__ = spares
    return <PyObject*>spares
