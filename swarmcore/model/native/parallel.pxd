from libc.stdint cimport int32_t

from swarmcore.model.native.plan cimport PhasePlan
from swarmcore.model.turn cimport Turn

# Gives a row its turn with the GIL. If `stopped`, its kernel has already failed to take it.
ctypedef int (*OrderedTurn)(Turn turn, int32_t row, bint stopped) except -1


# `rows` ascend by id. Returns how many of them are done with: the rest must follow in order.
cdef Py_ssize_t run_in_parallel(
    PhasePlan plan, Turn turn, object rows, Py_ssize_t grain, OrderedTurn ordered_turn
) except -1
