"""Pool.run is for C callers, so these tests reach it through the class's table of C methods."""

import ctypes
import os
import signal
import threading
import time
import warnings

import pytest

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.pool import Pool

SIZE, POINTER = ctypes.c_ssize_t, ctypes.c_void_p
Chunk = ctypes.CFUNCTYPE(None, POINTER, SIZE, SIZE, ctypes.c_int)


class Methods(ctypes.Structure):
    _fields_ = [
        ("splits", ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, SIZE, SIZE)),
        ("run", ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, Chunk, POINTER, SIZE, SIZE)),
    ]


unwrap = ctypes.PYFUNCTYPE(POINTER, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
methods = Methods.from_address(unwrap(Pool.__pyx_vtable__, None))


def visit(pool, count, grain, action=lambda: None):
    """Return (begin, end, worker, thread) for each chunk."""
    seen = []

    def chunk(job, begin, end, worker):
        action()
        seen.append((begin, end, worker, threading.get_ident()))

    methods.run(pool, Chunk(chunk), None, count, grain)
    return sorted(seen)


def workers(pool):
    return {worker for _, _, worker, _ in visit(pool, 30, 1, lambda: time.sleep(0.002))}


@pytest.fixture
def pool():
    pool = Pool(3)
    yield pool
    pool.close()


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 10, 11, 19, 20, 21, 1005])
def test_chunks_cover_the_range_once(threads, count):
    pool = Pool(threads)
    seen = visit(pool, count, 10)
    assert [row[:2] for row in seen] == [(i, min(i + 10, count)) for i in range(0, count, 10)]
    assert all(0 <= row[2] < threads for row in seen)
    assert methods.splits(pool, count, 10) == (threads > 1 and count >= 20)
    pool.close()


def test_threads_start_with_large_work_and_end_on_close(pool):
    before = set(threading.enumerate())
    assert {row[2:] for row in visit(pool, 19, 10)} == {(0, threading.get_ident())}
    assert set(threading.enumerate()) <= before
    together = threading.Barrier(3, timeout=10)
    assert {row[2] for row in visit(pool, 3, 1, together.wait)} == {0, 1, 2}
    pool.close()
    assert workers(pool) == {0}
    assert set(threading.enumerate()) <= before


def test_a_chunk_may_use_or_close_its_pool(pool):
    assert len(visit(pool, 6, 1, lambda: visit(pool, 4, 1))) == 6
    assert len(visit(pool, 6, 1, pool.close)) == 6


@pytest.mark.parametrize("threads", [1, 3])
def test_a_signal_ends_long_work(threads):
    pool = Pool(threads)
    sleep = ctypes.cast(ctypes.CDLL(None).usleep, Chunk)  # for `job` microseconds, all in C
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    started = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.03)
            methods.run(pool, sleep, 1000, 60_000, 1)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - started < 10
    assert len(visit(pool, 50, 1)) == 50
    pool.close()


def test_threads_start_again_after_a_fork(pool):
    workers(pool)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            os._exit(0 if len(workers(pool)) > 1 else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_bad_thread_counts():
    for threads in 0, -1, 1025, 10**5000:
        with pytest.raises(InputError, match="1 to 1024"):
            Pool(threads)
    for threads in None, 2.0, "2":
        with pytest.raises(TypeError, match="threads"):
            Pool(threads)
    with pytest.raises(TypeError):
        Pool.__new__(Pool)
