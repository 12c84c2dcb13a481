"""The animals and their actions in Cython."""

from swarmcore.model.compiled cimport CompiledActions, CompiledAgent
from swarmcore.model.turn cimport OK, real, whole
from swarmcore.spaces.cell_list cimport Hit

from swarmcore_wolfsheep import animals

cdef double SHEEP_MEAL = animals.SHEEP_MEAL, WOLF_MEAL = animals.WOLF_MEAL
cdef int REGROWTH = animals.REGROWTH


cdef class CompiledGrazing(CompiledCellActions):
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


cdef class CompiledHunting(CompiledCellActions):
    cdef int bind(self) except -1:
        self._energy, self._herd = self.column("energy"), self.kind("herd")

    cdef void hunt(self, int32_t cell) noexcept nogil:
        if self.move_to(cell) != OK:
            return
        cdef Hit there = self.destination()
        cdef const Hit* prey = self.choice(self.agents_at(&there, self._herd))
        if prey != NULL and self.me.claim(prey, True) == OK:
            self.me.gain(self._energy, real(WOLF_MEAL))


cdef class CompiledSheep(CompiledAgent):
    """Grazes a random cell next to its own."""

    Actions = CompiledGrazing

    cdef void update(self, CompiledActions actions) noexcept nogil:
        cdef int32_t cell = (<CompiledGrazing>actions).random_cell()
        if cell >= 0:
            (<CompiledGrazing>actions).graze(cell)


cdef class CompiledWolf(CompiledAgent):
    """Hunts in a random cell next to its own."""

    Actions = CompiledHunting

    cdef void update(self, CompiledActions actions) noexcept nogil:
        cdef int32_t cell = (<CompiledHunting>actions).random_cell()
        if cell >= 0:
            (<CompiledHunting>actions).hunt(cell)
