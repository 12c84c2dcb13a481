from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from swarmcore.kernel.clock cimport Clock, Recurrence


# A callback that the queue calls in C, without the cost of a Python call. A Process is one.
cdef class Task:
    cdef readonly str name  # for the profiler

    cdef int resume(self) except -1


cdef class Event:
    cdef PyObject* heap           # the EventHeap that it waits in, borrowed; NULL when inactive
    cdef object fn                # what to call; None when inactive
    cdef tuple args               # what to pass to it; None if it is a Task
    cdef Recurrence recurrence    # None unless periodic
    cdef int64_t due              # the tick of the next firing
    cdef int64_t priority         # decides between events of one tick, lowest first
    cdef readonly int64_t number  # its place in the order of scheduling, which decides the rest

    # Make it inactive and let go of the callback, which may run any finaliser.
    cdef int retire(self) except -1


ctypedef struct HeapEntry:
    int64_t due      # a copy of the event's, so that sifting seldom has to visit the event
    PyObject* event  # an owned reference


cdef class EventHeap:
    cdef Clock clock         # for events to tell their times by
    cdef HeapEntry* entries  # a 4-ary min-heap, cancelled events included
    cdef Py_ssize_t size     # entries in use
    cdef Py_ssize_t room     # entries allocated
    cdef Py_ssize_t live     # active events
    cdef dict by_number      # for find(); None until that is used

    # Activate a new event.
    cdef int push(self, Event event) except -1
    # The next active event, or None.
    cdef Event first(self)
    # Take out the event that first() gave. It is still to be retired.
    cdef void pop_first(self) noexcept
    # Move the event that first() gave to a later tick.
    cdef void postpone_first(self, int64_t due) noexcept
    # The active events, in no particular order.
    cdef list events(self)
    # The active event with this number, or None.
    cdef Event find(self, int64_t number)
    # Retire every event.
    cdef int release(self) except -1
