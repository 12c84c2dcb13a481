"""The distance that a speed allows is for a step, however many phases the step has.

A turn only overwrites its own entry for the running phase, so it is easily undone. The entries are
added up when another phase opens at the same tick, and a world with one phase a step never needs
the column for those sums. Being columns, both follow their agents to other rows and ranks.
"""

cimport cython
from libc.string cimport memset

from swarmcore.model.table cimport FLOAT

ROLE = "allowance"  # of the columns


cdef Column cleared(Table table, Column column, str name):
    if column is None:
        return table.add_column(name, FLOAT, 0, ROLE, False)
    memset(column.values.data, 0, table.rows * sizeof(double))
    return column


@cython.final
cdef class Allowance:
    def __cinit__(self, Table table not None):
        self.table, self.tick = table, -1

    def open(self, int64_t tick):
        """Begin a phase that has no duration of its own."""
        cdef Py_ssize_t rows = self.table.rows
        self.is_open = True
        if not self.is_limited:
            return
        cdef bint follows = tick == self.tick
        if follows != (self.earlier_column is not None):  # it is needed now, or is out of date
            self.earlier_column = cleared(self.table, self.earlier_column, "_moved_earlier")
        if follows:
            self.earlier_column.array[:rows] += self.latest_column.array[:rows]
            self.earlier = &self.earlier_column.values
        self.latest_column = cleared(self.table, self.latest_column, "_moved")
        self.latest, self.tick = &self.latest_column.values, tick

    def close(self):
        self.is_open, self.latest, self.earlier = False, NULL, NULL

    def undo(self, rows):
        """Forget the moves of these rows in the running phase."""
        if self.latest != NULL:
            self.latest_column.array[rows] = 0

    def distances(self, read):
        """How far each agent has moved at `tick`, from a function that reads a column."""
        latest = read(self.latest_column.name)
        return latest if self.earlier_column is None else read(self.earlier_column.name) + latest

    def restore(self, int64_t tick, distances):
        """Take the distances of the agents that are here, in id order."""
        if self.is_limited:
            self.latest_column = cleared(self.table, self.latest_column, "_moved")
            self.table.write(self.latest_column, slice(None), distances)
            self.tick = tick
