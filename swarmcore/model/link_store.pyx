"""The storage of links: each linked agent has a sorted array of its outward and its inward ends.

A link is held at both ends, so a death removes its own in time that follows their number, and
neighbours come in id order without sorting.

A cut end stays as a gap, and a new end shifts others only as far as the next gap. Where a long list
has none nearby, the gaps of a stretch around that place are spread evenly, as in a packed memory
array. So a hub gains or loses a link in a time that hardly grows with its degree.
"""

cimport cython
from libc.math cimport NAN
from libc.stdlib cimport free, qsort, realloc
from libc.string cimport memmove, memset

from swarmcore.kernel.buffer cimport checked, grow, reserve
from swarmcore.model.table cimport INDEX, is_ghost
from swarmcore.spaces.cell_list cimport Hit

from swarmcore.kernel.errors import InputError, unknown

cdef enum:
    NEARBY = 64  # so many ends are shifted without more ado


cdef inline int32_t place_in(const LinkList* links, int layer, int64_t id) noexcept nogil:
    """The index of the first end that is not before (layer, id)."""
    cdef int32_t low = 0, high = links.count, middle
    while low < high:
        middle = low + (high - low) // 2
        if links.at[middle].layer < layer or (
            links.at[middle].layer == layer and links.at[middle].id < id
        ):
            low = middle + 1
        else:
            high = middle
    return low


cdef inline bint stands_at(const LinkList* links, int32_t k, int layer, int64_t id) noexcept nogil:
    return k < links.count and links.at[k].layer == layer and links.at[k].id == id


cdef bint enlarge(LinkList* links) noexcept:
    cdef Py_ssize_t room = 2 * <Py_ssize_t>links.room + 1
    cdef void* grown = realloc(links.at, room * sizeof(LinkEnd)) if room < 1 << 30 else NULL
    if grown != NULL:
        links.at, links.room = <LinkEnd*>grown, <int32_t>room
    return grown != NULL


cdef int make_room(LinkList* links) except -1:
    if links.count == links.room and not enlarge(links):
        raise MemoryError


cdef void spread(LinkEnd* ends, Py_ssize_t count, Py_ssize_t places) noexcept:
    """Spread the uncut among `count` ends over `places`. A gap is a cut copy of the end before."""
    cdef Py_ssize_t k, gap, place, kept = 0, stop = places
    for k in range(count):
        ends[kept] = ends[k]
        kept += ends[k].row >= 0
    for k in range(kept - 1, -1, -1):
        place = k * places // kept
        ends[place] = ends[k]
        for gap in range(place + 1, stop):
            ends[gap] = ends[place]
            ends[gap].row = -1
        stop = place


cdef void open_gaps(LinkList* links, Py_ssize_t place) noexcept:
    """Spread the shortest stretch around a place that has enough gaps, or else lengthen the list.

    A longer stretch needs a larger share of gaps, so that its parts then last for a while.
    """
    cdef Py_ssize_t k, begin, end, gaps, places, level, levels = 1
    while NEARBY << levels < links.count:
        levels += 1
    for level in range(1, levels + 1):
        begin = place - place % (NEARBY << level)
        end, gaps = min(begin + (NEARBY << level), links.count), 0
        for k in range(begin, end):
            gaps += links.at[k].row < 0
        if 16 * levels * gaps >= (end - begin) * (levels + 3 * level):
            spread(links.at + begin, end - begin, end - begin)
            return
    places = <Py_ssize_t>(links.count - links.cut) * 3 // 2
    if places < links.room or enlarge(links):
        spread(links.at, links.count, places)
        links.count, links.cut = <int32_t>places, <int32_t>places - (links.count - links.cut)


cdef inline int32_t next_gap(const LinkList* links, int32_t k, int32_t stop) noexcept:
    """The first cut end from `k` on, or `stop`."""
    while links.cut and k < stop and links.at[k].row >= 0:
        k += 1
    return k if links.cut else stop


cdef bint put(LinkList* links, LinkEnd end) noexcept:
    """Insert or replace an end, and return whether it is new. There must be room."""
    cdef int32_t gap, k = place_in(links, end.layer, end.id)
    if stands_at(links, k, end.layer, end.id) and links.at[k].row >= 0:
        links.at[k] = end
        return False
    if k + NEARBY < links.count and next_gap(links, k, k + NEARBY) == k + NEARBY:
        open_gaps(links, k)
        k = place_in(links, end.layer, end.id)
    gap = next_gap(links, k, links.count)
    if gap == links.count:
        links.count += 1
    else:
        links.cut -= 1
    memmove(links.at + k + 1, links.at + k, (checked(gap, links.room) - k) * sizeof(LinkEnd))
    links.at[k] = end
    return True


cdef bint take_out(LinkList* links, int layer, int64_t id) noexcept:
    if links == NULL:
        return False
    cdef int32_t k = place_in(links, layer, id)
    if not stands_at(links, k, layer, id) or links.at[k].row < 0:
        return False
    links.at[k].row = -1  # closing the gap at once would make the deaths round a hub quadratic
    links.cut += 1
    cdef int32_t kept = 0
    if 2 * links.cut >= links.count:
        for k in range(links.count):
            links.at[kept] = links.at[k]
            kept += links.at[k].row >= 0
        links.count, links.cut = kept, 0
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


cdef inline int64_t id_of(LinkStore links, AgentRow agent) noexcept:
    return (<Table>links.table_at[agent.population]).ids[agent.row]


