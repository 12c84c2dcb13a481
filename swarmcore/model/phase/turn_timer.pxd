cimport cython
from libc.stdint cimport int64_t

from swarmcore.kernel.stopwatch cimport INDEXING, TimeSampler, Stopwatch, wall_time
from swarmcore.model.link_store cimport MOST


ctypedef struct KindTime:
    int64_t turns
    int64_t pending      # turns of the present pass
    double seconds
    TimeSampler sampler  # the overhead of a turn is its commit


# The time of agents' turns, by Kind.number.
@cython.final
cdef class TurnTimer:
    cdef Stopwatch watch
    cdef KindTime accounts[MOST]
    cdef double shared_out  # how much of the stopwatch's DECIDING has gone to accounts

    cdef void sample(self, int kind, double deciding, double committing,
                     bint compiled) noexcept nogil
    cdef int close_pass(self, int kinds, bint with_commits) except -1


cdef inline double turn_time(TurnTimer timer) noexcept nogil:
    """The wall clock, less the time spent on building indexes, which a turn may set off."""
    return wall_time() - timer.watch.seconds[<int>INDEXING]
