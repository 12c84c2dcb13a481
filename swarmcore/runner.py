"""Driving an event queue on behalf of several threads.

One thread at a time owns the model. While a run goes on that is the running thread, and it does
the work that others submit between two events. Otherwise it is whoever submits.
"""

import contextlib
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from swarmcore.kernel.errors import StateError
from swarmcore.kernel.events import EventQueue

T = TypeVar("T")


class Runner:
    def __init__(self, queue: EventQueue) -> None:
        self.queue = queue
        self.running = self.paused = self.stopping = self.closed = False
        self.speed: float | None = None  # of the simulation's time to the wall clock's
        self._changed = threading.Condition()
        self._owner: threading.Thread | None = None
        self._work: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._paced_from: tuple[float, float] | None = None  # wall time, simulation time

    @property
    def is_mine(self) -> bool:
        return self._owner is threading.current_thread()

    def set(self, **flags: Any) -> None:
        """Change `paused`, `stopping` or `speed`, from any thread or a signal handler."""
        with self._changed:
            vars(self).update(flags)
            self._paced_from = None
            self.queue.attention = True
            self._changed.notify_all()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._changed:
            if self.closed:
                future.set_exception(StateError("the simulation is closed"))
                return future
            self._work.append((future, work))
            if self._owner is not None:
                self.queue.attention = True
                self._changed.notify_all()
                return future
            self._owner = threading.current_thread()
        self.release()
        return future

    def call(self, work: Callable[[], T]) -> T:
        """Do some reading between events, and wait for it. It also works once closed."""
        with self._changed:
            while self.closed and self._owner is not None and not self.is_mine:
                self._changed.wait()
            future = None
            if self._owner is not None and not self.is_mine:
                future = self.submit(work)
            elif self._owner is None:
                self._owner = threading.current_thread()
            else:
                return work()
        if future is not None:
            return future.result()
        try:
            return work()
        finally:
            self.release()

    def serve(self) -> None:
        """Do the work that was waiting when this was called, so that a flood cannot stall a run."""
        for _ in range(len(self._work)):
            future, work = self._work.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)
                    if isinstance(error, KeyboardInterrupt):
                        raise

    def claim(self, thread: threading.Thread) -> None:
        """Reserve the model for a run on this thread."""
        with self._changed:
            while self._owner is not None and not (self.running or self.is_mine):
                self._changed.wait()
            if self.closed:
                raise StateError("the simulation is closed; make a new one")
            if self._owner is not None:
                raise StateError(
                    "the simulation is running already; stop() it first, and do not call this "
                    "from an event or from submitted work"
                )
            self._owner, self._paced_from = thread, None
            self.running, self.stopping = True, False

    def hand_to(self, thread: threading.Thread) -> None:
        with self._changed:
            self._owner = thread

    def release(self) -> None:
        interrupt = None
        while True:
            try:
                self.serve()
            except KeyboardInterrupt as error:
                interrupt = error
            with self._changed:
                if not self._work:
                    if self.running and self.stopping:
                        self.paused = False
                    self._owner, self.running = None, False
                    self._changed.notify_all()
                    break
        if interrupt is not None:
            raise interrupt

    def wait_until_idle(self) -> None:
        with self._changed:
            while self._owner is not None and not self.is_mine:
                self._changed.wait()

    def hold(self, until_time: float) -> bool:
        """Wait while paused, or for the wall clock. False if something needs attention first."""
        if not self.paused and self.speed is None:
            return True
        with self._changed:
            if self.queue.attention or self._work:
                return False
            if self.paused:
                self._changed.wait()
                return False
            if self.speed is None:
                return True
            if self._paced_from is None:
                self._paced_from = time.monotonic(), self.queue.now
            wall, start = self._paced_from
            left = wall + (until_time - start) / self.speed - time.monotonic()
            if left > 0:
                self._changed.wait(min(left, 3600))
            return left <= 0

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
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupted:
            raise KeyboardInterrupt
