from swarmcore.model.handle cimport Basics


# Links and messages, which need no space.
cdef class Social(Basics):
    pass
