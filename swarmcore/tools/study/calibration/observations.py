"""Observed series: reading them, planning runs that cover them, and finding them in a run."""

import difflib
import math
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.params import Params
from swarmcore.spaces.tables import cells_of, columns_of, is_column, plain_name
from swarmcore.storage.recording.reader import Recording
from swarmcore.tools.sweep.design_cells import EMPTY, CellReader, Takes
from swarmcore.tools.sweep.design_file import Words, read_sheet
from swarmcore.tools.sweep.estimates import is_number
from swarmcore.tools.sweep.folder import Record
from swarmcore.tools.sweep.results import SweepResult

Array = NDArray[np.float64]
PREFIX = "metrics."  # of a metric in a sweep's series, if a varied key has its name
BOOKKEEPING = {"step", "time", "replicate", "setting", "seed", "", "unnamed: 0"}
GAPS = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
WORDS = Words(
    "observations",
    "row",
    'a line with "step" or "time" and metrics, and one for each time',
    "so it does not say when nothing was seen; remove it, or give its step or time",
)
FEWEST_FRAMES, MOST_FRAMES = 100, 5000  # of a run: enough for a plot, and few enough to keep


@dataclass(frozen=True)
class Observations:
    """The arrays have an item for each observed value, by metric and then by time."""

    axis: str  # "step" or "time"
    names: list[str]  # of the metrics
    metric: NDArray[np.intp]  # a place in `names`
    course: NDArray[np.intp]  # which of the observed replicates
    at: Array
    value: Array
    unused: list[str]  # the columns that are no metrics


class Timing(NamedTuple):
    """The end and the frames of the runs, as a sweep takes them."""

    steps: int | None
    until: float | None
    record_every: int | None
    record_interval: float | None


class _Number(Params):
    """Tells the reader of cells what an observed column takes."""

    value: float = 0.0


def _is_axis(title: str) -> bool:
    return plain_name(title) in ("step", "time")


