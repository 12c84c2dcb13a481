cimport swarmcore.kernel.abi

# Handles items [begin, end). `worker` is below Pool.threads, and unique among running chunks.
ctypedef void (*Chunk)(void* job, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil


cdef class Pool:
    cdef readonly int threads  # the caller's thread included
    cdef object workers        # the other threads; None until there is work for them
    cdef long process          # the id of their process, since they do not survive a fork
    cdef bint busy             # they are at work, so a nested run() has to do without them
    cdef bint closed           # all further work stays on the caller's thread

    # Whether run() would use more than the calling thread.
    cdef bint splits(self, Py_ssize_t count, Py_ssize_t grain) noexcept
    # Cover [0, count) in chunks of `grain` items, without the GIL. Work of under two grains stays
    # on this thread and keeps the GIL. Signals are checked between chunks; what a handler raises
    # comes out of here, once every worker has stopped.
    cdef int run(self, Chunk chunk, void* job, Py_ssize_t count, Py_ssize_t grain) except -1
