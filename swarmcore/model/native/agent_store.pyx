"""Where a Python agent's attributes are: on its object, or in hidden columns for a kernel.

An agent is *exposed* while its object holds them, and *packed* while the columns do. A packed agent
keeps its object only if that holds something which no column can, such as a list. Whenever Python
asks for an agent, it is exposed again. One that others refer to is packed for one turn at a time.
"""

cimport cython
from cpython.object cimport PyObject_GenericSetAttr
from libc.stdint cimport int64_t, uint8_t

from swarmcore.model.native.shapes cimport MISSING
from swarmcore.model.table cimport BOOL, BYTE, INT, OBJECT, copy_value

import weakref

from swarmcore.model.native.shapes import shapes_of

cdef extern from "Python.h":
    """
    #define swarmcore_type(cls) ((PyTypeObject*)(cls))
    #define swarmcore_has_finalizer(cls) (swarmcore_type(cls)->tp_finalize != NULL)
    #define swarmcore_is_rebuildable(cls) ( \
        swarmcore_type(cls)->tp_new == PyBaseObject_Type.tp_new \
        && !swarmcore_has_finalizer(cls) \
        && !(swarmcore_type(cls)->tp_flags & Py_TPFLAGS_IS_ABSTRACT))
    #define swarmcore_has_no_init(cls) ( \
        swarmcore_type(cls)->tp_init == PyBaseObject_Type.tp_init \
        && Py_TYPE(cls)->tp_call == PyType_Type.tp_call)
    static int swarmcore_has_setter(PyObject* cls, PyObject* name) {
        PyObject* member = _PyType_Lookup(swarmcore_type(cls), name);
        return member != NULL && Py_TYPE(member)->tp_descr_set != NULL;
    }
    #define swarmcore_is_slow(own) \
        (PY_VERSION_HEX < 0x030D0000 && ((PyDictObject*)(own))->ma_values != NULL)
    """
    bint has_setter "swarmcore_has_setter" (object cls, object name)
    bint is_slow "swarmcore_is_slow" (object own)  # before Python 3.13: a dict that shares its keys
    int PyObject_GenericSetDict(object owner, object own, void* context) except -1
    bint has_finalizer "swarmcore_has_finalizer" (object cls)
    bint is_rebuildable "swarmcore_is_rebuildable" (object cls)
    bint has_no_init "swarmcore_has_no_init" (object cls)
    Py_ssize_t Py_REFCNT(PyObject* value)
    object PyObject_GenericGetDict(object owner, void* context)

cdef object weak_references = weakref.getweakrefcount, new_object = object.__new__
cdef tuple COPY_HOOKS = ("__deepcopy__", "__reduce_ex__", "__reduce__", "__getstate__",
                         "__setstate__", "__getattr__", "__setattr__", "__getnewargs__")


@cython.final
cdef class AgentObjects:
    def __cinit__(self, Table table not None):
        self.table = table

    cpdef int open(self) except -1:
        if self.objects is None:
            self.objects = self.table.add_column("_agent", OBJECT, None, "scratch", False)
            self.stale = &self.table.add_column("_stale", BOOL, False, "scratch", False).values


@cython.final
cdef class AttributeColumns:
    """The hidden columns of one attribute."""


