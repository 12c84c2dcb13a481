# cython: binding=False, embedsignature=True, embedsignature.format=clinic
"""The event queue: calls in order of time, then priority, then scheduling."""

cimport cython
from cpython.object cimport PyCallable_Check, PyObject_CallObject
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, INT64_MIN

from swarmcore.kernel.arguments cimport read_fields, whole
from swarmcore.kernel.clock cimport LAST_TICK, Recurrence
from swarmcore.kernel.platform cimport wall_time
from swarmcore.kernel.stopwatch cimport (
    BETWEEN_EVENTS, IN_EVENTS, CallbackTimes, PyFunction_Check, callback_of, function_of, is_due,
)

from swarmcore.kernel import event_heap
from swarmcore.kernel.errors import InputError, StateError

globals()["Event"] = event_heap.Event  # a cimport alone does not offer it to Python

# On entering a Python function, the interpreter runs signal handlers and hands the GIL to a
# thread that has asked for it. Releasing the GIL ourselves would not do: we would take it back
# before the other thread woke. Cython compiles a plain lambda to C, hence the eval.
cdef object visit_interpreter = eval("lambda: None", {})

cdef int64_t MAX_COUNT = 1LL << 62  # of events in a state; counting on from it cannot overflow

# A period that fires so often before a run's end is refused. Empty calls alone would take an hour.
MOST_FIRINGS = 10**10


def check_period(Clock clock not None, double period, int64_t first, int64_t last, what, remedy):
    """Refuse a period that is too short to get from one tick to the other."""
    firings = (last - first) * clock.resolution / period + 1
    if firings >= MOST_FIRINGS * (1 - 1e-12):
        raise InputError(
            f"{what} is {period:g}, so it would come round {firings:.3g} times by time "
            f"{clock.time_of(last):g}, and the run would never end (the limit is "
            f"{MOST_FIRINGS:.0e}); {remedy}, end the run sooner, or give until=inf if the "
            "model ends it"
        )


cdef int check_event(EventQueue queue, Event event, int64_t first, int64_t last) except -1:
    name = getattr(event.fn, "__qualname__", type(event.fn).__name__)
    check_period(
        queue.clock, event.recurrence.period, first, min(last, event.recurrence.end),
        f"the period of {name}", "give every() a longer period or an `end`",
    )


cdef inline int check_callable(object fn) except -1:
    if not PyCallable_Check(fn):
        raise TypeError(
            f"an event needs something to call, not a {type(fn).__name__}; "
            "pass the function itself and then its arguments, as in schedule(1, fn, x)"
        )


cdef inline Event new_event(object fn, tuple args, object priority):
    check_callable(fn)
    cdef Event event = Event.__new__(Event)
    event.fn = fn
    event.args = args
    event.priority = whole(priority, "priority", INT64_MIN, INT64_MAX)
    return event


cdef inline Event add(EventQueue queue, Event event, int64_t due):
    """Number the event, and let it wait for tick `due`; -1 is never."""
    event.due = due
    event.number = queue.scheduled
    queue.scheduled += 1
    if due < 0:
        event.retire()
    else:
        queue.heap.push(event)
    return event


cdef inline int take(EventQueue queue, Event event) except -1:
    """Move the clock to the first event, and remove or postpone that before its callback runs."""
    cdef int64_t again = -1 if event.recurrence is None else event.recurrence.tick_of(1)
    queue.clock.tick = event.due
    queue.fired += 1
    if again < 0:
        queue.heap.pop_first()
        event.retire()
    else:
        event.recurrence.beat += 1
        queue.heap.postpone_first(again)


cdef inline int enter_interpreter(EventQueue queue, object fn) except -1:
    # A Python callback has done so, unless it is a generator function: hence every 64th too.
    if not PyFunction_Check(function_of(fn)) or queue.fired & 63 == 0:
        visit_interpreter()


cdef inline int fire(EventQueue queue, Event event) except -1:
    fn, args = event.fn, event.args
    take(queue, event)
    if args is None:  # a Task. Resuming its generator enters the interpreter anyway
        return (<Task>fn).resume()
    PyObject_CallObject(fn, args)
    return enter_interpreter(queue, fn)


cdef int fire_timed(EventQueue queue, Stopwatch watch, Event event, CallbackTimes times) except -1:
    fn, args = event.fn, event.args
    cdef double began = wall_time()
    take(queue, event)
    cdef double called = wall_time()
    if args is None:
        (<Task>fn).resume()
    else:
        PyObject_CallObject(fn, args)
    cdef double returned = wall_time()
    enter_interpreter(queue, fn)
    queue.heap.first()  # finding the next is the queue's work too
    return watch.time_event(times, began, called, returned)


