"""The arena: a nest, two piles of crumbs, and pheromone on a grid."""

import math

import numpy as np

import swarmcore as sc
from swarmcore_ants.senses import NEST, SIGHT, Foraging

RADIUS = 0.15  # of a body
PILES = [(0.2, 0.25), (0.8, 0.7)]  # as shares of the side
EVAPORATION_PERIOD = 5.0


class Ants(sc.World):
    """Ants carry crumbs to their nest, and mark the way with pheromone that evaporates."""

    class Params(sc.Params):
        size: int = sc.Field(50, ge=20, le=5000, description="Side of the arena, in strides")
        crumbs: int = sc.Field(600, ge=0, description="Crumbs, over both piles")
        half_life: float = sc.Field(40, gt=0, description="Of pheromone, s")
        noise: float = sc.Field(0.3, ge=0, le=10, description="Error of bearings and smells")

    params: Params
    dt = None
    default_until = 500
    transient = ("pheromone",)  # the field stores it
    default_agents = {"follower": 20, "scout": 20}
    time_meaning = ("s", "")
    metric_meanings = {
        "lying": ("crumbs", "On the ground"),
        "carried": ("crumbs", "Being carried"),
        "home_*": ("crumbs", "Brought home so far by * ants"),
    }

    def setup(self) -> None:
        size = self.params.size
        arena = sc.ContinuousSpace((size, size))
        self.nest = (size / 2, size / 2)
        self.crumbs = self.add_objects("crumbs", arena)
        self.ants = self.add_population(
            "ants", Foraging, arena, self_timed=True, sight=SIGHT, max_speed=1, radius=RADIUS
        )
        # The antennae read this array during a phase, which is safe as only events change it.
        self.pheromone = self.add_field("pheromone", sc.Grid((size, size))).values
        self.every(EVAPORATION_PERIOD, self.evaporate)

    def populate(self) -> None:
        super().populate()
        self.ants["heading"] = self.ants.random.uniform(0, math.tau)
        self.ants.wake(self.ants.ids, self.ants.random.uniform(0, 1))
        random, places = self.random.stream("crumbs"), []
        for k in range(self.params.crumbs):
            offset = 2 * math.sqrt(random.uniform(0, 1)), random.uniform(0, math.tau)
            x, y = np.multiply(PILES[k % len(PILES)], self.params.size)
            places.append(
                (x + offset[0] * math.cos(offset[1]), y + offset[0] * math.sin(offset[1]))
            )
        self.crumbs.create(len(places), at=np.reshape(places, (-1, 2)))

    def pheromone_at(self, x: float, y: float) -> float:
        size = self.params.size
        return float(self.pheromone[int(x), int(y)]) if 0 <= x < size and 0 <= y < size else 0.0

    def deposit(self, x: float, y: float) -> None:
        last = self.params.size - 1
        self.pheromone[min(int(x), last), min(int(y), last)] += 1

    def evaporate(self) -> None:
        self.pheromone *= 0.5 ** (EVAPORATION_PERIOD / self.params.half_life)

    def metrics(self) -> dict[str, float]:
        carried = self.crumbs.count(self.crumbs["carrier"] >= 0)
        home = {
            f"home_{role.name}": self.ants.sum("delivered", self.ants.is_kind(role.name))
            for role, count in self.cast.items()
            if count
        }
        return {"lying": len(self.crumbs) - carried, "carried": carried, **home}

    def paint_space(self, canvas: sc.Canvas, space: object) -> None:
        if space is self.ants.space:
            canvas.heatmap(self.pheromone, None, (0, 6), "haze", "pheromone", smooth=True)
            canvas.markers([self.nest], size=2 * NEST, color="ink", shape="ring")

    def looks(self, population: sc.Population) -> sc.Look:
        if population is self.crumbs:
            return sc.Look(color="good", size=0.35, shape="disc", label="crumb")
        return sc.Look(size=1.1, shape="arrow", heading="heading")
