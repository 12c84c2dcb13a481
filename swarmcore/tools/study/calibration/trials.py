"""Running settings, and giving each its loss."""

import dataclasses
import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.tools.study.calibration.observations import Array, ObservedTable, RunSeries
from swarmcore.tools.study.calibration.score import Score
from swarmcore.tools.study.ranges import Range
from swarmcore.tools.sweep.design import Request
from swarmcore.tools.sweep.folder import Record
from swarmcore.tools.sweep.plan import SweepPlan, label
from swarmcore.tools.sweep.progress import Progress
from swarmcore.tools.sweep.results import SweepResult
from swarmcore.tools.sweep.run import SweepPool

Loss = Callable[[SweepResult], float]


@dataclass(frozen=True)
class Trial:
    values: dict[str, float]
    place: Array  # for each parameter, the share of its range that is below its value
    loss: float = math.inf
    error: str | None = None  # why it has no loss
    runs: Array | None = None  # their values at the observed points
    errors: Array | None = None  # see `Score.errors`


def share_of(span: Range, value: float) -> float:
    """The inverse of `Range.at`."""
    margin = 0.5 * span.is_whole
    scale: Callable[[float], float] = math.log if span.is_log else float
    low, high = scale(span.low - margin), scale(span.high + margin)
    return (scale(value) - low) / (high - low)


def _value_at(span: Range, share: float) -> float:
    """Rounded to a hundred-millionth of the range or less, so that it prints briefly."""
    value = span.at(float(share))
    if span.is_whole or value in (span.low, span.high):
        return value
    size = min(value, span.high - span.low) if span.is_log else span.high - span.low
    return min(max(round(value, 8 - math.floor(math.log10(size))), span.low), span.high)


def finite(runs: Array) -> Array:
    """Those that have a value at every point, and none too large to square."""
    kept: Array = runs[(np.abs(runs) < 1e150).all(axis=1)]
    return kept


