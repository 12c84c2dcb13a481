cimport cython
from libc.stdint cimport int32_t

from swarmcore_crowd.wayfinding.lattice cimport Lattice


# What a metre costs at each node of a lattice, as a multiple of a metre of empty, level floor.
@cython.final
cdef class Prices:
    cdef Lattice lattice
    cdef object memory       # the arrays that the next four point into
    cdef int32_t* load       # by node: the people round it. It is whole, so that sums are exact
    cdef float* delay        # by node: 1 / pace - 1
    cdef float* scale        # by node: 1 / the weight of the floor round it; 0 until it is needed
    cdef float* surcharge    # by node: the share that is added near corners to which many come
    cdef list surcharged     # arrays of the nodes that have one
    cdef float free_load     # up to which people cost nothing
    cdef float density       # of a unit of load, in /m²
    cdef float slope
    cdef readonly Py_ssize_t crowded  # how many nodes have more than the free load


cdef inline float price_at(Prices prices, int32_t node) noexcept nogil:
    cdef float excess = max(<float>prices.load[node] - prices.free_load, <float>0) * prices.density
    return (1 + prices.delay[node]) * (1 + prices.surcharge[node]) * (
        1 + prices.slope * excess * (2 + excess)
    )
