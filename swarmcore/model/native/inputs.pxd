cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

cimport swarmcore.kernel.abi

cdef enum Freshness:
    UNFIT    # the kernel was compiled for something else
    SAME
    CHANGED

ctypedef struct InputStep:
    int fetch           # how its object is found, from that of step `parent` and `key`
    int parent
    PyObject* key
    int check           # what must hold of it, given `expected`
    PyObject* expected
    int slot            # where its number or address goes; -1 for nowhere


@cython.final
cdef class Inputs:
    cdef InputStep* steps
    cdef int count
    cdef readonly int last_step  # after refresh() has given UNFIT, the step that failed
    cdef object described  # keeps the steps' keys alive
    cdef list objects      # by step: what it last found
    cdef int64_t* slots    # what the kernel reads
    cdef list copied       # the steps that found a list or dict whose content is compiled in
    cdef list appended     # and those that found a list to which the kernel appends

    cdef int refresh(self) except -1  # returns a Freshness
    cdef bint has_copied(self, PyObject* container) noexcept
    cdef void release(self) noexcept  # let go of the objects found
