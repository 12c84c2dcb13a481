"""Travel times on a lattice by fast marching, and the detours that they suggest.

A lattice bends straight lines a little, and leads too close to corners. So people do not follow it
as it is. They follow the exact shortest route, turned by the difference that prices make on the
lattice. Where nothing has a price, that leaves the exact route.

If everybody in a crowd made for whichever lane is a little emptier, the crowd would swing from wall
to wall. So there a detour counts only as far as it avoids a good share of the delay ahead.
"""

cimport cython
from libc.math cimport INFINITY, fabsf, fmaxf, fminf, sqrt, sqrtf
from libc.stdlib cimport free
from libc.string cimport memset

from swarmcore.kernel.buffer cimport grow
from swarmcore.model.table cimport address
from swarmcore_crowd.wayfinding.prices cimport Prices, price_at

import numpy as np

cdef enum:
    UNREACHED, REACHED, SETTLED
    BUCKETS = 1024          # of the queue, in a ring; each is a quarter of the spacing wide
    HIGHEST_PRICE = 150     # a step at this price still stays within the ring

cdef double BEYOND = 4      # m of time past the last wanted node, for those who are pushed back
cdef double NEAR = 1        # m; so near a bend or the goal, the exact route is the better guide
cdef double ALIKE = 0.64    # the cosine up to which the lattice leads the same way as that route

cdef int[8] WAY_X = [1, 1, 0, -1, -1, -1, 0, 1], WAY_Y = [0, 1, 1, 1, 0, -1, -1, -1]

ctypedef struct Entry:
    int32_t node
    int32_t next  # in its bucket, or among the unused; -1 at the end


@cython.final
@cython.internal
cdef class BucketQueue:
    """Nodes by time. The order within a bucket is arbitrary, which costs little accuracy."""

    cdef Entry* entries
    cdef Py_ssize_t room, waiting
    cdef long long bucket  # the one that is being emptied
    cdef int32_t used, unused
    cdef int32_t[BUCKETS] heads
    cdef float scale       # buckets in a unit of time

    def __cinit__(self, double spacing):
        memset(self.heads, 0xff, sizeof(self.heads))
        self.unused, self.scale = -1, <float>(4 / spacing)

    def __dealloc__(self):
        free(self.entries)

    cdef inline int push(self, int32_t node, float time) except -1:
        cdef int32_t entry = self.unused
        cdef int32_t* head = self.heads + (max(<long long>(time * self.scale), self.bucket)
                                           & (BUCKETS - 1))
        if entry >= 0:
            self.unused = self.entries[entry].next
        else:
            grow(&self.entries, &self.room, self.used + 1, sizeof(Entry))
            entry, self.used = self.used, self.used + 1
        self.entries[entry], head[0] = Entry(node, head[0]), entry
        self.waiting += 1

    cdef inline int32_t pop(self) noexcept:
        """A node from the present bucket, or -1 if that is empty."""
        cdef int32_t* head = self.heads + (self.bucket & (BUCKETS - 1))
        cdef int32_t entry = head[0]
        if entry < 0:
            return -1
        head[0] = self.entries[entry].next
        self.entries[entry].next, self.unused = self.unused, entry
        self.waiting -= 1
        return self.entries[entry].node


cdef inline int spread(TravelTimes times, Prices prices, BucketQueue queue, int32_t node) except -1:
    """Offer a settled node's neighbours the way through it, or between it and another node."""
    cdef const uint8_t* cut = times.lattice.cut
    cdef const int32_t* steps = times.lattice.steps
    cdef TimedNode* nodes = times.nodes
    cdef float here = nodes[node].time, spacing = <float>times.lattice.spacing
    cdef float step, time, drop, along, x, y
    cdef int32_t other
    cdef int way, k, side, lower
    for way in range(8):
        other = node + steps[way]
        if cut[node] >> way & 1 or nodes[other].state == SETTLED:
            continue
        step = spacing
        if prices is not None:
            step *= min(price_at(prices, other), <float>HIGHEST_PRICE)
        if nodes[other].state == REACHED and nodes[other].time <= here + <float>0.7 * step:
            continue
        if way & 1:
            time, x, y = here + <float>1.41421356 * step, -90 * WAY_X[way], -90 * WAY_Y[way]
        else:
            drop, lower = 0, way
            for k in range(2):
                side = (way + 2 + 4 * k) & 7
                if (nodes[node + steps[side]].state != UNREACHED and not cut[node] >> side & 1
                        and not cut[other] >> ((way + 3 + 2 * k) & 7) & 1
                        and here - nodes[node + steps[side]].time > drop):
                    drop, lower = here - nodes[node + steps[side]].time, side
            drop = min(drop / step, <float>0.70710678)
            along = sqrtf(1 - drop * drop)
            time = here + along * step
            x = 127 * (drop * WAY_X[lower] - along * WAY_X[way])
            y = 127 * (drop * WAY_Y[lower] - along * WAY_Y[way])
        if nodes[other].state == UNREACHED or time < nodes[other].time:
            nodes[other] = TimedNode(time, <int8_t>x, <int8_t>y, REACHED, nodes[other].mark)
            queue.push(other, time)


