"""The WarpDriver model of Wolinski, Lin and Pettré, with JuPedSim's equations.

A person samples its straight path over the next seconds. At each sample it works out the chance of
a collision and its gradient in space and time, and then heads down that gradient. The chance for
one neighbour is a blurred unit disc, seen through a warp that follows the neighbour, scales it to
the two bodies, and widens with time.
"""

from libc.math cimport INFINITY, ceil, fabs, fmax, fmin, hypot, log, sqrt

from swarmcore.kernel.random cimport next_chance, next_uniform
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.models.motion cimport (
    Vector, cross, dot, heading_of, left_of, neighbors_apart, own_heading, plus, unit,
)
from swarmcore_crowd.walking cimport CompiledWalking, MovementModel

import math

import numpy as np

cdef enum:
    SAMPLES = 20  # of the path
    BLURS = 64    # rows of the table of the blurred disc
    RINGS = 176   # its columns

cdef double SIGHT = 7.1          # m
cdef double JITTER = 0.05        # m to either side, for each sample; it breaks symmetry
cdef double FIELD = 3            # the chance is zero farther than this along either warped axis
cdef double RINGS_A_UNIT = 40    # of warped distance
cdef double SLOPE_SPAN = 0.1     # the slope is the difference over this much to either side
cdef double MIN_BLUR = 0.02, MAX_BLUR = 10
cdef double PERSONAL_SPACE = 3   # people and walls push within so many times the touching distance
cdef double PROGRESS = 0.3       # m
cdef double PATIENCE = 5         # s without progress, after which a person steps aside
cdef double SIDESTEP_TIME = 1    # s
cdef object discs = None         # the result of blurred_discs(), once it has been asked for

# A chance of collision, and its gradient along the path, to its left, and in time.
ctypedef struct Risk:
    double chance
    double ahead
    double left
    double later

# What one person's samples have in common.
ctypedef struct Outlook:
    double interval        # s between samples
    double growth          # `time_uncertainty`
    Vector squeeze         # the factors on warped distances along and across a neighbour's heading
    Vector reach           # of a field at first, for each metre of touching distance
    const double* sharper  # the two rows of the table between which its blur lies
    const double* softer
    double share           # the weight of the second
    double[SAMPLES] jitter
    double[SAMPLES] shrinks  # the factor on distances by which a field has grown
    Risk[SAMPLES] risks


cdef object blurred_discs():
    """By blur and distance: a unit disc under a Gaussian blur, with a peak of 1, and its slope."""
    global discs
    if discs is not None:
        return discs
    blurs = np.geomspace(MIN_BLUR, MAX_BLUR, BLURS)
    angles = (np.arange(160) + 0.5) / 160 * math.pi
    half_chords, lag = np.sin(angles), round(SLOPE_SPAN * RINGS_A_UNIT)
    offsets = np.arange(-lag, RINGS + lag)[:, None] / RINGS_A_UNIT - np.cos(angles)
    table = np.empty((BLURS, RINGS, 2))
    for row, blur in zip(table, blurs * math.sqrt(2)):
        weights = half_chords * [math.erf(each) for each in half_chords / blur]
        values = (np.exp(-np.minimum((offsets / blur) ** 2, 200)) * weights).sum(axis=1)
        values /= values[lag]
        row[:, 0] = values[lag:lag + RINGS]
        row[:, 1] = (values[2 * lag:] - values[:RINGS]) / (2 * SLOPE_SPAN)
    table.flags.writeable = False
    discs = table
    return discs


cdef inline double look_up(const Outlook* outlook, int at, double onward) noexcept nogil:
    cdef const double* a = outlook.sharper + at
    cdef const double* b = outlook.softer + at
    cdef double sharp = a[0] + onward * (a[2] - a[0]), soft = b[0] + onward * (b[2] - b[0])
    return sharp + outlook.share * (soft - sharp)


