cimport cython

cimport swarmcore.kernel.abi


# Areas that multiply the desired speed by a factor, their `pace`.
@cython.final
cdef class Zones:
    cdef const double[:, ::1] zones  # a row each: left, bottom, right, top, pace, end in `edges`
    cdef const double[:, ::1] edges  # the outlines of all zones, as rows (ax, ay, bx, by)

    cdef double pace_at(self, double x, double y) noexcept nogil  # the lowest there, or else 1
