cimport cython

from swarmcore.model.compiled cimport CompiledLinkActions
from swarmcore.model.engine cimport Filter
from swarmcore.model.turn cimport Near, Status, Turn
from swarmcore.spaces.cell_list cimport Hit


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
    # For `count` directions of three doubles each: the distance to the first wall or body.
    @cython.final
    cdef Status rays(self, const double* directions, Py_ssize_t count,
                     double* distances) noexcept nogil
    @cython.final
    cdef bint carrying(self, Hit* thing) noexcept nogil  # a world's actions use carrying.pxd
