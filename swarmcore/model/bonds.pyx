"""The storage of links: each linked agent has a sorted array of its outward and its inward ends.

A link is held at both ends, so a death removes its own in time that follows their number, and
neighbours come in id order without sorting.
"""

cimport cython
from libc.math cimport NAN
from libc.stdlib cimport free, qsort, realloc
from libc.string cimport memmove, memset

from swarmcore.kernel.buffer cimport checked, reserve
from swarmcore.model.table cimport INDEX, is_ghost
from swarmcore.spaces.cell_list cimport Hit

from swarmcore.kernel.errors import InputError, unknown


cdef inline int32_t place_in(const BondList* bonds, int layer, int64_t id) noexcept nogil:
    """Of the first bond that is not before (layer, id)."""
    cdef int32_t low = 0, high = bonds.count, middle
    while low < high:
        middle = low + (high - low) // 2
        if bonds.at[middle].layer < layer or (
            bonds.at[middle].layer == layer and bonds.at[middle].id < id
        ):
            low = middle + 1
        else:
            high = middle
    return low


cdef inline bint stands_at(const BondList* bonds, int32_t k, int layer, int64_t id) noexcept:
    return k < bonds.count and bonds.at[k].layer == layer and bonds.at[k].id == id


cdef int make_room(BondList* bonds) except -1:
    if bonds.count < bonds.room:
        return 0
    cdef Py_ssize_t room = 2 * <Py_ssize_t>bonds.room + 1
    cdef void* grown = realloc(bonds.at, room * sizeof(Bond)) if room < 1 << 30 else NULL
    if grown == NULL:
        raise MemoryError
    bonds.at, bonds.room = <Bond*>grown, <int32_t>room


cdef bint put(BondList* bonds, Bond bond) noexcept:
    """Whether it is new. There must be room."""
    cdef int32_t k = place_in(bonds, bond.layer, bond.id)
    cdef bint new = not stands_at(bonds, k, bond.layer, bond.id)
    if not new and bonds.at[k].row < 0:
        bonds.cut -= 1
        new = True
    elif new:
        memmove(bonds.at + k + 1, bonds.at + k, (bonds.count - k) * sizeof(Bond))
        bonds.count += 1
    bonds.at[checked(k, bonds.room)] = bond
    return new


cdef bint take_out(BondList* bonds, int layer, int64_t id) noexcept:
    if bonds == NULL:
        return False
    cdef int32_t k = place_in(bonds, layer, id)
    if not stands_at(bonds, k, layer, id) or bonds.at[k].row < 0:
        return False
    bonds.at[k].row = -1  # closing the gap at once would make the deaths round a hub quadratic
    bonds.cut += 1
    cdef int32_t kept = 0
    if 2 * bonds.cut >= bonds.count:
        for k in range(bonds.count):
            bonds.at[kept] = bonds.at[k]
            kept += bonds.at[k].row >= 0
        bonds.count, bonds.cut = kept, 0
    return True


cdef int by_id_and_layer(const void* left, const void* right) noexcept nogil:
    """While hits are merged, dy holds the id and dz the layer."""
    cdef const Hit* a = <const Hit*>left
    cdef const Hit* b = <const Hit*>right
    if a.dy != b.dy:
        return -1 if a.dy < b.dy else 1
    return (a.dz > b.dz) - (a.dz < b.dz)


cdef void sort_by_id(Hit* hits, Py_ssize_t count) noexcept nogil:
    """They come layer by layer, so a stable sort keeps the layers of one id in order."""
    cdef Py_ssize_t k, gap
    cdef Hit held
    if count > 48:  # up to here, insertion is quicker
        qsort(hits, count, sizeof(Hit), by_id_and_layer)
        return
    for k in range(1, count):
        held, gap = hits[k], k
        while gap and hits[gap - 1].dy > held.dy:
            hits[gap] = hits[gap - 1]
            gap -= 1
        hits[gap] = held


