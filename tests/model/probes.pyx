# cython: language_level=3
"""Compiled agents that do what the Python and batch agents of the tests beside it do."""

from libc.math cimport pow
from libc.stdint cimport int32_t, int64_t

from swarmcore.kernel.random cimport next_chance, next_direction, next_unit
from swarmcore.model.cells cimport CompiledCellActions
from swarmcore.model.compiled cimport CompiledActions, CompiledAgent, CompiledLinkActions
from swarmcore.model.continuous cimport CompiledContinuousActions
from swarmcore.model.engine cimport WON, Filter
from swarmcore.model.phase.reductions cimport ABOVE, EQUAL
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport OK, Near, real, whole
from swarmcore.spaces.cell_list cimport Hit

import swarmcore as sc
from swarmcore_wolfsheep import animals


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
        for k in range((<CompiledLinkActions>actions).message_count()):
            value = (<CompiledLinkActions>actions).message(k, &sender)
            (<CompiledContinuousActions>actions).send(value + 1, sender)


cdef class Napper(CompiledAgent):
    cdef void update(self, CompiledActions actions) noexcept nogil:
        actions.sleep(1 + actions.id())


cdef class Heath(CompiledCellActions):
    cdef Values* food
    cdef Values* ground_food
    cdef Values* scent
    cdef Values* tally
    cdef Values* colour
    cdef Values* age

    cdef int bind(self) except -1:
        self.food, self.tally = self.column("food"), self.column("tally")
        self.colour, self.age = self.column("colour"), self.column("age")
        self.ground_food, self.scent = self.field("food"), self.field("scent")

    cdef void before_turn(self) noexcept nogil:
        self.me.set_int(self.age, self.me.get_int(self.age) + 1)


cdef class Rover(CompiledAgent):
    Actions = Heath
    cdef int colour, scent

    cdef int bind(self, CompiledActions actions) except -1:
        self.colour, self.scent = actions.visible("colour"), actions.visible("scent")

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.live(<Heath>actions)

    cdef void live(self, Heath actions) noexcept nogil:
        cdef double luck = next_unit(actions.random())
        cdef double tally = actions.count_equal(None, self.colour, 1)
        tally += actions.sum(actions.perceived_cells(), self.scent)
        actions.me.set(actions.tally, tally + 100 * (actions.outcome() == WON))
        cdef int cell = actions.random_cell(actions.now() % 2 == 0)
        if cell >= 0:
            actions.move_to(cell)
        cdef Hit here = actions.location()
        actions.me.add(&here, actions.scent, real(luck))
        actions.me.claim(&here, False)
        actions.me.take(actions.food, actions.ground_food, whole(1))
        if luck > 0.85:
            actions.me.spawn(False)
            actions.me.endow(actions.colour, whole(1))
        if luck < 0.1:
            actions.me.remove()


cdef class Census(CompiledCellActions):
    cdef Values* quick
    cdef Values* listed

    cdef int bind(self) except -1:
        self.quick, self.listed = self.column("quick"), self.column("listed")


cdef class Counter(CompiledAgent):
    """Counts in both ways what its world's `question` asks for, and moves."""

    Actions = Census
    cdef Filter kind
    cdef int column
    cdef double value

    cdef int bind(self, CompiledActions actions) except -1:
        kind, column, self.value = actions.me.engine.world.question
        self.kind = None if kind is None else actions.kind(kind)
        self.column = actions.visible(column)

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.count(<Census>actions)

    cdef void count(self, Census actions) noexcept nogil:
        actions.me.set_int(actions.quick, actions.count_equal(self.kind, self.column, self.value))
        cdef Near near = actions.perceptions(self.kind)
        near = actions.where(near, self.column, EQUAL, self.value)
        actions.me.set_int(actions.listed, near.count)
        actions.move_to(actions.random_cell())


cdef class Weighing(CompiledCellActions):
    cdef Values* cells
    cdef Values* others

    cdef int bind(self) except -1:
        self.cells, self.others = self.column("cells"), self.column("others")


