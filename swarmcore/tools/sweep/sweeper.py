"""Doing batches of settings of one world, and keeping their runs."""

import contextlib
import dataclasses
import secrets
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmcore.kernel.errors import InputError, OtherSweepError, whole_number
from swarmcore.kernel.platform import cores
from swarmcore.kernel.random import Random
from swarmcore.model.world import World
from swarmcore.runtime.launch import Scenario
from swarmcore.runtime.loop import Observer
from swarmcore.storage.meanings import Meanings, meanings_of
from swarmcore.storage.recording.selection import Selection, column_list
from swarmcore.tools.sweep.content import fingerprint
from swarmcore.tools.sweep.design import Request, Vary, requests
from swarmcore.tools.sweep.estimates import read_quantiles
from swarmcore.tools.sweep.folder import MANIFEST, Record, SweepFolder, opened, writing
from swarmcore.tools.sweep.inputs import Inputs
from swarmcore.tools.sweep.one_run import Common, Job, Outcome, RecordOptions
from swarmcore.tools.sweep.plan import Setting, SweepPlan, label, replicate_seed
from swarmcore.tools.sweep.progress import Progress, check_progress, shown
from swarmcore.tools.sweep.results import SweepResult
from swarmcore.tools.sweep.workers import Outcomes

if TYPE_CHECKING:
    from swarmcore.tools.sweep.run_tables import RunTables

Do = Callable[[Common, Sequence[Job]], Outcomes]
Runs = dict[tuple[str, int], Record]  # by setting and replicate


@dataclass(frozen=True)
class Options:
    replicates: int
    out: Path | None
    record: RecordOptions | None
    quantiles: tuple[float, ...]

    @classmethod
    def of(
        cls,
        replicates: int,
        out: Any,
        every: int | None,
        interval: float | None,
        columns: str | Iterable[str] | None,
        quantiles: Iterable[float] | None,
    ) -> "Options":
        record = None
        if every is not None or interval is not None or columns is not None:
            if every is not None:
                whole_number(every, "record_every", 1)
            timing = Observer(id, every, interval, 1e-9)  # which refuses a bad one
            record = RecordOptions(timing.every, timing.interval, column_list(columns) or None)
        folder = None if out is None else Path(out)
        return cls(
            whole_number(replicates, "replicates", 1), folder, record, read_quantiles(quantiles)
        )


