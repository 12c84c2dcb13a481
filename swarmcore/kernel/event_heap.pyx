# cython: binding=False, embedsignature=True, embedsignature.format=clinic
"""Events, and the heap that keeps them in order of (tick, priority, number).

The heap is 4-ary with 16-byte entries: half as deep as a binary one, and siblings lie together in
memory. Cancelling only marks an event. Its entry is dropped when it comes to the top, or in one
sweep once such entries outnumber the others.

Dropping a callback can run a finaliser that uses the queue, so that is always done last, when the
heap is in order. An inactive event holds nothing, and is safe to drop at any moment.
"""

cimport cython
from cpython.object cimport PyTypeObject, traverseproc, visitproc
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport INT64_MAX
from libc.stdlib cimport free

from swarmcore.kernel.arguments cimport whole
from swarmcore.kernel.buffer cimport checked, reserve
from swarmcore.kernel.platform cimport prefetch

cdef enum:
    ARITY = 4
    SLACK = 64  # so many inactive events are too few to be worth a sweep


cdef class Task:
    cdef int resume(self) except -1:
        pass


@cython.final
@cython.freelist(16)
cdef class Event:
    """The handle of a scheduled call."""

    def __init__(self):
        raise TypeError("an Event cannot be made directly; use schedule() or every()")

    cdef int retire(self) except -1:
        if self.heap != NULL:
            (<EventHeap>self.heap).live -= 1
            self.heap = NULL
        self.recurrence = None
        self.fn = None
        self.args = None

    def cancel(self):
        """Prevent any further firing. Harmless if there was to be none."""
        self.retire()

    @property
    def active(self):
        """Whether it is still to fire."""
        return self.heap != NULL

    @property
    def tick(self):
        """The tick of the next firing, or None."""
        return self.due if self.heap != NULL else None

    @property
    def time(self):
        """The time of the next firing, or None."""
        if self.heap == NULL:
            return None
        return (<EventHeap>self.heap).clock.time_of(self.due)

    def tick_of(self, k):
        """The tick of the k-th firing from now (1 is the next), or None if there are fewer."""
        cdef int64_t ahead = whole(k, "k", 1, INT64_MAX) - 1
        if self.recurrence is None:
            return self.tick if ahead == 0 else None
        cdef int64_t tick = self.recurrence.tick_of(ahead)
        return tick if tick >= 0 else None

    def __repr__(self):
        return f"<Event {self.number}, {f'due at {self.time}' if self.active else 'inactive'}>"


cdef inline bint is_active(HeapEntry entry) noexcept:
    return (<Event>entry.event).heap != NULL


cdef inline bint precedes(HeapEntry a, HeapEntry b) noexcept:
    if a.due != b.due:
        return a.due < b.due
    if (<Event>a.event).priority != (<Event>b.event).priority:
        return (<Event>a.event).priority < (<Event>b.event).priority
    return (<Event>a.event).number < (<Event>b.event).number


cdef inline void sift_up(HeapEntry* entries, Py_ssize_t hole, HeapEntry entry) noexcept:
    cdef Py_ssize_t parent
    while hole > 0:
        parent = <size_t>(hole - 1) // ARITY
        if not precedes(entry, entries[parent]):
            break
        entries[hole] = entries[parent]
        hole = parent
    entries[hole] = entry


cdef inline Py_ssize_t earliest(HeapEntry* entries, Py_ssize_t begin, Py_ssize_t size) noexcept:
    """The earliest of the siblings that start at `begin`."""
    cdef Py_ssize_t left, right, i, best = begin
    cdef int64_t a, b, c, d, left_due, right_due
    if begin + ARITY <= size:
        # Which one wins cannot be predicted, so this is arithmetic rather than branches.
        a, b = entries[begin].due, entries[begin + 1].due
        c, d = entries[begin + 2].due, entries[checked(begin + 3, size)].due
        left, left_due = begin + (b < a), min(a, b)
        right, right_due = begin + 2 + (d < c), min(c, d)
        if (a != b) & (c != d) & (left_due != right_due):
            return left + (right - left) * (right_due < left_due)
    for i in range(begin + 1, min(begin + ARITY, size)):
        if precedes(entries[i], entries[best]):
            best = i
    return best


