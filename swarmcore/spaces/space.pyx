"""The base of all spaces."""


cdef class Space:
    """Where a population lives. Each kind of space is a subclass."""
