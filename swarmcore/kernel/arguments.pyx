"""Turn Python arguments into C values and arrays, or say which argument is wrong and why."""

from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.number cimport PyIndex_Check, PyNumber_Index

from reprlib import repr as brief

import numpy

from swarmcore.kernel.errors import InputError


cdef object as_int(object value, str name):
    if not PyIndex_Check(value):
        raise TypeError(f"{name} must be an integer, not {brief(value)}")
    return PyNumber_Index(value)


cdef object out_of_range(object value, str name, object low, object high):
    # Python refuses to print an integer of thousands of digits.
    shown = value if value.bit_length() < 256 else f"a number of {value.bit_length()} bits"
    return InputError(f"{name} is {shown}, which is out of range; use {low} to {high}")


cdef int64_t whole(object value, str name, int64_t low, int64_t high) except? -1:
    cdef int overflow = 0
    if not PyLong_CheckExact(value):
        value = as_int(value, name)
    cdef int64_t result = PyLong_AsLongLongAndOverflow(value, &overflow)
    if overflow or not low <= result <= high:
        raise out_of_range(value, name, low, high)
    return result


cdef uint64_t uint64(object value, str name) except? 1:
    value = as_int(value, name)
    if value < 0 or value.bit_length() > 64:
        raise out_of_range(value, name, 0, "2**64 - 1")
    return value


cdef list read_fields(object state, str what, tuple keys):
    if not isinstance(state, dict) or set(state) != set(keys):
        raise InputError(
            f"the state of {what} must be a dict of {', '.join(keys)}, not {brief(state)}; "
            "pass what state() returned"
        )
    return [state[key] for key in keys]


def array_of(given, dtype=None):
    """Ragged rows and the like give an array of one None, which any check for numbers refuses."""
    try:
        return numpy.asarray(given, dtype)
    except (TypeError, ValueError, OverflowError):
        return numpy.asarray(None)
