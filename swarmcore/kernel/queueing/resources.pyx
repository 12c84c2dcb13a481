"""Things of which there are only so many, such as doctors or docks, and the queues for them."""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT64_MAX, int64_t

from swarmcore.kernel.arguments cimport whole
from swarmcore.kernel.event_heap cimport Event
from swarmcore.kernel.events cimport EventQueue
from swarmcore.kernel.queueing.processes cimport Awaitable, Process, is_delay
from swarmcore.kernel.queueing.signals cimport check_callbacks

import heapq
from numbers import Integral

from swarmcore.kernel.errors import InputError, Preempted, StateError
from swarmcore.kernel.events import stored_as
from swarmcore.kernel.queueing.timetable import Timetable

STATUSES = ("waiting", "held", "released", "withdrawn", "timed out", "preempted", "refused")
cdef int64_t UNLIMITED = INT64_MAX
cdef object heapify = heapq.heapify, heappop = heapq.heappop, heappush = heapq.heappush

cdef enum RequestState:
    WAITING
    HELD
    RELEASED
    WITHDRAWN
    TIMED_OUT
    PREEMPTED
    REFUSED


@cython.final
cdef class Request(Awaitable):
    """A place in a resource's queue, and then some of its units. Leaving a `with` gives up both."""

    cdef readonly Resource resource
    cdef readonly int64_t number    # in the order of asking
    cdef readonly object priority   # an int or a float
    cdef readonly int64_t units
    cdef RequestState stage
    cdef int64_t asked              # a tick
    cdef int64_t lost               # the tick at which it was pre-empted
    cdef bint is_listed             # among its resource's `victims`
    cdef Process process            # the one that waits for it or holds it, if any
    cdef tuple calls                # (then, on_timeout, on_preempt, args), or None
    cdef Event timer                # its time-out, and then the call of `then`

    def __init__(self):
        raise TypeError("a Request cannot be made directly; use Resource.request()")

    def __repr__(self):
        return f"<request {self.number} for {self.resource!r}: {self.status}>"

    @property
    def status(self):
        return STATUSES[<int>self.stage]

    @property
    def held(self):
        return self.stage == HELD

    @property
    def wait(self):
        """The time that it spent in the queue, so far."""
        clock = resource_of(self).queue.clock
        return clock.time_of((clock.tick if self.stage == WAITING else self.answered) - self.asked)

    @property
    def held_for(self):
        """The time for which it has held its units, or had when it was pre-empted. Else None."""
        clock = resource_of(self).queue.clock
        if self.stage == HELD or self.stage == PREEMPTED:
            return clock.time_of((clock.tick if self.stage == HELD else self.lost) - self.answered)

    def release(self):
        resource_of(self).release(self)

    cpdef cancel(self):
        """Leave the queue, or give back the units. Harmless if it has neither."""
        if self.stage == HELD:
            resource_of(self).release(self)
        elif self.stage == WAITING:
            resource_of(self).dequeue(self, WITHDRAWN)

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        if kind is not GeneratorExit:  # a generator that is being collected must change nothing
            self.cancel()

    def label(self):
        """What a stored state says of it, for `Resource.find`."""
        priority = self.priority.hex() if type(self.priority) is float else self.priority
        label = [self.number, priority, <int>self.stage, self.asked, self.answered]
        return label + [self.units, self.lost] if self.units > 1 or self.lost else label

    cdef int claim(self, Process process) except -1:
        if self.process is not None and self.process is not process:
            raise InputError(f"{self!r} is another process's; make a request of its own")
        self.process = process
        if self.stage == HELD:
            resource_of(self).list_victim(self)

    cdef int abandon(self) except -1:
        self.process = None
        self.cancel()

    cdef object outcome(self):
        return self.result and self.stage == HELD

    cdef bint went_without(self) noexcept:
        return self.stage != HELD and self.stage != RELEASED


cdef Resource resource_of(Request request):
    if request.resource is None:
        raise TypeError("a Request cannot be made directly; use Resource.request()")
    return request.resource


cdef inline int stop_timer(Request request) except -1:
    if request.timer is not None:
        request.timer.retire()
        request.timer = None


cdef int64_t read_count(object count, str what) except -1:
    if isinstance(count, float) and count == INFINITY:
        return UNLIMITED
    return whole(count, what, 0, INT64_MAX)


cdef object read_priority(object priority):
    if not is_delay(priority) or priority != priority:
        raise InputError(f"priority is {priority!r:.80}; give a number")
    return int(priority) if isinstance(priority, Integral) else float(priority)


