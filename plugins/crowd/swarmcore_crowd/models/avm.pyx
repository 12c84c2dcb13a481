"""The anticipation velocity model of Xu, Chraibi and Seyfried, with JuPedSim's equations."""

from libc.math cimport exp, fabs, fmax, fmin, sqrt

from swarmcore.kernel.random cimport next_chance
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.models.motion cimport (
    CUTOFF_RANGES, Vector, cross, dot, heading_of, left_of, neighbors_apart, own_heading,
    own_velocity, plus, towards, unit, velocity_of, walk_into_gap,
)
from swarmcore_crowd.walking cimport CompiledWalking, MovementModel
from swarmcore_crowd.wall_grid cimport SensedWall

cdef double IN_LINE = 0.001  # m; a neighbour less far to the side is passed on a random side


cdef inline Vector span_of(const SensedWall* wall) noexcept nogil:
    return Vector(wall.data[2], wall.data[3])


cdef inline double rank_of(const SensedWall* wall) noexcept nogil:
    """Its distance. Of two walls at a corner, the one that ends there is nearer, as in JuPedSim.

    So the two posts of a door turn people differently, and two who come abreast do not jam.
    """
    return wall.distance - (1e-9 if dot(span_of(wall), Vector(wall.nx, wall.ny)) > 0 else 0)


cdef inline Vector slide(Vector direction, Vector line, Vector normal, double room,
                         double pushout) noexcept nogil:
    """Turn a direction onto a line. `room` is the distance beyond the buffer, as a share of it."""
    cdef double share = dot(direction, line) / dot(line, line)
    cdef Vector along = Vector(share * line.x, share * line.y)
    if room < 0:
        return plus(along, pushout, normal)
    if dot(direction, normal) < 0:
        return plus(along, room, plus(direction, -1, along))
    return direction


cdef class AnticipationVelocity(MovementModel):
    """JuPedSim's anticipation velocity model, with its defaults."""

    defaults = {
        "desired_speed": 1.2, "time_gap": 1.06, "radius": 0.2, "reaction_time": 0.3,
        "min_vision": 3.0,
    }
    max_dt = 0.05  # with longer steps doors pass too many, and then jam
    steers_by_portals = True

    cdef int horizons
    cdef Values* horizon
    cdef Values* wall_buffer
    cdef Values* pushout

    cdef int bind_columns(self, CompiledWalking me) except -1:
        self.horizons = me.visible("anticipation_time")
        self.horizon = me.parameter("anticipation_time")
        self.wall_buffer, self.pushout = me.parameter("wall_buffer"), me.parameter("pushout")

    cdef void step(self, CompiledWalking me) noexcept nogil:
        cdef Near near = neighbors_apart(me)
        cdef Vector wish = Vector(me.wish_x, me.wish_y)
        cdef Vector heading = own_heading(me)
        cdef double sideways = self.sideways_repulsion(me, near)
        cdef Vector direction = unit(plus(wish, sideways, left_of(wish)), heading)
        cdef double share = me.dt / me.recall(self.reaction_time)
        if dot(wish, direction) * dot(wish, heading) >= 0:
            direction = unit(plus(heading, share, plus(direction, -1, heading)), heading)
        walk_into_gap(me, near, me.values_of(self.radii), self.avoid_wall(me, direction))

    cdef inline double sideways_repulsion(self, CompiledWalking me, Near near) noexcept nogil:
        """The sideways repulsion from the predicted positions of those ahead; left is positive."""
        cdef const Hit* others = me.hit(near, 0)
        cdef const double* radii = me.values_of(self.radii)
        cdef const double* horizons = me.values_of(self.horizons)
        cdef Vector wish = Vector(me.wish_x, me.wish_y), velocity = own_velocity(me), theirs, to
        cdef Vector heading = own_heading(me)
        cdef double horizon = me.recall(self.horizon), steepness = 1 / me.recall(self.range)
        cdef double total = 0, distance, gap, aside, push
        cdef Py_ssize_t k, row
        for k in range(near.count):
            row, distance = others[k].row, sqrt(others[k].d2)
            to, theirs = towards(&others[k], distance), velocity_of(me, row)
            gap = distance - me.radius - radii[row] - horizon * dot(plus(velocity, -1, theirs), to)
            # Skip those who are too far away or behind, with a single branch.
            if fmin(CUTOFF_RANGES - gap * steepness, fmax(dot(wish, to), dot(heading, to))) < 0:
                continue
            push = (1.5 - 0.5 * dot(wish, heading_of(me, row))) * exp(-fmax(gap, 0) * steepness)
            aside = cross(wish, plus(Vector(others[k].dx, others[k].dy), horizons[row], theirs))
            if fabs(aside) < IN_LINE:
                aside = 1 if next_chance(me.random(), 0.5) else -1
            total += -push if aside > 0 else push
        return me.recall(self.strength) * total

    cdef inline Vector avoid_wall(self, CompiledWalking me, Vector direction) noexcept nogil:
        """Bend a direction along the nearest wall, or away from it if within `wall_buffer`."""
        cdef double min_distance = me.radius + me.recall(self.wall_buffer)
        me.sense_walls(2 * min_distance)
        if me.n_walls == 0:
            return direction
        cdef const SensedWall* wall = me.walls
        cdef int k
        for k in range(1, me.n_walls):
            if rank_of(&me.walls[k]) < rank_of(wall):
                wall = &me.walls[k]
        cdef Vector normal = Vector(wall.nx, wall.ny), tangent = left_of(normal)
        cdef double room = wall.distance / min_distance - 1, pushout = me.recall(self.pushout)
        cdef Vector bent = slide(direction, span_of(wall), normal, room, pushout)
        # Beyond a wall's end, sliding along its line can lead back the way that the person came.
        if dot(bent, tangent) * dot(Vector(me.wish_x, me.wish_y), tangent) <= 0:
            bent = slide(direction, tangent, normal, room, pushout)
        return unit(bent, direction)
