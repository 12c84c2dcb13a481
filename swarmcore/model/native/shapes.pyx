"""How the value of an agent's attribute is kept in columns: as a tag, and some 64-bit words.

The tag stands for a shape, which is one of:

    int, float, bool, or one of NUMPY_NUMBERS    one word
    ("constant", class, value)                   None, a string or an enum's member; no word
    ("tuple", class, shapes)                     the words of its items
    ("array", class of its items, dimensions)    the address of a NumPy array
    object                                       the address of anything else

Tags belong to the class of agent and not to a simulation, so that simulations can share a kernel.
"""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject

from swarmcore.model.table cimport Number

import enum
import typing
import weakref

import numpy as np

from swarmcore.model.agents.attributes import slots_of
from swarmcore.model.native.object_identity import may_call_id

NUMPY_NUMBERS = frozenset([
    np.bool_, np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.float32,
    np.float64,
])

cdef int MOST_ATTRIBUTES = 64, MOST_SHAPES = 40, MOST_CONSTANTS = 24
cdef object by_class = weakref.WeakKeyDictionary(), plain_tuples = weakref.WeakKeyDictionary()
cdef tuple NAMED_TUPLE_METHODS = ("__new__", "__repr__", "__getnewargs__", "__replace__")
cdef object Enum = enum.Enum, ndarray = np.ndarray


def shapes_of(cls):
    if cls not in by_class:
        # The cache of slots_of() would keep the class alive, and any world that it refers to.
        by_class.setdefault(cls, ClassShapes(slots_of.__wrapped__(cls), may_call_id(cls)))
    return by_class[cls]


cpdef bint is_plain_tuple(cls) except -1:
    """Whether it is `tuple`, or a named tuple that holds and does nothing more."""
    if cls is not tuple and cls not in plain_tuples:
        plain_tuples[cls] = (
            issubclass(cls, tuple) and hasattr(cls, "_fields") and not cls.__dictoffset__
            and all([
                name in NAMED_TUPLE_METHODS and "_fields" in vars(base)
                for base in cls.__mro__ if base not in (tuple, object, typing.Generic)
                for name, member in vars(base).items()
                if name.startswith("__") and (callable(member) or name == "__new__")
            ])
        )
    return cls is tuple or plain_tuples[cls]


def array_shape(value):
    """None unless it is an array whose items compiled code can read."""
    if (type(value) is ndarray and value.ndim and value.dtype.type in NUMPY_NUMBERS
            and value.dtype.isnative):
        return "array", value.dtype.type, value.ndim


cpdef int width_of(shape) except -1:
    if type(shape) is not tuple or shape[0] == "array":
        return 1
    return 0 if shape[0] == "constant" else sum([width_of(item) for item in shape[2]])


cdef bint holds_constant(shape) except -1:
    if type(shape) is not tuple or shape[0] == "array":
        return False
    if shape[0] == "constant":
        return shape[2] is not None
    return any([holds_constant(item) for item in shape[2]])


cdef object take_apart(value, int64_t* words, int* used, int depth):
    """Write the words of a value, and return its shape; None if it must stay an object."""
    cdef int overflow = 0
    cls = type(value)
    if value is None or cls is str or isinstance(value, Enum):
        return "constant", cls, value
    if isinstance(value, tuple):
        if depth > 2 or len(value) > MOST_WORDS or not is_plain_tuple(cls):
            return None
        items = tuple([take_apart(item, words, used, depth + 1) for item in value])
        return None if None in items else ("tuple", cls, items)
    if used[0] == MOST_WORDS or not (
        cls is float or cls is int or cls is bool or cls in NUMPY_NUMBERS
    ):
        return None
    if is_real(cls):
        words[used[0]] = Number(real=value).whole
    else:
        words[used[0]] = PyLong_AsLongLongAndOverflow(int(value), &overflow)
    used[0] += 1
    return None if overflow else cls


cdef inline bint is_real(cls) except -1:
    return cls is float or (cls is not int and cls is not bool and issubclass(cls, np.floating))


cdef object put_together(shape, const int64_t* words, int* used):
    if type(shape) is not tuple:
        used[0] += 1
        if is_real(shape):
            return shape(Number(whole=words[used[0] - 1]).real)
        return shape(words[used[0] - 1])
    if shape[0] == "constant":
        return shape[2]
    return tuple.__new__(shape[1], [put_together(item, words, used) for item in shape[2]])


@cython.final
cdef class Attribute:
    def __cinit__(self, ClassShapes owner not None, str name not None):
        self.owner, self.name, self.number = owner, name, len(owner.attributes)
        self.is_slot, self.shapes, self.tags = name in owner.slots, [None], {}

    cpdef int tag_of(self, object shape) except -1:
        tag = self.tags.get(shape)
        if tag is not None:
            return tag
        if shape is not object and (
            len(self.shapes) >= MOST_SHAPES or width_of(shape) > MOST_WORDS
            or (holds_constant(shape) and self.constants >= MOST_CONSTANTS)
        ):
            return MISSING
        cdef int new = len(self.shapes)
        self.shapes.append(shape)
        self.tags[shape] = new
        self.by_reference[new] = shape is object or (type(shape) is tuple and shape[0] == "array")
        self.float_tag = new if shape is float else self.float_tag
        self.int_tag = new if shape is int else self.int_tag
        self.constants += holds_constant(shape)
        self.width = max(self.width, width_of(shape))
        self.owner.version += 1
        return new

    cdef int encode(self, object value, int64_t* words) except -1:
        cdef int used = 0, overflow = 0, tag
        if type(value) is float and self.float_tag:
            words[0] = Number(real=value).whole
            return self.float_tag
        if type(value) is int and self.int_tag:
            words[0] = PyLong_AsLongLongAndOverflow(value, &overflow)
            if not overflow:
                return self.int_tag
        shape = None
        if type(value) is ndarray:
            shape = array_shape(value)
        elif type(value) is not list and type(value) is not dict:
            shape = take_apart(value, words, &used, 0)
        tag = (MISSING if shape is None else self.tag_of(shape)) or self.tag_of(object)
        if self.by_reference[tag]:
            words[0] = <int64_t><PyObject*>value
        return tag

    cdef object decode(self, int tag, const int64_t* words):
        cdef int used = 0
        if tag == self.float_tag:
            return Number(whole=words[0]).real
        if tag == self.int_tag:
            return words[0]
        if self.by_reference[tag]:
            return <object><PyObject*>words[0]
        return put_together(self.shapes[tag], words, &used)


@cython.final
cdef class ClassShapes:
    """The attributes that agents of one class have been seen with."""

    def __cinit__(self, tuple slots not None, bint keeps_identity):
        self.attributes, self.slots, self.keeps_identity = {}, slots, keeps_identity

    cpdef Attribute attribute(self, object name):
        found = self.attributes.get(name)
        if found is None and type(name) is str and len(self.attributes) < MOST_ATTRIBUTES:
            found = self.attributes[name] = Attribute(self, name)
        return <Attribute>found
