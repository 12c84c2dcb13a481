# Shipped, so that other packages can write compiled birds.
from swarmcore.model.continuous cimport CompiledContinuousActions
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Status


cdef class CompiledBirdActions(CompiledContinuousActions):
    cdef Values* _vx
    cdef Values* _vy

    cdef double vx(self) noexcept nogil
    cdef double vy(self) noexcept nogil
    cdef Status fly(self, double x, double y) noexcept nogil  # one unit along (x, y)
