from libc.stdint cimport int64_t

from swarmcore.kernel.event_heap cimport Event
from swarmcore.kernel.events cimport EventQueue
from swarmcore.kernel.queueing.processes cimport Awaitable


# What makes signals, numbers them and saves them.
cdef class Issuer:
    cdef EventQueue queue
    cdef readonly str name
    cdef int64_t issued
    cdef dict found  # signals by number, while a state is restored

    cdef int issue(self, Signal signal) except -1
    cdef Signal blank(self, int kind)  # for restoring one with this `label()[1]`


cdef class Signal(Awaitable):
    cdef readonly Issuer issuer
    cdef readonly int64_t number
    cdef int64_t asked            # a tick
    cdef list calls               # (fn, on_failure, args) for when it is done, or None
    cdef Event timer
    cdef bint is_blank            # restored, and still without its payload

    cdef int settle(self, object result, object failure) except -1
    cdef int call_back(self, tuple call, bint is_good) except -1
    cdef int kind(self) noexcept


cdef int check_callbacks(tuple functions) except -1
