"""A simulation as a source: one that the viewer makes from a scenario, or one a program holds."""

import contextlib
import dataclasses
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from typing import Any

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError
from swarmcore.model.painting.picture import paint_range
from swarmcore.runtime import global_generators
from swarmcore.runtime.launch import Scenario
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.viewer.charts import Charts
from swarmcore.viewer.editing.building import Building
from swarmcore.viewer.editing.edits import CastForm, whole_from
from swarmcore.viewer.editing.form import form_of
from swarmcore.viewer.editing.restarts import Restarts, Run
from swarmcore.viewer.inspector import LiveInspector
from swarmcore.viewer.problems import Problem, problem_of
from swarmcore.viewer.source import LONGEST_LINE, MOST_LINES, SourceView, speed_in

MOST_PUT_OFF = 16
QUICK_START = 0.1  # seconds for which a start is awaited, before the page is told of it


@dataclasses.dataclass(eq=False)
class _Start:
    """A new run that is being made, while the old one stays."""

    building: Building[Run]
    mark: object  # of the page's edits, if it has any
    back_to: int | None  # the step to which it goes back, if it is the same run
    generators: Any  # the state of the global ones, which setting up seeds anew


class SimulationSource:
    """Reads the model only between events. A run that the program started stays the program's."""

    def __init__(self, what: Simulation | Scenario, threads: int | None = None) -> None:
        self._announced: deque[str] = deque(maxlen=MOST_LINES)
        self._restarts = Restarts(what, threads) if isinstance(what, Scenario) else None
        self._made = self._restarts.first if self._restarts else None  # None for a program's
        self._run: Future[None] | None = None
        self._detach: list[Callable[[], None]] = []
        self._pause_after_step = False
        self._start: _Start | None = None
        self._put_off: list[tuple[str, Mapping[str, Any]]] = []  # commands that came meanwhile
        self._applied: object = None  # the mark of the edits that made the present run
        self._refused: dict[str, Any] | None = None  # why the latest start failed
        self._shown_error: tuple[BaseException, Problem] | None = None
        self._charts = Charts()
        self._attach(self._made.sim if self._made else what)  # type: ignore[arg-type]
        self._speed: float | None = 30 if self._dt else 2  # steps, or else time, a second

    def _attach(self, sim: Simulation, is_step_back: bool = False) -> None:
        def join() -> None:
            self._detach = [sim.subscribe(self._after_step), self._charts.detach]
            if self._made is None:
                self._detach.append(sim.listen(lambda t: self._announced.append(t[:LONGEST_LINE])))
            else:
                self._announced = self._made.said
            self._start_over()
            if is_step_back:
                self._charts.rewind(sim)
            else:
                self._charts.attach(sim, self._end)

        self.sim, self._core = sim, internals_of(sim)
        self._core.owner.call(join)

    def _start_over(self) -> None:
        sim, made = self.sim, self._made
        self._world = self._core.world
        self._inspector = LiveInspector(self._world)
        self._dt = self._core.world.dt if self._core.has_steps else None
        self._end = self._core.world.default_until
        if made and (made.scenario.steps is not None or made.scenario.until is not None):
            scenario, start = made.scenario, sim.steps
            steps = None if scenario.steps is None else max(scenario.steps - start, 0)
            until = None if scenario.until is None else max(scenario.until, sim.now)
            self._end = sim.end_time(steps, until)
        cast = (made.cast if made else CastForm(sim)).counts(sim)
        self.about = form_of(sim, made is not None, cast) | {
            "mode": "live",
            "unit": "steps/s" if self._dt else "× time",
            "command": made and made.command,
            "applied": self._applied,
            "steps_back": bool(made and self._dt),
        }

    # Watching

    @property
    def playing(self) -> bool:
        return self.sim.running and not self.sim.paused

    def stamp(self) -> object:
        self._take_built()
        sim, run = self.sim, self._run
        state = sim.running, sim.paused, sim.failure, run is not None and run.done()
        return self._core.world, sim.now, sim.steps, state, self._start

    def _after_step(self, sim: Simulation) -> None:
        self._inspector.refresh()
        if self._pause_after_step:
            self._pause_after_step = False
            sim.pause()

    def look(self, selected: int | None) -> SourceView:
        return self._core.owner.call(lambda: self._look(selected))

    def _look(self, selected: int | None) -> SourceView:
        sim = self.sim
        if self._world is not self._core.world:  # the program has reset or restored it
            self._start_over()
        self._charts.catch_up()
        started, start = time.perf_counter(), self._start
        status: dict[str, Any] = {
            "time": sim.now,
            "steps": sim.steps if self._dt else None,
            "agents": sim.agent_count,
            "playing": self.playing,
            "ended": sim.finished or sim.failure is not None,
            "speed": self._speed,
            "charts": self._charts.described(),
            "said": list(self._announced),
            "busy": start is not None,
            "back_to": start and start.back_to,
        }
        run = self._run
        error = sim.failure or (run.exception() if run and run.done() else None)
        error = error or self._charts.fault
        look = SourceView(Canvas(), status)
        try:
            look.agent, look.last_seen = self._inspector.inspect(selected)
            look.canvas = sim.paint()
            if selected is not None and look.agent and look.last_seen is None:
                look.canvas = dataclasses.replace(look.canvas, layers=list(look.canvas.layers))
                paint_range(self._core.world, selected, look.canvas)
        except (Exception, SystemExit) as fault:
            error = error or fault
        refused = self._refused
        status["refusal"] = refused if refused and refused["mark"] else None
        status["problem"] = refused if refused and not refused["mark"] else self._problem(error)
        look.seconds = time.perf_counter() - started
        return look

    def _problem(self, error: BaseException | None) -> Problem | None:
        """It is worded once, with the lines of the code that ran, which may be edited since."""
        if error is None:
            return None
        if self._shown_error is None or self._shown_error[0] is not error:
            problem = problem_of(error, self._made.files.line) if self._made else problem_of(error)
            self._shown_error = error, problem
        return self._shown_error[1]

    # Steering

    def handle(self, command: str, message: Mapping[str, Any]) -> None:
        start, is_back = self._start, command == "step" and message.get("back")
        if start and start.back_to is not None and is_back and not self._put_off:
            self._step_back(start.back_to)  # several presses cost one run
            return
        if start and command in ("play", "pause", "step"):
            self._put_off = [*self._put_off, (command, message)][-MOST_PUT_OFF:]
            return
        if command in ("play", "step") and self._refused and not self._refused["mark"]:
            self._refused = None  # it would hide an error of the run that goes on
        match command:
            case "play":
                self._play()
            case "pause":
                self._pause()
            case "step" if is_back:
                self._step_back(None)
            case "step":
                self._step()
            case "speed":
                self._speed = speed_in(message)
                if self.sim.running:
                    self.sim.pace(self._pace)
            case "reset":
                self._reset(message)
            case "cancel":
                self._cancel()
            case _:
                raise InputError(f"a simulation has no command {command!r:.80}")

    @property
    def _pace(self) -> float | None:
        return None if self._speed is None else self._speed * (self._dt or 1)

    def stop_playing(self) -> None:
        """End the run that Play started, from any thread. It waits at most 10 s for an event."""
        if (run := self._run) is not None and not run.done():
            self.sim.stop()
            wait([run], 10)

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
            except BaseException:
                if sim.failure is None:  # which the next look reports
                    raise

    def _step_back(self, present: int | None) -> None:
        """From that step, or else the run's own, by running again from the start."""
        restarts, made = self._restarts, self._made
        if restarts is None or made is None or not self._dt:
            raise InputError("only a world with steps that the viewer has started can step back")
        self._stop_own_run()
        if steps := self.sim.steps if present is None else present:
            self._build(lambda: restarts.again(made, steps - 1), None, steps - 1)

    def _reset(self, message: Mapping[str, Any]) -> None:
        restarts, made, old = self._restarts, self._made, self.sim
        self._stop_own_run()
        if restarts is not None and made is not None:
            self._build(lambda: restarts.edited(made, message), message.get("mark"), None)
            return
        seed = whole_from(message["seed"], "the seed") if "seed" in message else old.seed
        if message.get("params") or "agents" in message:
            raise InputError("the program made this simulation; change its parameters there")
        if old.running:
            raise InputError("the program is running this simulation; reset it there")
        self._announced.clear()
        self._applied, self._run = message.get("mark"), None
        old.reset(seed)

    def _build(self, make: Callable[[], Run], mark: object, back_to: int | None) -> None:
        """The old run stays until the new one is there, so a bad value costs nothing."""
        self._cancel()
        generators = global_generators.state()
        self._start = _Start(Building(make, lambda run: run.sim.close()), mark, back_to, generators)
        self._start.building.done.wait(QUICK_START)
        self._take_built()

    def _take_built(self) -> None:
        if (start := self._start) is None or not start.building.done.is_set():
            return
        building, self._start = start.building, None
        put_off, self._put_off = self._put_off, []
        if building.error is not None or building.result is None:
            problem = problem_of(building.error or InputError("the start gave no run"))
            self._refused = problem | {"mark": start.mark}
            global_generators.restore(start.generators, self.sim.seed)
            return
        self._let_go()
        self._made, self._run, self._applied = building.result, None, start.mark
        if self._refused and (self._applied or not self._refused["mark"]):
            self._refused = None
        self._attach(building.result.sim, start.back_to is not None)
        for command in put_off:
            with contextlib.suppress(InputError):
                self.handle(*command)

    def _cancel(self) -> None:
        if self._start is not None:
            self._start.building.cancel()
            global_generators.restore(self._start.generators, self.sim.seed)
        self._start, self._put_off = None, []

    def _let_go(self) -> None:
        self._stop_own_run()
        for detach in self._detach:
            detach()
        if self._made is not None:
            self.sim.close()
        elif self.sim.running:
            self.sim.resume()  # nobody is left to press Play

    def close(self) -> None:
        self._cancel()
        self._let_go()
