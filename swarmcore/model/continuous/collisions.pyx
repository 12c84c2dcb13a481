"""Bodies that never overlap each other or a wall, and rays.

Those that move together cannot know each other's steps. So each may close only half of the gap to
another, which is safe whatever the other does, and needs no order among them.
"""

from cpython.object cimport PyObject
from libc.math cimport INFINITY, NAN, sqrt

from swarmcore.model.continuous.index cimport ContinuousIndex, skin
from swarmcore.model.engine cimport PopulationData, check_ghost_range
from swarmcore.model.turn cimport OK
from swarmcore.spaces.box cimport wrap_point
from swarmcore.spaces.continuous.space cimport ContinuousSpace


cdef inline double along(const Hit* hit, const double* vector) noexcept nogil:
    return hit.dx * vector[0] + hit.dy * vector[1] + hit.dz * vector[2]


cdef inline double sphere_distance(const Hit* hit, const double* way, double radius) noexcept nogil:
    """The distance along a unit vector to a sphere round the hit; infinite if it misses."""
    cdef double ahead = along(hit, way), inside = radius * radius - hit.d2 + ahead * ahead
    return max(ahead - sqrt(inside), 0.0) if (ahead > 0) & (inside > 0) else INFINITY


cdef inline double radius_at(Turn turn, const Hit* hit) noexcept nogil:
    return (<ContinuousIndex>(<PopulationData>turn.engine.data_at[hit.source]).index).radius


cdef bint gather_bodies(Turn turn, const double* centre, double reach) noexcept nogil:
    """Append all bodies whose surface is within `reach` of a point, other than the agent's."""
    cdef PyObject* other
    cdef int k, source
    check_ghost_range(turn.engine, reach)
    for k in range(turn.population.n_same_space):
        source = turn.population.same_space[k]
        other = <PyObject*>(<PopulationData>turn.engine.data_at[source]).index
        if (<ContinuousIndex>other).solid and not (<ContinuousIndex>other).touching(
            centre, reach, turn.row if source == turn.population.number else -1, source, &turn.hits
        ):
            return False
    return True


cdef inline double clearance(ContinuousSpace area, const double* start, const double* way,
                             double done, double reach) noexcept nogil:
    """The distance to the nearest wall after going `done` along a way; infinite beyond `reach`."""
    cdef double point[3]
    cdef double offset[3]
    cdef int k
    for k in range(3):
        point[k], offset[k] = start[k] + done * way[k], 0
    wrap_point(&area.box, point)
    if not area.wall_near(point, reach, offset):
        return INFINITY
    return sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2])


cdef double until_wall(ContinuousSpace area, const double* start, const double* way, double length,
                       double radius) noexcept nogil:
    """How far a body can go before it touches a wall, found in steps of its clearance."""
    cdef double done = 0, room = clearance(area, start, way, 0, radius + length), further
    cdef int _
    radius = min(radius, room)  # one that was put right against a wall may still slide along it
    for _ in range(100_000):
        if room - radius >= length - done:
            return length
        further = min(done + max(room - radius, radius / 8), length)
        room = clearance(area, start, way, further, radius + length - further)
        if room < radius:
            break
        done = further
    else:
        return done
    for _ in range(16):
        if clearance(area, start, way, (done + further) / 2, radius) < radius:
            further = (done + further) / 2
        else:
            done = (done + further) / 2
    return done


cdef double free_share(Turn turn, const double* start, const double* step) noexcept nogil:
    cdef double radius = (<ContinuousIndex>turn.population.index).radius
    cdef double length = sqrt(step[0] * step[0] + step[1] * step[1] + step[2] * step[2])
    if length == 0:
        return 1
    cdef double[3] way = [step[0] / length, step[1] / length, step[2] / length]
    cdef double go = length, touching, d, closing
    cdef Py_ssize_t first = turn.hits.count, k
    cdef const Hit* hit
    if not gather_bodies(turn, start, (radius + 2 * length) * skin() * skin()):
        return -1
    for k in range(first, turn.hits.count):
        hit = &turn.hits.at[k]
        touching = (radius + radius_at(turn, hit)) * skin()
        if turn.engine.alone or hit.source != turn.population.number:
            go = min(go, sphere_distance(hit, way, touching))
            continue
        d = sqrt(hit.d2)
        closing = along(hit, way) / d
        if closing > 0:
            go = min(go, max(d - touching, 0.0) / 2 / closing)
    turn.hits.count = first
    go = until_wall((<ContinuousIndex>turn.population.index).area, start, way, go, radius * skin())
    return 1 if go == length else go / length


cdef Status cast_rays(Turn turn, const double* directions, Py_ssize_t count, double* distances,
                      Hit* met) noexcept nogil:
    cdef double sight, length, distance
    cdef double start[3]
    cdef double way[3]
    cdef const double* given
    cdef Py_ssize_t first = turn.hits.count, ray, k
    cdef Status status = turn.sight(&sight)
    if status != OK:
        return status
    (<ContinuousIndex>turn.population.index).published(turn.row, start)
    if not gather_bodies(turn, start, sight):
        return turn.refuse(NULL)
    for ray in range(count):
        given = directions + 3 * ray
        length = sqrt(given[0] * given[0] + given[1] * given[1] + given[2] * given[2])
        if not 0 < length < INFINITY:
            status = turn.refuse("a direction cannot have length {0}; give a finite one", length)
            break
        length = 1 / length
        way[0], way[1], way[2] = given[0] * length, given[1] * length, given[2] * length
        distances[ray] = (<ContinuousIndex>turn.population.index).area.ray(start, way, sight)
        if met != NULL:
            met[ray] = Hit(NAN, NAN, NAN, NAN, -1, 0)
        for k in range(first, turn.hits.count):
            distance = sphere_distance(&turn.hits.at[k], way, radius_at(turn, &turn.hits.at[k]))
            if distance < distances[ray]:
                distances[ray] = distance
                if met != NULL:
                    met[ray] = turn.hits.at[k]
    turn.hits.count = first
    return status
