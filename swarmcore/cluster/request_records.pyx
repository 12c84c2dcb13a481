"""A turn's requests as NumPy records, so that they can be sent to other ranks and taken in."""

from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy

from swarmcore.kernel.buffer cimport reserve
cimport swarmcore.model.turn as turns
from swarmcore.model.engine cimport Engine
from swarmcore.model.table cimport Column, address
from swarmcore.model.turn cimport Effect, Request, Requests, Turn

import numpy as np

ENTER, ADD, CLAIM = turns.ENTER, turns.ADD, turns.CLAIM
ASSIGN, SEND, SPAWN = turns.ASSIGN, turns.SEND, turns.SPAWN

# The structs of turn.pxd, with columns as their addresses.
REQUEST = np.dtype([
    ("id", "i8"), ("row", "i4"), ("number", "i4"), ("source", "i4"), ("target", "i4"),
    ("effects", "i4"), ("n_effects", "i4"), ("payload", "i4"), ("peer", "i4"), ("ok", "u1"),
    ("flag", "u1"), ("layer", "i2"), ("inward", "u1"), ("exclusive", "u1"), ("continues", "u1"),
    ("status", "u1"), ("column", np.uintp), ("amount", "i8"),
], align=True)
EFFECT = np.dtype([("mine", np.uintp), ("theirs", np.uintp), ("amount", "i8")], align=True)
if (REQUEST.itemsize, EFFECT.itemsize) != (sizeof(Request), sizeof(Effect)):
    raise ImportError("the records of request_records.pyx differ from the structs of turn.pxd")


cdef object records(void* first, Py_ssize_t count, dtype):
    if count == 0:
        return np.empty(0, dtype)
    memory = PyMemoryView_FromMemory(<char*>first, count * dtype.itemsize, PyBUF_WRITE)
    return np.frombuffer(memory, dtype)


cdef int append(void** items, Py_ssize_t* room, Py_ssize_t count, object more) except -1:
    cdef size_t size = more.dtype.itemsize
    data = np.ascontiguousarray(more).view(np.uint8)
    if count + len(more) >= INT32_MAX or not reserve(items, room, count + len(more), size):
        raise MemoryError
    if len(more):
        memcpy(<char*>items[0] + count * size, address(data), len(data))


def counts_of(Turn turn not None):
    return [turn.requests[type].count for type in range(<int>turns.REQUEST_TYPES)]


def requests_of(Turn turn not None, unsigned type):
    """A view, which must not be kept beyond `set_requests` or the commit."""
    if type >= <unsigned>turns.REQUEST_TYPES:
        raise IndexError(type)
    return records(turn.requests[type].at, turn.requests[type].count, REQUEST)


def set_requests(Turn turn not None, unsigned type, Py_ssize_t kept, more):
    """Keep the first `kept` requests of a type, and append `more`."""
    if not 0 <= kept <= len(requests_of(turn, type)):
        raise IndexError(kept)
    cdef Requests* requests = &turn.requests[type]
    append(<void**>&requests.at, &requests.room, kept, more.astype(REQUEST, copy=False))
    requests.count = kept + len(more)


def effects_of(Turn turn not None):
    """A view, which must not be kept beyond `add_effects` or the commit."""
    return records(turn.effects, turn.n_effects, EFFECT)


def add_effects(Turn turn not None, effects):
    """Append effects, and return the index of the first."""
    append(<void**>&turn.effects, &turn.effects_room, turn.n_effects, effects.astype(EFFECT))
    turn.n_effects += len(effects)
    return turn.n_effects - len(effects)


def payloads_of(Turn turn not None):
    return turn.payloads


def population_of(Turn turn not None):
    return turn.population


def address_of(Column column not None):
    return <size_t>&column.values


def acting_id(Engine engine not None):
    """The id of the Python agent whose turn it is."""
    return (<Turn>engine.turns[0]).id


def take_unservable(Engine engine not None):
    """What an agent did that needed agents beyond its ghosts, or None. It is then forgotten."""
    what = None if engine.unservable == NULL else engine.unservable.decode()
    engine.unservable = NULL
    return what
