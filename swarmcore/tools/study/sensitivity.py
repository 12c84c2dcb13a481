"""Finding which parameters matter to a world's metrics."""

import contextlib
import dataclasses
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from swarmcore.cluster.launcher.environment import Intracomm
from swarmcore.cluster.launcher.script import refuse_while_importing
from swarmcore.kernel.errors import InputError, unknown, whole_number
from swarmcore.model.agents.cast import Cast
from swarmcore.runtime.launch import Scenario, WorldSpec
from swarmcore.tools.study.ranges import read_ranges
from swarmcore.tools.study.sensitivity_methods import (
    METHODS,
    Floats,
    Method,
    differ,
    share_of_chance,
)
from swarmcore.tools.study.sensitivity_result import (
    FILE,
    SensitivityResult,
    open_sensitivity,
    write_result,
)
from swarmcore.tools.sweep.design import MOST_RUNS
from swarmcore.tools.sweep.estimates import is_number
from swarmcore.tools.sweep.folder import MANIFEST, read_folder
from swarmcore.tools.sweep.progress import Progress, check_progress, shown
from swarmcore.tools.sweep.results import SweepResult
from swarmcore.tools.sweep.run import PathLike, with_runner
from swarmcore.tools.sweep.sweeper import Do, Options, Sweeper

PILOT_SEEDS = 4  # for measuring chance, if there is only one replicate
PILOT_SETTINGS = 8, 64  # the least and the most; between those, a twentieth of all
MUCH_CHANCE = 0.25  # of the variance


def sensitivity(
    world: WorldSpec | Scenario,
    ranges: Mapping[str, Any],
    method: str = "morris",
    *,
    samples: int | None = None,
    metrics: str | Iterable[str] | None = None,
    replicates: int = 1,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    ranks: int | None = None,
    comm: Intracomm | None = None,
    out: PathLike | None = None,
    progress: Progress | bool | None = True,
    steps: int | None = None,
    until: float | None = None,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    compile: bool | None = None,
) -> SensitivityResult:
    """Do what `swarmcore sensitivity` does: rank parameters by their effect on final metrics.

    `ranges` has `(low, high)` or `(low, high, "log")` for each parameter or "agents.NAME". With D
    ranges, each of the `samples` costs D + 1 settings for "morris", and D + 2 for "sobol".
    `metrics` are all the numeric ones by default. The other arguments are those of `sweep`.
    """
    refuse_while_importing("a sensitivity analysis")
    if (kind := METHODS.get(str(method).lower())) is None:
        raise InputError(unknown("method", method, METHODS))
    count = kind.default_samples if samples is None else whole_number(samples, "samples", 2)
    options, names = Options.of(replicates, out, None, None, None, None), _read_metrics(metrics)
    check_progress(progress)
    base = Scenario.of(world).but(
        seed=seed, steps=steps, until=until, params=params, agents=agents, compile=compile
    )
    checked = read_ranges(ranges, base)
    if (runs := count * (len(checked) + kind.extra_settings) * options.replicates) > MOST_RUNS:
        raise InputError(
            f"the analysis has {runs:,} runs; give fewer samples or replicates, for {MOST_RUNS:,} "
            "at most"
        )

    def lead(do: Do) -> SensitivityResult:
        sweeper = Sweeper(base.but(seed=_seed(base, options.out)), options, do)
        with contextlib.closing(sweeper):
            design = kind(checked, count, sweeper.seed)
            pilot, found = _run(sweeper, design, options.replicates, names, progress)
            result = _analysis(design, pilot, found, names)
            if options.out is not None:
                write_result(result, options.out)
        return result

    return with_runner(lead, workers, executor, ranks, comm)


def _read_metrics(given: str | Iterable[str] | None) -> list[str] | None:
    if given is None:
        return None
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"metrics is {given!r:.80}; give the names of one or more")
    return list(dict.fromkeys(names))


def _seed(base: Scenario, out: Path | None) -> int | None:
    """The settings follow from the seed, so a folder's is needed before its first run."""
    if out is not None and (out / FILE).exists():
        open_sensitivity(out)  # which refuses a file that is not ours to replace
    if base.seed is None and out is not None and (out / MANIFEST).exists():
        return int(read_folder(out)[0]["seed"])
    return base.seed


