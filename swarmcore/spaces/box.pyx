"""Boxes and points, from Python values and back. The arithmetic is inline, in box.pxd."""

from cpython.float cimport PyFloat_AsDouble
from libc.math cimport INFINITY, NAN, fabs, isfinite

from reprlib import repr as brief

from swarmcore.kernel.errors import InputError
from swarmcore.spaces.scalars import read_wrap

# Between these, the square of a side neither overflows nor vanishes.
cdef double SMALLEST = 1e-150
cdef double LARGEST = 1e150


cdef int read_numbers(object values, double* out) except -1:
    """Read 2 or 3 finite numbers, and say how many. 0 if `values` is anything else."""
    cdef Py_ssize_t axis, count
    cdef bint is_tuple = type(values) is tuple
    if not is_tuple and isinstance(values, (bytes, bytearray, dict)):
        return 0
    out[2] = 0
    try:
        count = len(<tuple>values) if is_tuple else len(values)
        if count != 2 and count != 3:
            return 0
        for axis in range(count):
            out[axis] = PyFloat_AsDouble((<tuple>values)[axis] if is_tuple else values[axis])
            if not isfinite(out[axis]):
                return 0
    except (TypeError, ValueError, OverflowError, LookupError):
        return 0
    return count


cdef int read_box(Box* box, object size, object wrap, object origin) except -1:
    cdef Box read
    cdef int axis
    read.dims = read_numbers(size, read.size)
    if read.dims == 0:
        raise InputError(
            f"size is {brief(size)}, but must be 2 or 3 finite numbers; "
            "give one side for each axis, as in (100, 100)"
        )
    flags = read_wrap(wrap, read.dims)
    read.wrap, read.has_border = any(flags), not all(flags)
    for axis in range(3):
        read.wraps_along[axis] = axis < read.dims and flags[axis]
        read.period[axis] = read.size[axis] if read.wraps_along[axis] else INFINITY
    read.low[:] = [0, 0, 0]
    if origin is not None and read_numbers(origin, read.low) != read.dims:
        raise InputError(
            f"origin is {brief(origin)}, but must be {read.dims} finite numbers, like the size; "
            "give the lowest corner, or None for zeros"
        )
    for axis in range(read.dims):
        if not SMALLEST <= read.size[axis] <= LARGEST:
            raise InputError(
                f"size is {brief(size)}, but each side must be positive; "
                f"give sides from {SMALLEST} to {LARGEST}"
            )
        if fabs(read.low[axis]) > LARGEST or read.low[axis] + read.size[axis] == read.low[axis]:
            raise InputError(
                f"origin is {brief(origin)}, so far out that floats cannot span a size of "
                f"{brief(size)} there; move the origin nearer to zero"
            )
    box[0] = read


cdef int read_point(const Box* box, object point, double* out) except -1:
    if read_numbers(point, out) != box.dims:
        raise InputError(
            f"{brief(point)} is not a point of this space; give {box.dims} finite numbers, "
            f"as in {'(x, y)' if box.dims == 2 else '(x, y, z)'}"
        )


cdef double read_length(str name, object value) except -1:
    cdef double length
    try:
        length = PyFloat_AsDouble(value)
    except (TypeError, ValueError, OverflowError):
        length = NAN
    if not length >= 0:
        raise InputError(f"{name} is {brief(value)}, but must be a length; give a number from 0 up")
    return length


cdef tuple as_tuple(const Box* box, const double* point):
    if box.dims == 2:
        return point[0], point[1]
    return point[0], point[1], point[2]


cdef tuple wrap_flags(const Box* box):
    return (box.wraps_along[0], box.wraps_along[1], box.wraps_along[2])[:box.dims]
