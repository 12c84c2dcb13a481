"""Worlds of rules, whose populations have a State alone."""

import enum
import functools
from typing import Literal

import swarmcore as sc


class Job(enum.Enum):
    FARMER = "f"
    SMITH = "s"


class Rank(enum.IntEnum):
    LOW = 10
    HIGH = 30


class Person(sc.State):
    stage: Literal["well", "ill", "immune"] = sc.visible("well")
    job: Job | None = None
    rank: Rank = Rank.LOW
    floor: Literal[1, 2, None] = None
    infector: sc.Ref | None = None
    since: int | None = None


def spread(me: Person) -> None:
    for other in me.neighbors():
        if other.stage == "well" and me.random.chance(0.5):
            other.stage, other.infector = "ill", me


def live(me: Person) -> None:
    me.move(me.random.direction())
    if me.stage == "ill":
        if me.since is None:
            me.since = me.world.steps
        elif me.random.chance(0.3):
            me.stage, me.job, me.rank, me.floor = "immune", Job.SMITH, Rank.HIGH, 2
            me.world.log("recoveries", who=me, job=me.job, rank=me.rank, by=me.infector)


class Town(sc.World):
    """An epidemic."""

    class Params(sc.Params):
        people: int = 200

    default_steps = 8

    def setup(self):
        side = 2 * self.params.people**0.5
        space = sc.ContinuousSpace((side, side), wrap=True)
        self.people = self.add_population("people", Person, space, sight=2, max_speed=1)

    def populate(self):
        self.people.add(count=self.params.people - 5)
        self.people.add(count=5, stage="ill")

    def step(self):
        self.people.ask(spread, where=self.people["stage"] == "ill")
        self.people.ask(live)

    def metrics(self):
        ill = self.people.count(self.people["stage"] == "ill")
        return {"ill": ill, "trade": Job.SMITH, "top": Rank.HIGH}


class Purse(sc.State):
    money: int = 0


def earn(me: Purse) -> None:
    me.money += me.random.chance(0.5)


def counting_closure():
    count = 0

    def rule(me):
        nonlocal count
        count += 1
        me.money = count

    return rule


def tally_in(seen, me):
    seen.append(me.id)
    me.money = len(seen)


def tally_in_default(me, seen=[]):  # noqa: B006
    tally_in(seen, me)


COUNTS = [0]


def tally_in_global(me):
    COUNTS[0] += 1
    me.money = COUNTS[0]


class Tally:
    def __init__(self):
        self.count = 0

    def __call__(self, me):
        self.count += 1
        me.money = self.count


RULES = {
    "earn": lambda: earn,
    "closure": counting_closure,
    "partial": lambda: functools.partial(tally_in, []),
    "object": Tally,
    "default": lambda: tally_in_default,
    "global": lambda: tally_in_global,
}


class Bank(sc.World):
    class Params(sc.Params):
        rule: str = "earn"

    transient = ("rule",)

    def setup(self):
        self.purses = self.add_population("purses", Purse)
        self.rule = RULES[self.params.rule]()

    def populate(self):
        self.purses.add(count=10)

    def step(self):
        self.purses.ask(self.rule)
