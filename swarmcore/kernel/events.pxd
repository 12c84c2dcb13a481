from libc.stdint cimport int64_t

from swarmcore.kernel.clock cimport Clock
from swarmcore.kernel.event_heap cimport Event, EventHeap, Task
from swarmcore.kernel.stopwatch cimport Stopwatch


cdef class EventQueue:
    cdef readonly Clock clock    # the same object for the queue's whole life
    cdef readonly int64_t fired  # callbacks begun so far
    cdef public bint attention   # makes run() return before the next event; run() never clears it
    cdef EventHeap heap          # what is pending
    cdef int64_t scheduled       # the number that the next event gets
    cdef bint busy               # run() or restore() is under way
    cdef public Stopwatch watch  # None unless it is being profiled
    cdef readonly int64_t processes  # that have not ended
    cdef int64_t run_end         # the last tick of the run under way; -1 if there is none
    cdef double shortest_period  # no pending event has a shorter one

    # Resume a task at tick `due`. `fired` is None, or its last event, which is used again.
    cdef Event start(self, Task task, Event fired, int64_t due)
