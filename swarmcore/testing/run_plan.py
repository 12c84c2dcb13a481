"""The run that every check repeats: a scenario, and the moments at which it is looked at."""

import dataclasses
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from swarmcore.cluster.launcher.environment import Intracomm
from swarmcore.model.context import context_of
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.model.world_setup import cast_copier
from swarmcore.runtime.launch import Scenario
from swarmcore.runtime.simulation import Simulation
from swarmcore.testing.frames import StateFrame, difference, frame_of
from swarmcore.testing.report import Difference

Stop = float | None  # a time to run to; None for one `step()`
Visit = Callable[[Simulation], object]

# With no end given, a run has this many steps, or times with events, unless they take too long.
STEPS, TIMES, SECONDS, FEWEST = 30, 200, 0.3, 3
KEPT_BYTES = 200_000_000  # of one run's values; of later frames, only digests are kept


@dataclass(frozen=True)
class RunPlan:
    scenario: Scenario
    stops: tuple[Stop, ...] = ()
    #: Populations of a State alone, and the sizes to which copies of their members bring them.
    padded: tuple[tuple[str, int], ...] = ()

    def simulation(self, threads: int = 1, comm: Intracomm | None = None) -> Simulation:
        """Agent objects are copied, since a run changes them."""
        agents = cast_copier(self.scenario.agents)()
        sim = dataclasses.replace(self.scenario, agents=agents).simulation(threads, None, comm)
        try:
            for name, size in self.padded:
                _pad(sim.world.populations[name], size)
        except BaseException:
            sim.close()
            raise
        return sim

    def compiling(self, compile: bool) -> Self:
        return dataclasses.replace(self, scenario=self.scenario.but(compile=compile))

    def with_another_seed(self) -> Self:
        scenario = self.scenario.but(seed=(self.scenario.seed or 0) ^ 1)
        return dataclasses.replace(self, scenario=scenario)

    def frames(self, sim: Simulation, visit: Visit | None = None) -> Iterator[StateFrame]:
        """One at the start and at each stop, after `visit`, and then one with the metrics."""
        return walk(sim, self.stops, visit)

    def record(self, comm: Intracomm | None = None) -> list[StateFrame]:
        with self.simulation(comm=comm) as sim:
            return kept(self.frames(sim))


def _pad(population: Population, size: int) -> None:
    """The copies are placed at random."""
    if (count := size - len(population)) > 0 and len(population):
        names = core_of(population).data.fields
        columns = {name: np.resize(population[name].copy(), count) for name in names}
        population.add(count=count, **columns)


def advance(sim: Simulation, stop: Stop) -> None:
    if stop is None:
        sim.step()
    else:
        sim.run(until=stop)


def walk(
    sim: Simulation, stops: Iterable[Stop], visit: Visit | None = None
) -> Iterator[StateFrame]:
    def look() -> StateFrame:
        if visit is not None:
            visit(sim)
        return frame_of(sim)

    yield look()
    for stop in stops:
        advance(sim, stop)
        yield look()
    yield frame_of(sim, with_metrics=True)


def kept(frames: Iterable[StateFrame]) -> list[StateFrame]:
    size, result = 0, []
    for frame in frames:
        size += len(frame.packed or b"")
        result.append(frame if size < KEPT_BYTES else dataclasses.replace(frame, packed=None))
    return result


def first_difference(
    expected: Iterable[StateFrame], found: Iterable[StateFrame]
) -> Difference | None:
    return next(filter(None, map(difference, expected, found)), None)


def stops_of(sim: Simulation, end: float | None, brief: bool) -> Iterator[Stop]:
    """Where to look at a run as it goes on. A `brief` one may stop short of its end."""
    end, context = math.inf if end is None else end, context_of(sim.world)
    step, started = context.step_event, time.perf_counter()
    if step is None and not brief and end < math.inf:
        yield from np.linspace(0, end, TIMES + 1).tolist()
        return
    for count in itertools.count():
        slow = count >= FEWEST and time.perf_counter() - started > SECONDS
        if sim.finished or (brief and (slow or count == (TIMES if step is None else STEPS))):
            return
        tick = context.queue.next_tick if step is None else step.tick
        if tick is None or context.queue.clock.time_of(tick) > end:
            if sim.now < end < math.inf:
                yield end
            return
        yield None
