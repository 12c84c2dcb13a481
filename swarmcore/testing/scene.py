"""One agent's turn, among agents that a test has placed by hand."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.agents.cast import AgentSpec
from swarmcore.model.context import context_of
from swarmcore.model.population.member import Member
from swarmcore.model.world import World
from swarmcore.runtime.launch import Scenario, WorldSpec
from swarmcore.runtime.simulation import Simulation
from swarmcore.storage.closing import Closing


class Scene(Closing):
    """A world that is set up but not populated. Only those given to `turn` act.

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
        self, agent: AgentSpec, at: Any = None, *, population: str | None = None, **columns: Any
    ) -> Member:
        """Place one agent: a name, a class, or an object with the memory that it is to have.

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
        home = world.population_for(agent) if population is None else world.populations[population]
        return home.get(home.add(agent, at=at, **columns)[0])

    def turn(self, *who: Member, phase: str | None = None, duration: float | None = None) -> None:
        """Run one phase for these agents alone, and commit it. The clock stands still.

        They may move for `duration`, by default the world's `dt`, whatever they moved before.
        """
        if not who or not all(isinstance(each, Member) for each in who):
            raise InputError(f"turn is given {who!r:.80}; give agents that add() returned")
        population = who[0].population
        mine = self.world.populations.get(population.name) is population
        if not mine or any(each.population is not population for each in who):
            raise InputError(f"{who!r:.80} are not of one population of this scene")
        where = np.zeros(len(population), bool)
        where[population.index([each.id for each in who])] = True
        phase = phase or ("wake" if population.self_timed else "step")
        if duration is None and not population.self_timed:
            duration = self.world.dt
        population.act(phase, where=where, duration=duration)
