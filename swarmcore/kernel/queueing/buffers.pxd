from libc.stdint cimport int64_t

from swarmcore.kernel.queueing.signals cimport Issuer, Signal


cdef enum TransferState:
    WAITING
    DONE
    WITHDRAWN
    TIMED_OUT


cdef class Transfer(Signal):
    cdef bint is_put
    cdef bint may_be_misread  # a get whose callback may have been meant as a filter
    cdef TransferState stage
    cdef object what      # the item or amount; of a store's get, its filter
    cdef object priority  # of an item


# The puts or the gets that wait, in order of asking, and the statistics of their waits.
cdef class Line:
    cdef list transfers   # some have left
    cdef Py_ssize_t head  # all before it have
    cdef int64_t length, served
    cdef double queued, waited, longest  # in ticks

    cdef Transfer first(self)
    cdef list waiting(self)


cdef class Buffer(Issuer):
    cdef double room, declared  # the capacity now, and at the start
    cdef Line puts, gets
    cdef int64_t since, counted, timed_out
    cdef double held            # the integral of the level over ticks

    cdef Transfer ask(self, bint is_put, object what, object priority, object timeout,
                      object then, object on_timeout, tuple args)
    cdef int answer(self, Transfer transfer, TransferState stage, object result) except -1
    cdef void count_time(self) noexcept
    # For subclasses:
    cdef double amount(self) noexcept
    cdef int offer(self, Transfer transfer) except -1  # a new one, which is last in its line
    cdef int serve(self) except -1                     # all that can now go
    cdef int take_back(self, Transfer get) except -1   # what it was given, and never collected
