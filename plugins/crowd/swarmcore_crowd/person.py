"""A person's columns, and the actions of a movement model written in Python."""

import math
from typing import NamedTuple

import swarmcore as sc
from swarmcore.journeys import Traveller


class Person(Traveller):
    """In m, s, kg and N. Its parameters come first; a model's `defaults` replace these.

    Names in brackets are JuPedSim's. What it has once for a model, each person has here.
    """

    radius: float = sc.visible(0.2)  # gcfm: half its width at its desired speed [b_min]
    desired_speed: float = 1.34  # also its speed limit, unless `top_speed` is higher
    time_gap: float = 1.0
    start: float = 0.0  # it stands still until this time
    repulsion: float = 8.0  # [strength_neighbor_repulsion; sfm: agent_scale]
    # [range_neighbor_repulsion; sfm: force_distance, for walls too;
    # gcfm: max_neighbor_interaction_distance]
    repulsion_range: float = 0.1
    wall_repulsion: float = 5.0  # [strength_geometry_repulsion; sfm: obstacle_scale]
    # [range_geometry_repulsion; gcfm: max_geometry_interaction_distance]
    wall_repulsion_range: float = 0.02
    top_speed: float = 0.0  # to which the world lets forces drive it, beyond its desired speed
    min_vision: float = 0.0  # it senses at least this far

    # cfsm-v3
    range_ahead: float = 20.0  # in units of `repulsion_range` [range_x_scale]
    range_aside: float = 8.0  # likewise [range_y_scale]
    max_swerve: float = 1.57  # rad [theta_max_upper_bound]
    buffer: float = 0.0  # taken off the gap ahead [agent_buffer]
    # avm
    wall_buffer: float = 0.1  # [wall_buffer_distance]
    pushout: float = 0.3  # how steeply it leaves that buffer [pushout_strength]
    anticipation_time: float = sc.visible(1.0)
    reaction_time: float = 0.5  # also sfm, and gcfm [tau]
    # sfm
    mass: float = 80.0  # also gcfm
    stiffness: float = 120_000.0  # N/m [body_force]
    friction: float = 240_000.0  # kg/(m s)
    # gcfm
    rest_half_length: float = 0.2  # of its ellipse, when it stands [a_min]
    rest_half_width: float = 0.4  # [b_max]
    stretch: float = 1.0  # half length gained for each m/s [a_v]
    fade: float = 0.1  # [max_neighbor_interpolation_distance]
    wall_fade: float = 0.1  # [max_geometry_interpolation_distance]
    max_repulsion: float = 9.0  # [max_neighbor_repulsion_force]
    max_wall_repulsion: float = 3.0  # [max_geometry_repulsion_force]

    group: int = 0  # a number for transitions to go by
    pace: float = 1.0  # the share of its desired speed that its zone allows
    vision: float = 2.0  # how far it senses
    vx: float = sc.visible(0.0)  # [velocity; gcfm: speed times orientation]
    vy: float = sc.visible(0.0)
    heading_x: float = sc.visible(0.0)  # [orientation]; if zero, it turns to its wish at once
    heading_y: float = sc.visible(0.0)
    wish_x: float = sc.visible(0.0)  # the unit vector to its steering point
    wish_y: float = sc.visible(0.0)
    remaining: float = sc.visible(math.inf)  # the length of its way
    signal: float = sc.visible(0.0)  # whatever its model shows to others
    swerve: float = 0.0  # cfsm-v3: the angle by which it has turned aside [heading_angle]
    drive_x: float = 0.0  # gcfm: its wish, smoothed [desired_direction, or e0]
    drive_y: float = 0.0
    age: float = 0.0  # gcfm: for how long it has walked
    half_length: float = sc.visible(0.0)  # gcfm: its ellipse now; zero for a round body
    half_width: float = sc.visible(0.0)
    aim_x: float = 0.0  # its steering point
    aim_y: float = 0.0
    beyond: float = math.inf  # the length of its way from there
    aimed_for: int = -1  # the goal for which that was looked up
    aimed_at: float = -math.inf  # and when
    closest: float = math.inf  # `remaining` when it last made progress
    last_goal: int = -1  # and the goal that it had then
    crossed: int = 0  # a bit for each measurement line that it has crossed
    crossing: int = 0  # the same, for this step


class Wall(NamedTuple):
    distance: float
    nx: float  # the unit vector from its nearest point to the person
    ny: float


class Body(NamedTuple):
    radius: float
    desired_speed: float
    time_gap: float
    heading: tuple[float, float]
    velocity: tuple[float, float]  # in the last step
    remaining: float  # the length of its way


class Walking(sc.Actions[Person]):
    """A person senses others, walls and its next steering point, and asks for a velocity."""

    def before_turn(self, me: Person) -> None:
        me.world.rules.begin(me)

    @sc.action
    def body(self, me: Person) -> Body:
        before = me.find(me.id)
        assert before is not None
        heading, velocity = (me.heading_x, me.heading_y), (before.vx, before.vy)
        speed = me.desired_speed * me.pace
        return Body(me.radius, speed, me.time_gap, heading, velocity, me.remaining)

    @sc.action
    def dt(self, me: Person) -> float:
        return float(me.world.dt)

    @sc.action
    def steering_point(self, me: Person) -> tuple[float, float]:
        """The offset to the next bend of its way; zero while it waits to start."""
        offset: tuple[float, float] = me.world.rules.steering_point(me)
        return offset

    @sc.action
    def neighbors(self, me: Person) -> sc.Neighbors:
        """Those that it sees, which is not through walls."""
        found: sc.Neighbors = me.world.rules.seen_by(me)
        return found

    @sc.action
    def walls(self, me: Person) -> list[Wall]:
        return [Wall(*wall) for wall in me.world.rules.walls_near(me)]

    @sc.action
    def walk(self, me: Person, vx: float, vy: float) -> None:
        """Ask for a velocity. The world holds it to its speed limit, and stops it at walls."""
        me.world.rules.ask(me, vx, vy)
        if speed := math.hypot(vx, vy):
            me.heading_x, me.heading_y = vx / speed, vy / speed

    @sc.action
    def signal(self, me: Person, value: float) -> None:
        """Show a number to others, as their neighbour's `signal`."""
        me.signal = value
