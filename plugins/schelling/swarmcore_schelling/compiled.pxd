# Shipped, so that other packages can write compiled residents.
from swarmcore.model.cells cimport CompiledCellActions
from swarmcore.model.table cimport Values


cdef class CompiledHousing(CompiledCellActions):
    cdef Values* _blue
    cdef Py_ssize_t wanted  # how many of its own group a resident wants around it

    cdef bint is_blue(self) noexcept nogil
