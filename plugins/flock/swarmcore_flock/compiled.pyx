"""The bird and its actions in Cython: no Python object for each bird, and no GIL."""

from libc.math cimport sqrt

from swarmcore.model.compiled cimport CompiledActions, CompiledAgent
from swarmcore.model.turn cimport OK, Near
from swarmcore.spaces.cell_list cimport Hit

from swarmcore_flock import agents

cdef double COHESION = agents.COHESION, SEPARATION = agents.SEPARATION
cdef double ALIGNMENT = agents.ALIGNMENT, TOO_CLOSE = agents.TOO_CLOSE


cdef class CompiledBirdActions(CompiledContinuousActions):
    cdef int bind(self) except -1:
        self._vx, self._vy = self.column("vx"), self.column("vy")

    cdef double vx(self) noexcept nogil:
        return self.me.get(self._vx)

    cdef double vy(self) noexcept nogil:
        return self.me.get(self._vy)

    cdef Status fly(self, double x, double y) noexcept nogil:
        cdef double length = sqrt(x * x + y * y)
        if length != 0:
            x, y = x / length, y / length
        cdef Status status = self.move(x, y)
        if status == OK:
            self.me.set(self._vx, x)
            self.me.set(self._vy, y)
        return status


cdef class CompiledBird(CompiledAgent):
    """Compiled, and run on every thread."""

    Actions = CompiledBirdActions
    cdef int their_vx, their_vy

    cdef int bind(self, CompiledActions actions) except -1:
        self.their_vx, self.their_vy = actions.visible("vx"), actions.visible("vy")

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.steer(<CompiledBirdActions>actions)

    cdef inline void steer(self, CompiledBirdActions actions) noexcept nogil:
        cdef Near near = actions.neighbors()
        cdef const Hit* others = actions.hit(near, 0)
        cdef double dx = 0, dy = 0, close_x = 0, close_y = 0, n = max(near.count, 1)
        cdef Py_ssize_t k
        for k in range(near.count):
            dx += others[k].dx
            dy += others[k].dy
            if others[k].d2 <= TOO_CLOSE * TOO_CLOSE:
                close_x += others[k].dx
                close_y += others[k].dy
        cdef double their_vx = actions.sum(near, self.their_vx)
        cdef double their_vy = actions.sum(near, self.their_vy)
        actions.fly(
            actions.vx() + (COHESION * dx - SEPARATION * close_x + ALIGNMENT * their_vx) / n,
            actions.vy() + (COHESION * dy - SEPARATION * close_y + ALIGNMENT * their_vy) / n,
        )
