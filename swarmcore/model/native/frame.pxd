cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_XINCREF
from libc.stdint cimport int32_t, int64_t

from swarmcore.kernel.buffer cimport reserve
from swarmcore.model.native.inputs cimport Inputs
from swarmcore.model.turn cimport Near, Status, Turn


# One instruction of a small stack machine that builds Python values and calls functions.
ctypedef struct Note:
    int64_t code  # a NoteCode
    int64_t word

# The notes of one finished turn.
ctypedef struct Noted:
    int64_t id
    int32_t row
    Py_ssize_t begin, end

# A stack of references, some of which may be NULL. Unlike a list, it keeps its room when emptied.
ctypedef struct Held:
    PyObject** at
    Py_ssize_t count, room

cdef enum:
    CHANGE_SIZE = 4  # the function that undoes a change, and its arguments; NULL after the last


# One worker's scratch space for the turns that kernels take.
@cython.final
cdef class Frame:
    cdef Turn turn
    cdef char* arena             # for the lists of a turn. It moves only between turns
    cdef Py_ssize_t arena_used, arena_room
    cdef bint outgrown           # the turn stopped for want of room, and may be tried again
    cdef Note* notes             # calls that wait until the turn is sure to stand
    cdef Py_ssize_t n_notes, notes_room
    cdef PyObject* inputs        # the running kernel's Inputs; NULL while it has no GIL
    cdef bint touched            # it has made or changed some
    cdef Held made               # keeps those alive for the turn
    cdef Held changes            # oldest first

    # What a worker leaves for the ordered part of a phase on threads.
    cdef Noted* noted
    cdef Py_ssize_t n_noted, noted_room
    cdef int32_t* left           # rows, each followed by the site where its kernel stopped
    cdef Py_ssize_t n_left, left_room
    cdef bint failed             # memory for those ran out
    cdef bint has_looped         # one of its turns may be endless, so it tries no more
    cdef char padding[128]       # keeps two workers off one cache line

    cdef void* allocate(self, Py_ssize_t size) noexcept nogil  # NULL if the arena is full
    cdef bint grow(self) noexcept nogil  # after a turn has outgrown it; whether to try again
    cdef int evaluate(self, Py_ssize_t begin, Py_ssize_t end) except -1  # notes, onto `made`
    cdef int undo_changes(self) except -1
    cdef int keep_changes(self) except -1


cdef void remove_end(Held* held, Py_ssize_t count) noexcept  # of all but the first `count`


cdef inline int hold(Held* held, PyObject* value) except -1:
    if not reserve(<void**>&held.at, &held.room, held.count + 1, sizeof(PyObject*)):
        raise MemoryError
    Py_XINCREF(value)
    held.at[held.count] = value
    held.count += 1


cdef inline int will_undo(Frame frame, function, first, PyObject* second,
                          PyObject* third) except -1:
    """Note the call that undoes a change to a Python object."""
    cdef Held* held = &frame.changes
    if not reserve(<void**>&held.at, &held.room, held.count + CHANGE_SIZE, sizeof(PyObject*)):
        raise MemoryError
    frame.touched = True
    hold(held, <PyObject*>function)
    hold(held, <PyObject*>first)
    hold(held, second)
    hold(held, third)


cdef enum:
    MOST_HITS = 1 << 20  # in one turn. The interpreter can do with fewer, since it frees them


cdef inline bint hits_hold(Frame frame, const void* before, Py_ssize_t had) noexcept nogil:
    """After a query. A kernel points into the hits, so it must start again if they have moved."""
    if had == 0:
        return True
    frame.outgrown = frame.turn.hits.at != before and had <= MOST_HITS
    return frame.turn.hits.at == before and had <= MOST_HITS


cdef inline int64_t listed(Frame frame, Status status, const Near* near, const void* before,
                           int64_t* out) noexcept nogil:
    """The result of a query as a kernel takes it: the count or -1, and in `out` the first hit."""
    if status != 0 or not hits_hold(frame, before, near.begin):
        return -1
    out[0] = <int64_t>(frame.turn.hits.at + near.begin)
    return near.count
