# What the movement models share: vectors, repulsion from walls, the gap ahead, and inertia.
from libc.math cimport INFINITY, cos, exp, fabs, fmax, fmin, sin, sqrt

from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.walking cimport CompiledWalking
from swarmcore_crowd.wall_grid cimport SensedWall


cdef enum:
    CUTOFF_RANGES = 14  # a repulsion falls below a millionth of its strength in so many ranges
    MAX_EXPONENT = 60   # of a repulsion; it keeps sums and their squares finite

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


cdef inline Vector tie_breaker(double id) noexcept nogil:
    """A point on the unit circle. The golden angle gives each id its own."""
    return Vector(cos(2.399963229728653 * id), sin(2.399963229728653 * id))


cdef inline bint set_apart(CompiledWalking me, Near near) noexcept nogil:
    """Show neighbours on the same spot a micrometre off, by their ids. False if there are none."""
    cdef bint found = False
    cdef Hit* others = <Hit*>me.hit(near, 0)
    cdef Vector to
    cdef Py_ssize_t k
    for k in range(near.count):
        if others[k].d2 < 1e-20:
            to = tie_breaker(me.me.table.ids[me.me.row])
            to = unit(plus(tie_breaker(me.id_of(&others[k])), -1, to), to)
            others[k].dx, others[k].dy, others[k].d2 = 1e-6 * to.x, 1e-6 * to.y, 1e-12
            found = True
    return found


cdef inline Near neighbors_apart(CompiledWalking me) noexcept nogil:
    cdef Near near = me.neighbors()
    set_apart(me, near)
    return near


cdef inline Vector towards(const Hit* other, double distance) noexcept nogil:
    """The unit vector to a neighbour, or zero if it is on the same spot."""
    cdef double scale = 1 / fmax(distance, 1e-100)
    return Vector(other.dx * scale, other.dy * scale)


cdef inline double own_value(CompiledWalking me, const Values* column) noexcept nogil:
    """As recall(), without its calls, for a column of floats."""
    return (<const double*>column.data)[me.me.row]


cdef inline double falloff(double exponent) noexcept nogil:
    return exp(fmin(exponent, MAX_EXPONENT))


cdef inline void repel_from_walls(CompiledWalking me, double strength, double decay,
                                  Vector* direction) noexcept nogil:
    """Add each wall's repulsion, which decays exponentially from the edge of the body."""
    cdef double steepness = 1 / decay, push
    cdef const SensedWall* wall
    cdef int k
    me.sense_walls(me.radius + <double>CUTOFF_RANGES / steepness)
    for k in range(me.n_walls):
        wall = &me.walls[k]
        push = strength * falloff((me.radius - wall.distance) * steepness)
        direction[0] = plus(direction[0], push, Vector(wall.nx, wall.ny))


cdef inline double gap_along(CompiledWalking me, Near near, const double* radii,
                             Vector direction) noexcept nogil:
    """The free distance to the nearest body in a direction. It is huge if there is none."""
    cdef const Hit* others = me.hit(near, 0)
    cdef double radius = me.radius, gap = INFINITY, touching, aside
    cdef Py_ssize_t k
    for k in range(near.count):
        touching = radius + radii[others[k].row]
        # Adding a huge number rules out those not in line, and is faster than a branch.
        aside = fmax(-(direction.x * others[k].dx + direction.y * others[k].dy),
                     fabs(direction.x * others[k].dy - direction.y * others[k].dx) - touching)
        gap = fmin(gap, sqrt(others[k].d2) - touching + fmax(aside, 0) * 1e300)
    return gap


cdef inline void keep_time_gap(CompiledWalking me, double gap, Vector direction) noexcept nogil:
    """Face along a unit vector, and walk so as to keep the time gap."""
    cdef double speed = fmin(fmax(gap / me.time_gap, 0), me.desired_speed)
    me.face(direction.x, direction.y)
    me.walk(speed * direction.x, speed * direction.y)


cdef inline void walk_into_gap(CompiledWalking me, Near near, const double* radii,
                               Vector direction) noexcept nogil:
    keep_time_gap(me, gap_along(me, near, radii, direction), direction)


cdef inline Vector velocity_of(CompiledWalking me, Py_ssize_t row) noexcept nogil:
    """The velocity in the last step of the person in a `row`."""
    return Vector((<const double*>me.rules.columns.vx.seen)[row],
                  (<const double*>me.rules.columns.vy.seen)[row])


cdef inline Vector heading_of(CompiledWalking me, Py_ssize_t row) noexcept nogil:
    return Vector((<const double*>me.rules.columns.heading_x.seen)[row],
                  (<const double*>me.rules.columns.heading_y.seen)[row])


cdef inline Vector own_heading(CompiledWalking me) noexcept nogil:
    """The heading after the last step. Before the first it is zero, unless one was given."""
    return heading_of(me, me.me.row)


cdef inline Vector own_velocity(CompiledWalking me) noexcept nogil:
    return velocity_of(me, me.me.row)


cdef inline double accelerate(CompiledWalking me, Vector wish, double reaction_time,
                              Vector force, double mass) noexcept nogil:
    """Relax towards the desired speed along `wish`, add a force, walk, and face that direction.

    Returns the speed that the world allowed.
    """
    cdef Vector velocity = own_velocity(me)
    cdef Vector excess = plus(velocity, -me.desired_speed, wish)
    velocity = plus(plus(velocity, -me.dt / reaction_time, excess), me.dt / mass, force)
    me.walk(velocity.x, velocity.y)
    velocity = Vector(me.recall(me.rules.columns.vx), me.recall(me.rules.columns.vy))
    cdef double speed = sqrt(dot(velocity, velocity))
    if speed > 0:
        me.face(velocity.x / speed, velocity.y / speed)
    return speed
