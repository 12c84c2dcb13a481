"""The anticipation velocity model of Xu, Chraibi and Seyfried, with JuPedSim's equations."""

from libc.math cimport exp, fabs, fmax, fmin, sqrt

from swarmcore.kernel.random cimport next_chance
from swarmcore.model.compiled cimport CompiledActions, CompiledAgent
from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.wall_grid cimport Wall
from swarmcore_crowd.models.motion cimport (
    RANGES,
    Vector,
    cross,
    dot,
    heading_of,
    left_of,
    own_heading,
    own_velocity,
    plus,
    towards,
    unit,
    velocity_of,
    walk_into_gap,
)
from swarmcore_crowd.walking cimport CompiledWalking

cdef double IN_LINE = 0.001  # m to the side, within which a coin chooses the side


cdef class AnticipationVelocity(CompiledAgent):
    """JuPedSim's anticipation velocity model, with its defaults."""

    Actions = CompiledWalking
    defaults = {
        "desired_speed": 1.2, "time_gap": 1.06, "radius": 0.2, "reaction_time": 0.3,
        "min_vision": 3.0,
    }

    cdef int radii, foresights
    cdef Values* strength
    cdef Values* spread
    cdef Values* foresight
    cdef Values* reaction_time
    cdef Values* wall_buffer
    cdef Values* pushout

    cdef int bind(self, CompiledActions actions) except -1:
        cdef CompiledWalking me = <CompiledWalking?>actions
        self.radii, self.foresights = me.visible("radius"), me.visible("anticipation_time")
        self.strength, self.spread = me.parameter("repulsion"), me.parameter("repulsion_range")
        self.foresight = me.parameter("anticipation_time")
        self.reaction_time = me.parameter("reaction_time")
        self.wall_buffer, self.pushout = me.parameter("wall_buffer"), me.parameter("pushout")

    cdef void update(self, CompiledActions actions) noexcept nogil:
        self.step(<CompiledWalking>actions)

    cdef inline void step(self, CompiledWalking me) noexcept nogil:
        cdef Near near = me.neighbors()
        cdef Vector wish = Vector(me.wish_x, me.wish_y)
        cdef Vector heading = own_heading(me)
        cdef Vector way = unit(plus(wish, self.push_to_the_left(me, near), left_of(wish)), heading)
        cdef double share = me.dt / me.recall(self.reaction_time)
        if dot(wish, way) * dot(wish, heading) >= 0:
            way = unit(plus(heading, share, plus(way, -1, heading)), heading)
        walk_into_gap(me, near, me.shown(self.radii), self.along_walls(me, way))

    cdef inline double push_to_the_left(self, CompiledWalking me, Near near) noexcept nogil:
        """Away from where those ahead will soon be."""
        cdef const Hit* others = me.hit(near, 0)
        cdef const double* radii = me.shown(self.radii)
        cdef const double* foresights = me.shown(self.foresights)
        cdef Vector wish = Vector(me.wish_x, me.wish_y), mine = own_velocity(me), theirs, to
        cdef Vector heading = own_heading(me)
        cdef double foresight = me.recall(self.foresight), steepness = 1 / me.recall(self.spread)
        cdef double total = 0, distance, gap, aside, push
        cdef Py_ssize_t k, row
        for k in range(near.count):
            row, distance = others[k].row, sqrt(others[k].d2)
            to, theirs = towards(&others[k], distance), velocity_of(me, row)
            gap = distance - me.radius - radii[row] - foresight * dot(plus(mine, -1, theirs), to)
            # One test, for those who are too far and those who are behind.
            if fmin(RANGES - gap * steepness, fmax(dot(wish, to), dot(heading, to))) < 0:
                continue
            push = (1.5 - 0.5 * dot(wish, heading_of(me, row))) * exp(-fmax(gap, 0) * steepness)
            aside = cross(wish, plus(Vector(others[k].dx, others[k].dy), foresights[row], theirs))
            if fabs(aside) < IN_LINE:
                aside = 1 if next_chance(me.random(), 0.5) else -1
            total += -push if aside > 0 else push
        return me.recall(self.strength) * total

    cdef inline Vector along_walls(self, CompiledWalking me, Vector way) noexcept nogil:
        """The nearest wall bends its way, and turns it back if it is within the buffer."""
        cdef double least = me.radius + me.recall(self.wall_buffer)
        me.sense_walls(2 * least)
        if me.n_walls == 0:
            return way
        cdef const Wall* wall = me.walls
        cdef int k
        for k in range(1, me.n_walls):
            if me.walls[k].distance < wall.distance:
                wall = &me.walls[k]
        cdef Vector normal = Vector(wall.nx, wall.ny)
        cdef double outwards = dot(way, normal), wanted = outwards
        if wall.distance < least:
            wanted = me.recall(self.pushout)
        elif outwards < 0:
            wanted = outwards * (wall.distance - least) / least
        return unit(plus(way, wanted - outwards, normal), way)
