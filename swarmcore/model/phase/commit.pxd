from swarmcore.model.turn cimport Turn


cdef int merge_requests(Turn turn, Turn other) except -1
cdef int commit(Turn turn) except -1
