"""The rules of examples/epidemic.py in Mesa. Each person holds lists of their contacts."""

from collections import Counter, defaultdict
from typing import get_args

import numpy as np
from mesa import Agent, Model


class Person(Agent):
    def __init__(self, model, age):
        super().__init__(model)
        self.age, self.stage, self.infector = age, "susceptible", None
        self.contacts = {}
        self.isolated_until = self.days_left = 0
        self.symptoms = self.diagnosed = False

    def fall_ill(self):
        if self.stage not in ("exposed", "infectious"):
            return
        self.days_left = self.days_left or max(1, round(self.random.gammavariate(9, 0.5)))
        self.days_left -= 1
        if self.days_left == 0 and self.stage == "exposed":
            self.stage = "infectious"
            self.days_left = max(1, round(self.random.gammavariate(16, 0.5)))
            self.symptoms = self.random.random() < 0.5 + 0.004 * self.age
        elif self.days_left == 0:
            dies = self.symptoms and self.random.random() < 0.0001 * 1.09**self.age
            self.stage = "dead" if dies else "recovered"
        if self.stage == "infectious":
            self.model.infectious.append(self)

    def meet(self):
        model = self.model
        for layer, others in self.contacts.items():
            for other in others:
                if other.stage == "susceptible":
                    risk = model.risk[layer] * (1 if other.age > 14 else 0.5)
                    until = max(self.isolated_until, other.isolated_until)
                    if layer != "household" and until > model.steps:
                        risk *= 0.2
                    if self.random.random() < risk:
                        other.stage, other.infector = "exposed", self

    def seek_test(self):
        params = self.model.params
        if self.symptoms and not self.diagnosed and self.random.random() < params.testing:
            self.diagnosed, self.isolated_until = True, self.model.steps + 14
            for others in self.contacts.values():
                for other in others:
                    if self.random.random() < params.tracing:
                        other.isolated_until = self.isolated_until


class Outbreak(Model):
    """`example` is that file, as a module."""

    def __init__(self, example, params, seed):
        super().__init__(seed=seed)
        self.example, self.params = example, params
        table = example.synthesize(params.people, np.random.default_rng(seed))
        people = [Person(self, age) for age in table["age"].tolist()]
        for layer in example.CLOSENESS:
            groups = defaultdict(list)
            for person, group in zip(people, table[layer].tolist(), strict=True):
                groups[group].append(person)
            for members in (members for group, members in groups.items() if group is not None):
                for person in members:
                    person.contacts[layer] = [other for other in members if other is not person]
        for person in people:
            if self.random.random() < params.first_cases:
                person.stage = "exposed"

    def step(self):
        example, day = self.example, self.steps
        self.risk = {layer: self.params.beta * each for layer, each in example.CLOSENESS.items()}
        self.risk["school"] *= 0.0 if example.SCHOOLS_CLOSE <= day < example.REOPENING else 1.0
        self.risk["work"] *= 0.4 if example.LOCKDOWN <= day < example.REOPENING else 1.0
        self.infectious = []
        self.agents.do("fall_ill")
        for person in self.infectious:
            person.meet()
        for person in self.infectious if day >= example.TESTING else ():
            person.seek_test()

    def metrics(self):
        counts = Counter(self.agents.get("stage"))
        stages = {stage: counts[stage] for stage in get_args(self.example.Stage)}
        return stages | {"diagnosed": self.agents.agg("diagnosed", sum)}
