cimport cython

cimport swarmcore.kernel.abi


# Areas in which people walk at another pace.
@cython.final
cdef class Zones:
    cdef const double[:, ::1] zones  # left, bottom, right, top, pace, and the end of its edges
    cdef const double[:, ::1] edges  # ax, ay, bx, by

    cdef double pace_at(self, double x, double y) noexcept nogil  # the lowest, where they overlap
