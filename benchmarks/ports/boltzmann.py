"""Boltzmann wealth: people wander over a grid, and hand a coin to somebody where they arrive."""

import numpy as np

import swarmcore as sc


class Pocket(sc.State):
    coins: int = 1


class Street(sc.CellActions[Pocket]):
    @sc.action
    def coins(self, me: Pocket) -> int:
        return me.coins

    @sc.action
    def pay(self, me: Pocket, payee: sc.Neighbor) -> None:
        me.add(payee, coins=1)
        me.coins -= 1


class Walker(sc.Agent[Street]):
    def update(self, actions: Street) -> None:
        destination = actions.mobility_field().choice()
        actions.move_to(destination)
        company = destination.agents()
        if company and actions.coins() > 0:
            actions.pay(company.choice())


def gini(amounts) -> float:
    """One minus twice the area under the Lorenz curve."""
    lorenz = np.cumsum(np.sort(amounts)) / np.sum(amounts)
    return float(1 - (2 * lorenz.sum() - 1) / len(lorenz))


class Boltzmann(sc.World):
    class Params(sc.Params):
        people: int = 2500
        size: int = 50

    default_steps = 50

    def setup(self) -> None:
        around = sc.Moore(1, own=False)
        town = sc.Grid((self.params.size, self.params.size))
        self.people = self.add_population(
            "people", Street, town, perception=around, mobility=around, order="in_turn"
        )

    def populate(self) -> None:
        self.people.add(Walker, self.params.people)

    def metrics(self) -> dict[str, float]:
        coins = self.people["coins"].copy()
        return {"gini": gini(coins), "broke": self.people.count(coins == 0)}
