"""Messages, and the inboxes in which they wait for their reader's next turn."""

cimport cython
from libc.math cimport NAN

from swarmcore.model.engine cimport BATCH, Kind

import copy

from swarmcore.kernel.errors import IllegalActionError


@cython.final
cdef class Message:
    """What one agent sent to another: `sender` is an id, and `body` a copy of what was sent."""

    def __cinit__(self, int64_t sender, body):
        self.sender, self.body = sender, body
        self.value = NAN
        if isinstance(body, float) or (isinstance(body, int) and abs(body) < 2**1023):
            self.value = body

    def __repr__(self):
        return f"Message(sender={self.sender}, body={self.body!r})"


cdef object copied(object body):
    if type(body) is str or type(body) is float or type(body) is int or body is None:
        return body
    try:
        return copy.deepcopy(body)
    except TypeError as error:
        raise IllegalActionError(
            f"a message is copied, and this {type(body).__name__} cannot be; send plain values"
        ) from error


cdef int deliver(Cohort cohort, int32_t row, Message message) except -1:
    """File a message behind all from its own and lower senders."""
    cdef Kind kind
    cohort.open_inbox()
    cdef list inboxes = cohort.inbox.array
    cdef list inbox = inboxes[row]
    if inbox is None:
        for kind in cohort.kinds:
            if kind.form == BATCH and kind.number == <unsigned char>cohort.kind.data[row]:
                return 0
        inboxes[row] = [message]
        return 0
    cdef Py_ssize_t place = len(inbox)
    while place and (<Message>inbox[place - 1]).sender > message.sender:
        place -= 1
    inbox.insert(place, message)


cdef int land(Engine engine) except -1:
    cdef Cohort sender, cohort
    cdef int32_t row
    for sender in engine.cohorts:
        while sender.message_delay and sender.flying and sender.flying[0][0] <= engine.clock.tick:
            _, number, id, message = sender.flying.popleft()
            cohort = engine.cohorts[number]
            row = -1 if cohort.is_stock else cohort.table.row_of(id)
            if row >= 0:
                deliver(cohort, row, <Message?>message)


cdef list letters(Cohort cohort, int32_t row):
    """The inbox, with bodies that its reader may change."""
    cdef Message message
    if cohort.inbox is None:
        return []
    cdef list mine = []
    for message in cohort.inbox.array[row] or ():
        body = copied(message.body)
        mine.append(message if body is message.body else Message(message.sender, body))
    return mine
