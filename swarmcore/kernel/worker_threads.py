"""The threads of a pool.

Not a ThreadPoolExecutor: Ctrl-C while that starts a thread can lose track of it, and Python then
waits for it for ever at exit.
"""

import queue
import threading
import weakref
from collections.abc import Callable

Tasks = queue.SimpleQueue[Callable[[], object] | None]


def _serve(tasks: Tasks) -> None:
    while (task := tasks.get()) is not None:
        task()
        del task
    tasks.put(None)  # for the next thread


class WorkerThreads:
    """Daemon threads that end on `shutdown`, or when this object is dropped."""

    def __init__(self) -> None:
        self._tasks: Tasks = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._dismiss = weakref.finalize(self, self._tasks.put, None)

    def submit(self, tasks: list[Callable[[], object]]) -> None:
        """Run the tasks side by side, as far as the system gives threads for them."""
        while len(self._threads) < len(tasks):
            thread = threading.Thread(
                target=_serve, args=(self._tasks,), name="swarmcore worker", daemon=True
            )
            try:
                thread.start()
            except RuntimeError:
                break
            self._threads.append(thread)
        for task in tasks[: len(self._threads)]:
            self._tasks.put(task)

    def shutdown(self) -> None:
        self._dismiss()
        for thread in self._threads:
            thread.join()