class Sweeper:
    """`do` does the runs. The folder is opened with the first batch that passes its checks."""

    def __init__(self, base: Scenario, options: Options, do: Do) -> None:
        self._given_seed = None if base.seed is None else Random(base.seed).seed
        self.seed = secrets.randbits(32) if self._given_seed is None else self._given_seed
        self.plan, self._options, self._do = SweepPlan(base, self._check_world), options, do
        self._runs: Runs = {}
        self._meanings: Meanings | None = None  # of the settings that have been set up
        self._inputs = Inputs(options.out)
        self._stack = contextlib.ExitStack()
        self._folder: SweepFolder | None = None
        self._tables: RunTables | None = None
        self._common: Common | None = None

    def close(self) -> None:
        self._stack.close()

    def _check_world(self, world: World, has_steps: bool) -> None:
        meanings = meanings_of(world)
        self._meanings = (self._meanings or meanings).merged(meanings)
        if (record := self._options.record) is not None:
            Selection(world, record.columns or [])
            if not has_steps and record.every not in (None, 1):
                raise InputError("this world has no steps; give record_interval, a time, instead")

    def run(
        self,
        vary: Vary | None,
        settings: Any,
        progress: Progress | bool | None,
        replicates: int | None = None,
    ) -> SweepResult:
        check_progress(progress)
        replicates = replicates or self._options.replicates
        asked = requests(vary, settings, replicates, self.plan.model, self.plan.agent_names)
        planned = self.plan.settings(asked)
        distinct = list({setting.key: setting for setting in planned}.values())
        self._inputs.add(self.plan.validated_files.notes(), is_kept=False)
        self._inputs.add_written(self.plan.files.written)
        self._inputs.add(self.plan.files.notes())
        common = self._open(distinct)
        missing = [(s, k) for s in distinct for k in range(replicates) if not self._has(s.key, k)]
        seeds, share = (
            [replicate_seed(self.seed, k) for k in range(replicates)],
            len(missing) // cores(),
        )
        jobs = [Job(each.params, each.agents, seeds[k], max(share, 1)) for each, k in missing]
        keys, total, ran = self._typed_values(distinct), len(distinct) * replicates, 0
        try:
            with contextlib.closing(self._do(common, jobs)) as outcomes, shown(progress) as show:
                show(total - len(jobs), total)
                for number, outcome in outcomes:
                    setting, k = missing[number]
                    self._keep(setting, k, jobs[number].seed, outcome, keys.get(setting.key, {}))
                    ran += 1
                    show(total - len(jobs) + ran, total)
            self._inputs.add(self.plan.files.notes())
        finally:
            result = self._result(asked, planned, replicates, ran)
            if self._folder is not None and result.runs:
                self._write(result)
        return result

    def _open(self, settings: list[Setting]) -> Common:
        out, record = self._options.out, self._options.record
        is_first = self._common is None
        if out is not None:
            self._folder = self._folder or self._stack.enter_context(opened(out))
            identity = self.plan.identity() | {"record": record and dataclasses.asdict(record)}
            seed = self._given_seed if is_first else self.seed
            records = self._folder.records() if is_first else []

            def check(version: int) -> None:
                self._inputs.adopt(records, out)
                if version == 1:
                    self._inputs.check_older(out / MANIFEST)

            self.seed = self._folder.adopt(identity, seed, self.seed, self.plan.package, check)
            if is_first:
                self._runs = {(r["setting"], r["replicate"]): r for r in self._folder.records()}
            self._check_values(settings, out)
            if self._meanings is not None:
                self._folder.note_meanings(self._meanings)
        if self._common is None:
            self._common = Common(self.plan.base, record, self._open_tables() if record else None)
        return self._common

    def _open_tables(self) -> Path | None:
        """Returns where runs leave their recordings."""
        from swarmcore.tools.sweep.run_tables import SCRATCH, RunTables  # which loads pyarrow

        out, record = self._options.out, self._options.record
        is_temporary = out is None and record is not None and record.columns
        folder = Path(tempfile.mkdtemp(prefix="swarmcore-")) if is_temporary else out
        self._tables = RunTables(folder and folder.resolve())
        if folder is None:
            return None
        if is_temporary:
            weakref.finalize(self._tables, shutil.rmtree, folder, ignore_errors=True)
        with writing(folder):
            self._tables.know(self._runs.values())
            (scratch := folder.resolve() / SCRATCH).mkdir(exist_ok=True)
        self._stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        return scratch

    def _check_values(self, settings: list[Setting], out: Path) -> None:
        keys: dict[str, set[str]] = {}
        for setting in settings:
            keys.setdefault(fingerprint(setting.values), set()).add(setting.key)
        for run in self._runs.values():
            wanted = keys.get(fingerprint(run["values"]))
            if run["error"] is None and wanted and run["setting"] not in wanted:
                raise OtherSweepError(
                    f"{out} holds other runs for {label(run['values'])}: a file, a function or a "
                    "default has changed since. Give another folder"
                )

    def _has(self, key: str, replicate: int) -> bool:
        """A failed run is done again, and so is one that lacks its recording."""
        run = self._runs.get((key, replicate))
        if run is None or run["error"] is not None:
            return False
        return self._tables is None or self._tables.has(run)

    def _typed_values(self, settings: list[Setting]) -> dict[str, dict[str, Any]]:
        """Each setting's values as Arrow scalars, of one type for each key."""
        if self._tables is None:
            return {}
        from swarmcore.tools.sweep.columns import column

        columns = {k: column([each.values[k] for each in settings]) for k in settings[0].values}
        return {s.key: {k: c[n] for k, c in columns.items()} for n, s in enumerate(settings)}

    def _keep(
        self, setting: Setting, replicate: int, seed: int, outcome: Outcome, keys: dict[str, Any]
    ) -> None:
        run = {"setting": setting.key, "values": setting.values, "replicate": replicate}
        run |= {"seed": seed} | {name: outcome[name] for name in ("digest", "metrics", "error")}
        files = {}
        if outcome["error"] is None:
            self._inputs.add_written(outcome["written"])
            self._inputs.add(outcome["validated"], is_kept=False)
            self._inputs.add(outcome["files"])
            if self._tables is not None:
                with writing(self._tables.folder):
                    run["tables"] = self._tables.add(run, outcome, keys)
            files = self._inputs.take_new()
        self._runs[setting.key, replicate] = run
        if self._folder is not None:
            self._folder.add(run | {"files": files} if files else run)

    def _result(
        self, asked: list[Request], planned: list[Setting], replicates: int, ran: int
    ) -> SweepResult:
        """A repeated row of `settings` has its runs again. A repeated point of a grid has not."""
        rows = {(request.row, s.key): s for request, s in zip(asked, planned, strict=True)}
        runs = []
        for (row, key), setting in rows.items():
            own = {"values": setting.values} | ({} if row is None else {"row": row})
            for k in range(replicates):
                if (run := self._runs.get((key, k))) is not None:
                    runs.append({name: v for name, v in run.items() if name != "files"} | own)
        quantiles, meanings = self._options.quantiles, self._meanings or Meanings()
        return SweepResult(self.plan.name, self.seed, ran, runs, quantiles, self._tables, meanings)

    def _write(self, result: SweepResult) -> None:
        assert self._folder is not None
        everything = None
        if len(self._runs) > len(result.distinct_runs):
            everything = SweepResult(
                result.world, result.seed, 0, in_order(self._runs.values())
            ).table
        self._folder.write(result.table, everything)


def in_order(records: Iterable[Record]) -> list[Record]:
    """The latest try of each run, with the settings in the order of their first runs."""
    runs: Runs = {(r["setting"], r["replicate"]): r for r in records}
    places = {key: place for place, key in enumerate(dict.fromkeys(key for key, _ in runs))}
    ordered = (runs[run] for run in sorted(runs, key=lambda run: (places[run[0]], run[1])))
    return [{name: value for name, value in run.items() if name != "files"} for run in ordered]
