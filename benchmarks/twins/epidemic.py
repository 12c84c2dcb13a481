"""The rules of `ports.epidemic` in Mesa. Each person holds lists of their contacts."""

from collections import Counter

from mesa import Agent, Model
from ports.epidemic import (
    CLOSENESS,
    CONTAGIOUS,
    IN_ISOLATION,
    IN_LOCKDOWN,
    ISOLATION_DAYS,
    MEAN_DAYS,
    STAGES,
    TRACEABLE,
    next_stage,
    synthesize,
)


class Person(Agent):
    def __init__(self, model, age):
        super().__init__(model)
        self.age = age
        self.contacts = {layer: [] for layer in CLOSENESS}
        self.stage = "susceptible"
        self.days_to_go = 0
        self.isolated_until = 0
        self.caught_it = False
        self.diagnosed = False

    def wake_up(self):
        if self.stage == "susceptible":
            if self.caught_it:
                self.enter("exposed")
        elif self.stage in MEAN_DAYS:
            self.days_to_go -= 1
            if self.days_to_go <= 0:
                self.enter(next_stage(self.stage, self.age, self.random.random()))
            if self.stage == "mild" and not self.diagnosed:
                self.seek_test()

    def enter(self, stage):
        self.stage = stage
        if stage in MEAN_DAYS:
            self.days_to_go = round(self.random.gammavariate(6, MEAN_DAYS[stage] / 6))

    def seek_test(self):
        if self.random.random() >= self.model.params.testing:
            return
        self.diagnosed = True
        self.isolated_until = self.model.steps + ISOLATION_DAYS
        for layer, chance in TRACEABLE.items():
            for contact in self.contacts[layer]:
                if self.random.random() < chance:
                    contact.isolated_until = self.isolated_until

    def mingle(self):
        if self.stage not in CONTAGIOUS:
            return
        for layer, contacts in self.contacts.items():
            for contact in contacts:
                if contact.stage == "susceptible":
                    risk = self.model.risk[layer]
                    if max(self.isolated_until, contact.isolated_until) > self.model.steps:
                        risk *= IN_ISOLATION[layer]
                    if self.random.random() < risk:
                        contact.caught_it = True


class Epidemic(Model):
    def __init__(self, params, seed):
        super().__init__(seed=seed)
        self.params = params
        self.risk = {}
        ages, layers = synthesize(params.people, seed)
        people = [Person(self, age) for age in ages.tolist()]
        for layer, pairs in layers.items():
            for a, b in pairs:
                people[a].contacts[layer].append(people[b])
                people[b].contacts[layer].append(people[a])
        for person in people[: params.first_cases]:
            person.caught_it = True

    def step(self):
        params = self.params
        locked = params.lockdown_from <= self.steps < params.lockdown_until
        for layer, closeness in CLOSENESS.items():
            self.risk[layer] = params.beta * closeness * (IN_LOCKDOWN[layer] if locked else 1)
        self.agents.do("wake_up")
        self.agents.do("mingle")

    def metrics(self):
        counts = Counter(self.agents.get("stage"))
        diagnoses = self.agents.agg("diagnosed", sum)
        return {stage: counts[stage] for stage in STAGES} | {"diagnoses": diagnoses}
