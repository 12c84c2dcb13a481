from swarmcore.model.turn cimport Requests, Turn


# The `status` of a claim.
cdef enum:
    UNDECIDED
    POSSIBLE  # as far as this rank can tell
    SURE      # likewise
    GRANTED
    FAILED


cdef int settle_claims(Turn turn, Requests* requests) except -1
