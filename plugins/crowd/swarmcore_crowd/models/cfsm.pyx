"""The collision-free speed model of Tordeux, Chraibi and Seyfried, with JuPedSim's equations."""

from libc.math cimport fmax

cimport swarmcore.kernel.platform
from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.models.motion cimport (
    Vector, gap_along, keep_time_gap, own_value, repel_from_walls, set_apart, unit,
)
from swarmcore_crowd.walking cimport CompiledWalking, MovementModel

cdef extern from *:
    """
    /* exp((reach - d) * steepness) / d, for four squared distances. Single precision lets the
       compiler vectorise it. Its error, a millionth, is no more than the cut-off leaves out. */
    static inline void four_pushes(const float* squares, const float* reaches, float steepness,
                                   float* pushes) {
        SWARMCORE_UNROLL(1)
        for (int k = 0; k < 4; k++) {
            float d = sqrtf(squares[k]);
            float power = fminf(fmaxf((reaches[k] - d) * steepness * 1.44269504f, -100), 60);
            float whole = (power + 12582912.0f) - 12582912.0f;  /* rounds it */
            float r = (power - whole) * 0.693147181f, r2 = r * r;
            float rest = 1 + r + r2 * (0.5f + r * (1.0f / 6)
                + r2 * (1.0f / 24 + r * (1.0f / 120) + r2 * (1.0f / 720)));
            union { int bits; float value; } scale = {((int)whole + 127) << 23};
            pushes[k] = rest * scale.value / d;
        }
    }
    """
    void four_pushes(const float*, const float*, float, float*) noexcept nogil

cdef enum:
    BLOCK = 64  # neighbours at a time


cdef class CollisionFreeSpeed(MovementModel):
    """JuPedSim's collision-free speed model, with its defaults."""

    defaults = {"desired_speed": 1.2, "time_gap": 1.0, "radius": 0.2}
    max_dt = 0.1  # with longer steps doors pass far too few
    steers_by_portals = True

    cdef void step(self, CompiledWalking me) noexcept nogil:
        self.step_among(me, me.neighbors())

    cdef inline void step_among(self, CompiledWalking me, Near near) noexcept nogil:
        cdef const double* radii = me.values_of(self.radii)
        cdef const Hit* others = me.hit(near, 0)
        cdef double x = 0, y = 0, radius = me.radius, push
        cdef double steepness = 1 / own_value(me, self.range)
        cdef Py_ssize_t k
        cdef float[BLOCK + 4] squares, reaches, pushes
        cdef Py_ssize_t first = 0, count
        while first < near.count:
            count = min(near.count - first, BLOCK)
            for k in range(count):
                squares[k] = <float>fmax(others[first + k].d2, 1e-30)
                reaches[k] = <float>(radius + radii[others[first + k].row])
            squares[count] = squares[count + 1] = squares[count + 2] = 1
            reaches[count] = reaches[count + 1] = reaches[count + 2] = 0
            for k in range((count + 3) >> 2):
                four_pushes(squares + 4 * k, reaches + 4 * k, <float>steepness, pushes + 4 * k)
            for k in range(count):
                x -= pushes[k] * others[first + k].dx
                y -= pushes[k] * others[first + k].dy
            first += count
        push = own_value(me, self.strength)
        cdef Vector direction = Vector(me.wish_x + push * x, me.wish_y + push * y)
        repel_from_walls(me, own_value(me, self.wall_strength), own_value(me, self.wall_range),
                         &direction)
        direction = unit(direction, Vector(me.heading_x, me.heading_y))
        cdef double gap = gap_along(me, near, radii, direction)
        # Only such a gap can be to one on the same spot, so the others need no search.
        if gap < -radius and set_apart(me, near):
            self.step_among(me, near)
        else:
            keep_time_gap(me, gap, direction)


cdef class CollisionFreeSpeedV2(CollisionFreeSpeed):
    """JuPedSim's second collision-free speed model: the first, with each person's own repulsion."""
