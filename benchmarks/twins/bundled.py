"""The models that come with Mesa, given the ports' parameters. Their steps are Mesa's own."""

import random
from collections import Counter, defaultdict
from statistics import fmean, geometric_mean

from mesa import examples
from mesa.examples.advanced.epstein_civil_violence.agents import Citizen
from ports.sugarscape import landscape


class NoCollector:
    """Takes the place of a `DataCollector`, since the ports record nothing either."""

    def __init__(self):
        self._agent_records = defaultdict(list)  # Sugarscape's step reads this

    def collect(self, model):
        pass


class Boltzmann(examples.BoltzmannWealth):
    def __init__(self, params, seed):
        super().__init__(n=params.people, width=params.size, height=params.size, seed=seed)
        self.datacollector = NoCollector()

    def metrics(self):
        return {"gini": self.compute_gini(), "broke": self.agents.get("wealth").count(0)}


class Life(examples.ConwaysGameOfLife):
    def __init__(self, params, seed):
        super().__init__(params.size, params.size, params.density, seed=seed)

    def metrics(self):
        return {"alive": self.agents.agg("is_alive", sum)}


class Virus(examples.VirusOnNetwork):
    def __init__(self, params, seed):
        random.seed(seed)  # the network comes from the global generator
        super().__init__(
            num_nodes=params.nodes,
            avg_node_degree=params.degree,
            initial_outbreak_size=params.outbreak,
            virus_spread_chance=params.spread,
            virus_check_frequency=params.scan,
            recovery_chance=params.cure,
            gain_resistance_chance=params.immunity,
            seed=seed,
        )
        self.datacollector = NoCollector()

    def metrics(self):
        counts = Counter(agent.state.name.lower() for agent in self.agents)
        return {name: counts[name] for name in ["susceptible", "infected", "resistant"]}


class Sugarscape(examples.SugarscapeG1mt):
    def __init__(self, params, seed):
        super().__init__(initial_population=params.foragers, seed=seed)
        self.datacollector = NoCollector()
        self.sugar_distribution, self.spice_distribution = landscape()
        self.grid.sugar.data, self.grid.spice.data = landscape()

    def metrics(self):
        prices = [price for trader in self.agents for price in trader.prices]
        return {
            "foragers": len(self.agents),
            "sugar": self.agents.agg("sugar", sum),
            "trades": len(prices),
            "price": geometric_mean(prices or [1.0]),
        }


class Rebellion(examples.EpsteinCivilViolence):
    def __init__(self, params, seed):
        super().__init__(
            width=params.size,
            height=params.size,
            citizen_density=params.citizens,
            cop_density=params.cops,
            citizen_vision=params.vision,
            cop_vision=params.vision,
            legitimacy=params.legitimacy,
            max_jail_term=params.longest_term,
            seed=seed,
        )
        self.datacollector = NoCollector()
        self._update_counts = lambda: None  # only the collector needs the counts of every step

    def metrics(self):
        counts = Counter(citizen.state.name for citizen in self.agents_by_type[Citizen])
        return {"quiet": counts["QUIET"], "active": counts["ACTIVE"], "jailed": counts["ARRESTED"]}


class Dilemma(examples.PdGrid):
    def __init__(self, params, seed):
        super().__init__(params.size, params.size, activation_order="Random", seed=seed)
        self.datacollector = NoCollector()

    def metrics(self):
        return {
            "cooperators": self.agents.get("move").count("C"),
            "score": self.agents.agg("score", fmean),
        }
