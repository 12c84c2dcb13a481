"""Links and messages, as a Python agent uses them."""

from libc.math cimport NAN
from libc.stdint cimport int32_t

from swarmcore.model.agents.handle cimport turn_of
from swarmcore.model.agents.neighbors cimport Neighbor, neighbors_in
from swarmcore.model.phase.messages cimport Message, copied, inbox_of
from swarmcore.model.turn cimport EVERYBODY, Near, Status, Turn

import numbers

from swarmcore.kernel.errors import IllegalActionError


cdef object linked(LinkSenses handle, bint inward, object layer, object kind):
    cdef Turn turn = turn_of(handle)
    cdef Near near
    turn.enforce(turn.linked(
        inward, turn.engine.links.layer(layer), None if kind is None else turn.engine.filter(kind),
        &near,
    ))
    return neighbors_in(turn, near)


cdef class LinkSenses(BasicSenses):
    def out_neighbors(self, layer=None, kind=None):
        """Those that this agent links to, on one layer or on any: each once, by id."""
        return linked(self, False, layer, kind)

    def in_neighbors(self, layer=None, kind=None):
        """Those that link to this agent."""
        return linked(self, True, layer, kind)

    def send(self, body, to=None, layer=None):
        """Send a copy of `body` to all whom a message reaches, or to one of them.

        It reaches those within the message range and those that this agent links to; with a
        `layer`, only those that it links to there.
        """
        if isinstance(to, Neighbor):
            to = to.id
        elif to is not None and not (
            (type(to) is int or isinstance(to, numbers.Integral)) and 0 <= to < 2**63
        ):
            raise IllegalActionError(f"cannot send to {to!r}; give a neighbour or an id")
        body = copied(body)
        cdef Turn turn = turn_of(self)
        cdef int number = turn.engine.links.layer(layer)
        cdef int32_t payload = turn.keep(Message(turn.id, body))
        cdef Py_ssize_t before = turn.pending
        cdef Status status = turn.send(EVERYBODY if to is None else to, number, NAN, payload)
        if turn.pending == before:  # nobody receives it, so no commit would free the payload
            turn.payloads.pop()
        turn.enforce(status)

    def messages(self):
        """What has arrived since this agent's last turn, by sender and then in the order sent."""
        cdef Turn turn = turn_of(self)
        return inbox_of(turn.population, turn.row)
