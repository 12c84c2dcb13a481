"""The generalized centrifugal force model of Chraibi, Seyfried and Schadschneider.

Its equations are JuPedSim's. A body is an ellipse that grows longer and narrower with speed.
"""

from libc.math cimport exp, fabs, fmax, sqrt

from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.models.motion cimport (
    Vector, accelerate, cross, dot, heading_of, left_of, neighbors_apart, own_velocity, plus,
    towards, velocity_of,
)
from swarmcore_crowd.walking cimport CompiledWalking, MovementModel
from swarmcore_crowd.wall_grid cimport SensedWall

cdef double SIGHT = 4           # m
cdef double CLOSE = 0.5         # m; around this gap between bodies a force stops growing
cdef double TURNING_TIME = 0.5  # s
cdef double ARRIVED = 0.005     # m; nearer to the steering point, a person keeps its direction
cdef double STANDING = 0.001    # m/s; a slower person feels no repulsion
cdef double PARTING_TIME = 2    # s from its start, in which a person backs out of any overlap

ctypedef struct Ellipse:
    Vector heading
    double half_length
    double half_width

# A force that is proportional to 1 / gap, but constant at small gaps and zero beyond its reach.
ctypedef struct ForceLaw:
    double reach
    double fade     # the width of the transition to zero; that to the constant is twice as wide
    double peak     # the constant, as a multiple of the force where the transition to it begins


cdef inline Vector edge_point(Ellipse body, Vector to) noexcept nogil:
    """The offset from the centre to the edge, taking the angle of `to` as the ellipse parameter."""
    cdef double along = body.half_length * dot(body.heading, to)
    return plus(
        Vector(along * body.heading.x, along * body.heading.y),
        body.half_width * cross(body.heading, to), left_of(body.heading),
    )


cdef inline double hermite(double gap, double level_at, double level, double join_at,
                           double scale) noexcept nogil:
    """The cubic that is flat at one end, and joins scale / gap smoothly at the other."""
    cdef double span = join_at - level_at, t = (gap - level_at) / span, value = scale / join_at
    return level + t * t * ((value - level) * (3 - 2 * t) - value / join_at * span * (t - 1))


cdef inline double force_at(ForceLaw law, double gap, double scale) noexcept nogil:
    if gap >= law.reach:
        return 0
    if gap >= law.reach - law.fade:
        return hermite(gap, law.reach, 0, law.reach - law.fade, scale)
    if gap >= CLOSE + law.fade:
        return scale / gap
    cdef double level = law.peak * scale / (CLOSE + law.fade)
    return hermite(fmax(gap, CLOSE - law.fade), CLOSE - law.fade, level, CLOSE + law.fade, scale)


