"""Python's lists, dicts, sets, deques and plain objects, for a kernel that has the GIL.

Every change is noted in `CallFrame.changes` with how to undo it, and every object that is made or
replaced lasts until the turn ends, so the kernel can hold bare addresses. Whatever could run the
model's own code, such as a key with its own `__hash__`, stops the turn. So does any exception.
"""

from cpython.dict cimport PyDict_GetItemWithError
from cpython.list cimport PyList_GET_ITEM
from cpython.method cimport PyMethod_Check, PyMethod_GET_FUNCTION, PyMethod_GET_SELF
from cpython.object cimport (
    Py_EQ, Py_LT, PyObject, PyObject_GenericGetAttr, PyObject_GenericSetAttr, PyObject_TypeCheck,
    PyTypeObject,
)
from cpython.ref cimport Py_DECREF
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from swarmcore.model.native.agent_store cimport AgentStore
from swarmcore.model.native.frame cimport CHANGE_SIZE, CallFrame, hold, truncate, will_undo
from swarmcore.model.native.inputs cimport Inputs
from swarmcore.model.native.shapes cimport Attribute
from swarmcore.model.native.value_operations cimport UNSURE, compare, is_immutable

import collections
import enum
import operator
import types

from swarmcore.model.agents.agent import Agent
from swarmcore.model.native.operation import Operation
from swarmcore.model.native.shapes import NUMPY_NUMBERS, is_plain_tuple

cdef extern from "Python.h":
    """
    #define swarmcore_lookup_in(owner, name) _PyType_Lookup(Py_TYPE(owner), name)
    #define swarmcore_has_setattr(owner) (Py_TYPE(owner)->tp_setattro != PyObject_GenericSetAttr)
    #define swarmcore_has_getattr(owner) (Py_TYPE(owner)->tp_getattro != PyObject_GenericGetAttr)
    #define swarmcore_has_finalizer(value) (Py_TYPE(value)->tp_finalize != NULL)
    #define swarmcore_is_descriptor(member) (Py_TYPE(member)->tp_descr_get != NULL)
    """
    PyObject* class_attribute "swarmcore_lookup_in" (object owner, object name)
    bint has_setattr "swarmcore_has_setattr" (object owner)
    bint has_getattr "swarmcore_has_getattr" (object owner)
    bint has_finalizer "swarmcore_has_finalizer" (object value)
    ctypedef struct setentry:
        PyObject* key
        Py_ssize_t hash
    ctypedef struct PySetObject:
        Py_ssize_t fill, used, mask  # slots ever used, items, and the number of slots less one
        setentry* table
    object PyObject_GenericGetDict(object owner, void* context)
    bint is_descriptor "swarmcore_is_descriptor" (object member)

cdef object deque = collections.deque, defaultdict = collections.defaultdict
cdef object Counter = collections.Counter
cdef object set_item = operator.setitem, delete_item = operator.delitem
cdef object set_attribute = setattr, set_own = object.__setattr__
cdef object list_pop = list.pop, list_append = list.append
cdef object agent_class = Agent, module_class = types.ModuleType
cdef frozenset VIEWS = frozenset([type({}.keys()), type({}.values()), type({}.items())])
cdef frozenset HASHED = frozenset([set, frozenset, type({}.keys())])
cdef frozenset FIELDS = frozenset([
    types.MemberDescriptorType, type(collections.namedtuple("Named", "field").field)
])
cdef frozenset FACTORIES = frozenset([int, float, bool, list, dict, set, deque])
cdef Py_ssize_t SMALL = 64  # a container of at most so many items is copied to undo a change

# Methods by what they do to their container, and by whether they compare or hash their arguments.
READING = frozenset("get keys values items index count copy most_common".split())
CHANGING = frozenset(
    "append appendleft pop popleft setdefault insert remove extend clear update reverse".split()
)
cdef frozenset KEYED = frozenset("get index count setdefault remove".split())


cdef inline bint is_dict(value) noexcept:
    cls = type(value)
    return cls is dict or cls is defaultdict or cls is Counter


cdef inline bint is_sequence(value) noexcept:
    cls = type(value)
    return cls is list or cls is tuple or cls is deque or cls is str or is_named_tuple(value)


cdef inline bint is_named_tuple(value) noexcept:
    return isinstance(value, tuple) and type(value) is not tuple and is_plain_tuple(type(value))


cdef inline bint is_container(value) noexcept:
    cls = type(value)
    return is_sequence(value) or is_dict(value) or cls is set or cls is frozenset or cls in VIEWS


