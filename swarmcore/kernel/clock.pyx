"""Time as a count of ticks, and its conversion to and from the floats that users see.

No float is 0.1, 1/60 or 1e-9, and multiplying by the nearest one drifts. So a resolution or a
period is read as the simple fraction that it stands for, and all that follows from it is exact.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, fma, isfinite, rint

from swarmcore.kernel.arguments cimport whole

from swarmcore.kernel.errors import InputError

cdef double EXACT_INTEGERS = 2.0**53  # doubles hold every integer below this
cdef double COARSE = 1e-6  # with longer ticks, a whole one before now is a mistake of the model
cdef double FINE_PRODUCTS = 2.0**44   # below this, a product is off by a negligible part of a tick


cdef tuple fraction_for(double value):
    """The first convergent of the continued fraction of `value` that rounds back to it."""
    upper, lower = (<object>value).as_integer_ratio()
    cdef object top = 1, bottom = 0, last_top = 0, last_bottom = 1
    while True:
        term = upper // lower
        upper, lower = lower, upper - term * lower
        top, last_top = term * top + last_top, top
        bottom, last_bottom = term * bottom + last_bottom, bottom
        if top / bottom == value:
            return top, bottom


cdef object nearest(object top, object bottom):
    """round(top / bottom) for integers of any size, ties to even."""
    twice = 2 * top + bottom
    result = twice // (2 * bottom)
    return result - 1 if result & 1 and twice % (2 * bottom) == 0 else result


cdef inline int64_t count_ticks(Clock clock, double span) noexcept nogil:
    """The nearest whole number of ticks, or -1 if `span` is negative, NaN or too long."""
    cdef double product = span * clock.rate
    if not (span >= 0 and product < 2.0**63):
        return -1
    cdef double rounded = rint(product)
    if product < FINE_PRODUCTS:
        return <int64_t>rounded
    # Recover what the product lost, so that a large time comes back from its tick unchanged.
    cdef double lost = fma(span, clock.rate, -product) + span * clock.rate_rest
    cdef int64_t correction = <int64_t>rint(product - rounded + lost)
    if correction > LAST_TICK - <int64_t>rounded:
        return -1
    return <int64_t>rounded + correction


cdef inline double rough_time(Clock clock, int64_t tick) noexcept nogil:
    return tick * clock.rough_units / clock.rough_ticks


cdef inline bint is_rounding(Clock clock, double early) noexcept nogil:
    """Whether a time can lie so far before the present only because that has been rounded up."""
    cdef double noise = 4 * DBL_EPSILON * clock.tick * clock.resolution
    if clock.resolution > COARSE:
        # Any time after the last tick, however little, may have been moved up to this one.
        return clock.tick > 0 and early != clock.resolution and (
            early < rough_time(clock, clock.tick) - rough_time(clock, clock.tick - 1)
        )
    return clock.tick > 0 and early <= clock.resolution + noise


cdef object beyond_range(Clock clock, str what):
    return InputError(
        f"{what} goes beyond time {clock.time_of(LAST_TICK):.4g}, where a clock with resolution "
        f"{clock.resolution} ends; use a coarser resolution or a larger unit of time"
    )


@cython.final
cdef class Clock:
    """The present, as a 64-bit count of ticks that are each `resolution` long."""

    def __cinit__(self, double resolution=1e-9):
        if not 1e-18 <= resolution <= 1e18:
            raise InputError(
                f"resolution is {resolution}, which is out of range; "
                "give the length of a tick, from 1e-18 to 1e18"
            )
        self.resolution = resolution
        self.units, self.ticks = fraction_for(resolution)
        self.rough_units, self.rough_ticks = self.units, self.ticks
        self.rate = self.ticks / self.units
        top, bottom = (<object>self.rate).as_integer_ratio()
        self.rate_rest = (self.ticks * bottom - top * self.units) / (self.units * bottom)

    @property
    def now(self):
        return self.time_of(self.tick)

    cpdef double time_of(self, int64_t tick) except? -1:
        """The float nearest to the time of a tick."""
        cdef double top = tick * self.rough_units
        if fabs(top) < EXACT_INTEGERS and self.rough_ticks < EXACT_INTEGERS:
            return top / self.rough_ticks
        return <object>tick * self.units / self.ticks

    cpdef int64_t tick_at(self, double time) except -1:
        """The tick nearest to a time, which may not be in the past."""
        cdef double now = self.time_of(self.tick)
        if time == now:
            return self.tick
        cdef int64_t tick = count_ticks(self, time)
        if tick >= self.tick:
            return tick
        if not isfinite(time):
            raise InputError(f"time is {time}; use a finite time, {now} or later")
        if time < now and is_rounding(self, now - time):
            return self.tick
        if time < now:
            raise InputError(f"time {time} is in the past; use {now} or later")
        raise beyond_range(self, f"time {time}")

    cpdef int64_t tick_until(self, double time) except -1:
        """The last tick of a span that includes `time`, even where ticks are finer than floats."""
        cdef int64_t tick = self.tick_at(time), leap = 2048  # at most so many share one float
        while leap and tick >= FINE_PRODUCTS:
            if leap <= LAST_TICK - tick and self.time_of(tick + leap) <= time:
                tick += leap
            leap //= 2
        return tick

    cdef int64_t after(self, double delay) noexcept nogil:
        cdef int64_t span = count_ticks(self, delay)
        if span == 0 and delay > 0:
            span = 1
        elif delay < 0 and is_rounding(self, -delay):
            span = 0
        if span < 0 or span > LAST_TICK - self.tick:
            return -1
        return self.tick + span

    cpdef int64_t tick_after(self, double delay) except -1:
        """The tick `delay` from now. A positive delay is at least one tick."""
        cdef int64_t tick = self.after(delay)
        if tick >= 0:
            return tick
        if not 0 <= delay < INFINITY:
            raise InputError(f"delay is {delay}; use a finite delay of 0 or more")
        raise beyond_range(self, f"a delay of {delay} from time {self.now}")


cdef tuple exact_ticks(Clock clock, double span, int64_t rounded):
    """`span` as a fraction of ticks, given the nearest whole number of them."""
    if clock.time_of(rounded) == span:
        return rounded, 1
    top, bottom = fraction_for(span)
    return top * clock.ticks, bottom * clock.units


@cython.final
cdef class Recurrence:
    """Beats that are `period` apart. Each is rounded to a tick by itself, so no error adds up."""

    def __cinit__(self, Clock clock not None, double period, start, origin, end, beat):
        if not 0 < period < INFINITY:
            raise InputError(f"period is {period}; use a finite period above 0")
        if period < clock.resolution:
            raise InputError(
                f"period {period} is shorter than one tick, which is {clock.resolution}; "
                "use a longer period or a finer resolution"
            )
        cdef int64_t rounded = count_ticks(clock, period)
        if rounded < 0:
            raise beyond_range(clock, f"period {period}")
        self.period = period
        self.origin = whole(origin, "origin", 0, LAST_TICK)
        self.end = whole(end, "end", 0, LAST_TICK)
        self.beat = whole(beat, "beat", 0, LAST_TICK)

        self.step, self.scale = exact_ticks(clock, period, rounded)
        self.offset = self.origin * self.scale
        if self.step % self.scale == 0:
            self.stride = rounded
        if start is None:
            return
        self.start = <double>start
        if not 0 <= self.start < INFINITY:
            raise InputError(f"start is {start}; use a finite time of 0 or more")
        # Keep the part of a tick that rounding took from the start: beats at 2/3, 4/3 and so on
        # must fall on the ticks that those times have.
        top, bottom = exact_ticks(clock, self.start, self.origin)
        if nearest(top, bottom) == self.origin:
            self.offset = top * self.scale
            self.step *= bottom
            self.scale *= bottom

    cdef int64_t tick_of(self, int64_t ahead) except -2:
        # Beats are at least a tick apart, which bounds their number and rules out overflow.
        if self.end < self.origin or ahead > self.end - self.origin - self.beat:
            return -1
        cdef int64_t beat = self.beat + ahead
        if self.stride:
            if beat > (self.end - self.origin) // self.stride:
                return -1
            return self.origin + beat * self.stride
        tick = nearest(self.offset + <object>beat * self.step, self.scale)
        return tick if tick <= self.end else -1

    @property
    def next_tick(self):
        """That of its present beat, or None if it has ended."""
        cdef int64_t tick = self.tick_of(0)
        return None if tick < 0 else tick

    def state(self):
        """The arguments, after the clock, from which it can be made again."""
        return {
            "period": self.period,
            "start": self.start,
            "origin": self.origin,
            "end": self.end,
            "beat": self.beat,
        }
