"""Sharing one model among threads.

One thread at a time owns the model. While a run goes on that is the running thread, and it does
the work that others submit between two events. Otherwise threads take turns, in order of arrival,
and each does its own work. So a stream of work can hold up neither a run's start nor its end.
"""

import contextlib
import math
import signal
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent import futures
from typing import Any, TypeVar

from swarmcore.kernel.errors import StateError
from swarmcore.kernel.events import EventQueue

T = TypeVar("T")

# A waiting thread looks up this often, because a signal handler may run just before its own thread
# starts to wait, and then wakes nobody.
POLL_SECONDS = 0.05


class CheckedFuture(futures.Future[T]):
    """A Future that raises where waiting for it would never end."""

    def __init__(self, owner: "ThreadOwner") -> None:
        super().__init__()
        self._owner = weakref.ref(owner)

    def result(self, timeout: float | None = None) -> T:
        self.wait(timeout)
        return super().result(0)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self.wait(timeout)
        return super().exception(0)

    def wait(self, timeout: float | None) -> None:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while not self.done() and (left := deadline - time.monotonic()) > 0:
            owner = self._owner()
            if owner is not None and owner.is_mine:
                raise StateError(
                    "an event, an observer or submitted work cannot wait for what happens only "
                    "after it has returned; use add_done_callback()"
                )
            futures.wait([self], min(left, POLL_SECONDS))
            if owner is not None and owner.has_work:
                owner.queue.attention = True  # else a run serves work only once its tick is over


