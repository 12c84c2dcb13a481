"""JuPedSim's third collision-free speed model, in which a person avoids one neighbour at a time."""

from libc.math cimport INFINITY, cos, exp, fabs, fmax, fmin, sin, tanh

from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.models.motion cimport (
    Vector, cross, dot, gap_along, neighbors_apart, repel_from_walls, unit,
)
from swarmcore_crowd.walking cimport CompiledWalking, MovementModel

cdef double TURNING_TIME = 0.3     # s
cdef double IN_LINE = 0.05         # m; the swerve fades out for a neighbour less far to the side
cdef double WISH_SHARE = 0.15      # the weight of the gap along the desired direction in the speed
cdef double MAX_BACK_SPEED = 0.01  # m/s
cdef double OPEN_GAP = 1e6         # m; a longer gap means that nobody is in line


cdef class CollisionFreeSpeedV3(MovementModel):
    """JuPedSim's third collision-free speed model, with its defaults."""

    defaults = {"desired_speed": 1.2, "time_gap": 1.0, "radius": 0.2, "min_vision": 3.0}
    max_dt = 0.1  # with longer steps doors pass too few, and bodies overlap
    steers_by_portals = True

    cdef Values* ahead
    cdef Values* aside
    cdef Values* max_swerve
    cdef Values* buffer
    cdef Values* swerve

    cdef int bind_columns(self, CompiledWalking me) except -1:
        self.ahead, self.aside = me.parameter("range_ahead"), me.parameter("range_aside")
        self.max_swerve, self.buffer = me.parameter("max_swerve"), me.parameter("buffer")
        self.swerve = me.parameter("swerve")

    cdef void step(self, CompiledWalking me) noexcept nogil:
        cdef Near near = neighbors_apart(me)
        cdef const double* radii = me.values_of(self.radii)
        cdef Vector wish = Vector(me.wish_x, me.wish_y), direction = wish
        repel_from_walls(me, me.recall(self.wall_strength), me.recall(self.wall_range), &direction)
        direction = unit(direction, Vector(me.heading_x, me.heading_y))
        cdef double swerve = me.recall(self.swerve)
        cdef double wanted = self.wanted_swerve(me, near, direction)
        swerve += fmin(me.dt / TURNING_TIME, 1) * (wanted - swerve)
        me.remember(self.swerve, swerve)
        cdef double cosine = cos(swerve), sine = sin(swerve)
        direction = Vector(direction.x * cosine - direction.y * sine,
                           direction.x * sine + direction.y * cosine)
        cdef double gap = (1 - WISH_SHARE) * gap_along(me, near, radii, direction)
        gap -= me.recall(self.buffer)
        if gap < OPEN_GAP:
            gap += WISH_SHARE * gap_along(me, near, radii, wish)
        cdef double speed = min(max(gap / me.time_gap, -MAX_BACK_SPEED), me.desired_speed)
        me.face(direction.x, direction.y)
        me.walk(speed * direction.x, speed * direction.y)

    cdef inline double wanted_swerve(self, CompiledWalking me, Near near,
                                     Vector direction) noexcept nogil:
        """The angle, positive to the left, away from the neighbour who obstructs it most."""
        cdef const Hit* others = me.hit(near, 0)
        cdef double per_ahead = 1 / (me.recall(self.range) * me.recall(self.ahead))
        cdef double per_aside = 1 / (me.recall(self.range) * me.recall(self.aside))
        cdef double least = INFINITY, side = 0, ahead, aside, scaled_distance
        cdef Vector offset
        cdef Py_ssize_t k
        for k in range(near.count):
            offset = Vector(others[k].dx, others[k].dy)
            ahead, aside = dot(direction, offset), cross(direction, offset)
            # Adding a huge number rules out those not ahead, and is faster than a branch.
            scaled_distance = ahead * per_ahead + fabs(aside) * per_aside
            scaled_distance += fmax(1e-100 - ahead, 0) * 1e300
            side = aside if scaled_distance < least else side
            least = fmin(least, scaled_distance)
        return fmin(me.recall(self.strength), me.recall(self.max_swerve)) * tanh(
            -exp(-least) * side / (fabs(side) + IN_LINE)
        )
