"""Making a simulation on a thread of its own, so that the page stays alive and can cancel it."""

import ctypes
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Cancelled(BaseException):
    """Raised in the thread. A model's `except Exception` does not catch it."""


class Building(Generic[T]):
    """`discard` gets a result that comes after `cancel`."""

    def __init__(self, make: Callable[[], T], discard: Callable[[T], object]) -> None:
        self._make, self._discard, self._lock = make, discard, threading.Lock()
        self._is_cancelled = False
        self.done = threading.Event()
        self.result: T | None = None
        self.error: BaseException | None = None
        self._thread = threading.Thread(target=self._work, name="swarmcore set-up", daemon=True)
        self._thread.start()

    def _work(self) -> None:
        try:
            try:
                self.result = self._make()
            except BaseException as error:
                self.error = error
            with self._lock:
                self.done.set()
        except Cancelled:
            pass
        if self._is_cancelled and self.result is not None:
            self._discard(self.result)

    def cancel(self) -> None:
        """Code in C is not interrupted, and ends unseen."""
        with self._lock:
            if not self.done.is_set():
                self._is_cancelled = True
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(Cancelled)
                )
            elif self.result is not None:
                self._discard(self.result)
