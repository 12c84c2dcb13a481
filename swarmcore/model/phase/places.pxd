from swarmcore.model.turn cimport Turn


# Together: before a phase's moves are published. If the agents `asked`, they learn the outcome.
cdef int assign_places(Turn turn, bint asked=*) except -1
# In turn: once the turn's prey has been removed.
cdef int assign_places_in_turn(Turn turn) except -1
