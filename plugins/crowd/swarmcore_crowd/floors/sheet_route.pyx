"""A route through several levels. On each it has a few legs, and takes the quickest."""

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, hypot, sqrt

from swarmcore.model.table cimport address
from swarmcore.spaces.routing.routes cimport Route
from swarmcore_crowd.floors.level_map cimport LevelRow, level_at

import numpy as np

from swarmcore import InputError

cdef extern from "Python.h":
    # The list of routes never changes, so it can be read without the GIL.
    PyObject* list_item "PyList_GET_ITEM" (PyObject* list, Py_ssize_t k) nogil

cdef double ARC = 0.4    # m along an arc to the point for which people head
cdef double LOOK_AHEAD = 0.6  # m along a flight, within which they get into their lane
cdef double LINING_UP = 1.2   # m before a seam, at which they do so at most
cdef double LANE_MARGIN = 1.3  # clearances from a lane's centre to the middle of the flight
cdef double AT_SEAM = 0.6     # m of route; a bend so near a seam is at its end
cdef double OVER = 0.05  # m beyond a seam, for which people head


def row_of(leg, shift):
    """The fields of a LegRow."""
    if leg.edge is None:
        return leg.weight, leg.rest, -1, *[0] * 8
    edge = leg.edge.moved(shift)
    return (
        leg.weight, leg.rest, leg.crossing, *edge.outward, *edge.a, edge.length,
        *(leg.turn or (0, 0, 0)),
    )


cdef inline void turn_round(const LegRow* leg, double x, double y, double clearance,
                            bint keeps_right, Steer* out) noexcept nogil:
    """Keep to one's own arc on a half landing. The shortest way has room for a single file."""
    cdef double dx = x - leg.turn_x, dy = y - leg.turn_y
    cdef double radius = max(sqrt(dx * dx + dy * dy), 1e-9), sense = 1 if leg.sweep > 0 else -1
    cdef double least = 1.5 * clearance, most = abs(leg.sweep) - 1.25 * clearance
    if keeps_right and sense > 0:
        least = min(abs(leg.sweep) - leg.width / 2 + LANE_MARGIN * clearance, most)
    elif keeps_right:
        most = abs(leg.sweep) - leg.width / 2 - LANE_MARGIN * clearance
    cdef double outward = min(max(radius, least), max(most, least)) - radius
    out.x = x + (outward * dx - sense * ARC * dy) / radius
    out.y = y + (outward * dy + sense * ARC * dx) / radius


cdef inline void head_for_seam(const LegRow* leg, double x, double y, double clearance,
                               bint keeps_right, Steer* out) noexcept nogil:
    """`out` is at the seam. From the side, people head for a point before it, to round its end."""
    cdef double place = (y - leg.right_y) * leg.nx - (x - leg.right_x) * leg.ny
    cdef double aim = (out.y - leg.right_y) * leg.nx - (out.x - leg.right_x) * leg.ny
    cdef double before = (leg.right_x - x) * leg.nx + (leg.right_y - y) * leg.ny
    cdef double depth = OVER - min(abs(aim - place), 2 * clearance)
    if keeps_right:
        aim = max(min(place, leg.width / 2 - LANE_MARGIN * clearance), 1.3 * clearance)
        depth = OVER - min(2 * max(place - aim, 0.0), LINING_UP) - min(max(aim - place, 0.0), 0.4)
        if <int>leg.crossing & 1:  # it is on the flight
            depth = min(OVER, LOOK_AHEAD - before)
    out.x = leg.right_x - aim * leg.ny + depth * leg.nx
    out.y = leg.right_y + aim * leg.nx + depth * leg.ny


@cython.final
cdef class SheetRoute:
    """`legs` are those of floors/router.py, in the order of their levels."""

    def __cinit__(self, target, space, double clearance, LevelMap map not None, list legs):
        self.target, self.space, self.clearance = target, space, clearance
        self.map, self.legs, self.ends_at_point = map, legs, isinstance(target, tuple)
        self.routes = [<Route?>leg.route for leg in legs]
        shifts = [(map.levels[leg.level].shift_x, map.levels[leg.level].shift_y) for leg in legs]
        self.memory = np.array([row_of(*each) for each in zip(legs, shifts)], float)
        self.rows = <LegRow*>address(self.memory)
        self.crossings = np.array([*(leg.crossing for leg in legs), -1])
        levels = [leg.level for leg in legs]
        self.first = np.searchsorted(levels, np.arange(map.count + 1)).astype(np.int32)

    cdef int32_t steer(self, double x, double y, const unsigned char* is_two_way,
                       Steer* out) noexcept nogil:
        cdef int32_t k, best = -1, number = level_at(self.map, x, y)
        cdef const LevelRow* level = self.map.levels + number
        cdef PyObject* route
        cdef Steer own
        out[0] = Steer(x, y, INFINITY, False)
        for k in range(self.first[number], self.first[number + 1]):
            if self.rows[k].rest < out.remaining:
                route = list_item(<PyObject*>self.routes, k)
                (<Route>route).steer(x - level.shift_x, y - level.shift_y, &own)
                own.remaining = self.rows[k].weight * own.remaining + self.rows[k].rest
                if own.remaining < out.remaining:
                    best = k
                    out[0] = Steer(own.x + level.shift_x, own.y + level.shift_y, own.remaining,
                                   own.last)
        if best < 0 or self.rows[best].crossing < 0:
            return best
        cdef const LegRow* leg = self.rows + best
        cdef bint keeps_right = is_two_way != NULL and is_two_way[<int>leg.crossing]
        if leg.sweep:
            turn_round(leg, x, y, self.clearance, keeps_right, out)
        elif out.last or keeps_right and (
            (leg.right_x - out.x) * leg.nx + (leg.right_y - out.y) * leg.ny < 2 * self.clearance
            and out.remaining - leg.rest < hypot(out.x - x, out.y - y) * leg.weight + AT_SEAM
        ):
            head_for_seam(leg, x, y, self.clearance, keeps_right, out)
        out.last = False
        return best

    def crossings_ahead(self, const double[:, ::1] points not None):
        """For each point, the next crossing, or -1; and the length of the way there."""
        cdef int32_t[::1] legs = np.empty(points.shape[0], np.int32)
        cdef double[::1] lengths = np.zeros(points.shape[0])
        cdef Steer steer
        cdef Py_ssize_t k
        for k in range(points.shape[0]):
            legs[k] = self.steer(points[k, 0], points[k, 1], NULL, &steer)
            if legs[k] >= 0:
                lengths[k] = (steer.remaining - self.rows[legs[k]].rest) / self.rows[legs[k]].weight
        return self.crossings[legs], np.asarray(lengths)

    def lengths(self, points):
        cdef const double[:, ::1] at = np.ascontiguousarray(points, float).reshape(-1, 2)
        cdef double[::1] found = np.empty(at.shape[0])
        cdef Steer steer
        cdef Py_ssize_t k
        for k in range(at.shape[0]):
            self.steer(at[k, 0], at[k, 1], NULL, &steer)
            found[k] = steer.remaining
        return np.asarray(found)

    def length(self, point):
        return float(self.lengths(point)[0])

    def next_point(self, point):
        cdef Steer steer
        self.steer(point[0], point[1], NULL, &steer)
        if steer.remaining == INFINITY:
            raise InputError(f"there is no way on from ({point[0]:g}, {point[1]:g}); open one")
        return steer.x, steer.y
