"""Schelling's segregation: a mild wish for like neighbours sorts a whole town."""

from typing import Literal

import swarmcore as sc


class Resident(sc.State):
    group: Literal["red", "blue"] = sc.visible("red")
    alike: float = 0.0  # the share of its neighbours that were of its group at its last turn


def settle(me: Resident) -> None:
    me.alike = me.count_equal("group", me.group) / max(len(me.neighbors()), 1)
    if me.alike < me.world.params.wanted:
        me.move_to(me.random_cell(empty=True))


class Schelling(sc.World):
    class Params(sc.Params):
        size: int = 20
        density: float = sc.Field(0.8, gt=0, lt=1)
        wanted: float = sc.Field(0.4, description="The least share of like neighbours")

    def setup(self) -> None:
        grid = sc.Grid((self.params.size, self.params.size), capacity=1)
        self.town = self.add_population(
            "town", Resident, grid, perception=sc.Moore(1), mobility=sc.Anywhere(), order="in_turn"
        )

    def populate(self) -> None:
        self.town.add(count=int(self.params.density * self.params.size**2))
        self.town["group"][::2] = "blue"

    def step(self) -> None:
        self.town.ask(settle)

    def metrics(self) -> dict[str, float]:
        unhappy = self.town.count(self.town["alike"] < self.params.wanted)
        return {"alike": self.town.mean("alike"), "unhappy": unhappy}

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look(color="group", shape="square")


if __name__ == "__main__":
    print(sc.run(Schelling, seed=1)["metrics"])
