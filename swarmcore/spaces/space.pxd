cimport swarmcore.kernel.abi


# What every kind of space derives from, so that a population can hold any of them.
cdef class Space:
    pass
