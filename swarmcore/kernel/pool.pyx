"""A pool of threads that share out the chunks of one loop.

Each thread takes its next chunk from one atomic counter, so a slow chunk or a descheduled thread
holds nobody up. The caller takes chunks too. The work therefore gets done even if no helper ever
starts, and the caller waits only for helpers that are in the middle of a chunk.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock, PyThread_type_lock,
)

from swarmcore.kernel.arguments cimport whole
from swarmcore.kernel.platform cimport fetch_add, wall_time

from functools import partial
from os import getpid

from swarmcore.kernel.worker_threads import WorkerThreads

cdef int MAX_THREADS = 1024
# Checking signals needs the GIL, which a busy Python thread hands over only after 5 ms.
cdef double SECONDS_BETWEEN_CHECKS = 0.02


@cython.final
@cython.internal
cdef class ParallelLoop:
    """One call of Pool.run. It outlives the call, for helpers that start when all is over."""

    cdef Chunk chunk
    cdef void* job
    cdef Py_ssize_t count, grain, chunks
    cdef Py_ssize_t taken            # chunks handed out; atomic
    cdef int helpers                 # threads that may be using `job`; guarded by the GIL
    cdef bint over                   # no helper may join any more; guarded by the GIL
    cdef PyThread_type_lock running  # held until the last helper has left

    def __cinit__(self):
        self.running = PyThread_allocate_lock()
        if self.running == NULL:
            raise MemoryError()
        PyThread_acquire_lock(self.running, WAIT_LOCK)

    def __dealloc__(self):
        if self.running != NULL:
            PyThread_release_lock(self.running)
            PyThread_free_lock(self.running)

    cdef bint take_chunk(self, int worker) noexcept nogil:
        # The counter need order no memory: taking the GIL before and after the chunks does that.
        cdef Py_ssize_t index = fetch_add(&self.taken, 1)
        if index >= self.chunks:
            return False
        cdef Py_ssize_t begin = index * self.grain
        self.chunk(self.job, begin, begin + min(self.grain, self.count - begin), worker)
        return True

    def assist(self, int worker):
        if self.over:
            return
        self.helpers += 1
        with nogil:
            while self.take_chunk(worker):
                pass
        self.helpers -= 1
        if self.over and self.helpers == 0:
            PyThread_release_lock(self.running)

    cdef int lead(self) except -1:
        cdef bint more = True
        cdef double next_check
        while more:
            with nogil:
                next_check = wall_time() + SECONDS_BETWEEN_CHECKS
                while more and wall_time() < next_check:
                    more = self.take_chunk(0)
            PyErr_CheckSignals()

    cdef void finish(self) noexcept:
        """Withdraw the chunks that are left, and wait for those that have begun.

        No signal may end this wait, as one would a Future's: the caller is about to free `job`.
        """
        self.over = True
        fetch_add(&self.taken, self.chunks)
        if self.helpers:
            with nogil:
                PyThread_acquire_lock(self.running, WAIT_LOCK)


cdef int start_helpers(Pool pool, ParallelLoop loop) except -1:
    if pool.workers is None:
        pool.workers = WorkerThreads()
    helpers = range(1, min(pool.threads, loop.chunks))
    pool.workers.submit([partial(loop.assist, worker) for worker in helpers])


cdef void forget_threads_after_fork(Pool pool) noexcept:
    # They are not shut down, because a thread that the fork left behind may hold their lock.
    if pool.process != getpid():
        pool.process = getpid()
        pool.busy = False
        pool.workers = None


cdef class Pool:
    """`threads` threads, the caller's included. The others start when first needed."""

    def __cinit__(self, threads):
        self.threads = whole(threads, "threads", 1, MAX_THREADS)

    def close(self):
        """End the threads. Any later work is done by its caller alone."""
        self.closed = True
        forget_threads_after_fork(self)
        if self.workers is not None and not self.busy:  # otherwise run() does it when it ends
            workers, self.workers = self.workers, None
            workers.shutdown()

    cdef bint splits(self, Py_ssize_t count, Py_ssize_t grain) noexcept:
        return self.threads > 1 and not self.closed and count // 2 >= max(grain, 1)

    cdef int run(self, Chunk chunk, void* job, Py_ssize_t count, Py_ssize_t grain) except -1:
        grain = max(grain, 1)
        if count // 2 < grain:
            if count > 0:
                chunk(job, 0, min(count, grain), 0)
            if count > grain:
                chunk(job, grain, count, 0)
            return 0

        cdef ParallelLoop loop = ParallelLoop.__new__(ParallelLoop)
        loop.chunk, loop.job, loop.count, loop.grain = chunk, job, count, grain
        loop.chunks = (count - 1) // grain + 1
        forget_threads_after_fork(self)
        if self.busy or not self.splits(count, grain):
            return loop.lead()

        self.busy = True
        try:
            start_helpers(self, loop)
            loop.lead()
        finally:
            loop.finish()
            self.busy = False
            if self.closed:
                self.close()
