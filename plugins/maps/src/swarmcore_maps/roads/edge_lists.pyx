"""Who is on each edge, in order. See edge_lists.pxd."""

cimport cython
from libc.stdlib cimport calloc, free, qsort
from libc.string cimport memcpy, memmove, memset

from swarmcore.kernel.buffer cimport grow


cdef int compare(const void* one, const void* other) noexcept nogil:
    cdef const Entry* entry = <const Entry*>other
    return -1 if is_behind(<const Entry*>one, entry.along, entry.id) else 1


cdef void sort(Entry* entries, Py_ssize_t count) noexcept:
    cdef Py_ssize_t k, hole
    cdef Entry entry
    if count > 32:
        qsort(entries, count, sizeof(Entry), compare)
        return
    for k in range(1, count):
        entry, hole = entries[k], k
        while hole and is_behind(&entry, entries[hole - 1].along, entries[hole - 1].id):
            entries[hole] = entries[hole - 1]
            hole -= 1
        entries[hole] = entry


@cython.final
cdef class EdgeLists:
    def __cinit__(self, Py_ssize_t edges):
        self.edges, self.lists = edges, <EdgeList*>calloc(edges, sizeof(EdgeList))
        if self.lists == NULL:
            raise MemoryError

    def __dealloc__(self):
        free(self.lists)
        free(self.entries)

    cdef int build(self, const int64_t* edges, const double* alongs, const int64_t* ids,
                   const unsigned char* alive, Py_ssize_t rows) except -1:
        cdef Py_ssize_t k
        cdef EdgeList* each
        grow(&self.entries, &self.room, rows + 1, sizeof(Entry))
        memset(self.lists, 0, self.edges * sizeof(EdgeList))
        for k in range(rows):
            self.lists[edges[k]].room += alive[k]
        self.used = 0
        for k in range(self.edges):
            self.lists[k].first = self.used
            self.used += self.lists[k].room
        for k in range(rows):
            if alive[k]:
                each = &self.lists[edges[k]]
                self.entries[each.first + each.count] = Entry(alongs[k], ids[k], <int32_t>k)
                each.count += 1
        for k in range(self.edges):
            sort(self.entries + self.lists[k].first, self.lists[k].count)

    cdef int insert(self, Spot spot, int64_t id, int32_t row) except -1:
        cdef EdgeList* each = &self.lists[spot.edge]
        if each.count == each.room:  # it moves to the end, and leaves a gap until the next build
            grow(&self.entries, &self.room, self.used + 2 * each.room + 2, sizeof(Entry))
            memcpy(self.entries + self.used, self.entries + each.first, each.count * sizeof(Entry))
            each.first, each.room = self.used, 2 * each.room + 2
            self.used += each.room
        cdef Entry* place = first_from(self, spot, id)
        memmove(place + 1, place, (end_of(self, spot.edge) - place) * sizeof(Entry))
        place[0] = Entry(spot.along, id, row)
        each.count += 1

    cdef void remove(self, Spot spot, int64_t id) noexcept:
        cdef Entry* place = first_from(self, spot, id)
        if place != end_of(self, spot.edge) and place.id == id:
            memmove(place, place + 1, (end_of(self, spot.edge) - place - 1) * sizeof(Entry))
            self.lists[spot.edge].count -= 1

    cdef void shift(self, Spot spot, int64_t id, double along) noexcept:
        cdef Entry* old = first_from(self, spot, id)
        cdef Entry* new = first_from(self, Spot(spot.edge, along), id)
        cdef Entry entry = Entry(along, id, old.row)
        if new > old:
            new -= 1
            memmove(old, old + 1, (new - old) * sizeof(Entry))
        else:
            memmove(new + 1, new, (old - new) * sizeof(Entry))
        new[0] = entry
