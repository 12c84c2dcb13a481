"""The walker: a movement model that is fitted to experiments, and has a rule for right of way.

In each step a person picks a direction from its quickest route and the repulsion of walls and
people. It picks a speed from the density and the gap ahead, and shortens the step so that nobody
comes too close. Of two people, the one of lower rank has priority: it is repelled less, and may
always move on slowly. That keeps a door from clogging. Where two cannot pass, the other one backs
out, and those who stand step aside.
"""

from libc.math cimport INFINITY, M_PI, fabs, fmax, sqrt

from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.models.motion cimport Vector, cross, dot, neighbors_apart, plus, velocity_of
from swarmcore_crowd.walking cimport CompiledWalking, MovementModel
from swarmcore_crowd.wall_grid cimport SensedWall

from swarmcore_crowd.models import walker_constants

cdef double RADIUS = 0.185        # m; the fitted ranges grow in proportion for a wider body
cdef double FREE_SPEED = 1.34     # m/s, in the experiments
cdef double AHEAD = 0.8           # m to the middle of the disc in which it takes the density
cdef double DISC = 1.2            # m, the radius of that disc
cdef double SIGHT = 1.6           # m within which others affect its direction
cdef double TURNING_TIME = 0.18   # s
cdef double PRIORITY_PUSH = 0.06  # scales the repulsion from somebody over whom it has priority
cdef double SPRING = 5            # 1/s: the speed at which bodies part, per metre of overlap
cdef double CORE = 0.675          # the share of a radius that another body cannot compress
cdef double WALL_CORE = 0.81      # the share that a wall cannot compress
cdef double PASSING_ROOM = 0.38   # m beside its body; with less, nobody can pass it
cdef double FILE_WIDTH = 0.6      # m; a passage for a single file. At twice that it is open
cdef double SHUFFLE = 0.05        # the share of its free speed that the densest file keeps
cdef double AT_PLACE = 0.45       # m; so near the place where it is to wait, it counts as standing
cdef double LINING_UP = 8         # m from a waypoint or a place, within which it keeps its line
cdef double ELBOW_ROOM = 0.25     # m that it leaves there to those before it, for others to pass
cdef double OVERTAKING = 0.5      # the strength of the turn past somebody who is slower
cdef double STAGE_RANK = 1e5      # m of route that count as much as having begun one more stage
cdef double DOUBT = 10            # s for which it remembers having turned round
cdef double MOST_DOUBT = 25       # s of such memories, with which it keeps to the shortest route
cdef double LONGEST_FILE = 30     # people who back out behind the first
cdef double ASKING_TIME = 0.2     # s for which it is held up, before one who stands steps aside
cdef double GIVING_SPEED = 0.5    # m/s at which somebody who stands steps aside
cdef double PATIENCE = 10         # s of getting nowhere, after which people squeeze past sideways
cdef double LONG_WAIT = 2         # s of getting nowhere, after which it may just stand
cdef double LOOKING_TIME = 0.35   # s; about so long it then stands between two tries to move on
cdef double STILL = 0.1           # m/s; a try with less headway has failed
cdef double SQUEEZED = 0.4        # the share of the cores that is left after twice that time

# The corridor law: shares of the free speed that were measured at these densities, in /m².
cdef enum:
    LAW_POINTS = 9
cdef double[LAW_POINTS] LAW_DENSITY = [0.54, 1.12, 1.62, 2.07, 2.45, 3, 4, 5, 8]
cdef double[LAW_POINTS] LAW_SHARE = [1, 0.87, 0.68, 0.47, 0.34, 0.235, 0.125, 0.1, 0.07]

# The values of a walker's `signal` column.
cdef double IN_THE_OPEN = 0, IN_PASSAGE = 1, GIVING_WAY = 2, BACKING = 3  # or more

# See walker_constants.py.
ctypedef struct Constants:
    double file_gap
    double push
    double push_range
    double wall_push
    double wall_range
    double corner_push
    double corner_range
    double sidestep
    double lane
    double creep_speed
    double density_scale
    double density_offset
    double wall_share
    double oncoming
    double jostling
    double urge
    double hurry

# A person's neighbours, and their columns. Index those by the `row` of a hit.
ctypedef struct Others:
    Hit* at
    Py_ssize_t count
    Py_ssize_t own_row
    const double* radius
    const double* desired_speed
    const double* wish_x
    const double* wish_y
    const double* remaining
    const double* rank_offset
    const double* signal
    const double* held_up

