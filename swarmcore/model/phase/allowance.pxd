cimport cython
from libc.stdint cimport int64_t

from swarmcore.model.table cimport Column, Table, Values


# How far the agents of a population have moved in the phases that share a step's allowance.
@cython.final
cdef class Allowance:
    cdef Table table
    cdef bint is_limited         # by a speed above 0 and below infinity; if not, nothing is kept
    cdef readonly bint is_open   # the running phase shares the allowance
    cdef readonly int64_t tick   # of the latest phase that did; -1 before any
    cdef Column latest_column    # the distances of that phase; None before it
    cdef Column earlier_column   # the sums over those before it at its tick; None until there are
    cdef Values* latest          # the first, while a phase is open; otherwise NULL
    cdef Values* earlier         # the second, likewise; NULL in the first phase of a tick


cdef inline double moved_earlier(Allowance allowance, Py_ssize_t row) noexcept nogil:
    """What earlier phases have used of the allowance of the running one."""
    return 0 if allowance.earlier == NULL else (<double*>allowance.earlier.data)[row]


cdef inline void set_moved(Allowance allowance, Py_ssize_t row, double distance) noexcept nogil:
    """Note all that an agent has moved in its present turn. To undo a turn, set 0."""
    if allowance.latest != NULL:
        (<double*>allowance.latest.data)[row] = distance


cdef inline bint is_within(double distance, double earlier, double limit) noexcept nogil:
    """Whether a turn may go this far. It may always stay, even if its speed has been lowered."""
    return distance <= limit * (1 + 1e-9) - earlier or (distance == 0 and limit >= 0)


cdef inline const char* rule_broken(Allowance allowance) noexcept nogil:
    """For Turn.refuse(), with the whole distance and the limit."""
    if not allowance.is_open:
        return "cannot move {0:.10g} in one turn; its speed allows {1:.10g}"
    return (
        "cannot move {0:.10g} in one step; its speed allows {1:.10g} for the step, in all its "
        "phases together. `max_move` says what is left, and act(duration=...) gives a phase a "
        "limit of its own"
    )
