cimport cython
from cpython.pythread cimport PyThread_type_lock
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from swarmcore.kernel.platform cimport leading_zeros
from swarmcore_maps.roads.network cimport Network
from swarmcore_maps.roads.router cimport Way


# A route as its traveller keeps it. After this head come its choices of exits, node by node, each
# in as few bits as tell that node's exits apart. That is about two bits an edge.
ctypedef struct Itinerary:
    double stop   # where it ends on its last edge
    int64_t bits

ctypedef struct Block:
    Block* previous
    Py_ssize_t used, room  # bytes, after this head


# The memory of a population's itineraries. They stay where they are for the length of a phase.
@cython.final
cdef class Itineraries:
    cdef PyThread_type_lock lock
    cdef Block* block
    cdef Py_ssize_t used  # bytes, also of those that nobody follows any more

    cdef Itinerary* allocate(self, Py_ssize_t size) noexcept nogil  # NULL if memory ran out
    cdef Itinerary* add(self, Network network, const Way* way) noexcept nogil


cdef inline Py_ssize_t size_of(const Itinerary* itinerary) noexcept nogil:
    return sizeof(Itinerary) + 8 * ((itinerary.bits + 63) >> 6)


cdef inline int bits_at(Network network, int32_t node) noexcept nogil:
    cdef int32_t exits = network.first_exit[node + 1] - network.first_exit[node]
    return 64 - leading_zeros(<uint64_t>exits - 1) if exits > 1 else 0


cdef inline int32_t next_edge(
    Network network, const Itinerary* itinerary, int64_t edge, int64_t* bit
) noexcept nogil:
    """Read the choice at the end of `edge`, and move `bit` past it. -1 if that is damaged."""
    cdef int32_t node = network.end[edge]
    cdef const uint8_t* choices = <const uint8_t*>(itinerary + 1)
    cdef int k, bits = bits_at(network, node)
    cdef int64_t place = network.first_exit[node]
    if not 0 <= bit[0] <= itinerary.bits - bits:
        return -1
    for k in range(bits):
        place += (choices[(bit[0] + k) >> 3] >> ((bit[0] + k) & 7) & 1) << k
    bit[0] += bits
    return network.exits[place] if place < network.first_exit[node + 1] else -1
