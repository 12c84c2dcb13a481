"""The rules of `ports.market` in Mesa. An order in the book holds its trader."""

import heapq

import numpy as np
from mesa import Agent, Model
from ports.market import BUY, COMFORT, GOODS, LEARNING, SELL


class Trader(Agent):
    def __init__(self, model):
        super().__init__(model)
        self.cash = 1000
        self.stocks = dict.fromkeys(GOODS, COMFORT)
        self.worth = dict.fromkeys(GOODS, 100.0)
        self.last_order = None

    def step(self):
        stocks = self.stocks
        if self.last_order is not None:
            self.learn()
        found, used = self.random.choice(GOODS), self.random.choice(GOODS)
        if stocks[used] > 0:
            stocks[used] -= 1
            stocks[found] += 1
        good = max(GOODS, key=lambda good: abs(stocks[good] - COMFORT))
        if stocks[good] == COMFORT:
            return
        side = BUY if stocks[good] < COMFORT else SELL
        limit = max(1, round(self.worth[good] * self.random.uniform(0.9, 1.1)))
        if side == SELL or limit <= self.cash:
            self.last_order = {"good": good, "side": side, "stock": stocks[good]}
            self.model.order(self, good, side, limit)

    def learn(self):
        good, side = self.last_order["good"], self.last_order["side"]
        filled = self.stocks[good] != self.last_order["stock"]
        self.worth[good] *= 1 + LEARNING * (-side if filled else side)
        self.last_order = None


class Market(Model):
    def __init__(self, params, seed):
        super().__init__(seed=seed)
        self.books = {(good, side): [] for good in GOODS for side in (BUY, SELL)}
        self.orders = self.trades = self.turnover = 0
        Trader.create_agents(self, params.traders)

    def order(self, trader, good, side, limit):
        opposite = self.books[good, -side]
        if not opposite or opposite[0][0] > side * limit:
            self.orders += 1
            heapq.heappush(self.books[good, side], (-side * limit, self.orders, trader))
            return
        rank, _, owner = heapq.heappop(opposite)
        price = abs(rank)
        trader.cash -= side * price
        trader.stocks[good] += side
        owner.cash += side * price
        owner.stocks[good] -= side
        self.trades += 1
        self.turnover += price

    def step(self):
        for book in self.books.values():
            book.clear()
        self.agents.shuffle_do("step")

    def metrics(self):
        return {
            "trades": self.trades,
            "price": self.turnover / max(self.trades, 1),
            "cash_spread": self.agents.agg("cash", np.std),
        }