cdef class Weigher(CompiledAgent):
    """Weighs the edges to a cell and a neighbour: the last of each."""

    Actions = Weighing

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.weigh(<Weighing>actions)

    cdef void weigh(self, Weighing actions) noexcept nogil:
        cdef Near near = actions.perceived_cells()
        if near.count:
            actions.me.set(actions.cells, actions.edge_weight(actions.hit(near, near.count - 1)))
        near = actions.perceptions(None)
        if near.count:
            actions.me.set(actions.others, actions.edge_weight(actions.hit(near, near.count - 1)))


cdef class Leaper(CompiledAgent):
    """Moves two ids on, and does not look at the status."""

    Actions = CompiledCellActions

    cdef void update(self, CompiledActions actions) noexcept nogil:
        (<CompiledCellActions>actions).move_to((<CompiledCellActions>actions).location_id() + 2)


cdef class Gossiping(CompiledLinkActions):
    cdef Values* heard

    cdef int bind(self) except -1:
        self.heard = self.column("heard")


cdef class Gossip(CompiledAgent):
    Actions = Gossiping
    cdef int friends, any_layer, weight

    cdef int bind(self, CompiledActions actions) except -1:
        self.friends = (<Gossiping>actions).layer("friends")
        self.any_layer = (<Gossiping>actions).layer(None)
        self.weight = actions.visible("link_weight")

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.talk(<Gossiping>actions)

    cdef void talk(self, Gossiping actions) noexcept nogil:
        cdef Py_ssize_t k
        cdef int64_t sender
        cdef double luck = next_unit(actions.random())
        cdef double heard = actions.sum(actions.in_neighbors(self.any_layer, None), self.weight)
        for k in range(actions.message_count()):
            heard = heard / 2 + actions.message(k, &sender)
        actions.me.set(actions.heard, heard)
        actions.send(luck, -1, self.friends)
        cdef const Hit* other = actions.choice(actions.in_neighbors(self.any_layer, None))
        if other != NULL and luck < 0.7:
            actions.me.link(other, self.friends, luck, False)
        elif other != NULL:
            actions.me.unlink(other, self.friends, True)
        if luck < 0.03:
            actions.me.remove()


# The agents of schelling, wolfsheep and virus, for test_cell_twins.py.

cdef double SHEEP_MEAL = animals.SHEEP_MEAL, WOLF_MEAL = animals.WOLF_MEAL
cdef int REGROWTH = animals.REGROWTH


cdef class Housing(CompiledCellActions):
    cdef Values* _blue
    cdef Py_ssize_t wanted

    cdef int bind(self) except -1:
        self._blue = self.column("blue")
        self.wanted = min(self.me.engine.world.params.wanted, 2**40)

    cdef bint is_blue(self) noexcept nogil:
        return self.me.get_int(self._blue)


cdef class Resident(CompiledAgent):
    """Moves to any empty cell if too few of its own group live near."""

    Actions = Housing
    cdef int blue

    cdef int bind(self, CompiledActions actions) except -1:
        self.blue = actions.visible("blue")

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.settle(<Housing>actions)

    cdef inline void settle(self, Housing actions) noexcept nogil:
        cdef int home
        if actions.count_equal(None, self.blue, actions.is_blue()) < actions.wanted:
            home = actions.random_cell(empty=True)
            if home >= 0:
                actions.move_to(home)


cdef class Grazing(CompiledCellActions):
    cdef Values* _energy
    cdef Values* _grass
    cdef Values* _timer
    cdef int _seen_grass

    cdef int bind(self) except -1:
        self._energy, self._seen_grass = self.column("energy"), self.visible("grass")
        self._grass, self._timer = self.field("grass"), self.field("timer")

    cdef void graze(self, int32_t cell) noexcept nogil:
        if self.move_to(cell) != OK:
            return
        cdef Hit there = self.destination()
        if self.value(&there, self._seen_grass) and self.me.claim(&there, False) == OK:
            self.me.take(NULL, self._grass, whole(1))
            self.me.take(NULL, self._timer, whole(-REGROWTH))
            self.me.gain(self._energy, real(SHEEP_MEAL))


cdef class Hunting(CompiledCellActions):
    cdef Values* _energy
    cdef Filter _herd

    cdef int bind(self) except -1:
        self._energy, self._herd = self.column("energy"), self.kind("herd")

    cdef void hunt(self, int32_t cell) noexcept nogil:
        if self.move_to(cell) != OK:
            return
        cdef Hit there = self.destination()
        cdef const Hit* prey = self.choice(self.agents_at(&there, self._herd))
        if prey != NULL and self.me.claim(prey, True) == OK:
            self.me.gain(self._energy, real(WOLF_MEAL))


