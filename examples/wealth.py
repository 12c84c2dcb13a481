"""Boltzmann wealth: people who hand coins to each other at random end up far from equal."""

import numpy as np

import swarmcore as sc


class Person(sc.State):
    coins: int = sc.visible(1)


def wander_and_give(me: Person) -> None:
    me.move_to(me.random_cell())
    other = me.neighbors().choice()
    if other is not None and me.coins > 0:
        other.coins += 1
        me.coins -= 1


class Wealth(sc.World):
    class Params(sc.Params):
        people: int = sc.Field(100, gt=0)
        size: int = sc.Field(10, gt=1)

    def setup(self) -> None:
        grid, ring = sc.Grid((self.params.size, self.params.size)), sc.Moore(1, own=False)
        self.people = self.add_population(
            "people", Person, grid, perception=sc.OwnCell(), mobility=ring, order="in_turn"
        )

    def populate(self) -> None:
        self.people.add(count=self.params.people)

    def step(self) -> None:
        self.people.ask(wander_and_give)

    def metrics(self) -> dict[str, float]:
        coins = np.sort(self.people["coins"])
        lorenz = coins.cumsum() / coins.sum()
        return {"coins": coins.sum(), "gini": 1 - (2 * lorenz.sum() - 1) / len(coins)}

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look(color="coins", range=(0, 8))


if __name__ == "__main__":
    print(sc.run(Wealth, seed=1)["metrics"])
