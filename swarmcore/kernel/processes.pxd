from swarmcore.kernel.event_heap cimport Event, Task
from swarmcore.kernel.events cimport EventQueue


# What a process can yield, other than a delay.
cdef class Awaitable:
    # The result if it is ready. Otherwise PENDING, and it calls process.wake() when it is.
    cdef object add_waiter(self, Process process)
    # The process was interrupted before it got the result.
    cdef int remove_waiter(self, Process process) except -1


cdef class Process(Task):
    cdef EventQueue queue
    cdef object generator       # None once it has ended
    cdef Event event            # its next resumption, while active
    cdef Awaitable awaited      # what it waits for, if that is no delay
    cdef object sent            # what its `yield` will give
    cdef Completion completion
    cdef bint begun

    cdef int wake(self, object result) except -1
    cdef int throw_soon(self, object error) except -1  # at its `yield`, after the present event
    cdef int detach(self) except -1
    cdef int advance(self, object error) except -1


# The end of a process, for others to wait for.
cdef class Completion(Awaitable):
    cdef list waiting           # the processes that wait; None once it has ended
    cdef object value
