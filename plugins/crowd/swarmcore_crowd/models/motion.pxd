# What the movement models share: vectors, the push of walls, the gap ahead, and inertia.
from libc.math cimport INFINITY, exp, fabs, fmax, fmin, sqrt

from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.wall_grid cimport Wall
from swarmcore_crowd.walking cimport CompiledWalking


cdef enum:
    RANGES = 14   # of a push, beyond which it is under a millionth of its strength
    STEEPEST = 60  # the greatest exponent of a push, which keeps sums and their squares finite

ctypedef struct Vector:
    double x
    double y


cdef inline double dot(Vector a, Vector b) noexcept nogil:
    return a.x * b.x + a.y * b.y


cdef inline double cross(Vector a, Vector b) noexcept nogil:
    """Positive if `b` points to the left of `a`."""
    return a.x * b.y - a.y * b.x


cdef inline Vector plus(Vector a, double factor, Vector b) noexcept nogil:
    return Vector(a.x + factor * b.x, a.y + factor * b.y)


cdef inline Vector left_of(Vector a) noexcept nogil:
    return Vector(-a.y, a.x)


cdef inline Vector unit(Vector a, Vector if_zero) noexcept nogil:
    cdef double length = sqrt(dot(a, a))
    return Vector(a.x / length, a.y / length) if length > 0 else if_zero


cdef inline Vector towards(const Hit* other, double distance) noexcept nogil:
    """A unit vector, or zero for one who is on the same spot."""
    cdef double scale = 1 / fmax(distance, 1e-100)
    return Vector(other.dx * scale, other.dy * scale)


cdef inline double falloff(double exponent) noexcept nogil:
    return exp(fmin(exponent, STEEPEST))


cdef inline void push_off_walls(CompiledWalking me, double strength, double spread,
                                Vector* way) noexcept nogil:
    """Add a push from each wall, which falls off exponentially from the edge of the body."""
    cdef double steepness = 1 / spread, push
    cdef const Wall* wall
    cdef int k
    me.sense_walls(me.radius + <double>RANGES / steepness)
    for k in range(me.n_walls):
        wall = &me.walls[k]
        push = strength * falloff((me.radius - wall.distance) * steepness)
        way[0] = plus(way[0], push, Vector(wall.nx, wall.ny))


cdef inline double gap_along(CompiledWalking me, Near near, const double* radii,
                             Vector way) noexcept nogil:
    """Between its body and the nearest one in line. It is vast if there is none."""
    cdef const Hit* others = me.hit(near, 0)
    cdef double radius = me.radius, gap = INFINITY, touching, aside
    cdef Py_ssize_t k
    for k in range(near.count):
        touching = radius + radii[others[k].row]
        # A sum, not a branch, which would be mispredicted for each one in line.
        aside = fmax(-(way.x * others[k].dx + way.y * others[k].dy),
                     fabs(way.x * others[k].dy - way.y * others[k].dx) - touching)
        gap = fmin(gap, sqrt(others[k].d2) - touching + fmax(aside, 0) * 1e300)
    return gap


cdef inline void walk_into_gap(CompiledWalking me, Near near, const double* radii,
                               Vector way) noexcept nogil:
    """Face along a unit vector, and walk so as to keep the time gap."""
    cdef double gap = gap_along(me, near, radii, way)
    cdef double speed = min(max(gap / me.time_gap, 0.0), me.desired_speed)
    me.face(way.x, way.y)
    me.walk(speed * way.x, speed * way.y)


cdef inline Vector velocity_of(CompiledWalking me, Py_ssize_t row) noexcept nogil:
    """In the last step, by a neighbour's `row`."""
    return Vector((<const double*>me._rules.columns.vx.seen)[row],
                  (<const double*>me._rules.columns.vy.seen)[row])


cdef inline Vector heading_of(CompiledWalking me, Py_ssize_t row) noexcept nogil:
    return Vector((<const double*>me._rules.columns.heading_x.seen)[row],
                  (<const double*>me._rules.columns.heading_y.seen)[row])


cdef inline Vector own_heading(CompiledWalking me) noexcept nogil:
    """As the last step left it, so zero before the first unless it was given one."""
    return heading_of(me, me.me.row)


cdef inline Vector own_velocity(CompiledWalking me) noexcept nogil:
    return velocity_of(me, me.me.row)


cdef inline double accelerate(CompiledWalking me, Vector wish, double reaction_time,
                              Vector force, double mass) noexcept nogil:
    """Relax towards the desired speed along `wish`, yield to a force, and face where that leads.

    Returns the speed that the world allowed.
    """
    cdef Vector velocity = own_velocity(me)
    cdef Vector excess = plus(velocity, -me.desired_speed, wish)
    velocity = plus(plus(velocity, -me.dt / reaction_time, excess), me.dt / mass, force)
    me.walk(velocity.x, velocity.y)
    velocity = Vector(me.recall(me._rules.columns.vx), me.recall(me._rules.columns.vy))
    cdef double speed = sqrt(dot(velocity, velocity))
    if speed > 0:
        me.face(velocity.x / speed, velocity.y / speed)
    return speed
