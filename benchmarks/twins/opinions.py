"""The rules of `ports.opinions` in Mesa. The network is fixed, so each keeps a list of friends."""

import networkx as nx
import numpy as np
from mesa import Agent, Model


class Listener(Agent):
    def __init__(self, model):
        super().__init__(model)
        self.opinion = self.next_opinion = self.random.random()
        self.friends = []
        self.trusted = 0

    def step(self):
        own, confidence = self.opinion, self.model.confidence
        near = [other.opinion for other in self.friends if abs(other.opinion - own) <= confidence]
        self.trusted = len(near)
        self.next_opinion = (own + sum(near)) / (1 + len(near))

    def advance(self):
        self.opinion = self.next_opinion


class Opinions(Model):
    def __init__(self, params, seed):
        super().__init__(seed=seed)
        self.confidence = params.confidence
        graph = nx.watts_strogatz_graph(params.people, params.friends, params.rewiring, self.random)
        people = [Listener(self) for _ in graph]
        for node, person in enumerate(people):
            person.friends = [people[other] for other in graph[node]]

    def step(self):
        self.agents.do("step")
        self.agents.do("advance")

    def metrics(self):
        return {
            "spread": self.agents.agg("opinion", np.std),
            "trusted": self.agents.agg("trusted", np.mean),
        }
