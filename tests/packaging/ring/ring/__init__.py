"""A third party's package that adds a kind of space, a world in it, and a command."""

from dataclasses import dataclass

import numpy as np

import swarmcore as sc


@dataclass
class Ring:
    length: float


class RingAdapter(sc.SpaceAdapter[Ring]):
    columns = {"along": float}

    def place(self, value):
        return value % self.space.length

    def random_places(self, random):
        return random.uniform(0, self.space.length)

    def offsets(self, start, ends):
        half = self.space.length / 2
        return (ends - start + half) % self.space.length - half

    def bounds(self):
        return -1.2, -1.2, 1.2, 1.2

    def points(self, columns):
        angles = 2 * np.pi * columns["along"] / self.space.length
        return np.cos(angles), np.sin(angles)


class SharedRing(Ring):
    """The same, with the methods that an adapter may leave out."""


class SharedRingAdapter(RingAdapter):
    def spans(self, place, radius):
        laps = -self.space.length, 0, self.space.length
        return [(place + lap - radius - 1e-9, place + lap + radius + 1e-9) for lap in laps]

    def partition(self, comm):
        return sc.BoxPartition(comm, ["along"], [0], [self.space.length], wrap=True)


class Car(sc.State):
    speed: float = sc.visible(0.0)


class Driving(sc.SpaceActions[Car]):
    @sc.action
    def drive(self, me, speed):
        me.speed = speed
        me.move_to(me.position + speed)


class Driver(sc.Agent[Driving]):
    def update(self, actions):
        gap = min(actions.neighbors().where("dx", ">", 0).min("dx"), 4)
        actions.drive(gap * actions.random.uniform(0.25, 0.5))


class Road(sc.World):
    class Params(sc.Params):
        shared: bool = False

    default_agents = {"driver": 40}

    def setup(self):
        ring = (SharedRing if self.params.shared else Ring)(100)
        self.cars = self.add_population("cars", Driving, ring, sight=5, max_speed=2)

    def metrics(self):
        return {"speed": self.cars.mean("speed")}


@sc.hookimpl
def swarmcore_register(registry):
    registry.add_space(Ring, RingAdapter)
    registry.add_space(SharedRing, SharedRingAdapter)
    registry.add_world("road", Road)
    registry.add_agent("driver", Driver)
    registry.add_command("laps", "ring.commands:laps", "Count the laps in a distance.")
    registry.add_command("lost", "ring.missing:lost")
