from libc.stdint cimport int32_t, int64_t

from swarmcore.model.agents.handle cimport Handle
from swarmcore.model.engine cimport PopulationData
from swarmcore.model.table cimport Column
from swarmcore.model.turn cimport Near, Turn
from swarmcore.spaces.cell_list cimport Hit


cdef class Found(Handle):
    cdef Hit hit

    cdef PopulationData population(self)


cdef class Neighbor(Found):
    pass


cdef class Neighbors(Handle):
    cdef Near near

    cdef Near listed(self) except *       # `near`, once the turn is checked
    cdef Neighbors like(self, Near near)  # an object of its own class, for other hits


cdef Found found_at(Turn turn, const Hit* hit)
# A neighbour, or None if it is gone. In a rule, the agent itself is `me`. `use` is for an error.
cdef object agent_with_id(Turn turn, int64_t id, str use)
cdef object read_coded(Turn turn, Column column, const char* data, int32_t row)
cdef Neighbors neighbors_in(Turn turn, Near near)
cdef Neighbors blank_cells(Turn turn, object cls)  # for the caller to fill in
cdef Neighbors look(Handle handle, object kind, object radius)
cdef double read_radius(object radius) except? -1
