"""A sound world, and variants that each have one fault."""

import logging
import random
import threading

import numpy as np

import swarmcore as sc
from swarmcore.model.population.core import core_of
from swarmcore_flock import Flock


class Purse(sc.State):
    wealth: float = 0.0


class Living(sc.ContinuousActions[Purse]):
    pass


class Walker(sc.Agent[Living]):
    def update(self, actions):
        actions.move(actions.random.direction())


class Sound(sc.World):
    default_agents = {Walker: 12}
    default_steps = 6
    offers = Living

    def setup(self):
        space = sc.ContinuousSpace((20, 20), wrap=True)
        self.folk = self.add_population("folk", self.offers, space, sight=2, max_speed=1)

    def step(self):
        self.folk.act()
        self.folk["wealth"] += self.income()

    def income(self):
        return self.random.random()


class Gambler(Walker):
    def update(self, actions):
        self.luck = {"today": random.random() if actions.now == 3 and actions.id == 5 else 0}


class GlobalRandom(Sound):
    default_agents = {Gambler: 12}


class GlobalNumpy(Sound):
    def setup(self):
        super().setup()
        self.rain = self.add_field("rain", sc.Grid((4, 4)))

    def income(self):
        self.rain.values[2, 1] = np.random.random()
        return 0


class Numbered(Walker):
    made = 0

    def __init__(self):
        Numbered.made += 1
        self.number = Numbered.made


class ClassCounter(Sound):
    default_agents = {Numbered: 12}


class Unlucky(Sound):
    """Each run loses another agent."""

    runs = 0

    def populate(self):
        super().populate()
        Unlucky.runs += 1
        self.folk.remove(Unlucky.runs % 12)


class SetOrder(Sound):
    def populate(self):
        super().populate()
        self.goods = {"salt", "wool", "iron", "wine", "silk", "rice", "tea"}

    def income(self):
        return sum(k * ord(good[0]) for k, good in enumerate(self.goods))


WEATHER = {}


class Cached(Sound):
    def income(self):
        return WEATHER.setdefault(self.steps, self.random.random())


class SharedLedger(Sound):
    ledger = []

    def setup(self):
        super().setup()
        self.ledger.clear()

    def income(self):
        self.ledger.append(self.now)
        return len(self.ledger)


class SeedsGlobally(Sound):
    def populate(self):
        super().populate()
        random.seed(self.random.seed)

    def income(self):
        return random.random()


class CountsThreads(Flock):
    """It stands in for a race in compiled code, which would not show every time."""

    def step(self):
        super().step()
        self.helped = any(each.name == "swarmcore worker" for each in self.new_threads())

    def new_threads(self):
        return set(threading.enumerate()) - THREADS_BEFORE


THREADS_BEFORE = set()


class ReadsRows(Sound):
    def income(self):
        return core_of(self.folk).store.stored("x")[0]


class Forgetful(Sound):
    transient = ("bonus",)

    def setup(self):
        super().setup()
        self.bonus = 0

    def income(self):
        self.bonus += 1
        return self.bonus


class Unsavable(Sound):
    def populate(self):
        super().populate()
        self.tax = lambda wealth: wealth / 10


class Generating(Sound):
    def populate(self):
        super().populate()
        self.process(self.seasons())

    def seasons(self):
        while True:
            yield 1


class PaintDraws(Sound):
    def paint(self, canvas):
        super().paint(canvas)
        self.random.random()


class PaintBreaks(Sound):
    def paint(self, canvas):
        raise KeyError("brush")


class MetricsCount(Sound):
    def populate(self):
        super().populate()
        self.asked = 0

    def metrics(self):
        self.asked += 1
        return {}


DESK = logging.Handler()  # ranks do not look into the objects of `logging`


class Queueing(Living):
    @sc.action
    def ticket(self, me):
        DESK.level += 1
        me.wealth = DESK.level


class Customer(sc.Agent[Queueing]):
    def update(self, actions):
        actions.ticket()


class HiddenCounter(Sound):
    default_agents = {Customer: 12}
    offers = Queueing

    def setup(self):
        super().setup()
        DESK.level = 0


class Crashes(Sound):
    def income(self):
        return 1 / (2 - self.steps)
