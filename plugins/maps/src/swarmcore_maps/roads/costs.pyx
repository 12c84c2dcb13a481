"""The costs of edges as whole numbers. See costs.pxd.

Sums of whole numbers are exact, so every kind of search finds the same costs and the same ties.
The unit is as fine as the total allows, and no edge is free, so that no route goes in circles.
"""

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_free_lock, PyThread_release_lock,
)
from libc.math cimport INFINITY, frexp, isfinite, ldexp
from libc.stdlib cimport calloc, free, malloc

from swarmcore.kernel.platform cimport is_set, set_flag
from swarmcore.model.table cimport real_at
from swarmcore_maps.roads.columns cimport STOPPED
from swarmcore_maps.roads.network cimport LANDMARKS
from swarmcore_maps.roads.search cimport NO_WAY, clear, improve, new_lock, settle

cdef int TOTAL_BITS = 59   # of the units of all edges together, which leaves room below NO_WAY
cdef int LEAST_BITS = 14   # of the units of a usual edge
cdef Py_ssize_t TREE_BYTES = 128 << 20
cdef Py_ssize_t MOST_TREES = 1 << 16


cdef void forget(Costs costs) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(costs.n_trees):
        free(costs.trees[k].steps)
    free(costs.trees)
    free(costs.tree_at)
    free(costs.efforts)
    free(costs.marks)
    free(costs.by_exit)
    costs.by_exit = costs.marks = NULL
    costs.efforts = costs.tree_at = NULL
    costs.trees, costs.n_trees, costs.effort = NULL, 0, 0
    costs.is_ready = costs.is_guided = costs.lacks_room = False


cdef void thin_trees(Costs costs) noexcept:
    """Drop those that nobody has used since the last time."""
    cdef Py_ssize_t k, kept = 0
    cdef Tree tree
    for k in range(costs.n_trees):
        tree = costs.trees[k]
        if tree.is_used:
            tree.is_used = False
            costs.trees[kept] = tree
            kept += 1
            costs.tree_at[tree.key] = <int32_t>kept
        else:
            costs.tree_at[tree.key] = 0
            free(tree.steps)
    costs.n_trees, costs.lacks_room = kept, False


cdef Fault choose_scale(Costs costs) noexcept nogil:
    cdef double cost, total = 0, dearest = 0
    cdef int64_t exponents = 0, counted = 0
    cdef int exponent
    cdef int32_t edge
    for edge in range(costs.network.edge_count):
        cost = 0 if costs.barriers.seen[edge] else costs.cost_of(edge)
        if not cost >= 0:
            costs.faulty_edge = edge
            return BAD_COST
        if 0 < cost < INFINITY:
            frexp(cost, &exponent)
            total, exponents, counted = total + cost, exponents + exponent, counted + 1
            if cost > dearest:
                dearest, costs.faulty_edge = cost, edge
    frexp(total, &exponent)
    costs.scale = ldexp(1, min(TOTAL_BITS - exponent, 1000))
    if not isfinite(total) or (
        counted and <double>exponents / counted + TOTAL_BITS - exponent < LEAST_BITS
    ):
        return TOO_UNEVEN
    return NO_FAULT


cdef Fault fill(Costs costs) noexcept nogil:
    cdef Py_ssize_t k, edges = costs.network.edge_count
    cdef int32_t edge
    cdef Fault fault = choose_scale(costs)
    if fault != NO_FAULT:
        return fault
    costs.by_exit = <int64_t*>malloc(2 * edges * sizeof(int64_t))
    costs.efforts = <int32_t*>calloc(costs.keys, sizeof(int32_t))
    costs.tree_at = <int32_t*>calloc(costs.keys, sizeof(int32_t))
    costs.trees = <Tree*>malloc(costs.most_trees * sizeof(Tree))
    if not (costs.by_exit and costs.efforts and costs.tree_at and costs.trees):
        return OUT_OF_MEMORY
    costs.by_entry = costs.by_exit + edges
    for k in range(2 * edges):
        edge = costs.network.exits[k] if k < edges else costs.network.entries[k - edges]
        costs.by_exit[k] = (
            NO_WAY if costs.barriers.seen[edge] else costs.units(edge, costs.network.length[edge])
        )
    return NO_FAULT


@cython.final
cdef class Costs:
    def __cinit__(self, Network network not None, EdgeColumn column not None,
                  EdgeColumn barriers not None, double top_speed):
        self.network, self.column, self.barriers = network, column, barriers
        self.top_speed = top_speed
        self.most_trees = max(1, min(TREE_BYTES // network.node_count, MOST_TREES))
        self.lock, self.version = new_lock(), -1

    def __dealloc__(self):
        forget(self)
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cdef int refresh(self, Py_ssize_t keys) except -1:
        cdef Py_ssize_t version = self.column.version + self.barriers.version
        if version != self.version or keys != self.keys:
            forget(self)
            self.version, self.keys = version, keys
        elif self.lacks_room:
            thin_trees(self)

    cdef Fault ready(self) noexcept nogil:
        if not is_set(&self.is_ready):
            PyThread_acquire_lock(self.lock, WAIT_LOCK)
            if not self.is_ready:
                self.fault = fill(self)
                set_flag(&self.is_ready)
            PyThread_release_lock(self.lock)
        return self.fault

    cdef double cost_of(self, int32_t edge) noexcept nogil:
        cdef double value = real_at(self.column.seen, self.column.type, edge)
        if self.top_speed > 0:
            return self.network.length[edge] / min(value, self.top_speed) if value else INFINITY
        return value

    cdef int64_t units(self, int32_t edge, double metres) noexcept nogil:
        cdef double cost = self.cost_of(edge)
        if not 0 <= cost < INFINITY or self.barriers.seen[edge] & STOPPED:
            return NO_WAY
        cost = cost * (metres / self.network.length[edge]) * self.scale
        # The scale leaves out closed edges, so one of those may be beyond it.
        return max(1, <int64_t>(min(cost, <double>(<int64_t>1 << TOTAL_BITS)) + 0.5))

    cdef void spread(self, Search* search, bint backwards) noexcept nogil:
        cdef const int32_t* first = (
            &self.network.first_entry[0] if backwards else &self.network.first_exit[0]
        )
        cdef const int32_t* others = (
            &self.network.entry_starts[0] if backwards else &self.network.exit_ends[0]
        )
        cdef const int64_t* units = self.by_entry if backwards else self.by_exit
        cdef int32_t k, node = settle(search, NO_WAY)
        cdef int64_t cost
        while node >= 0:
            for k in range(first[node], first[node + 1]):
                cost = search.labels[node].cost + units[k]
                if cost < search.labels[others[k]].cost:
                    search.labels[others[k]].estimate = 0
                    improve(search, others[k], cost)
            node = settle(search, NO_WAY)

    cdef void guide(self, Search* search) noexcept nogil:
        cdef Py_ssize_t node, nodes = self.network.node_count
        cdef int k
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        if self.marks == NULL:
            self.marks = <int64_t*>malloc(nodes * 2 * LANDMARKS * sizeof(int64_t))
        if self.marks != NULL and not self.is_guided:
            for k in range(2 * LANDMARKS):
                search.labels[self.network.landmarks[k % LANDMARKS]].estimate = 0
                improve(search, self.network.landmarks[k % LANDMARKS], 0)
                self.spread(search, k >= LANDMARKS)
                for node in range(nodes):
                    self.marks[2 * LANDMARKS * node + k] = (
                        search.labels[node].cost if k < LANDMARKS else -search.labels[node].cost
                    )
                clear(search)
            set_flag(&self.is_guided)
        PyThread_release_lock(self.lock)
