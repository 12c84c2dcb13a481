"""The actions of a movement model written in Python. walking.pxd has those of a compiled one."""

import math
from typing import NamedTuple

import swarmcore as sc
from swarmcore_crowd.person import Person


class Wall(NamedTuple):
    distance: float
    nx: float  # the unit vector from the wall's nearest point to the person
    ny: float


class Body(NamedTuple):
    radius: float
    desired_speed: float
    time_gap: float
    heading: tuple[float, float]
    velocity: tuple[float, float]  # in the last step
    remaining: float  # the length of the route to the goal


class Walking(sc.Actions[Person]):
    """A person senses others, walls and its next steering point, and asks for a velocity."""

    def before_turn(self, me: Person) -> None:
        me.world.rules.before_turn(me)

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
        """The offset to the next bend of the route. It is zero until the person's `start`."""
        offset: tuple[float, float] = me.world.rules.steering_point(me)
        return offset

    @sc.action
    def neighbors(self, me: Person) -> sc.Neighbors:
        """The people in sight. Walls hide those behind them."""
        found: sc.Neighbors = me.world.rules.visible_neighbors(me)
        return found

    @sc.action
    def walls(self, me: Person) -> list[Wall]:
        return [Wall(*wall) for wall in me.world.rules.walls_near(me)]

    @sc.action
    def walk(self, me: Person, vx: float, vy: float) -> None:
        """Ask for a velocity. The world applies the speed limit, and stops the person at walls."""
        me.world.rules.request_velocity(me, vx, vy)
        if speed := math.hypot(vx, vy):
            me.heading_x, me.heading_y = vx / speed, vy / speed

    @sc.action
    def signal(self, me: Person, value: float) -> None:
        """Set the number that others see as this person's `signal`."""
        me.signal = value