class ThreadOwner:
    """Which thread owns the model, and the work and requests that wait for it."""

    def __init__(self, queue: EventQueue, on_ranks: bool = False) -> None:
        self.queue, self._on_ranks = queue, on_ranks
        self.running = self.paused = self.stopping = self.closed = self.in_event = False
        self.speed: float | None = None  # of the simulation's time to the wall clock's
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._tickets: deque[object] = deque()  # one for each thread that waits to be the owner
        self._serving = False  # whether the owner takes work from other threads
        self._work: deque[tuple[futures.Future[Any], Callable[[], Any]]] = deque()
        self._paced_from: tuple[float, float] | None = None  # wall time, simulation time
        self._background: CheckedFuture[None] | None = None
        self._aborted = False

    @property
    def is_mine(self) -> bool:
        return self._thread is threading.current_thread()

    @property
    def has_work(self) -> bool:
        return bool(self._work)

    def set(self, **flags: Any) -> None:
        """Change `paused`, `stopping` or `speed`, from any thread or a signal handler."""
        with self._changed:
            if any(getattr(self, name) != value for name, value in flags.items()):
                vars(self).update(flags)
                self._paced_from = None
                self.queue.attention = True
                self._changed.notify_all()

    # Owning the model

    def _take(self, unless: Callable[[], bool]) -> bool:
        """With the lock held, wait to become the owner. False as soon as `unless()` holds."""
        ticket = object()
        self._tickets.append(ticket)
        try:
            while not (self.is_mine or unless()):
                if self._thread is None and self._tickets[0] is ticket:
                    self._thread = threading.current_thread()
                    return True
                self._changed.wait()
            return False
        finally:
            self._tickets.remove(ticket)
            self._changed.notify_all()

    def claim(self, *, to_run: bool) -> None:
        """Own the model until `release`. A run that was told to stop is waited for."""
        with self._changed:
            if not self._take(lambda: self.closed or (self._serving and not self.stopping)):
                raise StateError(
                    "the simulation is closed; make a new one"
                    if self.closed
                    else "the simulation is running already; stop() it first, and do not call "
                    "this from an event, an observer or submitted work"
                )
            self.running = self._serving = to_run
            self.stopping = self._aborted = False
            self._paced_from = self._background = None

    @contextlib.contextmanager
    def claimed(self, *, to_run: bool) -> Iterator[None]:
        self.claim(to_run=to_run)
        try:
            yield
        finally:
            self.release()

    def release(self) -> None:
        """Do the work that is left, and give the model up. A pause or a pace ends with its run."""
        try:
            with self._changed:
                self._serving = False
            while self._work:
                self.serve()
        finally:
            with self._changed:
                dropped, self._work = self._work, deque()
                if self.running:
                    self.paused, self.speed = False, None
                self._thread, self.running = None, False
                self._changed.notify_all()
            for future, _ in dropped:
                if future.set_running_or_notify_cancel():
                    future.set_exception(StateError("Ctrl-C came before this work; submit again"))

    def close(self) -> None:
        """Refuse new work and runs, and wait for the present ones. Ctrl-C aborts their event."""
        self.set(closed=True, stopping=True)
        with self._aborting(), self._changed:
            taken = self._take(lambda: self._aborted)
        if taken:
            self.release()

    # Work from any thread

    def submit(self, work: Callable[[], T]) -> futures.Future[T]:
        future: CheckedFuture[T] = CheckedFuture(self)
        with self._changed:
            taken = self._take(lambda: self.closed or self._serving)
            if self.closed:
                future.set_exception(StateError("the simulation is closed; make a new one"))
            else:
                self._enqueue(future, work)
        if taken:
            self.release()
        return future

    def call(self, work: Callable[[], T]) -> T:
        """Do some reading between events, and wait for it. It also works once closed."""
        future: CheckedFuture[T] | None = None
        with self._changed:
            taken = self._take(lambda: self._serving)
            if not self.is_mine:
                self._enqueue(future := CheckedFuture(self), work)
        try:
            return work() if future is None else future.result()
        finally:
            if taken:
                self.release()

    def _enqueue(self, future: futures.Future[T], work: Callable[[], T]) -> None:
        if self._on_ranks and not self.is_mine:
            raise StateError(
                "work from another thread would come at another moment on each rank; "
                "use subscribe(), or wait until the run is over"
            )
        self._work.append((future, work))
        self.queue.attention = True
        self._changed.notify_all()

    def serve(self) -> None:
        """Do the work that was waiting when this was called, so that a flood cannot stall a run."""
        for _ in range(len(self._work)):
            future, work = self._work.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    result = work()
                except BaseException as error:
                    future.set_exception(error)
                    if isinstance(error, KeyboardInterrupt):
                        raise
                else:
                    future.set_result(result)

    def hold(self, until_time: float) -> bool:
        """Wait while paused, or for the wall clock. True once `until_time` may come."""
        if not self.paused and self.speed is None:
            return True
        with self._changed:
            if self.paused:
                left = math.inf
            elif self.speed is None:
                return True
            else:
                origin = self._paced_from or (time.monotonic(), self.queue.now)
                wall, start = self._paced_from = origin
                left = wall + (until_time - start) / self.speed - time.monotonic()
            if left > 0 and not (self.queue.attention or self._work):
                self._changed.wait(min(left, POLL_SECONDS))
            return left <= 0

    # Running in the background

    def start(self, run: Callable[[], None]) -> futures.Future[None]:
        """Pass the model, which the caller has claimed, to a new thread that calls `run`."""
        future: CheckedFuture[None] = CheckedFuture(self)
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                try:
                    run()
                finally:
                    self.release()
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(None)

        thread = threading.Thread(target=work, name="swarmcore run", daemon=True)
        self._thread, self._background = thread, future
        try:
            thread.start()
        except RuntimeError:  # the system has no more threads
            self._thread, self._background = threading.current_thread(), None
            raise
        return future

    def wait(self, timeout: float | None) -> None:
        if (future := self._background) is not None:
            with self.interruptible(), self._aborting():
                future.wait(timeout)
            future.result(0)

    # Ctrl-C

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Let a first Ctrl-C stop the run between events, and a second abort the event.

        A program that has its own handler keeps it.
        """
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
        ):
            yield
            return
        interrupted = False

        def on_interrupt(number: int, frame: object) -> None:
            nonlocal interrupted
            interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)
            self.set(stopping=True)

        signal.signal(signal.SIGINT, on_interrupt)
        try:
            yield
        finally:
            if signal.getsignal(signal.SIGINT) is on_interrupt:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupted:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def _aborting(self) -> Iterator[None]:
        """Pass a KeyboardInterrupt on to the event of a background run, which gets no signals."""
        try:
            yield
        except KeyboardInterrupt:
            import ctypes

            self.set(stopping=True)
            future, thread = self._background, self._thread
            if future is not None and thread is not None and not self.is_mine and self.in_event:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread.ident or 0), ctypes.py_object(KeyboardInterrupt)
                )
                # It lands only in Python code, so an event that is blocked in C is left behind.
                self._aborted = True
                future.wait(1)
            raise
