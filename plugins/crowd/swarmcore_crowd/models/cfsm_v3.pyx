"""JuPedSim's third collision-free speed model, in which a person swerves round one other."""

from libc.math cimport INFINITY, cos, exp, fabs, fmax, fmin, sin, tanh

from swarmcore.model.compiled cimport CompiledActions, CompiledAgent
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.models.motion cimport Vector, cross, dot, gap_along, push_off_walls, unit
from swarmcore_crowd.walking cimport CompiledWalking

cdef double TURNING_TIME = 0.3  # s
cdef double IN_LINE = 0.05      # m to the side, within which the choice of a side fades out
cdef double WISH_SHARE = 0.15   # of the gap along its wish, in the gap that sets its speed
cdef double BACKWARDS = 0.01    # m/s, at most
cdef double OPEN = 1e6          # m of gap, which means that nobody is in line


cdef class CollisionFreeSpeedV3(CompiledAgent):
    """JuPedSim's third collision-free speed model, with its defaults."""

    Actions = CompiledWalking
    defaults = {"desired_speed": 1.2, "time_gap": 1.0, "radius": 0.2, "min_vision": 3.0}

    cdef int radii
    cdef Values* strength
    cdef Values* spread
    cdef Values* wall_strength
    cdef Values* wall_spread
    cdef Values* ahead
    cdef Values* aside
    cdef Values* max_swerve
    cdef Values* buffer
    cdef Values* swerve

    cdef int bind(self, CompiledActions actions) except -1:
        cdef CompiledWalking me = <CompiledWalking?>actions
        self.radii = me.visible("radius")
        self.strength, self.spread = me.parameter("repulsion"), me.parameter("repulsion_range")
        self.wall_strength = me.parameter("wall_repulsion")
        self.wall_spread = me.parameter("wall_repulsion_range")
        self.ahead, self.aside = me.parameter("range_ahead"), me.parameter("range_aside")
        self.max_swerve, self.buffer = me.parameter("max_swerve"), me.parameter("buffer")
        self.swerve = me.parameter("swerve")

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.step(<CompiledWalking>actions)

    cdef inline void step(self, CompiledWalking me) noexcept nogil:
        cdef Near near = me.neighbors()
        cdef const double* radii = me.shown(self.radii)
        cdef Vector wish = Vector(me.wish_x, me.wish_y), way = wish
        push_off_walls(me, me.recall(self.wall_strength), me.recall(self.wall_spread), &way)
        way = unit(way, Vector(me.heading_x, me.heading_y))
        cdef double swerve = me.recall(self.swerve)
        swerve += fmin(me.dt / TURNING_TIME, 1) * (self.wanted_swerve(me, near, way) - swerve)
        me.remember(self.swerve, swerve)
        cdef double cosine = cos(swerve), sine = sin(swerve)
        way = Vector(way.x * cosine - way.y * sine, way.x * sine + way.y * cosine)
        cdef double gap = (1 - WISH_SHARE) * gap_along(me, near, radii, way)
        gap -= me.recall(self.buffer)
        if gap < OPEN:
            gap += WISH_SHARE * gap_along(me, near, radii, wish)
        cdef double speed = min(max(gap / me.time_gap, -BACKWARDS), me.desired_speed)
        me.face(way.x, way.y)
        me.walk(speed * way.x, speed * way.y)

    cdef inline double wanted_swerve(self, CompiledWalking me, Near near,
                                     Vector way) noexcept nogil:
        """To the left, away from the one who is most in its way."""
        cdef const Hit* others = me.hit(near, 0)
        cdef double per_ahead = 1 / (me.recall(self.spread) * me.recall(self.ahead))
        cdef double per_aside = 1 / (me.recall(self.spread) * me.recall(self.aside))
        cdef double least = INFINITY, side = 0, ahead, aside, remoteness
        cdef Vector offset
        cdef Py_ssize_t k
        for k in range(near.count):
            offset = Vector(others[k].dx, others[k].dy)
            ahead, aside = dot(way, offset), cross(way, offset)
            # Those who are not ahead are made remote, which is quicker than a branch.
            remoteness = ahead * per_ahead + fabs(aside) * per_aside
            remoteness += fmax(1e-100 - ahead, 0) * 1e300
            side = aside if remoteness < least else side
            least = fmin(least, remoteness)
        return fmin(me.recall(self.strength), me.recall(self.max_swerve)) * tanh(
            -exp(-least) * side / (fabs(side) + IN_LINE)
        )