# What a person makes of the crowd round it.
ctypedef struct Crowding:
    double speed     # the most that the density ahead allows
    double time_gap
    double shuffle   # the speed at which it moves up however close it stands


cdef inline double square(double value) noexcept nogil:
    return value * value


cdef inline Vector normalized(double x, double y) noexcept nogil:
    cdef double length = sqrt(x * x + y * y)
    return Vector(x / length, y / length) if length > 1e-12 else Vector(0, 0)


cdef inline Vector offset_of(const Hit* other) noexcept nogil:
    return Vector(other.dx, other.dy)


cdef inline Vector wish_of(const Others* others, Py_ssize_t row) noexcept nogil:
    return Vector(others.wish_x[row], others.wish_y[row])


cdef inline double rank_of(const Others* others, Py_ssize_t row) noexcept nogil:
    """The length of its route, less for each stage that it has begun. Infinite if it stands."""
    return others.remaining[row] + others.rank_offset[row]


cdef inline bint stands(const Others* others, Py_ssize_t row) noexcept nogil:
    return rank_of(others, row) == INFINITY


cdef inline bint has_priority(CompiledWalking me, const Others* others,
                              const Hit* other) noexcept nogil:
    """Both people come to the same answer, since it rests on the last step's values alone."""
    cdef double mine = rank_of(others, others.own_row), theirs = rank_of(others, other.row)
    cdef Vector own = wish_of(others, others.own_row), wish = wish_of(others, other.row)
    if 4 * other.d2 < square(mine - theirs) < INFINITY and dot(own, wish) > 0.8:
        return dot(plus(own, 1, wish), offset_of(other)) < 0  # on one way to different goals
    return mine < theirs if mine != theirs else me.id() < me.id_of(other)


cdef inline double squeeze(const Others* others, const Hit* other) noexcept nogil:
    """From 0 to 1, as two people who have long been in each other's way turn sideways to pass."""
    cdef double waited = max(others.held_up[others.own_row], others.held_up[other.row])
    if waited <= PATIENCE or dot(wish_of(others, others.own_row), wish_of(others, other.row)) > 0:
        return 0
    return min(waited / PATIENCE - 1, 1.0)


cdef inline bint presses_on(CompiledWalking me, const Others* others,
                            const Hit* other) noexcept nogil:
    return has_priority(me, others, other) or squeeze(others, other) > 0


cdef inline bint is_lining_up(CompiledWalking me, const Others* others) noexcept nogil:
    """Near a point that many share, people who went round the others would shut the way out."""
    return me.remaining < LINING_UP and others.count > 2 and me.aims_at_point()


cdef inline bint shares_place(CompiledWalking me, const Others* others,
                              const Hit* other) noexcept nogil:
    """Whether another heads for the same point: a waypoint, or the end of a full queue."""
    cdef Vector wish = wish_of(others, other.row)
    cdef Vector theirs = plus(offset_of(other), others.remaining[other.row], wish)
    cdef Vector apart = plus(theirs, -me.aim_distance, Vector(me.wish_x, me.wish_y))
    return dot(apart, apart) < square(me.radius)


cdef inline Vector room_beside(CompiledWalking me) noexcept nogil:
    """The distances to the walls on its left and right that it walks along, within 45°."""
    cdef Vector room = Vector(INFINITY, INFINITY)
    cdef double side
    cdef int k
    for k in range(me.n_walls):
        side = me.wish_x * me.walls[k].ny - me.wish_y * me.walls[k].nx
        if side > 0.7:
            room.y = min(room.y, me.walls[k].distance)
        elif side < -0.7:
            room.x = min(room.x, me.walls[k].distance)
    return room


cdef inline double share_of_free_speed(double density) noexcept nogil:
    cdef int k = 1
    density = min(max(density, LAW_DENSITY[0]), LAW_DENSITY[LAW_POINTS - 1])
    while density > LAW_DENSITY[k]:
        k += 1
    return LAW_SHARE[k] + (LAW_SHARE[k - 1] - LAW_SHARE[k]) * (
        (LAW_DENSITY[k] - density) / (LAW_DENSITY[k] - LAW_DENSITY[k - 1])
    )


cdef inline double share_beyond(double distance) noexcept nogil:
    """About how much of the disc's weight lies beyond a wall at this distance from its middle."""
    cdef double inside = max(1 - distance / DISC, 0.0)
    return 0.5 * inside * inside * (0.35 + 0.65 * inside)


