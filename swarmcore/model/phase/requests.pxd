# What the steps of a commit share: the orders of requests, lots, and exchanges between ranks.

from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport qsort

from swarmcore.kernel.random cimport mix
from swarmcore.model.turn cimport Request, Requests, RequestType, Turn

ctypedef int (*Compare)(const void*, const void*) noexcept nogil


cdef inline void sort_requests(Requests* requests, Compare order) noexcept:
    cdef Py_ssize_t k
    for k in range(1, requests.count):
        if order(&requests.at[k - 1], &requests.at[k]) > 0:
            qsort(requests.at, requests.count, sizeof(Request), order)
            return


cdef inline int by_asker(const void* left, const void* right) noexcept nogil:
    cdef const Request* a = <const Request*>left
    cdef const Request* b = <const Request*>right
    if a.id != b.id:
        return -1 if a.id < b.id else 1
    return a.number - b.number


cdef inline uint64_t lot(Turn turn, int64_t target, const Request* claim) noexcept:
    """A random number for this phase, target and asker. The lowest wins."""
    return mix(mix(mix(turn.engine.seed, turn.engine.phases), target), claim.id)


# Agents that act in turn have a commit each, so in one process these three make no call.

cdef inline bint anywhere(Turn turn, bint here) noexcept:
    """Whether some rank may have work to do, given whether this one has."""
    return here or not turn.engine.transport.is_local


cdef inline bint forward(Turn turn, RequestType type) except -1:
    if turn.engine.transport.is_local:
        return turn.requests[<int>type].count > 0
    return turn.engine.transport.forward(turn, type)


cdef inline int agree(Turn turn, RequestType type) except -1:
    if anywhere(turn, False):
        turn.engine.transport.agree(turn, type)
