from libc.stdint cimport int32_t

from swarmcore.model.turn cimport Turn


cdef int merge_requests(Turn turn, Turn other) except -1
cdef int commit(Turn turn, bint may_race=*) except -1
cdef int place_young(Turn turn, int32_t parent, int32_t young, int32_t cell) except -1