cdef class Sheep(CompiledAgent):
    """Grazes a random cell next to its own."""

    Actions = Grazing

    cdef void update(self, CompiledActions actions) noexcept nogil:
        cdef int32_t cell = (<Grazing>actions).random_cell()
        if cell >= 0:
            (<Grazing>actions).graze(cell)


cdef class Wolf(CompiledAgent):
    """Hunts in a random cell next to its own."""

    Actions = Hunting

    cdef void update(self, CompiledActions actions) noexcept nogil:
        cdef int32_t cell = (<Hunting>actions).random_cell()
        if cell >= 0:
            (<Hunting>actions).hunt(cell)


cdef class Living(CompiledCellActions):
    cdef Values* _infected
    cdef Values* _recovered
    cdef int _seen_infected, _infections
    cdef double _infection, _recovery, _mortality

    cdef int bind(self) except -1:
        params = self.me.engine.world.params
        self._infection, self._recovery = params.infection, params.recovery
        self._mortality = params.mortality
        self._infected, self._recovered = self.column("infected"), self.column("recovered")
        self._seen_infected, self._infections = self.visible("infected"), self.layer("infections")

    cdef void before_turn(self) noexcept nogil:
        cdef Py_ssize_t count
        cdef Near ill
        if self.me.get_int(self._infected):
            if next_chance(self.random(), self._recovery):
                self.me.set_int(self._infected, False)
                self.me.set_int(self._recovered, True)
            elif next_chance(self.random(), self._mortality):
                self.me.remove()
        elif not self.me.get_int(self._recovered):
            count = self.count_equal(None, self._seen_infected, True)
            if count and next_chance(self.random(), 1 - pow(1 - self._infection, count)):
                self.me.set_int(self._infected, True)
                ill = self.where(self.perceptions(None), self._seen_infected, EQUAL, True)
                self.me.link(self.choice(ill), self._infections, 1, inward=True)


cdef class Host(CompiledAgent):
    """Moves to a random cell of its mobility field."""

    Actions = Living

    cdef void update(self, CompiledActions actions) noexcept nogil:
        (<Living>actions).move_to((<Living>actions).random_cell())


class Books(sc.State):
    coins: int = sc.visible(0)
    total: int = 0
    least: int = 0
    most: int = 0
    alike: int = 0
    read: int = 0
    heard: int = 0
    mean: float = 0.0
    rough: float = 0.0


cdef class Audit(CompiledCellActions):
    cdef Values* own[9]  # the columns of Books

    cdef int bind(self) except -1:
        for k, name in enumerate("coins total least most alike read heard mean rough".split()):
            self.own[k] = self.column(name)


cdef class Auditor(CompiledAgent):
    """Reduces its world's `column` exactly, and tells the others its coins."""

    Actions = Audit
    cdef int column

    cdef int bind(self, CompiledActions actions) except -1:
        self.column = actions.visible(actions.me.engine.world.column)

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.audit(<Audit>actions)

    cdef void audit(self, Audit actions) noexcept nogil:
        cdef Near near = actions.perceptions(None)
        cdef int64_t coins = actions.recall_int(actions.own[0]), read = 0, heard = 0
        cdef Py_ssize_t k
        for k in range(near.count):
            read += actions.value_int(actions.hit(near, k), self.column)
        for k in range(actions.message_count()):
            heard += actions.message_int(k, NULL)
        actions.remember_int(actions.own[1], actions.sum_int(near, self.column))
        actions.remember_int(actions.own[2], actions.min_int(near, self.column))
        actions.remember_int(actions.own[3], actions.max_int(near, self.column))
        actions.remember_int(actions.own[4], actions.count_equal_int(None, self.column, coins))
        actions.remember_int(actions.own[5], read)
        actions.remember_int(actions.own[6], heard)
        actions.remember(actions.own[7], actions.mean(near, self.column))
        actions.remember(actions.own[8], actions.sum(near, self.column))
        actions.send_int(coins)
