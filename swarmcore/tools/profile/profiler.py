"""Where the time and memory of a run go."""

import contextlib
import dataclasses
import functools
import gc
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from swarmcore.cluster.launcher.environment import Intracomm
from swarmcore.cluster.launcher.job import call_on_ranks
from swarmcore.compiler.report import Tally, compiled_kinds, reasons, tally
from swarmcore.kernel.errors import InputError, StateError, refuse_given
from swarmcore.kernel.stopwatch import Stopwatch
from swarmcore.model.agents.cast import Cast
from swarmcore.model.engine import FORMS, Kind, PopulationData
from swarmcore.model.phase.turn_timer import TurnTimer
from swarmcore.model.world_setup import listed
from swarmcore.runtime import launch
from swarmcore.runtime.checkpoints import PathLike
from swarmcore.runtime.launch import Listener, RunTimer, Scenario, WorldSpec
from swarmcore.runtime.outputs import Outputs
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.storage.output_file import FileKind, OutputFile
from swarmcore.tools.profile.line_sampler import MOST_ROWS, LineSampler
from swarmcore.tools.profile.rule_accounts import RuleAccounts, names_of

Row = dict[str, Any]

SPANS = 20_000  # a trace has the first so many, and as many of the longest after them
AGENTS_WEIGHED = 200
TRACE = FileKind("trace", rb'\s*\{\s*"traceEvents"\s*:')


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
    comm: Intracomm | None = None,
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
    profiler = profiler_for(wanted, trace, lines)
    if isinstance(world, Simulation):
        refusal = "a Simulation is set up already; leave {} out, or give a world"
        refuse_given(refusal, seed=seed, params=params, agents=agents, threads=threads)
        refuse_given(refusal, listener=listener, ranks=ranks, comm=comm, compile=compile)
        return launch.measure(world, steps, until, wanted, profiler)
    scenario = Scenario.of(world).but(
        seed=seed, steps=steps, until=until, params=params, agents=listed(agents), compile=compile
    )
    work = functools.partial(launch.start_and_measure, scenario, threads, wanted, profiler)
    return call_on_ranks(work, ranks, comm, check=scenario.check, listener=listener)


def profiler_for(outputs: Outputs, trace: PathLike | None, lines: bool) -> launch.MakeTimer:
    outputs.check_distinct(trace)
    return functools.partial(Profiler, trace=trace, lines=lines, overwrite=outputs.overwrite)