cdef class CentrifugalForce(MovementModel):
    """JuPedSim's generalized centrifugal force model, with its defaults."""

    defaults = {
        "desired_speed": 1.2, "radius": 0.2, "mass": 1.0, "reaction_time": 0.5,
        "repulsion": 0.3, "wall_repulsion": 0.2, "repulsion_range": 2.0,
        "wall_repulsion_range": 2.0, "top_speed": 10.0, "min_vision": SIGHT,
    }
    max_dt = 0.02  # with longer steps doors pass too many, and then people are flung about
    steers_by_portals = True

    cdef int half_lengths, half_widths
    cdef Values* fade
    cdef Values* peak
    cdef Values* wall_fade
    cdef Values* wall_peak
    cdef Values* rest_half_length
    cdef Values* rest_half_width
    cdef Values* stretch
    cdef Values* half_length
    cdef Values* half_width
    cdef Values* drive_x
    cdef Values* drive_y
    cdef Values* age

    cdef int bind_columns(self, CompiledWalking me) except -1:
        me.extend_sight(SIGHT)
        self.half_lengths, self.half_widths = me.visible("half_length"), me.visible("half_width")
        self.fade, self.peak = me.parameter("fade"), me.parameter("max_repulsion")
        self.wall_fade = me.parameter("wall_fade")
        self.wall_peak = me.parameter("max_wall_repulsion")
        self.rest_half_length = me.parameter("rest_half_length")
        self.rest_half_width = me.parameter("rest_half_width")
        self.stretch, self.age = me.parameter("stretch"), me.parameter("age")
        self.half_length, self.half_width = me.parameter("half_length"), me.parameter("half_width")
        self.drive_x, self.drive_y = me.parameter("drive_x"), me.parameter("drive_y")

    cdef void step(self, CompiledWalking me) noexcept nogil:
        cdef Vector velocity = own_velocity(me), force = Vector(0, 0)
        cdef double speed = sqrt(dot(velocity, velocity)), mass = me.recall(self.mass)
        cdef Ellipse body = self.body_at(me, speed)
        if speed >= STANDING:
            force = plus(self.from_walls(me, body, speed), mass, self.from_people(me, body, speed))
        cdef Vector drive = self.driving_direction(me)
        speed = accelerate(me, drive, me.recall(self.reaction_time), force, mass)
        body = self.body_at(me, speed)
        me.remember(self.half_length, body.half_length)
        me.remember(self.half_width, body.half_width)

    cdef inline Ellipse body_at(self, CompiledWalking me, double speed) noexcept nogil:
        cdef double widest = me.recall(self.rest_half_width)
        cdef double speed_ratio = speed / me.desired_speed if me.desired_speed > STANDING else 0
        return Ellipse(
            Vector(me.heading_x, me.heading_y),
            me.recall(self.rest_half_length) + me.recall(self.stretch) * speed,
            widest - (widest - me.radius) * speed_ratio,
        )

    cdef inline Vector driving_direction(self, CompiledWalking me) noexcept nogil:
        """The desired direction, smoothed so that a person who has just set off turns slowly."""
        cdef Vector drive = Vector(me.recall(self.drive_x), me.recall(self.drive_y))
        cdef double age = me.recall(self.age)
        if me.aim_distance > ARRIVED:
            drive = plus(
                drive, 1 - exp(-age / TURNING_TIME), plus(Vector(me.wish_x, me.wish_y), -1, drive)
            )
            me.remember(self.drive_x, drive.x)
            me.remember(self.drive_y, drive.y)
            me.remember(self.age, age + me.dt)
        elif me.remaining > ARRIVED and me.aim_distance == 0:  # it has nowhere to go
            return Vector(0, 0)
        return drive

    cdef inline Vector from_people(self, CompiledWalking me, Ellipse body,
                                   double speed) noexcept nogil:
        """The repulsion from neighbours, per kilogram."""
        cdef Near near = neighbors_apart(me)
        cdef const Hit* others = me.hit(near, 0)
        cdef const double* radii = me.values_of(self.radii)
        cdef const double* half_lengths = me.values_of(self.half_lengths)
        cdef const double* half_widths = me.values_of(self.half_widths)
        cdef ForceLaw law = ForceLaw(
            me.recall(self.range), me.recall(self.fade), me.recall(self.peak)
        )
        cdef double base_speed = me.recall(self.strength) * me.desired_speed, scale
        cdef double per_speed = 1 / speed
        cdef Vector mine = own_velocity(me), force = Vector(0, 0), offset, to, between
        cdef bint is_new = me.recall(self.age) < PARTING_TIME
        cdef Ellipse theirs
        cdef Py_ssize_t k, row
        for k in range(near.count):
            offset, row = Vector(others[k].dx, others[k].dy), others[k].row
            if dot(mine, offset) <= 0:
                continue
            to = towards(&others[k], sqrt(others[k].d2))
            theirs = Ellipse(heading_of(me, row), half_lengths[row], half_widths[row])
            if theirs.half_length == 0 or dot(theirs.heading, theirs.heading) == 0:
                theirs = Ellipse(to, radii[row], radii[row])
            between = plus(plus(offset, -1, edge_point(body, to)), -1, edge_point(theirs, to))
            # The gap has no sign, so it is wide between two who start on one spot.
            if is_new and others[k].d2 < (me.radius + radii[row]) * (me.radius + radii[row]):
                between = Vector(0, 0)
            scale = base_speed + fmax(dot(plus(mine, -1, velocity_of(me, row)), to), 0)
            scale *= scale * dot(mine, to) * per_speed
            force = plus(force, -force_at(law, sqrt(dot(between, between)), scale), to)
        return force

    cdef inline Vector from_walls(self, CompiledWalking me, Ellipse body,
                                  double speed) noexcept nogil:
        cdef ForceLaw law = ForceLaw(
            me.recall(self.wall_range), me.recall(self.wall_fade), me.recall(self.wall_peak)
        )
        cdef double base_speed = me.recall(self.wall_strength) * me.desired_speed
        cdef double closing, extent, gap, scale
        cdef Vector mine = own_velocity(me), force = Vector(0, 0), normal, edge
        cdef const SensedWall* wall
        cdef int k
        me.sense_walls(law.reach + fmax(body.half_length, fabs(body.half_width)))
        for k in range(me.n_walls):
            wall = &me.walls[k]
            normal = Vector(wall.nx, wall.ny)
            closing = -dot(mine, normal)
            if wall.at_end or wall.is_short or closing <= 0:
                continue
            edge = edge_point(body, normal)
            extent = sqrt(dot(edge, edge))
            gap = wall.distance - extent
            # The body's extent counts twice here, as it does in JuPedSim.
            if gap < law.reach and gap <= CLOSE - law.fade + extent:
                force = plus(force, law.peak, normal)
            else:
                scale = (base_speed + closing) * (base_speed + closing) * closing / speed
                force = plus(force, force_at(law, gap, scale), normal)
        return force