cdef inline Vector count_round(CompiledWalking me, const Constants* c,
                               Others* others) noexcept nogil:
    """Weighted counts of the people in a disc ahead and one behind.

    It then drops those out of SIGHT from the others, as nothing else depends on them.
    """
    cdef Vector wish = Vector(me.wish_x, me.wish_y), counts = Vector(0, 0)
    cdef Hit other
    cdef double middle, along, weight, reach = square(SIGHT + 2 * max(me.radius - RADIUS, 0.0))
    cdef Py_ssize_t k, kept = 0
    for k in range(others.count):
        other = others.at[kept] = others.at[k]
        kept += other.d2 < reach
        middle = 1 - (other.d2 + AHEAD * AHEAD) * (1 / (DISC * DISC))
        along = dot(wish, offset_of(&other)) * (2 * AHEAD / (DISC * DISC))
        weight = square(me.radius + others.radius[other.row])
        counts.y += weight * square(fmax(middle - along, 0))
        weight *= 1 + (c.oncoming - 1) * fmax(-dot(wish, wish_of(others, other.row)), 0)
        counts.x += weight * square(fmax(middle + along, 0))
    others.count = kept
    return counts


cdef inline Crowding judge_crowding(CompiledWalking me, const Constants* c, Vector counts,
                                    Vector room) noexcept nogil:
    """The density ahead limits its speed. A greater one behind presses it on."""
    cdef double scale = 3 / (M_PI * DISC * DISC) / square(2 * RADIUS) / (
        1 - c.wall_share * min(share_beyond(room.x) + share_beyond(room.y), 0.7)
    )
    cdef double ahead = scale * counts.x, behind = scale * counts.y
    cdef int k
    cdef double pressed = max(behind - ahead, 0.0) / (behind + 1)
    cdef double to_wall = DISC
    for k in range(me.n_walls):
        to_wall = min(to_wall, me.walls[k].distance)
    cdef double files = (room.x + room.y) / (FILE_WIDTH * me.radius / RADIUS)
    cdef double hemmed_in = min(max(2 - files, 0.0), 1.0)
    cdef double hurry = c.hurry * square(square(to_wall / DISC))
    cdef double share = share_of_free_speed(
        (c.density_scale * ahead + c.density_offset) * (1 - hurry * pressed)
    )
    # The denser the crowd, the less it helps to be quicker than most.
    cdef double speed = me.desired_speed - (1 - share) * max(me.desired_speed - FREE_SPEED, 0.0)
    cdef double in_open = 1 + c.jostling * pressed
    cdef double in_file = c.file_gap * max(1 - c.urge * pressed, 0.1)
    return Crowding(share * speed, me.time_gap * (in_open + hemmed_in * (in_file - in_open)),
                    hemmed_in * SHUFFLE * me.desired_speed)


cdef inline double call_to_back_out(CompiledWalking me, const Others* others,
                                    bint narrow) noexcept nogil:
    """At least BACKING if somebody ahead has priority in a narrow passage, or backs out of one.

    The call weakens from each person to the next, so that it cannot go round a loop for ever.
    """
    cdef const Hit* other
    cdef Vector wish = Vector(me.wish_x, me.wish_y), theirs
    cdef double signal, call = 0
    cdef Py_ssize_t k
    for k in range(others.count):
        other = &others.at[k]
        signal = others.signal[other.row]
        if signal == IN_THE_OPEN or signal == GIVING_WAY or dot(wish, offset_of(other)) <= 0:
            continue
        theirs = wish_of(others, other.row)
        if signal >= BACKING:
            if dot(wish, theirs) > 0 and other.d2 < square(2 * me.radius + 0.33) and (
                not has_priority(me, others, other)
            ):
                call = max(call, signal - 1)
        elif dot(wish, theirs) < 0 and not (narrow and has_priority(me, others, other)):
            if dot(theirs, offset_of(other)) < 0 and (
                fabs(cross(theirs, offset_of(other))) < me.radius + others.radius[other.row] + 0.13
            ):
                return BACKING + LONGEST_FILE
    return call


cdef inline double way_past(CompiledWalking me, double side, Vector room) noexcept nogil:
    """How to pass one who is so far to the left: 1 on the right, -1 on the left, 0 on neither."""
    cdef bint fits_left = room.x - side > 2.5 * me.radius
    cdef bint fits_right = room.y + side > 2.5 * me.radius
    if fits_left and fits_right:
        return 1 if side > 0.01 else -1
    return fits_right - fits_left


