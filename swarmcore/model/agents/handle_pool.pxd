cimport cython
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t

from swarmcore.model.agents.handle cimport Handle, is_unshared
from swarmcore.model.turn cimport Turn


# Handles of one class, to be used again in later turns.
@cython.final
cdef class HandlePool:
    cdef object cls
    cdef list handles
    cdef Py_ssize_t limit  # the most that are kept
    cdef Py_ssize_t taken  # how many of `handles` the latest turn has used
    cdef uint64_t serial   # of that turn

    cdef Handle make(self, Turn turn)


# The pools for queries about one population, or about the cells of one space.
@cython.final
cdef class QueryPools:
    cdef HandlePool found      # single neighbours or cells
    cdef HandlePool neighbors  # lists of neighbours; None until one is needed
    cdef HandlePool cells      # lists of cells, likewise


cdef HandlePool pool_of(object cls, Py_ssize_t limit)
cdef PyObject* query_pools(object neighbor_class) except NULL  # a QueryPools, borrowed


cdef inline Handle take_handle(HandlePool pools, Turn turn):
    """A handle for this turn. Its other fields hold whatever they held last."""
    cdef PyObject* handle
    if pools.serial != turn.serial:
        pools.serial, pools.taken = turn.serial, 0
    if pools.taken < PyList_GET_SIZE(pools.handles):
        handle = PyList_GET_ITEM(pools.handles, pools.taken)
        if is_unshared(handle) and (<Handle>handle).turn is turn:
            pools.taken += 1
            (<Handle>handle).serial = turn.serial
            return <Handle>handle
    return pools.make(turn)