cdef inline bint is_key(value) noexcept:
    if type(value) is str or type(value) is int:
        return True
    return (is_immutable(<PyObject*>value) or type(value) in NUMPY_NUMBERS) and not has_nan(value)


cdef bint has_nan(value) noexcept:
    """Containers find a NaN by its identity, which a kernel does not keep."""
    cdef Py_ssize_t k
    if type(value) is str or type(value) is int:
        return False
    if not isinstance(value, tuple):
        return (type(value) is float or type(value) in NUMPY_NUMBERS) and value != value
    for k in range(PyTuple_GET_SIZE(value)):
        if has_nan(<object>PyTuple_GET_ITEM(value, k)):
            return True
    return False


cdef bint is_plain(value, int depth) except -1:
    """Whether it is made of built-in containers, numbers and strings alone."""
    if isinstance(value, enum.Enum) or is_named_tuple(value):  # they may print in any way
        return False
    if type(value) is defaultdict:  # even a format that names a key would add it
        return False
    if not is_container(value) or type(value) is str:
        return is_key(value)
    for item in value.items() if is_dict(value) else value:
        if depth == 0 or not is_plain(item, depth - 1):
            return False
    return True


cdef inline PyObject* kept(CallFrame frame, value) except NULL:
    frame.touched = True
    hold(&frame.made, <PyObject*>value)
    return <PyObject*>value


cdef inline bint may_change(CallFrame frame, container, undo, PyObject* key,
                            PyObject* old) except -1:
    """Whether the kernel may. If so, it records `undo(container, key, old)`, less NULL arguments.

    A kernel must not change a container whose content it has been given as constants.
    """
    if (<Inputs>frame.inputs).has_copied(<PyObject*>container):
        return False
    will_undo(frame, undo, container, key, old)
    return True


# Making objects

cdef PyObject* box_int(CallFrame frame, int64_t value) noexcept:
    return kept(frame, value)


cdef PyObject* box_float(CallFrame frame, double value) noexcept:
    return kept(frame, value)


cdef PyObject* box(CallFrame frame, int64_t first_note) noexcept:
    """The value that the latest notes describe."""
    try:
        frame.touched = True
        frame.evaluate(first_note, frame.n_notes)
        return frame.made.at[frame.made.count - 1]
    except Exception:
        return NULL
    finally:
        frame.n_notes = first_note


cdef PyObject* call_pure(CallFrame frame, function, tuple arguments) noexcept:
    """Call a function that changes nothing, if its arguments are plain values."""
    try:
        return kept(frame, function(*arguments)) if is_plain(arguments, 4) else NULL
    except Exception:
        return NULL


cdef PyObject* combine(CallFrame frame, function, left, right, int64_t is_in_place) noexcept:
    """An operator on two lists, tuples, strings or sets. In place, a list or a set would change."""
    cls = type(left)
    try:
        if cls is not type(right) or (is_in_place and (cls is list or cls is set)):
            return NULL
        if cls is list or cls is tuple or cls is str or (
            (cls is set or cls is frozenset) and is_plain((left, right), 4)
        ):
            return kept(frame, function(left, right))
    except Exception:
        pass
    return NULL


# Reading

cdef int64_t length(value) noexcept:
    return len(value) if is_container(value) else UNSURE


cdef int64_t sequence_length(value) noexcept:
    return len(value) if is_sequence(value) else UNSURE


cdef int64_t truth(value) noexcept:
    if value is None:
        return False
    if is_container(value) or type(value) in (int, float, bool):
        return True if value else False
    if class_attribute(value, "__bool__") == NULL and class_attribute(value, "__len__") == NULL:
        return True
    return UNSURE


cdef int64_t is_instance(value, cls) noexcept:
    """An object with a `__class__` of its own can pass for one of another class."""
    if class_attribute(value, "__class__") != class_attribute(None, "__class__"):
        return UNSURE
    return cls in type(value).__mro__


cdef int64_t contains(container, item) noexcept:
    cdef int64_t same
    if is_dict(container) or type(container) in HASHED:
        return item in container if is_key(item) else UNSURE
    if type(container) is str:
        return item in container if type(item) is str else UNSURE
    if not is_container(container) or (type(container) in VIEWS and not is_key(item)):
        return UNSURE
    for other in container:
        same = compare(<PyObject*>other, <PyObject*>item, Py_EQ)
        if same:
            return same
    return False


cdef PyObject* item_at(CallFrame frame, container, int64_t index) noexcept:
    if type(container) is list and 0 <= index < len(<list>container):
        return PyList_GET_ITEM(container, index)
    return item(frame, container, index)


