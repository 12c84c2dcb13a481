from swarmcore.model.engine cimport Engine, Filter, PopulationData
from swarmcore.model.turn cimport Near, Status, Turn
from swarmcore.spaces.cell_list cimport Hit

ctypedef Status (*Query)(Turn turn, Near* near) noexcept nogil
ctypedef Status (*KeepEmpty)(Turn turn, Near near, Near* found) noexcept nogil
ctypedef Status (*AgentsAt)(Turn turn, const Hit* cell, Filter kind, Near* near) noexcept nogil


# The agents who look around: a batch in its turn, or a whole population between phases.
cdef class Observers:
    cdef Engine engine
    cdef PopulationData population
    cdef object rows  # int32, in id order
    cdef KeepEmpty keep_empty  # these two are NULL unless they are on cells
    cdef AgentsAt agents_at

    cdef int check(self) except -1  # raises once `rows` is out of date
    cdef object draw_below(self, object limits)


cdef class PickedColumns:
    cdef public int dims


cdef class Picks(PickedColumns):
    cdef Observers observers
    cdef object memory  # owns `hits`
    cdef Hit* hits      # one for each observer; row -1 where there was nobody


cdef object neighborhoods_of(Observers observers, object kind, object radius)
cdef object query_each(Observers observers, Query query)  # a query for cells
cdef object broadcast(object values, Py_ssize_t count, str name)
