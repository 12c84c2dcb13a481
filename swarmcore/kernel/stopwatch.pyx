"""Where a run's time goes, for the profiler.

Each moment is charged to exactly one activity, so they add up to the run. Reading the clock costs
as much as a short event or turn, so those are sampled: the shorter they have been, the more are
let pass, and each sample stands for those before it. Long ones are all timed.
"""

cimport cython

from swarmcore.kernel.event_heap cimport Task

import heapq
from functools import partial

ACTIVITY_NAMES = ("observers", "events", "index", "turns", "commit")
cdef double SECONDS_A_SAMPLE = 20e-6  # of work, for the 0.1 µs that a sample costs


cdef str name_of(object fn):
    if isinstance(fn, Task):
        return (<Task>fn).name
    while type(fn) is partial:
        fn = fn.func
    fn = <object>function_of(fn)
    name = getattr(fn, "__qualname__", None)
    return name if type(name) is str else type(fn).__qualname__


@cython.final
cdef class CallbackTimes:
    """The events whose callbacks have one name."""

    def timed(self):
        """The seconds of those that were timed: in the callback, and in the queue."""
        return self.body, self.overhead

    def untimed(self):
        """The same for the others, as estimated."""
        cdef double share = self.count - self.sampler.samples
        share /= max(self.sampler.covered, 1)
        return self.sampler.body * share, self.sampler.overhead * share


@cython.final
cdef class Stopwatch:
    """It keeps the first `spans` spans of time, and as many of the longest after them."""

    def __cinit__(self, Py_ssize_t spans=0):
        cdef double before
        self.callbacks, self.first, self.longest = {}, [], []
        self.recent_names = [None] * RECENT
        self.room, self.jitter, self.clock_cost = spans, 1, 1
        for _ in range(20):
            before = wall_time()
            for _ in range(15):
                wall_time()
            self.clock_cost = min(self.clock_cost, (wall_time() - before) / 16)
        self.start()

    def start(self):
        self.started = self.mark = wall_time()

    def stop(self):
        """Returns the seconds of each activity."""
        self.switch(BETWEEN_EVENTS)
        return {name: self.seconds[k] for k, name in enumerate(ACTIVITY_NAMES)}

    def events(self):
        return list(self.callbacks.values())

    def spans(self):
        """Each is (seconds, start, category, name)."""
        return self.first + self.longest

    cdef Activity switch(self, Activity activity) except ACTIVITIES:
        cdef Activity before = self.activity
        cdef double began = self.mark
        if activity == before != BETWEEN_EVENTS:
            return before
        self.activity, self.mark = activity, wall_time()
        self.seconds[<int>before] += self.mark - began
        if self.room and before != IN_EVENTS:
            self.span("part", ACTIVITY_NAMES[<int>before], began, self.mark)
        return before

    cdef int span(self, str category, str name, double begin, double end) except -1:
        self.spans_seen += 1
        if self.room == 0 or end - begin < self.shortest:
            return 0
        entry = end - begin, begin - self.started, category, name
        if len(self.first) < self.room:
            self.first.append(entry)
        elif len(self.longest) < self.room:
            heapq.heappush(self.longest, entry)
        else:
            heapq.heappushpop(self.longest, entry)
            self.shortest = self.longest[0][0]

    cdef void sample(self, TimeSampler* sampler, double body, double overhead) noexcept nogil:
        cdef int64_t weight = sampler.skipped + 1
        sampler.samples += 1
        sampler.covered += weight
        sampler.body += weight * max(body - self.clock_cost, 1e-9)
        sampler.overhead += weight * max(overhead - self.clock_cost, 0)
        cdef double gap = SECONDS_A_SAMPLE * sampler.covered / (sampler.body + sampler.overhead)
        gap = min(gap, sampler.samples / 8.0)  # skip few until many have been timed
        self.jitter = self.jitter * 6364136223846793005ULL + 1442695040888963407ULL
        sampler.skipped = 0 if gap < 1 else (self.jitter >> 33) % <uint64_t>(2 * gap)
        sampler.skip = sampler.skipped

    cdef CallbackTimes look_up(self, object fn):
        """By name, which is slow. A Python function is then cached for callback_of()."""
        cdef PyObject* key
        name = name_of(fn)
        cdef CallbackTimes callback = self.callbacks.get(name)
        if callback is None:
            callback = self.callbacks[name] = CallbackTimes.__new__(CallbackTimes)
            callback.name = name
        if PyFunction_Check(function_of(fn)):
            key = qualname_of(function_of(fn))
            self.recent_names[slot_of(key)] = <object>key
            self.recent_keys[slot_of(key)], self.recent[slot_of(key)] = key, <PyObject*>callback
        return callback

    cdef int time_event(self, CallbackTimes callback, double began, double called,
                        double returned) except -1:
        cdef double queue = called - began + wall_time() - returned - self.clock_cost
        callback.body += max(returned - called - self.clock_cost, 0)
        callback.overhead += max(queue - self.clock_cost, 0)
        self.sample(&callback.sampler, returned - called, queue)
        if self.room:
            self.span("event", callback.name, called, returned)
