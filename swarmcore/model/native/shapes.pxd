cimport cython
from libc.stdint cimport int64_t

cimport swarmcore.kernel.abi

cdef enum:
    MISSING = 0      # the tag of an attribute that an agent does not have
    MOST_WORDS = 8   # of one value


# One attribute of a class of agent, and the shapes that its values have had.
@cython.final
cdef class Attribute:
    cdef ClassShapes owner
    cdef readonly str name
    cdef readonly int number    # attributes are numbered as they are first met
    cdef readonly bint is_slot  # it is in __slots__, and not in the __dict__
    cdef readonly list shapes   # by tag
    cdef readonly int width     # the most words that any of them needs
    cdef dict tags              # by shape
    cdef int constants          # how many of the shapes hold a string or an enum's member
    cdef int float_tag, int_tag  # MISSING until there is such a shape
    cdef char by_reference[256]  # by tag: whether the value stays on the agent's object

    cpdef int tag_of(self, object shape) except -1  # MISSING if there is no room for another
    cdef int encode(self, object value, int64_t* words) except -1  # returns the tag
    cdef object decode(self, int tag, const int64_t* words)


@cython.final
cdef class ClassShapes:
    cdef readonly dict attributes  # by name
    cdef readonly tuple slots      # the names in __slots__
    cdef bint keeps_identity       # the model may call id() on its agents
    cdef readonly int64_t version  # goes up whenever an attribute gains a shape

    cpdef Attribute attribute(self, object name)  # None if there is no room for another