cdef PyObject* item(CallFrame frame, container, key) noexcept:
    cdef PyObject* found
    try:
        if not is_dict(container):
            if is_sequence(container) and (type(key) is slice or is_key(key)):
                return kept(frame, container[key])
            return NULL
        if not is_key(key):
            return NULL
        found = PyDict_GetItemWithError(container, key)
        if found != NULL or type(container) is dict:
            return found
        if type(container) is defaultdict and not (
            container.default_factory in FACTORIES
            and may_change(frame, container, delete_item, <PyObject*>key, NULL)
        ):
            return NULL
        return kept(frame, container[key])
    except Exception:
        return NULL


cdef PyObject* get(container, key, PyObject* default) noexcept:
    """`container.get(key, default)`."""
    if not (is_dict(container) and is_key(key)):
        return NULL
    cdef PyObject* found = PyDict_GetItemWithError(container, key)
    return default if found == NULL else found


cdef PyObject* iterator(CallFrame frame, container) noexcept:
    return kept(frame, iter(container)) if is_container(container) else NULL


cdef int64_t advance(CallFrame frame, iterator, PyObject** out) noexcept:
    """Whether there was another item."""
    try:
        found = next(iterator, frame)
    except Exception:
        return UNSURE
    out[0] = NULL if found is frame else kept(frame, found)
    return found is not frame


cdef inline bint has_plain_attribute(owner, name) except -1:
    """Whether it is one that no property stands for. An agent's may be in columns."""
    cdef PyObject* member = class_attribute(owner, name)
    return not PyObject_TypeCheck(owner, <PyTypeObject*>agent_class) and (
        member == NULL or not is_descriptor(<object>member) or type(<object>member) in FIELDS
    ) and (
        not has_getattr(owner)
        or type(<object>class_attribute(owner, "__getattribute__")) is types.WrapperDescriptorType
    )


cdef PyObject* attribute(CallFrame frame, owner, name) noexcept:
    try:
        if type(owner) is type:
            found = class_member(owner, name)
            return NULL if is_descriptor(found) else kept(frame, found)
        if not isinstance(owner, type) and has_plain_attribute(owner, name):
            return kept(frame, PyObject_GenericGetAttr(owner, name))
    except Exception:
        pass
    return NULL


cdef int64_t has_member(owner, name, member) noexcept:
    """Whether the name leads to this function or property of its class."""
    if class_attribute(owner, name) != <PyObject*>member or has_getattr(owner) or (
        PyObject_TypeCheck(owner, <PyTypeObject*>agent_class)
    ):
        return False
    if type(member) is property:
        return True
    found = PyObject_GenericGetAttr(owner, name)  # which may be the object's own
    return PyMethod_Check(found) and (
        PyMethod_GET_FUNCTION(found) == <PyObject*>member
        and PyMethod_GET_SELF(found) == <PyObject*>owner
    )


cdef object class_member(cls, name):
    for base in cls.__mro__:
        if name in vars(base) and not hasattr(type, name):
            return vars(base)[name]
    raise AttributeError(name)


# Changing

cdef int64_t put_attribute(CallFrame frame, owner, name, value) noexcept:
    """Set an attribute that exists already. Returns whether that failed."""
    try:
        if type(owner) is type or type(owner) is module_class:
            old = vars(owner)[name]
            if type(owner) is type and is_descriptor(old):  # a method, which may be inlined
                return True
        elif has_plain_attribute(owner, name) and not has_setattr(owner):
            is_slot = class_attribute(owner, name) != NULL and is_descriptor(
                <object>class_attribute(owner, name)
            )
            old = getattr(owner, name) if is_slot else PyObject_GenericGetDict(owner, NULL)[name]
        else:
            return True
        if has_finalizer(old):  # which would run later than in the interpreter
            return True
        setattr(owner, name, value)
    except Exception:
        return True
    will_undo(frame, set_attribute, owner, <PyObject*>name, <PyObject*>old)
    return False


cdef int64_t put_own(CallFrame frame, AgentStore store, Attribute attribute, value) noexcept:
    """Keep an attribute of the acting agent on its object. Returns whether it failed."""
    try:
        agent = store.holder(frame.turn.row)
        old = PyObject_GenericGetAttr(agent, attribute.name)
        PyObject_GenericSetAttr(agent, attribute.name, value)
    except Exception:
        return True
    will_undo(frame, set_own, agent, <PyObject*>attribute.name, <PyObject*>old)
    return False


