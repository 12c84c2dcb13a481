"""Schelling's model of segregation.

Read it from the top: what the world keeps of each resident, what a resident may ask and do, how
it decides, and then the world.
"""

from typing import Literal

import swarmcore as sc


class Household(sc.State):
    blue: bool = sc.visible(False)  # its group, which neighbours can see


class Housing(sc.CellActions[Household]):
    """Adds two questions to the looking and moving that any agent on cells has."""

    @sc.action
    def is_blue(self, me: Household) -> bool:
        return me.blue

    @sc.action
    def wanted(self, me: Household) -> int:
        """How many of its own group a resident wants around it."""
        return int(me.world.params.wanted)


class Resident(sc.Agent[Housing]):
    """Moves to any empty cell if too few of its own group live near."""

    def update(self, actions: Housing) -> None:
        alike = actions.perceptions().where("blue", "==", actions.is_blue())
        if len(alike) < actions.wanted():
            home = actions.mobility_field().empty().choice()
            if home is not None:
                actions.move_to(home)


class Schelling(sc.World):
    """Two groups share a town, and a mild wish to live near one's own separates them."""

    class Params(sc.Params):
        size: int = sc.Field(100, ge=1, description="Side of the square, in cells")
        radius: int = sc.Field(2, ge=0, description="How many cells away a neighbour may live")
        wanted: int = sc.Field(8, ge=0, description="Neighbours of its group that content one")
        order: Literal["together", "in_turn"] = sc.Field(
            "in_turn", description="Whether residents decide all at once, or one by one"
        )

    params: Params
    default_agents = {"resident": 8000}
    default_steps = 20
    time_meaning = ("steps", "")
    metric_meanings = {
        "happy": ("", "Share of residents with enough neighbours of their own group"),
    }

    def setup(self) -> None:
        self.residents = self.add_population(
            "residents",
            Housing,
            sc.Grid((self.params.size, self.params.size), capacity=1),
            order=self.params.order,
            perception=sc.Moore(self.params.radius),
            mobility=sc.Anywhere(),
        )

    def populate(self) -> None:
        super().populate()
        self.residents["blue"] = self.residents.ids % 2

    def metrics(self) -> dict[str, float]:
        residents = self.residents
        alike = residents.neighbors().where("blue", "==", residents["blue"]).count()
        return {"happy": residents.mean(alike >= self.params.wanted)}

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look("blue", shape="square", categories={"orange": "orange", "blue": "blue"})


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("schelling", Schelling)
    registry.add_agent("resident", Resident, formerly=["resident-python"])  # for old files
