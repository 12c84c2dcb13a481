"""What a calibration has found, and its file in the folder."""

import functools
import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmcore.kernel.errors import InputError
from swarmcore.storage.atomic import replacing
from swarmcore.tools.study.html_table import html_table, printable
from swarmcore.tools.study.ranges import Range
from swarmcore.tools.sweep.folder import writing

if TYPE_CHECKING:
    import pyarrow as pa
    from matplotlib.figure import Figure

FILE, FORMAT, VERSION = "calibration.json", "swarmcore calibration", 1
HEADER = "parameter", "best", "spread", "range"
FIT_COLUMNS = ("observed_at", "observed"), ("at", "low", "median", "high")  # of one length each


@dataclass(frozen=True)
class CalibrationResult:
    """`ran` runs were done by this call. `spread` is empty until the calibration has finished."""

    world: str
    seed: int
    replicates: int
    ranges: dict[str, Range]
    #: Each has its `values`, and a `loss` or else an `error`.
    trials: list[dict[str, Any]] = field(repr=False)
    spread: dict[str, tuple[float, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    axis: str = field(default="step", repr=False)
    #: For each observed metric: the data, and the median and 90% band of the best setting's runs.
    fit: dict[str, dict[str, list[float | None]]] = field(default_factory=dict, repr=False)
    ran: int = field(default=0, compare=False)

    @property
    def _best_trial(self) -> dict[str, Any]:
        return min((t for t in self.trials if t["error"] is None), key=lambda t: t["loss"])

    @property
    def best(self) -> dict[str, float]:
        """The values of the trial with the least loss."""
        return dict(self._best_trial["values"])

    @property
    def loss(self) -> float:
        return float(self._best_trial["loss"])

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The trials that have no loss, and counted as the worst."""
        return [trial for trial in self.trials if trial["error"] is not None]

    @functools.cached_property
    def table(self) -> "pa.Table":
        """One row for each trial. One that failed has an infinite loss, and its error."""
        import pyarrow as pa

        from swarmcore.tools.sweep.columns import free_name

        columns: dict[str, Any] = {"trial": pa.array(range(len(self.trials)), pa.int64())}
        for key, span in self.ranges.items():
            values = [trial["values"][key] for trial in self.trials]
            name = free_name(key, {*columns, "loss", "error"}, "params.")
            columns[name] = pa.array(values, pa.int64() if span.is_whole else pa.float64())
        losses = [trial["loss"] if trial["error"] is None else math.inf for trial in self.trials]
        columns["loss"] = pa.array(losses, pa.float64())
        columns["error"] = pa.array([trial["error"] for trial in self.trials], pa.string())
        return pa.table(columns)

    def plot(self, out: str | os.PathLike[str] | None = None, overwrite: bool = False) -> "Figure":
        """The data beside runs of the best setting, and each parameter's losses and spread."""
        from swarmcore.tools.study.calibration.plot import plot_fit

        return plot_fit(self, out, overwrite)

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        names = "world", "seed", "best", "spread", "loss", "notes", "replicates", "ran"
        found = {name: getattr(self, name) for name in names}
        return found | {"trials": len(self.trials), "failures": self.failures}

    def _rows(self) -> list[list[str]]:
        rows = []
        for key, span in self.ranges.items():
            values = [self.best[key], *self.spread.get(key, ())]
            best, *ends = map(str, values) if span.is_whole else _worded(values)
            rows.append([key, best, " to ".join(ends) or "not known yet", str(span)])
        return rows

    def _footer(self) -> str:
        return (
            f"Loss {self.loss:.4g}. Seed {self.seed}; {len(self.trials)} trials of "
            f"{self.replicates} run{'s' * (self.replicates > 1)}, {len(self.failures)} failed."
        )

    def __str__(self) -> str:
        rows = [[printable(cell) for cell in row] for row in [HEADER, *self._rows()]]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        notes = [f"Note: {printable(note)}" for note in self.notes]
        return "\n".join([*lines, "", self._footer(), *notes])

    def _repr_html_(self) -> str:
        return html_table(HEADER, self._rows(), " ".join([self._footer(), *self.notes]))


def _worded(values: list[float]) -> list[str]:
    """With enough digits to tell them apart."""
    texts: list[str] = []
    for digits in range(4, 18):
        texts = [f"{value:.{digits}g}" for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def write_result(result: CalibrationResult, folder: Path) -> None:
    content = {"format": FORMAT, "version": VERSION, "best": result.best}
    content |= {name: getattr(result, name) for name in result.__dataclass_fields__}
    del content["ran"]
    with writing(folder):
        for leftover in folder.glob(f".{FILE}.*.partial"):
            leftover.unlink(missing_ok=True)
        with replacing(folder / FILE) as file:
            file.write(json.dumps(content, allow_nan=False).encode())


def open_calibration(path: str | os.PathLike[str]) -> CalibrationResult:
    """The calibration in a folder, whatever has become of its model. Nothing is run or written."""
    file = Path(path) / FILE
    if not file.is_file():
        raise InputError(
            f"{os.fspath(path)} has no {FILE}; give a folder that a calibration's --out made, or "
            "run that calibration again if it was stopped early"
        )
    try:
        content = json.loads(file.read_bytes())
        if content["format"] == FORMAT:
            if content["version"] > VERSION:
                raise InputError(f"{file} is from a newer swarmcore; upgrade this one")
            return _result_of(content)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        pass
    raise InputError(
        f"{file} is damaged, or not a calibration's; move it away, and run the calibration again"
    )


def _result_of(content: dict[str, Any]) -> CalibrationResult:
    ranges = {}
    for key, (low, high, is_whole, is_log) in content["ranges"].items():
        ends = _number(low, is_whole), _number(high, is_whole)
        ranges[key] = Range(*ends, bool(is_whole), bool(is_log))
    trials = [
        {
            "values": {k: _number(each["values"][k], r.is_whole) for k, r in ranges.items()},
            "loss": _number(each["loss"]) if each["error"] is None else None,
            "error": None if each["error"] is None else str(each["error"]),
        }
        for each in content["trials"]
    ]
    spread = {
        key: (_number(low, ranges[key].is_whole), _number(high, ranges[key].is_whole))
        for key, (low, high) in content["spread"].items()
    }
    fit: dict[str, dict[str, list[float | None]]] = {}
    for name, columns in content["fit"].items():
        fit[name] = {}
        for group in FIT_COLUMNS:
            if len({len(columns[each]) for each in group}) > 1:
                raise ValueError("the columns differ in length")
            fit[name] |= {c: [v if v is None else _number(v) for v in columns[c]] for c in group}
    if not ranges or all(trial["error"] is not None for trial in trials):
        raise ValueError("there is no best trial")
    return CalibrationResult(
        str(content["world"]),
        int(content["seed"]),
        int(content["replicates"]),
        ranges,
        trials,
        spread,
        list(map(str, content["notes"])),
        str(content["axis"]),
        fit,
    )


def _number(value: Any, is_whole: bool = False) -> float:
    if not math.isfinite(value) or (is_whole and abs(value) >= 2**63):
        raise ValueError("a number is too large")
    return int(value) if is_whole else float(value)
