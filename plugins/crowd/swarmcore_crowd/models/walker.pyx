"""The walker: a movement model that is fitted to experiments, and has a rule for right of way.

In each step a person picks a direction from its desired one and the repulsion of walls and people,
picks a speed from the gap ahead, and shortens the step so that nobody comes too close. Of two
people, the one with the shorter route left has priority: it is repelled less, and may always move
on slowly. That keeps a door from clogging. Where two cannot pass, the other one backs out.
"""

from libc.math cimport INFINITY, fabs, sqrt

from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.models.motion cimport Vector
from swarmcore_crowd.walking cimport CompiledWalking, MovementModel
from swarmcore_crowd.wall_grid cimport SensedWall

cdef double SIGHT = 1.6           # m
cdef double PUSH = 5.5, PUSH_RANGE = 0.595
cdef double WALL_PUSH = 12.5, WALL_RANGE = 0.37
cdef double CORNER_PUSH = 3.8, CORNER_RANGE = 0.485  # from each of the two walls that meet there
cdef double SIDESTEP = 0.73       # the strength of the turn away from the more crowded side
cdef double TURNING_TIME = 0.18   # s
cdef double LANE = 0.715          # others slow it if less far aside than this times both radii
cdef double CREEP_SPEED = 0.2     # m/s, the least speed behind somebody over whom it has priority
cdef double PRIORITY_PUSH = 0.06  # scales the repulsion from somebody over whom it has priority
cdef double SPRING = 5            # 1/s: the speed at which bodies part, per metre of overlap
cdef double CORE = 0.675          # the share of a radius that another body cannot compress
cdef double WALL_CORE = 0.81      # the share that a wall cannot compress
cdef double NARROW = 0.75         # m; two people cannot pass between walls that are closer

# The values of a walker's `signal` column.
cdef double IN_THE_OPEN = 0, IN_PASSAGE = 1, BACKING = 2

# A person's neighbours, and their columns. Index those by the `row` of a hit.
ctypedef struct Others:
    const Hit* at
    Py_ssize_t count
    const double* radius
    const double* wish_x
    const double* wish_y
    const double* remaining
    const double* signal


cdef inline double square(double value) noexcept nogil:
    return value * value


cdef inline Vector normalized(double x, double y) noexcept nogil:
    cdef double length = sqrt(x * x + y * y)
    return Vector(x / length, y / length) if length > 1e-12 else Vector(0, 0)


cdef inline bint has_priority(CompiledWalking me, const Others* others,
                              Py_ssize_t k) noexcept nogil:
    cdef double theirs = others.remaining[others.at[k].row]
    if theirs != me.previous_remaining:
        return me.previous_remaining < theirs
    return me.id() < me.id_of(&others.at[k])


cdef inline bint in_narrow_passage(CompiledWalking me) noexcept nogil:
    cdef double left = INFINITY, right = INFINITY, side
    cdef int k
    for k in range(me.n_walls):
        side = me.wish_x * me.walls[k].ny - me.wish_y * me.walls[k].nx
        if side > 0.7:
            right = min(right, me.walls[k].distance)
        elif side < -0.7:
            left = min(left, me.walls[k].distance)
    return left + right < NARROW


cdef inline bint must_back_out(CompiledWalking me, const Others* others,
                               bint narrow) noexcept nogil:
    """Whether somebody ahead has priority in a narrow passage, or is backing out of one."""
    cdef const Hit* other
    cdef double agreement, signal, x, y
    cdef Py_ssize_t k
    for k in range(others.count):
        other = &others.at[k]
        signal = others.signal[other.row]
        if signal == IN_THE_OPEN or me.wish_x * other.dx + me.wish_y * other.dy <= 0:
            continue
        agreement = me.wish_x * others.wish_x[other.row] + me.wish_y * others.wish_y[other.row]
        if signal == BACKING:
            if agreement > 0 and other.d2 < square(0.7) and not has_priority(me, others, k):
                return True
        elif agreement < 0 and not (narrow and has_priority(me, others, k)):
            x, y = others.wish_x[other.row], others.wish_y[other.row]
            if x * other.dx + y * other.dy < 0 and fabs(x * other.dy - y * other.dx) < 0.5:
                return True
    return False


cdef inline Vector choose_direction(CompiledWalking me, const Others* others,
                                    Vector wish) noexcept nogil:
    cdef const Hit* other
    cdef const SensedWall* wall
    cdef Vector force = Vector(0, 0)
    cdef double push, d, ahead, side, rightward = 0
    cdef Py_ssize_t k
    for k in range(me.n_walls):
        wall = &me.walls[k]
        if wall.at_end:
            push = CORNER_PUSH * square(max(1 - wall.distance / CORNER_RANGE, 0.0))
        else:
            push = WALL_PUSH * square(max(1 - wall.distance / WALL_RANGE, 0.0))
        force.x += push * wall.nx
        force.y += push * wall.ny
    push = 1 - min(force.x * wish.x + force.y * wish.y, 0.0)  # walls never push it back
    force.x += push * wish.x
    force.y += push * wish.y
    for k in range(others.count):
        other = &others.at[k]
        d = sqrt(other.d2)
        if not 0 < d < SIGHT:
            continue
        ahead = (wish.x * other.dx + wish.y * other.dy) / d
        side = wish.x * other.dy - wish.y * other.dx
        if d < PUSH_RANGE:
            push = PUSH * square(1 - d / PUSH_RANGE) * (0.6 + 0.4 * ahead) / d
            push *= PRIORITY_PUSH if has_priority(me, others, k) else 1
            force.x -= push * other.dx
            force.y -= push * other.dy
        rightward += SIDESTEP * square(1 - d / SIGHT) * side / d
        if ahead > 0 and fabs(side) < 0.6 and (
            wish.x * others.wish_x[other.row] + wish.y * others.wish_y[other.row] < -0.5
            or others.wish_x[other.row] == 0 == others.wish_y[other.row]
        ):  # keep right of those who come the other way, or stand still
            rightward += (1 - d / SIGHT) * (1 if side > -0.15 else -1)
    return normalized(force.x + rightward * wish.y, force.y - rightward * wish.x)


