"""The disease and the host in Cython."""

from libc.math cimport pow

from swarmcore.kernel.random cimport next_chance
from swarmcore.model.compiled cimport CompiledActions, CompiledAgent
from swarmcore.model.sensing cimport EQUAL
from swarmcore.model.turn cimport Near


cdef class CompiledLiving(CompiledCellActions):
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


cdef class CompiledHost(CompiledAgent):
    """Moves to a random cell of its mobility field."""

    Actions = CompiledLiving

    cdef void update(self, CompiledActions actions) noexcept nogil:
        (<CompiledLiving>actions).move_to((<CompiledLiving>actions).random_cell())
