"""All that Python code needs of the operating system. `platform.h` is the same for C."""

import contextlib
import functools
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import FrameType

from swarmcore.kernel.errors import InputError

Handler = Callable[[int, FrameType | None], object] | signal.Handlers
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def total_memory() -> int:
    """In bytes. Allocating more often succeeds, and the process is killed only later."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(total, int(limit)) if limit.isdigit() else total


def check_memory(count: int, bytes_each: int, what: str) -> None:
    """Refuse, before it starts, a job that the machine's memory cannot hold."""
    total = total_memory()
    if count * bytes_each > total:
        raise InputError(
            f"{count:,} {what} need about {count * bytes_each // 10**9:,} GB, and this machine has "
            f"{total / 1e9:.1f} GB; ask for fewer than {total // bytes_each:,}"
        )


def try_lock(descriptor: int, without_locks: bool = True) -> bool:
    """Lock an open file or folder until it is closed, or its process ends. False if it is taken.

    Some network file systems have no locks, and there the answer is `without_locks`.
    """
    import filelock

    try:
        return filelock.lock_descriptor(descriptor, blocking=False)
    except OSError:
        return without_locks


def swap_folders(one: Path, other: Path) -> bool:
    """Exchange their names in one atomic move. False where the system cannot."""
    import ctypes

    library, swap, here = ctypes.CDLL(None), 2, -100
    first, second = os.fsencode(one), os.fsencode(other)
    if sys.platform == "linux" and hasattr(library, "renameat2"):
        return not library.renameat2(here, first, here, second, swap)
    return hasattr(library, "renamex_np") and not library.renamex_np(first, second, swap)


def release_free_memory() -> None:
    """Give the system the gaps in the heap, which glibc keeps after large arrays are freed."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(ctypes.c_size_t(0))


def flush_c_output() -> None:
    import ctypes

    ctypes.CDLL(None).fflush(None)


def inherited_from_user_of(library: str, variable: str) -> bool:
    """Whether an environment variable comes from an ancestor process that has loaded `library`."""
    entry, pid = f"{variable}={os.environ[variable]}".encode(), os.getppid()
    with contextlib.suppress(OSError):  # only Linux can tell
        while entry in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
            if f"/{library}".encode() in Path(f"/proc/{pid}/maps").read_bytes():
                return True
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return False


def can_handle(number: int) -> bool:
    """Only the main thread can set a signal's handler, and one set in C cannot be put back."""
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and signal.getsignal(number) is not None


@contextlib.contextmanager
def handling(signals: Iterable[int], handler: Handler) -> Iterator[None]:
    """Give these signals to `handler` for a while, where that can be done."""
    with contextlib.ExitStack() as stack:
        for number in filter(can_handle, signals):
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextlib.contextmanager
def repeating(seconds: float, work: Callable[[], object], name: str) -> Iterator[None]:
    """Meanwhile, call `work` after each `seconds` of the wall clock, on a thread of this name."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(min(seconds, threading.TIMEOUT_MAX)):
            work()

    thread = threading.Thread(target=repeat, name=f"swarmcore {name}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextlib.contextmanager
def processor_timer(seconds: float, handler: Handler) -> Iterator[bool]:
    """Call `handler` after each `seconds` of processor time. Gives whether that can be done."""
    if not can_handle(signal.SIGPROF):
        yield False
        return
    before = signal.setitimer(signal.ITIMER_PROF, 0)
    with contextlib.ExitStack() as stack:
        stack.callback(signal.setitimer, signal.ITIMER_PROF, *before)
        stack.enter_context(handling([signal.SIGPROF], handler))
        stack.callback(signal.signal, signal.SIGPROF, signal.SIG_IGN)  # drops one on its way
        stack.callback(signal.setitimer, signal.ITIMER_PROF, 0)
        signal.siginterrupt(signal.SIGPROF, False)  # not every library retries a system call
        signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
        yield True