cdef inline void narrow(double excess, double rate, double* times) noexcept nogil:
    """Cut the span `times` down to where excess + rate × time is not above zero."""
    cdef double crossing = -excess / rate
    times[1] = fmin(times[1], crossing if rate > 0 else INFINITY)
    times[0] = fmax(times[0], crossing if rate < 0 else 0)


cdef inline double beyond(double start, double end, double reach, double grown) noexcept nogil:
    """By how much a path along one axis stays clear of a field that grows."""
    cdef double last = reach * grown
    return fmax(fmin(start - reach, end - last), fmin(-start - reach, -end - last))


cdef inline void add_risks(Outlook* outlook, Vector start, Vector wish, double speed,
                           double their_speed, double touching) noexcept nogil:
    """Add one neighbour. `start` and `wish` are in its frame, in which it walks along x."""
    cdef Vector drift = Vector((speed * wish.x - their_speed) * outlook.interval,
                               speed * wish.y * outlook.interval)
    cdef Vector reach = Vector(touching * outlook.reach.x, touching * outlook.reach.y)
    cdef double[2] times = [0, SAMPLES - 0.5]  # counted in samples
    # Most fields lie to one side of the whole path, and the others hold only a few samples.
    cdef Vector end = plus(start, times[1], drift)
    cdef double rate = outlook.growth * outlook.interval, grown = 1 + rate * times[1]
    if JITTER < fmax(beyond(start.x, end.x, reach.x, grown),
                     beyond(start.y, end.y, reach.y, grown)):
        return
    cdef int k, ring
    for k in range(-1, 2, 2):
        narrow(k * start.x - reach.x - JITTER, k * drift.x - reach.x * rate, times)
        narrow(k * start.y - reach.y - JITTER, k * drift.y - reach.y * rate, times)
    if times[0] > times[1]:
        return
    cdef double shrink, distance, onward, chance, slope, later, scale = 1 / touching
    cdef Vector place, warped, gradient
    cdef Risk* risk
    for k in range(<int>ceil(times[0]), <int>times[1] + 1):
        shrink = outlook.shrinks[k]
        place = plus(plus(start, k, drift), outlook.jitter[k], left_of(wish))
        place = Vector(place.x * shrink * scale, place.y * shrink * scale)
        warped = Vector(place.x * outlook.squeeze.x, place.y * outlook.squeeze.y)
        if not fmax(fabs(warped.x), fabs(warped.y)) <= FIELD:
            continue
        distance = sqrt(dot(warped, warped))
        ring = <int>(distance * RINGS_A_UNIT)
        onward = distance * RINGS_A_UNIT - ring
        chance = look_up(outlook, 2 * ring, onward) * shrink * shrink
        chance *= outlook.squeeze.x * outlook.squeeze.y
        if chance < 1e-12:
            continue
        slope = look_up(outlook, 2 * ring + 1, onward) * shrink / fmax(distance, 1e-100)
        gradient = Vector(slope * warped.x * outlook.squeeze.x,
                          slope * warped.y * outlook.squeeze.y)
        later = -outlook.growth * dot(place, gradient) - their_speed * gradient.x
        # Collisions with different neighbours count as independent events.
        risk = &outlook.risks[k]
        risk.ahead = risk.ahead * (1 - chance) + dot(wish, gradient) * (1 - risk.chance)
        risk.left = risk.left * (1 - chance) + cross(wish, gradient) * (1 - risk.chance)
        risk.later = risk.later * (1 - chance) + later * (1 - risk.chance)
        risk.chance += chance * (1 - risk.chance)


cdef inline Vector descend(const Outlook* outlook, double speed, double step_size) noexcept nogil:
    """The velocity, along the path and to its left, that misses the likeliest collision."""
    cdef Risk mean = Risk(0, 0, 0, 0)
    cdef double total = 0, time = 0, left = 0, weight
    cdef int k
    for k in range(SAMPLES):
        weight = outlook.risks[k].chance
        total += weight
        time += weight * k * outlook.interval
        left += weight * outlook.jitter[k]
        mean.chance += weight * weight
        mean.ahead += weight * outlook.risks[k].ahead
        mean.left += weight * outlook.risks[k].left
        mean.later += weight * outlook.risks[k].later
    if total * outlook.interval < 1e-9:
        return Vector(speed, 0)
    cdef double stride = step_size * mean.chance / total, when = time - stride * mean.later
    if when <= 1e-9 * total:
        return Vector(speed, 0)
    return Vector((speed * time - stride * mean.ahead) / when, (left - stride * mean.left) / when)


