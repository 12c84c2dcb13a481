"""The travellers' rows as they are stored, for work that must not cost a pass in id order.

Whatever leaves this module is sorted by id, so that the order of storage never shows.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from swarmcore.model.engine cimport Engine, PopulationData
from swarmcore.model.table cimport Column, Table, note_all_changed, publish_row, store
from swarmcore.model.turn cimport whole

import numpy as np


@cython.final
cdef class TravellerTable:
    cdef Engine engine
    cdef PopulationData population
    cdef Table table
    cdef Column journey, goal, stage, begun, came_from
    cdef object find_arrivals  # the navigation's method
    cdef list copies           # (from, to): the columns that are copied when a stage begins

    def __cinit__(self, Engine engine not None, PopulationData population not None, navigation):
        self.engine, self.population, self.table = engine, population, population.table
        self.goal, self.stage = self.column("goal"), self.column("stage")
        self.journey, self.begun = self.column("journey"), self.column("stages_begun")
        self.came_from, self.find_arrivals = self.column("came_from"), navigation.find_arrivals
        self.copies = [
            (self.column(name, float), self.column(copy, float))
            for name, copy in navigation.previous_columns.items()
        ]

    cdef Column column(self, str name, type kind=int):
        cdef Column column = self.table.columns[name]
        if column.dtype != (np.int64 if kind is int else np.float64):
            raise TypeError(f"the column {name!r} must hold {kind.__name__}, as in Traveller")
        return column

    # Passes over all rows

    def arrivals(self):
        """The ids of those who have reached their goals."""
        self.engine.check_idle()
        return sorted(self.find_arrivals())

    def count_by_stage(self, Py_ssize_t stages):
        self.engine.check_idle()
        cdef int64_t[::1] counts = np.zeros(stages + 1, np.int64)
        cdef const int64_t* stage = <int64_t*>self.stage.values.data
        cdef Py_ssize_t row
        for row in range(self.table.rows):
            if <uint64_t>stage[row] < <uint64_t>stages:
                counts[stage[row]] += self.table.alive[row]
        return np.asarray(counts)[:stages].tolist()

    def ids_where(self, str name, int64_t value):
        self.engine.check_idle()
        cdef Column column = self.column(name)
        cdef const int64_t* values = <int64_t*>column.values.data
        cdef const uint8_t* alive = self.table.alive
        cdef Py_ssize_t row
        cdef list found = []
        for row in range(self.table.rows):
            if values[row] == value and alive[row]:
                found.append(self.table.ids[row])
        return np.sort(np.array(found, np.int64))

    # Some agents

    cdef object rows_of(self, const int64_t[:] ids):
        self.engine.check_idle()
        rows = np.empty(ids.shape[0], np.intp)
        cdef Py_ssize_t[::1] row = rows
        cdef Py_ssize_t k
        for k in range(ids.shape[0]):
            row[k] = self.population.row_of(ids[k])
        return rows

    def read(self, const int64_t[:] ids not None, str name not None):
        return (<Column?>self.table.columns[name]).array[self.rows_of(ids)]

    def write(self, const int64_t[:] ids not None, **columns):
        cdef Column column
        rows = self.rows_of(ids)
        for name, values in columns.items():
            column = self.population.field(name)
            column.array[rows], column.values.is_written = values, True
            note_all_changed(self.table)
            if column.visible:
                column.seen_array[rows] = values
                self.table.published += 1

    def begin(self, int64_t journey, int64_t came_from, list moves not None):
        """Give agents stages, from (id, stage, goal, stays).

        Returns for each the stage that it had, and how many it has now begun.
        """
        self.engine.check_idle()
        cdef int64_t* stages = <int64_t*>self.stage.values.data
        cdef int64_t* begun = <int64_t*>self.begun.values.data
        cdef Column source, copy, stays_column = self.table.columns["stays"]
        cdef int32_t row
        cdef list before = []
        for id, stage, goal, stays in moves:
            row = self.population.row_of(id)
            store(&self.begun.values, row, whole(begun[row] + 1))
            before.append((stages[row], begun[row]))
            store(&self.stage.values, row, whole(stage))
            store(&self.journey.values, row, whole(journey))
            store(&self.came_from.values, row, whole(came_from))
            store(&self.goal.values, row, whole(goal))
            store(&stays_column.values, row, stays_column.number(stays))
            for source, copy in self.copies:
                (<double*>copy.values.data)[row] = (<double*>source.values.data)[row]
            publish_row(self.table, row)
        return before
