"""Agents that an action finds beyond its senses and its own links. Ranks have no ghosts of them."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int32_t
from libc.stdlib cimport free

from swarmcore.kernel.buffer cimport checked, grow
from swarmcore.kernel.random cimport next_below
from swarmcore.model.engine cimport Filter, PopulationData
from swarmcore.model.link_store cimport AgentRow
from swarmcore.model.table cimport Table

cdef int MISSES = 16  # draws of the dead, or of the asker, before the ids are listed again


@cython.final
@cython.internal
cdef class Members:
    """The ids of one population's agents of some kinds, as they were at the last update().

    The ids ascend, and those of the dead stay among them. A Fenwick tree counts the living, so a
    birth, a death and finding the k-th agent each take logarithmic time.
    """

    cdef PopulationData population
    cdef Filter wanted      # None for all kinds
    cdef int64_t* ids
    cdef int32_t* counts    # from 1: counts[k] is of the (k & -k) ids that end with ids[k - 1]
    cdef Py_ssize_t size, living, id_room, count_room
    cdef int64_t next_id    # lower ids have been looked at
    cdef list departed      # the population's list of deaths,
    cdef Py_ssize_t n_departed  # and how many of them have been looked at

    def __dealloc__(self):
        free(self.ids)
        free(self.counts)

    cdef int update(self, int64_t next_id) except -1:
        cdef Table table = self.population.table
        cdef Py_ssize_t k, first = table.rows
        cdef int32_t row
        if self.population.departed is None:
            self.population.departed = []
        if self.departed is not self.population.departed or (
            32 * (len(self.departed) - self.n_departed) > self.size
        ):
            self.departed, self.size, self.living, first = self.population.departed, 0, 0, 0
        else:
            for k in range(self.n_departed, len(self.departed)):
                self.remove(self.departed[k])
        self.n_departed = len(self.departed)
        while first and table.ids[table.order[first - 1]] >= self.next_id:
            first -= 1
        grow(&self.ids, &self.id_room, self.size + table.rows - first, sizeof(int64_t))
        grow(&self.counts, &self.count_room, self.size + table.rows - first + 1, sizeof(int32_t))
        for k in range(first, table.rows):
            row = table.order[k]
            if table.alive[row] and (
                self.wanted is None
                or self.wanted.kinds[<unsigned char>self.population.kind.data[row]]
            ):
                self.append(table.ids[row])
        self.next_id = next_id

    cdef void append(self, int64_t id) noexcept:
        cdef Py_ssize_t node = self.size + 1, child = self.size
        self.ids[checked(self.size, self.id_room)] = id
        self.counts[node] = node & -node if self.living == self.size else 1
        while self.living < self.size and child > node - (node & -node):
            self.counts[node] += self.counts[child]
            child -= child & -child
        self.size, self.living = self.size + 1, self.living + 1

    cdef void remove(self, int64_t id) noexcept:
        cdef Py_ssize_t node = 0, high = self.size, middle
        while node < high:
            middle = (node + high) // 2
            if self.ids[middle] < id:
                node = middle + 1
            else:
                high = middle
        if node == self.size or self.ids[node] != id:
            return
        node, self.living = node + 1, self.living - 1
        while node <= self.size:
            self.counts[node] -= 1
            node += node & -node

    cdef int64_t id_at(self, Py_ssize_t k) noexcept:
        """That of the k-th of the living."""
        cdef Py_ssize_t node = 0, step = 1
        if self.living == self.size:
            return self.ids[checked(k, self.size)]
        while 2 * step <= self.size:
            step *= 2
        while step:
            if node + step <= self.size and self.counts[node + step] <= k:
                node += step
                k -= self.counts[node]
            step //= 2
        return self.ids[checked(node, self.size)]


@cython.final
@cython.internal
cdef class IdList:
    """Those that anyone() draws from, by population and then by id."""

    cdef list parts  # of Members
    cdef Py_ssize_t count

    def __cinit__(self, Engine engine, kind):
        cdef PopulationData population
        cdef Members part
        cdef Filter wanted = None if kind is None else engine.filter(kind)
        self.parts = []
        for population in engine.populations:
            if population.is_stock or (kind is None and population.index.carrier != NULL):
                continue  # passive objects are drawn only if they are asked for
            part = Members.__new__(Members)
            part.population, part.wanted = population, wanted
            self.parts.append(part)
        self.update(engine)

    cdef int update(self, Engine engine) except -1:
        cdef Members part
        self.count = 0
        for part in self.parts:
            if part.wanted is None or part.wanted.populations[part.population.number]:
                part.update(engine.next_id)
                self.count += part.living

    cdef bint find(self, Py_ssize_t k, Hit* hit) except -1:
        """False if the k-th has died since the last update."""
        cdef Members part
        for part in self.parts:
            if k < part.living:
                hit[0] = Hit(NAN, NAN, NAN, NAN, -1, part.population.number)
                hit.row = part.population.table.row_of(part.id_at(k))
                return hit.row >= 0
            k -= part.living
        return False


cdef bint draw_anyone(Turn turn, object kind, Hit* hit) except -1:
    """The list of ids is brought up to date in each phase, so a resumed run draws the same."""
    cdef Engine engine = turn.engine
    cdef Py_ssize_t misses = 0
    if not engine.transport.sees_everybody("anyone(), which draws from all agents"):
        return False
    engine.id_lists, engine.checked_lists = engine.id_lists or {}, engine.checked_lists or set()
    cdef IdList ids = engine.id_lists.get(kind)
    if ids is None:
        ids = engine.id_lists[kind] = IdList(engine, kind)
    elif kind not in engine.checked_lists:
        ids.update(engine)
    engine.checked_lists.add(kind)
    while True:
        if ids.count and ids.find(next_below(&turn.stream, ids.count), hit):
            if not is_own(turn, hit):
                return True
        if ids.count < 2:
            return False
        misses += 1
        if misses % MISSES == 0:  # a new list, since undoing a compiled turn needs the old one
            ids = engine.id_lists[kind] = IdList(engine, kind)


cdef bint locate(Engine engine, int64_t id, Hit* hit) except -1:
    cdef PopulationData population
    for population in engine.populations:
        hit[0] = Hit(NAN, NAN, NAN, NAN, -1, population.number)
        hit.row = -1 if population.is_stock else population.table.row_of(id)
        if hit.row >= 0:
            return True
    return False


cdef Near linked_to(Turn turn, const Hit* other, int layer, bint inward) except *:
    cdef Near near = Near(turn.hits.count, 0)
    cdef Py_ssize_t k
    if not turn.engine.transport.sees_everybody("neighbors_of(), and others' links stay with them"):
        return near
    if not turn.engine.links.gather(AgentRow(other.source, other.row), inward, layer, &turn.hits):
        raise MemoryError
    for k in range(near.begin, turn.hits.count):
        turn.hits.at[near.begin + near.count] = turn.hits.at[k]
        near.count += not is_own(turn, &turn.hits.at[k])
    turn.hits.count = near.begin + near.count
    return near


cdef inline bint is_own(Turn turn, const Hit* hit) noexcept:
    return hit.source == turn.population.number and hit.row == turn.row
