"""What a kernel reads outside its turn: globals, methods, parameters, the world's attributes.

The compiler lists the steps by which it found each. They are taken again before a phase, and after
any Python code has run in it. A number or an address goes into a slot that the kernel reads; of
anything else it is checked that it is still what the kernel was compiled for. No step runs any of
the model's code.
"""

cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport Py_TYPE, PyTypeObject
from libc.stdlib cimport calloc, free

from swarmcore.kernel.fast_calls cimport class_attribute
from swarmcore.model.turn cimport real

cdef extern from "Python.h":
    """
    #define swarmcore_function(f) ((PyFunctionObject*)(f))
    #define swarmcore_globals(f) (swarmcore_function(f)->func_globals)
    #define swarmcore_builtins(f) (swarmcore_function(f)->func_builtins)
    #define swarmcore_cell(f, k) \
        PyCell_GET(PyTuple_GET_ITEM(swarmcore_function(f)->func_closure, k))
    """
    PyObject* globals_of "swarmcore_globals" (object function)
    PyObject* builtins_of "swarmcore_builtins" (object function)
    PyObject* cell_of "swarmcore_cell" (object function, Py_ssize_t number)
    PyObject* PyFunction_GET_CODE(object function)
    object PyObject_GenericGetDict(object owner, void* context)

cpdef enum Fetch:
    GIVEN            # the key itself
    GLOBAL           # of a function
    CELL             # of a function's closure
    CODE             # of a function
    CLASS_ATTRIBUTE  # as it stands in a class or its bases, not bound
    OWN_ATTRIBUTE    # in an object's __dict__
    ITEM             # of a dict, a list or a tuple
    CALL             # key(parent)

cpdef enum Check:
    IS        # the expected object, or one that nothing but `is` can tell from it
    TYPE      # exactly the expected class
    REAL      # likewise, and the slot gets it as a double
    WHOLE     # likewise, as a 64-bit integer


class Absent:
    """What a step finds where there is nothing."""


cdef object absent = Absent


cdef inline object or_absent(PyObject* found):
    return absent if found == NULL else <object>found


cdef bint alike(one, other) except -1:
    if one is other or type(one) is not type(other):
        return one is other
    if type(one) is tuple:
        return len(one) == len(other) and all([alike(a, b) for a, b in zip(one, other)])
    if type(one) is float:  # 0.0 equals -0.0
        return real(one).whole == real(other).whole
    return type(one) in (str, int) and one == other


cpdef object fetch(int how, object parent, object key):
    cdef PyObject* found
    if how == CLASS_ATTRIBUTE:
        return or_absent(class_attribute(<PyTypeObject*>parent, key))
    if how == CODE:
        return <object>PyFunction_GET_CODE(parent)
    if how == GLOBAL:
        found = PyDict_GetItemWithError(<object>globals_of(parent), key)
        if found == NULL:
            found = PyDict_GetItemWithError(<object>builtins_of(parent), key)
        return or_absent(found)
    if how == OWN_ATTRIBUTE:
        return or_absent(PyDict_GetItemWithError(PyObject_GenericGetDict(parent, NULL), key))
    if how == CELL:
        return or_absent(cell_of(parent, key))
    if how == ITEM:
        if isinstance(parent, dict):
            return or_absent(PyDict_GetItemWithError(parent, key))
        return parent[key] if -len(parent) <= key < len(parent) else absent
    return key if how == GIVEN else key(parent)


@cython.final
cdef class Inputs:
    def __cinit__(self, list steps not None, list slots not None, list copied not None,
                  list appended not None):
        """A step is (fetch, parent, key, check, expected, slot). `slots` has their first values."""
        cdef int k
        self.count, self.described, self.objects = len(steps), steps, [None] * len(steps)
        self.copied, self.appended = copied, appended
        self.steps = <InputStep*>calloc(len(steps) + 1, sizeof(InputStep))
        self.slots = <int64_t*>calloc(len(slots) + 1, sizeof(int64_t))
        if self.steps == NULL or self.slots == NULL:
            raise MemoryError
        for k, (how, parent, key, check, expected, slot) in enumerate(steps):
            self.steps[k] = InputStep(how, parent, <PyObject*>key, check, <PyObject*>expected, slot)
        for k, value in enumerate(slots):
            self.slots[k] = value

    def __dealloc__(self):
        free(self.steps)
        free(self.slots)

    cdef int refresh(self) except -1:
        cdef const InputStep* step
        cdef int64_t word = 0
        cdef int k, overflow = 0
        cdef bint changed = False
        cdef list objects = self.objects
        for k in range(self.count):
            step, self.last_step = &self.steps[k], k
            found = objects[k] = fetch(step.fetch, objects[step.parent], <object>step.key)
            if step.check == IS:
                if <PyObject*>found != step.expected and not alike(found, <object>step.expected):
                    return UNFIT
            elif <PyObject*>Py_TYPE(found) != step.expected:
                return UNFIT
            if step.slot < 0:
                continue
            if step.check == REAL:
                word = real(found).whole
            elif step.check == WHOLE:
                word = PyLong_AsLongLongAndOverflow(int(found), &overflow)
                if overflow:
                    return UNFIT
            else:
                word = <int64_t><PyObject*>found
            changed |= self.slots[step.slot] != word
            self.slots[step.slot] = word
        for k in self.appended:
            self.last_step = k
            if self.has_copied(<PyObject*>objects[k]):
                return UNFIT
        return CHANGED if changed else SAME

    cdef bint has_copied(self, PyObject* container) noexcept:
        cdef int k
        for k in self.copied:
            if <PyObject*>self.objects[k] == container:
                return True
        return False

    cdef void release(self) noexcept:
        cdef int k
        for k in range(self.count):
            self.objects[k] = None
