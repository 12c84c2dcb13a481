"""The labels and the queue of Dijkstra's algorithm. See search.pxd."""

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock,
)
from libc.stdlib cimport calloc, free, malloc


cdef PyThread_type_lock new_lock() except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError
    return lock


cdef void discard(Search* search) noexcept nogil:
    free(search.labels)
    free(search.reached)
    free(search.heap)
    free(search.path)
    free(search)


@cython.final
cdef class Searches:
    def __cinit__(self, Py_ssize_t nodes, Py_ssize_t edges):
        self.nodes, self.edges, self.lock = nodes, edges, new_lock()

    def __dealloc__(self):
        cdef Search* search
        while self.free != NULL:
            search, self.free = self.free, self.free.next
            discard(search)
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cdef Search* take(self) noexcept nogil:
        cdef Py_ssize_t node
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        cdef Search* search = self.free
        if search != NULL:
            self.free = search.next
        PyThread_release_lock(self.lock)
        if search != NULL:
            return search
        search = <Search*>calloc(1, sizeof(Search))
        if search == NULL:
            return NULL
        search.labels = <Label*>malloc(self.nodes * sizeof(Label))
        search.reached = <int32_t*>malloc(self.nodes * sizeof(int32_t))
        search.path = <int32_t*>malloc((self.nodes + 2) * sizeof(int32_t))
        # A search may begin at every node, and follows each edge at most once from each end.
        search.heap = <Waiting*>malloc((self.nodes + 2 * self.edges + 2) * sizeof(Waiting))
        if not (search.labels and search.reached and search.path and search.heap):
            discard(search)
            return NULL
        for node in range(self.nodes):
            search.labels[node].cost = NO_WAY
        return search

    cdef void give_back(self, Search* search) noexcept nogil:
        clear(search)
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        search.next, self.free = self.free, search
        PyThread_release_lock(self.lock)
