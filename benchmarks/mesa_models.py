"""The rules of `schelling` and `wolfsheep` at their defaults, as a Mesa user would write them.

Neither model collects data as it runs. `metrics()` answers as our worlds do, when asked.
"""

import numpy as np
from mesa import Agent, Model
from mesa.discrete_space import Cell, CellAgent, OrthogonalMooreGrid


class Resident(CellAgent):
    def __init__(self, model, cell, group):
        super().__init__(model)
        self.cell = cell
        self.group = group

    def is_happy(self):
        neighbors = self.cell.get_neighborhood(radius=self.model.radius).agents
        return sum(other.group == self.group for other in neighbors) >= self.model.wanted

    def step(self):
        if not self.is_happy():
            self.cell = self.model.grid.select_random_empty_cell()


class Schelling(Model):
    def __init__(self, residents=8000, size=100, radius=2, wanted=8, seed=None):
        super().__init__(seed=seed)
        self.radius = radius
        self.wanted = wanted
        self.grid = OrthogonalMooreGrid((size, size), torus=False, capacity=1, random=self.random)
        for i, cell in enumerate(self.random.sample(self.grid.all_cells.cells, residents)):
            Resident(self, cell, group=i % 2)

    def step(self):
        self.agents.shuffle_do("step")

    def metrics(self):
        return {"happy": np.mean(self.agents.map("is_happy"))}


class Animal(CellAgent):
    meal: int
    least_energy: int
    fertility: float

    def __init__(self, model, cell, energy):
        super().__init__(model)
        self.cell = cell
        self.energy = energy

    def step(self):
        self.cell = self.cell.neighborhood.select_random_cell()
        self.energy -= 1
        self.eat()
        if self.energy < self.least_energy:
            self.remove()
        elif self.random.random() < self.fertility:
            self.energy /= 2
            type(self)(self.model, self.cell, self.energy)


class Sheep(Animal):
    meal, least_energy, fertility = 5, 1, 0.4

    def eat(self):
        if self.cell.timer == 0:
            self.cell.timer = self.model.regrowth
            self.energy += self.meal


class Wolf(Animal):
    meal, least_energy, fertility = 13, 0, 0.2

    def eat(self):
        if prey := [other for other in self.cell.agents if isinstance(other, Sheep)]:
            self.random.choice(prey).remove()
            self.energy += self.meal


class WolfSheep(Model):
    def __init__(self, sheep=1000, wolves=500, size=100, regrowth=10, seed=None):
        super().__init__(seed=seed)
        self.regrowth = regrowth
        shape = size, size
        self.grid = OrthogonalMooreGrid(shape, torus=False, random=self.random)
        # Steps until a cell's grass is grown. A layer costs Mesa less than an agent for each patch.
        self.timers = self.grid.create_property_layer("timer", default_value=0, dtype=int)
        grown = self.rng.random(shape) < 0.5
        self.timers.data[:] = np.where(grown, 0, self.rng.integers(1, regrowth + 1, shape))
        for species, count in [(Sheep, sheep), (Wolf, wolves)]:
            for cell in self.random.choices(self.grid.all_cells.cells, k=count):
                species(self, cell, energy=self.random.randint(1, 2 * species.meal))

    def step(self):
        self.agents_by_type[Sheep].shuffle_do("step")
        self.agents_by_type[Wolf].shuffle_do("step")
        self.timers.data[self.timers.data > 0] -= 1

    def metrics(self):
        return {
            "sheep": len(self.agents_by_type[Sheep]),
            "wolves": len(self.agents_by_type[Wolf]),
            "grass": np.count_nonzero(self.timers.data == 0),
        }


def forget_models():
    """Empty the caches in which Mesa keeps every past model, so that no run pays for another."""
    Agent._ids.clear()
    Cell.get_neighborhood.cache_clear()
    Cell._neighborhood.cache_clear()
