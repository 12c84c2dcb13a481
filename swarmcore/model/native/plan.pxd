cimport cython
from libc.stdint cimport int64_t

from swarmcore.model.engine cimport Engine, PopulationData


# How the Python kinds of one population take their turns in the phases of one name.
@cython.final
cdef class PhasePlan:
    cdef object review            # chooses the kernels; it is given the plan and a count of turns
    cdef public list kernels      # for the kinds that have one
    cdef readonly double seconds  # that all its phases have taken
    cdef readonly int64_t turns
    cdef readonly int64_t phases
    cdef public double review_at  # review again once `seconds` has reached this
    cdef public int64_t review_from  # or for a phase of more turns than this
    cdef Py_ssize_t kinds         # how many the simulation had at the last review
    cdef int ordered_phases       # how many more run without threads, since those did not pay
    cdef double began


# None if every kind is interpreted.
cdef PhasePlan open_plan(Engine engine, PopulationData population, Py_ssize_t turns)
cdef int close_plan(PhasePlan plan) except -1
