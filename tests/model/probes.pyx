# cython: language_level=3
"""Compiled agents that do what the Python and batch agents of test_forms.py do."""

from libc.stdint cimport int64_t

from swarmcore.kernel.random cimport next_chance, next_direction, next_unit
from swarmcore.model.compiled cimport CompiledActions, CompiledAgent
from swarmcore.model.continuous cimport CompiledContinuousActions
from swarmcore.model.engine cimport WON
from swarmcore.model.sensing cimport ABOVE
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near, real, whole
from swarmcore.spaces.cell_list cimport Hit

import swarmcore as sc


cdef class Jungle(CompiledContinuousActions):
    cdef Values* energy
    cdef Values* goods
    cdef Values* noise

    cdef int bind(self) except -1:
        self.energy, self.goods = self.column("energy"), self.column("goods")
        self.noise = self.column("noise")


class Wins(sc.State):
    wins: int = 0


cdef class Beast(CompiledAgent):
    Actions = Jungle
    Memory = Wins
    cdef int goods
    cdef Values* wins

    cdef int bind(self, CompiledActions actions) except -1:
        self.goods, self.wins = actions.visible("goods"), actions.memory("wins")

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.live(<Jungle>actions)

    cdef void live(self, Jungle actions) noexcept nogil:
        cdef double way[2]
        next_direction(actions.random(), 2, way)
        cdef double noise = next_unit(actions.random())
        cdef bint hunts = next_chance(actions.random(), 0.1)
        cdef bint breeds = next_chance(actions.random(), 0.08)
        actions.remember(self.wins, actions.recall(self.wins) + (actions.outcome() == WON))
        actions.move(way[0], way[1])
        actions.me.set(actions.energy, actions.recall(self.wins))
        cdef Near rich = actions.where(actions.neighbors(), self.goods, ABOVE, 0)
        cdef const Hit* other = actions.nearest(rich)
        if other != NULL:
            actions.me.add(other, actions.noise, real(noise))
            actions.me.claim(other, hunts)
            if hunts:
                actions.me.gain(actions.goods, whole(2))
            else:
                actions.me.take(actions.goods, actions.goods, whole(1))
        if breeds:
            actions.me.spawn(True)
            actions.me.endow(actions.goods, whole(3))
        if noise < 0.01:
            actions.me.remove()


cdef class Speeder(CompiledAgent):
    """From id 5 up, it goes too fast and does not look at the status."""

    Actions = CompiledContinuousActions

    cdef void update(self, CompiledActions actions) noexcept nogil:
        (<CompiledContinuousActions>actions).move(0.6, 0)
        if actions.id() >= 5:
            (<CompiledContinuousActions>actions).move(0.6, 0)


cdef class SorrySpeeder(Speeder):
    cdef void update(self, CompiledActions actions) noexcept nogil:
        Speeder.update(self, actions)
        actions.catch()


cdef class Peeker(CompiledAgent):
    Actions = CompiledContinuousActions

    cdef void update(self, CompiledActions actions) noexcept nogil:
        (<CompiledContinuousActions>actions).look(None, 100)


cdef class Echo(CompiledAgent):
    """Answers each number with the next, and sleeps for a while if it may."""

    Actions = CompiledContinuousActions

    cdef void update(self, CompiledActions actions) noexcept nogil:
        cdef Py_ssize_t k
        cdef int64_t sender
        cdef double value
        for k in range(actions.message_count()):
            value = actions.message(k, &sender)
            (<CompiledContinuousActions>actions).send(value + 1, sender)


cdef class Napper(CompiledAgent):
    cdef void update(self, CompiledActions actions) noexcept nogil:
        actions.sleep(1 + actions.id())
