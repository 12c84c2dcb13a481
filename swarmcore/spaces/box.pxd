from libc.math cimport fmod

cimport swarmcore.kernel.abi


# The extent of a continuous space: [low, low + size], or [low, low + size) where it wraps.
ctypedef struct Box:
    int dims        # 2 or 3; in 2-D the third axis is all zeros, in points too
    double low[3]   # the lowest corner
    double size[3]  # the sides: positive, and small enough that squared distances stay finite
    bint wraps_along[3]
    double period[3]  # the side where the axis wraps, and infinity where it does not
    bint wrap         # some axis wraps
    bint has_border   # some axis does not


# Fill `box` from a user's arguments; an origin of None is all zeros. On failure it is untouched.
cdef int read_box(Box* box, object size, object wrap, object origin) except -1
# Read `dims` finite numbers into out[0:3]. The point may lie outside the box.
cdef int read_point(const Box* box, object point, double* out) except -1
# A distance from 0 to infinity. `name` is that of the argument, for the error.
cdef double read_length(str name, object value) except -1
cdef tuple as_tuple(const Box* box, const double* point)
cdef tuple wrap_flags(const Box* box)  # a bool for each axis


cdef inline void wrap_point(const Box* box, double* point) noexcept nogil:
    """Bring a point into the box along the axes that wrap. One that is inside keeps its bits."""
    cdef int axis
    cdef double low, high, along
    if not box.wrap:
        return
    for axis in range(box.dims):
        low = box.low[axis]
        high = low + box.size[axis]
        if not low <= point[axis] < high and box.wraps_along[axis]:
            along = fmod(point[axis] - low, box.size[axis])
            along = low + (along + box.size[axis] if along < 0 else along)
            # A point just short of the seam can round onto it.
            point[axis] = along if along < high else low


cdef inline bint in_box(const Box* box, const double* point) noexcept nogil:
    """False for NaN, and for the upper face of an axis that wraps."""
    cdef int axis
    cdef double high
    for axis in range(box.dims):
        high = box.low[axis] + box.size[axis]
        if not box.low[axis] <= point[axis] <= high or (
            box.wraps_along[axis] and point[axis] == high
        ):
            return False
    return True


cdef inline double shorter_way(double offset, double period) noexcept nogil:
    """The shortest form of an offset along an axis. Exactly half a period keeps its sign."""
    if offset > 0.5 * period:
        return offset - period
    if offset < -0.5 * period:
        return offset + period
    return offset


cdef inline void shortest_offset(
    const Box* box, const double* start, const double* end, double* out
) noexcept nogil:
    """Write out[0:3]. Along an axis that wraps, both points must lie in the box."""
    cdef int axis
    if box.dims == 2:
        out[2] = 0
    for axis in range(box.dims):
        out[axis] = end[axis] - start[axis]
        if box.wrap:
            out[axis] = shorter_way(out[axis], box.period[axis])
