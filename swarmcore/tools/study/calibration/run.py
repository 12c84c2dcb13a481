"""A calibration from start to end.

Every choice follows from the seed and the losses so far. So resuming is starting again: the same
settings are asked for, and the folder has their runs.
"""

import contextlib
import dataclasses
import math
import os
import secrets
import warnings
from collections.abc import Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from swarmcore.cluster.launcher.script import refuse_while_importing
from swarmcore.kernel.errors import InputError, StateError, whole_number
from swarmcore.kernel.random import Random
from swarmcore.model.agents.cast import Cast
from swarmcore.model.world import World
from swarmcore.runtime.launch import Scenario, WorldSpec
from swarmcore.tools.study.calibration.observations import (
    Array,
    Observations,
    ObservedTable,
    RunSeries,
    Timing,
)
from swarmcore.tools.study.calibration.result import (
    FILE,
    CalibrationResult,
    open_calibration,
    write_result,
)
from swarmcore.tools.study.calibration.search import search
from swarmcore.tools.study.calibration.spread import END_RUNS, FRESH_RUNS, find_spread
from swarmcore.tools.study.calibration.trials import Loss, Trial, Trials
from swarmcore.tools.study.extra import library
from swarmcore.tools.study.ranges import Range, read_ranges
from swarmcore.tools.sweep.design import Request
from swarmcore.tools.sweep.folder import MANIFEST, read_folder
from swarmcore.tools.sweep.plan import SweepPlan, label
from swarmcore.tools.sweep.progress import Progress, check_progress, shown
from swarmcore.tools.sweep.results import SweepResult
from swarmcore.tools.sweep.run import SweepPool

PROBES, TESTS = 45, 3  # the settings and the tested ends that one parameter usually takes
PLOTTED_TIMES = 400
UNFINISHED = "This calibration has not finished. Run it again to go on."


class NoLossError(StateError):
    """Every trial has failed."""


def calibrate(
    world: WorldSpec | Scenario,
    ranges: Mapping[str, Any],
    observed: Any = None,
    loss: Loss | None = None,
    *,
    trials: int = 80,
    replicates: int = 6,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | bool | None = True,
    record_every: int | None = None,
    record_interval: float | None = None,
    steps: int | None = None,
    until: float | None = None,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    compile: bool | None = None,
) -> CalibrationResult:
    """Do what `swarmcore calibrate` does: find the values within `ranges` that fit best.

    `observed` is a table or a file with a column "step" or "time", and columns named as metrics.
    `loss` is a function from one setting's SweepResult to a number; with it, `observed` is only
    plotted. Each of `trials` settings is run `replicates` times, and further runs find the spread.
    The folder `out` keeps every run, and the same call goes on from there.
    """
    refuse_while_importing("a calibration")
    count, replicates = whole_number(trials, "trials", 1), whole_number(replicates, "replicates", 1)
    check_progress(progress)
    if observed is None and loss is None:
        raise InputError("there is nothing to fit to; give observed series, or a loss")
    if loss is not None and not callable(loss):
        raise InputError(f"loss is {loss!r:.80}; give a function of a SweepResult")
    library("optuna", "a calibration")
    base = Scenario.of(world).but(
        seed=seed, steps=steps, until=until, params=params, agents=agents, compile=compile
    )
    spans = read_ranges(ranges, base)
    plan, dt = _plan_and_step(base, spans)
    table = None if observed is None else ObservedTable(observed, dt is not None)
    if record_every is None and record_interval is None:
        every_step = Timing(steps, until, None if dt is None else 1, None)
        timing = every_step if table is None else table.timing(dt, steps, until)
    elif table is None:
        timing = Timing(steps, until, record_every, record_interval)
    else:
        raise InputError(
            "the observations say when to record; leave record_every and record_interval out"
        )
    folder = None if out is None else Path(out)
    seed = _seed(base.seed, folder)
    expected = (count + 1 + PROBES * len(spans)) * replicates + FRESH_RUNS
    expected += TESTS * END_RUNS * len(spans) * (loss is None)
    options: dict[str, Any] = timing._asdict() | {"workers": workers, "executor": executor}
    with (
        SweepPool(base, replicates=replicates, seed=seed, out=out, **options) as pool,
        shown(progress, "Calibrating") as show,
    ):
        runner = Trials(pool, plan, spans, table, loss, show, expected)
        start = CalibrationResult(plan.name, seed, replicates, spans, [], notes=[UNFINISHED])
        result = _finished(runner, *_searched(runner, start, count, folder))
        if folder is not None:
            write_result(result, folder)
        show(expected, expected)
    return result


