"""What a kernel can do in continuous space. Vectors are three doubles."""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t

cimport swarmcore.model.carrying as carrying
cimport swarmcore.model.continuous as continuous
cimport swarmcore.model.continuous.collisions as collisions
from swarmcore.model.native.frame cimport CallFrame, hits_hold
from swarmcore.model.turn cimport OK, Turn
from swarmcore.spaces.cell_list cimport Hit

from swarmcore.model.native.operation import Operation


cdef int64_t move(CallFrame frame, double x, double y, double z) noexcept nogil:
    """Like a ray, it lists the bodies in its way, which may move the turn's hits."""
    cdef const void* before = frame.turn.hits.at
    cdef bint free = False
    if continuous.move(frame.turn, [x, y, z], &free) != OK:
        return -1
    return free != 0 if hits_hold(frame, before, frame.turn.hits.count) else -1


cdef int64_t nearest_wall(Turn turn, double* offset) noexcept nogil:
    cdef bint found = False
    return found != 0 if continuous.sense_wall(turn, offset, &found) == OK else -1


cdef int64_t wall_distance(Turn turn, double x, double y, double z, double* out) noexcept nogil:
    return continuous.sense_ray(turn, [x, y, z], out)


cdef int64_t ray(CallFrame frame, double x, double y, double z,
                 double* out, Hit* met) noexcept nogil:
    cdef const void* before = frame.turn.hits.at
    if collisions.cast_rays(frame.turn, [x, y, z], 1, out, met) != OK:
        return True
    return not hits_hold(frame, before, frame.turn.hits.count)


cdef int64_t can_see(Turn turn, double x, double y, double z) noexcept nogil:
    cdef bint clear = False
    return clear != 0 if continuous.sense_clear(turn, [x, y, z], &clear) == OK else -1


cdef int64_t carried(Turn turn, Hit* thing) noexcept nogil:
    return carrying.carried(turn, thing)


cdef int64_t pick_up(Turn turn, int64_t source, int64_t row) noexcept nogil:
    cdef Hit thing = Hit(NAN, NAN, NAN, NAN, <int32_t>row, <int32_t>source)
    return carrying.pick_up(turn, &thing)


cdef int64_t drop(Turn turn) noexcept nogil:
    return carrying.drop(turn)


OPERATIONS = {
    "move": Operation(<size_t>move, "Fddd>n"),
    "max_move": Operation(<size_t>continuous.max_move, "T>d"),
    "nearest_wall": Operation(<size_t>nearest_wall, "Tp>n"),
    "wall_distance": Operation(<size_t>wall_distance, "Tdddp>s"),
    "ray": Operation(<size_t>ray, "Fdddpp>s"),
    "can_see": Operation(<size_t>can_see, "Tddd>n"),
    "carried": Operation(<size_t>carried, "Tp>i"),
    "pick_up": Operation(<size_t>pick_up, "Tii>s"),
    "drop": Operation(<size_t>drop, "T>s"),
}
