# Shipped, so that other packages can write compiled animals.
from libc.stdint cimport int32_t

from swarmcore.model.cells cimport CompiledCellActions
from swarmcore.model.engine cimport Filter
from swarmcore.model.table cimport Values


cdef class CompiledGrazing(CompiledCellActions):
    cdef Values* _energy
    cdef Values* _grass
    cdef Values* _timer
    cdef int _seen_grass

    cdef void graze(self, int32_t cell) noexcept nogil  # move there, and claim any grown grass


cdef class CompiledHunting(CompiledCellActions):
    cdef Values* _energy
    cdef Filter _herd

    cdef void hunt(self, int32_t cell) noexcept nogil  # move there, and claim any one sheep
