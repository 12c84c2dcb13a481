from libc.stdint cimport int32_t, uint64_t

from swarmcore.model.agents.handle cimport Handle
from swarmcore.model.agents.neighborhoods cimport Observers
from swarmcore.model.engine cimport Kind
from swarmcore.model.table cimport Column
from swarmcore.model.turn cimport Turn, Used


# The turn of all agents of one batch kind.
cdef class Batch(Observers):
    cdef Turn turn
    cdef uint64_t serial     # equals Turn.serial until that turn ends
    cdef Kind kind
    cdef Py_ssize_t count
    cdef int32_t* row        # the data of `rows`
    cdef object used_memory  # owns `used`
    cdef Used* used          # one for each agent
    cdef object turns        # each agent's count before this turn
    cdef object outcomes
    cdef object random       # made on first use
    cdef dict lent           # Column -> the array that Python code has; written back at the end

    cdef void focus(self, Py_ssize_t k) noexcept
    cdef object chosen(self, object where)
    cdef object gathered(self, Column column)
    cdef object lend(self, Column column)
    cdef int assign(self, Column column, object values) except -1
    cdef int enforce(self) except -1


cdef class BatchHandle(Handle):
    cdef Batch batch


cdef class BatchSenses(BatchHandle):
    pass


cdef Batch batch_of(BatchHandle handle)
cdef int run_batch(Turn turn, Kind kind, object rows) except -1
