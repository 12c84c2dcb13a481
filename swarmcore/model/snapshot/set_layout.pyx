"""The hash table of a set, which decides the order of a loop over it and what pop() gives.

That order depends on all that the set has ever held, so adding its items again does not bring it
back. Python has no call for the table, but CPython's headers describe it.
"""

from cpython.mem cimport PyMem_Malloc
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF


cdef extern from "Python.h":
    ctypedef struct setentry:
        PyObject* key   # NULL in a slot that was never used
        Py_hash_t hash  # -1 in a slot whose item was removed

    ctypedef struct PySetObject:
        Py_ssize_t fill    # slots that hold an item, or once did
        Py_ssize_t used    # slots that hold an item
        Py_ssize_t mask    # the number of slots, a power of two, less one
        Py_ssize_t finger  # the slot from which pop() searches
        setentry* table
        setentry smalltable[8]

    object PyFrozenSet_New(PyObject* iterable)


cdef enum:
    UNUSED = -1
    REMOVED = -2


cdef PyObject* removed_key() except NULL:
    """The one object that CPython leaves in the place of a removed item."""
    cdef set sample = {0}
    sample.discard(0)
    return (<PySetObject*>sample).table[0].key


def layout_of(values, list items):
    """Where pop() goes on, and then for each slot its item's place in `items`, or a code below 0.

    `items` are the objects in the set or frozenset `values`, in any order.
    """
    if not isinstance(values, (set, frozenset)):
        raise TypeError(f"{values!r:.80} is no set")
    cdef dict places = {id(item): place for place, item in enumerate(items)}
    cdef PySetObject* inside = <PySetObject*>values
    cdef list layout = [inside.finger]
    cdef Py_ssize_t slot
    for slot in range(inside.mask + 1):
        if inside.table[slot].key == NULL:
            layout.append(UNUSED)
        elif inside.table[slot].hash == -1:
            layout.append(REMOVED)
        else:
            layout.append(places[id(<object>inside.table[slot].key)])
    return layout


def fill(set values not None, list items, list layout):
    """Put `items` into a new, empty set, as layout_of() found them."""
    if not _lay_out(values, items, layout):
        values.clear()
        values.update(items)


def frozen_set(list items, list layout):
    values = PyFrozenSet_New(NULL)
    return values if _lay_out(values, items, layout) else frozenset(items)


cdef bint _lay_out(object values, list items, list layout) except -1:
    """False if the items do not belong there: text has other hashes in each process."""
    cdef PySetObject* inside = <PySetObject*>values
    cdef Py_ssize_t finger = layout[0], size = len(layout) - 1, slot, place
    cdef list slots = [int(each) for each in layout[1:]], hashes = [hash(item) for item in items]
    is_valid = (
        size >= 8 and not size & (size - 1) and 0 <= finger <= 1 << 40
        and UNUSED in slots  # or a search would never end
        and sorted([k for k in slots if k not in (UNUSED, REMOVED)]) == list(range(len(items)))
    )
    if not is_valid:
        raise ValueError("the layout of a set is damaged")
    if len(set(items)) < len(items) or inside.fill or inside.table != inside.smalltable:
        return False
    cdef PyObject* removed = removed_key()
    cdef setentry* table = inside.smalltable
    if size > 8:
        table = <setentry*>PyMem_Malloc(size * sizeof(setentry))
        if table == NULL:
            raise MemoryError
    for slot in range(size):
        place = slots[slot]
        table[slot].key = removed if place == REMOVED else NULL
        table[slot].hash = -1 if place == REMOVED else 0
        if place >= 0:
            Py_INCREF(items[place])
            table[slot].key, table[slot].hash = <PyObject*>items[place], hashes[place]
    inside.table, inside.mask, inside.finger = table, size - 1, finger
    inside.used, inside.fill = len(items), size - slots.count(UNUSED)
    return all([item in values for item in items])
