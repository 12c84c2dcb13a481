"""One agent's turn, or one rule, among agents that a test has placed by hand."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.agents.cast import AgentSpec
from swarmcore.model.agents.state import State
from swarmcore.model.context import context_of
from swarmcore.model.population.core import core_of
from swarmcore.model.population.member import Member
from swarmcore.model.population.population import Order, Population
from swarmcore.model.world import World
from swarmcore.runtime.launch import Scenario, WorldSpec
from swarmcore.runtime.simulation import Simulation
from swarmcore.storage.closing import Closing


class Scene(Closing):
    """A world that is set up but not populated. Only those given to `turn` or `ask` act.

    `world` is as for `sc.run`. `announced` lists what the world has announced.
    """

    def __init__(
        self,
        world: WorldSpec | Scenario,
        *,
        params: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> None:
        scenario = Scenario.of(world).but(params=params)
        registry, cls = scenario.resolve()
        members = {"populate": lambda self: None, "__module__": cls.__module__}
        self.announced: list[str] = []
        self.simulation = Simulation(
            type(cls.__name__, (cls,), members),
            seed=seed,
            params=scenario.params,
            compile=scenario.compile,
            threads=1,
            registry=registry,
            listener=self.announced.append,
        )
        self.world = self.simulation.world
        context = context_of(self.world)
        if context.step_event is not None:  # no agent of a run takes a turn at time 0
            context.queue.advance(context.queue.next_tick or 0)

    def close(self) -> None:
        self.simulation.close()

    def add(
        self,
        agent: AgentSpec = None,
        at: Any = None,
        *,
        population: str | None = None,
        **columns: Any,
    ) -> Member:
        """Place one agent: a name, a class, or an object with the memory that it is to have.

        For a population of a State alone, give that State, or nothing if there is only one.
        A world with `add_people`, as a crowd has, adds it that way, so that it gets a journey.
        """
        world: World = self.world
        if population is None and hasattr(world, "add_people"):
            if at is None:
                raise InputError("a person needs a place; give at=(x, y)")
            (id,) = world.add_people([at], agent=agent, **columns)
            return next(each.get(id) for each in world.populations.values() if id in each)
        if population is not None and population not in world.populations:
            raise InputError(unknown("population", population, world.populations))
        home = self._home_of(agent) if population is None else world.populations[population]
        return home.get(home.add(agent, at=at, **columns)[0])

    def _home_of(self, agent: AgentSpec) -> Population:
        world: World = self.world
        if not (agent is None or (isinstance(agent, type) and issubclass(agent, State))):
            return world.population_for(agent)
        schemas = {name: core_of(each).schema for name, each in world.populations.items()}
        fits = [name for name, s in schemas.items() if s.is_plain and agent in (None, s.state)]
        what = "a State" if agent is None else f"the State {agent.__name__}"
        if not fits:
            raise InputError(f"no population has {what} alone; give an agent's name or class")
        if len(fits) > 1:
            raise InputError(f"the populations {fits} have {what} alone; name one as `population`")
        return world.populations[fits[0]]

    def turn(self, *who: Member, phase: str | None = None, duration: float | None = None) -> None:
        """Run one phase for these agents alone, and commit it. The clock stands still.

        They may move for `duration`, by default the world's `dt`, whatever they moved before.
        """
        population, where = self._chosen("turn", who)
        if core_of(population).schema.is_plain:
            raise InputError(f"{population.name!r} has a State alone; use ask(rule, *agents)")
        phase = phase or ("wake" if population.self_timed else "step")
        population.act(phase, where=where, duration=self._duration(population, duration))

    def ask(
        self,
        rule: Callable[[Any], object],
        *who: Member,
        order: Order | None = None,
        duration: float | None = None,
    ) -> None:
        """As `turn`, but `rule(me)` is the turn. The order is by default the population's."""
        population, where = self._chosen("ask", who)
        population.ask(rule, where, order, duration=self._duration(population, duration))

    def _duration(self, population: Population, given: float | None) -> float | None:
        return self.world.dt if given is None and not population.self_timed else given

    def _chosen(self, call: str, who: tuple[Member, ...]) -> tuple[Population, NDArray[np.bool_]]:
        if not who or not all(isinstance(each, Member) for each in who):
            raise InputError(f"{call} is given {who!r:.80}; give agents that add() returned")
        population = who[0].population
        mine = self.world.populations.get(population.name) is population
        if not mine or any(each.population is not population for each in who):
            raise InputError(f"{who!r:.80} are not of one population of this scene")
        where = np.zeros(len(population), bool)
        where[population.index([each.id for each in who])] = True
        return population, where
