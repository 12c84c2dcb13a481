from cpython.object cimport PyObject
from libc.stdint cimport int64_t

cimport swarmcore.kernel.abi

cdef enum:
    UNSURE = -1  # only the interpreter can tell

cdef int64_t is_immutable(PyObject* value) noexcept nogil
# `test` is one of Py_LT, Py_EQ and so on. Returns 0, 1 or UNSURE.
cdef int64_t compare(PyObject* left, PyObject* right, int64_t test) noexcept nogil
