"""The scratch space of a worker that runs kernels, and the calls that a kernel leaves for later.

A kernel cannot call `world.log(...)` itself: it may have no GIL, and its turn may yet be undone. It
writes notes in postfix order, from which the call is made once the turn has finished.
"""

cimport cython
from cpython.ref cimport Py_XDECREF
from cpython.tuple cimport PyTuple_New
from libc.stdlib cimport free, malloc

from swarmcore.model.turn cimport Request, whole

cdef extern from "Python.h":
    void PyTuple_SET_ITEM(object items, Py_ssize_t k, PyObject* taken)

cpdef enum NoteCode:
    FLOAT
    INT
    BOOL
    OBJECT  # at the address in the word
    TUPLE   # of so many values from the stack
    LIST
    DICT    # of so many keys and values, in turns
    APPLY   # a function to a tuple, and to a dict of keywords if the word is 1
    ATTACH  # a payload to `count` requests of the word's type, from number `first` on

cdef enum:
    FIRST_ARENA = 1 << 14
    LARGEST_ARENA = 1 << 26


@cython.final
cdef class CallFrame:
    def __cinit__(self, Turn turn not None):
        self.turn = turn

    def __dealloc__(self):
        truncate(&self.changes, 0)
        truncate(&self.made, 0)
        free(self.changes.at)
        free(self.made.at)
        free(self.arena)
        free(self.notes)
        free(self.noted)
        free(self.left)

    cdef void* allocate(self, Py_ssize_t size) noexcept nogil:
        if <size_t>size > <size_t>(self.arena_room - self.arena_used):
            self.outgrown = self.arena_room < LARGEST_ARENA
            self.arena_used = -1  # tells regrow() that it is the arena which is too small
            return NULL
        self.arena_used += size
        return self.arena + self.arena_used - size

    cdef bint regrow(self) noexcept nogil:
        cdef Py_ssize_t room = max(4 * self.arena_room, <Py_ssize_t>FIRST_ARENA)
        self.outgrown = False
        if self.arena_used >= 0:
            return True
        free(self.arena)
        self.arena = <char*>malloc(room)
        self.arena_room = 0 if self.arena == NULL else room
        return self.arena != NULL

    cdef int evaluate(self, Py_ssize_t begin, Py_ssize_t end) except -1:
        cdef RefStack* stack = &self.made
        cdef Note note
        cdef Py_ssize_t k
        for k in range(begin, end):
            note = self.notes[k]
            if note.code == OBJECT:
                value = <object><PyObject*>note.word
            elif note.code == FLOAT:
                value = whole(note.word).real
            elif note.code == INT:
                value = note.word
            elif note.code == BOOL:
                value = note.word != 0
            elif note.code == TUPLE:
                value = take_tuple(stack, note.word)
            elif note.code == LIST:
                value = list(take_tuple(stack, note.word))
            elif note.code == DICT:
                value = take_dict(stack, note.word)
            elif note.code == APPLY:
                keywords = take(stack) if note.word else None
                arguments, function = take(stack), take(stack)
                value = function(*arguments, **keywords) if keywords else function(*arguments)
            else:
                count, first = take(stack), take(stack)
                attach(self.turn, note.word, first, count, take(stack))
                continue
            hold(stack, <PyObject*>value)

    cdef int undo_changes(self) except -1:
        cdef PyObject** change
        cdef int k
        while self.changes.count:
            change = self.changes.at + self.changes.count - CHANGE_SIZE
            call = [<object>change[k] for k in range(<int>CHANGE_SIZE) if change[k] != NULL]
            truncate(&self.changes, self.changes.count - CHANGE_SIZE)
            call[0](*call[1:])
        self.keep_changes()

    cdef int keep_changes(self) except -1:
        self.touched = False
        truncate(&self.changes, 0)
        truncate(&self.made, 0)


cdef void truncate(RefStack* held, Py_ssize_t count) noexcept:
    while held.count > count:
        held.count -= 1
        Py_XDECREF(held.at[held.count])


cdef inline object take(RefStack* stack):
    top = <object>stack.at[stack.count - 1]
    truncate(stack, stack.count - 1)
    return top


cdef tuple take_tuple(RefStack* stack, Py_ssize_t count):
    cdef tuple items = PyTuple_New(count)
    cdef Py_ssize_t k
    stack.count -= count
    for k in range(count):
        PyTuple_SET_ITEM(items, k, stack.at[stack.count + k])
    return items


cdef dict take_dict(RefStack* stack, Py_ssize_t count):
    cdef dict items = {}
    cdef Py_ssize_t k
    for k in range(stack.count - count, stack.count, 2):
        items[<object>stack.at[k]] = <object>stack.at[k + 1]
    truncate(stack, stack.count - count)
    return items


cdef int attach(Turn turn, int type, Py_ssize_t first, Py_ssize_t count, payload) except -1:
    """Payloads are all kept by the first worker's Turn, where the commit looks for them."""
    cdef Request* requests = turn.requests[type].at + first
    cdef int32_t number = (<Turn>turn.engine.turns[0]).keep(payload) if count else -1
    cdef Py_ssize_t k
    for k in range(count):
        requests[k].payload = number
