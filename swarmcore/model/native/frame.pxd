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
ctypedef struct TurnNotes:
    int64_t id
    int32_t row
    Py_ssize_t begin, end

# A stack of references, some of which may be NULL. Unlike a list, it keeps its room when emptied.
ctypedef struct RefStack:
    PyObject** at
    Py_ssize_t count, room

cdef enum:
    CHANGE_SIZE = 4  # the function that undoes a change, and its arguments; NULL after the last


# One worker's scratch space for the turns that kernels take.
@cython.final
cdef class CallFrame:
    cdef Turn turn
    cdef char* arena             # for the lists of a turn. It moves only between turns
    cdef Py_ssize_t arena_used, arena_room
    cdef bint outgrown           # the turn ran out of room, and may be tried again
    cdef Note* notes             # calls that wait until the turn can no longer be undone
    cdef Py_ssize_t n_notes, notes_room
    cdef PyObject* inputs        # the running kernel's Inputs; NULL while it has no GIL
    cdef bint touched            # the turn has made or changed Python objects
    cdef RefStack made           # keeps the new objects alive for the turn
    cdef RefStack changes        # how to undo each change, oldest first

    # What a worker leaves for the ordered part of a phase on threads.
    cdef TurnNotes* noted
    cdef Py_ssize_t n_noted, noted_room
    cdef int32_t* left           # rows, each followed by the site where its kernel stopped
    cdef Py_ssize_t n_left, left_room
    cdef bint failed             # memory for `noted` or `left` ran out
    cdef bint has_looped         # a turn has looped very long, so this worker tries no more
    cdef char padding[128]       # keeps two workers off one cache line

    cdef void* allocate(self, Py_ssize_t size) noexcept nogil  # NULL if the arena is full
    cdef bint regrow(self) noexcept nogil  # after a turn has outgrown it; whether to try again
    cdef int evaluate(self, Py_ssize_t begin, Py_ssize_t end) except -1  # push values on `made`
    cdef int undo_changes(self) except -1
    cdef int keep_changes(self) except -1


cdef void truncate(RefStack* held, Py_ssize_t count) noexcept  # keep only the first `count`


cdef inline int hold(RefStack* held, PyObject* value) except -1:
    if not reserve(<void**>&held.at, &held.room, held.count + 1, sizeof(PyObject*)):
        raise MemoryError
    Py_XINCREF(value)
    held.at[held.count] = value
    held.count += 1


cdef inline int will_undo(CallFrame frame, function, first, PyObject* second,
                          PyObject* third) except -1:
    """Record the call that undoes a change to a Python object."""
    cdef RefStack* held = &frame.changes
    if not reserve(<void**>&held.at, &held.room, held.count + CHANGE_SIZE, sizeof(PyObject*)):
        raise MemoryError
    frame.touched = True
    hold(held, <PyObject*>function)
    hold(held, <PyObject*>first)
    hold(held, second)
    hold(held, third)


cdef enum:
    MOST_HITS = 1 << 20  # in one turn. A turn that needs more is interpreted, which frees them


cdef inline bint hits_hold(CallFrame frame, const void* before, Py_ssize_t had) noexcept nogil:
    """Whether pointers to the hits of earlier queries are still valid. If not, start again."""
    if had == 0:
        return True
    frame.outgrown = frame.turn.hits.at != before and had <= MOST_HITS
    return frame.turn.hits.at == before and had <= MOST_HITS


cdef inline int64_t listed(CallFrame frame, Status status, const Near* near, const void* before,
                           int64_t* out) noexcept nogil:
    """The result of a query as a kernel takes it: the count or -1, and in `out` the first hit."""
    if status != 0 or not hits_hold(frame, before, near.begin):
        return -1
    out[0] = <int64_t>(frame.turn.hits.at + near.begin)
    return near.count
