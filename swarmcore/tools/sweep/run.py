"""Running a world over many settings and seeds."""

import contextlib
import functools
import os
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from swarmcore.cluster.launcher.environment import Intracomm, communicator
from swarmcore.cluster.launcher.job import mpiexec
from swarmcore.cluster.launcher.script import refuse_while_importing
from swarmcore.kernel.errors import InputError, whole_number
from swarmcore.kernel.platform import cores
from swarmcore.kernel.random import Random
from swarmcore.model.agents.cast import Cast
from swarmcore.runtime.launch import Scenario, WorldSpec
from swarmcore.tools.sweep.folder import Record, SweepFolder, opened, read_folder
from swarmcore.tools.sweep.plan import SweepPlan, combinations, fingerprint, label, replicate_seed
from swarmcore.tools.sweep.ranks import leading, on_new_job
from swarmcore.tools.sweep.results import SweepResult
from swarmcore.tools.sweep.workers import Job, Outcomes, on_executor, on_processes

Progress = Callable[[int, int], object]  # runs done, of all
Runs = dict[tuple[str, int], Record]  # by setting and replicate


def sweep(
    world: WorldSpec | Scenario,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    settings: Iterable[Mapping[str, Any]] | None = None,
    replicates: int = 1,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    ranks: int | None = None,
    comm: Intracomm | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | bool | None = None,
    steps: int | None = None,
    until: float | None = None,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    compile: bool | None = None,
) -> SweepResult:
    """Do what `swarmcore sweep` does: run each setting `replicates` times.

    `vary` is a grid and `settings` a list; a key is a parameter, or "agents.NAME" for a count.
    The folder `out` keeps each run as it finishes, and those that it has are not done again.
    `progress` is True for a bar on a terminal, or a function of the runs done and of all.
    `ranks` and `comm` are as in `run`: rank 0 deals the runs out, and the others do them.
    """
    refuse_while_importing("a sweep")
    if executor is not None and workers is not None:
        raise InputError("both workers and an executor are given; leave one out")
    if (ranks is not None or comm is not None) and (executor is not None or workers is not None):
        other = "workers" if executor is None else "executor"
        raise InputError(f"a sweep on MPI ranks has those for its workers; leave {other} out")
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor is {executor!r:.80}; give a concurrent.futures.Executor")
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise InputError(f"progress is {progress!r:.80}; give True, or a function of two counts")
    comm = communicator(ranks, comm)
    ranks = ranks if comm is None else comm.Get_size()
    workers = ranks or (cores() if workers is None else whole_number(workers, "workers", 1))
    replicates = whole_number(replicates, "replicates", 1)
    base = Scenario.of(world).but(
        seed=seed, steps=steps, until=until, params=params, agents=agents, compile=compile
    )

    def lead(do: Callable[[Sequence[Job]], Outcomes]) -> SweepResult:
        given = None if base.seed is None else Random(base.seed).seed
        plan = SweepPlan(base, combinations(vary, settings, replicates))
        return _do_runs(plan, replicates, given, out, progress, do)

    if executor is not None:
        return lead(functools.partial(on_executor, executor=executor))
    if ranks is None or ranks == 1:
        return lead(functools.partial(on_processes, count=workers))
    if comm is not None:
        return leading(comm, lead)
    mpiexec()  # raises without MPI, before the folder is made
    return lead(functools.partial(on_new_job, ranks=ranks))


def open_sweep(path: str | os.PathLike[str]) -> SweepResult:
    """The runs in a sweep's folder, whatever has become of its model. Nothing is run or written.

    Settings come in the order in which the folder got their first runs.
    """
    manifest, records = read_folder(Path(path))
    runs: Runs = {(r["setting"], r["replicate"]): r for r in records}  # the latest try of each
    places = {key: place for place, key in enumerate(dict.fromkeys(key for key, _ in runs))}
    order = sorted(runs, key=lambda run: (places[run[0]], run[1]))
    return SweepResult(str(manifest.get("world")), manifest["seed"], 0, [runs[k] for k in order])


def _do_runs(
    plan: SweepPlan,
    replicates: int,
    given: int | None,
    out: str | os.PathLike[str] | None,
    progress: Progress | bool | None,
    do: Callable[[Sequence[Job]], Outcomes],
) -> SweepResult:
    seed = secrets.randbits(32) if given is None else given
    with contextlib.ExitStack() as stack:
        folder, runs = None, {}
        if out is not None:
            folder = stack.enter_context(opened(Path(out)))
            seed = folder.adopt(plan.identity(), given, seed, plan.package)
            runs = _finished(folder, plan)
        missing = [
            (s, k) for s in plan.settings for k in range(replicates) if (s.key, k) not in runs
        ]
        jobs = [(setting, replicate_seed(seed, k)) for setting, k in missing]
        outcomes = do(jobs)
        total = len(plan.settings) * replicates
        try:
            with contextlib.closing(outcomes), _shown(progress) as show:
                show(total - len(jobs), total)
                for done, (number, outcome) in enumerate(outcomes, total - len(jobs) + 1):
                    setting, k = missing[number]
                    run = {"setting": setting.key, "values": setting.values, "replicate": k}
                    runs[setting.key, k] = run | {"seed": jobs[number][1]} | outcome
                    if folder is not None:
                        folder.add(runs[setting.key, k])
                    show(done, total)
        finally:
            result = SweepResult(plan.name, seed, len(jobs), _ordered(runs, plan))
            if folder is not None and runs:
                folder.write(result.table)
    return result


def _finished(folder: SweepFolder, plan: SweepPlan) -> Runs:
    """The runs that need not be done again. Failed ones do."""
    runs = {(r["setting"], r["replicate"]): r for r in folder.records() if r["error"] is None}
    keys = {fingerprint(setting.values): setting.key for setting in plan.settings}
    for run in runs.values():
        if keys.get(fingerprint(run["values"]), run["setting"]) != run["setting"]:
            raise InputError(
                f"{folder.path} holds other runs for {label(run['values'])}: a file or a default "
                "has changed since. Give another folder"
            )
    return runs


def _ordered(runs: Runs, plan: SweepPlan) -> list[Record]:
    """The settings as they were given, and then any others that the folder has."""
    places = {setting.key: place for place, setting in enumerate(plan.settings)}
    order = sorted(runs, key=lambda run: (places.get(run[0], len(places)), run))
    return [runs[key] for key in order]


@contextlib.contextmanager
def _shown(progress: Progress | bool | None) -> Iterator[Progress]:
    if callable(progress):
        yield progress
    elif progress and sys.stderr and sys.stderr.isatty():
        from rich import progress as bars
        from rich.console import Console

        columns = *bars.Progress.get_default_columns(), bars.MofNCompleteColumn()
        console = Console(stderr=True)
        with bars.Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
            task = bar.add_task("Sweeping", total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
    else:
        yield lambda done, total: None