def _run(
    sweeper: Sweeper,
    design: Method,
    replicates: int,
    names: list[str] | None,
    progress: Progress | bool | None,
) -> tuple[SweepResult, SweepResult]:
    """A few of the settings on several seeds, which also shows bad metrics early, and then all."""
    distinct = list({tuple(each.values()): each for each in design.settings}.values())
    least, most = PILOT_SETTINGS
    count = min(max(len(distinct) // 20, least), most, len(distinct))
    chosen = [distinct[k * len(distinct) // count] for k in range(count)]
    seeds = PILOT_SEEDS if replicates == 1 else replicates
    extra = count * (seeds - replicates)
    total = len(distinct) * replicates + extra
    with shown(progress, "Analysing") as show:
        pilot = sweeper.run(None, chosen, lambda done, _: show(done, total), seeds)
        _check_metrics(pilot, names)
        found = sweeper.run(None, design.settings, lambda done, _: show(done + extra, total))
    return pilot, found


def _numeric_metrics(result: SweepResult) -> list[str]:
    """Those that are a number in some run, or have no value in any."""
    values: dict[str, list[Any]] = {}
    for run in result.runs:
        for name, value in run["metrics"].items():
            values.setdefault(name, []).extend([] if value is None else [value])
    return [
        name
        for name, found in values.items()
        if not found or any(isinstance(value, int | float) for value in found)
    ]


def _check_metrics(pilot: SweepResult, names: list[str] | None) -> None:
    if all(run["error"] is not None for run in pilot.runs):
        return
    numeric = _numeric_metrics(pilot)
    if not numeric:
        raise InputError(f"{pilot.world} has no metric that is a number; return one from metrics()")
    for name in names or ():
        if name not in numeric:
            raise InputError(unknown("numeric metric", name, numeric))


def _values(result: SweepResult, name: str) -> Floats:
    """By setting and replicate, with NaN for a run that has no finite number."""
    found = (run["metrics"].get(name) for run in result.runs)
    values = np.array([value if is_number(value) else np.nan for value in found], float)
    return values.reshape(-1, result.runs[-1]["replicate"] + 1)


def _analysis(
    design: Method, pilot: SweepResult, found: SweepResult, names: list[str] | None
) -> SensitivityResult:
    distinct = dataclasses.replace(found, runs=found.distinct_runs)
    replicates = len(found.runs) // len(design.settings)
    metrics = {}
    for name in names or _numeric_metrics(found):
        own = _values(distinct, name)
        on_seeds = _values(pilot, name) if replicates == 1 else own
        metrics[name] = _findings(design, _values(found, name), own, on_seeds)
    return SensitivityResult(
        world=found.world,
        method=design.name,
        samples=design.samples,
        replicates=replicates,
        seed=found.seed,
        runs=len(distinct.runs),
        ran=pilot.ran + found.ran,
        failed=len(found.failures),
        ranges=design.ranges,
        metrics=metrics,
        sweep=found,
    )


def _findings(design: Method, values: Floats, distinct: Floats, on_seeds: Floats) -> dict[str, Any]:
    """`distinct` is `values` without repeated settings, and `on_seeds` has several seeds."""
    missing, whole = int(np.isnan(distinct).sum()), on_seeds[~np.isnan(on_seeds).any(axis=1)]
    chance = share_of_chance(whole, values.shape[1]) if len(whole) > 1 else None
    indices, warning = [], None
    if missing:
        warning = (
            f"no indices, as {missing} of {distinct.size} runs have no value. Narrow the ranges, "
            "run longer, or give the metric a value in every run."
        )
    elif not design.varies(means := values.mean(axis=1)):
        how_many = "nearly every" if differ(means) else "every"
        warning = f"no indices, as it is {np.median(means):.6g} in {how_many} setting."
        if chance:
            warning += " Other seeds give other values; try more replicates."
    else:
        indices = _ranked(design, values)
        if lacking := int(np.isnan(on_seeds).sum()):
            warning = (
                f"{lacking} of {on_seeds.size} trial runs on other seeds have no value, so these "
                "indices hold for this seed only."
            )
        elif chance is not None and chance >= MUCH_CHANCE:
            warning = (
                f"chance causes about {chance:.0%} of its variance, so the indices and their "
                "order may be noise. Give more replicates."
            )
    return {"indices": indices, "chance": chance, "missing": missing, "warning": warning}


def _ranked(design: Method, values: Floats) -> list[dict[str, Any]]:
    """Parameters with equal indices share a rank."""
    columns = design.indices(values)
    sizes = columns[design.with_intervals[0]]
    rows: list[dict[str, Any]] = [
        {"parameter": key, "rank": 1 + int((sizes > sizes[k] * (1 + 1e-9)).sum())}
        | {name: float(column[k]) for name, column in columns.items()}
        for k, key in enumerate(design.ranges)
    ]
    return sorted(rows, key=lambda row: row["rank"])
