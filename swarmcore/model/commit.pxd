from libc.stdint cimport int32_t

from swarmcore.model.turn cimport Turn


cdef int absorb(Turn turn, Turn other) except -1
cdef int admit(Turn turn) except -1  # before the moves of a phase are published
cdef int commit(Turn turn) except -1
cdef int blame(Turn turn, int32_t row, object error) except -1
