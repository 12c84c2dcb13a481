"""Things of which there are only so many, such as doctors or docks, and the queues for them."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from swarmcore.kernel.arguments cimport whole
from swarmcore.kernel.event_heap cimport Event
from swarmcore.kernel.events cimport EventQueue
from swarmcore.kernel.processes cimport Awaitable, Process

from heapq import heapify, heappop, heappush
from inspect import isgeneratorfunction

from swarmcore.kernel import processes
from swarmcore.kernel.errors import InputError, Preempted, StateError
from swarmcore.kernel.events import stored_as

STATUSES = ("waiting", "held", "released", "withdrawn", "timed out", "preempted")
cdef object pending = processes.PENDING

cdef enum RequestState:
    WAITING
    HELD
    RELEASED
    WITHDRAWN
    TIMED_OUT
    PREEMPTED


@cython.final
cdef class Request(Awaitable):
    """A place in a resource's queue, and then one of its units. Leaving a `with` gives up both."""

    cdef readonly Resource resource
    cdef readonly int64_t number    # in the order of asking
    cdef readonly int64_t priority
    cdef RequestState stage
    cdef int64_t asked, answered    # ticks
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

    def release(self):
        resource_of(self).release(self)

    def cancel(self):
        """Leave the queue, or give back the unit. Harmless if it has neither."""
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
        return [self.number, self.priority, <int>self.stage, self.asked, self.answered]

    cdef object add_waiter(self, Process process):
        if resource_of(self).queue is not process.queue or self.process not in (None, process):
            raise InputError(f"{self!r} is another process's; make a request of its own")
        self.process = process
        return pending if self.stage == WAITING else self.stage == HELD

    cdef int remove_waiter(self, Process process) except -1:
        self.process = None
        self.cancel()


cdef Resource resource_of(Request request):
    if request.resource is None:
        raise TypeError("a Request cannot be made directly; use Resource.request()")
    return request.resource


cdef inline int stop_timer(Request request) except -1:
    if request.timer is not None:
        request.timer.retire()
        request.timer = None


