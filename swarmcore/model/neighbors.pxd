from swarmcore.model.handle cimport Handle
from swarmcore.model.turn cimport Near, Turn
from swarmcore.spaces.cell_list cimport Hit


cdef class Neighbor(Handle):
    cdef Hit hit


cdef class Neighbors(Handle):
    cdef Near near


cdef Neighbor neighbor_at(Turn turn, const Hit* hit)
cdef Neighbors neighbors_in(Turn turn, Near near)
cdef Neighbors look(Handle handle, object kind, object radius)
cdef double read_radius(object radius) except? -1
