from swarmcore.model.agents.handle cimport BasicSenses


# Links and messages, which need no space.
cdef class LinkSenses(BasicSenses):
    pass
