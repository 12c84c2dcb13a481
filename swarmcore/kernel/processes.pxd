from swarmcore.kernel.event_heap cimport Event, Task
from swarmcore.kernel.events cimport EventQueue


# What a process can yield, other than a delay.
cdef class Awaitable:
    # The result if it is there; else PENDING, and it will call process.wake().
    cdef object attend(self, Process process)
    # The process was interrupted before it got the result.
    cdef int abandon(self, Process process) except -1


cdef class Process(Task):
    cdef EventQueue queue
    cdef object generator       # None once it has ended
    cdef Event event            # its next resumption, while active
    cdef Awaitable awaited      # what it waits for, if that is no delay
    cdef object sent            # what its `yield` will give
    cdef Ending ending
    cdef bint begun

    cdef int wake(self, object result) except -1
    cdef int break_in(self, object error) except -1  # raise it there, after the present event
    cdef int detach(self) except -1
    cdef int go_on(self, object error) except -1


cdef class Ending(Awaitable):
    cdef list waiting           # processes; None once it has come
    cdef object value