class Trials:
    """Losses are always worked out anew from runs, so a folder cannot bring in an old one."""

    def __init__(
        self,
        pool: SweepPool,
        plan: SweepPlan,
        ranges: dict[str, Range],
        observed: ObservedTable | None,
        loss: Loss | None,
        show: Progress,
        expected_runs: int,
    ) -> None:
        self.ranges, self.own_loss = ranges, loss
        self._pool, self._plan, self._observed = pool, plan, observed
        self._show, self._done, self._expected = show, 0, expected_runs
        self._known: dict[tuple[float, ...], Trial] = {}
        self.score: Score | None = None  # once a run has shown which metrics there are
        self.ran = 0

    @property
    def distinct(self) -> list[Trial]:
        return list(self._known.values())

    def at(self, places: Sequence[Array]) -> list[Trial]:
        spans = self.ranges.values()
        keys = [
            tuple(_value_at(span, x) for span, x in zip(spans, place, strict=True))
            for place in places
        ]
        new = [key for key in dict.fromkeys(keys) if key not in self._known]
        blanks = [
            Trial(dict(zip(self.ranges, key, strict=True)), np.array([*map(share_of, spans, key)]))
            for key in new
        ]
        self._known |= zip(new, self._tried(blanks), strict=True)
        return [self._known[key] for key in keys]

    def _tried(self, blanks: list[Trial]) -> list[Trial]:
        if not blanks:
            return []
        try:
            result = self.run([trial.values for trial in blanks])
        except InputError:
            refusals = [self._refusal(trial) for trial in blanks]
            if not any(refusals):
                raise
            pairs = list(zip(blanks, refusals, strict=True))
            others = iter(self._tried([trial for trial, why in pairs if not why]))
            return [dataclasses.replace(t, error=why) if why else next(others) for t, why in pairs]
        runs: list[list[Record]] = [[] for _ in blanks]
        for run in result.runs:
            runs[run["row"]].append(run | {"row": 0})
        return [
            self._judged(trial, dataclasses.replace(result, runs=own))
            for trial, own in zip(blanks, runs, strict=True)
        ]

    def _refusal(self, trial: Trial) -> str | None:
        """A rule between two parameters can refuse a setting inside the ranges."""
        try:
            self._plan.settings([Request(None, trial.values)])
        except InputError as error:
            return str(error)
        return None

    def run(self, settings: list[dict[str, float]], replicates: int | None = None) -> SweepResult:
        def show(done: int, total: int) -> None:
            self._show(min(self._done + done, self._expected - 1), self._expected)

        result = self._pool.run(settings, replicates=replicates, progress=show)
        self._done += len(result.runs)
        self.ran += result.ran
        if self.score is None and self._observed is not None:
            self._match(self._observed, result)
        return result

    def _match(self, observed: ObservedTable, result: SweepResult) -> None:
        if good := [run for run in result.runs if run["error"] is None]:
            metrics = dict.fromkeys(name for run in good for name in run["metrics"])
            self.score = Score(observed.matched(metrics, self._plan.model.model_fields))

    def _judged(self, trial: Trial, result: SweepResult) -> Trial:
        if failures := result.failures:
            which = f"replicate {failures[0]['replicate']}, seed {failures[0]['seed']}"
            return dataclasses.replace(trial, error=f"{failures[0]['error'].rstrip()} ({which})")
        if self.own_loss is not None:
            if math.isfinite(loss := self._own(result)):
                return dataclasses.replace(trial, loss=loss)
            return dataclasses.replace(trial, error="the loss is not a finite number")
        assert self.score is not None
        data, runs = self.score.data, self.at_points(result)
        if (missing := np.flatnonzero(~(np.abs(runs) < 1e150).all(axis=0))).size:
            name, at = data.names[data.metric[missing[0]]], data.at[missing[0]]
            why = f"a run has no finite value of {name!r} at {data.axis} {at:g}"
            return dataclasses.replace(trial, error=why)
        loss, errors = self.score.loss(runs), self.score.errors(runs)
        return dataclasses.replace(trial, loss=loss, runs=runs, errors=errors)

    def at_points(self, result: SweepResult) -> Array:
        assert self.score is not None
        data = self.score.data
        rows = [RunSeries.of(result, run).at_points(data) for run in result.runs]
        return np.array(rows).reshape(len(rows), len(data.value))

    def fresh(self, trials: Sequence[Trial], replicates: int, count: int) -> list[Array]:
        """For each, the usable ones of `count` runs beyond the `replicates` that gave its loss."""
        result = self.run([trial.values for trial in trials], replicates + count)
        runs: list[list[Record]] = [[] for _ in trials]
        for run in result.runs:
            if run["replicate"] >= replicates and run["error"] is None:
                runs[run["row"]].append(run)
        return [finite(self.at_points(dataclasses.replace(result, runs=own))) for own in runs]

    def _own(self, result: SweepResult) -> float:
        assert self.own_loss is not None
        try:
            loss: Any = self.own_loss(result)
        except Exception as error:
            has_gap = any(None in run["metrics"].values() for run in result.runs)
            if has_gap and isinstance(error, TypeError) and "NoneType" in str(error):
                return math.nan  # arithmetic on a value that is missing
            error.add_note(f"This was in the loss of {label(result.runs[0]['values'])}.")
            raise
        loss = loss.as_py() if hasattr(loss, "as_py") else loss
        loss = loss.item() if isinstance(loss, np.ndarray | np.generic) and loss.size == 1 else loss
        if loss is not None and not isinstance(loss, numbers.Real):
            raise InputError(f"the loss returned {loss!r:.80}; return one number")
        return math.nan if loss is None else float(loss)

    def loss_of_one(self, result: SweepResult, run: Record, replicates: int) -> float:
        """The user's loss if every replicate had gone as this run did."""
        copies = [run | {"replicate": k} for k in range(replicates)]
        recorded = result.recorded and cast(Any, _TablesOfOneRun(result, run))
        try:
            with np.errstate(all="ignore"):
                return self._own(dataclasses.replace(result, runs=copies, recorded=recorded))
        except (ArithmeticError, ValueError):  # it may divide by the variance between the runs
            return math.nan


class _TablesOfOneRun:
    """In place of a result's `recorded`: it answers for every run with the tables of one."""

    def __init__(self, result: SweepResult, run: Record) -> None:
        self._recorded, self._run = result.recorded, run

    def read(self, name: str, run: Record) -> Any:
        assert self._recorded is not None
        return self._recorded.read(name, self._run)
