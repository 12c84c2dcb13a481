"""Things that happen once, with a value or a failure; and waiting for any or all of several."""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT64_MAX, int64_t

from swarmcore.kernel.queueing.processes cimport Process, awaitable, is_delay

from inspect import isgeneratorfunction

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.events import stored_as
from swarmcore.kernel.queueing.processes import define_operators

cdef enum:
    PLAIN, TIMEOUT, ANY_OF, ALL_OF

cdef Py_ssize_t RESTING = -1


cdef int check_callbacks(tuple functions) except -1:
    for fn in functions:
        if not (fn is None or callable(fn)):
            raise InputError(
                f"a request is to call {fn!r:.80}; give a function, or name the argument, as in "
                "priority=1"
            )
        if fn is not None and isgeneratorfunction(fn):
            raise InputError(f"{fn!r:.80} is a generator; let a process yield the request")


cdef class Issuer:
    def __repr__(self):
        return f"<{type(self).__name__.lower()} {self.name!r}>"

    cdef int issue(self, Signal signal) except -1:
        signal.issuer, signal.queue, signal.number = self, self.queue, self.issued
        signal.asked = self.queue.clock.tick
        self.issued += 1

    cdef Signal blank(self, int kind):
        raise InputError(f"a stored request of {self!r} is damaged")

    def find(self, number, int kind, done, asked, answered):
        """The signal with this `label()`: the same object each time, while a state is restored."""
        if self.found is None:
            self.found = {}
        cdef Signal signal = self.found.get(number)
        if signal is None:
            signal = self.found[number] = self.blank(kind)
            signal.issuer, signal.queue, signal.number = self, self.queue, number
            signal.is_done, signal.asked, signal.answered = done, asked, answered
            signal.is_blank, signal.is_handled = True, signal.is_done
        return signal


cdef class Signal(Awaitable):
    """Something that happens once. Processes yield it, and callbacks are given to `then`."""

    def __init__(self):
        raise TypeError("a Signal cannot be made directly; use sim.event()")

    def __repr__(self):
        state = "pending" if not self.is_done else "done" if self.failure is None else "failed"
        return f"<event {self.number}: {state}>"

    @property
    def value(self):
        """What it gave; None until then."""
        self.catch_up()
        return self.outcome() if self.is_done and self.failure is None else None

    @property
    def error(self):
        """The exception with which it failed, or None."""
        self.catch_up()
        return self.failure

    @property
    def wait(self):
        """The time for which it was pending, so far."""
        clock = issuer_of(self).queue.clock
        self.catch_up()
        return clock.time_of((self.answered if self.is_done else clock.tick) - self.asked)

    def succeed(self, value=None):
        check_open(self)
        self.settle(value, None)
        return self

    def fail(self, error):
        """It is raised in those who wait. With nobody to take it, it stops the run."""
        check_open(self)
        if not isinstance(error, Exception):
            raise InputError(f"an event is to fail with {error!r:.80}; give an exception")
        self.settle(None, error)
        return self

    def then(self, fn, /, *args, on_failure=None):
        """Call `fn(signal, *args)` once it has succeeded, or `on_failure` likewise."""
        check_callbacks((fn, on_failure))
        issuer = issuer_of(self)
        if type(self) is Condition:
            (<Condition>self).wake()
        if self.is_done:
            self.call_back((fn, on_failure, args), self.failure is None)
            return self
        if type(issuer) is Events and self.calls is None:
            (<Events>issuer).keep(self)
            self.queue.processes += not (<Events>issuer).is_saved  # so that no save loses it
        self.calls = [*(self.calls or ()), (fn, on_failure, args)]
        return self

    def label(self):
        """What a stored state says of it, for `Issuer.find`."""
        return [self.number, self.kind(), self.is_done, self.asked, self.answered]

    def payload(self):
        """The rest of it, which may be any values."""
        return self.result, self.failure

    def load(self, payload):
        if self.is_blank:
            (self.result, self.failure), self.is_blank = payload, False

    cdef int kind(self) noexcept:
        return PLAIN

    cdef int settle(self, object result, object failure) except -1:
        self.answered = self.queue.clock.tick
        if self.timer is not None:
            self.timer.retire()
            self.timer = None
        if type(self.issuer) is Events:
            (<Events>self.issuer).count(self, failure is None)
        if self.calls is not None:
            calls, self.calls = self.calls, None
            for call in calls:
                self.call_back(call, failure is None)
        return self.finish(result, failure)

    cdef int call_back(self, tuple call, bint is_good) except -1:
        if (fn := call[not is_good]) is not None:
            self.is_handled |= not is_good
            self.queue.schedule(0, fn, self, *call[2])


