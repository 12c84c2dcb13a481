from swarmcore.model.turn cimport Near, Turn
from swarmcore.spaces.cell_list cimport Hit


cdef bint draw_anyone(Turn turn, object kind, Hit* hit) except -1  # False if there is nobody
cdef Near linked_to(Turn turn, const Hit* other, int layer, bint inward) except *
