# Shipped, so that other packages can write compiled movement models.
cimport cython
from libc.stdint cimport int64_t

from swarmcore.model.compiled cimport CompiledActions
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near, Status, Turn
from swarmcore.spaces.cell_list cimport Hit
from swarmcore.spaces.routes cimport Steer
from swarmcore_crowd.wall_grid cimport Floor, Wall
from swarmcore_crowd.zones cimport Zones


# The columns of a Person.
ctypedef struct Columns:
    Values* x
    Values* y
    Values* radius
    Values* desired_speed
    Values* top_speed
    Values* time_gap
    Values* pace
    Values* start
    Values* goal
    Values* stays
    Values* vx
    Values* vy
    Values* heading_x
    Values* heading_y
    Values* wish_x
    Values* wish_y
    Values* remaining
    Values* aim_x
    Values* aim_y
    Values* beyond
    Values* aimed_for
    Values* aimed_at
    Values* signal
    Values* crossed
    Values* crossing


# The rules of one crowd, which every form of agent goes through.
@cython.final
cdef class Rules:
    cdef readonly Floor floor
    cdef list routes               # by a person's `goal`
    cdef const double[:, ::1] lines  # that count people: (ax, ay, bx, by)
    cdef Zones zones
    cdef public bint holds_cut_off  # whoever has a goal but no way to it stands still
    cdef Columns columns
    cdef list walkers              # the CompiledWalking of each worker

    cdef int bind(self, Turn turn, object cohort) except -1
    cdef void aim(self, Turn turn, Steer* aim) noexcept nogil
    cdef Near neighbors(self, Turn turn) noexcept nogil
    cdef Status walk(self, Turn turn, double vx, double vy, double clearance) noexcept nogil


# What a person knows at the start of its turn. Lengths are in m, and times in s.
cdef class CompiledWalking(CompiledActions):
    cdef Rules _rules
    cdef double _clearance

    cdef double dt
    cdef double radius, time_gap
    cdef double desired_speed         # here, where a zone may change it
    cdef double heading_x, heading_y  # the way that it faces
    cdef double wish_x, wish_y        # the unit vector to its next steering point; 0 if it waits
    cdef double to_aim                # the distance to that point
    cdef double remaining             # the length of its way
    cdef double ranked                # that length as others see it: a step old
    cdef bint stops                   # the steering point is a place at which it is to wait
    cdef Wall* walls                  # those that sense_walls() found
    cdef int n_walls

    @cython.final
    cdef Near neighbors(self) noexcept nogil  # within its sight, and not behind a wall
    @cython.final
    cdef void sense_walls(self, double reach) noexcept nogil  # no farther than its sight
    # A visible column of floats, from visible(), by a neighbour's `row`.
    @cython.final
    cdef const double* shown(self, int column) noexcept nogil
    @cython.final
    cdef int64_t id_of(self, const Hit* other) noexcept nogil
    @cython.final
    cdef Values* parameter(self, str name) except NULL  # in bind(); read it with recall()
    # In bind(): let a `min_vision` of up to `reach` count. Otherwise sight ends at 3 m.
    @cython.final
    cdef int extend_sight(self, double reach) except -1
    # Ask for a velocity. The world holds it to the desired speed, or to the person's `top_speed`
    # if that is higher, and stops it at walls.
    @cython.final
    cdef Status walk(self, double vx, double vy) noexcept nogil
    @cython.final
    cdef void face(self, double x, double y) noexcept nogil    # its heading
    @cython.final
    cdef void signal(self, double value) noexcept nogil        # neighbours see it as `signal`
