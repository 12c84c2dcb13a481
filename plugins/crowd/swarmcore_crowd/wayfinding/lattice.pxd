cimport cython
from libc.stdint cimport int32_t, uint8_t

cimport swarmcore.kernel.abi


# Nodes in rows and columns over a plan. Each is linked to its eight neighbours, unless a barrier
# lies between. Direction 0 is +x, and the others follow anticlockwise.
@cython.final
cdef class Lattice:
    cdef readonly double left, bottom  # the place of node 0
    cdef readonly double spacing
    cdef readonly int32_t columns, rows
    cdef int32_t steps[8]              # by direction: what a link adds to a node's number
    cdef object memory                 # the arrays that the next four point into
    cdef uint8_t* cut                  # by node: a bit for each direction in which it has no link
    # By the square above and right of a node: where its barriers begin in `entries`, or 0 if none.
    cdef const int32_t* starts
    cdef const int32_t* entries        # numbers of barriers, with -1 after those of each square
    cdef const double* barriers        # four for each: ax, ay, bx, by, in units of the spacing

    # Write the corners of the square round a point that can be seen from it, and their bilinear
    # weights. The nearest comes first. Returns their number.
    cdef int corners(self, double x, double y, int32_t* nodes, double* weights) noexcept nogil