@cython.final
cdef class Bonds:
    def __cinit__(self):
        self.layers, self.tables, self.free_slots, self.severed = {}, [], [], []

    def __dealloc__(self):
        cdef Py_ssize_t k
        for k in range(2 * self.n_slots):
            free(self.lists[k].at)
        free(self.lists)

    cdef int enrol(self, Table table) except -1:
        self.table_at[len(self.tables)] = <PyObject*>table
        self.tables.append(table)

    cpdef int layer(self, object name) except -2:
        """The number of a layer, given by its name or its Links. None is any layer."""
        if name is None:
            return ANY_LAYER
        number = self.layers.get(name if type(name) is str else getattr(name, "name", None))
        if number is None:
            raise InputError(unknown("layer of links", name, self.layers))
        return <unsigned char>number

    cdef BondList* list_of(self, Agent agent, bint inward) noexcept nogil:
        if self.slots[agent.cohort] == NULL:
            return NULL
        cdef int32_t slot = (<int32_t*>self.slots[agent.cohort].data)[agent.row]
        return NULL if slot < 0 else &self.lists[2 * checked(slot, self.n_slots) + inward]

    cdef BondList* _open(self, Agent agent, bint inward) except NULL:
        if self.slots[agent.cohort] == NULL:
            self.slots[agent.cohort] = &(<Table>self.table_at[agent.cohort]).add_column(
                "_links", INDEX, -1, "scratch", False
            ).values
        cdef int32_t* slot = <int32_t*>self.slots[agent.cohort].data + agent.row
        if slot[0] < 0 and self.free_slots:
            slot[0] = self.free_slots.pop()
        elif slot[0] < 0:
            if not reserve(<void**>&self.lists, &self.room, 2 * self.n_slots + 2, sizeof(BondList)):
                raise MemoryError
            memset(&self.lists[2 * self.n_slots], 0, 2 * sizeof(BondList))
            slot[0] = <int32_t>self.n_slots
            self.n_slots += 1
        return self.list_of(agent, inward)

    cdef int32_t row_of(self, Bond* bond) noexcept nogil:
        cdef PyObject* table = self.table_at[bond.cohort]
        cdef int32_t row = bond.row
        if not (row < (<Table>table).rows and (<Table>table).ids[row] == bond.id):
            row = (<Table>table).row_of(bond.id)
            bond.row = max(row, 0)
        return row

    cdef int hold(self, Agent agent, bint inward, Bond bond) except -1:
        make_room(self._open(agent, inward))
        self.counts[bond.layer] += put(self.list_of(agent, inward), bond) and not inward

    cdef void let_go(self, Agent agent, bint inward, int layer, int64_t id) noexcept:
        self.counts[layer] -= take_out(self.list_of(agent, inward), layer, id) and not inward

    cdef int link(self, Agent source, Agent target, int layer, double weight) except -1:
        make_room(self._open(target, True))  # so that no link is left with one end
        self.hold(source, False, Bond(
            (<Table>self.table_at[target.cohort]).ids[target.row], weight, target.row,
            target.cohort, layer,
        ))
        self.hold(target, True, Bond(
            (<Table>self.table_at[source.cohort]).ids[source.row], weight, source.row,
            source.cohort, layer,
        ))

    cdef int cut(self, Agent source, Agent target, int layer) except -1:
        self.let_go(source, False, layer, (<Table>self.table_at[target.cohort]).ids[target.row])
        self.let_go(target, True, layer, (<Table>self.table_at[source.cohort]).ids[source.row])

    cdef int drop(self, Agent agent) except -1:
        cdef BondList* bonds
        cdef Bond* bond
        cdef int inward, k
        cdef int32_t row
        if self.list_of(agent, False) == NULL:
            return 0
        cdef int64_t id = (<Table>self.table_at[agent.cohort]).ids[agent.row]
        for inward in range(2):
            bonds = self.list_of(agent, inward)
            for k in range(bonds.count):
                bond = &bonds.at[k]
                if bond.row < 0:
                    continue
                row = self.row_of(bond)
                if row < 0 or is_ghost(<Table>self.table_at[bond.cohort], row):
                    self.severed.append(
                        (bond.id, id, 0.0, bond.cohort, agent.cohort, bond.layer, not inward)
                    )
                else:
                    self.let_go(Agent(bond.cohort, row), not inward, bond.layer, id)
        self.release(agent)

    cdef int release(self, Agent agent) except -1:
        cdef BondList* bonds = self.list_of(agent, False)
        cdef int k
        if bonds == NULL:
            return 0
        for k in range(bonds.count):
            self.counts[bonds.at[k].layer] -= bonds.at[k].row >= 0
        free(bonds[0].at)
        free(bonds[1].at)
        memset(bonds, 0, 2 * sizeof(BondList))
        cdef int32_t* slot = <int32_t*>self.slots[agent.cohort].data + agent.row
        self.free_slots.append(slot[0])
        slot[0] = -1

    cdef bint gather(self, Agent agent, bint inward, int layer, Hits* hits) noexcept nogil:
        cdef BondList* bonds = self.list_of(agent, inward)
        cdef Py_ssize_t k, first, count, kept = 0
        cdef Bond* bond
        if bonds == NULL or bonds.count == 0:
            return True
        first, count = 0, bonds.count
        if layer != ANY_LAYER and not bonds.at[0].layer == layer == bonds.at[count - 1].layer:
            first = place_in(bonds, layer, -1)
            count = place_in(bonds, layer + 1, -1) - first
        if not reserve(<void**>&hits.at, &hits.room, hits.count + count, sizeof(Hit)):
            return False
        cdef Hit* found = hits.at + hits.count
        cdef const int64_t* ids = NULL
        cdef Py_ssize_t rows = 0
        cdef int cohort = -1
        cdef int32_t row
        for k in range(count):
            bond, row = &bonds.at[first + k], bonds.at[first + k].row
            if row < 0:
                continue
            if bond.cohort != cohort:
                cohort = bond.cohort
                ids, rows = (<Table>self.table_at[cohort]).ids, (<Table>self.table_at[cohort]).rows
            if not (row < rows and ids[row] == bond.id):
                row = self.row_of(bond)
            found[kept] = Hit(bond.weight, bond.id, bond.layer, NAN, row, cohort)
            kept += 1
        if kept == 0 or found[0].dz == found[kept - 1].dz:
            hits.count += kept
            return True
        count, kept = kept, 0
        sort_by_id(found, count)
        for k in range(count):
            if kept and found[kept - 1].dy == found[k].dy:
                found[kept - 1].dx += found[k].dx
            else:
                found[kept] = found[k]
                kept += 1
        hits.count += kept
        return True
