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
