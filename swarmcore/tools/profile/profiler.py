"""Where the time and memory of a run go."""

import contextlib
import dataclasses
import functools
import gc
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmcore.cluster.launcher.job import call_on_ranks
from swarmcore.compiler.report import Tally, reasons, tally
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.stopwatch import Stopwatch
from swarmcore.model.agents.cast import Cast
from swarmcore.model.engine import FORMS, Kind, PopulationData
from swarmcore.model.phase.turn_timer import TurnTimer
from swarmcore.model.world_setup import listed
from swarmcore.runtime.checkpoints import PathLike
from swarmcore.runtime.launch import Listener, Outputs, Scenario, WorldSpec, summary
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.tools.profile.line_sampler import LineSampler
from swarmcore.tools.profile.ranks import merged, rank_row

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

SPANS = 20_000  # a trace has the first so many, and as many of the longest after them
AGENTS_WEIGHED = 200


def profile(
    world: WorldSpec | Scenario | Simulation,
    *,
    seed: int | None = None,
    steps: int | None = None,
    until: float | None = None,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    compile: bool | None = None,
    threads: int | None = None,
    ranks: int | None = None,
    comm: "Intracomm | None" = None,
    listener: Listener | None = None,
    trace: PathLike | None = None,
    lines: bool = True,
    **outputs: Any,
) -> dict[str, Any]:
    """Do what `swarmcore profile` does, and return what its `--json` prints.

    A Simulation is run on from where it is, and left open. `trace` is a file for Perfetto.
    `lines=False` leaves out the sampling of Python code, which uses SIGPROF.
    """
    wanted = Outputs(**outputs)
    if isinstance(world, Simulation):
        _refuse(seed=seed, params=params, agents=agents, threads=threads, listener=listener)
        _refuse(ranks=ranks, comm=comm, compile=compile)
        return _measure(world, steps, until, trace, lines, wanted)
    scenario = Scenario.of(world).but(
        seed=seed, steps=steps, until=until, params=params, agents=listed(agents), compile=compile
    )
    work = functools.partial(_measure_scenario, scenario, threads, trace, lines, wanted)
    return call_on_ranks(work, ranks, comm, check=scenario.check, listener=listener)


def _measure_scenario(
    scenario: Scenario,
    threads: int | None,
    trace: PathLike | None,
    lines: bool,
    wanted: Outputs,
    comm: "Intracomm | None",
    listener: Listener | None,
) -> dict[str, Any]:
    with scenario.simulation(threads, listener, comm) as sim:
        return _measure(sim, scenario.steps, scenario.until, trace, lines, wanted)


def _measure(
    sim: Simulation,
    steps: int | None,
    until: float | None,
    trace: PathLike | None,
    lines: bool,
    wanted: Outputs,
) -> dict[str, Any]:
    sim.end_time(steps, until)  # a bad end is refused before any file is touched
    profiler = Profiler(sim, trace, lines)
    with wanted.kept(sim):
        profiler.timed(lambda: sim.run(steps, until))
    return profiler.report()


def _refuse(**options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"a Simulation is set up already; leave {name} out, or give a world")


