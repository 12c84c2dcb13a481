# Passive objects that agents pick up, carry and drop.
from swarmcore.model.turn cimport Status, Turn
from swarmcore.spaces.cell_list cimport Hit


cdef bint carried(Turn turn, Hit* thing) noexcept nogil  # False if it carries nothing
cdef Status pick_up(Turn turn, const Hit* thing) noexcept nogil  # a claim
cdef Status drop(Turn turn) noexcept nogil