@cython.final
cdef class Resource:
    """Units that go to the lowest priority first, and then to whoever asked first."""

    cdef EventQueue queue
    cdef readonly str name
    cdef int64_t units, declared  # the capacity when last counted, and the greatest at the start
    cdef object timetable         # None if there is none
    cdef int64_t next_shift       # the tick up to which `units` holds
    cdef Event shift_timer        # for that, while anybody waits
    cdef int64_t queue_limit
    cdef list waiters             # a heap of (priority, number, Request); some have left
    cdef readonly int64_t queue_length, in_use
    cdef dict holders             # by number
    cdef list victims             # likewise, negated, of holders; None until one is pre-empted
    cdef int64_t requests
    cdef dict found               # requests by number, while a state is restored
    cdef int64_t since, counted   # ticks: when the statistics began, and up to when they go
    cdef double queued, used, offered  # integrals over ticks: of the queue, the holders, the units
    cdef double waited, longest
    cdef int64_t served, timed_out, preempted, refused

    def __cinit__(self, EventQueue queue not None, capacity=1, str name not None="resource", *,
                  period=None, queue_limit=None):
        self.queue, self.name, self.next_shift = queue, name, INT64_MAX
        what = f"the capacity of {name!r}"
        if hasattr(capacity, "__len__") and getattr(capacity, "ndim", 1) or period is not None:
            self.timetable = Timetable(queue.clock, capacity, period, what)
            self.units, self.next_shift = self.timetable.at(queue.clock.tick)
            self.declared = max(self.timetable.counts)
            if not self.declared:
                raise InputError(f"{what} is always 0; give a shift with some")
        else:
            self.units = self.declared = read_count(capacity, what)
        self.queue_limit = UNLIMITED
        if queue_limit is not None:
            self.queue_limit = read_count(queue_limit, f"the queue_limit of {name!r}")
        self.waiters, self.holders, self.found = [], {}, {}
        self.since = self.counted = queue.clock.tick

    def __repr__(self):
        return f"<resource {self.name!r}>"

    @property
    def capacity(self):
        """It can be changed. If it is lowered, those who hold a unit keep it."""
        cdef int64_t units = self.units
        if self.timetable is not None:
            units = self.timetable.at(self.queue.clock.tick)[0]
        return INFINITY if units == UNLIMITED else <object>units

    @capacity.setter
    def capacity(self, capacity):
        if self.timetable is not None:
            raise StateError(f"{self!r} follows its timetable; give it a number, to set that later")
        cdef int64_t units = read_count(capacity, f"the capacity of {self.name!r}")
        self.count_time()
        self.units = units
        self.serve()

    def request(self, then=None, /, *args, priority=0, timeout=None, bint preempt=False, units=1,
                on_timeout=None, on_preempt=None, on_refuse=None):
        """Ask for units. A process yields the request, and gets False if it went without.

        Otherwise `then(request, *args)` is called once it is held, and `on_timeout`, `on_preempt`
        or `on_refuse` likewise. With `preempt`, it takes units from holders of a higher priority
        number that are processes or have an `on_preempt`.
        """
        cdef Request request = Request.__new__(Request)
        request.priority = priority if type(priority) is int else read_priority(priority)
        request.units = whole(units, "units", 1, INT64_MAX // 2)
        if request.units > self.units and request.units > self.declared > 0:
            raise InputError(
                f"units is {units}, which {self!r} could never give; ask for at most "
                f"{max(self.units, self.declared)}"
            )
        if timeout is not None and timeout != INFINITY:
            self.queue.clock.tick_after(timeout)
        else:
            timeout = None
        if args or not (
            then is None and on_timeout is None and on_preempt is None and on_refuse is None
        ):
            check_callbacks((then, on_timeout, on_preempt, on_refuse))
            request.calls = then, on_timeout, on_preempt, args
        request.resource, request.number, request.asked = self, self.requests, self.queue.clock.tick
        request.queue = self.queue
        self.requests += 1
        self.count_time()
        if self.queue_length and self.in_use < self.units:  # a shift may just have begun
            self.serve()
        if request.units <= self.units - self.in_use and (
            not self.queue_length or request.priority < self.first().priority
        ) or preempt and self.evict(request):
            self.grant(request)
            self.serve()
        elif self.queue_length >= self.queue_limit:
            self.refused += 1
            self.answer(request, REFUSED)
            if on_refuse is not None:
                self.queue.schedule(0, on_refuse, request, *args)
        else:
            heappush(self.waiters, (request.priority, request.number, request))
            self.queue_length += 1
            self.watch_shift()
            if timeout is not None:
                request.timer = self.queue.schedule(timeout, self._expire, request)
        return request

    cpdef release(self, request):
        if not isinstance(request, Request) or (<Request>request).resource is not self:
            raise StateError(f"{self!r} did not give out {request!r:.80}; release what it gave")
        if (<Request>request).stage != HELD:
            raise StateError(f"{request!r} holds nothing to release; cancel() is always safe")
        self.count_time()
        self.take_back(<Request>request, RELEASED)
        (<Request>request).process = (<Request>request).calls = None
        self.serve()

    @stored_as("resource.expire")
    def _expire(self, Request request not None):
        if request.stage == WAITING and request.resource is self:
            self.timed_out += 1
            self.dequeue(request, TIMED_OUT)
            self.call_back(request, 1)

    @stored_as("resource.shift")
    def _begin_shift(self):
        self.shift_timer = None
        self.count_time()
        self.serve()

    cdef int watch_shift(self) except -1:
        """Shifts are events only while one may serve somebody, so that a run can end."""
        if self.timetable is None:
            return 0
        cdef bint matters = self.queue_length and self.first().units <= self.declared - self.in_use
        if self.shift_timer is not None and not matters:
            self.shift_timer.retire()
            self.shift_timer = None
        elif self.shift_timer is None and matters and self.next_shift < INT64_MAX:
            self.shift_timer = self.queue.schedule_tick(
                self.next_shift, self._begin_shift, priority=-1
            )

    cdef Event call_back(self, Request request, int call):
        if request.calls is not None and request.calls[call] is not None:
            return self.queue.schedule(0, request.calls[call], request, *request.calls[3])

    cdef int answer(self, Request request, RequestState stage) except -1:
        request.stage, request.answered = stage, self.queue.clock.tick
        stop_timer(request)
        request.finish(stage == HELD, None)

    cdef int grant(self, Request request) except -1:
        self.holders[request.number] = request
        self.in_use += request.units
        self.answer(request, HELD)
        self.served += 1
        self.waited += request.answered - request.asked
        self.longest = max(self.longest, request.answered - request.asked)
        request.timer = self.call_back(request, 0)
        self.list_victim(request)

    cdef int take_back(self, Request request, RequestState stage) except -1:
        del self.holders[request.number]
        self.in_use -= request.units
        request.stage = stage
        stop_timer(request)

    cdef Request first(self):
        """Of those who wait. There must be one."""
        while (<Request>(<tuple>self.waiters[0])[2]).stage != WAITING:
            heappop(self.waiters)
        return <Request>(<tuple>self.waiters[0])[2]

    cdef int serve(self) except -1:
        while self.queue_length and self.first().units <= self.units - self.in_use:
            self.queue_length -= 1
            self.grant(<Request>(<tuple>heappop(self.waiters))[2])
        self.watch_shift()

    cdef int dequeue(self, Request request, RequestState stage) except -1:
        self.count_time()
        self.queue_length -= 1
        self.answer(request, stage)
        if len(self.waiters) > 2 * self.queue_length + 64:
            self.waiters = [entry for entry in self.waiters if (<Request>entry[2]).stage == WAITING]
            heapify(self.waiters)
        self.serve()  # it may have kept smaller requests back

    cdef int list_victim(self, Request holder) except -1:
        if self.victims is None or holder.is_listed or not (
            holder.process is not None or holder.calls is not None and holder.calls[2] is not None
        ):
            return 0
        if len(self.victims) > 2 * len(self.holders) + 64:
            self.victims = [entry for entry in self.victims if (<Request>entry[2]).stage == HELD]
            heapify(self.victims)
        heappush(self.victims, (-holder.priority, -holder.number, holder))
        holder.is_listed = True

    cdef bint evict(self, Request by) except -1:
        """Take the units that `by` lacks from the least urgent holders, and of those the latest."""
        cdef Request victim
        cdef int64_t lacking = by.units - max(self.units - self.in_use, 0)
        cdef list chosen = []
        if self.victims is None:
            self.victims = []
            for victim in self.holders.values():
                self.list_victim(victim)
        while lacking > 0 and self.victims:
            victim = (<tuple>self.victims[0])[2]
            if victim.stage == HELD and not victim.priority > by.priority:
                break
            entry = heappop(self.victims)
            if victim.stage == HELD:
                chosen.append(entry)
                lacking -= victim.units
        if lacking > 0 or not chosen:
            for entry in chosen:
                heappush(self.victims, entry)
            return False
        for entry in chosen:
            victim = (<tuple>entry)[2]
            self.take_back(victim, PREEMPTED)
            victim.lost = self.queue.clock.tick
            self.preempted += 1
            if victim.process is not None and victim.process.generator is not None:
                error = Preempted.__new__(Preempted, by)  # as in Process.interrupt
                error.request, error.cause = victim, by
                victim.process.throw_soon(error)
            self.call_back(victim, 2)
        return True

    # Statistics

    cdef double offered_lately(self) except? -1:
        """Since they were last counted. Without a limit, the units in use count."""
        cdef int64_t now = self.queue.clock.tick
        if now > self.next_shift:
            return self.timetable.offered(self.counted, now, self.in_use)
        return <double>(now - self.counted) * (
            self.in_use if self.units == UNLIMITED else max(self.units, self.in_use)
        )

    cdef int count_time(self) except -1:
        cdef double span = self.queue.clock.tick - self.counted
        self.offered += self.offered_lately()
        self.counted = self.queue.clock.tick
        self.queued += span * self.queue_length
        self.used += span * self.in_use
        if self.counted >= self.next_shift and self.timetable is not None:
            self.units, self.next_shift = self.timetable.at(self.counted)

    def reset_statistics(self):
        """Begin them anew, as after a warm-up."""
        self.count_time()
        self.since = self.counted
        self.queued = self.used = self.offered = self.waited = self.longest = 0
        self.served = self.timed_out = self.preempted = self.refused = 0

    def statistics(self):
        """Means over time, and over those who were served. NaN before there are any."""
        cdef double span = self.queue.clock.tick - self.counted
        cdef double whole_span = (self.queue.clock.tick - self.since) or NAN
        cdef double tick = self.queue.clock.resolution
        cdef double used = self.used + span * self.in_use
        cdef double offered = self.offered + self.offered_lately()
        cdef bint is_unlimited = UNLIMITED == (
            self.units if self.timetable is None else self.declared
        )
        found = {
            "mean_queue": (self.queued + span * self.queue_length) / whole_span,
            "utilisation": used / offered if offered and not is_unlimited else NAN,
            "mean_wait": self.waited * tick / self.served if self.served else NAN,
            "longest_wait": self.longest * tick if self.served else NAN,
            "served": self.served,
            "timed_out": self.timed_out,
            "preempted": self.preempted,
        }
        if is_unlimited:
            found["mean_in_use"] = used / whole_span
        if self.queue_limit != UNLIMITED:
            found["refused"] = self.refused
        return found

    # State

    def find(self, number, priority, int stage, asked, answered, units=1, lost=0):
        """The request with this `label()`: the same object each time, while a state is restored."""
        cdef Request request = self.found.get(number)
        if not WAITING <= stage <= REFUSED:
            raise InputError(f"a stored request of {self!r} is damaged")
        if request is None:
            request = self.found[number] = Request.__new__(Request)
            request.resource, request.queue, request.number = self, self.queue, number
            request.priority = read_priority(
                float.fromhex(priority) if type(priority) is str else priority
            )
            request.stage, request.asked, request.answered = <RequestState>stage, asked, answered
            request.units, request.lost = whole(units, "stored units", 1, INT64_MAX // 2), lost
            request.lost = max(request.lost, request.answered) if stage == PREEMPTED else 0
            request.is_done, request.result = stage != WAITING, stage == HELD
        return request

    def state(self):
        cdef Request request
        waiting = [request for _, _, request in sorted(self.waiters) if request.stage == WAITING]
        state = {
            "capacity": self.units,
            "declared": self.declared,
            "requests": self.requests,
            "open": [
                (request, request.calls, request.timer)
                for request in (*self.holders.values(), *waiting)
            ],
            "counts": (self.since, self.counted, self.served, self.timed_out, self.preempted),
            "sums": (self.queued, self.used, self.offered, self.waited, self.longest),
        }
        if self.refused:
            state["refused"] = self.refused
        if self.timetable is not None:
            state["shifts"] = self.timetable.described(), self.shift_timer
        return state

    def restore(self, state):
        cdef Request request
        self.units = read_count(state["capacity"], "a stored capacity")
        self.requests, self.waiters, self.holders, self.victims = state["requests"], [], {}, None
        self.since, self.counted, self.served, self.timed_out, self.preempted = state["counts"]
        self.queued, self.used, self.offered, self.waited, self.longest = state["sums"]
        self.refused, self.in_use = state.get("refused", 0), 0
        for request, calls, timer in state["open"]:
            if resource_of(<Request?>request) is not self or request.stage > HELD or (
                calls is not None and len(calls) != 4
            ):
                raise InputError(f"a stored request of {self!r} is damaged")
            request.calls, request.timer = calls, timer
            if request.stage == HELD:
                self.holders[request.number] = request
                self.in_use += request.units
            else:
                heappush(self.waiters, (request.priority, request.number, request))
        self.queue_length = len(self.waiters)
        shifts, self.shift_timer = state.get("shifts", (None, None))
        if shifts != (self.timetable and self.timetable.described()):
            raise InputError(
                f"{self!r} has another timetable than when it was saved; run it from the start"
            )
        if self.timetable is not None:
            self.next_shift = self.timetable.at(self.counted)[1]
        elif state["declared"] != self.declared:  # a parameter has changed since it was saved
            self.capacity = self.declared
