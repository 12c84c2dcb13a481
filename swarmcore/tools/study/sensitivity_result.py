"""The findings of a sensitivity analysis: as text, as a table, and in sensitivity.json."""

import functools
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.storage.atomic import replacing
from swarmcore.tools.study.figures import PlotFile
from swarmcore.tools.study.html_table import html_table, printable
from swarmcore.tools.study.ranges import Range
from swarmcore.tools.study.sensitivity_methods import METHODS
from swarmcore.tools.study.sensitivity_plot import draw
from swarmcore.tools.sweep.folder import writing
from swarmcore.tools.sweep.results import SweepResult

if TYPE_CHECKING:
    import pyarrow as pa
    from matplotlib.figure import Figure

FILE, FORMAT, VERSION = "sensitivity.json", "swarmcore sensitivity", 1
MEANINGS = {
    "morris": "mu_star is the mean size of the metric's change over a parameter's whole range, "
    "and mu its mean with signs; sigma is large if the effect is curved or depends on the others.",
    "sobol": "total is the share of the metric's variance in which a parameter has a part, and "
    "first the share that it causes alone.",
}
_PLAIN_FIELDS = "world", "method", "samples", "replicates", "seed", "runs", "ran", "failed"


@dataclass(frozen=True)
class SensitivityResult:
    """`metrics` has, for each, its `indices` by rank, its `chance`, `missing` runs and `warning`.

    The indices rest on `runs` runs, which are in `sweep` unless the result was read from a folder.
    `ran` counts those that this call did, with the extra ones that measure chance.
    """

    world: str
    method: str
    samples: int
    replicates: int
    seed: int
    runs: int
    ran: int
    failed: int
    ranges: dict[str, Range]
    metrics: dict[str, dict[str, Any]] = field(repr=False)
    sweep: SweepResult | None = field(default=None, repr=False, compare=False)

    @property
    def warnings(self) -> list[str]:
        """What limits the indices, or why a metric has none."""
        each = ((name, metric["warning"]) for name, metric in self.metrics.items())
        return self._common_warnings() + [f"{name}: {text}" for name, text in each if text]

    def _common_warnings(self) -> list[str]:
        found = [f"{self.failed} of {self.runs} runs failed."] if self.failed else []
        if self.samples < (few := METHODS[self.method].few_samples):
            found.append(f"With {self.samples} samples the intervals are unreliable; give {few}.")
        return found

    def ranking(self, metric: str) -> list[str]:
        """The parameters, from the one that matters most to this metric."""
        if metric not in self.metrics:
            raise InputError(unknown("metric", metric, self.metrics))
        if not (found := self.metrics[metric])["indices"]:
            raise InputError(f"{metric!r} has {found['warning']}")
        return [each["parameter"] for each in found["indices"]]

    @functools.cached_property
    def table(self) -> "pa.Table":
        """One row for each metric and parameter, by rank. A metric without indices has nulls."""
        import pyarrow as pa

        method = METHODS[self.method]
        numbers = [name + end for name in method.with_intervals for end in ("", "_low", "_high")]
        types: dict[str, Any] = {"metric": pa.string(), "parameter": pa.string()}
        types["rank"] = pa.int64()
        types |= dict.fromkeys([*numbers, *method.without_intervals, "chance"], pa.float64())
        types |= {"missing": pa.int64(), "warning": pa.string()}
        rows = [
            {"metric": name} | metric | row
            for name, metric in self.metrics.items()
            for row in metric["indices"] or [{"parameter": key} for key in self.ranges]
        ]
        return pa.Table.from_pylist(rows, pa.schema(types))

    def plot(self, out: str | os.PathLike[str] | None = None, overwrite: bool = False) -> "Figure":
        """Bars with intervals for each metric. `out` is a .png, .svg or .pdf file."""
        file = None if out is None else PlotFile(out, overwrite)
        figure = draw(
            self.method, self.metrics, " ".join([self._basis(), *self._common_warnings()])
        )
        if file is not None:
            file.write(figure)
        return figure

    def as_json(self) -> dict[str, Any]:
        ranges = {key: each._asdict() for key, each in self.ranges.items()}
        found = {"ranges": ranges, "metrics": self.metrics, "warnings": self.warnings}
        return {name: getattr(self, name) for name in _PLAIN_FIELDS} | found

    def __str__(self) -> str:
        header, rows = self._shown()
        cells = [[printable(cell) for cell in row] for row in [header, *rows] if rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        return "\n".join([*lines, "", *map(printable, self._notes())]).lstrip()

    def _repr_html_(self) -> str:
        return html_table(*self._shown(), " ".join(self._notes()))

    def _shown(self) -> tuple[list[str], list[list[str]]]:
        method = METHODS[self.method]
        style = ".3f" if self.method == "sobol" else ".4g"
        rows = []
        for name, metric in self.metrics.items():
            for each in metric["indices"]:
                key = each["parameter"]
                row = [name, str(each["rank"]), key, str(self.ranges[key])]
                for index in method.with_intervals:
                    value, low, high = (each[index + end] for end in ("", "_low", "_high"))
                    row.append(f"{value:z{style}} [{low:z{style}}, {high:z{style}}]")
                rows.append(row + [f"{each[index]:z{style}}" for index in method.without_intervals])
        indices = *method.with_intervals, *method.without_intervals
        return ["metric", "rank", "parameter", "range", *indices], rows

    def _basis(self) -> str:
        each = "one seed" if self.replicates == 1 else f"the mean of {self.replicates} seeds"
        return (
            f"{self.method.title()}, {self.samples} samples, {self.runs} runs, seed {self.seed}. "
            f"Indices are of {each}, with 95% intervals."
        )

    def _notes(self) -> list[str]:
        ranked = {name: each for name, each in self.metrics.items() if each["indices"]}
        shares = [f"{name} {each['chance']:.0%}" for name, each in ranked.items() if each["chance"]]
        notes = [MEANINGS[self.method]] * bool(ranked) + [self._basis()]
        if shares:
            notes.append(f"The share of chance in the variance: {', '.join(shares)}.")
        return notes + [f"Warning: {warning}" for warning in self.warnings]


def write_result(result: SensitivityResult, folder: Path) -> None:
    content = {"format": FORMAT, "version": VERSION} | result.as_json()
    del content["ran"]  # so that a resumed analysis leaves the same file
    with writing(folder), replacing(folder / FILE) as file:
        file.write(json.dumps(content, indent=1).encode())


def open_sensitivity(path: str | os.PathLike[str]) -> SensitivityResult:
    """The analysis that last finished in a folder. It needs neither the model nor SALib."""
    file = Path(path) / FILE
    if not file.is_file():
        raise InputError(
            f"{os.fspath(path)} has no {FILE}; give a folder that a sensitivity analysis made. If "
            "that was interrupted, run it again to finish it"
        )
    try:
        kept = json.loads(file.read_bytes()) | {"ran": 0}
        is_newer = kept["format"] == FORMAT and kept["version"] > VERSION
        if kept["format"] == FORMAT and not is_newer:
            ranges = {key: Range(**each) for key, each in kept["ranges"].items()}
            plain = {name: kept[name] for name in _PLAIN_FIELDS}
            result = SensitivityResult(**plain, ranges=ranges, metrics=kept["metrics"])
            str(result)  # which reads every field
            return result
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        is_newer = False
    if is_newer:
        raise InputError(f"{file} is from a newer swarmcore; upgrade this one")
    raise InputError(f"{file} is damaged, or not swarmcore's; move it, and run the analysis again")