cdef inline void replace_top(HeapEntry* entries, Py_ssize_t size, HeapEntry entry) noexcept:
    # The entry nearly always belongs near the leaves, so go all the way down before comparing.
    cdef Py_ssize_t i, begin, child, hole = 0
    while ARITY * hole + 1 < size:
        begin = ARITY * hole + 1
        if ARITY * (begin + ARITY) < size:
            for i in range(ARITY + 1):  # a large heap misses the cache, so load a level ahead
                prefetch(&entries[ARITY * (begin + i)])
        child = earliest(entries, begin, size)
        entries[hole] = entries[checked(child, size)]
        hole = child
    sift_up(entries, checked(hole, size), entry)
    prefetch(entries[0].event)


cdef void sweep(EventHeap heap) noexcept:
    cdef Py_ssize_t i, kept = 0
    for i in range(heap.size):
        if is_active(heap.entries[i]):
            sift_up(heap.entries, kept, heap.entries[i])
            kept += 1
        else:
            Py_XDECREF(heap.entries[i].event)
    heap.size = kept


@cython.final
@cython.no_gc_clear  # every cycle passes through an Event, and is broken there
cdef class EventHeap:
    """The pending events of one queue."""

    def __cinit__(self, Clock clock not None):
        self.clock = clock

    def __dealloc__(self):
        release(self)

    cdef int push(self, Event event) except -1:
        if self.size > 2 * self.live + SLACK:
            sweep(self)
        if not reserve(<void**>&self.entries, &self.room, self.size + 1, sizeof(HeapEntry)):
            raise MemoryError(f"no room for more than {self.size} pending events")
        if self.by_number is not None:
            if len(self.by_number) > 2 * self.live + SLACK:
                self.by_number = None  # mostly stale; a run that never calls find() stops paying
            else:
                self.by_number[event.number] = event
        Py_INCREF(event)
        event.heap = <PyObject*>self
        sift_up(self.entries, checked(self.size, self.room), HeapEntry(event.due, <PyObject*>event))
        self.size += 1
        self.live += 1

    cdef Event first(self):
        while self.size:
            if is_active(self.entries[0]):
                return <Event>self.entries[0].event
            self.pop_first()
        return None

    cdef void pop_first(self) noexcept:
        cdef PyObject* event = self.entries[checked(0, self.size)].event
        self.size -= 1
        if self.size:
            replace_top(self.entries, self.size, self.entries[self.size])
        Py_XDECREF(event)

    cdef void postpone_first(self, int64_t due) noexcept:
        cdef PyObject* event = self.entries[checked(0, self.size)].event
        (<Event>event).due = due
        replace_top(self.entries, self.size, HeapEntry(due, event))

    cdef list events(self):
        cdef list found = []
        cdef Py_ssize_t i
        for i in range(self.size):
            if is_active(self.entries[i]):
                found.append(<Event>self.entries[i].event)
        return found

    cdef Event find(self, int64_t number):
        cdef Event event
        if self.by_number is None:
            self.by_number = {event.number: event for event in self.events()}
        event = self.by_number.get(number)
        return event if event is not None and event.heap != NULL else None

    cdef int release(self) except -1:
        release(self)
        self.by_number = None


cdef void release(EventHeap heap) noexcept:
    cdef HeapEntry* entries = heap.entries
    cdef Py_ssize_t i, size = heap.size
    heap.entries = NULL
    heap.size = heap.room = heap.live = 0
    for i in range(size):
        (<Event>entries[i].event).heap = NULL
    for i in range(size):
        (<Event>entries[i].event).retire()
        Py_XDECREF(entries[i].event)
    free(entries)


# Cython shows the garbage collector only the fields that are Python objects, and has no syntax
# for adding to them. Without the entries, a callback that leads back to its queue would keep the
# whole simulation alive for good.
cdef traverseproc traverse_fields = (<PyTypeObject*>EventHeap).tp_traverse


cdef int traverse(PyObject* heap, visitproc visit, void* context) noexcept:
    cdef Py_ssize_t i
    cdef int status
    for i in range((<EventHeap>heap).size):
        status = visit((<EventHeap>heap).entries[i].event, context)
        if status:
            return status
    return traverse_fields(heap, visit, context)


(<PyTypeObject*>EventHeap).tp_traverse = <traverseproc>traverse
