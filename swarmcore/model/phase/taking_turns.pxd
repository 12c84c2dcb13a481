from libc.stdint cimport int32_t

from swarmcore.model.native.plan cimport PhasePlan
from swarmcore.model.phase.turn_timer cimport TurnTimer
from swarmcore.model.turn cimport Turn


cdef enum:
    GRAIN = 2048  # agents in a chunk; fewer than two chunks are not worth a thread


cdef int one_by_one(Turn turn, const int32_t* rows, Py_ssize_t count) except -1
cdef int one_by_one_timed(Turn turn, const int32_t* rows, Py_ssize_t count,
                          TurnTimer timer) except -1
cdef int together(Turn turn, object rows, Py_ssize_t acting, PhasePlan plan) except -1
