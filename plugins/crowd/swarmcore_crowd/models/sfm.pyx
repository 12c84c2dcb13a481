"""The social force model of Helbing, Farkas and Vicsek, with JuPedSim's defaults."""

from libc.math cimport fmax, sqrt

from swarmcore.model.table cimport Values
from swarmcore.model.turn cimport Near
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_crowd.models.motion cimport (
    CUTOFF_RANGES, Vector, accelerate, dot, falloff, left_of, neighbors_apart, own_velocity, plus,
    towards, velocity_of,
)
from swarmcore_crowd.walking cimport CompiledWalking, MovementModel

ctypedef struct ContactLaw:
    double steepness
    double stiffness
    double friction


cdef inline Vector contact_force(ContactLaw law, double strength, double overlap, Vector away,
                                 Vector slip) noexcept nogil:
    """The force from a person or a wall. `slip` is its velocity relative to this person."""
    cdef double pressed = fmax(overlap, 0)
    cdef double push = strength * falloff(overlap * law.steepness) + law.stiffness * pressed
    cdef double drag = law.friction * pressed * dot(slip, left_of(away))
    return plus(Vector(push * away.x, push * away.y), drag, left_of(away))


cdef class SocialForce(MovementModel):
    """JuPedSim's social force model, with its defaults, and walls whose friction slows people."""

    defaults = {
        "desired_speed": 0.8, "radius": 0.3, "mass": 80.0, "reaction_time": 0.5,
        "repulsion": 2000.0, "wall_repulsion": 2000.0, "repulsion_range": 0.08, "top_speed": 10.0,
    }
    max_dt = 0.01  # with longer steps the contact forces are unstable
    steers_by_portals = True

    cdef Values* stiffness
    cdef Values* friction

    cdef int bind_columns(self, CompiledWalking me) except -1:
        self.stiffness, self.friction = me.parameter("stiffness"), me.parameter("friction")

    cdef void step(self, CompiledWalking me) noexcept nogil:
        cdef Near near = neighbors_apart(me)
        cdef const Hit* others = me.hit(near, 0)
        cdef const double* radii = me.values_of(self.radii)
        cdef double decay = me.recall(self.range), strength = me.recall(self.strength), distance
        cdef ContactLaw law = ContactLaw(
            1 / decay, me.recall(self.stiffness), me.recall(self.friction)
        )
        cdef Vector velocity = own_velocity(me), force = Vector(0, 0), to
        cdef Py_ssize_t k
        for k in range(near.count):
            distance = sqrt(others[k].d2)
            to = towards(&others[k], distance)
            force = plus(force, 1, contact_force(
                law, strength, me.radius + radii[others[k].row] - distance, Vector(-to.x, -to.y),
                plus(velocity_of(me, others[k].row), -1, velocity),
            ))
        me.sense_walls(me.radius + CUTOFF_RANGES * decay)
        for k in range(me.n_walls):
            force = plus(force, 1, contact_force(
                law, me.recall(self.wall_strength), me.radius - me.walls[k].distance,
                Vector(me.walls[k].nx, me.walls[k].ny), Vector(-velocity.x, -velocity.y),
            ))
        accelerate(
            me, Vector(me.wish_x, me.wish_y), me.recall(self.reaction_time), force,
            me.recall(self.mass),
        )