cdef inline Vector choose_direction(CompiledWalking me, const Constants* c, const Others* others,
                                    Vector wish, Vector room) noexcept nogil:
    cdef const Hit* other
    cdef const SensedWall* wall
    cdef Vector force = Vector(0, 0)
    cdef double push, d, inverse, nearness, ahead, side, reach
    cdef double rightward = 0, size = me.radius / RADIUS
    cdef bint is_oncoming, is_slower, is_still
    cdef double sidestep = 0 if is_lining_up(me, others) else c.sidestep
    cdef Py_ssize_t k
    for k in range(me.n_walls):
        wall = &me.walls[k]
        if wall.at_end:
            push = c.corner_push * square(max(1 - wall.distance / (size * c.corner_range), 0.0))
        else:
            push = c.wall_push * square(max(1 - wall.distance / (size * c.wall_range), 0.0))
        force = plus(force, push, Vector(wall.nx, wall.ny))
    force = plus(force, 1 - min(dot(force, wish), 0.0), wish)  # walls never push it back
    for k in range(others.count):
        other = &others.at[k]
        d = sqrt(fmax(other.d2, 1e-30))
        inverse, nearness = 1 / d, fmax(1 - d * (1 / SIGHT), 0)
        ahead, side = dot(wish, offset_of(other)) * inverse, cross(wish, offset_of(other))
        reach = c.push_range + me.radius + others.radius[other.row] - 2 * RADIUS
        if d < reach:
            push = c.push * square(1 - d / reach) * (0.6 + 0.4 * ahead) * inverse
            push *= PRIORITY_PUSH if presses_on(me, others, other) else 1
            force = plus(force, -push, offset_of(other))
        rightward += sidestep * square(nearness) * side * inverse
        # One rare branch is quicker than several that cannot be foreseen.
        is_oncoming = dot(wish, wish_of(others, other.row)) < -0.5
        is_slower = others.desired_speed[other.row] < 0.95 * me.desired_speed
        is_still = stands(others, other.row)
        if (ahead > 0) & (fabs(side) < reach) & (is_oncoming | is_slower | is_still):
            if is_oncoming and not is_still:
                rightward += nearness * (1 if side > -0.15 else -1)  # it keeps right
            else:
                push = 1 if is_still else OVERTAKING
                rightward += push * nearness * (1 - fabs(side) / reach) * way_past(me, side, room)
    return normalized(force.x + rightward * wish.y, force.y - rightward * wish.x)


cdef inline Vector choose_velocity(CompiledWalking me, const Constants* c, const Others* others,
                                   Vector direction, Crowding crowding) noexcept nogil:
    cdef const Hit* other
    cdef Vector parting = Vector(0, 0)
    cdef double speed = crowding.speed, touching, d, side, theirs
    cdef bint first, is_in_line, holds_back = is_lining_up(me, others)
    cdef Py_ssize_t k
    for k in range(others.count):
        other = &others.at[k]
        touching = me.radius + others.radius[other.row]
        if holds_back and dot(direction, offset_of(other)) > 0.3 * (d := sqrt(other.d2)) and (
            others.remaining[other.row] < me.previous_remaining and shares_place(me, others, other)
        ):
            speed = min(speed, 2 * max(d - touching - ELBOW_ROOM, 0.0) / crowding.time_gap)
        side = cross(direction, offset_of(other))
        is_in_line = (fabs(side) < c.lane * touching) & (dot(direction, offset_of(other)) > 0)
        if not is_in_line | (other.d2 < touching * touching):
            continue
        d, first = sqrt(other.d2), presses_on(me, others, other)
        if is_in_line:
            side = min(square(side / (c.lane * touching)), 0.999999)
            theirs = max(d - touching, 0.0) / (crowding.time_gap * (1 - side))
            speed = min(speed, max(theirs, c.creep_speed) if first else theirs)
        if 0 < d < touching:
            theirs = SPRING * (touching - d) / d
            # Only one who approaches with priority pushes in full.
            if first or dot(wish_of(others, other.row), offset_of(other)) > 0:
                theirs *= PRIORITY_PUSH
            parting = plus(parting, -theirs, offset_of(other))
    return plus(parting, speed, direction)


