from libc.stdint cimport int64_t

cimport swarmcore.kernel.abi

cdef extern from *:
    # The end of every clock's range. It leaves INT64_MAX free to mean "never".
    const int64_t LAST_TICK "(INT64_MAX - 1)"


cdef class Clock:
    cdef readonly int64_t tick       # the present; only its event queue moves it
    cdef readonly double resolution  # the length of a tick
    cdef object units, ticks         # the same as a fraction: `units` of time take `ticks` ticks
    cdef double rough_units          # `units` as a double
    cdef double rough_ticks          # `ticks` as a double
    cdef double rate, rate_rest      # ticks / units, as a sum of two doubles

    # The float nearest to the time of a tick.
    cpdef double time_of(self, int64_t tick) except? -1
    # The tick nearest to a time. InputError if that is past or out of range.
    cpdef int64_t tick_at(self, double time) except -1
    # The last tick that counts as `time` or earlier: the end of an inclusive span. It is later
    # than tick_at(time) only once times are so large that several ticks share one float.
    cpdef int64_t tick_until(self, double time) except -1
    # The tick `delay` from now; at least the next one, unless the delay is 0.
    cpdef int64_t tick_after(self, double delay) except -1
    # Likewise, but -1 in place of the InputError.
    cdef int64_t after(self, double delay) noexcept nogil


# The ticks at which a periodic event fires. Each firing is called a beat.
cdef class Recurrence:
    cdef double period     # as it was given
    cdef object start      # the time of beat 0 as it was given, or None
    cdef int64_t origin    # the tick of beat 0
    cdef int64_t end       # the last tick on which a beat may fall
    cdef int64_t beat      # the number of the next beat
    cdef int64_t stride    # the period in ticks if that is a whole number; otherwise 0, and
    cdef object offset, step, scale  # beat k falls on round((offset + k * step) / scale)

    # The tick of the beat `ahead` after the next one, or -1 if it is past the end.
    cdef int64_t tick_of(self, int64_t ahead) except -2
