"""The resident and its actions in Cython."""

from swarmcore.model.compiled cimport CompiledActions, CompiledAgent


cdef class CompiledHousing(CompiledCellActions):
    cdef int bind(self) except -1:
        self._blue = self.column("blue")
        self.wanted = min(self.me.engine.world.params.wanted, 2**40)

    cdef bint is_blue(self) noexcept nogil:
        return self.me.get_int(self._blue)


cdef class CompiledResident(CompiledAgent):
    """Moves to any empty cell if too few of its own group live near."""

    Actions = CompiledHousing
    cdef int blue

    cdef int bind(self, CompiledActions actions) except -1:
        self.blue = actions.visible("blue")

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.settle(<CompiledHousing>actions)

    cdef inline void settle(self, CompiledHousing actions) noexcept nogil:
        cdef int home
        if actions.count_equal(None, self.blue, actions.is_blue()) < actions.wanted:
            home = actions.random_cell(empty=True)
            if home >= 0:
                actions.move_to(home)
