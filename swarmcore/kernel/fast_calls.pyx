"""Methods that the interpreter calls with less work than Cython's own.

A Cython method that takes `*args` or `**options` has a tuple and a dict built for each call. A
FastMethod is handed the arguments where they lie, on the interpreter's stack.
"""

import functools
import types

cdef extern from *:
    """
    static void swarmcore_call_as_method(PyTypeObject* cls, Py_ssize_t entry_offset) {
        cls->tp_vectorcall_offset = entry_offset;
        cls->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR;
    }
    static int swarmcore_set_in_class(PyTypeObject* cls, PyObject* name, PyObject* value) {
        int status = PyDict_SetItem(cls->tp_dict, name, value);
        PyType_Modified(cls);
        return status;
    }
    #define swarmcore_copy_method(cls, method) \
        PyDescr_NewMethod(cls, ((PyMethodDescrObject*)(method))->d_method)
    """
    object PyMethod_New(object function, object instance)
    void call_as_method "swarmcore_call_as_method" (PyTypeObject* cls, Py_ssize_t entry_offset)
    # As setattr, which extension classes refuse.
    int set_in_class "swarmcore_set_in_class" (PyTypeObject* cls, str name, object value) except -1
    object copy_method "swarmcore_copy_method" (PyTypeObject* cls, object method)


cdef class FastMethod:
    """A method whose usual calls go to a C function. It binds and pickles as a function does."""

    def __call__(self, /, *args, **options):
        return self.general(*args, **options)

    def __get__(self, instance, owner):
        return self if instance is None else PyMethod_New(self, instance)

    def __reduce__(self):
        return self.__qualname__

    def __repr__(self):
        return f"<method {getattr(self, '__qualname__', '?')}>"


cdef int enable_entries() except -1:
    """Tell Python where `entry` is, and that `a.method(b)` needs no bound method object."""
    cdef FastMethod sample = FastMethod()
    call_as_method(<PyTypeObject*>FastMethod, <char*>&sample.entry - <char*><PyObject*>sample)


enable_entries()


cdef int speed_up_method(type cls, str name, Vectorcall entry) except -1:
    """Put a FastMethod in the place of a method of an extension class."""
    cdef FastMethod method = FastMethod()
    method.entry, method.general = entry, getattr(cls, name)
    set_in_class(<PyTypeObject*>cls, name, functools.update_wrapper(method, method.general))


cdef int own_inherited_methods(type cls) except -1:
    """Give an extension class its own copies of the plain C methods of its bases.

    The interpreter has a quick way to call one, but only on an instance of the very class that
    holds it.
    """
    for name in dir(cls):
        method = getattr(cls, name)
        if not name.startswith("_") and type(method) is types.MethodDescriptorType:
            set_in_class(<PyTypeObject*>cls, name, copy_method(<PyTypeObject*>cls, method))