def _plan_and_step(base: Scenario, spans: dict[str, Range]) -> tuple[SweepPlan, float | None]:
    """With the length of the world's step, if it has steps."""
    lengths: list[float | None] = []

    def note(world: World, has_steps: bool) -> None:
        lengths.append(world.dt if has_steps else None)

    plan = SweepPlan(base, note)
    for share in 0.5, 0.25, 0.75:
        with contextlib.suppress(InputError) if lengths else contextlib.nullcontext():
            plan.settings([Request(None, {key: span.at(share) for key, span in spans.items()})])
    return plan, min(filter(None, lengths), default=None) if lengths else 1.0


def _seed(given: int | None, folder: Path | None) -> int:
    if folder is not None and (folder / FILE).exists():
        open_calibration(folder)  # which refuses a file that is not ours to replace
    if given is not None:
        return Random(given).seed
    if folder is not None and (folder / MANIFEST).exists():
        return int(read_folder(folder)[0]["seed"])
    return secrets.randbits(32)


def _searched(
    runner: Trials, result: CalibrationResult, count: int, folder: Path | None
) -> tuple[CalibrationResult, Trial]:
    done: list[Trial] = []
    ran = 0
    for batch in search(runner, count, result.seed):
        done += batch
        rows = [
            {"values": t.values, "loss": t.loss if t.error is None else None, "error": t.error}
            for t in batch
        ]
        result = dataclasses.replace(result, trials=result.trials + rows)
        if folder is not None and runner.ran > ran and len(result.failures) < len(done):
            write_result(result, folder)
        ran = runner.ran
    best = min(done, key=lambda trial: trial.loss)
    if best.error is not None:
        raise NoLossError(
            f"none of the {count} trials has a loss; mend the model, or the ranges. With "
            f"{label(best.values)}: {best.error}"
        )
    return result, best


def _finished(runner: Trials, result: CalibrationResult, best: Trial) -> CalibrationResult:
    replicates, searched = result.replicates, len(runner.distinct)
    fresh = runner.run([best.values], replicates + FRESH_RUNS)
    fresh = dataclasses.replace(fresh, runs=fresh.runs[replicates:])
    spread, notes = find_spread(runner, best, fresh, replicates, result.seed)
    notes += _failure_notes(result, runner.distinct[searched:])
    if runner.score is not None:
        data = runner.score.data
        result = dataclasses.replace(result, axis=data.axis, fit=_fit(data, fresh))
        if data.unused:
            names = ", ".join(map(repr, data.unused))
            notes.append(f"These columns have no values of a metric, and are not used: {names}.")
    # The last batch is what the folder's results.parquet shows. Failed runs would be done again.
    runner.run([trial.values for trial in runner.distinct if trial.error is None])
    return dataclasses.replace(result, spread=spread, notes=notes, ran=runner.ran)


def _failure_notes(result: CalibrationResult, probes: list[Trial]) -> list[str]:
    notes = []
    if failures := result.failures:
        notes.append(
            f"{len(failures)} of {len(result.trials)} trials have no loss, and count as the worst. "
            f"The first is {label(failures[0]['values'])}: {failures[0]['error'].splitlines()[-1]}"
        )
    if failed := [probe for probe in probes if probe.error is not None]:
        notes.append(
            f"{len(failed)} settings at the ends of the spread have no loss, and may cut it short. "
            f"The first is {label(failed[0].values)}: {str(failed[0].error).splitlines()[-1]}"
        )
    return notes


def _fit(data: Observations, fresh: SweepResult) -> dict[str, dict[str, list[float | None]]]:
    runs = [RunSeries.of(fresh, run) for run in fresh.runs if run["error"] is None]
    frames = [run.frames[data.axis].to_numpy() for run in runs]
    at = np.unique(np.concatenate([data.at, max(frames, key=len, default=data.at)]))
    at = at[np.unique(np.linspace(0, len(at) - 1, PLOTTED_TIMES).round().astype(int))]
    fit = {}
    for number, name in enumerate(data.names):
        values = [run.values(name, data.axis, at) for run in runs] or [at * math.nan]
        with warnings.catch_warnings(action="ignore"):  # of times at which no run has a value
            low, median, high = np.nanquantile(values, [0.05, 0.5, 0.95], axis=0)
        own = data.metric == number
        columns = {"observed_at": data.at[own], "observed": data.value[own], "at": at}
        columns |= {"low": low, "median": median, "high": high}
        fit[name] = {key: _listed(column) for key, column in columns.items()}
    return fit


def _listed(values: Array) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
