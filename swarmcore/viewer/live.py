"""A simulation as a source: one that the viewer makes from a scenario, or one a program holds."""

import dataclasses
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.codings import Categories
from swarmcore.model.painting.categories import labels_of
from swarmcore.model.painting.picture import paint_range
from swarmcore.model.population.core import core_of
from swarmcore.model.population.member import Member
from swarmcore.runtime.launch import Scenario
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.viewer.form import cast_from, form_of, params_from, whole_from
from swarmcore.viewer.source import (
    Charts,
    SourceView,
    TimeBudget,
    problem_of,
    reference_text,
    speed_in,
)

METRICS_SHARE = 0.03  # of a run's time; some metrics cost as much as a step
MOST_LINES = 100


class SimulationSource:
    """Reads the model only between events. A run that the program started stays the program's."""

    def __init__(self, what: Simulation | Scenario, threads: int | None = None) -> None:
        self._threads = threads
        self._announced: deque[str] = deque(maxlen=MOST_LINES)
        self._scenario = what if isinstance(what, Scenario) else None
        self._run: Future[None] | None = None
        self._detach: list[Callable[[], None]] = []
        self._pause_after_step = False
        self._attach(what if isinstance(what, Simulation) else self._built(what))
        self._speed: float | None = 30 if self._dt else 2  # steps, or else time, a second

    def _built(self, scenario: Scenario) -> Simulation:
        said: deque[str] = deque(maxlen=MOST_LINES)
        sim = scenario.simulation(self._threads, lambda text: said.append(text[:500]))
        try:
            sim.end_time(scenario.steps, scenario.until)  # refuses a bad end
        except BaseException:
            sim.close()
            raise
        self._announced = said
        return sim

    def _attach(self, sim: Simulation) -> None:
        def join() -> None:
            self._detach = [sim.subscribe(self._after_step)]
            if self._scenario is None:
                self._detach.append(sim.listen(lambda text: self._announced.append(text[:500])))
            self._start_over()
            self._sample()

        self.sim, self._core = sim, internals_of(sim)
        self._core.owner.call(join)

    def _start_over(self) -> None:
        sim, scenario = self.sim, self._scenario
        self._world = self._core.world
        self._charts, self._budget = Charts(), TimeBudget(METRICS_SHARE)
        self._fault: BaseException | None = None  # of metrics(), which leaves the state whole
        self._dt = self._core.world.dt if self._core.has_steps else None
        self._end = self._core.world.default_until
        if scenario and (scenario.steps is not None or scenario.until is not None):
            self._end = sim.end_time(scenario.steps, scenario.until)
        unit = "steps/s" if self._dt else "× time"
        self.about = {"mode": "live", "unit": unit, **form_of(sim, scenario is not None)}

    # Watching

    @property
    def playing(self) -> bool:
        return self.sim.running and not self.sim.paused

    def stamp(self) -> object:
        sim, run = self.sim, self._run
        done = run is not None and run.done()
        return self._core.world, sim.now, sim.steps, sim.running, sim.paused, sim.failure, done

    def _after_step(self, sim: Simulation) -> None:
        if self._pause_after_step:
            self._pause_after_step = False
            sim.pause()
        if not self._budget.wait:
            self._sample()

    def _sample(self) -> None:
        if self._world is not self._core.world:  # the program has reset or restored it
            self._start_over()
        started = time.perf_counter()
        try:
            self._charts.add(self.sim.now, self.sim.metrics())
        except Exception as error:  # watching must not end the run
            self._fault = error
        self._budget.spend(time.perf_counter() - started)

    def look(self, selected: int | None) -> SourceView:
        return self._core.owner.call(lambda: self._look(selected))

    def _look(self, selected: int | None) -> SourceView:
        sim = self.sim
        stale = self._charts.latest != sim.now and not self._budget.wait
        if stale or not self.playing or self._world is not self._core.world:
            self._sample()
        started = time.perf_counter()
        status: dict[str, Any] = {
            "time": sim.now,
            "steps": sim.steps if self._dt else None,
            "agents": sim.agent_count,
            "playing": self.playing,
            "ended": sim.finished or sim.failure is not None,
            "speed": self._speed,
            "charts": self._charts.described(),
            "said": list(self._announced),
        }
        run = self._run
        error = sim.failure or (run.exception() if run and run.done() else None) or self._fault
        look = SourceView(Canvas(), status)
        try:
            look.canvas = sim.paint()
            if selected is not None and (agent := self._agent(selected)):
                look.agent = agent
                look.canvas = dataclasses.replace(look.canvas, layers=list(look.canvas.layers))
                paint_range(self._core.world, selected, look.canvas)
        except Exception as fault:
            error = error or fault
        status["problem"] = error and problem_of(error)
        look.seconds = time.perf_counter() - started
        return look

    def _agent(self, id: int) -> dict[str, Any] | None:
        for population in self._core.world.populations.values():
            if id in population:
                member = population.get(id)
                state = {"id": id, "kind": member.kind}
                if population.space is not None and "x" not in population.columns:
                    state["position"] = member.position
                return state | {name: _shown(member, name) for name in population.columns[1:]}
        return None

    # Steering

    def handle(self, command: str, message: Mapping[str, Any]) -> None:
        match command:
            case "play":
                self._play()
            case "pause":
                self._pause()
            case "step":
                self._step()
            case "speed":
                self._speed = speed_in(message)
                if self.sim.running:
                    self.sim.pace(self._pace)
            case "reset":
                self._reset(message)
            case _:
                raise InputError(f"a simulation has no command {command!r:.80}")

    @property
    def _pace(self) -> float | None:
        return None if self._speed is None else self._speed * (self._dt or 1)

    def _play(self) -> None:
        sim = self.sim
        sim.resume()
        if not (sim.running or sim.finished or sim.failure):
            until = self._end if self._end is not None and sim.now < self._end else math.inf
            self._run = sim.start(until=until, speed=self._pace)

    def _stop_own_run(self) -> None:
        """End the viewer's own run, so that the program is free to start one."""
        if self._run is not None and not self._run.done():
            self.sim.stop()
            self._run.exception()

    def _pause(self) -> None:
        self._stop_own_run()
        if self.sim.running:
            self.sim.pause()

    def _step(self) -> None:
        self._stop_own_run()
        sim = self.sim
        if sim.running:
            if not self._dt:
                raise InputError("the program is running this world, which has no steps; use Play")
            self._pause_after_step = True
            sim.resume()
        elif not (sim.finished or sim.failure):
            try:
                sim.step()
            except Exception:
                if sim.failure is None:  # which the next look reports
                    raise

    def _reset(self, message: Mapping[str, Any]) -> None:
        old = self.sim
        seed = whole_from(message["seed"], "the seed") if "seed" in message else old.seed
        params = params_from(type(old.params), message.get("params", {}))
        agents = cast_from(old, message["agents"]) if "agents" in message else None
        if self._scenario is None:
            if params or agents is not None:
                raise InputError("the program made this simulation; change its parameters there")
            self._stop_own_run()
            if old.running:
                raise InputError("the program is running this simulation; reset it there")
            self._announced.clear()
            old.reset(seed)
        else:
            scenario = self._scenario.but(seed=seed, params=params, agents=agents)
            sim = self._built(scenario)  # first, so that a bad value leaves the old run alone
            self.close()
            self._scenario = scenario
            self._attach(sim)
        self._run = None

    def close(self) -> None:
        self._stop_own_run()
        for detach in self._detach:
            detach()
        if self._scenario is not None:
            self.sim.close()
        elif self.sim.running:
            self.sim.resume()  # nobody is left to press Play


def _shown(member: Member, column: str) -> Any:
    core = core_of(member.population)
    coding, value = core.coding(column), getattr(member, column)
    if isinstance(coding, Categories):
        return labels_of(coding)[core.store.get(member.id, column)]
    if coding is not None and coding.is_reference:
        return reference_text(coding.decode(core.store.get(member.id, column)), value is None)
    return value
