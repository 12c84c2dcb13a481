"""Reading Python values that cannot change: numbers, strings, None, enums and tuples of those.

These functions touch no reference count and run no Python code, so they need no GIL. For any other
value they give up, and the turn stops.
"""

from cpython.object cimport Py_EQ, Py_GE, Py_LE, Py_LT, Py_NE
from libc.math cimport fabs

from swarmcore.model.phase.messages cimport Message
from swarmcore.model.turn cimport real

import enum

from swarmcore.model.native.operation import Operation

cdef extern from "Python.h" nogil:
    """
    #define swarmcore_compares_as(value, type) \
        (Py_TYPE(value)->tp_richcompare == (type).tp_richcompare)
    #define swarmcore_as_int(value) \
        (PyLong_Check(value) && swarmcore_compares_as(value, PyLong_Type))
    #define swarmcore_as_str(value) \
        (PyUnicode_Check(value) && swarmcore_compares_as(value, PyUnicode_Type))
    #define swarmcore_as_tuple(value) \
        (PyTuple_Check(value) && swarmcore_compares_as(value, PyTuple_Type))
    #define swarmcore_as_object(value) swarmcore_compares_as(value, PyBaseObject_Type)
    #define swarmcore_is_a(value, cls) PyType_IsSubtype(Py_TYPE(value), (PyTypeObject*)(cls))
    #define swarmcore_is_bare(value) (Py_TYPE(value)->tp_dictoffset == 0)
    """
    bint compares_as_int "swarmcore_as_int" (PyObject* value)
    bint compares_as_str "swarmcore_as_str" (PyObject* value)
    bint compares_as_tuple "swarmcore_as_tuple" (PyObject* value)
    bint compares_by_identity "swarmcore_as_object" (PyObject* value)
    bint is_a "swarmcore_is_a" (PyObject* value, PyObject* cls)
    bint has_no_dict "swarmcore_is_bare" (PyObject* value)
    bint PyBool_Check(PyObject* value)
    bint PyFloat_CheckExact(PyObject* value)
    bint PyLong_CheckExact(PyObject* value)
    bint PyTuple_CheckExact(PyObject* value)
    bint PyUnicode_CheckExact(PyObject* value)
    double PyFloat_AS_DOUBLE(PyObject* value)
    long long PyLong_AsLongLongAndOverflow(PyObject* value, int* overflow)
    int PyUnicode_Compare(PyObject* left, PyObject* right)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject* text)
    Py_ssize_t PyTuple_GET_SIZE(PyObject* items)
    PyObject* PyTuple_GET_ITEM(PyObject* items, Py_ssize_t k)

cpdef enum NumberKind:
    INT
    FLOAT
    BOOL
    NO_NUMBER

cdef PyObject* ENUM = <PyObject*>enum.Enum
cdef int DEEPEST = 8  # of tuples in tuples


cdef int64_t number(PyObject* value, int64_t* out) noexcept nogil:
    """Returns a NumberKind, and writes the number's bits."""
    cdef int overflow = 0
    if PyFloat_CheckExact(value):
        out[0] = real(PyFloat_AS_DOUBLE(value)).whole
        return FLOAT
    if not (PyLong_CheckExact(value) or PyBool_Check(value)):
        return NO_NUMBER
    out[0] = PyLong_AsLongLongAndOverflow(value, &overflow)
    return NO_NUMBER if overflow else BOOL if PyBool_Check(value) else INT


cdef bint immutable_within(PyObject* value, int depth) noexcept nogil:
    cdef Py_ssize_t k
    if not compares_as_tuple(value):
        return (
            PyUnicode_CheckExact(value) or PyLong_CheckExact(value) or PyFloat_CheckExact(value)
            or PyBool_Check(value) or value == <PyObject*>None or is_a(value, ENUM)
        )
    for k in range(PyTuple_GET_SIZE(value)):
        if depth == 0 or not immutable_within(PyTuple_GET_ITEM(value, k), depth - 1):
            return False
    return has_no_dict(value)


cdef int64_t is_immutable(PyObject* value) noexcept nogil:
    return immutable_within(value, DEEPEST)


cdef inline bint as_double(PyObject* value, double* out) noexcept nogil:
    """False unless a double holds it exactly."""
    cdef int overflow = 0
    if PyFloat_CheckExact(value):
        out[0] = PyFloat_AS_DOUBLE(value)
        return True
    if not compares_as_int(value):
        return False
    out[0] = PyLong_AsLongLongAndOverflow(value, &overflow)
    return not overflow and fabs(out[0]) < 2.0 ** 53


