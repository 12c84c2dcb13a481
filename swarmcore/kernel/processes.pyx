"""Generators as processes: each yields a delay, a request or another process, and waits for it."""

cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF

import numbers
from types import GeneratorType

from swarmcore.kernel.errors import InputError, Interrupt, StateError

cdef extern from "Python.h":
    int PYGEN_NEXT, PYGEN_ERROR
    int PyIter_Send(object generator, object value, PyObject** result) except -1

PENDING = object()
cdef object pending = PENDING


cdef class Awaitable:
    cdef object add_waiter(self, Process process):
        raise InputError("there is nothing to wait for")

    cdef int remove_waiter(self, Process process) except -1:
        pass


@cython.final
cdef class Completion(Awaitable):
    cdef object add_waiter(self, Process process):
        if self.waiting is None:
            return self.value
        if process.completion is self:
            raise InputError("a process cannot wait for itself; yield a delay, or another process")
        self.waiting.append(process)
        return pending

    cdef int remove_waiter(self, Process process) except -1:
        if self.waiting is not None:
            self.waiting.remove(process)


@cython.final
cdef class Process(Task):
    """A running generator. Made by `Simulation.process` or `World.process`."""

    def __cinit__(self, EventQueue queue not None, generator, double delay=0):
        if type(generator) is not GeneratorType:
            raise InputError(
                f"a process is {generator!r:.80}; call a function that has a `yield`, and pass "
                "what that returns"
            )
        if generator.gi_suspended or generator.gi_running:
            raise InputError(f"{generator.__qualname__} has begun already; call it anew")
        self.queue, self.generator, self.name = queue, generator, generator.__qualname__
        self.completion = Completion.__new__(Completion)
        self.completion.waiting = []
        self.event = queue.start(self, None, queue.clock.tick_after(delay))
        queue.processes += 1

    def __repr__(self):
        return f"<process {self.name}{'' if self.alive else ', ended'}>"

    @property
    def alive(self):
        return self.generator is not None

    @property
    def value(self):
        """What it returned; None until then."""
        return self.completion.value

    def interrupt(self, cause=None):
        """Raise `Interrupt(cause)` where it waits, once the present event is over.

        A request that it was waiting for is withdrawn.
        """
        if self.generator is None:
            raise StateError(f"{self!r} cannot be interrupted; check `alive` first")
        self.throw_soon(Interrupt(cause))

    cdef int throw_soon(self, object error) except -1:
        if self.begun:  # or what it waits for could resume it before the error arrives
            self.detach()
        self.queue.schedule(0, self._throw, error)

    def _throw(self, error):
        if self.generator is not None:
            self.detach()
            self.advance(error)

    cdef int detach(self) except -1:
        if self.event is not None:
            self.event.retire()
            self.event = None  # it may still lie in the heap, so it cannot be used again
        awaited, self.awaited = self.awaited, None
        if awaited is not None:
            (<Awaitable>awaited).remove_waiter(self)

    cdef int wake(self, object result) except -1:
        self.sent = result
        self.event = self.queue.start(self, self.event, self.queue.clock.tick)

    cdef int resume(self) except -1:
        self.awaited, self.begun = None, True
        return self.advance(None)

    cdef int advance(self, object error) except -1:
        cdef PyObject* given = NULL
        cdef int status
        cdef Awaitable awaited
        cdef Process other
        sent, self.sent = self.sent, None
        while True:
            if error is None:
                status = PyIter_Send(self.generator, sent, &given)
                yielded = <object>given
                Py_XDECREF(given)
            else:
                try:
                    yielded, status = self.generator.throw(error), PYGEN_NEXT
                except StopIteration as end:
                    yielded, status = end.value, PYGEN_ERROR
            if status != PYGEN_NEXT:
                break
            # A fault in what it yields is raised at that `yield`, where its author can see it.
            error = None
            try:
                if type(yielded) is float or type(yielded) is int or is_delay(yielded):
                    self.event = self.queue.start(
                        self, self.event, self.queue.clock.tick_after(yielded)
                    )
                    return 0
                awaited = awaitable(yielded)
                sent = awaited.add_waiter(self)
            except (InputError, StateError, OverflowError) as fault:
                error = fault.with_traceback(None)
                continue
            if sent is pending:
                self.awaited = awaited
                return 0
        self.generator = self.event = None
        self.queue.processes -= 1
        waiting, self.completion.waiting = self.completion.waiting, None
        self.completion.value = yielded
        for other in waiting:
            other.wake(yielded)


cdef inline bint is_delay(object value) except -1:
    return not isinstance(value, (Awaitable, Process, bool)) and isinstance(value, numbers.Real)


cdef Awaitable awaitable(object yielded):
    if isinstance(yielded, Process):
        return (<Process>yielded).completion
    if isinstance(yielded, Awaitable):
        return <Awaitable>yielded
    raise InputError(f"a process yielded {yielded!r:.80}; yield a delay, a request or a process")