class Profiler:
    """The measurements of one run."""

    def __init__(self, sim: Simulation, trace: PathLike | None, lines: bool) -> None:
        self._sim, self._engine = sim, internals_of(sim).context.engine
        if sim.running:
            raise StateError("the simulation is running; stop it, and let the profiler run it on")
        if trace is not None:
            internals_of(sim).ranks.first(lambda: _check_writable(Path(trace)))
        self._trace = None if trace is None or sim.rank else Path(trace)
        self._watch = Stopwatch(0 if self._trace is None else SPANS)
        self._timer = TurnTimer(self._watch)
        self._sampler, self._wants_lines = LineSampler(), lines
        self._seconds: dict[str, float] = {}
        self._traffic: dict[str, Any] = {}
        self._queries_before = self._engine.queries()
        self._compiling_before = self._compiling()
        self._tallies_before = {kind: tally(self._engine, kind) for kind in self._engine.kinds}

    def _compiling(self) -> float:
        return float(self._engine.compiler.seconds) if self._engine.compiler else 0.0

    def _tally(self, kind: Kind) -> Tally:
        return tally(self._engine, kind).since(self._tallies_before.get(kind, Tally()))

    def timed(self, run: Callable[[], object]) -> None:
        """Measure `run`. The trace is written even if it fails."""
        queue, before = (
            internals_of(self._sim).queue,
            dataclasses.asdict(internals_of(self._sim).ranks.traffic),
        )
        try:
            with self._sampler.sampling() if self._wants_lines else contextlib.nullcontext():
                self._engine.set_timer(self._timer)
                queue.watch = self._watch
                self._watch.start()
                try:
                    run()
                finally:
                    self._seconds = self._watch.stop()
                    after = dataclasses.asdict(internals_of(self._sim).ranks.traffic)
                    self._traffic = {key: after[key] - before[key] for key in after}
                    queue.watch = None
                    self._engine.set_timer(None)
        finally:
            if self._trace is not None:
                with _writing(self._trace):
                    self._trace.write_text(json.dumps(self._chrome_trace()), "utf-8")

    def report(self) -> dict[str, Any]:
        """Every rank asks, and gets the same."""
        whole = merged(internals_of(self._sim).ranks.all(self._own_report()))
        return {**summary(self._sim, whole["run_seconds"]), **whole}

    def _own_report(self) -> dict[str, Any]:
        seconds, total = self._seconds, sum(self._seconds.values())
        events, queue = self._events(total - seconds["observers"])
        queue = min(queue, seconds["events"])
        compiling = min(self._compiling() - self._compiling_before, seconds["index"])
        queries, found = (
            now - before
            for now, before in zip(self._engine.queries(), self._queries_before, strict=True)
        )
        return {
            "setup_seconds": self._sim.setup_seconds,
            "run_seconds": total,
            "threads": self._sim.threads,
            "queries": queries,
            "found": found,
            "ranks": [rank_row(self._sim, total, self._traffic)],
            "parts": {
                "queue": queue,
                "compiler": compiling,
                "index": seconds["index"] - compiling,
                "turns": seconds["turns"],
                "commit": seconds["commit"],
                "world": seconds["events"] - queue,
                "observers": seconds["observers"],
            },
            "events": events,
            "classes": self._classes(),
            "interpreted": [
                row
                for kind in self._engine.kinds
                if kind.store is not None
                for turns, _ in [self._timer.account(kind.number)]
                for row in reasons(self._engine, kind, self._tally(kind), turns)
            ],
            "memory": [
                _memory(population)
                for population in self._engine.populations
                if population.name in internals_of(self._sim).context.populations
            ],
            "lines": self._sampler.lines() if self._sampler.sampled else None,
            "functions": self._sampler.functions() if self._sampler.sampled else None,
        }

    def _events(self, seconds: float) -> tuple[list[dict[str, Any]], float]:
        """The kinds of event, and the queue's time. Estimates share what was not timed singly."""
        kinds = self._watch.events()
        left = max(seconds - sum(sum(kind.timed()) for kind in kinds), 0)
        estimate = sum(sum(kind.untimed()) for kind in kinds)
        scale = left / estimate if estimate else 0
        rows: list[dict[str, Any]] = [
            {
                "name": self._event_name(kind.name),
                "count": kind.count,
                "seconds": kind.timed()[0] + scale * kind.untimed()[0],
            }
            for kind in kinds
        ]
        return rows, max(seconds - sum(row["seconds"] for row in rows), 0.0)

    def _event_name(self, name: str) -> str:
        return f"{type(self._sim.world).__name__}.step" if name == "World._step" else name

    def _classes(self) -> list[dict[str, Any]]:
        forms = {number: name for name, number in FORMS.items()}
        return [
            {
                "name": kind.name,
                "class": kind.cls.__qualname__,
                "population": kind.population.name,
                "form": forms[kind.form],
                "turns": turns,
                "native_turns": self._native_turns(kind, turns),
                "seconds": seconds,
            }
            for kind in self._engine.kinds
            for turns, seconds in [self._timer.account(kind.number)]
            if turns
        ]

    def _native_turns(self, kind: Kind, turns: int) -> int:
        return turns if kind.form == FORMS["compiled"] else self._tally(kind).native

    def _chrome_trace(self) -> dict[str, Any]:
        spans = sorted(self._watch.spans(), key=lambda span: (span[1], -span[0]))
        where = {"pid": 1, "tid": 1}
        title = {"name": "process_name", "ph": "M", "args": {"name": self._sim.name}, **where}
        slices = [
            {
                "name": (self._event_name(name) if category == "event" else name)[:100],
                "cat": category,
                "ph": "X",
                "ts": round(start * 1e9) / 1000,
                "dur": (round((start + seconds) * 1e9) - round(start * 1e9)) / 1000,
                **where,
            }
            for seconds, start, category, name in spans
        ]
        left_out = self._watch.spans_seen - len(spans)
        return {"traceEvents": [title, *slices], "otherData": {"spans_left_out": left_out}}


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"the trace cannot be written to {path} ({error.strerror}); give another file"
        ) from error


def _check_writable(path: Path) -> None:
    """A bad path is found now, and not after the run."""
    with _writing(path):
        is_new = not (path.exists() or path.is_symlink())
        path.open("a").close()
        if is_new:
            path.unlink()


def _memory(population: PopulationData) -> dict[str, Any]:
    some = population.some_agents(AGENTS_WEIGHED)
    return {
        "population": population.name,
        "agents": len(population),
        "column_bytes": population.table_bytes(),
        "object_bytes": _weight(some) * len(population) // max(len(some), 1),
    }


def _weight(agents: list[Any]) -> int:
    """The bytes of these objects, with the containers and values that they hold."""
    waiting, seen, total = [agent for agent in agents if agent is not None], set(), 0
    roots = set(map(id, waiting))
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type):
            seen.add(id(item))
            total += sys.getsizeof(item)
            if id(item) in roots or isinstance(item, dict | list | tuple | set | frozenset):
                waiting += gc.get_referents(item)
    return total
