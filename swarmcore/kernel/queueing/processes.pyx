"""Generators as processes: each yields a delay or something that will happen, and waits for it."""

cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF
from libc.math cimport INFINITY

import numbers
from types import GeneratorType

from swarmcore.kernel.errors import InputError, Interrupt, StateError

cdef extern from "Python.h":
    int PYGEN_NEXT, PYGEN_ERROR
    int PyIter_Send(object generator, object value, PyObject** result) except -1

cdef object combine = None


def define_operators(make_condition):
    """Give `|` and `&` their meaning. signals.pyx does, which builds on this module."""
    global combine
    combine = make_condition


cdef inline int tell(object waiter, Awaitable done) except -1:
    if type(waiter) is not Process:
        return (<Awaitable>waiter).notice(done)
    cdef Process process = <Process>waiter
    process.event = process.queue.start(process, process.event, process.queue.clock.tick)


def raise_unhandled(Awaitable failed not None):
    """A failure that has reached nobody stops the run."""
    if not failed.is_handled:
        raise failed.failure


cdef class Awaitable:
    @property
    def done(self):
        self.catch_up()
        return self.is_done

    def __or__(self, other):
        return combine(self.queue, self, other, False)

    def __ror__(self, other):
        return combine(self.queue, other, self, False)

    def __and__(self, other):
        return combine(self.queue, self, other, True)

    def __rand__(self, other):
        return combine(self.queue, other, self, True)

    cdef int add_waiter(self, object waiter) except -1:
        if self.waiter is None and not self.waiters:
            self.waiter = waiter
        elif self.waiters is None:
            self.waiters = {waiter: None}
        else:
            self.waiters[waiter] = None

    cdef int drop_waiter(self, object waiter) except -1:
        if self.waiter is waiter:
            self.waiter = None
        elif self.waiters:
            self.waiters.pop(waiter, None)

    cdef int finish(self, object result, object failure) except -1:
        self.is_done, self.result, self.failure = True, result, failure
        self.answered = self.queue.clock.tick
        first, later, self.waiter, self.waiters = self.waiter, self.waiters, None, None
        if first is not None:
            tell(first, self)
        if later is not None:
            for waiter in later:
                tell(waiter, self)
        if failure is not None and not self.is_handled:
            self.queue.schedule(0, raise_unhandled, self)

    cdef int claim(self, Process process) except -1:
        pass

    cdef int abandon(self) except -1:
        pass

    cdef object outcome(self):
        return self.result

    cdef bint went_without(self) noexcept:
        return False

    cdef int catch_up(self) except -1:
        pass

    cdef int notice(self, Awaitable operand) except -1:
        pass


@cython.final
cdef class Completion(Awaitable):
    cdef int claim(self, Process process) except -1:
        if process.completion is self:
            raise InputError("a process cannot wait for itself; yield a delay, or another process")


@cython.final
@cython.internal
cdef class Throw(Task):
    """Raises an error in a process, unless that has ended by then."""

    cdef Process process
    cdef object error

    cdef int resume(self) except -1:
        if self.process.generator is not None:
            self.process.detach()
            self.process.advance(None, self.error)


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
        self.completion.queue = queue
        self.event = queue.start(self, None, queue.clock.tick_after(delay))
        queue.processes += 1

    def __repr__(self):
        return f"<process {self.name}{'' if self.alive else ', ended'}>"

    def __or__(self, other):
        return combine(self.queue, self, other, False)

    def __ror__(self, other):
        return combine(self.queue, other, self, False)

    def __and__(self, other):
        return combine(self.queue, self, other, True)

    def __rand__(self, other):
        return combine(self.queue, other, self, True)

    @property
    def alive(self):
        return self.generator is not None

    @property
    def value(self):
        """What it returned; None until then."""
        return self.completion.result

    def interrupt(self, cause=None):
        """Raise `Interrupt(cause)` where it waits, once the present event is over.

        A request, put or get that it was waiting for is withdrawn.
        """
        if self.generator is None:
            raise StateError(f"{self!r} cannot be interrupted; check `alive` first")
        error = Interrupt.__new__(Interrupt, cause)  # its __init__ would take longer than the rest
        error.cause = cause
        self.throw_soon(error)

    cdef int throw_soon(self, object error) except -1:
        if self.begun:  # or what it waits for could resume it before the error arrives
            self.detach()
        cdef Throw throw = Throw.__new__(Throw)
        throw.process, throw.error, throw.name = self, error, self.name
        self.queue.start(throw, None, self.queue.clock.tick)

    cdef int detach(self) except -1:
        cdef Awaitable awaited = self.awaited
        if self.event is not None:
            self.event.retire()
            self.event = None  # it may still lie in the heap, so it cannot be used again
        self.awaited = None
        if awaited is not None:
            awaited.drop_waiter(self)
            awaited.abandon()

    cdef int resume(self) except -1:
        cdef Awaitable awaited = self.awaited
        self.awaited, self.begun = None, True
        return self.advance(awaited, None)

    cdef int advance(self, Awaitable awaited, object error) except -1:
        """Go on with the outcome of `awaited`, with an error, or else with None."""
        cdef PyObject* given = NULL
        cdef int status
        cdef double delay
        while True:
            if awaited is not None and awaited.failure is not None:
                error, awaited.is_handled = awaited.failure, True
            try:
                if error is None:
                    sent = None if awaited is None else awaited.outcome()
                    status = PyIter_Send(self.generator, sent, &given)
                    yielded = <object>given
                    Py_XDECREF(given)
                else:
                    yielded, status = self.generator.throw(error), PYGEN_NEXT
            except StopIteration as end:
                return self.end(end.value, None)
            except Exception as failure:
                if self.completion.waiter is not None or self.completion.waiters:
                    return self.end(None, failure)
                self.completion.is_handled = True
                self.end(None, failure)
                raise
            if status != PYGEN_NEXT:
                return self.end(yielded, None)
            # A fault in what it yields is raised at that `yield`, where its author can see it.
            awaited = error = None
            try:
                if type(yielded) is float or type(yielded) is int or is_delay(yielded):
                    delay = yielded
                    if delay != INFINITY:
                        self.event = self.queue.start(
                            self, self.event, self.queue.clock.tick_after(delay)
                        )
                    return 0
                awaited = awaitable(yielded)
                if awaited.queue is not self.queue:
                    raise InputError(f"{yielded!r} is another simulation's; yield one of its own")
                awaited.claim(self)
            except (InputError, StateError, OverflowError) as fault:
                awaited, error = None, fault.with_traceback(None)
                continue
            if not awaited.is_done:
                self.awaited = awaited
                return awaited.add_waiter(self)

    cdef int end(self, object result, object failure) except -1:
        self.generator = self.event = None
        self.queue.processes -= 1
        return self.completion.finish(result, failure)


cdef bint is_delay(object value) except -1:
    return not isinstance(value, (Awaitable, Process, bool)) and isinstance(value, numbers.Real)


cdef Awaitable awaitable(object yielded):
    if isinstance(yielded, Awaitable):
        return <Awaitable>yielded
    if isinstance(yielded, Process):
        return (<Process>yielded).completion
    raise InputError(
        f"a process is to wait for {yielded!r:.80}; yield a delay, a request, an event or a process"
    )
