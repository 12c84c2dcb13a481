from libc.stdint cimport int64_t

from swarmcore.model.engine cimport Engine
from swarmcore.model.turn cimport Near, Turn
from swarmcore.spaces.cell_list cimport Hit


cdef bint locate(Engine engine, int64_t id, Hit* hit) except -1  # False if it is gone
cdef bint draw_anyone(Turn turn, object kind, Hit* hit) except -1  # False if there is nobody
cdef Near linked_to(Turn turn, const Hit* other, int layer, bint inward) except *
