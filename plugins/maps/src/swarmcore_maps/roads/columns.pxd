cimport cython

from swarmcore.model.engine cimport Engine
from swarmcore.model.table cimport ValueType


# A number for each edge, as agents and searches read it.
cdef class EdgeColumn:
    cdef object seen_array
    cdef const char* seen
    cdef ValueType type
    cdef readonly bint is_visible  # to agents
    cdef Py_ssize_t version        # counts the changes to `seen`

    cdef int publish(self) except -1  # let `seen` show what the world has written


@cython.final
cdef class EdgeField(EdgeColumn):
    cdef Engine engine  # None outside a world
    cdef object array
    cdef bint is_lent   # the world may have written to `array` since it was published
    cdef readonly str name
    cdef readonly object space


# The bits of a barrier.
cdef enum:
    CLOSED = 1
    STOPPED = 2  # its speed is 0


# What keeps agents off each edge. It changes less often than the speeds that it follows from.
@cython.final
cdef class Barriers(EdgeColumn):
    cdef EdgeColumn speed, closed
    cdef Py_ssize_t source_version
