"""The columns of edges: those that came with the map, and fields, which a world may change.

Agents read a copy of a field that is made between phases. A search that is kept for later then
gives what a new one would, however and whenever the world writes.
"""

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY
from libc.string cimport memcmp, memcpy

from swarmcore.model.agents.handle cimport is_unshared
from swarmcore.model.table cimport BOOL, BYTE, FLOAT, INT, address

import numpy as np

import swarmcore as sc

cdef dict TYPES = {"f": (FLOAT, np.float64), "i": (INT, np.int64), "b": (BOOL, np.bool_)}


cdef class EdgeColumn:
    def __init__(self, values, bint is_visible=True):
        self.type, dtype = TYPES[values.dtype.kind.replace("u", "i")]
        self.seen_array = np.ascontiguousarray(values, dtype).view()
        self.seen_array.flags.writeable = False
        self.seen, self.is_visible = address(self.seen_array), is_visible

    @property
    def values(self):
        return self.seen_array

    @property
    def cls(self):
        """The class of a value, as an agent gets it."""
        return {FLOAT: float, INT: int, BOOL: bool}[self.type]

    cdef int publish(self) except -1:
        pass


@cython.final
cdef class EdgeField(EdgeColumn):
    """One value for each edge, such as a toll. Made by `World.add_field`."""

    def __init__(self, Engine engine, space, str name, dtype, Py_ssize_t count, bint is_visible):
        if dtype not in (float, int, bool):
            raise sc.InputError(f"field {name!r} has the type {dtype!r}; give float, int or bool")
        EdgeColumn.__init__(self, np.zeros(count, dtype), is_visible)
        self.engine, self.space, self.name, self.array = engine, space, name, np.zeros(count, dtype)

    def __repr__(self):
        return f"<field {self.name!r} of {self.space!r}>"

    cdef int publish(self) except -1:
        if self.is_lent:
            self.is_lent = not is_unshared(<PyObject*>self.array)  # a view of it counts too
            if memcmp(self.seen, address(self.array), self.array.nbytes):
                memcpy(<char*>self.seen, address(self.array), self.array.nbytes)
                self.version += 1

    @property
    def values(self):
        """The array itself. The world may change it between phases."""
        if self.engine is not None:
            self.engine.check_idle()
        self.is_lent = True
        return self.array

    @values.setter
    def values(self, values):
        own = self.values
        if type(values) is type(own) and values.dtype is own.dtype and values.shape == own.shape:
            own[...] = values
        else:
            self[...] = values

    def __getitem__(self, edges):
        return self.values[edges]

    def __setitem__(self, edges, values):
        given, wanted = np.asarray(values), np.shape(self.values[edges])
        if given.shape not in ((), wanted) or given.dtype.kind not in "fiub":
            raise sc.InputError(
                f"field {self.name!r} is given {values!r:.80}; give one number, or an array of "
                f"shape {wanted}"
            )
        with np.errstate(invalid="ignore"):
            cast = given.astype(self.array.dtype)
        if self.type != FLOAT and (cast != given).any():
            raise sc.InputError(
                f"field {self.name!r} holds {self.cls.__name__}, and cannot take "
                f"{given[cast != given].flat[0]}; round it, or declare the field with float"
            )
        self.array[edges] = cast

    def sum(self):
        """The exact total."""
        return sc.exact_sum(self.values)

    def arrays(self):
        """What `values` gives, which a saved state refers to by name."""
        self.is_lent = True
        return [self.array]

    def state(self):
        return {"values": self.array.copy()}

    def restore(self, state):
        self.values = state["values"]


@cython.final
cdef class Barriers(EdgeColumn):
    def __init__(self, EdgeColumn speed not None, EdgeColumn closed not None):
        self.seen_array = np.zeros(len(speed.seen_array), np.uint8)
        self.seen, self.type = address(self.seen_array), BYTE
        self.speed, self.closed, self.source_version = speed, closed, -1

    cdef int publish(self) except -1:
        cdef const double* speeds = <const double*>self.speed.seen
        cdef Py_ssize_t edge, version = self.speed.version + self.closed.version
        cdef char barrier
        for edge in range(0 if version == self.source_version else len(self.seen_array)):
            if not 0 <= speeds[edge] < INFINITY:
                raise sc.InputError(
                    f"the speed of edge {edge} is {speeds[edge]}; give a finite one from 0 up"
                )
            barrier = CLOSED * (self.closed.seen[edge] != 0) + STOPPED * (speeds[edge] == 0)
            if barrier != self.seen[edge]:
                (<char*>self.seen)[edge] = barrier
                self.version += 1
        self.source_version = version
