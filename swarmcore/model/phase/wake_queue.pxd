from libc.stdint cimport int32_t, int64_t

from swarmcore.model.engine cimport PopulationData


ctypedef struct Wake:
    int64_t tick
    int64_t id
    int32_t row  # where the agent was when the wake was set; checked before use


cdef class WakeQueue:
    cdef PopulationData population
    cdef Wake* heap  # by (tick, id)
    cdef Py_ssize_t count
    cdef Py_ssize_t room

    cdef int set(self, int32_t row) except -1  # from the row's wake column
    cpdef int rebuild(self) except -1
    cpdef int64_t next_tick(self) except? -2   # NEVER if nobody will wake
    cdef object take_due(self, int64_t tick)   # their rows, in id order
    cdef int _push(self, int32_t row) except -1
    cdef void _pop(self) noexcept
