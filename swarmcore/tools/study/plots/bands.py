"""The mean and the spread of a setting's runs over time, in bounded memory.

The runs are read one by one, and each is looked up at the frames of the setting's longest run.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from swarmcore.storage.recording.row_buffer import own_name
from swarmcore.tools.sweep.estimates import is_number, student_95
from swarmcore.tools.sweep.folder import Record
from swarmcore.tools.sweep.run_tables import METRICS, RunTables, names_in_tables

Floats = NDArray[np.float64]
MOST_VALUES = 4_000_000  # of one setting in memory; beyond it, frames are passed over
FEWEST_FRAMES = 100
LONG_RUN = 100_000  # frames; of such a run, one metric is read at a time


@dataclass(frozen=True)
class Curve:
    times: Floats
    mean: Floats
    low: Floats
    high: Floats
    counts: NDArray[np.int64]  # of the runs that have a value


@dataclass(frozen=True)
class Bands:
    curves: dict[str, Curve]  # by metric
    runs: int  # which have a series
    ends: Floats  # the last frame of each run that ended before the plot does
    every: int  # 1 if all frames were used


class Series:
    """Of the runs of some settings."""

    def __init__(self, tables: RunTables, settings: Sequence[Sequence[Record]]) -> None:
        self._tables = tables
        self._runs = [
            [run for run in runs if METRICS in run.get("tables", {})] for runs in settings
        ]
        recorded = [run for runs in self._runs for run in runs]
        #: The column of each metric that is a number.
        self.columns: dict[str, str] = {}
        for run in recorded if tables.folder is None else recorded[:1]:  # files have one schema
            for field in tables.schema(METRICS, run):
                if field.name not in ("step", "time") and _is_numeric(field.type):
                    self.columns[_metric_in(field.name, run)] = field.name
        self._lasts = [np.array([self._last(run) for run in runs]) for runs in self._runs]
        self.end = max((float(lasts.max()) for lasts in self._lasts if len(lasts)), default=0.0)

    def _last(self, run: Record) -> float:
        times = self._read(run, ["time"])["time"]
        return float(times[-1]) if len(times) else -math.inf

    def _read(self, run: Record, columns: list[str]) -> dict[str, Floats]:
        table = self._tables.read(METRICS, run, columns)
        assert table is not None
        return {
            name: finite(table[name].cast(pa.float64(), safe=False).to_numpy())
            for name in table.column_names
            if _is_numeric(table[name].type)
        }

    def bands(self, setting: int, metrics: list[str], band: str, points: int) -> Bands | None:
        """None if no run has a frame. A curve has a few times as many `points`, at most."""
        runs, lasts = self._runs[setting], self._lasts[setting]
        if not runs or lasts.max() == -math.inf:
            return None
        frames = self._read(runs[int(lasts.argmax())], ["time"])["time"]
        most = max(MOST_VALUES // (len(runs) * len(metrics)), FEWEST_FRAMES)
        every = math.ceil(len(frames) / most)
        times = np.unique(np.append(frames[::every], frames[-1]))
        # Settings may differ in their steps, so only a frame that is due and absent shows an end.
        due = frames[-1] + (frames[-1] - frames[-2] if len(frames) > 1 else 0)
        if frames[-1] < self.end and due <= self.end * (1 + 1e-9):
            after = max(due, np.nextafter(frames[-1], math.inf))
            times = np.unique(np.append(times, [min(after, self.end), self.end]))
        values = {name: np.full((len(runs), len(times)), np.nan) for name in metrics}
        batches = [[name] for name in metrics] if len(frames) > LONG_RUN else [metrics]
        for row, run in enumerate(runs):
            for names in batches:
                for name, found in self._at(run, names, times).items():
                    values[name][row] = found
        curves = {name: _curve(times, values.pop(name), band, points) for name in metrics}
        return Bands(curves, len(runs), np.sort(lasts[lasts < times[-1]]), every)

    def _at(self, run: Record, metrics: list[str], times: Floats) -> dict[str, Floats]:
        """After its last frame, a run has the value with which it ended, between two frames."""
        table = self._read(run, ["time", *(self.columns[name] for name in metrics)])
        if not len(own := table["time"]):
            return {}
        rows = np.searchsorted(own, times, side="right") - 1
        found = {}
        for name in metrics:
            column = table.get(self.columns[name])
            values = np.full(len(times), np.nan) if column is None else column[rows]
            values[rows < 0] = np.nan
            final = run["metrics"].get(name)
            values[times > own[-1]] = final if is_number(final) else np.nan
            found[name] = values
        return found


def _metric_in(column: str, run: Record) -> str:
    """A metric's column has another name if a key or a column of the series has the metric's."""
    taken = {*names_in_tables(run["values"]).values(), "replicate", "setting"}
    return bare if (bare := column.removeprefix("metrics.")) in taken else own_name(column)


def _is_numeric(kind: Any) -> bool:
    checks = pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating, pa.types.is_null
    return any(fits(kind) for fits in checks)


def finite(values: NDArray[Any]) -> Floats:
    """With NaN for all that `is_number` refuses."""
    floats = values.astype(float, copy=False)
    return np.where(np.abs(floats) < 1e300, floats, np.nan)


def _curve(times: Floats, values: Floats, band: str, points: int) -> Curve:
    """`values` has a row for each run."""
    counts = (~np.isnan(values)).sum(axis=0)
    with np.errstate(all="ignore"):
        mean = np.nansum(values, axis=0) / counts
        if band == "mean":
            error = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (counts - 1) / counts)
            sizes, places = np.unique(counts, return_inverse=True)
            half = finite(error * np.array([student_95(max(int(n) - 1, 1)) for n in sizes])[places])
            low, high = mean - half, mean + half
        else:
            values.sort(axis=0)  # which puts NaN last
            low, high = (_quantile(values, counts, share) for share in (0.05, 0.95))
    kept = extremes([mean, low, high, counts.astype(float)], points)
    return Curve(times[kept], mean[kept], low[kept], high[kept], counts[kept])


def _quantile(ordered: Floats, counts: NDArray[np.int64], share: float) -> Floats:
    place, frames = share * np.maximum(counts - 1, 0), np.arange(len(counts))
    lower, upper = (ordered[to(place).astype(int), frames] for to in (np.floor, np.ceil))
    return np.where(counts > 1, lower + (upper - lower) * (place % 1), np.nan)


def extremes(lines: Sequence[Floats], spans: int) -> NDArray[np.intp]:
    """The places that keep the look of long lines: the least and the most in each span."""
    length = len(lines[0])
    if length <= 2 * spans:
        return np.arange(length)
    size = math.ceil(length / spans)
    starts = np.arange(0, length, size)
    kept = [np.arange(length - 3, length), starts[:1]]
    for line in lines:
        rows = np.pad(line, (0, -length % size), "edge").reshape(-1, size)
        gaps = np.isnan(rows)
        kept.append(starts + np.where(gaps, np.inf, rows).argmin(axis=1))
        kept.append(starts + np.where(gaps, -np.inf, rows).argmax(axis=1))
    return np.unique(np.concatenate(kept))
