"""A route through several levels. On each it has a few legs, and takes the quickest."""

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, sqrt

from swarmcore.spaces.routing.routes cimport Route
from swarmcore_crowd.floors.level_map cimport LevelRow, level_at

import numpy as np

from swarmcore import InputError

cdef extern from "Python.h":
    # The list of routes never changes, so it can be read without the GIL.
    PyObject* list_item "PyList_GET_ITEM" (PyObject* list, Py_ssize_t k) nogil

cdef double ARC = 0.4    # m along an arc to the point for which people head
cdef double OVER = 0.05  # m beyond a seam, for which people head


def row_of(leg):
    """Its weight and rest, the way over its seam, and any point round which it turns, and how far."""
    outward = leg.edge.outward if leg.edge else (0, 0)
    return leg.weight, leg.rest, *outward, *(leg.turn or (0, 0, 0))


cdef inline void turn_round(const double* row, double x, double y, double clearance,
                            Steer* out) noexcept nogil:
    """Keep to one's own arc on a half landing. The shortest way has room for a single file."""
    cdef double dx = x - row[4], dy = y - row[5], radius = max(sqrt(dx * dx + dy * dy), 1e-9)
    cdef double sense = 1 if row[6] > 0 else -1
    cdef double least = 1.5 * clearance, most = max(abs(row[6]) - 1.25 * clearance, least)
    cdef double outward = min(max(radius, least), most) - radius
    out.x = x + (outward * dx - sense * ARC * dy) / radius
    out.y = y + (outward * dy + sense * ARC * dx) / radius


@cython.final
cdef class SheetRoute:
    """`legs` are those of floors/router.py, in the order of their levels."""

    def __cinit__(self, target, space, double clearance, LevelMap map not None, list legs):
        self.target, self.space, self.clearance = target, space, clearance
        self.map, self.legs, self.ends_at_point = map, legs, isinstance(target, tuple)
        self.routes = [<Route?>leg.route for leg in legs]
        self.rows = np.array([row_of(leg) for leg in legs], float).reshape(-1, 7)
        self.crossings = np.array([*(leg.crossing for leg in legs), -1])
        levels = [leg.level for leg in legs]
        self.first = np.searchsorted(levels, np.arange(map.count + 1)).astype(np.int32)

    cdef int32_t steer(self, double x, double y, Steer* out) noexcept nogil:
        cdef int32_t k, best = -1, number = level_at(self.map, x, y)
        cdef const LevelRow* level = self.map.levels + number
        cdef const double* row
        cdef PyObject* route
        cdef Steer leg
        cdef double aside, over
        out[0] = Steer(x, y, INFINITY, False)
        for k in range(self.first[number], self.first[number + 1]):
            row, route = &self.rows[k, 0], list_item(<PyObject*>self.routes, k)
            if row[1] >= out.remaining:
                continue
            (<Route>route).steer(x - level.shift_x, y - level.shift_y, &leg)
            leg.remaining = row[0] * leg.remaining + row[1]
            if leg.remaining < out.remaining:
                best = k
                leg.x += level.shift_x
                leg.y += level.shift_y
                # From the side, people head for a point before the seam, and so round its corner.
                aside = abs((leg.x - x) * row[3] - (leg.y - y) * row[2])
                over = leg.last * (OVER - min(aside, 2 * self.clearance))
                out[0] = Steer(
                    leg.x + over * row[2], leg.y + over * row[3],
                    leg.remaining, leg.last and row[2] == 0 == row[3],
                )
                if row[6]:
                    turn_round(row, x, y, self.clearance, out)
        return best

    def crossings_ahead(self, const double[:, ::1] points not None):
        """For each point, the number of the next crossing, or -1; and the length of the way there."""
        cdef int32_t[::1] legs = np.empty(points.shape[0], np.int32)
        cdef double[::1] lengths = np.zeros(points.shape[0])
        cdef Steer steer
        cdef Py_ssize_t k
        for k in range(points.shape[0]):
            legs[k] = self.steer(points[k, 0], points[k, 1], &steer)
            if legs[k] >= 0:
                lengths[k] = (steer.remaining - self.rows[legs[k], 1]) / self.rows[legs[k], 0]
        return self.crossings[legs], np.asarray(lengths)

    def lengths(self, points):
        cdef const double[:, ::1] at = np.ascontiguousarray(points, float).reshape(-1, 2)
        cdef double[::1] found = np.empty(at.shape[0])
        cdef Steer steer
        cdef Py_ssize_t k
        for k in range(at.shape[0]):
            self.steer(at[k, 0], at[k, 1], &steer)
            found[k] = steer.remaining
        return np.asarray(found)

    def length(self, point):
        return float(self.lengths(point)[0])

    def next_point(self, point):
        cdef Steer steer
        self.steer(point[0], point[1], &steer)
        if steer.remaining == INFINITY:
            raise InputError(f"there is no way on from ({point[0]:g}, {point[1]:g}); open one")
        return steer.x, steer.y
