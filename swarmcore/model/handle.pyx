"""The objects that a Python agent holds during its turn, and that are void after it.

Making them anew for each turn would cost as much as a small agent's whole update, so the last
turn's are reused, unless somebody kept one: that one stays void.
"""

cimport cython

from swarmcore.kernel.random cimport Samplers, Stream
from swarmcore.model.engine cimport NO_CLAIM, WON

import functools

from swarmcore.kernel.errors import IllegalActionError


cdef int expired() except -1:
    raise IllegalActionError(
        "actions, neighbours and `me` work only during the turn that they were given for; "
        "keep ids or plain values instead"
    )


@cython.freelist(16)
cdef class Handle:
    def __reduce_ex__(self, protocol):
        raise TypeError(f"a {type(self).__name__} lasts for one turn, and cannot be copied")


@cython.final
cdef class TurnRandom(Samplers):
    """An agent's own random numbers, keyed by its id and its count of turns."""

    cdef Turn turn
    cdef uint64_t serial

    cdef Stream* stream_now(self) except NULL:
        if self.turn is None or self.turn.serial != self.serial:
            expired()
        return &self.turn.stream


cdef class Basics(Handle):
    @property
    def id(self):
        """This agent's id."""
        return turn_of(self).id

    @property
    def now(self):
        """The simulation's time."""
        return turn_of(self).engine.now

    @property
    def phase(self):
        """The name of the running phase."""
        return turn_of(self).engine.phase

    @property
    def outcome(self):
        """Whether the claim of its previous turn (a take or a kill) won; None if it made none."""
        cdef Turn turn = turn_of(self)
        return None if turn.outcome == NO_CLAIM else turn.outcome == WON

    @property
    def random(self):
        """This agent's random numbers."""
        cdef Turn turn = turn_of(self)
        cdef Kind kind = kind_of(turn)
        if not is_unshared(<PyObject*>kind.spare_random) and (
            kind.spare_random is None or (<TurnRandom>kind.spare_random).serial != turn.serial
        ):
            kind.spare_random = TurnRandom.__new__(TurnRandom)
        cdef TurnRandom random = <TurnRandom>kind.spare_random
        random.turn, random.serial, random.dims = turn, turn.serial, turn.cohort.habitat.dims
        return random

    def sleep(self, double delay):
        """Ask for the next turn after `delay`. A self-timed agent that does not, sleeps on."""
        cdef Turn turn = turn_of(self)
        turn.enforce(turn.sleep(delay))


cdef object me_of(Handle actions):
    cdef Turn turn = turn_of(actions)
    if turn.batch_me is not None:
        return turn.batch_me
    cdef Kind kind = kind_of(turn)
    if kind.spare_me is not None and (<Handle>kind.spare_me).serial == turn.serial:
        return kind.spare_me
    if not is_unshared(<PyObject*>kind.spare_me):
        kind.spare_me = <Handle?>turn.cohort.me_class()
    return issue(kind.spare_me, turn)


def action(method):
    """Make a method of an Actions class something that agents can do.

    The method takes `me` after `self`: the agent's row, its exact senses, its requests and the
    world. The agent calls it without.
    """
    cdef set owners = set()

    def perform(Handle actions not None, /, *args, **options):
        if type(actions) not in owners:
            raise IllegalActionError("an action must be a method of the Actions on offer")
        return method(actions, me_of(actions), *args, **options)

    functools.update_wrapper(perform, method)
    del perform.__wrapped__  # or help() would show `me`, which the agent does not pass
    perform.__rule__ = method
    perform.__adopt__ = owners.add  # called by each Actions class that has it as a method
    return perform
