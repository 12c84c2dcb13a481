"""Vicsek's flock, with noise that has a memory: a particle that veers keeps veering for a while."""

import math

import numpy as np

import swarmcore as sc


class Pose(sc.State):
    heading: float = sc.visible(0.0)
    company: int = 0  # how many others it last saw


class Flight(sc.ContinuousActions[Pose]):
    @sc.action
    def local_heading(self, me: Pose) -> float:
        """The mean direction of all in sight, itself included."""
        east, north = math.cos(me.heading), math.sin(me.heading)
        others = me.neighbors()
        for other in others:
            east += math.cos(other.heading)
            north += math.sin(other.heading)
        me.company = len(others)
        return math.atan2(north, east)

    @sc.action
    def gust(self, me: Pose) -> float:
        return me.random.normal(0, me.world.params.noise)

    @sc.action
    def fly(self, me: Pose, heading: float) -> None:
        speed = me.world.params.speed
        me.heading = heading
        me.move((speed * math.cos(heading), speed * math.sin(heading)))


class Particle(sc.Agent[Flight]):
    def __init__(self, persistence: float = 0.6) -> None:
        self.persistence = persistence
        self.veer = 0.0

    def update(self, actions: Flight) -> None:
        self.veer = self.persistence * self.veer + actions.gust()
        actions.fly(actions.local_heading() + self.veer)


class Vicsek(sc.World):
    class Params(sc.Params):
        particles: int = 500
        size: float = sc.Field(16.0, description="In units of the sight")
        speed: float = 0.3
        noise: float = sc.Field(0.25, description="The deviation of a gust, in radians")

    def setup(self) -> None:
        sky = sc.ContinuousSpace((self.params.size, self.params.size), wrap=True)
        self.flock = self.add_population("flock", Flight, sky, sight=1, max_speed=self.params.speed)

    def populate(self) -> None:
        self.flock.add(Particle, self.params.particles)
        self.flock["heading"] = self.flock.random.uniform(-math.pi, math.pi)

    def metrics(self) -> dict[str, float]:
        order = abs(np.exp(1j * self.flock["heading"].copy()).mean())
        return {"order": float(order), "company": self.flock.mean("company")}
