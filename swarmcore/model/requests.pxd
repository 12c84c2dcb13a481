from swarmcore.model.engine cimport Cohort, Engine, Kind
from swarmcore.model.handle cimport Basics
from swarmcore.model.table cimport Column, Number
from swarmcore.model.turn cimport Turn
from swarmcore.spaces.cell_list cimport Hit


cdef class Stock:
    cdef Engine engine
    cdef Cohort cohort  # of one row


cdef class Me(Basics):
    pass


cdef int stock_target(Turn turn, Stock stock, Hit* hit) except -1
cdef Number amount_for(Column column, object amount) except *
cdef Column counterpart(Column theirs, Cohort cohort, Cohort other)
cdef object legacy(Kind kind, object inherit, object memory)
