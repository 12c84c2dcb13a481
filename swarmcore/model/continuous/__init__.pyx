"""The rules of moving and sensing in continuous space, and the actions of compiled agents there."""

from libc.math cimport INFINITY, NAN, isfinite, isnan, sqrt

from swarmcore.model.carrying cimport carried
cimport swarmcore.model.continuous.collisions as collisions
from swarmcore.model.continuous.index cimport ContinuousIndex, set_position
from swarmcore.model.phase.allowance cimport is_within, moved_earlier, rule_broken, set_moved
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.turn cimport OK
from swarmcore.spaces.box cimport wrap_point

cdef double SLACK = 1 + 1e-9


cdef inline double length_of(const double* vector) noexcept nogil:
    return sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2])


cdef inline double allowance(Turn turn) noexcept nogil:
    cdef double speed = limit_of(&(<ContinuousIndex>turn.population.index).max_speed, turn.row)
    return speed if speed == INFINITY else speed * turn.duration()


cdef double max_move(Turn turn) noexcept nogil:
    cdef double earlier = moved_earlier(turn.population.index.allowance, turn.row)
    return max(allowance(turn) - earlier - turn.used.travelled, 0.0)


cdef void position(Turn turn, double* point) noexcept nogil:
    (<ContinuousIndex>turn.population.index).published(turn.row, point)


cdef inline Status check_length(Turn turn, double length) noexcept nogil:
    if not isfinite(length):
        return turn.refuse("cannot move by {0}; give finite numbers", length)
    cdef double earlier = moved_earlier(turn.population.index.allowance, turn.row)
    if not is_within(turn.used.travelled + length, earlier, allowance(turn)):
        if turn.duration() == 0:
            return turn.refuse(
                "cannot move {0:.10g} in a turn that stands for no time, as a self-timed agent's "
                "first does; `max_move` says how far it may go", length,
            )
        return turn.refuse(
            rule_broken(turn.population.index.allowance),
            earlier + turn.used.travelled + length, allowance(turn),
        )
    return OK


cdef Status check_move(Turn turn, const double* step) noexcept nogil:
    return check_length(turn, length_of(step))


cdef Status move(Turn turn, const double* step, bint* free) noexcept nogil:
    """The moves that have not landed add up to one straight way, which ends at the first wall."""
    cdef double length = length_of(step), share = 1
    cdef double way[3]
    cdef double start[3]
    cdef double end[3]
    cdef int k
    cdef Status status = check_length(turn, length)
    if status != OK:
        return status
    turn.used.travelled += length
    set_moved(turn.population.index.allowance, turn.row, turn.used.travelled)
    for k in range(3):
        turn.used.step[k] += step[k]
    (<ContinuousIndex>turn.population.index).published(turn.row, start)
    if turn.population.index.solid:
        share = collisions.free_share(turn, start, turn.used.step)
        if share < 0:
            return turn.refuse(NULL)
    for k in range(3):
        way[k] = share * turn.used.step[k]
    free[0] = (<ContinuousIndex>turn.population.index).area.travel(start, way, end) and share == 1
    set_position(<ContinuousIndex>turn.population.index, turn.row, end)
    turn.used.moved, turn.any_moved, turn.used.landed = True, True, False
    return OK


cdef Status move_within(
    Turn turn, const double* step, double clearance, double* end
) noexcept nogil:
    cdef double length = length_of(step)
    cdef bint free
    cdef int k
    cdef Status status
    if turn.used.moved or turn.population.index.solid or not length < 0.99 * clearance - 1e-6:
        status = move(turn, step, &free)
        for k in range(turn.population.index.dims):
            end[k] = (<double*>(<ContinuousIndex>turn.population.index).axis[k].data)[turn.row]
        return status
    status = check_length(turn, length)
    if status == OK:
        position(turn, end)
        for k in range(3):
            turn.used.step[k] = step[k]
            end[k] += step[k]
        wrap_point(&(<ContinuousIndex>turn.population.index).area.box, end)
        set_position(<ContinuousIndex>turn.population.index, turn.row, end)
        turn.used.travelled, turn.used.moved, turn.any_moved = length, True, True
        set_moved(turn.population.index.allowance, turn.row, length)
    return status


cdef Status sense_wall(Turn turn, double* offset, bint* found) noexcept nogil:
    cdef double point[3]
    cdef double sight
    cdef Status status = turn.sight(&sight)
    position(turn, point)
    found[0] = status == OK and (<ContinuousIndex>turn.population.index).area.wall_near(
        point, sight, offset
    )
    return status


cdef Status sense_ray(Turn turn, const double* direction, double* distance) noexcept nogil:
    cdef double point[3]
    cdef double length = length_of(direction)
    cdef Status status = turn.sight(distance)
    if status != OK:
        return status
    if not 0 < length < INFINITY:
        return turn.refuse("a direction cannot have length {0}; give a finite, nonzero one", length)
    position(turn, point)
    distance[0] = (<ContinuousIndex>turn.population.index).area.ray(
        point, [direction[0] / length, direction[1] / length, direction[2] / length], distance[0]
    )
    return OK


cdef Status sense_clear(Turn turn, const double* offset, bint* clear) noexcept nogil:
    cdef double point[3]
    cdef double sight, length = length_of(offset)
    cdef Status status = turn.sight(&sight)
    if not isfinite(length):
        return turn.refuse("cannot look at an offset of {0}; give finite numbers", length)
    position(turn, point)
    clear[0] = (
        status == OK and length <= sight * SLACK
        and (<ContinuousIndex>turn.population.index).area.sees(point, offset)
    )
    return status


cdef class CompiledContinuousActions(CompiledLinkActions):
    """Moving and sensing for compiled agents. See __init__.pxd."""

    cdef void position(self, double* point) noexcept nogil:
        position(self.me, point)

    cdef double sight(self) noexcept nogil:
        return limit_of(&self.me.population.index.sight, self.me.row)

    cdef double max_move(self) noexcept nogil:
        return max_move(self.me)

    cdef Status move(self, double dx, double dy, double dz=0) noexcept nogil:
        cdef bint free
        if dz != 0 and self.me.population.index.dims == 2:
            return self.me.refuse("cannot move {0} along z in a 2-D space", dz)
        cdef Status status = move(self.me, [dx, dy, dz], &free)
        return self.me.land() if status == OK and self.me.engine.in_turn else status

    cdef Near neighbors(self) noexcept nogil:
        cdef Near near
        self.me.look(NAN, None, &near)
        return near

    cdef Near look(self, Filter kind, double radius) noexcept nogil:
        cdef Near near = Near(0, 0)
        if isnan(radius):
            self.me.refuse("a radius cannot be nan; give a number from 0 up")
        else:
            self.me.look(radius, kind, &near)
        return near

    cdef bint nearest_wall(self, double* offset) noexcept nogil:
        cdef bint found
        sense_wall(self.me, offset, &found)
        return found

    cdef double wall_distance(self, const double* direction) noexcept nogil:
        cdef double distance
        return distance if sense_ray(self.me, direction, &distance) == OK else NAN

    cdef bint can_see(self, const double* offset) noexcept nogil:
        cdef bint clear = False
        sense_clear(self.me, offset, &clear)
        return clear

    cdef Status rays(self, const double* directions, Py_ssize_t count,
                     double* distances) noexcept nogil:
        return collisions.cast_rays(self.me, directions, count, distances, NULL)

    cdef bint carrying(self, Hit* thing) noexcept nogil:
        return carried(self.me, thing)