@cython.final
cdef class TravelTimes:
    """`ends` are nodes on the floor at or near the goal, and `lengths` their distances from it.

    Ends that lead on to it by another level have the rest of their way in `rests`, which ascend.
    """

    def __cinit__(self, Lattice lattice not None, ends, lengths, rests=0):
        self.lattice, self.memory = lattice, lattice.zeros(np.int64)
        self.nodes, self.wanted = <TimedNode*>address(self.memory), []
        self.ends, self.lengths = np.array(ends, np.int32), np.array(lengths, np.float32)
        self.rests = np.full(len(self.ends), rests, np.float32)

    def __dealloc__(self):
        free(self.order)

    def march(self, Prices prices, double limit=INFINITY, const int32_t[::1] wanted=None):
        """Start afresh, and settle nodes up to a time, or to a little past all those `wanted`.

        The `limit` that it leaves gives the same result again. Without `prices`, all are 1.
        """
        cdef BucketQueue queue = BucketQueue(self.lattice.spacing)
        cdef const int32_t[::1] ends = self.ends
        cdef const float[::1] lengths = self.lengths, rests = self.rests
        cdef TimedNode* nodes = self.nodes
        cdef int32_t node, rim = self.lattice.columns + 1, count = len(self.lattice)
        cdef Py_ssize_t k, missing = 0
        cdef float time
        if prices is not None and len(prices.lattice) != count:
            raise ValueError("the prices are of another lattice")
        for k in range(self.settled):  # these and their neighbours have been written
            for node in range(-1, 2):
                memset(nodes + self.order[k] + node * self.lattice.columns - 1, 0, 3 * 8)
        self.memory[self.wanted] = self.memory[self.ends] = 0
        self.wanted, self.settled = [] if wanted is None else np.clip(wanted, 0, count - 1), 0
        for k in range(0 if wanted is None else wanted.shape[0]):
            if rim <= wanted[k] < count - rim and not nodes[wanted[k]].mark:
                nodes[wanted[k]].mark, missing = True, missing + 1
        k = 0
        while queue.bucket < limit * queue.scale:
            while k < ends.shape[0] and rests[k] * queue.scale < queue.bucket + 1:
                if rim <= (node := ends[k]) < count - rim:
                    time = lengths[k] * (1 if prices is None else min(price_at(prices, node), 50))
                    if not rests[k] or nodes[node].state == UNREACHED:
                        nodes[node] = TimedNode(time + rests[k], 0, 0, REACHED, nodes[node].mark)
                        queue.push(node, time + rests[k])
                k += 1
            if not queue.waiting and k == ends.shape[0]:
                break
            node = queue.pop()
            if node < 0:
                queue.bucket += 1
            elif nodes[node].state != SETTLED and rim <= node < count - rim:
                grow(&self.order, &self.order_room, self.settled + 1, sizeof(int32_t))
                nodes[node].state, self.order[self.settled] = SETTLED, node
                self.settled += 1
                missing -= nodes[node].mark
                if nodes[node].mark and not missing:
                    limit = nodes[node].time + BEYOND
                spread(self, prices, queue, node)
        self.limit = limit if queue.waiting or k < ends.shape[0] else INFINITY

    def at(self, const int32_t[::1] nodes not None):
        """The times at some nodes. Those that are not settled have infinity."""
        rows = self.memory[nodes].view([("time", "f4"), ("way", "i2"), ("state", "u1"), ("", "u1")])
        return np.where(rows["state"] == SETTLED, rows["time"], np.inf)


cdef inline float delay_on_shortest(Prices prices, const TimedNode* plain, const float* delays,
                                    int32_t node) noexcept:
    """From the two nodes between which that way leads on. `delays` are 1 more, or 0 if unknown."""
    cdef float x = fabsf(plain[node].x), y = fabsf(plain[node].y)
    if x == 0 == y:
        return 0
    cdef int32_t across = 1 if plain[node].x > 0 else -1
    cdef int32_t up = prices.lattice.columns if plain[node].y > 0 else -prices.lattice.columns
    cdef float straight = delays[node + (across if x > y else up)]
    cdef float slant = delays[node + across + up]
    cdef float scale = 1 / fmaxf(x, y), share = fminf(x, y) * scale if slant else 0
    cdef float length = <float>prices.lattice.spacing * 127 * scale
    cdef float onward = straight + share * (slant - straight) - 1
    return fmaxf(onward + (price_at(prices, node) - 1) * length, 0)


