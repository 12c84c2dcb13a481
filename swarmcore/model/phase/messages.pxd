from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t

from swarmcore.model.engine cimport Engine, PopulationData
from swarmcore.model.turn cimport Requests, Turn


cdef class Message:
    cdef readonly int64_t sender  # an id
    cdef readonly object body
    cdef double value             # the body for compiled agents: NaN unless it is a number
    cdef int64_t whole            # the same, if `is_whole`; otherwise 0
    cdef bint is_whole            # the body is an integer of at most 64 bits


cdef object copied(object body)
cdef int deliver_due(Engine engine) except -1  # deliver the delayed messages whose time has come
# A row's inbox, by sender and then by the time of sending: a list, or None.
cdef PyObject* sorted_inbox(PopulationData population, int32_t row) noexcept nogil
cdef list inbox_of(PopulationData population, int32_t row)
cdef int apply_messages(Turn turn, Requests* requests) except -1
