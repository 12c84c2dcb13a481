"""Running a world over many settings and seeds."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, TypeVar

from swarmcore.cluster.launcher.environment import Intracomm, communicator
from swarmcore.cluster.launcher.job import mpiexec
from swarmcore.cluster.launcher.script import refuse_while_importing
from swarmcore.kernel.errors import InputError, StateError, whole_number
from swarmcore.kernel.platform import cores
from swarmcore.model.agents.cast import Cast
from swarmcore.runtime.launch import Scenario, WorldSpec
from swarmcore.storage.closing import Closing
from swarmcore.storage.meanings import meanings_in
from swarmcore.tools.sweep.design import Vary
from swarmcore.tools.sweep.estimates import read_quantiles
from swarmcore.tools.sweep.folder import read_folder
from swarmcore.tools.sweep.progress import Progress
from swarmcore.tools.sweep.ranks import Lead, leading, on_new_job
from swarmcore.tools.sweep.results import SweepResult
from swarmcore.tools.sweep.sweeper import Do, Options, Sweeper, in_order
from swarmcore.tools.sweep.workers import OnExecutor, OnProcesses

PathLike = str | os.PathLike[str]
T = TypeVar("T")


def sweep(
    world: WorldSpec | Scenario,
    vary: Vary | None = None,
    *,
    settings: Any = None,
    replicates: int = 1,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    ranks: int | None = None,
    comm: Intracomm | None = None,
    out: PathLike | None = None,
    progress: Progress | bool | None = None,
    record_every: int | None = None,
    record_interval: float | None = None,
    record_columns: str | Iterable[str] | None = None,
    quantiles: Iterable[float] | None = None,
    steps: int | None = None,
    until: float | None = None,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    compile: bool | None = None,
) -> SweepResult:
    """Do what `swarmcore sweep` does: run each setting `replicates` times.

    `vary` is a grid, and `settings` a list, a data frame, or a CSV or Parquet file; a key is a
    parameter, or "agents.NAME" for a count.

    The folder `out` keeps each run as it finishes, and those that it has are not done again.
    `progress` is True for a bar on a terminal, or a function of the runs done and of all.
    `record_every` keeps the metrics over time, and `record_columns` agents' tables and logs too.
    `ranks` and `comm` are as in `run`: rank 0 deals the runs out, and the others do them.
    """
    refuse_while_importing("a sweep")
    options = Options.of(replicates, out, record_every, record_interval, record_columns, quantiles)
    base = Scenario.of(world).but(
        seed=seed, steps=steps, until=until, params=params, agents=agents, compile=compile
    )

    def lead(do: Do) -> SweepResult:
        with contextlib.closing(Sweeper(base, options, do)) as sweeper:
            return sweeper.run(vary, settings, progress)

    return with_runner(lead, workers, executor, ranks, comm)


def with_runner(
    lead: Lead[T],
    workers: int | None,
    executor: Executor | None,
    ranks: int | None,
    comm: Intracomm | None,
) -> T:
    """Call `lead` with a function that does runs. With `comm`, only rank 0 calls it."""
    if (ranks is not None or comm is not None) and (executor is not None or workers is not None):
        other = "workers" if executor is None else "executor"
        raise InputError(f"a sweep on MPI ranks has those for its workers; leave {other} out")
    comm = communicator(ranks, comm)
    ranks = ranks if comm is None else comm.Get_size()
    if ranks is None or ranks == 1:
        with contextlib.closing(_runner(ranks or workers, executor)) as runner:
            return lead(runner)
    if comm is not None:
        return leading(comm, lead)
    mpiexec()  # raises without MPI, before the folder is made
    return lead(lambda common, jobs: on_new_job(common, jobs, ranks))


class SweepPool(Closing):
    """Workers that stay open, and run one batch of settings after another.

    The arguments are those of `sweep`. Every batch has the same seeds, and a setting that has been
    run is not run again.
    """

    def __init__(
        self,
        world: WorldSpec | Scenario,
        *,
        replicates: int = 1,
        seed: int | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        out: PathLike | None = None,
        record_every: int | None = None,
        record_interval: float | None = None,
        record_columns: str | Iterable[str] | None = None,
        quantiles: Iterable[float] | None = None,
        steps: int | None = None,
        until: float | None = None,
        params: Mapping[str, Any] | None = None,
        agents: Cast | None = None,
        compile: bool | None = None,
    ) -> None:
        refuse_while_importing("a pool")
        recording = record_every, record_interval, record_columns
        base = Scenario.of(world).but(
            seed=seed, steps=steps, until=until, params=params, agents=agents, compile=compile
        )
        self._runner = _runner(workers, executor)
        self._sweeper: Sweeper | None = Sweeper(
            base, Options.of(replicates, out, *recording, quantiles), self._runner
        )

    def run(
        self,
        settings: Any = None,
        *,
        vary: Vary | None = None,
        replicates: int | None = None,
        progress: Progress | bool | None = None,
    ) -> SweepResult:
        """The runs of these settings alone. `replicates` replaces the pool's for this batch."""
        if self._sweeper is None:
            raise StateError("this pool is closed; make a new one")
        if replicates is not None:
            replicates = whole_number(replicates, "replicates", 1)
        return self._sweeper.run(vary, settings, progress, replicates)

    def close(self) -> None:
        """End the workers, and let go of the folder. Results can still be read."""
        sweeper, self._sweeper = self._sweeper, None
        self._runner.close()
        if sweeper is not None:
            sweeper.close()


def _runner(workers: int | None, executor: Executor | None) -> OnExecutor | OnProcesses:
    if executor is None:
        return OnProcesses(cores() if workers is None else whole_number(workers, "workers", 1))
    if workers is not None:
        raise InputError("both workers and an executor are given; leave one out")
    if hasattr(executor, "get_executor"):  # a client of Dask
        executor = executor.get_executor(pure=False)
    if not hasattr(executor, "submit"):
        raise InputError(f"executor is {executor!r:.80}; give a concurrent.futures.Executor")
    return OnExecutor(executor)


def open_sweep(path: PathLike, quantiles: Iterable[float] | None = None) -> SweepResult:
    """The runs in a sweep's folder, whatever has become of its model. Nothing is run or written.

    Settings come in the order in which the folder got their first runs.
    """
    manifest, records = read_folder(Path(path))
    tables = None
    if manifest.get("record"):
        from swarmcore.tools.sweep.run_tables import RunTables  # which loads pyarrow

        tables = RunTables(Path(path).resolve())
    world, shares = str(manifest.get("world")), read_quantiles(quantiles)
    meanings = meanings_in(manifest, path)
    return SweepResult(world, manifest["seed"], 0, in_order(records), shares, tables, meanings)
