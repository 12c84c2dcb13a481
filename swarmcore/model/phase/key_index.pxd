# A hash table that numbers keys 0, 1, 2... as they are first met. Its users keep arrays by number.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport calloc, free

from swarmcore.kernel.buffer cimport reserve

# Usually the address of a column, and a row.
ctypedef struct Key:
    size_t what
    int64_t where

# All zeros is an empty one.
ctypedef struct KeyIndex:
    Key* keys        # by number
    Py_ssize_t count, room
    int32_t* slots   # 1 + a key's number, or 0. At most half are in use
    size_t n_slots   # a power of two, or 0


cdef inline int32_t* slot_of(const KeyIndex* index, Key key) noexcept nogil:
    """The slot that has the key, or else the free one where it belongs."""
    cdef uint64_t bits = (<uint64_t>key.where + key.what * 0xD1B54A32D192ED03ULL)
    bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL
    cdef size_t place = (bits >> 32) & (index.n_slots - 1)
    while index.slots[place] and not (
        index.keys[index.slots[place] - 1].where == key.where
        and index.keys[index.slots[place] - 1].what == key.what
    ):
        place = (place + 1) & (index.n_slots - 1)
    return index.slots + place


cdef inline Py_ssize_t find_key(const KeyIndex* index, Key key) noexcept nogil:
    """Its number, or -1."""
    return slot_of(index, key)[0] - 1 if index.count else -1


cdef inline Py_ssize_t add_key(KeyIndex* index, Key key) noexcept nogil:
    """Its number, which is the old `count` if it is new; -1 if memory ran out."""
    cdef int32_t* slot
    cdef Py_ssize_t k
    cdef size_t n_slots = max(4 * index.n_slots, <size_t>64)
    if <size_t>(2 * index.count) >= index.n_slots:
        slot = <int32_t*>calloc(n_slots, sizeof(int32_t))
        if slot == NULL:
            return -1
        free(index.slots)
        index.slots, index.n_slots = slot, n_slots
        for k in range(index.count):
            slot_of(index, index.keys[k])[0] = <int32_t>k + 1
    slot = slot_of(index, key)
    if slot[0] == 0:
        if not reserve(<void**>&index.keys, &index.room, index.count + 1, sizeof(Key)):
            return -1
        index.keys[index.count] = key
        index.count += 1
        slot[0] = <int32_t>index.count
    return slot[0] - 1


cdef inline Py_ssize_t number_key(KeyIndex* index, Key key) except -1:
    """As add_key(), but it raises MemoryError."""
    cdef Py_ssize_t number = add_key(index, key)
    if number < 0:
        raise MemoryError
    return number


cdef inline void clear_keys(KeyIndex* index) noexcept nogil:
    """In time that follows the keys, not the slots. Last first, so each can still be found."""
    while index.count:
        index.count -= 1
        slot_of(index, index.keys[index.count])[0] = 0


cdef inline void free_keys(KeyIndex* index) noexcept nogil:
    free(index.keys)
    free(index.slots)
    index[0] = KeyIndex(NULL, 0, 0, NULL, 0)