class ObservedTable:
    """Which of its columns are metrics shows only once a run has given its own."""

    def __init__(self, given: Any, has_steps: bool) -> None:
        if isinstance(given, SweepResult):
            given = given.series
        elif isinstance(given, Recording):
            given = given.table("metrics")
        self._separator: str | None = None  # of a CSV file
        self._places: list[str] | None = None  # where each row of a file is
        if isinstance(given, str | os.PathLike):
            sheet = read_sheet(Path(given).expanduser(), _is_axis, WORDS)
            columns, self._separator, self._places = sheet.columns, sheet.separator, sheet.places
        else:
            columns = [(str(name), cells) for name, cells in columns_of(given, with_index=True)]
        for name, cells in columns:
            if not is_column(cells):
                raise InputError(f"the observed {name!r} is {cells!r:.80}; give a list of values")
        self._columns = dict(columns)
        own = {plain_name(name): name for name in self._columns}
        axes = [axis for axis in ("step", "time") if axis in own and (has_steps or axis == "time")]
        if not axes:
            wanted = '"step" or "time"' if has_steps else '"time", as this world has no steps'
            raise InputError(
                f"the observations have the columns {list(self._columns)!r:.200}; name the one "
                f"that says when each row was seen {wanted}"
            )
        for name in self._columns:
            if plain_name(name) and sum(name == other for other, _ in columns) > 1:
                raise InputError(f"the observations have two columns {name!r}; leave one out")
        self.axis = axes[0]
        self._at = self._numbers(own[self.axis])
        self.times = np.unique(self._at[~np.isnan(self._at)])
        if not len(self.times):
            raise InputError(f"the observations have no {self.axis} in any row; give some rows")
        for time in self.times.tolist():
            if time < 0 or (self.axis == "step" and time % 1):
                kind = "whole numbers" if self.axis == "step" else "times"
                raise InputError(
                    f"the observations have the {self.axis} {time:g}; give {kind} from 0, which "
                    "is the start of a run"
                )
        if not self.times[-1]:
            raise InputError(f"all observations are at {self.axis} 0; give some later ones")
        self._course = np.zeros(len(self._at), np.intp)
        if "replicate" in own:
            self._course = self._codes(own["replicate"])
        self._settings = [own["setting"]] if "setting" in own else []

    def _place(self, row: int) -> str:
        is_line = self._places is not None and self._separator is not None
        return self._places[row] if self._places and is_line else f"observed row {row}"

    def _numbers(self, name: str) -> Array:
        """With NaN for a gap."""
        cells, takes = cells_of(self._columns[name]), Takes(_Number, "value", False)
        values, numbers = cells.values.tolist(), []
        reader = CellReader([(takes, values)], self._separator)
        for place, value in enumerate(values):
            try:
                is_gap = isinstance(value, str) and value.strip().casefold() in GAPS
                number = EMPTY if is_gap else reader.value(value, takes)
                numbers.append(math.nan if number is EMPTY else float(number))
            except InputError as error:
                raise InputError(f"in {self._place(cells.row_of(place))}, {error}") from None
            except (TypeError, ValueError, OverflowError):
                numbers.append(math.inf)
            if math.isinf(numbers[-1]):
                raise InputError(
                    f"{self._place(cells.row_of(place))} has {value!r:.60} for {name!r}; give a "
                    "finite number, or leave it empty"
                )
        return cells.by_row(np.array(numbers, float), math.nan)

    def _codes(self, name: str) -> NDArray[np.intp]:
        cells = cells_of(self._columns[name])
        self._check_length(name, len(cells.missing))
        return cells.by_row(np.unique(cells.values.astype(str), return_inverse=True)[1], -1)

    def _check_length(self, name: str, length: int) -> None:
        if length != len(self._at):
            raise InputError(
                f"the observed {name!r} has {length} values for {len(self._at)} {self.axis}s; give "
                "one for each, and None for a gap"
            )

    def matched(self, metrics: Collection[str], parameters: Collection[str]) -> Observations:
        found: dict[str, str] = {}  # the column of each metric
        unused, settings = [], list(self._settings)
        by_plain_name = {plain_name(metric): metric for metric in metrics}
        for name in self._columns:
            bare = name.removeprefix(PREFIX)
            metric = bare if bare in metrics else by_plain_name.get(plain_name(bare))
            if plain_name(name) in BOOKKEEPING:
                continue
            if PREFIX + name in self._columns or (
                metric is None and name.partition(".")[0] in {*parameters, "agents"}
            ):
                settings.append(name)
            elif metric is None:
                if difflib.get_close_matches(
                    plain_name(name), by_plain_name.keys() - found, 1, 0.8
                ):
                    raise InputError(f"in the observations, {unknown('metric', name, metrics)}")
                unused.append(name)
            elif found.setdefault(metric, name) != name:
                raise InputError(
                    f"the observed {found[metric]!r} and {name!r} are one metric; leave one out"
                )
        for name in settings:
            if (count := len(np.unique(self._codes(name)))) > 1:
                raise InputError(
                    f"the observations have {count} values of {name!r}, so they are of several "
                    "settings; give the rows of one"
                )
        return self._points(found, unused, metrics)

    def _points(
        self, found: dict[str, str], unused: list[str], metrics: Iterable[str]
    ) -> Observations:
        names: list[str] = []
        parts = []
        order = np.argsort(self._at, kind="stable")
        for metric, name in found.items():
            values = self._numbers(name)
            self._check_length(name, len(values))
            rows = order[~np.isnan(values[order])]
            if (undated := rows[np.isnan(self._at[rows])]).size:
                raise InputError(
                    f"{self._place(undated[0])} has {name!r} but no {self.axis}; "
                    "give it one, or leave the row out"
                )
            if len(rows):
                number = np.full(len(rows), len(names))
                parts.append((number, self._course[rows], self._at[rows], values[rows]))
                names.append(metric)
            else:
                unused.append(name)
        if not names:
            raise InputError(
                f"the observations have the columns {list(self._columns)!r:.200}, and none has "
                f"values of a metric; name them as this world does: {', '.join(metrics):.300}"
            )
        metric_of, course, at, value = map(np.concatenate, zip(*parts, strict=True))
        return Observations(self.axis, names, metric_of, course, at, value, unused)

    def timing(self, dt: float | None, steps: int | None, until: float | None) -> Timing:
        """Runs that reach the last observation, with a frame at each. `dt` is a step's length."""
        last, unit = float(self.times[-1]), dt if self.axis == "step" and dt else 1
        ends = {"steps": None if steps is None or not dt else steps * dt, "until": until}
        for name, end in ends.items():
            if end is not None and end < last * unit * (1 - 1e-9):
                raise InputError(
                    f"{name} ends the runs before the last observation, at {self.axis} {last:g}; "
                    f"leave {name} out, or the later rows"
                )
        if steps is None and until is None:
            steps, until = (int(last), None) if self.axis == "step" else (None, last)
        counts = self.times * unit / dt if dt else None
        if counts is not None and np.allclose(counts, counts.round(), rtol=0, atol=1e-6):
            common = math.gcd(*map(round, counts.tolist()))
            most = max(min(common, int(counts[-1]) // FEWEST_FRAMES), 1)
            every = next(n for n in range(most, 0, -1) if common % n == 0)
            return Timing(steps, until, every, None)
        if (interval := _common_interval(self.times)) is not None:
            parts = 1 if dt else math.ceil(FEWEST_FRAMES * interval / last)
            return Timing(steps, until, None, interval / parts)
        if dt and last / dt <= MOST_FRAMES:
            return Timing(steps, until, 1, None)
        return Timing(steps, until, None, last / MOST_FRAMES)


def _common_interval(times: Array) -> float | None:
    """The longest of which all are multiples, unless that would take too many frames."""
    last, frames = float(times[-1]), 1
    for time in times.tolist():
        share = Fraction(time / last).limit_denominator(MOST_FRAMES)
        frames = math.lcm(frames, share.denominator)
        if frames > MOST_FRAMES or abs(share - time / last) > 1e-12:
            return None
    return last / frames


@dataclass(frozen=True)
class RunSeries:
    """The metrics of one run over time."""

    frames: Any  # an Arrow table
    final: dict[str, Any]

    @classmethod
    def of(cls, result: SweepResult, run: Record) -> "RunSeries":
        assert result.recorded is not None
        return cls(result.recorded.read("metrics", run), run["metrics"])

    def values(self, name: str, axis: str, at: Array) -> Array:
        """The latest at each of `at`, or NaN. After the last frame it is the run's final value."""
        import pyarrow as pa

        times = self.frames[axis].to_numpy().astype(float)
        column = PREFIX + name if PREFIX + name in self.frames.column_names else name
        try:
            values = self.frames[column].cast(pa.float64(), safe=False).to_numpy()
        except (KeyError, pa.ArrowException):
            values = np.full(len(times), math.nan)
        slack = 1e-9 * (1 + at) if axis == "time" else 0
        found: Array = values[np.maximum(np.searchsorted(times, at + slack, "right") - 1, 0)]
        final = self.final.get(name)
        found[at - slack > times[-1]] = final if is_number(final) else math.nan
        return found

    def at_points(self, data: Observations) -> Array:
        return np.concatenate(
            [
                self.values(name, data.axis, data.at[data.metric == number])
                for number, name in enumerate(data.names)
            ]
        )
