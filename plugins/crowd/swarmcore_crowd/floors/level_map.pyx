"""Which level lies where on the sheet, and how its flights slope."""

cimport cython

from swarmcore.model.table cimport address

import numpy as np

ESCALATOR_SPEED = 0.5  # m/s along the incline, by default


def row_of(level):
    """The fields of a LevelRow."""
    flight = level.flight
    if flight is None:
        return [*level.shift, level.elevation, *[0] * 10]
    params, bottom = flight.params, flight.bottom.middle
    belt = (params.kind == "escalator") * (params.speed or ESCALATOR_SPEED) * flight.cosine
    return [
        *level.shift, level.elevation, flight.rise, *(bottom + level.shift),
        *(flight.top.middle - bottom) / flight.run, flight.run, flight.cosine,
        params.speed or np.inf, params.kind == "stair",
        -belt if params.direction == "down" else belt,
    ]


@cython.final
cdef class LevelMap:
    """`boxes` has a row (left, bottom, right, top) for each level. They are `apart` or more."""

    def __cinit__(self, levels, boxes, double apart):
        if not len(levels) == len(boxes) > 0:
            raise ValueError("give a box for each level")
        corner = boxes[:, :2].min(axis=0)
        self.left, self.bottom = corner
        self.scale, self.count = 1 / apart, len(levels)
        self.floors = sum(level.kind == "floor" for level in levels)
        spans = ((boxes - np.tile(corner, 2)) * self.scale).astype(int)
        self.columns, self.rows = spans[:, 2:].max(axis=0) + 1
        cells = np.zeros((self.rows, self.columns), np.int32)
        for number, (left, bottom, right, top) in enumerate(spans.tolist()):
            cells[bottom:top + 1, left:right + 1] = number
        rows = np.array([row_of(level) for level in levels], float)
        self.memory = cells, rows
        self.cells, self.levels = <int32_t*>address(cells), <LevelRow*>address(rows)

    def numbers_at(self, const double[:, ::1] points not None):
        cdef Py_ssize_t[::1] found = np.empty(points.shape[0], np.intp)
        cdef Py_ssize_t k
        for k in range(points.shape[0]):
            found[k] = level_at(self, points[k, 0], points[k, 1])
        return np.asarray(found)

    def heights_at(self, const double[:, ::1] points not None):
        cdef double[::1] found = np.empty(points.shape[0])
        cdef double x, y
        cdef Py_ssize_t k
        for k in range(points.shape[0]):
            x, y = points[k, 0], points[k, 1]
            found[k] = height_at(self.levels + level_at(self, x, y), x, y)
        return np.asarray(found)
