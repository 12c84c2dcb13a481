"""Epstein and Axtell's Sugarscape with two goods, sugar and spice, which neighbours barter."""

import math
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

import swarmcore as sc

SIZE = 50


def landscape() -> tuple[np.ndarray, np.ndarray]:
    """The most sugar and spice in each cell: two terraced hills of each, in opposite corners."""
    x, y = np.indices((SIZE, SIZE))
    to_summit = np.minimum(np.hypot(x - 10, y - 37), np.hypot(x - 37, y - 14))
    sugar = np.clip(4 - to_summit // 5.5, 0, 4)
    return sugar, sugar[:, ::-1].copy()


class Household(NamedTuple):
    """What somebody has, and what they eat in a step."""

    sugar: float
    spice: float
    sugar_need: int
    spice_need: int

    def plus(self, sugar: float, spice: float) -> "Household":
        return Household(self.sugar + sugar, self.spice + spice, self.sugar_need, self.spice_need)

    def welfare(self) -> float:
        weight = self.sugar_need / (self.sugar_need + self.spice_need)
        return self.sugar**weight * self.spice ** (1 - weight)

    def valuation(self) -> float:
        """The spice that one sugar is worth to it: its marginal rate of substitution."""
        return (self.spice / self.spice_need) / (self.sugar / self.sugar_need)


def household(who) -> Household:
    return Household(who.sugar, who.spice, who.sugar_need, who.spice_need)


def bargain(buyer: Household, seller: Household) -> tuple[int, int, list[float]]:
    """The sugar that the buyer gets, the spice that it pays, and the price of each lot."""
    bought = paid = 0
    prices = []
    while not math.isclose(buyer.valuation(), seller.valuation()):
        price = math.sqrt(buyer.valuation() * seller.valuation())
        sugar, spice = max(1, int(1 / price)), max(1, int(price))
        if sugar >= seller.sugar or spice >= buyer.spice:
            break
        new_buyer, new_seller = buyer.plus(sugar, -spice), seller.plus(-sugar, spice)
        if new_buyer.welfare() <= buyer.welfare() or new_seller.welfare() <= seller.welfare():
            break
        if new_buyer.valuation() <= new_seller.valuation():
            break
        buyer, seller = new_buyer, new_seller
        bought += sugar
        paid += spice
        prices.append(price)
    return bought, paid, prices


class Larder(sc.State):
    sugar: float = sc.visible(0.0)
    spice: float = sc.visible(0.0)
    sugar_need: int = sc.visible(1)
    spice_need: int = sc.visible(1)
    vision: int = 1


class Living(sc.CellActions[Larder]):
    @sc.action
    def household(self, me: Larder) -> Household:
        return household(me)

    @sc.action
    def settle(self, me: Larder, cell: sc.Cell) -> None:
        """Move to the cell, pick it bare, and eat or starve."""
        me.sugar += cell.sugar - me.sugar_need
        me.spice += cell.spice - me.spice_need
        me.add(cell, sugar=-cell.sugar, spice=-cell.spice)
        if min(me.sugar, me.spice) > 0:
            me.move_to(cell)
        else:
            me.remove()

    @sc.action
    def barter(self, me: Larder, partner: sc.Neighbor) -> None:
        mine, theirs = household(me), household(partner)
        if mine.valuation() > theirs.valuation():
            sugar, spice, prices = bargain(mine, theirs)
        else:
            sugar, spice, prices = bargain(theirs, mine)
            sugar, spice = -sugar, -spice
        if prices:
            me.sugar += sugar
            me.spice -= spice
            me.add(partner, sugar=-sugar, spice=spice)
            me.world.prices.extend(prices)


class Forager(sc.Agent[Living]):
    def update(self, actions: Living) -> None:
        if actions.phase == "gather":
            self.gather(actions)
        else:
            for partner in actions.neighbors():
                actions.barter(partner)

    def gather(self, actions: Living) -> None:
        """Go to the best free cell in sight: the nearest of equals, and then any."""
        home = actions.household()
        best = max(
            actions.mobility_field().empty().shuffled(),
            key=lambda cell: (
                home.plus(cell.sugar, cell.spice).welfare(),
                -math.hypot(*cell.offset),
            ),
            default=actions.location,
        )
        actions.settle(best)


class Sugarscape(sc.World):
    class Params(sc.Params):
        foragers: int = 200

    def setup(self) -> None:
        land, sight = sc.Grid((SIZE, SIZE)), sc.VonNeumann("vision")
        self.foragers = self.add_population(
            "foragers", Living, land, perception=sight, mobility=sight, order="in_turn"
        )
        self.ripe = dict(zip(["sugar", "spice"], landscape(), strict=True))
        self.crops = {
            good: self.add_field(good, land, initial=most) for good, most in self.ripe.items()
        }
        self.prices: list[float] = []  # of this step's trades

    def populate(self) -> None:
        self.foragers.add(Forager, self.params.foragers)
        for column in ["sugar", "spice"]:
            self.foragers[column] = self.foragers.random.integer(25, 51)
        for column in ["sugar_need", "spice_need", "vision"]:
            self.foragers[column] = self.foragers.random.integer(1, 6)

    def step(self) -> None:
        for good, crop in self.crops.items():
            crop.values = np.minimum(crop.values + 1, self.ripe[good])
        self.prices.clear()
        self.foragers.act("gather")
        self.foragers.act("barter")

    def metrics(self) -> dict[str, float]:
        return {
            "foragers": len(self.foragers),
            "sugar": self.foragers.sum("sugar"),
            "trades": len(self.prices),
            "price": geometric_mean(self.prices or [1.0]),
        }