cdef Issuer issuer_of(Signal signal):
    if signal.issuer is None:
        raise TypeError("a Signal cannot be made directly; use sim.event()")
    return signal.issuer


cdef int check_open(Signal signal) except -1:
    issuer_of(signal)
    if type(signal) is not Signal:
        raise StateError(f"{signal!r} ends by itself; only one from event() can be made to")
    if signal.is_done:
        raise StateError(f"{signal!r} has happened already; check `done`, or make a new event")


@cython.final
cdef class Timeout(Signal):
    """Its `answered` is the tick at which it is due, from the start."""

    def __repr__(self):
        return f"<timeout {self.number}: {'done' if self.is_done else 'pending'}>"

    cdef int kind(self) noexcept:
        return TIMEOUT


@cython.final
cdef class Condition(Signal):
    """Any or all of several. Its value maps those that were done by then to their values.

    It rests once the last who waited for it has gone: its operands forget it, and its delays are
    no events. Otherwise each round of a loop over `a | b | 5` would leave an `a | b` behind. If it
    is used again, it works out what has happened since.
    """

    cdef bint needs_all
    cdef list operands      # as they were given, but with a Timeout for each number
    cdef list delays        # those Timeouts, which end with it; or None
    cdef Py_ssize_t missing  # how many it still needs, or RESTING

    def __repr__(self):
        return f"<{'all' if self.needs_all else 'any'} of {len(self.operands or ())}>"

    def payload(self):
        return self.operands, self.delays, self.missing, self.failure

    def load(self, payload):
        if self.is_blank:
            self.operands, self.delays, self.missing, self.failure = payload
            self.is_blank = False

    cdef int kind(self) noexcept:
        return ALL_OF if self.needs_all else ANY_OF

    cdef int claim(self, Process process) except -1:
        self.claim_operands(process)
        self.wake()

    cdef int claim_operands(self, Process process) except -1:
        for operand in self.operands:
            if type(operand) is Condition:
                (<Condition>operand).claim_operands(process)
            else:
                awaitable(operand).claim(process)

    cdef int abandon(self) except -1:
        return self.rest()

    cdef object outcome(self):
        cdef dict values = {}
        self.collect(values, self.answered)
        return values

    cdef int collect(self, dict values, int64_t last) except -1:
        cdef Awaitable each
        for operand in self.operands:
            each = awaitable(operand)
            if type(each) is Condition:
                (<Condition>each).collect(values, last)
            elif each.is_done and each.answered <= last:
                if each.failure is None and not each.went_without():
                    values[operand] = each.outcome()

    cdef int notice(self, Awaitable operand) except -1:
        if self.is_done or self.missing == RESTING:
            return 0
        self.missing -= 1
        operand.is_handled = True
        if self.missing > 0 and operand.failure is None:
            return 0
        self.leave_operands()
        return self.settle(None, operand.failure)

    cdef int leave_operands(self) except -1:
        cdef Awaitable each
        for operand in self.operands:
            each = awaitable(operand)
            each.drop_waiter(self)
            if type(each) is Condition:
                (<Condition>each).rest()
        if self.delays is not None:
            for operand in self.delays:
                (<Events>(<Timeout>operand).issuer).drop(<Timeout>operand)

    cdef int rest(self) except -1:
        if not (self.is_done or self.missing == RESTING or self.calls) and (
            self.waiter is None and not self.waiters
        ):
            self.missing = RESTING
            self.leave_operands()
            (<Events>self.issuer).drop(self)

    cdef int catch_up(self) except -1:
        if self.missing == RESTING:
            self.wake()
            self.rest()

    cdef int wake(self) except -1:
        if self.missing != RESTING:
            return 0
        cdef Awaitable each
        cdef list happened = []
        self.missing = len(self.operands) if self.needs_all else 1
        (<Events>self.issuer).keep(self)
        for delay in self.delays or ():
            (<Events>(<Timeout>delay).issuer).take_up(<Timeout>delay)
        for operand in self.operands:
            each = awaitable(operand)
            if type(each) is Condition:
                (<Condition>each).wake()
            if each.is_done:
                happened.append((each.answered, len(happened), each))
            else:
                each.add_waiter(self)
        for tick, _, each in sorted(happened):
            self.is_handled = True  # a failure has been dealt with in its own time
            self.notice(each)
            if self.is_done:
                self.answered = tick
                return 0
            self.is_handled = False


