"""Epstein's civil violence: the aggrieved rebel where arrest seems unlikely, so unrest erupts."""

import math
from typing import Literal

import swarmcore as sc


class Person(sc.State):
    role: Literal["quiet", "active", "jailed", "cop"] = sc.visible("quiet")
    hardship: float = 0.0
    caution: float = 0.0
    sentence: int = 0  # the steps left in jail


def take_turn(me: Person) -> None:
    if me.sentence > 0:
        me.sentence -= 1
        return
    if me.role == "cop":
        arrest(me)
    else:
        choose_side(me)
    if (cell := me.random_cell(empty=True)) is not None:
        me.move_to(cell)


def arrest(me: Person) -> None:
    rebel = me.neighbors().where("role", "==", "active").choice()
    if rebel is not None:
        rebel.role = "jailed"
        rebel.sentence = me.random.integer(0, me.world.params.longest_sentence + 1)


def choose_side(me: Person) -> None:
    params = me.world.params
    cops, rebels = me.count_equal("role", "cop"), me.count_equal("role", "active") + 1
    # Rounded, as in Mesa's version: a crowd that far outnumbers the cops then fears nothing.
    risk = 1 - math.exp(-params.deterrence * round(cops / rebels))
    grievance = me.hardship * (1 - params.legitimacy)
    me.role = "active" if grievance - me.caution * risk > params.threshold else "quiet"


class CivilViolence(sc.World):
    class Params(sc.Params):
        size: int = 40
        citizens: float = sc.Field(0.7, description="For each cell")
        cops: float = sc.Field(0.04, description="For each cell")
        vision: int = 7
        legitimacy: float = sc.Field(0.82, ge=0, le=1)
        threshold: float = sc.Field(0.1, description="By which grievance must outweigh fear")
        deterrence: float = sc.Field(2.3, description="With 2.3, one cop to a rebel is a 90% risk")
        longest_sentence: int = 30

    def setup(self) -> None:
        grid = sc.Grid((self.params.size, self.params.size), wrap=True, capacity=1)
        view = sc.VonNeumann(self.params.vision)
        self.people = self.add_population(
            "people", Person, grid, perception=view, mobility=view, order="in_turn"
        )

    def populate(self) -> None:
        self.people.add(count=round(self.params.citizens * self.params.size**2))
        self.people.add(count=round(self.params.cops * self.params.size**2), role="cop")
        self.people["hardship"] = self.people.random.random()
        self.people["caution"] = self.people.random.random()

    def step(self) -> None:
        self.people.ask(take_turn)

    def metrics(self) -> dict[str, float]:
        role = self.people["role"]
        return {name: self.people.count(role == name) for name in ("quiet", "active", "jailed")}

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look(color="role")


if __name__ == "__main__":
    print(sc.run(CivilViolence, seed=1)["metrics"])