@cython.final
cdef class AgentStore:
    def __cinit__(self, AgentObjects shared not None, cls, str prefix not None):
        self.shared, self.cls, self.prefix = shared, cls, prefix
        self.shapes, self.attributes = shapes_of(cls), {}

    cpdef AttributeColumns columns_of(self, Attribute attribute):
        cdef AttributeColumns found = self.attributes.get(attribute.name)
        cdef Column column
        if found is None:
            name = f"{self.prefix}.{attribute.name}"
            column = self.shared.table.add_column(name, BYTE, MISSING, "scratch", False)
            found = self.attributes[attribute.name] = AttributeColumns()
            found.attribute, found.tag, found.columns = attribute, &column.values, [column]
        while found.width < attribute.width:
            name = f"{self.prefix}.{attribute.name}.{found.width}"
            column = self.shared.table.add_column(name, INT, 0, "scratch", False)
            found.columns.append(column)
            found.words[found.width] = &column.values
            found.width += 1
        return found

    cpdef bint is_rebuildable(self) noexcept:
        return is_rebuildable(self.cls) and not self.shapes.keeps_identity

    cpdef bint starts_empty(self) noexcept:
        return self.is_rebuildable() and has_no_init(self.cls)

    def is_empty(self):
        """Whether it is sure that no agent has an attribute."""
        cdef Py_ssize_t row
        for row in range(0 if self.shared.objects is None else self.shared.table.rows):
            if (<PyObject**>self.shared.objects.values.data)[row] != <PyObject*>None:
                return False
        return not self.attributes

    def pack_all(self, const int32_t[:] rows not None):
        """Pack those in these rows, so that the class's shapes are known."""
        cdef int32_t row
        for row in rows:
            if is_exposed(self.shared, row) and self.pack(row) == BORROWED:
                self.expose(row)

    def peek(self, int32_t row):
        """The agent, to be read only. If it has no object, a temporary one is made."""
        if self.shared.objects is None or self.shared.objects.array[row] is None:
            return self.rebuild(row, None)
        return self.expose(row)

    cdef int put(self, int32_t row, object agent) except -1:
        self.shared.open()
        self.shared.objects.array[row] = agent

    cdef object expose(self, int32_t row):
        self.shared.open()
        agent = self.shared.objects.array[row]
        if agent is None or self.shared.stale.data[row]:
            agent = self.shared.objects.array[row] = self.rebuild(row, agent)
            self.shared.stale.data[row] = False
        return agent

    cdef object holder(self, int32_t row):
        """The agent stays packed, and its object is not updated: an undo needs the old values."""
        self.shared.open()
        if self.shared.objects.array[row] is None:
            self.shared.objects.array[row] = self.rebuild(row, None)
            self.shared.stale.data[row] = True
        return self.shared.objects.array[row]

    cdef object rebuild(self, int32_t row, object agent):
        """Bring an object up to date, or make one. No property or __setattr__ runs."""
        cdef AttributeColumns each
        cdef int64_t words[<int>MOST_WORDS]
        cdef int k, tag
        cdef bint new = agent is None
        if new:
            agent = new_object(self.cls)
        if not self.attributes:
            return agent
        for name in self.shapes.attributes:  # in the order in which pack() found them
            each = self.attributes.get(name)
            tag = MISSING if each is None else (<uint8_t*>each.tag.data)[row]
            if tag == MISSING or not (new or each.written):
                continue
            for k in range(each.width):
                words[k] = (<int64_t*>each.words[k].data)[row]
            # Avoid making a __dict__ if possible: with one, Python reads attributes more slowly.
            if each.attribute.is_slot or not has_setter(self.cls, name):
                PyObject_GenericSetAttr(agent, name, each.attribute.decode(tag, words))
            else:
                PyObject_GenericGetDict(agent, NULL)[name] = each.attribute.decode(tag, words)
        return agent

    cdef int pack(self, int32_t row) except -1:
        cdef PyObject* held = (<PyObject**>self.shared.objects.values.data)[row]
        cdef bint shared = Py_REFCNT(held) > 1, needed = not self.is_rebuildable()
        cdef AttributeColumns each
        cdef Attribute attribute
        cdef int64_t words[<int>MOST_WORDS]
        cdef int k, tag, last = -1
        agent = <object>held
        if type(agent) is not self.cls:
            return UNFIT
        own = PyObject_GenericGetDict(agent, NULL) if self.cls.__dictoffset__ else {}
        if type(own) is not dict:
            return UNFIT
        cdef bint is_dict_shared = Py_REFCNT(<PyObject*>own) > 2
        cdef bint may_replace_dict = is_slow(own) and not is_dict_shared
        shared = shared or is_dict_shared or weak_references(agent)
        shared = shared or has_finalizer(self.cls)  # which reads the object when the agent dies
        if self.shapes.slots:
            if not own.keys().isdisjoint(self.shapes.slots):
                return UNFIT
            own = own | slot_values(agent, self.shapes.slots)
        for each in self.attributes.values():
            each.tag.data[row] = MISSING
        for name, value in (<dict>own).items():
            attribute = self.shapes.attribute(name)
            if attribute is None:
                return UNFIT
            tag = attribute.encode(value, words)
            each = self.columns_of(attribute)
            each.tag.data[row] = <char>tag
            for k in range(each.width):
                (<int64_t*>each.words[k].data)[row] = words[k]
            # Keep the object too if rebuild() would put its attributes in another order.
            needed = needed or attribute.by_reference[tag] or attribute.number < last
            last = attribute.number
        if shared or needed:
            if may_replace_dict:
                own = dict((<dict>PyObject_GenericGetDict(agent, NULL)).items())
                PyObject_GenericSetDict(agent, own, NULL)
            self.shared.stale.data[row] = True
        else:
            self.shared.objects.array[row] = None
        return BORROWED if shared else PACKED

    cdef bint copy(self, int32_t row, int32_t child) except -1:
        cdef AttributeColumns each
        cdef Column column
        if self.shared.objects is not None and self.shared.objects.array[row] is not None:
            return False
        for name in COPY_HOOKS:
            if getattr(self.cls, name, None) is not getattr(object, name, None):
                return False
        for each in self.attributes.values():
            for column in each.columns:
                copy_value(column.values.data, child, column.values.data, row, column.values.width)
        return True

    cdef int append_all(self, AgentStore other, Py_ssize_t first) except -1:
        cdef AttributeColumns theirs
        cdef Column to, source
        cdef Py_ssize_t row, count = other.shared.table.rows
        for theirs in other.attributes.values():
            for to, source in zip(self.columns_of(theirs.attribute).columns, theirs.columns):
                to.array[first:first + count] = source.array[:count]
        for row in range(0 if other.shared.objects is None else count):
            if (<PyObject**>other.shared.objects.values.data)[row] != <PyObject*>None:
                self.put(<int32_t>(first + row), other.shared.objects.array[row])
                self.shared.stale.data[first + row] = other.shared.stale.data[row]


cdef dict slot_values(agent, tuple names):
    cdef dict values = {}
    for name in names:
        try:
            values[name] = object.__getattribute__(agent, name)
        except AttributeError:
            pass
    return values


def newcomers(cls, make, Py_ssize_t count, bint packed):
    """`count` agents from `make()`, in a store of their own for `append_all`."""
    cdef Table table = Table()
    cdef AgentStore store = AgentStore(AgentObjects(table), cls, "")
    cdef int32_t row
    table.append(count, 0)
    for row in range(count):
        store.put(row, make())
        if packed and store.pack(row) == BORROWED:
            store.expose(row)
    return store
