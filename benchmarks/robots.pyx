# cython: language_level=3, cdivision=True
"""A robot with a body and eight range sensors, which turns towards the most open way."""

from libc.math cimport M_PI, cos, sin

from swarmcore.model.compiled cimport CompiledActions, CompiledAgent
from swarmcore.model.continuous cimport CompiledContinuousActions
from swarmcore.model.table cimport Values

import swarmcore as sc

cdef double[8] COSINES = [cos(k * M_PI / 4) for k in range(8)]
cdef double[8] SINES = [sin(k * M_PI / 4) for k in range(8)]


class Bearing(sc.State):
    ahead_x: float = 0.6
    ahead_y: float = 0.8


cdef class Robot(CompiledAgent):
    Actions = CompiledContinuousActions
    Memory = Bearing
    cdef Values* x
    cdef Values* y

    cdef int bind(self, CompiledActions actions) except -1:
        self.x, self.y = actions.memory("ahead_x"), actions.memory("ahead_y")

    cdef void update(self, CompiledActions actions) noexcept nogil:
        cdef double x = actions.recall(self.x), y = actions.recall(self.y)
        cdef double[8][3] ways
        cdef double[8] ranges
        cdef int k, best = 0
        for k in range(8):
            ways[k][0] = x * COSINES[k] - y * SINES[k]
            ways[k][1] = x * SINES[k] + y * COSINES[k]
            ways[k][2] = 0
        (<CompiledContinuousActions>actions).rays(&ways[0][0], 8, ranges)
        for k in range(8):
            if ranges[k] > ranges[best]:
                best = k
        actions.remember(self.x, ways[best][0])
        actions.remember(self.y, ways[best][1])
        (<CompiledContinuousActions>actions).move(0.99 * ways[best][0], 0.99 * ways[best][1])
