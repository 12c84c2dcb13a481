from libc.stdint cimport int32_t

from swarmcore.model.turn cimport Requests, Turn


cdef int apply_births(Turn turn, Requests* requests) except -1
cdef int place_young(Turn turn, int32_t parent, int32_t young, int32_t cell) except -1
