"""A virus on a network, after Stonedahl and Wilensky. Scans remove it, and may leave immunity."""

from typing import Literal, get_args

import swarmcore as sc

Health = Literal["susceptible", "infected", "resistant"]


class Computer(sc.State):
    health: Health = sc.visible("susceptible")


def spread_and_scan(me: Computer) -> None:
    if me.health != "infected":
        return
    params = me.world.params
    for other in me.neighbors():
        if other.health == "susceptible" and me.random.chance(params.spread):
            other.health = "infected"
    if me.random.chance(params.scan) and me.random.chance(params.recovery):
        me.health = "resistant" if me.random.chance(params.resistance) else "susceptible"


class Virus(sc.World):
    class Params(sc.Params):
        nodes: int = sc.Field(200, gt=1)
        degree: int = sc.Field(3, description="The mean number of links of a node")
        outbreak: int = sc.Field(3, description="How many are infected at the start")
        spread: float = sc.Field(0.4, description="The chance for each link and step")
        scan: float = sc.Field(0.4, description="The chance of a scan in a step")
        recovery: float = sc.Field(0.3, description="The chance that a scan removes the virus")
        resistance: float = sc.Field(0.5, description="The chance that recovery protects")

    def setup(self) -> None:
        network = sc.Graph.uniform(self.params.nodes, self.params.degree, self.random.stream("net"))
        self.computers = self.add_population(
            "computers", Computer, network, perception=sc.Hops(1), order="in_turn"
        )

    def populate(self) -> None:
        self.computers.add(count=self.params.nodes, at=range(self.params.nodes))
        self.computers["health"][: self.params.outbreak] = "infected"

    def step(self) -> None:
        self.computers.ask(spread_and_scan)

    def metrics(self) -> dict[str, float]:
        health = self.computers["health"]
        return {name: self.computers.count(health == name) for name in get_args(Health)}

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look(color="health")


if __name__ == "__main__":
    print(sc.run(Virus, seed=1)["metrics"])