cdef int64_t put_item(CallFrame frame, container, key, value) noexcept:
    cdef PyObject* old
    try:
        if is_dict(container) and is_key(key):
            old = PyDict_GetItemWithError(container, key)
        elif (type(container) is list or type(container) is deque) and type(key) is int:
            old = kept(frame, container[key])
        else:
            return True
        undo = delete_item if old == NULL else set_item
        if not may_change(frame, container, undo, <PyObject*>key, old):
            return True
        container[key] = value
    except Exception:
        return True
    return False


def put_bytes(size_t address, bytes old):
    memcpy(<void*>address, <const char*>old, len(old))


cdef void change_bytes(CallFrame frame, const char* address, int64_t size) noexcept:
    """Record the old bytes, before the kernel overwrites an item of an array."""
    old = address[:size]
    will_undo(frame, put_bytes, <size_t>address, <PyObject*>old, NULL)


def refill(container, old):
    container.clear()
    if is_dict(container):
        dict.update(container, old)
    else:
        container.extend(old)


cdef tuple how_to_undo(container, str name, tuple arguments):
    """A function, and what it takes after the container. None if that would cost too much."""
    cls = type(container)
    if cls is list or (cls is deque and container.maxlen != len(container)):
        if name == "append" and len(arguments) == 1:
            return (cls.pop,)
        if name == "pop" and container and (not arguments or type(arguments[0]) is int):
            place = range(len(container))[arguments[0] if arguments else -1]
            return cls.insert, place, container[place]
    if cls is deque and container and name == "popleft" and not arguments:
        return cls.appendleft, container[0]
    if cls is deque and container and name == "append" and len(arguments) == 1:
        return cls.appendleft, container[0]  # it is full, so undoing drops the new item
    if name == "setdefault" and is_dict(container) and arguments:
        return (len,) if arguments[0] in container else (delete_item, arguments[0])
    if len(container) <= SMALL or name in ("clear", "reverse"):  # which cost as much as a copy
        return refill, dict(container) if is_dict(container) else list(container)
    return None


cdef PyObject* method(CallFrame frame, container, str name, tuple arguments) noexcept:
    """One of READING or CHANGING."""
    cls = type(container)
    try:
        if not (cls is list or cls is deque or cls is tuple or is_dict(container)):
            return NULL
        if arguments and (name in KEYED or name == "pop") and not is_key(arguments[0]):
            return NULL
        if name in ("index", "count", "remove") and contains(container, arguments[0]) == UNSURE:
            return NULL
        if name == "most_common" and not is_plain((container, arguments), 4):
            return NULL
        if name == "index" and len(arguments) > 1 and not is_plain(container, 4):
            return NULL
        if name in ("count", "extend", "update", "insert") and not (
            is_plain(container if name == "count" else arguments[:1], 4)
        ):
            return NULL
        if name in CHANGING:
            undo = how_to_undo(container, name, arguments)
            if undo is None or not may_change(
                frame, container, undo[0], item_or_null(undo, 1), item_or_null(undo, 2)
            ):
                return NULL
            if undo[0] is not refill:  # refill() is right even if the call fails
                return kept(frame, call_or_drop_undo(frame, container, name, arguments))
        return kept(frame, getattr(container, name)(*arguments))
    except Exception:
        return NULL


cdef inline PyObject* item_or_null(tuple items, Py_ssize_t k) noexcept:
    return PyTuple_GET_ITEM(items, k) if k < len(items) else NULL


cdef object call_or_drop_undo(CallFrame frame, container, str name, tuple arguments):
    try:
        return getattr(container, name)(*arguments)
    except Exception:
        truncate(&frame.changes, frame.changes.count - CHANGE_SIZE)
        raise


cdef int64_t append(CallFrame frame, container, value) noexcept:
    if type(container) is not list:
        return method(frame, container, "append", (value,)) == NULL
    if not may_change(frame, container, list_pop, NULL, NULL):
        return True
    (<list>container).append(value)
    return False


cdef int64_t add_to_set(CallFrame frame, container, value) noexcept:
    """It fails if the set would have to grow, since its old order could not be restored."""
    cdef PySetObject* table = <PySetObject*><PyObject*>container
    try:
        if type(container) is not set or not is_key(value):
            return True
        if value in <set>container:
            return False
        fill = <object>table.fill
        if 5 * (table.fill + 1) >= 3 * table.mask or not may_change(
            frame, container, take_out, <PyObject*>value, <PyObject*>fill
        ):
            return True
        (<set>container).add(value)
    except Exception:
        return True
    return False