cdef bint run_watched(EventQueue queue, Stopwatch watch, int64_t last) except -1:
    """The loop of run() again, so that the usual one does nothing for the profiler."""
    cdef Event event
    cdef CallbackTimes callback
    watch.switch(IN_EVENTS)
    try:
        while True:
            event = queue.heap.first()
            if event is None or event.due > last:
                return True
            if queue.attention:
                return False
            callback = callback_of(watch, event.fn)
            callback.count += 1
            if is_due(&callback.sampler):
                fire_timed(queue, watch, event, callback)
            else:
                fire(queue, event)
    finally:
        watch.switch(BETWEEN_EVENTS)


cdef int check_idle(EventQueue queue, str method) except -1:
    if queue.busy:
        raise StateError(
            f"{method}() was called while the queue is running or being restored; "
            "call it once that has returned"
        )


cdef int64_t coming_tick(EventQueue queue, object tick, int64_t last) except -1:
    cdef int64_t result = whole(tick, "tick", 0, last)
    if result < queue.clock.tick:
        raise InputError(f"tick {result} is in the past; use {queue.clock.tick} or later")
    return result


cdef list load_events(EventHeap heap, object rows, int64_t tick, int64_t scheduled):
    """Push the events of a state, as yet without callbacks. Returns (event, description) pairs."""
    cdef Event event
    cdef list loaded = []
    cdef set numbers = set()
    for row in rows:
        due, priority, number, recurrence, call = read_fields(
            row, "an event", ("tick", "priority", "number", "rhythm", "call")
        )
        event = Event.__new__(Event)
        event.args = ()
        event.due = whole(due, "an event's tick", tick, LAST_TICK)
        event.priority = whole(priority, "an event's priority", INT64_MIN, INT64_MAX)
        event.number = whole(number, "an event's number", 0, scheduled - 1)
        if event.number in numbers:
            raise InputError(f"two events have the number {event.number}")
        numbers.add(event.number)
        if recurrence is not None:
            keys = "period", "start", "origin", "end", "beat"
            event.recurrence = Recurrence(heap.clock, *read_fields(recurrence, "a period", keys))
            if event.recurrence.tick_of(0) != event.due:
                raise InputError(f"event {event.number} is not due on a beat of its period")
        heap.push(event)
        loaded.append((event, call))
    return loaded


cdef list install(EventQueue queue, EventHeap heap, object state):
    """Check a state and make it the queue's, in `heap`. Returns what load_events does."""
    resolution, tick, scheduled, fired, rows = read_fields(
        state, "an event queue", ("resolution", "tick", "scheduled", "fired", "events")
    )
    if resolution != queue.clock.resolution:
        raise InputError(
            f"the state has resolution {resolution!r} and this queue has "
            f"{queue.clock.resolution}; restore it into a queue with the same resolution"
        )
    try:
        queue.clock.tick = whole(tick, "tick", 0, LAST_TICK)
        queue.scheduled = whole(scheduled, "scheduled", 0, MAX_COUNT)
        queue.fired = whole(fired, "fired", 0, MAX_COUNT)
        queue.heap, queue.shortest_period = heap, 0
        return load_events(heap, rows, queue.clock.tick, queue.scheduled)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"the state of an event queue is damaged ({error}); pass what state() returned"
        ) from error