@cython.final
cdef class LinkStore:
    def __cinit__(self):
        self.layers, self.tables, self.free_slots, self.remote_cuts = {}, [], [], []

    def __dealloc__(self):
        cdef Py_ssize_t k
        for k in range(2 * self.n_slots):
            free(self.lists[k].at)
        free(self.lists)

    cdef int add_table(self, Table table) except -1:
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

    cdef LinkList* list_of(self, AgentRow agent, bint inward) noexcept nogil:
        if self.slots[agent.population] == NULL:
            return NULL
        cdef int32_t slot = (<int32_t*>self.slots[agent.population].data)[agent.row]
        return NULL if slot < 0 else &self.lists[2 * checked(slot, self.n_slots) + inward]

    cdef LinkList* _open(self, AgentRow agent, bint inward) except NULL:
        if self.slots[agent.population] == NULL:
            self.slots[agent.population] = &(<Table>self.table_at[agent.population]).add_column(
                "_links", INDEX, -1, "scratch", False
            ).values
        cdef int32_t* slot = <int32_t*>self.slots[agent.population].data + agent.row
        if slot[0] < 0 and self.free_slots:
            slot[0] = self.free_slots.pop()
        elif slot[0] < 0:
            grow(&self.lists, &self.room, 2 * self.n_slots + 2, sizeof(LinkList))
            memset(&self.lists[2 * self.n_slots], 0, 2 * sizeof(LinkList))
            slot[0] = <int32_t>self.n_slots
            self.n_slots += 1
        return self.list_of(agent, inward)

    cdef int32_t row_of(self, LinkEnd* end) noexcept nogil:
        cdef PyObject* table = self.table_at[end.population]
        cdef int32_t row = end.row
        if not (row < (<Table>table).rows and (<Table>table).ids[row] == end.id):
            row = (<Table>table).row_of(end.id)
            end.row = max(row, 0)
        return row

    cdef int add_end(self, AgentRow agent, bint inward, LinkEnd end) except -1:
        make_room(self._open(agent, inward))
        self.counts[end.layer] += put(self.list_of(agent, inward), end) and not inward

    cdef void remove_end(self, AgentRow agent, bint inward, int layer, int64_t id) noexcept:
        self.counts[layer] -= take_out(self.list_of(agent, inward), layer, id) and not inward

    cdef int link(self, AgentRow source, AgentRow target, int layer, double weight) except -1:
        make_room(self._open(target, True))  # so that no link is left with one end
        cdef LinkEnd to = LinkEnd(id_of(self, target), weight, target.row, target.population, layer)
        self.add_end(source, False, to)
        to.id, to.row, to.population = id_of(self, source), source.row, source.population
        self.add_end(target, True, to)

    cdef int cut(self, AgentRow source, AgentRow target, int layer) except -1:
        self.remove_end(source, False, layer, id_of(self, target))
        self.remove_end(target, True, layer, id_of(self, source))

    cdef int drop(self, AgentRow agent) except -1:
        cdef LinkList* links
        cdef LinkEnd* end
        cdef int inward, k
        cdef int32_t row
        if self.list_of(agent, False) == NULL:
            return 0
        cdef int64_t id = id_of(self, agent)
        for inward in range(2):
            links = self.list_of(agent, inward)
            for k in range(links.count):
                end = &links.at[k]
                if end.row < 0:
                    continue
                row = self.row_of(end)
                if row < 0 or is_ghost(<Table>self.table_at[end.population], row):
                    self.remote_cuts.append(
                        (end.id, id, 0.0, end.population, agent.population, end.layer, not inward)
                    )
                else:
                    self.remove_end(AgentRow(end.population, row), not inward, end.layer, id)
        self.release(agent)

    cdef int release(self, AgentRow agent) except -1:
        cdef LinkList* links = self.list_of(agent, False)
        cdef int k
        if links == NULL:
            return 0
        for k in range(links.count):
            self.counts[links.at[k].layer] -= links.at[k].row >= 0
        free(links[0].at)
        free(links[1].at)
        memset(links, 0, 2 * sizeof(LinkList))
        cdef int32_t* slot = <int32_t*>self.slots[agent.population].data + agent.row
        self.free_slots.append(slot[0])
        slot[0] = -1

    cdef LinkEnd* end_to(self, AgentRow agent, int layer, int64_t id) noexcept nogil:
        cdef LinkList* links = self.list_of(agent, False)
        cdef int32_t k
        cdef int each, stop = self.n_layers if layer == ANY_LAYER else layer + 1
        for each in range(max(layer, 0), 0 if links == NULL else stop):
            k = place_in(links, each, id)
            if stands_at(links, k, each, id) and links.at[k].row >= 0:
                return &links.at[k]
        return NULL

    cdef bint gather(self, AgentRow agent, bint inward, int layer, Hits* hits) noexcept nogil:
        cdef LinkList* links = self.list_of(agent, inward)
        cdef Py_ssize_t k, first, count, kept = 0
        cdef LinkEnd* end
        if links == NULL or links.count == 0:
            return True
        first, count = 0, links.count
        if layer != ANY_LAYER and not links.at[0].layer == layer == links.at[count - 1].layer:
            first = place_in(links, layer, -1)
            count = place_in(links, layer + 1, -1) - first
        if not reserve(<void**>&hits.at, &hits.room, hits.count + count, sizeof(Hit)):
            return False
        cdef Hit* found = hits.at + hits.count
        cdef const int64_t* ids = NULL
        cdef Py_ssize_t rows = 0
        cdef int population = -1
        cdef int32_t row
        for k in range(count):
            end, row = &links.at[first + k], links.at[first + k].row
            if row < 0:
                continue
            if end.population != population:
                population = end.population
                ids = (<Table>self.table_at[population]).ids
                rows = (<Table>self.table_at[population]).rows
            if not (row < rows and ids[row] == end.id):
                row = self.row_of(end)
            found[kept] = Hit(end.weight, end.id, end.layer, NAN, row, population)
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
