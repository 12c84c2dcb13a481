"""Sugarscape with trade, after Epstein and Axtell: foragers need two goods, and barter them.

As in Mesa's version, a trader sees a diamond of cells, moves on in every step, and deals with all
whom it sees.
"""

import math

import numpy as np

import swarmcore as sc


class Trader(sc.State):
    sugar: int = sc.visible(0)
    spice: int = sc.visible(0)
    sugar_need: int = sc.visible(1)  # what it burns in a step
    spice_need: int = sc.visible(1)
    vision: int = 1
    deals: int = 0  # those that it began in this step
    log_prices: float = 0.0  # summed over those deals


def welfare(who: Trader | sc.Neighbor, sugar: int = 0, spice: int = 0) -> float:
    """How well off it would be with that much more of each, by Cobb and Douglas's function."""
    weight = who.sugar_need / (who.sugar_need + who.spice_need)
    return math.pow(who.sugar + sugar, weight) * math.pow(who.spice + spice, 1 - weight)


def valuation(who: Trader | sc.Neighbor, sugar: int = 0, spice: int = 0) -> float:
    """The spice that a unit of sugar would then be worth to it: its rate of substitution."""
    return ((who.spice + spice) / who.spice_need) / ((who.sugar + sugar) / who.sugar_need)


def forage(me: Trader) -> None:
    if free := me.mobility_field().empty().shuffled():  # so that ties fall at random
        best = max(free, key=lambda cell: (welfare(me, cell.sugar, cell.spice), -cell.distance))
        me.move_to(best)
    here = me.location
    me.sugar += here.sugar - me.sugar_need
    me.spice += here.spice - me.spice_need
    here.sugar = here.spice = 0
    if me.sugar <= 0 or me.spice <= 0:
        me.remove()


def deal(buyer: Trader | sc.Neighbor, seller: Trader | sc.Neighbor, price: float) -> bool:
    """Sells a lot of sugar, if both gain by it and the buyer still values sugar more."""
    sugar, spice = (1, int(price)) if price >= 1 else (int(1 / price), 1)
    if not (
        seller.sugar > sugar
        and buyer.spice > spice
        and welfare(buyer, sugar, -spice) > welfare(buyer)
        and welfare(seller, -sugar, spice) > welfare(seller)
        and valuation(buyer, sugar, -spice) > valuation(seller, -sugar, spice)
    ):
        return False
    buyer.sugar, seller.sugar = buyer.sugar + sugar, seller.sugar - sugar
    buyer.spice, seller.spice = buyer.spice - spice, seller.spice + spice
    return True


def trade(me: Trader) -> None:
    me.deals, me.log_prices = 0, 0.0
    for other in me.neighbors():
        while True:
            mine, theirs = valuation(me), valuation(other)
            price = math.sqrt(mine * theirs)
            if not (deal(me, other, price) if mine > theirs else deal(other, me, price)):
                break
            me.deals += 1
            me.log_prices += math.log(price)


def hills(size: int) -> np.ndarray:
    """What each cell can hold: two hills on a diagonal, in terraces from 4 down to 0."""
    x, y = np.indices((size, size)) / size
    distance = np.minimum(np.hypot(x - 0.2, y - 0.76), np.hypot(x - 0.7, y - 0.3))
    return np.array(np.maximum(4 - distance // 0.11, 0), dtype=int)


class Sugarscape(sc.World):
    class Params(sc.Params):
        size: int = 50
        traders: int = 200
        trade: bool = True

    def setup(self) -> None:
        grid = sc.Grid((self.params.size, self.params.size), capacity=1)
        view = sc.VonNeumann("vision")
        self.traders = self.add_population(
            "traders", Trader, grid, perception=view, mobility=view, order="in_turn"
        )
        self.most_sugar = hills(self.params.size)
        self.most_spice = np.fliplr(self.most_sugar).copy()
        self.sugar = self.add_field("sugar", grid, dtype=int, initial=self.most_sugar)
        self.spice = self.add_field("spice", grid, dtype=int, initial=self.most_spice)

    def populate(self) -> None:
        self.traders.add(count=self.params.traders)
        for good in "sugar", "spice":
            self.traders[good] = self.traders.random.integer(25, 51)
        for trait in "sugar_need", "spice_need", "vision":
            self.traders[trait] = self.traders.random.integer(1, 6)

    def step(self) -> None:
        self.sugar.values = np.minimum(self.sugar.values + 1, self.most_sugar)
        self.spice.values = np.minimum(self.spice.values + 1, self.most_spice)
        self.traders.ask(forage)
        if self.params.trade:
            self.traders.ask(trade)

    def metrics(self) -> dict[str, float]:
        deals = self.traders.sum("deals")
        price = math.exp(self.traders.sum("log_prices") / deals) if deals else math.nan
        return {"traders": len(self.traders), "deals": deals, "price": price}


if __name__ == "__main__":
    print(sc.run(Sugarscape, seed=1)["metrics"])
