from swarmcore.model.turn cimport Requests, Turn


# Before the moves of a phase are published. If the agents `asked`, they learn the outcome.
cdef int assign_places(Turn turn, bint asked=*) except -1
cdef int settle_claims(Turn turn, Requests* requests) except -1
