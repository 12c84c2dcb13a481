"""The pasture, and the rules of life and death."""

import math
from typing import Literal

import swarmcore as sc
from swarmcore_wolfsheep.animals import REGROWTH, SHEEP_MEAL, WOLF_MEAL, Grazing, Hunting


class WolfSheep(sc.World):
    """Sheep eat grass, wolves eat sheep, and both breed while their energy lasts."""

    class Params(sc.Params):
        size: int = sc.Field(100, ge=1, description="Side of the square, in cells")
        sheep_fertility: float = sc.Field(0.4, ge=0, le=1, description="Chance of a lamb, a step")
        wolf_fertility: float = sc.Field(0.2, ge=0, le=1, description="Chance of a cub, a step")
        order: Literal["together", "in_turn"] = sc.Field(
            "in_turn", description="Whether each species decides all at once, or one by one"
        )

    params: Params
    default_agents = {"sheep": 1000, "wolf": 500}
    time_meaning = ("steps", "")
    metric_meanings = {
        "sheep": ("animals", "Sheep alive"),
        "wolves": ("animals", "Wolves alive"),
        "grass": ("cells", "With grown grass"),
    }

    def setup(self) -> None:
        pasture, order = sc.Grid((self.params.size, self.params.size)), self.params.order
        around = sc.Moore(1, own=False)
        self.herd = self.add_population(
            "herd", Grazing, pasture, order=order, perception=around, mobility=around
        )
        self.pack = self.add_population(
            "pack", Hunting, pasture, order=order, perception=around, mobility=around
        )
        self.grass = self.add_field("grass", pasture, bool)
        self.timer = self.add_field("timer", pasture, int, visible=False)  # steps until it is grown

    def populate(self) -> None:
        super().populate()
        for animals, meal in (self.herd, SHEEP_MEAL), (self.pack, WOLF_MEAL):
            animals["energy"] = animals.random.integer(1, 2 * meal + 1)
        self.grass.values = self.grass.random.chance(0.5)
        self.timer.values = self.timer.random.integer(1, REGROWTH + 1) * ~self.grass.values

    def step(self) -> None:
        self.live(self.herd, least_energy=1, fertility=self.params.sheep_fertility)
        self.live(self.pack, least_energy=0, fertility=self.params.wolf_fertility)
        self.timer.values -= ~self.grass.values
        self.grass.values = self.timer.values == 0

    def live(self, animals: sc.Population, least_energy: float, fertility: float) -> None:
        """One species pays for its move and acts; then the starved die, and others may breed."""
        animals["energy"] -= 1
        animals.act()
        animals.remove(animals["energy"] < least_energy)
        breeds = animals.random.chance(fertility)
        animals["energy"] /= 1 + breeds
        animals.spawn(breeds, energy=animals["energy"])

    def metrics(self) -> dict[str, float]:
        return {"sheep": len(self.herd), "wolves": len(self.pack), "grass": self.grass.sum()}

    def looks(self, population: sc.Population) -> sc.Look:
        if population is self.herd:
            return sc.Look(color="ink", size=0.7, label="sheep")
        return sc.Look(color="bad", size=1.4, shape="arrow", heading=math.pi / 2, label="wolf")

    def paint_field(self, canvas: sc.Canvas, field: sc.CellField) -> None:
        canvas.heatmap(field.values, categories={"grazed": "floor", "grass": "#58ae5560"})