cdef inline Vector make_room(CompiledWalking me, const Others* others) noexcept nogil:
    """The velocity of one who stands: out of the way of those who have come up against it."""
    cdef const Hit* other
    cdef Vector away = Vector(0, 0), theirs
    cdef double overlap, side
    cdef Py_ssize_t k
    for k in range(others.count):
        other = &others.at[k]
        overlap = me.radius + others.radius[other.row] - sqrt(other.d2)
        if overlap <= 0 or other.d2 == 0:
            continue
        if me.waits_at_aim and shares_place(me, others, other):
            continue
        if not stands(others, other.row):
            theirs = wish_of(others, other.row)
            if dot(theirs, offset_of(other)) < 0 and (
                others.held_up[other.row] > ASKING_TIME
                or others.signal[others.own_row] == GIVING_WAY
                or me.waits_at_aim
            ):
                side = 1 if cross(theirs, offset_of(other)) < 0 else -1
                away = plus(away, side * GIVING_SPEED, Vector(-theirs.y, theirs.x))
                away = plus(away, -2 * SPRING * overlap / sqrt(other.d2), offset_of(other))
        elif others.signal[other.row] == GIVING_WAY:
            away = plus(away, -SPRING * overlap / sqrt(other.d2), offset_of(other))
    return away


cdef inline Vector keep_apart(CompiledWalking me, const Others* others, Vector step) noexcept nogil:
    """Deflect a step along the bodies and walls that it would hit, then shorten it to fit."""
    cdef const Hit* other
    cdef double d, closing, room, share = 1, length = sqrt(dot(step, step))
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
            closing = dot(step, offset_of(other)) / d
            room = max(d - room * (1 - (1 - SQUEEZED) * squeeze(others, other)), 0.0) / 2
            if closing > room + 1e-12 and attempt == 4:
                share = min(share, room / closing)
            elif closing > room + 1e-12:
                step, changed = plus(step, (room - closing) / d, offset_of(other)), True
        for k in range(me.n_walls):
            closing = -(step.x * me.walls[k].nx + step.y * me.walls[k].ny)
            room = max(me.walls[k].distance - WALL_CORE * me.radius, 0.0)
            if closing > room + 1e-12 and attempt == 4:
                share = min(share, room / closing)
            elif closing > room + 1e-12:
                step = plus(step, closing - room, Vector(me.walls[k].nx, me.walls[k].ny))
                changed = True
        if not changed:
            break
    return Vector(share * step.x, share * step.y)


cdef inline Vector fitted_step(CompiledWalking me, const Others* others, Vector velocity,
                               double most) noexcept nogil:
    """A velocity within a speed limit, and clear of bodies and walls."""
    cdef double scale = me.dt * min(1.0, most / max(sqrt(dot(velocity, velocity)), 1e-12))
    cdef Vector step = keep_apart(me, others, Vector(scale * velocity.x, scale * velocity.y))
    return Vector(step.x / me.dt, step.y / me.dt)