def take_out(set container, value, Py_ssize_t fill):
    """Undo `add`. If that took a new place, `discard` would leave a mark there."""
    cdef PySetObject* table = <PySetObject*><PyObject*>container
    cdef Py_ssize_t k
    if table.fill == fill:
        container.discard(value)
        return
    for k in range(table.mask + 1):
        if table.table[k].key == <PyObject*>value:
            table.table[k].key, table.table[k].hash = NULL, 0
            table.fill, table.used = fill, table.used - 1
            Py_DECREF(value)


# The heaps of `heapq`. Its moves are repeated here, so that each can be undone.

cdef inline int place(CallFrame frame, list heap, Py_ssize_t k, value) except -1:
    cdef object index = k
    will_undo(frame, set_item, heap, <PyObject*>index, PyList_GET_ITEM(heap, k))
    heap[k] = value


cdef bint rise(CallFrame frame, list heap, Py_ssize_t k, value) except -1:
    """Put a value at place k, or above it. False if two items cannot be compared here."""
    cdef int64_t less
    while k > 0:
        less = compare(<PyObject*>value, PyList_GET_ITEM(heap, (k - 1) >> 1), Py_LT)
        if less == UNSURE:
            return False
        if not less:
            break
        place(frame, heap, k, heap[(k - 1) >> 1])
        k = (k - 1) >> 1
    place(frame, heap, k, value)
    return True


cdef int64_t heap_push(CallFrame frame, heap, value) noexcept:
    if type(heap) is not list or append(frame, heap, value):
        return True
    return not rise(frame, heap, len(heap) - 1, value)


cdef PyObject* heap_pop(CallFrame frame, container) noexcept:
    """The smaller child moves up all the way down, and the last item then rises from there."""
    cdef Py_ssize_t k = 0, child = 1
    cdef int64_t less
    if type(container) is not list or not container:
        return NULL
    cdef list heap = container
    first, last = heap[0], heap[len(heap) - 1]
    if not may_change(frame, heap, list_append, <PyObject*>last, NULL):
        return NULL
    heap.pop()
    while child < len(heap):
        if child + 1 < len(heap):
            less = compare(PyList_GET_ITEM(heap, child), PyList_GET_ITEM(heap, child + 1), Py_LT)
            if less == UNSURE:
                return NULL
            child += not less
        place(frame, heap, k, heap[child])
        k, child = child, 2 * child + 1
    return kept(frame, first) if not heap or rise(frame, heap, k, last) else NULL


cdef object with_gil(size_t address, str signature):
    return Operation(address, signature, needs_gil=True)


OPERATIONS = {
    "box_int": with_gil(<size_t>box_int, "Fi>o"),
    "box_float": with_gil(<size_t>box_float, "Fd>o"),
    "box": with_gil(<size_t>box, "Fi>o"),
    "call_pure": with_gil(<size_t>call_pure, "Fpp>o"),
    "combine": with_gil(<size_t>combine, "Fpppi>o"),
    "length": with_gil(<size_t>length, "p>n"),
    "sequence_length": with_gil(<size_t>sequence_length, "p>n"),
    "truth": with_gil(<size_t>truth, "p>n"),
    "is_instance": with_gil(<size_t>is_instance, "pp>n"),
    "contains": with_gil(<size_t>contains, "pp>n"),
    "item_at": with_gil(<size_t>item_at, "Fpi>o"),
    "item": with_gil(<size_t>item, "Fpp>o"),
    "get": with_gil(<size_t>get, "ppp>o"),
    "iterator": with_gil(<size_t>iterator, "Fp>o"),
    "advance": with_gil(<size_t>advance, "Fpp>n"),
    "attribute": with_gil(<size_t>attribute, "Fpp>o"),
    "has_member": with_gil(<size_t>has_member, "ppp>i"),
    "add_to_set": with_gil(<size_t>add_to_set, "Fpp>s"),
    "put_attribute": with_gil(<size_t>put_attribute, "Fppp>s"),
    "put_own": with_gil(<size_t>put_own, "Fppp>s"),
    "put_item": with_gil(<size_t>put_item, "Fppp>s"),
    "change_bytes": with_gil(<size_t>change_bytes, "Fpi>v"),
    "method": with_gil(<size_t>method, "Fppp>o"),
    "append": with_gil(<size_t>append, "Fpp>s"),
    "heap_push": with_gil(<size_t>heap_push, "Fpp>s"),
    "heap_pop": with_gil(<size_t>heap_pop, "Fp>o"),
}
