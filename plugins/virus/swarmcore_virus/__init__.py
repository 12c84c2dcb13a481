"""An epidemic among moving hosts, with the same agents on a grid and on graphs.

Read it from the top: what the world keeps of each host, the disease that befalls it, how it
moves, and then the world.
"""

from typing import Literal

import swarmcore as sc


class Health(sc.State):
    infected: bool = sc.visible(False)  # others perceive it
    recovered: bool = False


class Living(sc.CellActions[Health]):
    def before_turn(self, me: Health) -> None:
        """The course of the disease is the world's rule, so no agent can skip it."""
        params = me.world.params
        if me.infected:
            if me.random.chance(params.recovery):
                me.infected, me.recovered = False, True
            elif me.random.chance(params.mortality):
                me.remove()
        elif not me.recovered:
            ill = me.perceptions().where("infected")
            if ill and me.random.chance(1 - (1 - params.infection) ** len(ill)):
                me.infected = True
                me.link(ill[me.random.integer(0, len(ill))], "infections", inward=True)


class Host(sc.Agent[Living]):
    """Moves to a random cell of its mobility field."""

    def update(self, actions: Living) -> None:
        actions.move_to(actions.mobility_field().choice() or actions.location)


class Virus(sc.World):
    """Hosts wander, infect those near them, and recover or die."""

    class Params(sc.Params):
        space: Literal["grid", "small_world", "clustered"] = sc.Field(
            "grid", description="A square grid, or a graph with about 8 edges a cell"
        )
        size: int = sc.Field(50, ge=1, description="Side of the grid; a graph has its square")
        infected: int = sc.Field(1, ge=0, description="Hosts that are ill at the start")
        infection: float = sc.Field(0.4, ge=0, le=1, description="Chance from each ill neighbour")
        recovery: float = sc.Field(0.035, ge=0, le=1, description="Chance in a step")
        mortality: float = sc.Field(0.005, ge=0, le=1, description="Chance, if it did not recover")
        order: Literal["together", "in_turn"] = sc.Field(
            "together", description="Whether hosts act all at once, or one by one"
        )

    params: Params
    default_agents = {"host": 1000}
    time_meaning = ("steps", "")
    metric_meanings = {
        "susceptible": ("hosts", "Never infected so far"),
        "infected": ("hosts", "Ill at present"),
        "recovered": ("hosts", "Immune after their illness"),
        "dead": ("hosts", "Died so far"),
    }

    def setup(self) -> None:
        self.hosts = self.add_population(
            "hosts",
            Living,
            self.make_space(),
            order=self.params.order,
            perception=1,  # a Moore range on the grid, and one hop in a graph
            mobility=1,
        )
        self.infections = self.add_links("infections")  # who infected whom, among the living

    def make_space(self) -> sc.Grid | sc.Graph:
        size, random = self.params.size, self.random.stream("graph")
        if self.params.space == "small_world":
            return sc.Graph.small_world(size * size, 8, 0.1, random)
        if self.params.space == "clustered":
            return sc.Graph.clustered(size * size, 8, random)
        return sc.Grid((size, size))

    def populate(self) -> None:
        super().populate()
        self.hosts["infected"][: self.params.infected] = True
        self.born = len(self.hosts)

    def metrics(self) -> dict[str, float]:
        infected, recovered = self.hosts.sum("infected"), self.hosts.sum("recovered")
        return {
            "susceptible": len(self.hosts) - infected - recovered,
            "infected": infected,
            "recovered": recovered,
            "dead": self.born - len(self.hosts),
        }

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look(
            color=lambda hosts: hosts["infected"] + 2 * hosts["recovered"],
            categories={"susceptible": "faint", "infected": "bad", "recovered": "accent"},
        )

    def paint_links(self, canvas: sc.Canvas, links: sc.Links) -> None:
        """Hosts wander apart, so a line to whoever infected each would only be a tangle."""


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("virus", Virus)
    registry.add_agent("host", Host, formerly=["host-python"])  # for old files
