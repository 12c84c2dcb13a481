"""The sky."""

import math
from typing import Literal

import numpy as np

import swarmcore as sc
from swarmcore_flock.actions import BirdActions, BirdBatchActions
from swarmcore_flock.compiled import CompiledBirdActions


class Flock(sc.World):
    """Birds in a wrapped square gather into flocks, each steering by those it sees."""

    class Params(sc.Params):
        size: float = sc.Field(150, gt=0, description="Side of the square")
        sight: float = sc.Field(15, ge=0, description="How far a bird sees")
        order: Literal["together", "in_turn"] = sc.Field(
            "together", description="Whether birds decide all at once, or one by one"
        )

    params: Params
    default_agents = {"bird": 400}
    time_meaning = ("steps", "")
    metric_meanings = {
        "neighbors": ("birds", "Mean number in a bird's sight"),
        "polarization": ("", "1 if all fly the same way, near 0 if at random"),
    }

    def setup(self) -> None:
        self.birds = self.add_population(
            "birds",
            (BirdActions, BirdBatchActions, CompiledBirdActions),
            sc.ContinuousSpace((self.params.size, self.params.size), wrap=True),
            order=self.params.order,
            sight=self.params.sight,
            max_speed=1,
        )

    def populate(self) -> None:
        super().populate()
        self.birds["vx"] = self.birds.random.uniform(-1, 1)
        self.birds["vy"] = self.birds.random.uniform(-1, 1)

    def step(self) -> None:
        self.birds.act()

    def metrics(self) -> dict[str, float]:
        birds = self.birds
        neighbors = birds.mean(birds.neighbors().count())
        speed = np.maximum(np.hypot(birds["vx"], birds["vy"]), 1e-300)
        heading = birds.mean(birds["vx"] / speed), birds.mean(birds["vy"] / speed)
        return {"neighbors": neighbors, "polarization": math.hypot(*heading)}

    def looks(self, population: sc.Population) -> sc.Look:
        """Birds that fly the same way have the same colour."""
        return sc.Look(color="heading", heading=("vx", "vy"))