cdef inline Vector at_most(Vector a, double limit) noexcept nogil:
    cdef double length = sqrt(dot(a, a))
    return Vector(a.x * limit / length, a.y * limit / length) if length > limit else a


cdef class WarpDriver(MovementModel):
    """JuPedSim's WarpDriver model, with its defaults."""

    defaults = {
        "desired_speed": 1.2, "radius": 0.15, "anticipation_time": 2.0, "repulsion": 0.5,
        "repulsion_range": 0.3, "min_vision": SIGHT,
    }
    max_dt = 0.1  # with longer steps bodies overlap
    steers_by_portals = True

    cdef const double[:, :, ::1] discs
    cdef int speeds
    cdef Values* horizon
    cdef Values* growth
    cdef Values* stretch
    cdef Values* narrowing
    # Every column costs all models time, so these four borrow those of gcfm and cfsm-v3.
    cdef Values* anchor_x  # where the person last made progress
    cdef Values* anchor_y
    cdef Values* stalled   # s since then
    cdef Values* sidestep  # s left of a step aside; negative for one to the right

    cdef int bind_columns(self, CompiledWalking me) except -1:
        me.extend_sight(SIGHT)
        self.discs, self.speeds = blurred_discs(), me.visible("desired_speed")
        self.horizon = me.parameter("anticipation_time")
        self.growth = me.parameter("time_uncertainty")
        self.stretch = me.parameter("velocity_uncertainty_x")
        self.narrowing = me.parameter("velocity_uncertainty_y")
        self.anchor_x, self.anchor_y = me.parameter("drive_x"), me.parameter("drive_y")
        self.stalled, self.sidestep = me.parameter("age"), me.parameter("swerve")

    cdef void step(self, CompiledWalking me) noexcept nogil:
        cdef Vector wish = Vector(me.wish_x, me.wish_y)
        cdef Vector heading = unit(own_heading(me), Vector(1, 0))
        if dot(wish, wish) == 0 or self.steps_aside(me, wish):
            return
        cdef Near near = neighbors_apart(me)
        cdef Vector velocity = at_most(self.anticipate(me, near, wish), me.desired_speed)
        velocity = plus(velocity, me.desired_speed, self.push(me, near))
        velocity = at_most(velocity, me.desired_speed)
        # Half of the new velocity keeps the old heading, which damps trembling in a dense crowd.
        velocity = plus(velocity, sqrt(dot(velocity, velocity)), heading)
        heading = unit(velocity, heading)
        me.face(heading.x, heading.y)
        me.walk(velocity.x / 2, velocity.y / 2)

    cdef inline Vector anticipate(self, CompiledWalking me, Near near, Vector wish) noexcept nogil:
        cdef const Hit* others = me.hit(near, 0)
        cdef const double* radii = me.values_of(self.radii)
        cdef const double* speeds = me.values_of(self.speeds)
        cdef double blur = fmin(fmax(me.recall(self.range), MIN_BLUR), MAX_BLUR)
        cdef double row = log(blur / MIN_BLUR) / log(MAX_BLUR / MIN_BLUR) * (BLURS - 1)
        cdef Py_ssize_t k = min(<Py_ssize_t>row, BLURS - 2)
        cdef Outlook outlook
        outlook.sharper, outlook.softer = &self.discs[k, 0, 0], &self.discs[k + 1, 0, 0]
        outlook.share, outlook.growth = row - k, me.recall(self.growth)
        outlook.interval = fmax(me.recall(self.horizon), 1e-9) / (SAMPLES - 1)
        outlook.squeeze = Vector(1 / (1 + me.recall(self.stretch)), 1 + me.recall(self.narrowing))
        outlook.reach = Vector(FIELD / outlook.squeeze.x, FIELD / outlook.squeeze.y)
        for k in range(SAMPLES):
            outlook.shrinks[k] = 1 / (1 + outlook.growth * k * outlook.interval)
            outlook.jitter[k] = next_uniform(me.random(), -JITTER, JITTER) if near.count else 0
            outlook.risks[k] = Risk(0, 0, 0, 0)
        cdef Vector theirs, away
        for k in range(near.count):
            theirs = heading_of(me, others[k].row)
            theirs = theirs if dot(theirs, theirs) > 0 else Vector(1, 0)
            away = Vector(-others[k].dx, -others[k].dy)
            add_risks(
                &outlook, Vector(dot(theirs, away), cross(theirs, away)),
                Vector(dot(theirs, wish), cross(theirs, wish)), me.desired_speed,
                speeds[others[k].row], me.radius + radii[others[k].row],
            )
        cdef Vector own = descend(&outlook, me.desired_speed, me.recall(self.strength))
        return plus(Vector(own.x * wish.x, own.x * wish.y), own.y, left_of(wish))

    cdef inline Vector push(self, CompiledWalking me, Near near) noexcept nogil:
        """From people and walls that are too close, as a multiple of the desired speed."""
        cdef const Hit* others = me.hit(near, 0)
        cdef const double* radii = me.values_of(self.radii)
        cdef Vector total = Vector(0, 0)
        cdef double reach, distance
        cdef Py_ssize_t k
        for k in range(near.count):
            reach = PERSONAL_SPACE * (me.radius + radii[others[k].row])
            if others[k].d2 < reach * reach:
                distance = sqrt(others[k].d2)
                total = plus(total, (distance - reach) / others[k].d2,
                             Vector(others[k].dx, others[k].dy))
        reach = PERSONAL_SPACE * me.radius
        me.sense_walls(reach)
        for k in range(me.n_walls):
            distance = fmax(me.walls[k].distance, 1e-6)
            total = plus(total, reach / distance - 1, Vector(me.walls[k].nx, me.walls[k].ny))
        return total

    cdef inline bint steps_aside(self, CompiledWalking me, Vector wish) noexcept nogil:
        """Track progress. One who has made none for long walks sideways, heedless of others."""
        cdef double left = me.recall(self.sidestep), stalled = me.recall(self.stalled) + me.dt
        cdef double x = (<const double*>me.rules.columns.x.seen)[me.me.row]
        cdef double y = (<const double*>me.rules.columns.y.seen)[me.me.row]
        cdef double side = 1 if left > 0 else -1
        cdef double moved = hypot(x - me.recall(self.anchor_x), y - me.recall(self.anchor_y))
        if left != 0 or moved > PROGRESS:
            me.remember(self.anchor_x, x)
            me.remember(self.anchor_y, y)
            stalled = 0
        elif stalled >= PATIENCE:
            me.remember(self.sidestep, SIDESTEP_TIME * (1 if next_chance(me.random(), 0.5) else -1))
        me.remember(self.stalled, stalled)
        if left == 0:
            return False
        cdef double stride = me.desired_speed / 2 * me.dt
        cdef Vector way = unit(plus(wish, 4 * side, left_of(wish)), wish)
        cdef int k
        me.sense_walls(2 * stride)
        for k in range(me.n_walls):
            if me.walls[k].distance + stride * dot(way, Vector(me.walls[k].nx, me.walls[k].ny)) < 0:
                side = -side
                way = unit(plus(wish, 4 * side, left_of(wish)), wish)
                break
        me.remember(self.sidestep, side * fmax(fabs(left) - me.dt, 0))
        me.face(way.x, way.y)
        me.walk(way.x * me.desired_speed / 2, way.y * me.desired_speed / 2)
        return True
