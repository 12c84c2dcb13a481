"""Finds the travellers in a plane who have reached their goals.

Every row is tested against a box round its goal's zone, and only the few inside against the shape.
"""

cimport cython
from cpython.list cimport PyList_GET_ITEM
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint64_t

from swarmcore.model.engine cimport PopulationData
from swarmcore.model.table cimport Column, Table

import numpy as np

cdef double EDGE = 1e-6  # a route ends on an area's edge, and rounding may leave it just outside


cdef inline double side(const double* edge, double x, double y) noexcept nogil:
    return (edge[2] - edge[0]) * (y - edge[1]) - (edge[3] - edge[1]) * (x - edge[0])


@cython.final
cdef class PlaneZone:
    """A disc, or else an area with a row (ax, ay, bx, by) for each edge. None has a length of 0."""

    cdef double left, bottom, right, top
    cdef double x, y, radius
    cdef const double[:, ::1] edges  # None for a disc

    def __cinit__(self, centre=(0, 0), double radius=0, const double[:, ::1] edges=None):
        (self.x, self.y), self.radius, self.edges = centre, radius + EDGE, edges
        if edges is None:
            self.left, self.right = self.x - self.radius, self.x + self.radius
            self.bottom, self.top = self.y - self.radius, self.y + self.radius
        else:
            corners = np.asarray(edges).reshape(2 * len(edges), 2)
            self.left, self.bottom = corners.min(0) - EDGE
            self.right, self.top = corners.max(0) + EDGE

    cdef bint covers(self, double x, double y) noexcept:
        cdef const double* edge
        cdef double ex, ey, dx, dy, share
        cdef bint inside = False
        cdef Py_ssize_t k
        for k in range(self.edges.shape[0]):
            edge = &self.edges[k, 0]
            ex, ey, dx, dy = edge[2] - edge[0], edge[3] - edge[1], x - edge[0], y - edge[1]
            share = min(1.0, max(0.0, (dx * ex + dy * ey) / (ex * ex + ey * ey)))
            dx, dy = dx - share * ex, dy - share * ey
            if dx * dx + dy * dy <= EDGE * EDGE:
                return True
            if (edge[1] > y) != (edge[3] > y) and (side(edge, x, y) > 0) == (ey > 0):
                inside = not inside
        return inside

    cdef bint is_crossed_by(self, const double* step) noexcept:
        cdef const double* edge
        cdef Py_ssize_t k
        for k in range(self.edges.shape[0]):
            edge = &self.edges[k, 0]
            if (side(edge, step[0], step[1]) > 0) != (side(edge, step[2], step[3]) > 0) and (
                side(step, edge[0], edge[1]) * side(step, edge[2], edge[3]) <= 0
            ):
                return True
        return False

    cdef inline bint box_is_missed(self, double last_x, double last_y, double x, double y) noexcept:
        return (
            ((x < self.left) & (last_x < self.left))
            | ((x > self.right) & (last_x > self.right))
            | ((y < self.bottom) & (last_y < self.bottom))
            | ((y > self.top) & (last_y > self.top))
        )

    cdef bint is_reached(self, space, const double* longest, double last_x, double last_y,
                         double x, double y) except -1:
        cdef double dx = x - self.x, dy = y - self.y
        if self.edges is None:
            return dx * dx + dy * dy <= self.radius * self.radius and (
                space.line_of_sight((x, y), (self.x, self.y))
            )
        return self.covers(x, y) or (
            fabs(x - last_x) < longest[0] and fabs(y - last_y) < longest[1]
            and self.is_crossed_by([last_x, last_y, x, y])
            and space.line_of_sight((last_x, last_y), (x, y))
        )


cdef inline void* values_of(Table table, str name) except? NULL:
    return (<Column>table.columns[name]).values.data


def find_in_plane(PopulationData population not None, list zones not None):
    """The ids of those in their goal's PlaneZone. It also updates `last_x` and `last_y`."""
    cdef Table table = population.table
    cdef const int64_t* goals = <int64_t*>values_of(table, "goal")
    cdef const double* xs = <double*>values_of(table, "x")
    cdef const double* ys = <double*>values_of(table, "y")
    cdef double* last_xs = <double*>values_of(table, "last_x")
    cdef double* last_ys = <double*>values_of(table, "last_y")
    cdef double x, y, last_x, last_y
    cdef double longest[2]  # a longer step went round the edge of a wrapping space
    cdef void* zone         # borrowed, as counting references would double the time
    cdef uint64_t n_zones = len(zones)
    cdef Py_ssize_t row
    space, found = population.index.space, []
    longest = [
        span / 2 if wraps else INFINITY for span, wraps in zip(space.size, space.wrap_by_axis)
    ]
    for row in range(table.rows):
        if <uint64_t>goals[row] >= n_zones:
            continue
        x, y, last_x, last_y = xs[row], ys[row], last_xs[row], last_ys[row]
        last_xs[row], last_ys[row] = x, y
        zone = PyList_GET_ITEM(zones, goals[row])
        if zone == <void*>None or (<PlaneZone>zone).box_is_missed(last_x, last_y, x, y):
            continue
        if table.alive[row] and (<PlaneZone>zone).is_reached(space, longest, last_x, last_y, x, y):
            found.append(table.ids[row])
    return found