@cython.no_gc_clear  # every cycle passes through an Event, and is broken there
cdef class EventQueue:
    """A clock, and the calls that wait on it."""

    def __cinit__(self, double resolution=1e-9):
        self.clock = Clock(resolution)
        self.heap = EventHeap(self.clock)
        self.run_end, self.shortest_period = -1, INFINITY

    def __len__(self):
        return self.heap.live

    @property
    def now(self):
        return self.clock.time_of(self.clock.tick)

    @property
    def firing(self):
        """Whether an event is under way."""
        return self.busy

    @property
    def next_tick(self):
        """The tick of the next event, or None."""
        cdef Event event = self.heap.first()
        return None if event is None else event.due

    def schedule(self, double delay, fn, *args, priority=0):
        """Call fn(*args) after `delay`. Among events of one time, a lower priority goes first."""
        cdef Event event = new_event(fn, args, priority)
        return add(self, event, self.clock.tick_after(delay))

    cdef Event start(self, Task task, Event fired, int64_t due):
        cdef Event event = fired
        if event is None or event.heap != NULL:
            event = Event.__new__(Event)
        event.fn, event.args = task, None
        return add(self, event, due)

    def schedule_at(self, double time, fn, *args, priority=0):
        """Call fn(*args) at `time`."""
        cdef Event event = new_event(fn, args, priority)
        return add(self, event, self.clock.tick_at(time))

    def schedule_tick(self, tick, fn, *args, priority=0):
        """Call fn(*args) at `tick`."""
        cdef Event event = new_event(fn, args, priority)
        return add(self, event, coming_tick(self, tick, LAST_TICK))

    def every(self, double period, fn, *args, start=None, end=None, priority=0):
        """Call fn(*args) at time `start` and then every `period`, up to and including `end`.

        By default it starts one period from now, and ends with the range of the clock. All its
        firings keep the place in the order of scheduling that it gets now.
        """
        cdef Event event = new_event(fn, args, priority)
        last = LAST_TICK if end is None else self.clock.tick_until(end)
        if start is None:
            event.recurrence = Recurrence(self.clock, period, None, self.clock.tick, last, 1)
            self.clock.tick_after(period)  # refuses a first firing beyond the range
        else:
            origin = self.clock.tick_at(start)
            event.recurrence = Recurrence(self.clock, period, start, origin, last, 0)
        cdef int64_t first = event.recurrence.tick_of(0)
        if 0 <= first <= self.run_end:
            check_event(self, event, first, self.run_end)
        self.shortest_period = min(self.shortest_period, period)
        return add(self, event, first)

    def check_periods(self, int64_t last, Event exempt=None):
        """Refuse a run to tick `last` in which some event would fire too often."""
        cdef Event event
        cdef double shortest = INFINITY
        if (last - self.clock.tick) * self.clock.resolution < (
            self.shortest_period * MOST_FIRINGS / 2
        ):
            return
        for event in self.heap.events():
            if event.recurrence is not None:
                shortest = min(shortest, event.recurrence.period)
                if event is not exempt:
                    check_event(self, event, event.due, last)
        self.shortest_period = shortest

    def plan_run(self, last):
        """Let every() check new events against a run to this tick; with None, no longer."""
        self.run_end = -1 if last is None else last

    def find(self, number):
        """The pending event with this number, or else an inactive one."""
        cdef int64_t wanted = whole(number, "number", 0, INT64_MAX)
        cdef EventHeap heap = self.heap
        cdef Event event = heap.find(wanted)
        if event is None:
            event = Event.__new__(Event)
            event.number = wanted
        return event

    def run(self, until_tick=None):
        """Fire the events up to and including a tick, leaving the clock at the last of them.

        Returns True when none is left that is due, and False if `attention` cut that short.
        """
        cdef int64_t last = INT64_MAX
        if until_tick is not None:
            last = coming_tick(self, until_tick, INT64_MAX)
        cdef Event event
        check_idle(self, "run")
        self.busy = True
        try:
            if self.watch is not None:
                return run_watched(self, self.watch, last)
            while True:
                event = self.heap.first()
                if event is None or event.due > last:
                    return True
                if self.attention:
                    return False
                fire(self, event)
        finally:
            self.busy = False

    def advance(self, tick):
        """Move the clock on to `tick`, which may not be after the next event."""
        cdef int64_t target = coming_tick(self, tick, LAST_TICK)
        cdef Event event = self.heap.first()
        if event is not None and event.due < target:
            raise InputError(
                f"tick {target} is after the event that is pending at tick {event.due}; "
                f"call run({target}) first"
            )
        self.clock.tick = target

    def clear(self):
        """Cancel every event, and start the time and the counts again from 0."""
        check_idle(self, "clear")
        self.clock.tick = self.scheduled = self.fired = self.processes = 0
        cdef EventHeap heap = self.heap
        heap.release()

    def state(self, describe):
        """The queue in plain values. describe(fn, args) must give one for each callback."""
        cdef EventHeap heap = self.heap
        cdef Event event
        # Everything is read before `describe` is called, in case that changes the queue.
        rows = sorted([
            (
                event.due,
                event.priority,
                event.number,
                None if event.recurrence is None else event.recurrence.state(),
                (event.fn, event.args),
            )
            for event in heap.events()
        ])
        state = {
            "resolution": self.clock.resolution,
            "tick": self.clock.tick,
            "scheduled": self.scheduled,
            "fired": self.fired,
        }
        state["events"] = [
            dict(tick=due, priority=priority, number=number, rhythm=repeat, call=describe(*call))
            for due, priority, number, repeat, call in rows
        ]
        return state

    def restore(self, state, resolve):
        """Go back to a state(). resolve(description) must give (fn, args) for each event.

        By then all the events exist, so `resolve` can use find(). Handles from before become
        inactive. If anything fails, the queue stays as it was.
        """
        cdef EventHeap heap = EventHeap(self.clock)
        cdef Event event
        check_idle(self, "restore")
        before = self.heap, self.clock.tick, self.scheduled, self.fired
        self.busy = True
        try:
            for event, description in install(self, heap, state):
                fn, args = resolve(description)
                check_callable(fn)
                args = tuple(args)
                if event.heap != NULL:
                    event.fn, event.args = fn, args
            heap = before[0]
        except BaseException:
            self.heap, self.clock.tick, self.scheduled, self.fired = before
            raise
        finally:
            self.busy = False
            heap.release()  # whichever of the two is not in use


cdef class Timed:
    """A base class that gives `now` in C, since processes read it at nearly every event."""

    cdef public EventQueue _queue

    @property
    def now(self):
        """The present time."""
        if self._queue is None:
            raise AttributeError(f"this {type(self).__name__} has no time before its __init__")
        return self._queue.clock.time_of(self._queue.clock.tick)


def stored_as(name):
    """Give a method the name that checkpoints store for its events, whatever it is called."""
    def mark(method):
        method.stored_as = name
        return method
    return mark
