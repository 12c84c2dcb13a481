# Shipped, so that other packages can write compiled hosts.
from swarmcore.model.cells cimport CompiledCellActions
from swarmcore.model.table cimport Values


cdef class CompiledLiving(CompiledCellActions):
    cdef Values* _infected
    cdef Values* _recovered
    cdef int _seen_infected, _infections
    cdef double _infection, _recovery, _mortality  # the chances
