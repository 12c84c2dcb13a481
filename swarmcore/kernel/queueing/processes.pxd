from libc.stdint cimport int64_t

from swarmcore.kernel.event_heap cimport Event, Task
from swarmcore.kernel.events cimport EventQueue


# What a process can yield, other than a delay. A waiter is a Process, or an Awaitable that combines
# this one with others.
cdef class Awaitable:
    cdef EventQueue queue
    cdef bint is_done
    cdef int64_t answered  # the tick at which it was done
    cdef bint is_handled   # its failure has been passed on
    cdef object result
    cdef object failure    # None, or the exception
    cdef object waiter     # the first, or None
    cdef dict waiters      # the later ones, in order; or None

    cdef int add_waiter(self, object waiter) except -1
    cdef int drop_waiter(self, object waiter) except -1
    cdef int finish(self, object result, object failure) except -1  # and wake the waiters
    # For subclasses:
    cdef int claim(self, Process process) except -1    # it has been yielded
    cdef int abandon(self) except -1  # the process was interrupted before it got the result
    cdef object outcome(self)         # the result, once it is done
    cdef bint went_without(self) noexcept  # it is done, but was not served
    cdef int catch_up(self) except -1      # before its state is read
    cdef int notice(self, Awaitable operand) except -1  # one that it waits for is done


cdef class Process(Task):
    cdef EventQueue queue
    cdef object generator       # None once it has ended
    cdef Event event            # its next resumption, while active
    cdef Awaitable awaited      # what it waits for, if that is no delay
    cdef Completion completion
    cdef bint begun

    cdef int throw_soon(self, object error) except -1  # at its `yield`, after the present event
    cdef int detach(self) except -1
    cdef int advance(self, Awaitable awaited, object error) except -1
    cdef int end(self, object result, object failure) except -1


# The end of a process, for others to wait for.
cdef class Completion(Awaitable):
    pass


cdef bint is_delay(object value) except -1
cdef Awaitable awaitable(object yielded)