class Profiler(RunTimer):
    """The measurements of one run."""

    def __init__(
        self, sim: Simulation, trace: PathLike | None, lines: bool, overwrite: bool
    ) -> None:
        super().__init__(sim)
        self._core, self._engine = internals_of(sim), internals_of(sim).context.engine
        if sim.running:
            raise StateError("the simulation is running; stop it, and let the profiler run it on")
        with self._core.ranks.together("checking the trace's place"):
            self._trace = None if trace is None or sim.rank else OutputFile(trace, TRACE, overwrite)
        self._watch = Stopwatch(0 if self._trace is None else SPANS)
        self._timer = TurnTimer(self._watch)
        self._rules = RuleAccounts(self._timer)
        self._sampler, self._wants_lines = LineSampler(), lines
        self._seconds: dict[str, float] = {}
        self._traffic: Row = {}
        self._queries_before = self._engine.queries()
        self._compiling_before = self._compiling()
        self._tallies_before = {
            kind: tally(self._engine, kind) for kind in compiled_kinds(self._engine)
        }

    def _compiling(self) -> float:
        return float(self._engine.compiler.seconds) if self._engine.compiler else 0.0

    def _tally(self, kind: Kind) -> Tally:
        return tally(self._engine, kind).since(self._tallies_before.get(kind, Tally()))

    def timed(self, run: Callable[[], object]) -> None:
        """Measure `run`. The trace is written even if it fails."""
        queue, before = self._core.queue, dataclasses.asdict(self._core.ranks.traffic)
        try:
            sampling = self._sampler.sampling() if self._wants_lines else contextlib.nullcontext()
            with sampling, self._rules.watching(self._core.context):
                self._engine.set_timer(self._timer)
                queue.watch = self._watch
                self._watch.start()
                try:
                    run()
                finally:
                    self._seconds = self._watch.stop()
                    after = dataclasses.asdict(self._core.ranks.traffic)
                    self._traffic = {key: after[key] - before[key] for key in after}
                    queue.watch = None
                    self._engine.set_timer(None)
        except BaseException:
            with contextlib.suppress(InputError):  # the run's own failure is the one to report
                self._write_trace()
            raise

    def _write_trace(self) -> None:
        if self._trace is not None:
            with self._trace.writing() as file:
                file.write(json.dumps(self._chrome_trace()).encode())
            self._trace = None

    def report(self) -> Row:
        """Every rank asks, and gets the same."""
        # Only now, so that a trace which cannot be written does not cost the last checkpoint.
        self._core.ranks.first(self._write_trace)
        return super().report() | _merged(self._core.ranks.all(self._own_report()))

    def _own_report(self) -> Row:
        seconds, total = self._seconds, sum(self._seconds.values())
        events, queue = self._events(total - seconds["observers"])
        queue = min(queue, seconds["events"])
        compiling = min(self._compiling() - self._compiling_before, seconds["index"])
        queries, found = (
            now - before
            for now, before in zip(self._engine.queries(), self._queries_before, strict=True)
        )
        rank: Row = {"rank": self._sim.rank, "agents": self._sim.own_agents}
        compute = total - self._traffic["wait_seconds"] - self._traffic["border_seconds"]
        return {
            "setup_seconds": self._sim.setup_seconds,
            "run_seconds": total,
            "threads": self._sim.threads,
            "queries": queries,
            "found": found,
            "ranks": [rank | {"compute_seconds": max(compute, 0.0)} | self._traffic],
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
                {"agent": _names(kind)[0], **row}
                for kind, (turns, _) in self._accounts().items()
                if kind.store is not None
                for row in reasons(self._engine, kind, self._tally(kind), turns)
            ],
            "memory": [
                _memory(population)
                for population in self._engine.populations
                if population.name in self._core.context.populations
            ],
            "lines": self._sampler.lines() if self._sampler.sampled else None,
            "functions": self._sampler.functions() if self._sampler.sampled else None,
        }

    def _events(self, seconds: float) -> tuple[list[Row], float]:
        """The kinds of event, and the queue's time. Estimates share what was not timed singly."""
        kinds = self._watch.events()
        left = max(seconds - sum(sum(kind.timed()) for kind in kinds), 0)
        estimate = sum(sum(kind.untimed()) for kind in kinds)
        scale = left / estimate if estimate else 0
        rows: list[Row] = [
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

    def _accounts(self) -> dict[Kind, tuple[int, float]]:
        """The turns and seconds of the kinds, and of the stand-ins under which rules ran."""
        own = {kind: self._timer.account(kind.number) for kind in self._engine.kinds}
        return own | self._rules.totals

    def _classes(self) -> list[Row]:
        forms = {number: name for name, number in FORMS.items()}
        return [
            {
                "name": _names(kind)[0],
                "class": _names(kind)[1],
                "population": kind.population.name,
                "form": forms[kind.form] if kind.original is None else "rule",
                "turns": turns,
                "native_turns": self._native_turns(kind, turns),
                "seconds": seconds,
            }
            for kind, (turns, seconds) in self._accounts().items()
            if turns
        ]

    def _native_turns(self, kind: Kind, turns: int) -> int:
        return turns if kind.form == FORMS["compiled"] else self._tally(kind).native

    def _chrome_trace(self) -> Row:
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


def _names(kind: Kind) -> tuple[str, str]:
    return (kind.name, kind.cls.__qualname__) if kind.original is None else names_of(kind)


def _memory(population: PopulationData) -> Row:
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


def _merged(reports: Sequence[Row]) -> Row:
    """One report from the measurements of all ranks.

    Ranks work side by side, so their seconds are averaged, and still add up to the run's. What they
    count is summed, except events, which every rank fires alike.
    """
    first = reports[0]

    def table(name: str, summed: Sequence[str] = ()) -> list[Row]:
        return _joined([report[name] or [] for report in reports], summed)

    parts = {
        part: sum(report["parts"][part] for report in reports) / len(reports)
        for part in first["parts"]
    }
    seconds = sum(report["run_seconds"] for report in reports) / len(reports)
    queries, found = (sum(report[key] for report in reports) for key in ("queries", "found"))
    events, classes = table("events"), table("classes", ["turns", "native_turns"])
    return {
        "setup_seconds": max(report["setup_seconds"] for report in reports),
        "run_seconds": seconds,
        "threads": first["threads"],
        "events_per_second": sum(row["count"] for row in events) / seconds,
        "agent_steps_per_second": sum(row["turns"] for row in classes) / seconds,
        "queries": queries,
        "neighbors_per_query": found / queries if queries else None,
        "parts": parts,
        "events": events,
        "classes": classes,
        "interpreted": table("interpreted", ["turns"]),
        "memory": table("memory", ["agents", "column_bytes", "object_bytes"]),
        "lines": None if first["lines"] is None else table("lines")[:MOST_ROWS],
        "functions": None if first["functions"] is None else table("functions")[:MOST_ROWS],
        "ranks": [row for report in reports for row in report["ranks"]],
    }


def _joined(tables: Sequence[list[Row]], summed: Sequence[str]) -> list[Row]:
    """Rows that agree in all but their measurements become one. The longest come first."""
    rows: dict[tuple[Any, ...], Row] = {}
    for table in tables:
        for row in table:
            measured = [key for key in ("seconds", *summed) if key in row]
            name = tuple(value for key, value in row.items() if key not in measured)
            total = rows.setdefault(name, row | dict.fromkeys(measured, 0))
            for key in measured:
                total[key] += row[key] / len(tables) if key == "seconds" else row[key]
    return sorted(rows.values(), key=lambda row: -row.get("seconds", 0))
