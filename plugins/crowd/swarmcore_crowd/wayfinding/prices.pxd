cimport cython
from libc.stdint cimport int32_t

from swarmcore_crowd.wayfinding.lattice cimport Lattice


# What a metre costs at each node of a lattice, as a multiple of a metre of empty, level floor.
@cython.final
cdef class Prices:
    cdef Lattice lattice
    cdef object memory       # the arrays that the next two point into
    cdef int32_t* load       # by node: the people round it. It is whole, so that sums are exact
    cdef float* delay        # by node: 1 / pace - 1
    cdef float free_load     # up to which people cost nothing
    cdef float slope         # the price of each unit of load beyond that
    cdef readonly Py_ssize_t crowded  # how many nodes have more than the free load


cdef inline float price_at(Prices prices, int32_t node) noexcept nogil:
    return (1 + prices.delay[node]) * (
        1 + prices.slope * max(<float>prices.load[node] - prices.free_load, <float>0)
    )