cdef class Walker(MovementModel):
    """The default movement model. It is fitted to measured flows, and does not get stuck."""

    defaults = {
        "desired_speed": FREE_SPEED,
        "time_gap": walker_constants.FITTED.time_gap,
        "radius": RADIUS,
        "min_vision": AHEAD + DISC,
    }
    max_dt = 0.1

    cdef Constants constants
    # For values_of().
    cdef int desired_speeds, wish_x, wish_y, remaining, rank_offsets, signals, times_held_up
    cdef Values* rank_offset
    cdef Values* held_up
    cdef Values* doubt
    cdef Values* stages_begun

    cdef int bind_columns(self, CompiledWalking me) except -1:
        self.constants = walker_constants.FITTED._asdict()
        self.wish_x, self.wish_y = me.visible("wish_x"), me.visible("wish_y")
        self.remaining, self.rank_offsets = me.visible("remaining"), me.visible("rank_offset")
        self.signals = me.visible("signal")
        self.desired_speeds, self.times_held_up = me.visible("desired_speed"), me.visible("held_up")
        self.rank_offset, self.held_up = me.parameter("rank_offset"), me.parameter("held_up")
        self.doubt, self.stages_begun = me.parameter("doubt"), me.parameter("stages_begun")

    cdef bint waits_in_queue(self, CompiledWalking me) noexcept nogil:
        """The queues for stairs stand for minutes. Whoever is held up there looks less often."""
        cdef double held_up = me.recall(self.held_up)
        if me.rules.levels is None or held_up < LONG_WAIT:
            return False
        cdef Vector last = velocity_of(me, me.me.row)
        if dot(last, Vector(me.wish_x, me.wish_y)) > STILL or (
            (me.me.engine.phases + me.id()) % <int>(LOOKING_TIME / me.dt + 1) == 0
        ):
            return False
        me.take_detours()
        me.remember(self.held_up, min(held_up + me.dt, 3 * PATIENCE))
        return True

    cdef void step(self, CompiledWalking me) noexcept nogil:
        if self.waits_in_queue(me):
            return
        cdef Near near = neighbors_apart(me)
        cdef Others others = Others(
            <Hit*>me.hit(near, 0), near.count, me.me.row, me.values_of(self.radii),
            me.values_of(self.desired_speeds), me.values_of(self.wish_x), me.values_of(self.wish_y),
            me.values_of(self.remaining), me.values_of(self.rank_offsets),
            me.values_of(self.signals), me.values_of(self.times_held_up),
        )
        cdef Vector velocity
        me.sense_walls(max(DISC, 2 * me.radius + max(PASSING_ROOM, me.desired_speed * me.dt)))
        if me.remaining == INFINITY or me.desired_speed == 0 or (
            me.waits_at_aim and me.remaining < AT_PLACE
        ):
            velocity = make_room(me, &others)
            me.signal(GIVING_WAY if dot(velocity, velocity) > 1e-4 else IN_THE_OPEN)
            if me.waits_at_aim and dot(velocity, velocity) == 0:
                velocity = plus(velocity, me.aim_distance / max(me.time_gap, me.dt),
                                Vector(me.wish_x, me.wish_y))
            velocity = fitted_step(me, &others, velocity, GIVING_SPEED)
            me.give_way(velocity.x, velocity.y)
            me.remember(self.held_up, 0)
            me.remember(self.rank_offset, INFINITY)
            return
        self.choose_route(me, &others)
        velocity = fitted_step(me, &others, self.advance(me, &others), me.desired_speed)
        me.walk(velocity.x, velocity.y)
        cdef double headway = dot(velocity, Vector(me.wish_x, me.wish_y)) / me.desired_speed
        cdef double held_up = me.recall(self.held_up) + me.dt * (1 - 20 * headway)
        me.remember(self.held_up, min(max(held_up, 0.0), 3 * PATIENCE))
        me.remember(self.rank_offset, -STAGE_RANK * me.recall_int(self.stages_begun))

    cdef void choose_route(self, CompiledWalking me, const Others* others) noexcept nogil:
        """The quickest, unless it has kept turning round between two that are about as good."""
        cdef double doubt = max(me.recall(self.doubt) - me.dt, 0.0)
        if doubt < MOST_DOUBT and not is_lining_up(me, others):
            me.take_detours()
            if dot(Vector(me.wish_x, me.wish_y), wish_of(others, others.own_row)) < 0:
                doubt += DOUBT if doubt + DOUBT < MOST_DOUBT else MOST_DOUBT
        me.remember(self.doubt, doubt)

    cdef Vector advance(self, CompiledWalking me, Others* others) noexcept nogil:
        """The velocity that it would like. It also sets its signal and its heading."""
        cdef Vector wish = Vector(me.wish_x, me.wish_y)
        if me.remaining < 2 * me.radius and not me.waits_at_aim:
            me.n_walls = 0  # an exit may lie closer to a wall than a body would go
        cdef Vector room = room_beside(me), counts = count_round(me, &self.constants, others)
        cdef bint narrow = room.x + room.y < 2 * me.radius + PASSING_ROOM
        cdef double call = call_to_back_out(me, others, narrow)
        if call >= BACKING:
            wish = normalized(-wish.x + 0.5 * wish.y, -wish.y - 0.5 * wish.x)
            counts = Vector(counts.y, counts.x)
            me.signal(call)
        else:
            me.signal(IN_PASSAGE if narrow else IN_THE_OPEN)
        cdef Crowding crowding = judge_crowding(me, &self.constants, counts, room)
        if me.waits_at_aim:
            crowding.speed = min(crowding.speed, me.aim_distance / max(me.time_gap, me.dt))
        cdef Vector heading = Vector(me.heading_x, me.heading_y)
        cdef Vector direction = choose_direction(me, &self.constants, others, wish, room)
        heading = plus(heading, min(1.0, me.dt / TURNING_TIME), plus(direction, -1, heading))
        me.face(heading.x, heading.y)
        direction = normalized(heading.x, heading.y)
        cdef Vector velocity = choose_velocity(me, &self.constants, others, direction, crowding)
        cdef double onward = dot(velocity, wish)
        if (onward if narrow else fabs(onward)) < crowding.shuffle:
            velocity = plus(velocity, crowding.shuffle - onward, wish)
        return velocity
