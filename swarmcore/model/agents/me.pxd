from swarmcore.model.agents.handle cimport BasicSenses
from swarmcore.model.engine cimport Engine, Kind, PopulationData
from swarmcore.model.table cimport Column
from swarmcore.model.turn cimport Turn
from swarmcore.spaces.cell_list cimport Hit


cdef class Stock:
    cdef Engine engine
    cdef PopulationData population  # of one row


cdef class Me(BasicSenses):
    pass


cdef int stock_target(Turn turn, Stock stock, Hit* hit) except -1
cdef Column counterpart(Column theirs, PopulationData population, PopulationData other)
cdef object inheritance(Kind kind, object inherit, object memory)
cdef int check_holds_amounts(Column column) except -1
