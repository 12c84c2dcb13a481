from libc.stdint cimport int32_t

from swarmcore.model.turn cimport Turn


cdef int absorb(Turn turn, Turn other) except -1
# Before the moves of a phase are published. `asked`: by the agents, who learn the outcome.
cdef int admit(Turn turn, bint asked=*) except -1
cdef int commit(Turn turn) except -1
cdef int settle_young(Turn turn, int32_t parent, int32_t young, int32_t cell) except -1
cdef int blame(Turn turn, int32_t row, object error) except -1