cdef inline Vector choose_velocity(CompiledWalking me, const Others* others, Vector direction,
                                   double max_speed) noexcept nogil:
    cdef const Hit* other
    cdef Vector parting = Vector(0, 0)
    cdef double speed = max_speed, touching, d, side, theirs
    cdef bint first
    cdef Py_ssize_t k
    for k in range(others.count):
        other = &others.at[k]
        touching = me.radius + others.radius[other.row]
        side = square((direction.x * other.dy - direction.y * other.dx) / (LANE * touching))
        if side >= 1 and other.d2 >= touching * touching:
            continue
        d, first = sqrt(other.d2), has_priority(me, others, k)
        if side < 1 and direction.x * other.dx + direction.y * other.dy > 0:
            theirs = max(d - touching, 0.0) / (me.time_gap * (1 - side))
            speed = min(speed, max(theirs, CREEP_SPEED) if first else theirs)
        if 0 < d < touching:
            theirs = SPRING * (touching - d) / d
            side = others.wish_x[other.row] * other.dx + others.wish_y[other.row] * other.dy
            if first or side > 0:  # full push only from one who approaches with priority
                theirs *= PRIORITY_PUSH
            parting.x -= theirs * other.dx
            parting.y -= theirs * other.dy
    return Vector(speed * direction.x + parting.x, speed * direction.y + parting.y)


cdef inline Vector keep_apart(CompiledWalking me, const Others* others, Vector step) noexcept nogil:
    """Deflect a step along the bodies and walls that it would hit, then shorten it to fit."""
    cdef const Hit* other
    cdef double d, closing, room, share = 1, length = sqrt(step.x * step.x + step.y * step.y)
    cdef double wall_core = min(WALL_CORE * me.radius, 0.19)
    cdef Py_ssize_t k
    cdef int attempt
    cdef bint changed
    for attempt in range(5):
        changed = False
        for k in range(others.count):
            other = &others.at[k]
            room = CORE * (me.radius + others.radius[other.row])
            if not 0 < other.d2 < square(room + 2 * length):
                continue
            d = sqrt(other.d2)
            closing, room = (step.x * other.dx + step.y * other.dy) / d, max(d - room, 0.0) / 2
            if closing > room + 1e-12 and attempt == 4:
                share = min(share, room / closing)
            elif closing > room + 1e-12:
                step.x -= (closing - room) * other.dx / d
                step.y -= (closing - room) * other.dy / d
                changed = True
        for k in range(me.n_walls):
            closing = -(step.x * me.walls[k].nx + step.y * me.walls[k].ny)
            room = max(me.walls[k].distance - wall_core, 0.0)
            if closing > room + 1e-12 and attempt == 4:
                share = min(share, room / closing)
            elif closing > room + 1e-12:
                step.x += (closing - room) * me.walls[k].nx
                step.y += (closing - room) * me.walls[k].ny
                changed = True
        if not changed:
            break
    return Vector(share * step.x, share * step.y)


cdef class Walker(MovementModel):
    """The default movement model. It is fitted to measured flows, and does not get stuck."""

    defaults = {"desired_speed": 1.34, "time_gap": 0.69, "radius": 0.185}

    cdef int wish_x, wish_y, remaining, signal

    cdef int bind_columns(self, CompiledWalking me) except -1:
        self.wish_x, self.wish_y = me.visible("wish_x"), me.visible("wish_y")
        self.remaining, self.signal = me.visible("remaining"), me.visible("signal")

    cdef void step(self, CompiledWalking me) noexcept nogil:
        cdef Near near = me.neighbors()
        cdef Others others = Others(
            me.hit(near, 0), near.count, me.values_of(self.radii), me.values_of(self.wish_x),
            me.values_of(self.wish_y), me.values_of(self.remaining), me.values_of(self.signal),
        )
        cdef Vector wish = Vector(me.wish_x, me.wish_y)
        cdef double max_speed = me.desired_speed
        me.sense_walls(max(NARROW, me.radius + max_speed * me.dt))
        if me.remaining < 2 * me.radius and not me.waits_at_aim:
            me.n_walls = 0  # an exit may lie closer to a wall than a body would go
        cdef bint narrow = in_narrow_passage(me)
        if must_back_out(me, &others, narrow):
            wish = normalized(-wish.x + 0.5 * wish.y, -wish.y - 0.5 * wish.x)
            me.signal(BACKING)
        else:
            me.signal(IN_PASSAGE if narrow else IN_THE_OPEN)
            if me.waits_at_aim:
                max_speed = min(max_speed, me.aim_distance / max(me.time_gap, me.dt))
        cdef Vector direction = choose_direction(me, &others, wish)
        cdef double turn = min(1.0, me.dt / TURNING_TIME)
        direction.x = me.heading_x + turn * (direction.x - me.heading_x)
        direction.y = me.heading_y + turn * (direction.y - me.heading_y)
        me.face(direction.x, direction.y)
        direction = normalized(direction.x, direction.y)
        cdef Vector step = choose_velocity(me, &others, direction, max_speed)
        cdef double speed = max(sqrt(square(step.x) + square(step.y)), 1e-12)
        cdef double scale = me.dt * min(1.0, me.desired_speed / speed)
        step = keep_apart(me, &others, Vector(scale * step.x, scale * step.y))
        me.walk(step.x / me.dt, step.y / me.dt)
