"""An epidemic in the style of Covasim, among people who meet at home, at work and in town.

The course of the illness depends on age. Those with symptoms may be tested; a diagnosis isolates
them and the contacts that can be traced. A lockdown cuts the contacts outside the home for a while.
"""

from collections import Counter
from itertools import combinations

import numpy as np

import swarmcore as sc

# For each layer: the closeness of a contact, and the share of it left in lockdown and in isolation.
CLOSENESS = {"home": 3.0, "work": 0.6, "town": 0.3}
IN_LOCKDOWN = {"home": 1.0, "work": 0.3, "town": 0.5}
IN_ISOLATION = {"home": 0.6, "work": 0.1, "town": 0.1}
TRACEABLE = {"home": 1.0, "work": 0.5, "town": 0.1}
ISOLATION_DAYS = 10

MEAN_DAYS = {"exposed": 4.5, "silent": 8.0, "early": 1.5, "mild": 7.0, "severe": 14.0}
CONTAGIOUS = ("silent", "early", "mild")  # the severely ill are in hospital
STAGES = ["susceptible", *MEAN_DAYS, "recovered", "dead"]


def next_stage(stage: str, age: int, luck: float) -> str:
    """What follows a stage, given a uniform draw."""
    if stage == "exposed":
        return "early" if luck < 0.5 + age / 250 else "silent"
    if stage == "early":
        return "mild"
    if stage == "mild" and luck < 0.4 * (age / 90) ** 3:
        return "severe"
    if stage == "severe" and luck < age / 250:
        return "dead"
    return "recovered"


def synthesize(people: int, seed: int) -> tuple[np.ndarray, dict[str, list[tuple[int, int]]]]:
    """Everybody's age, and the pairs who meet in each layer. A school class counts as work."""
    rng = np.random.default_rng(seed)
    ages = rng.triangular(0, 25, 95, people).astype(int)

    def groups(members, mean_size):
        ends = np.cumsum(1 + rng.poisson(mean_size - 1, len(members)))
        parts = np.split(rng.permutation(members), ends[ends < len(members)])
        return [pair for part in parts for pair in combinations(part.tolist(), 2)]

    pupils = np.flatnonzero((ages >= 6) & (ages < 20))
    workers = np.flatnonzero((ages >= 20) & (ages < 65))
    strangers = np.sort(rng.integers(people, size=(5 * people, 2))).tolist()
    return ages, {
        "home": groups(np.arange(people), 3),
        "work": groups(pupils, 20) + groups(workers, 10),
        "town": sorted({(a, b) for a, b in strangers if a != b}),
    }


class Body(sc.State):
    age: int = 0
    susceptible: bool = sc.visible(True)
    isolated_until: int = sc.visible(0)
    exposures: int = 0
    warnings: int = 0


class Society(sc.LinkActions[Body]):
    @sc.action
    def age(self, me: Body) -> int:
        return me.age

    @sc.action
    def has_caught_it(self, me: Body) -> bool:
        if me.exposures:
            me.susceptible = False
        return not me.susceptible

    @sc.action
    def breathe_on(self, me: Body, contact: sc.Neighbor, layer: str) -> None:
        risk = me.world.risk[layer]
        if max(me.isolated_until, contact.isolated_until) > me.world.day:
            risk *= IN_ISOLATION[layer]
        if me.random.chance(risk):
            me.add(contact, exposures=1)

    @sc.action
    def seek_test(self, me: Body) -> bool:
        if not me.random.chance(me.world.params.testing):
            return False
        me.world.diagnoses += 1
        me.world.log("diagnoses", person=me.id, age=me.age)
        me.warnings += 1
        for layer, chance in TRACEABLE.items():
            for contact in me.out_neighbors(layer):
                if me.random.chance(chance):
                    me.add(contact, warnings=1)
        return True


class Person(sc.Agent[Society]):
    def __init__(self) -> None:
        self.stage = "susceptible"
        self.days_to_go = 0
        self.diagnosed = False

    def update(self, actions: Society) -> None:
        if actions.phase == "morning":
            self.wake_up(actions)
        elif self.stage in CONTAGIOUS:
            for layer in CLOSENESS:
                for contact in actions.out_neighbors(layer):
                    if contact.susceptible:
                        actions.breathe_on(contact, layer)

    def wake_up(self, actions: Society) -> None:
        if self.stage == "susceptible":
            if actions.has_caught_it():
                self.enter("exposed", actions)
        elif self.stage in MEAN_DAYS:
            self.days_to_go -= 1
            if self.days_to_go <= 0:
                self.enter(next_stage(self.stage, actions.age(), actions.random.random()), actions)
            if self.stage == "mild" and not self.diagnosed:
                self.diagnosed = actions.seek_test()

    def enter(self, stage: str, actions: Society) -> None:
        self.stage = stage
        if stage in MEAN_DAYS:
            self.days_to_go = round(actions.random.gamma(6, MEAN_DAYS[stage] / 6))


class Epidemic(sc.World):
    class Params(sc.Params):
        people: int = 5000
        first_cases: int = 25
        beta: float = sc.Field(0.025, description="The daily risk of a contact of closeness 1")
        testing: float = sc.Field(0.1, description="The daily chance of a test, with symptoms")
        lockdown_from: int = 35
        lockdown_until: int = 60

    default_steps = 90

    def setup(self) -> None:
        self.people = self.add_population("people", Society)
        self.contacts = {layer: self.add_links(layer, directed=False) for layer in CLOSENESS}
        self.risk = dict.fromkeys(CLOSENESS, 0.0)
        self.day = 0
        self.diagnoses = 0

    def populate(self) -> None:
        ages, pairs = synthesize(self.params.people, self.random.integer(0, 2**32))
        ids = self.people.add(Person, len(ages), age=ages)
        for layer, links in self.contacts.items():
            links.add(*ids[np.array(pairs[layer]).T])
        self.people["exposures"][: self.params.first_cases] = 1

    def step(self) -> None:
        params, people = self.params, self.people
        self.day += 1
        locked = params.lockdown_from <= self.day < params.lockdown_until
        for layer, closeness in CLOSENESS.items():
            self.risk[layer] = params.beta * closeness * (IN_LOCKDOWN[layer] if locked else 1)
        people.act("morning")
        people["isolated_until"][people["warnings"] > 0] = self.day + ISOLATION_DAYS
        people["warnings"] = 0
        people.act("day")

    def metrics(self) -> dict[str, float]:
        counts = Counter(person.agent.stage for person in self.people)
        return {stage: counts[stage] for stage in STAGES} | {"diagnoses": self.diagnoses}
