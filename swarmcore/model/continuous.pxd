cimport cython
from libc.stdint cimport int32_t

from swarmcore.model.compiled cimport CompiledLinkActions
from swarmcore.model.engine cimport Filter
from swarmcore.model.habitat cimport Habitat, Limit
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near, Status, Turn
from swarmcore.spaces.cell_list cimport CellList
from swarmcore.spaces.continuous cimport ContinuousSpace


@cython.final
cdef class ContinuousHabitat(Habitat):
    cdef ContinuousSpace area
    cdef Values* axis[3]        # x, y and, in 3-D, z
    cdef Limit max_speed
    cdef bint line_of_sight     # walls hide neighbours
    cdef CellList cells         # of the published positions
    cdef bint indexed           # `cells` is up to date
    cdef bint is_scattered      # when it was last built
    cdef double reach           # the radius that `cells` is built for
    cdef double longest_sight   # as a phase last measured it; negative before the first
    cdef int32_t unmeasured     # phases since
    cdef double latest_sight    # the same, or as of a query since
    cdef Py_ssize_t unread      # single changes to `cells` since it was last read

    cdef inline void published(self, int32_t row, double* point) noexcept nogil
    cdef bint keeps_index(self) noexcept


# What an agent in continuous space can do, in every form. Points are three doubles.
cdef double max_move(Turn turn) noexcept nogil
cdef Status check_move(Turn turn, const double* step) noexcept nogil
cdef Status move(Turn turn, const double* step, bint* free) noexcept nogil
# For a world that knows that no wall is within `clearance`, which spares a search for one.
cdef Status move_within(Turn turn, const double* step, double clearance, double* end) noexcept nogil
cdef void position(Turn turn, double* point) noexcept nogil
cdef Status sense_wall(Turn turn, double* offset, bint* found) noexcept nogil
cdef Status sense_ray(Turn turn, const double* direction, double* distance) noexcept nogil
cdef Status sense_clear(Turn turn, const double* offset, bint* clear) noexcept nogil


cdef class CompiledContinuousActions(CompiledLinkActions):
    @cython.final
    cdef void position(self, double* point) noexcept nogil
    @cython.final
    cdef double sight(self) noexcept nogil
    @cython.final
    cdef double max_move(self) noexcept nogil  # how far it may still move in this turn
    @cython.final
    cdef Status move(self, double dx, double dy, double dz=*) noexcept nogil
    @cython.final
    cdef Near neighbors(self) noexcept nogil
    # `kind` comes from kind(), or is None.
    @cython.final
    cdef Near look(self, Filter kind, double radius) noexcept nogil
    @cython.final
    cdef bint nearest_wall(self, double* offset) noexcept nogil  # False if none is in sight
    @cython.final
    cdef double wall_distance(self, const double* direction) noexcept nogil  # at most the sight
    @cython.final
    cdef bint can_see(self, const double* offset) noexcept nogil
