"""The travellers' rows as they are stored, for work that must not cost a pass in id order.

Each goal has a mark, which says where its travellers count as arrived. `arrivals` tests every row
against the box of its goal's mark, and only the few inside against the shape. Whatever leaves this
module is sorted by id, so that the order of storage never shows.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free

from swarmcore.kernel.buffer cimport reserve
from swarmcore.model.engine cimport Engine, PopulationData
from swarmcore.model.table cimport Column, Table, publish_row, store

import numpy as np

from swarmcore.kernel.errors import StateError

cdef double EDGE = 1e-6  # a way ends on an area's edge, and rounding may leave it just outside

ctypedef struct Mark:
    double left, bottom, right, top  # inside out where nobody arrives
    double x, y, reach               # a disc, unless there are edges; `reach` also counts hops
    const double* edges              # of an area: ax, ay, bx, by for each
    Py_ssize_t n_edges
    const int32_t* hops              # by cell, negative where there is no way


cdef inline double side(const double* edge, double x, double y) noexcept nogil:
    return (edge[2] - edge[0]) * (y - edge[1]) - (edge[3] - edge[1]) * (x - edge[0])


cdef bint covers(const Mark* mark, double x, double y) noexcept nogil:
    cdef const double* edge
    cdef double ex, ey, dx, dy, share
    cdef bint inside = False
    cdef Py_ssize_t k
    for k in range(mark.n_edges):
        edge = mark.edges + 4 * k
        ex, ey, dx, dy = edge[2] - edge[0], edge[3] - edge[1], x - edge[0], y - edge[1]
        share = min(1.0, max(0.0, (dx * ex + dy * ey) / (ex * ex + ey * ey)))
        dx, dy = dx - share * ex, dy - share * ey
        if dx * dx + dy * dy <= EDGE * EDGE:
            return True
        if (edge[1] > y) != (edge[3] > y) and (side(edge, x, y) > 0) == (ey > 0):
            inside = not inside
    return inside


cdef bint crosses(const Mark* mark, const double* step) noexcept nogil:
    cdef const double* edge
    cdef Py_ssize_t k
    for k in range(mark.n_edges):
        edge = mark.edges + 4 * k
        if (side(edge, step[0], step[1]) > 0) != (side(edge, step[2], step[3]) > 0) and (
            side(step, edge[0], edge[1]) * side(step, edge[2], edge[3]) <= 0
        ):
            return True
    return False


@cython.final
cdef class Scan:
    cdef Engine engine
    cdef PopulationData population
    cdef Table table
    cdef Column journey, goal, stage, begun, came_from, last_x, last_y
    cdef Column x, y, cell    # None where the space has no such thing
    cdef double leap[2]       # a longer step went round the edge of a wrapping space
    cdef Mark* marks          # by goal
    cdef Py_ssize_t n_marks, room
    cdef dict held            # goal -> the array that its mark points into

    def __cinit__(self, Engine engine not None, PopulationData population not None, bint planar):
        self.engine, self.population, self.table = engine, population, population.table
        space, self.held = population.index.space, {}
        self.goal, self.stage = self.whole("goal"), self.whole("stage")
        self.journey, self.begun = self.whole("journey"), self.whole("stages_begun")
        self.came_from = self.whole("came_from")
        self.last_x, self.last_y = self.real("last_x"), self.real("last_y")
        if planar:
            self.x, self.y = self.real("x"), self.real("y")
            self.leap = [span / 2 if space.wrap else INFINITY for span in space.size]
        elif population.index.cell != NULL:
            self.cell = self.table.columns["location_id"]

    def __dealloc__(self):
        free(self.marks)

    cdef Column whole(self, str name):
        cdef Column column = self.table.columns[name]
        if column.dtype != np.int64:
            raise TypeError(f"the column {name!r} must hold int, as it does in Traveller")
        return column

    cdef Column real(self, str name):
        cdef Column column = self.table.columns[name]
        if column.dtype != np.float64:
            raise TypeError(f"the column {name!r} must hold float, as it does in Traveller")
        return column

    # Marks

    cdef Mark* blank(self, Py_ssize_t goal) except NULL:
        cdef Mark nowhere = Mark(INFINITY, INFINITY, -INFINITY, -INFINITY, 0, 0, 0, NULL, 0, NULL)
        if goal < 0:
            raise IndexError(goal)
        if not reserve(<void**>&self.marks, &self.room, goal + 1, sizeof(Mark)):
            raise MemoryError
        while self.n_marks <= goal:
            self.marks[self.n_marks] = nowhere
            self.n_marks += 1
        self.marks[goal] = nowhere
        self.held.pop(goal, None)
        return &self.marks[goal]

    def unmark(self, Py_ssize_t goal):
        self.blank(goal)

    def mark_disc(self, Py_ssize_t goal, double x, double y, double reach):
        reach += EDGE
        self.blank(goal)[0] = Mark(
            x - reach, y - reach, x + reach, y + reach, x, y, reach, NULL, 0, NULL
        )

    def mark_area(self, Py_ssize_t goal, const double[:, ::1] edges not None):
        """`edges` has a row (ax, ay, bx, by) for each side of each ring, and none of no length."""
        if edges.shape[0] == 0 or edges.shape[1] != 4:
            raise ValueError("edges must be rows of four numbers")
        corners = np.asarray(edges).reshape(-1, 2)
        (left, bottom), (right, top) = corners.min(0) - EDGE, corners.max(0) + EDGE
        self.blank(goal)[0] = Mark(
            left, bottom, right, top, 0, 0, 0, &edges[0, 0], edges.shape[0], NULL
        )
        self.held[goal] = edges

    def mark_cells(self, Py_ssize_t goal, const int32_t[::1] hops not None, double reach):
        if hops.shape[0] != len(self.population.index.space):
            raise ValueError("hops must have an entry for each cell")
        cdef Mark* mark = self.blank(goal)
        mark.hops, mark.reach = &hops[0], reach
        self.held[goal] = hops

    # Passes over all rows

    def arrivals(self):
        """The (id, goal) of those at their goal's mark, by id. It notes where everybody is."""
        cdef list found = []
        self.engine.check_idle()
        if self.x is not None:
            self.scan_plane(found)
        elif self.cell is not None:
            self.scan_cells(found)
        found.sort()
        return found

    cdef int scan_plane(self, list found) except -1:
        cdef const int64_t* goals = <int64_t*>self.goal.values.data
        cdef const double* xs = <double*>self.x.values.data
        cdef const double* ys = <double*>self.y.values.data
        cdef double* last_xs = <double*>self.last_x.values.data
        cdef double* last_ys = <double*>self.last_y.values.data
        cdef const Mark* marks = self.marks
        cdef const Mark* mark
        cdef uint64_t n_marks = self.n_marks
        cdef double x, y, last_x, last_y
        cdef Py_ssize_t row
        for row in range(self.table.rows):
            if <uint64_t>goals[row] >= n_marks:
                continue
            mark = &marks[goals[row]]
            x, y, last_x, last_y = xs[row], ys[row], last_xs[row], last_ys[row]
            last_xs[row], last_ys[row] = x, y
            if (
                ((x < mark.left) & (last_x < mark.left))
                | ((x > mark.right) & (last_x > mark.right))
                | ((y < mark.bottom) & (last_y < mark.bottom))
                | ((y > mark.top) & (last_y > mark.top))
            ):
                continue
            if self.table.alive[row] and self.reaches(mark, last_x, last_y, x, y):
                found.append((self.table.ids[row], goals[row]))

    cdef bint reaches(
        self, const Mark* mark, double last_x, double last_y, double x, double y
    ) except -1:
        cdef double dx = x - mark.x, dy = y - mark.y
        if mark.edges == NULL:
            return dx * dx + dy * dy <= mark.reach * mark.reach and (
                self.population.index.space.line_of_sight((x, y), (mark.x, mark.y))
            )
        return covers(mark, x, y) or (
            fabs(x - last_x) < self.leap[0] and fabs(y - last_y) < self.leap[1]
            and crosses(mark, [last_x, last_y, x, y])
            and self.population.index.space.line_of_sight((last_x, last_y), (x, y))
        )

    cdef int scan_cells(self, list found) except -1:
        cdef const int64_t* goals = <int64_t*>self.goal.values.data
        cdef const int32_t* cells = <int32_t*>self.cell.values.data
        cdef const Mark* mark
        cdef Py_ssize_t row
        for row in range(self.table.rows):
            if <uint64_t>goals[row] < <uint64_t>self.n_marks and self.table.alive[row]:
                mark = &self.marks[goals[row]]
                if mark.hops != NULL and 0 <= mark.hops[cells[row]] <= mark.reach:
                    found.append((self.table.ids[row], goals[row]))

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
        cdef Column column = self.whole(name)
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
            row[k] = self.table.row_of(ids[k])
            if row[k] < 0:
                raise StateError(
                    f"{self.population.name!r} has no agent {ids[k]}: it was removed, or never "
                    "belonged there"
                )
        return rows

    def read(self, const int64_t[:] ids not None, str name not None):
        return (<Column?>self.table.columns[name]).array[self.rows_of(ids)]

    def write(self, const int64_t[:] ids not None, **columns):
        cdef Column column
        rows = self.rows_of(ids)
        for name, values in columns.items():
            column = self.population.field(name)
            column.array[rows] = values
            if column.visible:
                column.seen_array[rows] = values
                self.table.published += 1

    def begin(self, int64_t journey, int64_t after, list moves not None):
        """Give agents stages, from (id, stage, goal, stays).

        Returns for each the stage that it had, and how many it has now begun.
        """
        self.engine.check_idle()
        return [
            self.begin_one(id, journey, after, stage, goal, stays)
            for id, stage, goal, stays in moves
        ]

    cdef tuple begin_one(self, int64_t id, int64_t journey, int64_t after, int64_t stage,
                         int64_t goal, bint stays):
        cdef int32_t row = self.table.row_of(id)
        if row < 0:
            raise StateError(f"{self.population.name!r} has no agent {id}")
        cdef int64_t* stages = <int64_t*>self.stage.values.data
        cdef int64_t* begun = <int64_t*>self.begun.values.data
        cdef int64_t old = stages[row]
        stages[row] = stage
        begun[row] += 1
        (<int64_t*>self.journey.values.data)[row] = journey
        (<int64_t*>self.came_from.values.data)[row] = after
        (<int64_t*>self.goal.values.data)[row] = goal
        cdef Column column = self.table.columns["stays"]
        store(&column.values, row, column.number(stays))
        if self.x is not None:
            (<double*>self.last_x.values.data)[row] = (<double*>self.x.values.data)[row]
            (<double*>self.last_y.values.data)[row] = (<double*>self.y.values.data)[row]
        publish_row(self.table, row)
        return old, begun[row]