cdef inline bint blend(const TimedNode* nodes, const int32_t* corners, const double* weights,
                       int count, double* way) noexcept nogil:
    """The way on from between some corners. Those that lead away from the first are left out."""
    cdef const TimedNode* first = nodes + corners[0]
    cdef const TimedNode* node
    cdef double x = 0, y = 0
    cdef int k
    for k in range(count):
        node = nodes + corners[k]
        if node.x * first.x + node.y * first.y >= 0:
            x, y = x + weights[k] * node.x, y + weights[k] * node.y
    cdef double length = sqrt(x * x + y * y)
    if length > 0:
        way[0], way[1] = x / length, y / length
    return length > 0


@cython.final
cdef class Detours:
    """`plain` must be marched without prices, at least over the nodes that `priced` has settled."""

    def __cinit__(self, TravelTimes priced not None, TravelTimes plain not None):
        if priced.lattice is not plain.lattice:
            raise ValueError("the travel times are of different lattices")
        self.priced, self.plain = priced, plain

    def weigh(self, Prices prices not None, float least_share, float base_delay,
              float corner_worth):
        """After marching: find the worth of each node's detour.

        It rises from nothing to all as the saving goes from `least_share` to twice that, of the
        delay on the shortest way plus `base_delay`. Where there is no crowd, any saving will do.
        So it does near a corner with a surcharge, which counts times `corner_worth`.
        """
        cdef Lattice lattice = self.plain.lattice
        cdef const TimedNode* plain = self.plain.nodes
        cdef TimedNode* priced = self.priced.nodes
        cdef float[::1] delays = lattice.zeros(np.float32)
        cdef float saving, delay, worth
        cdef int32_t node, left = self.priced.settled
        cdef Py_ssize_t k
        for k in range(self.plain.settled):
            if not left:
                break
            node = self.plain.order[k]
            delay = delay_on_shortest(prices, plain, &delays[0], node)
            delays[node] = 1 + delay
            if priced[node].state == SETTLED:
                saving = (plain[node].time + delay - priced[node].time) / (delay + base_delay)
                worth = saving / least_share - 1
                worth = fmaxf(worth, 2 - 2 * prices.load[node] / prices.free_load)
                worth = fmaxf(worth, corner_worth * prices.surcharge[node])
                priced[node].mark, left = <uint8_t>(255 * fminf(fmaxf(worth, 0), 1)), left - 1

    cdef void turn(self, double x, double y, double remaining, double straight,
                   double* wish) noexcept nogil:
        cdef int32_t[4] corners
        cdef double[4] weights
        cdef double[2] quickest, shortest
        cdef double worth = 0, total = 0
        cdef int k, count = 0
        if remaining < NEAR:
            return
        for k in range(self.priced.lattice.corners(x, y, corners, weights)):
            corners[count], weights[count] = corners[k], weights[k]
            count += self.priced.nodes[corners[k]].state == SETTLED
        for k in range(count):
            worth += weights[k] * self.priced.nodes[corners[k]].mark
            total += weights[k] * 255
        if not (worth and blend(self.priced.nodes, corners, weights, count, quickest)
                and blend(self.plain.nodes, corners, weights, count, shortest)):
            return
        if self.plain.nodes[corners[0]].time > 1.1 * remaining + 1.5:
            return  # the lattice has missed a gap that the route takes
        if straight < NEAR and wish[0] * quickest[0] + wish[1] * quickest[1] > 0:
            return
        worth /= total
        cdef double kept = max(quickest[0] * shortest[0] + quickest[1] * shortest[1], 0.0)
        if wish[0] * quickest[0] + wish[1] * quickest[1] < 0.3:
            worth = worth > 0.5  # between two such different ways lies neither
        kept *= wish[0] * shortest[0] + wish[1] * shortest[1] > ALIKE
        x = quickest[0] + kept * (wish[0] - shortest[0])
        y = quickest[1] + kept * (wish[1] - shortest[1])
        x, y = wish[0] + worth * (x - wish[0]), wish[1] + worth * (y - wish[1])
        if (total := sqrt(x * x + y * y)) > 0:
            wish[0], wish[1] = x / total, y / total