@cython.final
cdef class Events(Issuer):
    """Makes events, timeouts and conditions. Those of a world's `add_events` can be saved."""

    cdef bint is_saved
    cdef dict open  # by number: those that are pending, and have callbacks, a timer or operands
    cdef int64_t succeeded, failed
    cdef double waited, longest

    def __init__(self, EventQueue queue not None, *, str name="events", bint is_saved=False):
        self.queue, self.name, self.is_saved, self.open = queue, name, is_saved, {}

    def event(self):
        cdef Signal signal = Signal.__new__(Signal)
        self.issue(signal)
        return signal

    cpdef Timeout timeout(self, double delay, value=None):
        cdef Timeout timeout = Timeout.__new__(Timeout)
        if delay != INFINITY:
            timeout.timer = self.queue.schedule(delay, self._expire, timeout, value)
        timeout.answered = INT64_MAX if timeout.timer is None else timeout.timer.due
        self.issue(timeout)
        self.keep(timeout)
        return timeout

    def any_of(self, *operands):
        return self.condition(listed(operands), False)

    def all_of(self, *operands):
        return self.condition(listed(operands), True)

    cdef Condition condition(self, list operands, bint needs_all):
        cdef Condition condition = Condition.__new__(Condition)
        cdef Awaitable each
        cdef Py_ssize_t k
        for operand in operands:
            if not (type(operand) is float or type(operand) is int or is_delay(operand)):
                if awaitable(operand).queue is not self.queue:
                    raise InputError(f"{operand!r} is another simulation's; give one of its own")
            elif <double>operand != INFINITY:
                self.queue.clock.tick_after(operand)
        for k in range(len(operands)):
            if not isinstance(operands[k], (Awaitable, Process)):
                operands[k] = self.timeout(operands[k])
                condition.delays = [*(condition.delays or ()), operands[k]]
            elif type(operands[k]) is Condition:
                (<Condition>operands[k]).wake()
                if self.is_saved:
                    self.adopt(operands[k])
        if len(operands) > 2 or len(operands) == 2 and operands[0] is operands[1]:
            operands = list(dict.fromkeys(operands))
        self.issue(condition)
        condition.needs_all, condition.operands = needs_all, operands
        condition.missing = len(operands) if needs_all else 1
        self.keep(condition)
        if not operands:
            condition.settle(None, None)
        for operand in operands:
            each = awaitable(operand)
            if each.is_done:
                condition.notice(each)
            elif not condition.is_done:
                each.add_waiter(condition)
        return condition

    cdef int adopt(self, operand) except -1:
        """Take over a condition that `&` or `|` has made without any saved Events."""
        if type(operand) is not Condition or (<Events>(<Condition>operand).issuer).is_saved:
            return 0
        cdef Condition condition = <Condition>operand
        cdef Signal signal
        for each in condition.operands:
            self.adopt(each)
        for signal in (*(condition.delays or ()), condition):
            signal.issuer, signal.number = self, self.issued
            self.issued += 1
            if signal.timer is not None:
                signal.timer.fn = self._expire
            if not signal.is_done and (
                signal is condition and condition.missing != RESTING or signal.timer is not None
            ):
                self.queue.processes -= signal.calls is not None
                self.keep(signal)

    @stored_as("events.expire")
    def _expire(self, Timeout timeout not None, value):
        waiter = timeout.waiter
        if type(waiter) is not Process:
            timeout.settle(value, None)
            return
        timeout.waiter = None  # it goes on in this event, as it would after `yield delay`
        timeout.settle(value, None)
        (<Process>waiter).resume()

    cdef int keep(self, Signal signal) except -1:
        if self.is_saved:
            self.open[signal.number] = signal

    cdef int drop(self, Signal signal) except -1:
        if signal.timer is not None:
            signal.timer.retire()
            signal.timer = None
        if self.is_saved:
            self.open.pop(signal.number, None)

    cdef int take_up(self, Timeout delay) except -1:
        """Undo `drop`."""
        if delay.answered < self.queue.clock.tick:
            delay.is_done = True
        elif not delay.is_done and delay.answered < INT64_MAX:
            delay.timer = self.queue.schedule_tick(delay.answered, self._expire, delay, None)
            self.keep(delay)

    cdef int count(self, Signal signal, bint is_good) except -1:
        if self.is_saved:
            self.open.pop(signal.number, None)
        elif signal.calls is not None:
            self.queue.processes -= 1
        if type(signal) is Signal:
            self.succeeded += is_good
            self.failed += not is_good
            self.waited += signal.answered - signal.asked
            self.longest = max(self.longest, signal.answered - signal.asked)

    def reset_statistics(self):
        self.succeeded = self.failed = 0
        self.waited = self.longest = 0

    def statistics(self):
        """Of those from `event()` that have happened. The waits are NaN before there are any."""
        cdef double tick = self.queue.clock.resolution
        cdef int64_t count = self.succeeded + self.failed
        return {
            "mean_wait": self.waited * tick / count if count else NAN,
            "longest_wait": self.longest * tick if count else NAN,
            "succeeded": self.succeeded,
            "failed": self.failed,
        }

    cdef Signal blank(self, int kind):
        if kind == PLAIN:
            return Signal.__new__(Signal)
        if kind == TIMEOUT:
            return Timeout.__new__(Timeout)
        cdef Condition condition = Condition.__new__(Condition)
        condition.needs_all = kind == ALL_OF
        return condition

    def state(self):
        cdef Signal signal
        pending = [self.open[number] for number in sorted(self.open)]
        return {
            "issued": self.issued,
            "open": [(signal, signal.calls, signal.timer) for signal in pending],
            "counts": (self.succeeded, self.failed, self.waited, self.longest),
        }

    def restore(self, state):
        cdef Signal signal
        self.issued, self.open = state["issued"], {}
        self.succeeded, self.failed, self.waited, self.longest = state["counts"]
        for signal, calls, timer in state["open"]:
            if issuer_of(<Signal?>signal) is not self or signal.is_done:
                raise InputError(f"a stored event of {self!r} is damaged")
            signal.calls, signal.timer, self.open[signal.number] = calls, timer, signal
            for operand in (<Condition>signal).operands if type(signal) is Condition else ():
                if not awaitable(operand).is_done:
                    awaitable(operand).add_waiter(signal)


cdef list listed(tuple operands):
    """They may be given one by one, or as one collection."""
    if len(operands) == 1 and hasattr(operands[0], "__iter__") and type(operands[0]) is not str:
        return list(operands[0])
    return list(operands)


def combined(EventQueue queue not None, first, second, bint needs_all):
    """`first & second`, or `first | second`. It is saved if one of them is from saved Events."""
    cdef Events events = None
    for operand in first, second:
        if isinstance(operand, Signal) and type((<Signal>operand).issuer) is Events:
            if events is None or not events.is_saved:
                events = <Events>(<Signal>operand).issuer
    if events is None:
        events = Events.__new__(Events)
        events.queue = queue
    return events.condition([first, second], needs_all)


define_operators(combined)