@cython.final
cdef class Resource:
    """Units that go to the lowest priority first, and then to whoever asked first."""

    cdef EventQueue queue
    cdef readonly str name
    cdef int64_t units, declared  # the capacity now, and at the start
    cdef list waiters             # a heap of (priority, number, Request); some have left
    cdef readonly int64_t queue_length
    cdef dict holders             # by number
    cdef int64_t requests
    cdef dict found               # requests by number, while a state is restored
    cdef int64_t since, counted   # ticks: when the statistics began, and up to when they go
    cdef double queued, used, offered  # integrals over ticks: of the queue, the holders, the units
    cdef double waited, longest
    cdef int64_t served, timed_out, preempted

    def __cinit__(self, EventQueue queue not None, capacity=1, str name not None="resource"):
        self.queue, self.name = queue, name
        self.units = whole(capacity, f"the capacity of {name!r}", 1, INT64_MAX)
        self.declared = self.units
        self.waiters, self.holders, self.found = [], {}, {}
        self.reset_statistics()

    def __repr__(self):
        return f"<resource {self.name!r}>"

    @property
    def capacity(self):
        """It can be changed. If it is lowered, those who hold a unit keep it."""
        return self.units

    @capacity.setter
    def capacity(self, capacity):
        cdef int64_t units = whole(capacity, f"the capacity of {self.name!r}", 1, INT64_MAX)
        self.count_time()
        self.units = units
        self.serve()

    @property
    def in_use(self):
        return len(self.holders)

    def request(self, then=None, /, *args, priority=0, timeout=None, bint preempt=False,
                on_timeout=None, on_preempt=None):
        """Ask for a unit. A process yields the request, and gets False if it timed out.

        Otherwise `then(request, *args)` is called once it is held, and `on_timeout` or
        `on_preempt` likewise. With `preempt`, it takes a unit from a holder of a higher priority
        number, if that is a process or has an `on_preempt`.
        """
        cdef Request request = Request.__new__(Request)
        request.priority = whole(priority, "priority", INT64_MIN, INT64_MAX)
        if timeout is not None:
            self.queue.clock.tick_after(timeout)
        if then is not None or on_timeout is not None or on_preempt is not None or args:
            for fn in then, on_timeout, on_preempt:
                if not (fn is None or callable(fn)):
                    raise InputError(f"a request is to call {fn!r:.80}; give a function")
                if fn is not None and isgeneratorfunction(fn):
                    raise InputError(f"{fn!r:.80} is a generator; let a process yield the request")
            request.calls = then, on_timeout, on_preempt, args
        request.resource, request.number, request.asked = self, self.requests, self.queue.clock.tick
        self.requests += 1
        self.count_time()
        if len(self.holders) < self.units:
            self.grant(request)
            return request
        heappush(self.waiters, (request.priority, request.number, request))
        self.queue_length += 1
        if preempt:
            self.evict(request)
        if timeout is not None and request.stage == WAITING:
            request.timer = self.queue.schedule(timeout, self._expire, request)
        return request

    def release(self, request):
        if not isinstance(request, Request) or (<Request>request).resource is not self:
            raise StateError(f"{self!r} did not give out {request!r:.80}; release what it gave")
        if (<Request>request).stage != HELD:
            raise StateError(f"{request!r} holds nothing to release; cancel() is always safe")
        self.count_time()
        del self.holders[(<Request>request).number]
        (<Request>request).stage = RELEASED
        stop_timer(<Request>request)
        (<Request>request).process = (<Request>request).calls = None
        self.serve()

    @stored_as("resource.expire")
    def _expire(self, Request request not None):
        if request.stage == WAITING and request.resource is self:
            self.timed_out += 1
            self.dequeue(request, TIMED_OUT)
            self.call_back(request, 1)

    cdef Event call_back(self, Request request, int call):
        if request.calls is not None and request.calls[call] is not None:
            return self.queue.schedule(0, request.calls[call], request, *request.calls[3])

    cdef int answer(self, Request request, RequestState stage) except -1:
        request.stage, request.answered = stage, self.queue.clock.tick
        stop_timer(request)
        if request.process is not None and request.process.awaited is request:
            request.process.wake(stage == HELD)

    cdef int grant(self, Request request) except -1:
        self.holders[request.number] = request
        self.answer(request, HELD)
        self.served += 1
        self.waited += request.answered - request.asked
        self.longest = max(self.longest, request.answered - request.asked)
        request.timer = self.call_back(request, 0)

    cdef int serve(self) except -1:
        cdef Request request
        while self.queue_length and len(self.holders) < self.units:
            request = heappop(self.waiters)[2]
            if request.stage == WAITING:
                self.queue_length -= 1
                self.grant(request)

    cdef int dequeue(self, Request request, RequestState stage) except -1:
        self.count_time()
        self.queue_length -= 1
        self.answer(request, stage)
        if len(self.waiters) > 2 * self.queue_length + 64:
            self.waiters = [entry for entry in self.waiters if (<Request>entry[2]).stage == WAITING]
            heapify(self.waiters)

    cdef int evict(self, Request by) except -1:
        """Hand `by` the unit of the least urgent holder, and of those the latest."""
        cdef Request holder, victim = None
        for holder in self.holders.values():
            if holder.priority > by.priority and (
                holder.process is not None or (holder.calls and holder.calls[2] is not None)
            ) and (
                victim is None
                or (holder.priority, holder.number) > (victim.priority, victim.number)
            ):
                victim = holder
        if victim is None:
            return 0
        del self.holders[victim.number]
        victim.stage = PREEMPTED
        stop_timer(victim)
        self.preempted += 1
        if victim.process is not None and victim.process.generator is not None:
            victim.process.throw_soon(Preempted(victim, by))
        self.call_back(victim, 2)
        self.queue_length -= 1
        self.grant(by)

    # Statistics

    cdef void count_time(self) noexcept:
        cdef double span = self.queue.clock.tick - self.counted
        cdef int64_t holders = len(self.holders)
        self.counted = self.queue.clock.tick
        self.queued += span * self.queue_length
        self.used += span * holders
        self.offered += span * max(self.units, holders)

    def reset_statistics(self):
        """Begin them anew, as after a warm-up."""
        self.since = self.counted = self.queue.clock.tick
        self.queued = self.used = self.offered = self.waited = self.longest = 0
        self.served = self.timed_out = self.preempted = 0

    def statistics(self):
        """Means over time, and over those who were served. NaN before there are any."""
        cdef double span = self.queue.clock.tick - self.counted
        cdef double whole_span = self.queue.clock.tick - self.since
        cdef double tick = self.queue.clock.resolution
        cdef int64_t holders = len(self.holders)
        cdef double offered = self.offered + span * max(self.units, holders)
        return {
            "mean_queue": (self.queued + span * self.queue_length) / whole_span if offered else NAN,
            "utilisation": (self.used + span * holders) / offered if offered else NAN,
            "mean_wait": self.waited * tick / self.served if self.served else NAN,
            "longest_wait": self.longest * tick if self.served else NAN,
            "served": self.served,
            "timed_out": self.timed_out,
            "preempted": self.preempted,
        }

    # State

    def find(self, number, priority, int stage, asked, answered):
        """The request with this `label()`: the same object each time, while a state is restored."""
        cdef Request request = self.found.get(number)
        if not WAITING <= stage <= PREEMPTED:
            raise InputError(f"a stored request of {self!r} is damaged")
        if request is None:
            request = self.found[number] = Request.__new__(Request)
            request.resource, request.number, request.priority = self, number, priority
            request.stage, request.asked, request.answered = <RequestState>stage, asked, answered
        return request

    def state(self):
        cdef Request request
        waiting = [request for _, _, request in sorted(self.waiters) if request.stage == WAITING]
        return {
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

    def restore(self, state):
        cdef Request request
        self.units = whole(state["capacity"], "a stored capacity", 1, INT64_MAX)
        self.requests, self.waiters, self.holders = state["requests"], [], {}
        self.since, self.counted, self.served, self.timed_out, self.preempted = state["counts"]
        self.queued, self.used, self.offered, self.waited, self.longest = state["sums"]
        for request, calls, timer in state["open"]:
            if resource_of(<Request?>request) is not self or request.stage > HELD or (
                calls is not None and len(calls) != 4
            ):
                raise InputError(f"a stored request of {self!r} is damaged")
            request.calls, request.timer = calls, timer
            if request.stage == HELD:
                self.holders[request.number] = request
            else:
                heappush(self.waiters, (request.priority, request.number, request))
        self.queue_length = len(self.waiters)
        if state["declared"] != self.declared:  # a parameter has changed since it was saved
            self.capacity = self.declared
