"""Where the agents of one population are. See space_index.pxd."""

from libc.math cimport INFINITY

from swarmcore.model.table cimport BOOL, Column

import numbers

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.kernel.random import domain

PLACING_DOMAIN = domain("an agent's first place")


cdef class SpaceIndex:
    def __cinit__(self, Table table not None, Pool pool not None, *args, **options):
        self.table, self.pool = table, pool
        self.dims, self.allowance = 2, Allowance(table)
        self.same_space = [self]

    cdef int read_limit(self, Limit* limit, str name, object value) except -1:
        cdef Column column
        if isinstance(value, str):
            usable = [
                column.name for column in self.table.numeric
                if column.role == "state" and column.values.type != BOOL
            ]
            if value not in usable:
                raise InputError(f"{name}: {unknown('column of numbers', value, usable)}")
            limit.column = &(<Column>self.table.columns[value]).values
        elif isinstance(value, numbers.Real) and value >= 0:
            limit.value = value
        else:
            raise InputError(f"{name} is {value!r}; give a number from 0 up, or a column's name")

    cdef int read_speed(self, Limit* limit, object value) except -1:
        self.read_limit(limit, "max_speed", value)
        self.allowance.is_limited = limit.column != NULL or 0 < limit.value < INFINITY

    def places(self, places, count):
        """Check the places of `count` agents, and return them in the form that put() reads."""
        raise InputError("these agents have no place; give their population a space")

    def positions(self, read):
        """The places of all agents, from a function that reads a column."""
        return self.places(None, 0)

    def coordinates(self, read):
        """Columns that follow from the places, but are not stored."""
        return {}

    def from_coordinates(self, table):
        """The reverse: the columns of places that a recorded table lacks."""
        return {}

    def as_given(self, places):
        """From the form that places() returns to one that it takes."""
        return places

    def needs_room(self, places):
        """Whether find_room() depends on where others are."""
        return self.solid or self.limited

    def find_room(self, places, count, first_id, seed, leaving):
        """Refuse places that are taken, once the rows `leaving` have left. It may draw places."""
        return places

    def complete(self):
        """Called once every population of the space has been declared."""

    def check(self):
        """Refuse places that came from outside and are not in the space."""

    def state(self):
        return {}

    def updated_columns(self, columns, state):
        """Stored columns, with their places as this version numbers them. `state` is as stored."""
        return columns

    def restore(self, state):
        pass

    cdef int measure(self, bint whole, bint in_phase) except -1:
        pass

    cdef int agree(self, object ranks) except -1:
        pass

    cdef int tune(self) except -1:
        pass

    cdef int prepare(self, Pool pool, bint may_sort) except -1:
        pass

    cdef bint gather(self, int32_t row, double radius, bint sending, SpaceIndex other,
                     int32_t source, Hits* hits) noexcept nogil:
        return True

    cdef bint lay_out(self, Tiling* patches, Py_ssize_t agents) noexcept:
        return False

    cdef int32_t patch_of(self, int32_t row, const Tiling* patches) noexcept:
        return 0

    cdef bint patches_near(self, int32_t row, double radius, bint sending, const Tiling* patches,
                           Py_ssize_t most, Hits* hits) noexcept nogil:
        return False

    cdef int scatter(self, Py_ssize_t first, object places, object seed) except -1:
        pass

    cdef int inherit(self, int32_t parent, int32_t young, int32_t cell) except -1:
        pass

    cdef int entered(self, int32_t row) except -1:
        pass

    cdef int moved(self, int32_t row) except -1:
        pass

    cdef int left(self, int32_t row) except -1:
        pass

    cdef int moved_many(self) except -1:
        self.forget()

    cdef void crossed(self, int32_t row, int by) noexcept:
        pass

    cdef int forget(self) except -1:
        pass

    cdef int hold(self, int32_t cell) except -1:
        return True

    cdef void release(self, int32_t cell) noexcept:
        pass

    cdef bint scattered(self) noexcept:
        return False

    cdef int put(self, int32_t row, object places, Py_ssize_t k) except -1:
        pass

    cdef object place_of(self, int32_t row):
        return None
