"""Reuse the objects that queries return, since making and freeing one costs more than the query.

Each turn goes through the pool from the first. One that nobody else holds is handed out again.
One that an agent has kept is left to the agent, raises if used, and is replaced by a new one.
"""

cimport cython
from cpython.object cimport PyTypeObject

from swarmcore.kernel.fast_calls cimport class_attribute
from swarmcore.model.agents.handle cimport issue

cdef Py_ssize_t MOST_FOUND = 512  # a turn that finds more makes the rest anew


@cython.final
cdef class HandlePool:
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
cdef class QueryPools:
    pass


cdef HandlePool pool_of(object cls, Py_ssize_t limit):
    cdef HandlePool pools = HandlePool.__new__(HandlePool)
    pools.cls, pools.limit, pools.handles = cls, limit, []
    return pools


cdef PyObject* query_pools(object neighbor_class) except NULL:
    """The pools are kept on the class, which is made for one simulation and is freed with it."""
    cdef PyObject* known = class_attribute(<PyTypeObject*>neighbor_class, "__pools__")
    if known != NULL:
        return known
    cdef QueryPools pools = QueryPools.__new__(QueryPools)
    pools.found = pool_of(neighbor_class, MOST_FOUND)
    neighbor_class.__pools__ = pools
    return <PyObject*>pools