cdef inline int64_t ordered(double left, double right, int64_t test) noexcept nogil:
    if test == Py_EQ or test == Py_NE:
        return (left == right) == (test == Py_EQ)
    if test == Py_LT or test == Py_LE:
        return left < right or (test == Py_LE and left == right)
    return left > right or (test == Py_GE and left == right)


cdef inline int family_of(PyObject* value) noexcept nogil:
    """Values of different families are unequal. 0 for one that may compare in any way."""
    if PyFloat_CheckExact(value) or compares_as_int(value):
        return 1
    return 2 if compares_as_str(value) else 3 if compares_as_tuple(value) else (
        4 if compares_by_identity(value) else 0
    )


cdef int64_t compare_within(PyObject* left, PyObject* right, int64_t test,
                            int depth) noexcept nogil:
    cdef int family = family_of(left), theirs = family_of(right)
    cdef double a, b
    cdef Py_ssize_t k
    cdef int64_t same
    if family == 0 or theirs == 0 or depth == 0:
        return UNSURE
    if family != theirs or family == 4:
        return (left == right) == (test == Py_EQ) if test in (Py_EQ, Py_NE) else UNSURE
    if family == 1:
        # Containers find a NaN by identity, which a kernel does not keep.
        if as_double(left, &a) and as_double(right, &b) and a == a and b == b:
            return ordered(a, b, test)
        return UNSURE
    if family == 2:
        return ordered(0 if left == right else PyUnicode_Compare(left, right), 0, test)
    for k in range(min(PyTuple_GET_SIZE(left), PyTuple_GET_SIZE(right))):
        same = compare_within(
            PyTuple_GET_ITEM(left, k), PyTuple_GET_ITEM(right, k), Py_EQ, depth - 1
        )
        if same == UNSURE or (not same and test in (Py_EQ, Py_NE)):
            return UNSURE if same == UNSURE else test == Py_NE
        if not same:
            return compare_within(
                PyTuple_GET_ITEM(left, k), PyTuple_GET_ITEM(right, k), test, depth - 1
            )
    return ordered(PyTuple_GET_SIZE(left), PyTuple_GET_SIZE(right), test)


cdef int64_t compare(PyObject* left, PyObject* right, int64_t test) noexcept nogil:
    return compare_within(left, right, test, DEEPEST)


cdef int64_t compare_number(PyObject* left, double right, int64_t test) noexcept nogil:
    cdef double value
    if as_double(left, &value):
        return ordered(value, right, test)
    return test == Py_NE if family_of(left) > 1 and test in (Py_EQ, Py_NE) else UNSURE


cdef int64_t frozen_length(PyObject* value) noexcept nogil:
    if PyUnicode_CheckExact(value):
        return PyUnicode_GET_LENGTH(value)
    return PyTuple_GET_SIZE(value) if PyTuple_CheckExact(value) else UNSURE


cdef int64_t frozen_truth(PyObject* value) noexcept nogil:
    cdef int64_t word
    cdef int64_t kind = number(value, &word), length
    if kind != NO_NUMBER:
        return (word << 1 if kind == FLOAT else word) != 0  # the shift drops the sign of -0.0
    length = 0 if value == <PyObject*>None else frozen_length(value)
    return min(length, 1)


cdef PyObject* frozen_item(PyObject* items, int64_t k) noexcept nogil:
    if not PyTuple_CheckExact(items) or not -PyTuple_GET_SIZE(items) <= k < PyTuple_GET_SIZE(items):
        return NULL
    return PyTuple_GET_ITEM(items, k + (k < 0) * PyTuple_GET_SIZE(items))


cdef PyObject* shared_body_of(Message message) noexcept nogil:
    """The body that all readers of the message share, so it must not be changed."""
    return <PyObject*>message.body


OPERATIONS = {
    "number": Operation(<size_t>number, "pp>i"),
    "is_immutable": Operation(<size_t>is_immutable, "p>i"),
    "compare": Operation(<size_t>compare, "ppi>n"),
    "compare_number": Operation(<size_t>compare_number, "pdi>n"),
    "frozen_length": Operation(<size_t>frozen_length, "p>n"),
    "frozen_truth": Operation(<size_t>frozen_truth, "p>n"),
    "frozen_item": Operation(<size_t>frozen_item, "pi>o"),
    "shared_body_of": Operation(<size_t>shared_body_of, "p>o"),
}
