"""The routes that agents follow, packed into bits. See itineraries.pxd."""

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_free_lock, PyThread_release_lock,
)
from libc.stdlib cimport calloc, free

from swarmcore_maps.roads.search cimport new_lock

cdef Py_ssize_t SMALLEST_BLOCK = 1 << 14, LARGEST_BLOCK = 1 << 22


@cython.final
cdef class Itineraries:
    def __cinit__(self):
        self.lock = new_lock()

    def __dealloc__(self):
        cdef Block* block
        while self.block != NULL:
            block, self.block = self.block, self.block.previous
            free(block)
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cdef Itinerary* allocate(self, Py_ssize_t size) noexcept nogil:
        cdef char* memory = NULL
        cdef Py_ssize_t room
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        cdef Block* block = self.block
        if block == NULL or block.used + size > block.room:
            room = max(size, SMALLEST_BLOCK, min(self.used, LARGEST_BLOCK))
            block = <Block*>calloc(1, sizeof(Block) + room)
            if block != NULL:
                block.previous, block.room, self.block = self.block, room, block
        if block != NULL:
            memory = <char*>(block + 1) + block.used
            block.used += size
            self.used += size
        PyThread_release_lock(self.lock)
        return <Itinerary*>memory

    cdef Itinerary* add(self, Network network, const Way* way) noexcept nogil:
        cdef Itinerary head = Itinerary(way.stop, 0)
        cdef Py_ssize_t k
        cdef int64_t bit = 0
        cdef int32_t node, choice
        cdef int j
        for k in range(way.count):
            head.bits += bits_at(network, network.start[way.edges[k]])
        cdef Itinerary* itinerary = self.allocate(size_of(&head))
        if itinerary == NULL:
            return NULL
        itinerary[0] = head
        cdef uint8_t* choices = <uint8_t*>(itinerary + 1)
        for k in range(way.count):
            node, choice = network.start[way.edges[k]], 0
            while network.exits[network.first_exit[node] + choice] != way.edges[k]:
                choice += 1
            for j in range(bits_at(network, node)):
                choices[bit >> 3] |= (choice >> j & 1) << (bit & 7)
                bit += 1
        return itinerary
