from swarmcore.model.turn cimport Turn


# Before the turns of a phase are published. Returns whether check_races() has anything to do.
cdef bint note_own_writes(Turn turn) except -1
cdef int check_races(Turn turn) except -1  # once the claims are settled
