# Growable C arrays, and the index check of the bounds-checked build.
from libc.stdlib cimport realloc

cimport swarmcore.kernel.abi

cdef extern from *:
    """
    #ifdef SWARMCORE_DEBUG
    #define swarmcore_at(i, n) \
        ((size_t)(i) < (size_t)(n) ? (i) : (Py_FatalError("index out of bounds"), 0))
    #else
    #define swarmcore_at(i, n) (i)
    #endif
    """
    # Index i, for a raw pointer to n items. A build with SWARMCORE_DEBUG=1 aborts if it is outside.
    Py_ssize_t checked "swarmcore_at" (Py_ssize_t i, Py_ssize_t n) noexcept nogil


cdef inline bint reserve(
    void** items, Py_ssize_t* room, Py_ssize_t needed, size_t item_size
) noexcept nogil:
    """Make room for `needed` items, doubling. False if memory ran out; the array is then intact."""
    if needed <= room[0]:
        return True
    needed = max(needed, 2 * room[0], 16)
    cdef void* grown = realloc(items[0], needed * item_size)
    if grown == NULL:
        return False
    items[0] = grown
    room[0] = needed
    return True


cdef inline int grow(void* items, Py_ssize_t* room, Py_ssize_t needed, size_t item_size) except -1:
    """As reserve(), but it raises MemoryError. `items` is the address of the array's pointer."""
    if not reserve(<void**>items, room, needed, item_size):
        raise MemoryError(f"no memory for an array of {needed} items")
