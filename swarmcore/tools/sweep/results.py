"""The runs of a sweep as one table, and as a mean and an interval for each setting."""

import functools
import json
import math
import statistics
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from swarmcore.tools.sweep.folder import Record
from swarmcore.tools.sweep.plan import label

if TYPE_CHECKING:
    import pyarrow as pa

OWN_COLUMNS = ("replicate", "seed", "digest", "error")


@dataclass(frozen=True)
class SweepResult:
    """`runs` are in the table's order. `ran` of them were done by this call."""

    world: str
    seed: int
    ran: int
    runs: list[Record] = field(repr=False)

    @property
    def failures(self) -> list[Record]:
        return [run for run in self.runs if run["error"] is not None]

    @functools.cached_property
    def table(self) -> "pa.Table":
        """One row for each run, as in results.parquet."""
        import pyarrow as pa

        columns: dict[str, Any] = {}

        def add(part: str, prefix: str) -> None:
            for key in dict.fromkeys(key for run in self.runs for key in run[part]):
                name = key
                while name in columns or name in OWN_COLUMNS:
                    name = prefix + name
                columns[name] = _column([run[part].get(key) for run in self.runs])

        add("values", "params.")
        for name, kind in zip(OWN_COLUMNS, [pa.int64(), pa.int64(), pa.string()], strict=False):
            columns[name] = pa.array([run[name] for run in self.runs], kind)
        add("metrics", "metrics.")
        columns["error"] = pa.array([run["error"] for run in self.runs], pa.string())
        return pa.table(columns)

    @functools.cached_property
    def summary(self) -> list[dict[str, Any]]:
        """For each setting: `values`, `runs`, `failed`, and an estimate of each of `metrics`."""
        groups: dict[str, list[Record]] = {}
        for run in self.runs:
            groups.setdefault(run["setting"], []).append(run)
        return [_summary(runs) for runs in groups.values()]

    def __str__(self) -> str:
        lines = []
        for setting in self.summary:
            lines.append(f"{label(setting['values'])}: {setting['runs']} runs")
            lines[-1] += f", {setting['failed']} failed" if setting["failed"] else ""
            lines += [f"  {name}: {worded(each)}" for name, each in setting["metrics"].items()]
        return "\n".join(lines)


def worded(estimate: dict[str, Any]) -> str:
    mean, high = estimate["mean"], estimate["high"]
    return f"{mean:.6g}" + ("" if high is None else f" ± {high - mean:.3g}")


def _column(values: list[Any]) -> Any:
    """Of one type whatever comes first: numbers, text, lists of numbers, or else JSON text."""
    import pyarrow as pa

    kinds = {type(value) for value in values} - {type(None)}
    if kinds == {bool} or kinds == {str}:
        return pa.array(values)
    if kinds == {int} and all(value is None or -(2**63) <= value < 2**63 for value in values):
        return pa.array(values, pa.int64())
    if kinds <= {bool, int, float} and kinds != {int}:
        return pa.array([None if value is None else float(value) for value in values], pa.float64())
    if kinds == {list} and all(type(x) in (int, float) for value in values for x in value or ()):
        lists = [value and [float(x) for x in value] for value in values]
        return pa.array(lists, pa.list_(pa.float64()))
    return pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values])


def _summary(runs: list[Record]) -> dict[str, Any]:
    samples: dict[str, list[float]] = {}
    for run in runs:
        for name, value in run["metrics"].items():
            if isinstance(value, int | float) and abs(value) < 1e300:  # which NaN is not
                samples.setdefault(name, []).append(float(value))
    return {
        "values": runs[0]["values"],
        "runs": len(runs),
        "failed": sum(run["error"] is not None for run in runs),
        "metrics": {name: _estimate(sample) for name, sample in samples.items()},
    }


def _estimate(sample: list[float]) -> dict[str, Any]:
    n, mean = len(sample), statistics.mean(sample)
    if n < 2:
        return {"n": n, "mean": mean, "low": None, "high": None}
    half = student_95(n - 1) * statistics.stdev(sample) / math.sqrt(n)
    return {"n": n, "mean": mean, "low": mean - half, "high": mean + half}


@functools.lru_cache(maxsize=256)
def student_95(freedom: int) -> float:
    """The t for which P(|T| < t) is 0.95, by bisection on the angle atan(t / √freedom)."""
    low, high = 0.0, math.pi / 2
    for _ in range(55):
        angle = (low + high) / 2
        low, high = (angle, high) if _within(angle, freedom) < 0.95 else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _within(angle: float, freedom: int) -> float:
    """For whole degrees of freedom, P(|T| < t) is a finite series in the angle's cosine."""
    odd, cosine = freedom % 2, math.cos(angle)
    term, total = cosine if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if odd else total
