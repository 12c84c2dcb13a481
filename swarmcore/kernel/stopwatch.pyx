"""Where a run's time goes, for the profiler.

The time always runs on exactly one part, so the parts add up to the run. Reading the clock costs
as much as a short event or turn, so those are sampled: the shorter they have been, the more are
let pass, and each sample stands for those before it. Long ones are all timed.
"""

cimport cython
from cpython.object cimport PyObject

from swarmcore.kernel.event_heap cimport Task

import heapq
from functools import partial

PART_NAMES = ("observers", "events", "index", "turns", "commit")
cdef double SECONDS_A_SAMPLE = 20e-6  # of work, for the 0.1 µs that a sample costs


cdef str name_of(object fn):
    if isinstance(fn, Task):
        return (<Task>fn).name
    while type(fn) is partial:
        fn = fn.func
    if PyMethod_Check(fn):
        fn = <object>PyMethod_GET_FUNCTION(fn)
    name = getattr(fn, "__qualname__", None)
    return name if type(name) is str else type(fn).__qualname__


@cython.final
cdef class Callback:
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
        self.room, self.jitter, self.reading = spans, 1, 1
        for _ in range(20):
            before = wall_time()
            for _ in range(15):
                wall_time()
            self.reading = min(self.reading, (wall_time() - before) / 16)
        self.start()

    def start(self):
        self.started = self.mark = wall_time()

    def stop(self):
        """Returns the seconds of each part."""
        self.switch(BETWEEN_EVENTS)
        return {name: self.seconds[k] for k, name in enumerate(PART_NAMES)}

    def events(self):
        return list(self.callbacks.values())

    def spans(self):
        """Each is (seconds, start, category, name)."""
        return self.first + self.longest

    cdef Part switch(self, Part part) except PARTS:
        cdef Part before = self.part
        cdef double began = self.mark
        if part == before != BETWEEN_EVENTS:
            return before
        self.part, self.mark = part, wall_time()
        self.seconds[<int>before] += self.mark - began
        if self.room and before != IN_EVENTS:
            self.span("part", PART_NAMES[<int>before], began, self.mark)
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

    cdef void sample(self, Sampler* sampler, double body, double overhead) noexcept nogil:
        cdef int64_t weight = sampler.skipped + 1
        sampler.samples += 1
        sampler.covered += weight
        sampler.body += weight * max(body - self.reading, 1e-9)
        sampler.overhead += weight * max(overhead - self.reading, 0)
        cdef double gap = SECONDS_A_SAMPLE * sampler.covered / (sampler.body + sampler.overhead)
        gap = min(gap, sampler.samples / 8.0)  # a few quick ones prove little
        self.jitter = self.jitter * 6364136223846793005ULL + 1442695040888963407ULL
        sampler.skipped = 0 if gap < 1 else (self.jitter >> 33) % <uint64_t>(2 * gap)
        sampler.skip = sampler.skipped

    cdef Callback look_up(self, object fn):
        """The slow way. For a Python function it fills the slot in which the queue looks first."""
        cdef PyObject* key
        name = name_of(fn)
        cdef Callback callback = self.callbacks.get(name)
        if callback is None:
            callback = self.callbacks[name] = Callback.__new__(Callback)
            callback.name = name
        if PyMethod_Check(fn):
            fn = <object>PyMethod_GET_FUNCTION(fn)
        if PyFunction_Check(<PyObject*>fn):
            key = qualname_of(<PyObject*>fn)
            self.recent_names[slot_of(key)] = <object>key
            self.recent_keys[slot_of(key)], self.recent[slot_of(key)] = key, <PyObject*>callback
        return callback

    cdef int time_event(self, Callback callback, double began, double called,
                        double returned) except -1:
        cdef double queue = called - began + wall_time() - returned - self.reading
        callback.body += max(returned - called - self.reading, 0)
        callback.overhead += max(queue - self.reading, 0)
        self.sample(&callback.sampler, returned - called, queue)
        if self.room:
            self.span("event", callback.name, called, returned)
