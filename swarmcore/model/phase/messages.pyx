"""Messages, and the inboxes in which they wait for their reader's next turn."""

cimport cython
from libc.math cimport NAN

from swarmcore.kernel.random cimport mix
from swarmcore.model.engine cimport BATCH, Kind
from swarmcore.model.phase.requests cimport by_asker, lot, sort_requests
from swarmcore.model.turn cimport Request

import copy
import operator

import numpy as np

from swarmcore.kernel.errors import IllegalActionError

cdef extern from "Python.h":
    bint is_tracked "PyObject_GC_IsTracked" (object)
    void track "PyObject_GC_Track" (PyObject*)
    void untrack "PyObject_GC_UnTrack" (PyObject*)

cdef tuple INTEGERS = (int, np.integer), REALS = (float, np.floating)
cdef object SENDER = operator.attrgetter("sender")
cdef Py_ssize_t FEW = 16  # a new message passes at most so many to reach its place


@cython.final
cdef class Message:
    """What one agent sent to another: `sender` is an id, and `body` a copy of what was sent."""

    def __cinit__(self, int64_t sender, body):
        self.sender, self.body = sender, body
        self.value = NAN
        if is_plain(body):  # it can be in no cycle, and much mail would slow the garbage collector
            untrack(<PyObject*>self)
        if isinstance(body, REALS):
            self.value = body
        elif isinstance(body, INTEGERS):
            number = int(body)
            try:
                self.value = number
                self.whole = number
                self.is_whole = True
            except OverflowError:
                pass

    def __repr__(self):
        return f"Message(sender={self.sender}, body={self.body!r})"


cdef inline bint is_plain(object body) noexcept:
    return type(body) is str or type(body) is float or type(body) is int or body is None


cdef object copied(object body):
    if is_plain(body):
        return body
    try:
        return copy.deepcopy(body)
    except TypeError as error:
        raise IllegalActionError(
            f"a message is copied, and this {type(body).__name__} cannot be; send plain values"
        ) from error


cdef int deliver(PopulationData population, int32_t row, Message message) except -1:
    """Put a message in its place in an inbox or, if that is far, leave the sorting for later."""
    cdef Kind kind
    population.open_inbox()
    cdef list inboxes = population.inbox.array
    cdef list inbox = inboxes[row]
    if inbox is None:
        for kind in population.kinds:
            if kind.form == BATCH and kind.number == <unsigned char>population.kind.data[row]:
                return 0
        inbox = inboxes[row] = [message]
        population.unsorted.data[row] = False
        if not is_tracked(message):
            untrack(<PyObject*>inbox)
        return 0
    if is_tracked(message) and not is_tracked(inbox):
        track(<PyObject*>inbox)
    cdef Py_ssize_t place = len(inbox)
    while place and not population.unsorted.data[row] and (
        (<Message>inbox[place - 1]).sender > message.sender
    ):
        place -= 1
        if len(inbox) - place > FEW:
            place, population.unsorted.data[row] = len(inbox), True
    inbox.insert(place, message)


def by_sender(inbox):
    """The messages of an entry in the column of inboxes, in the order in which they are read."""
    return sorted(inbox or (), key=SENDER)


cdef PyObject* sorted_inbox(PopulationData population, int32_t row) noexcept nogil:
    if population.inbox is None:
        return <PyObject*>None
    cdef PyObject* inbox = (<PyObject**>population.inbox.values.data)[row]
    if population.unsorted.data[row] and inbox != <PyObject*>None:
        with gil:
            (<list>inbox).sort(key=SENDER)
        population.unsorted.data[row] = False
    return inbox


cdef int deliver_due(Engine engine) except -1:
    cdef PopulationData sender, population
    cdef int32_t row
    cdef int64_t now = engine.clock.tick
    for sender in engine.populations if engine.delays_messages else ():
        while sender.message_delay and sender.in_flight and sender.in_flight[0][0] <= now:
            _, number, id, message = sender.in_flight.popleft()
            population = engine.populations[number]
            row = -1 if population.is_stock else population.table.row_of(id)
            if row >= 0:
                deliver(population, row, <Message?>message)


cdef list inbox_of(PopulationData population, int32_t row):
    """The inbox, with bodies that its reader may change."""
    cdef Message message
    cdef list mine = []
    for message in <object>sorted_inbox(population, row) or ():
        body = copied(message.body)
        mine.append(message if body is message.body else Message(message.sender, body))
    return mine


cdef int apply_messages(Turn turn, Requests* requests) except -1:
    cdef PopulationData population
    cdef Message message
    cdef int64_t id
    cdef Request* request
    cdef double loss = turn.population.message_loss
    cdef Py_ssize_t k
    sort_requests(requests, by_asker)
    for k in range(requests.count):
        request = &requests.at[k]
        population = <PopulationData>turn.engine.data_at[request.source]
        id = population.table.ids[request.target]
        if mix(lot(turn, id, request), request.number) >> 11 < loss * 2.0**53:
            continue
        if request.payload >= 0:
            message = <Message?>turn.payloads[request.payload]
        elif request.flag:
            message = Message(request.id, request.amount.whole)
        else:
            message = Message(request.id, request.amount.real)
        if turn.population.message_delay:
            due = <object>turn.engine.clock.tick + turn.population.message_delay
            turn.population.in_flight.append((due, population.number, id, message))
        else:
            deliver(population, request.target, message)
