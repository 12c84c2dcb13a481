"""A continuous double auction in three goods, among traders who learn what each is worth.

Every day a trader finds one good and uses up another, and then places one order for the good whose
stock is furthest from what it likes to hold. Orders lapse at night, so none needs a deposit.
"""

import heapq

import swarmcore as sc

GOODS = ("grain", "wood", "iron")
BUY, SELL = 1, -1
COMFORT = 5  # the stock of each good that a trader likes to hold
LEARNING = 0.03


class Account(sc.State):
    cash: int = 1000
    grain: int = COMFORT
    wood: int = COMFORT
    iron: int = COMFORT


class Exchange(sc.Actions[Account]):
    @sc.action
    def cash(self, me: Account) -> int:
        return me.cash

    @sc.action
    def stocks(self, me: Account) -> dict[str, int]:
        return {good: getattr(me, good) for good in GOODS}

    @sc.action
    def work(self, me: Account) -> None:
        found, used = me.random.choice(GOODS), me.random.choice(GOODS)
        if getattr(me, used) > 0:
            setattr(me, used, getattr(me, used) - 1)
            setattr(me, found, getattr(me, found) + 1)

    @sc.action
    def order(self, me: Account, good: str, side: int, limit: int) -> None:
        """Trade one unit with the best opposite order, at its price, or else wait in the book."""
        world = me.world
        opposite = world.books[good, -side]
        if not opposite or opposite[0][0] > side * limit:
            # The best order comes first: the highest bid or the lowest ask, and then the oldest.
            world.orders += 1
            heapq.heappush(world.books[good, side], (-side * limit, world.orders, me.id))
            return
        rank, _, owner = heapq.heappop(opposite)
        price = abs(rank)
        me.cash -= side * price
        setattr(me, good, getattr(me, good) + side)
        me.add(me.find(owner), cash=side * price, **{good: -side})
        world.trades += 1
        world.turnover += price
        world.log("trades", good=good, price=price, taker=me.id, maker=owner)


class Trader(sc.Agent[Exchange]):
    def __init__(self) -> None:
        self.worth = dict.fromkeys(GOODS, 100.0)
        self.last_order = None

    def update(self, actions: Exchange) -> None:
        if self.last_order is not None:
            self.learn(actions.stocks())
        actions.work()
        stocks = actions.stocks()
        good = max(GOODS, key=lambda good: abs(stocks[good] - COMFORT))
        if stocks[good] == COMFORT:
            return
        side = BUY if stocks[good] < COMFORT else SELL
        limit = max(1, round(self.worth[good] * actions.random.uniform(0.9, 1.1)))
        if side == SELL or limit <= actions.cash():
            self.last_order = {"good": good, "side": side, "stock": stocks[good]}
            actions.order(good, side, limit)

    def learn(self, stocks: dict[str, int]) -> None:
        """Drive a harder bargain after a trade, and give way after a day without one."""
        good, side = self.last_order["good"], self.last_order["side"]
        filled = stocks[good] != self.last_order["stock"]
        self.worth[good] *= 1 + LEARNING * (-side if filled else side)
        self.last_order = None


class Market(sc.World):
    class Params(sc.Params):
        traders: int = 1000

    def setup(self) -> None:
        self.traders = self.add_population("traders", Exchange, order="in_turn")
        self.books = {(good, side): [] for good in GOODS for side in (BUY, SELL)}
        self.orders = self.trades = self.turnover = 0

    def populate(self) -> None:
        self.traders.add(Trader, self.params.traders)

    def step(self) -> None:
        for book in self.books.values():
            book.clear()
        self.traders.act()

    def metrics(self) -> dict[str, float]:
        return {
            "trades": self.trades,
            "price": self.turnover / max(self.trades, 1),
            "cash_spread": float(self.traders["cash"].copy().std()),
        }
