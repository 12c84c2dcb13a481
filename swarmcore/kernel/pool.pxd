cimport swarmcore.kernel.abi

# Handles items [begin, end). `worker` is below Pool.threads, and no two run at once under one.
ctypedef void (*Chunk)(void* job, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil


cdef class Pool:
    cdef readonly int threads  # the caller's thread included

    # Whether run() would use more than the calling thread.
    cdef bint splits(self, Py_ssize_t count, Py_ssize_t grain) noexcept
    # Cover [0, count) in chunks of `grain` items, without the GIL. Small work stays on this
    # thread. Signals are checked between chunks; what a handler raises comes out of here, once
    # every worker has stopped.
    cdef int run(self, Chunk chunk, void* job, Py_ssize_t count, Py_ssize_t grain) except -1
