from swarmcore.model.compiled cimport CompiledActions, CompiledAgent
from swarmcore_flock.compiled cimport CompiledBirdActions


cdef class Swift(CompiledAgent):
    """Flies east, whatever the others do."""

    Actions = CompiledBirdActions

    cdef void update(self, CompiledActions actions) noexcept nogil:
        (<CompiledBirdActions>actions).fly(1, 0)
