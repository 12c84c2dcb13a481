"""The scratch space of a worker that runs kernels, and the calls that a kernel leaves for later.

A kernel cannot call `world.log(...)` itself: it may have no GIL, and its turn may yet be undone. It
writes notes in postfix order, from which the call is made once the turn stands.
"""

cimport cython
from libc.stdlib cimport free, malloc

from swarmcore.model.turn cimport Request, whole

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
cdef class Frame:
    def __cinit__(self, Turn turn not None):
        self.turn, self.made, self.changes = turn, [], []

    def __dealloc__(self):
        free(self.arena)
        free(self.notes)
        free(self.noted)
        free(self.left)

    cdef void* allocate(self, Py_ssize_t size) noexcept nogil:
        if <size_t>size > <size_t>(self.arena_room - self.arena_used):
            self.outgrown = self.arena_room < LARGEST_ARENA
            self.arena_used = -1  # tells grow() that it is the arena which is too small
            return NULL
        self.arena_used += size
        return self.arena + self.arena_used - size

    cdef bint grow(self) noexcept nogil:
        cdef Py_ssize_t room = max(4 * self.arena_room, <Py_ssize_t>FIRST_ARENA)
        self.outgrown = False
        if self.arena_used >= 0:
            return True
        free(self.arena)
        self.arena = <char*>malloc(room)
        self.arena_room = 0 if self.arena == NULL else room
        return self.arena != NULL

    cdef list evaluate(self, Py_ssize_t begin, Py_ssize_t end):
        cdef list stack = [], items
        cdef Note note
        cdef Py_ssize_t k
        for k in range(begin, end):
            note = self.notes[k]
            if note.code == FLOAT:
                stack.append(whole(note.word).real)
            elif note.code == INT:
                stack.append(note.word)
            elif note.code == BOOL:
                stack.append(note.word != 0)
            elif note.code == OBJECT:
                stack.append(<object><PyObject*>note.word)
            elif note.code == APPLY:
                keywords = stack.pop() if note.word else None
                arguments, function = stack.pop(), stack.pop()
                stack.append(function(*arguments, **keywords) if keywords else function(*arguments))
            elif note.code == ATTACH:
                count, first = stack.pop(), stack.pop()
                attach(self.turn, note.word, first, count, stack.pop())
            else:
                items = stack[len(stack) - note.word:]
                del stack[len(stack) - note.word:]
                if note.code == DICT:
                    stack.append(dict(zip(items[::2], items[1::2])))
                else:
                    stack.append(tuple(items) if note.code == TUPLE else items)
        return stack

    cdef int undo_changes(self) except -1:
        for function, *arguments in reversed(self.changes):
            function(*arguments)
        self.keep_changes()

    cdef int keep_changes(self) except -1:
        self.touched = False
        del self.changes[:]
        del self.made[:]


cdef int attach(Turn turn, int type, Py_ssize_t first, Py_ssize_t count, payload) except -1:
    """Only the first worker's turn keeps payloads."""
    cdef Request* requests = turn.requests[type].at + first
    cdef int32_t number = (<Turn>turn.engine.turns[0]).keep(payload) if count else -1
    cdef Py_ssize_t k
    for k in range(count):
        requests[k].payload = number
