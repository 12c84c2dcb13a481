"""The rules of `ports.vicsek` in Mesa."""

import math

import numpy as np
from mesa import Model
from mesa.experimental.continuous_space import ContinuousSpace, ContinuousSpaceAgent


class Particle(ContinuousSpaceAgent):
    def __init__(self, model, persistence=0.6):
        super().__init__(model.sky, model)
        self.position = model.rng.uniform(0, model.params.size, 2)
        self.heading = self.next_heading = self.random.uniform(-math.pi, math.pi)
        self.persistence = persistence
        self.veer = 0.0
        self.company = 0

    def step(self):
        self.veer = self.persistence * self.veer + self.random.gauss(0, self.model.params.noise)
        east, north = math.cos(self.heading), math.sin(self.heading)
        others, _ = self.get_neighbors_in_radius(1)
        for other in others:
            east += math.cos(other.heading)
            north += math.sin(other.heading)
        self.company = len(others)
        self.next_heading = math.atan2(north, east) + self.veer

    def advance(self):
        speed = self.model.params.speed
        self.heading = self.next_heading
        self.position += (speed * math.cos(self.heading), speed * math.sin(self.heading))


class Vicsek(Model):
    def __init__(self, params, seed):
        super().__init__(seed=seed)
        self.params = params
        self.sky = ContinuousSpace(
            [[0, params.size]] * 2, torus=True, random=self.random, n_agents=params.particles
        )
        Particle.create_agents(self, params.particles)

    def step(self):
        self.agents.do("step")
        self.agents.do("advance")

    def metrics(self):
        order = abs(np.exp(1j * np.array(self.agents.get("heading"))).mean())
        return {"order": order, "company": self.agents.agg("company", np.mean)}
