cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t

from swarmcore.model.native.shapes cimport MOST_WORDS, Attribute, ClassShapes
from swarmcore.model.table cimport Column, Table, Values


cdef enum Packing:
    UNFIT     # its attributes cannot go into columns
    BORROWED  # they are in columns, but others refer to its object: expose() it before Python runs
    PACKED


# The objects of a table's Python agents, of whichever kinds.
@cython.final
cdef class AgentObjects:
    cdef Table table
    cdef Column objects  # each row's object or None. The column is made when first needed
    cdef Values* stale   # BOOL: the row's attributes are in columns, and its object is out of date

    cpdef int open(self) except -1  # make those two columns


@cython.final
cdef class AttributeColumns:
    cdef Attribute attribute
    cdef Values* tag
    cdef Values* words[<int>MOST_WORDS]
    cdef int width
    cdef readonly list columns  # the tag's Column, and then those of the words
    cdef public bint written    # some kernel writes it, so an object's value may be out of date


# The agents of one Python kind.
@cython.final
cdef class AgentStore:
    cdef AgentObjects shared
    cdef object cls
    cdef str prefix                  # of its columns' names
    cdef readonly ClassShapes shapes
    cdef dict attributes             # name -> AttributeColumns

    cpdef AttributeColumns columns_of(self, Attribute attribute)
    cpdef bint is_rebuildable(self) noexcept  # whether an object is no more than its attributes
    cpdef bint starts_empty(self) noexcept    # and calling its class runs no code
    cdef int put(self, int32_t row, object agent) except -1  # in a new row
    cdef object expose(self, int32_t row)  # its object, which holds its attributes until pack()
    cdef object holder(self, int32_t row)  # the object that keeps its lists and such alive
    cdef object rebuild(self, int32_t row, object agent)
    cdef int pack(self, int32_t row) except -1  # an exposed agent; returns a Packing
    cdef bint copy(self, int32_t row, int32_t child) except -1  # False if only deepcopy() can
    cdef int append_all(self, AgentStore other, Py_ssize_t first) except -1  # append its agents


cdef inline bint is_exposed(AgentObjects shared, Py_ssize_t row) noexcept nogil:
    return (
        shared.stale != NULL and not shared.stale.data[row]
        and (<PyObject**>shared.objects.values.data)[row] != <PyObject*>None
    )


cdef inline object agent_at(AgentStore store, int32_t row):
    if is_exposed(store.shared, row):
        return <object>(<PyObject**>store.shared.objects.values.data)[row]
    return store.expose(row)
