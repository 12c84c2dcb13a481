"""Which of a space's many populations are near a place, so that a query can skip the rest.

The space is cut into a few patches for each agent, and a patch has a bit for every population
that has been in it. A bit too many costs only time. So bits are never taken back one by one: all
are cleared once as many have been set again as there are agents.

A population that has changed counts as being everywhere, until the queries since then have cost as
much as marking its places anew.
"""

cimport cython
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from swarmcore.model.table cimport Table

cdef enum:
    MOST_AGENTS = 1 << 17  # which bounds the masks to 16 MB
    MASKS_EACH = 4         # for an agent


cdef inline Mask* mask_of(Presence presence, int32_t patch) noexcept nogil:
    """Patches beyond the number of masks share them, and adjacent ones stay adjacent."""
    cdef uint64_t turned = <uint64_t>(patch >> presence.hash_bits) * 0x9E3779B97F4A7C15ULL >> 32
    return presence.masks + ((turned + patch) & ((1 << presence.hash_bits) - 1))


cdef inline void set_bit(Mask* mask, int place) noexcept nogil:
    mask.words[place >> 6] |= 1ULL << (place & 63)


@cython.final
cdef class Presence:
    def __cinit__(self):
        self.indexes = []

    def __dealloc__(self):
        free(self.masks)

    cdef int add(self, SpaceIndex index, int number) except -1:
        self.noted[self.count] = Noted(
            <void*>index.table, index.carrier != NULL, False, 0, 0, number
        )
        self.indexes.append(index)
        self.count += 1
        self.space, self.asker, self.has_fixed_sights = None, NULL, False

    cdef int clear(self, SpaceIndex asker) except -1:
        cdef Py_ssize_t agents = 0
        cdef int place
        for place in range(self.count):
            agents += (<Table>self.noted[place].table).rows
            self.noted[place].is_marked, self.noted[place].since = False, 0
        free(self.masks)
        self.masks, self.space, self.marks_left = NULL, asker.space, 2 * agents + 64
        self.hash_bits = 10
        while 1 << self.hash_bits < MASKS_EACH * agents and agents <= MOST_AGENTS:
            self.hash_bits += 1
        if agents <= MOST_AGENTS and asker.lay_out(&self.patches, agents):
            self.masks = <Mask*>calloc(1 << self.hash_bits, sizeof(Mask))

    cdef void mark(self, int place) noexcept:
        cdef SpaceIndex index = <SpaceIndex>self.indexes[place]
        cdef int32_t row
        for row in range(index.table.rows):
            if index.table.alive[row]:
                set_bit(mask_of(self, index.patch_of(row, &self.patches)), place)
        self.marks_left -= index.table.rows
        self.noted[place].is_marked, self.noted[place].published = True, index.table.published

    cdef int update(self, SpaceIndex asker, int64_t queries) except -1:
        cdef Noted* noted
        cdef int place
        self.marks_left -= self.masks == NULL  # so that it is tried again some time
        if self.space is not asker.space or self.marks_left < 0:
            self.clear(asker)
        self.asker = <void*>asker
        memset(&self.unmarked, 0, sizeof(Mask))
        if self.masks == NULL or queries == 0:
            self.asker = NULL
            return 0
        for place in range(self.count):
            noted = &self.noted[place]
            if noted.is_marked and noted.published != (<Table>noted.table).published:
                noted.is_marked, noted.since = False, queries
            if noted.is_carried or noted.table == <void*>asker.table:
                set_bit(&self.unmarked, place)
            elif not noted.is_marked:
                if 4 * (queries - noted.since) >= (<Table>noted.table).rows:
                    self.mark(place)
                else:
                    set_bit(&self.unmarked, place)

    cdef int near(self, SpaceIndex asker, int32_t row, double radius, bint sending, Hits* hits,
                  uint8_t* numbers) noexcept nogil:
        cdef Mask found = self.unmarked
        cdef const Mask* mask
        cdef Py_ssize_t k, first = hits.count
        cdef int word, place, count = 0
        cdef uint64_t bits
        if self.asker != <void*>asker:
            return -1
        if not asker.patches_near(row, radius, sending, &self.patches, 8 * self.count, hits):
            hits.count = first
            return -1
        for k in range(first, hits.count):
            mask = mask_of(self, hits.at[k].row)
            for word in range(WORDS):
                found.words[word] |= mask.words[word]
        hits.count = first
        for word in range(WORDS):
            bits, place = found.words[word], 64 * word
            while bits:
                if bits & 255 == 0:
                    bits, place = bits >> 8, place + 8
                    continue
                numbers[count] = self.noted[place].number
                count += bits & 1
                bits, place = bits >> 1, place + 1
        return count
