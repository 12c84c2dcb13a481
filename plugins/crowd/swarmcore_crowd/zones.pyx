"""Areas that multiply the desired speed by a factor, such as a ramp or a wet floor."""

cimport cython
from libc.math cimport INFINITY

import numpy as np

from swarmcore_crowd.wall_grid import segments_of


@cython.final
cdef class Zones:
    def __cinit__(self, areas, paces):
        edges = [segments_of(area) for area in areas]
        ends = np.cumsum([len(each) for each in edges])
        self.zones = np.column_stack([[area.bounds for area in areas], paces, ends]).astype(float)
        self.edges = np.ascontiguousarray(np.concatenate(edges))

    cdef double pace_at(self, double x, double y) noexcept nogil:
        cdef const double* zone
        cdef const double* edge
        cdef Py_ssize_t z, k, first = 0
        cdef double pace = INFINITY
        cdef bint inside
        for z in range(self.zones.shape[0]):
            zone, inside = &self.zones[z, 0], False
            if zone[0] <= x <= zone[2] and zone[1] <= y <= zone[3]:
                for k in range(first, <Py_ssize_t>zone[5]):
                    edge = &self.edges[k, 0]
                    if (edge[1] > y) != (edge[3] > y):
                        inside ^= x < edge[0] + (y - edge[1]) / (edge[3] - edge[1]) * (
                            edge[2] - edge[0]
                        )
            pace, first = min(pace, zone[4]) if inside else pace, <Py_ssize_t>zone[5]
        return 1 if pace == INFINITY else pace
