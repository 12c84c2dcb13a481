from cpython.object cimport PyObject, PyTypeObject

cimport swarmcore.kernel.abi

# Python's vectorcall convention. `args` holds the positional arguments, the instance first, and
# then the values of the keywords, whose names are in the tuple `names`, or NULL if there are none.
ctypedef object (*Vectorcall)(PyObject* method, PyObject** args, size_t flags, PyObject* names)

cdef extern from "Python.h":
    Py_ssize_t positional_count "PyVectorcall_NARGS" (size_t flags)
    object vectorcall "PyObject_Vectorcall" (
        PyObject* function, PyObject** args, size_t flags, PyObject* names
    )
    # What a class or one of its bases holds under a name, borrowed; NULL, with no error, if none.
    PyObject* class_attribute "_PyType_Lookup" (PyTypeObject* cls, object name)


cdef class FastMethod:
    cdef Vectorcall entry  # what the interpreter calls
    cdef object general  # the same method as an ordinary function, for the calls that `entry` skips
    cdef dict __dict__
    cdef object __weakref__


cdef int speed_up_method(type cls, str name, Vectorcall entry) except -1
cdef int own_inherited_methods(type cls) except -1
