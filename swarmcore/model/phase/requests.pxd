# What the steps of a commit share: the orders of requests, lots, and exchanges between ranks.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, qsort

from swarmcore.kernel.random cimport high_product, mix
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


cdef inline int by_lot(const void* left, const void* right) noexcept nogil:
    cdef const Request* a = <const Request*>left
    cdef const Request* b = <const Request*>right
    if a.amount.whole != b.amount.whole:
        return -1 if <uint64_t>a.amount.whole < <uint64_t>b.amount.whole else 1
    return by_asker(left, right)


cdef inline void sort_by_lot(Requests* requests) noexcept:
    """Lots are uniform, so a counting sort on their high bits leaves little for insertion."""
    cdef Py_ssize_t count = requests.count, k, place
    cdef Request* at = <Request*>malloc(count * sizeof(Request)) if count > 16 else NULL
    cdef int32_t* starts = NULL if at == NULL else <int32_t*>calloc(count + 1, sizeof(int32_t))
    cdef Request one
    if starts == NULL:
        free(at)
        sort_requests(requests, by_lot)
        return
    for k in range(count):
        starts[high_product(<uint64_t>requests.at[k].amount.whole, count) + 1] += 1
    for k in range(count):
        starts[k + 1] += starts[k]
    for k in range(count):
        place = high_product(<uint64_t>requests.at[k].amount.whole, count)
        at[starts[place]] = requests.at[k]
        starts[place] += 1
    for k in range(count):
        one, place = at[k], k
        while place and by_lot(&one, &requests.at[place - 1]) < 0:
            requests.at[place] = requests.at[place - 1]
            place -= 1
        requests.at[place] = one
    free(starts)
    free(at)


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
