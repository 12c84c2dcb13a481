"""The runs of a sweep as tables, and as estimates for each setting."""

import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.storage.meanings import Meanings
from swarmcore.tools.sweep.estimates import (
    QUANTILES,
    estimate,
    quantile_name,
    worded,
    worded_quantile,
)
from swarmcore.tools.sweep.folder import Record
from swarmcore.tools.sweep.plan import label

if TYPE_CHECKING:
    import pyarrow as pa
    from matplotlib.figure import Figure

    from swarmcore.tools.sweep.run_tables import RunTables


@dataclass(frozen=True)
class SweepResult:
    """`runs` are in the table's order. `ran` of them were done by this call."""

    world: str
    seed: int
    ran: int
    runs: list[Record] = field(repr=False)
    quantiles: tuple[float, ...] = field(default=QUANTILES, repr=False)
    recorded: "RunTables | None" = field(default=None, repr=False, compare=False)
    meanings: Meanings = field(default_factory=Meanings, repr=False, compare=False)

    @property
    def failures(self) -> list[Record]:
        return [run for run in self.distinct_runs if run["error"] is not None]

    @property
    def distinct_runs(self) -> list[Record]:
        """Without the repeats of a row of `settings`, which show the same runs again."""
        distinct: dict[tuple[str, int], Record] = {}
        for run in self.runs:
            distinct.setdefault((run["setting"], run["replicate"]), run)
        return list(distinct.values())

    @property
    def keys(self) -> list[str]:
        """Those that were varied."""
        return list(dict.fromkeys(key for run in self.runs for key in run["values"]))

    def _first_columns(self, names: dict[str, str]) -> dict[str, Any]:
        import pyarrow as pa

        from swarmcore.tools.sweep.columns import column

        columns = {}
        if self._has_rows:
            columns["setting"] = pa.array([run["row"] for run in self.runs], pa.int64())
        for key, name in names.items():
            columns[name] = column([run["values"].get(key) for run in self.runs])
        return columns | {
            "replicate": pa.array([run["replicate"] for run in self.runs], pa.int64())
        }

    @property
    def _has_rows(self) -> bool:
        return bool(self.runs) and "row" in self.runs[0]

    @functools.cached_property
    def table(self) -> "pa.Table":
        """One row for each run, as in results.parquet."""
        import pyarrow as pa

        from swarmcore.tools.sweep.columns import OWN_COLUMNS, column, free_name, key_names

        columns = self._first_columns(key_names(self.keys, ["setting"] * self._has_rows))
        for name, kind in ("seed", pa.int64()), ("digest", pa.string()):
            columns[name] = pa.array([run[name] for run in self.runs], kind)
        for key in dict.fromkeys(key for run in self.runs for key in run["metrics"]):
            name = free_name(key, {*columns, *OWN_COLUMNS}, "metrics.")
            columns[name] = column([run["metrics"].get(key) for run in self.runs])
        columns["error"] = pa.array([run["error"] for run in self.runs], pa.string())
        return pa.table(columns)

    @property
    def tables(self) -> list[str]:
        """The names of those that the runs have recorded. The series is "metrics"."""
        names = (name for run in self.runs for name in run.get("tables", ()))
        return [] if self.recorded is None else list(dict.fromkeys(names))

    @functools.cached_property
    def series(self) -> "pa.Table":
        """The metrics of each recorded frame of each run."""
        return self.read("metrics")

    def read(self, name: str) -> "pa.Table":
        """A recorded table of all runs, after the varied keys and the replicate."""
        import numpy as np
        import pyarrow as pa

        from swarmcore.tools.sweep.columns import common_schema, conformed
        from swarmcore.tools.sweep.run_tables import names_in_tables

        if self.recorded is None or not self.tables:
            why = "no run has ended well" if self.recorded else "give the sweep record_every="
            raise InputError(f"this sweep has recorded nothing; {why}")
        if name not in self.tables:
            raise InputError(unknown("table", name, self.tables))
        pieces = [self.recorded.read(name, run) for run in self.runs]
        found = [piece for piece in pieces if piece is not None]
        schema = functools.reduce(common_schema, dict.fromkeys(piece.schema for piece in found))
        rows = pa.concat_tables(conformed(piece, schema) for piece in found).combine_chunks()
        sizes = [0 if piece is None else piece.num_rows for piece in pieces]
        first = pa.table(self._first_columns(names_in_tables(self.keys)))
        first = first.take(np.repeat(np.arange(len(sizes)), sizes))
        names = [*first.column_names, *rows.column_names]
        return pa.Table.from_arrays([*first.columns, *rows.columns], names)

    @functools.cached_property
    def summary(self) -> list[dict[str, Any]]:
        """For each setting: `values`, `runs`, `failed`, and an estimate of each of `metrics`."""
        groups: dict[str, list[Record]] = {}
        numeric: dict[str, bool] = {}  # whether all the values that a metric has had are numbers
        for run in self.distinct_runs:
            groups.setdefault(run["setting"], []).append(run)
            for name, value in run["metrics"].items():
                if isinstance(value, int | float):
                    numeric[name] = True
                elif value is None:
                    numeric.setdefault(name, True)
                elif not numeric.get(name):
                    numeric[name] = False
        names = [name for name, is_numeric in numeric.items() if is_numeric]
        return [
            {
                "values": runs[0]["values"],
                "runs": len(runs),
                "failed": sum(run["error"] is not None for run in runs),
                "metrics": {
                    name: estimate([run["metrics"].get(name) for run in runs], self.quantiles)
                    for name in names
                },
            }
            for runs in groups.values()
        ]

    def plot(
        self,
        out: str | os.PathLike[str] | None = None,
        *,
        kind: str | None = None,
        metrics: str | Iterable[str] | None = None,
        keys: str | Iterable[str] | None = None,
        where: Mapping[str, Any] | None = None,
        band: str | None = None,
        overwrite: bool = False,
    ) -> "Figure":
        """A Matplotlib figure, also saved if `out` is given. The options are those of `sc.plot`."""
        from swarmcore.tools.study.plots.sweeps import plot_sweep

        return plot_sweep(self, out, kind, metrics, keys, where, band, overwrite)

    def _repr_html_(self) -> str:
        from swarmcore.tools.study.summary_table import summary_table

        return summary_table(self)

    def __str__(self) -> str:
        lines = []
        for setting in self.summary:
            lines.append(f"{label(setting['values'])}: {setting['runs']} runs")
            lines[-1] += f", {setting['failed']} failed" if setting["failed"] else ""
            for name, found in setting["metrics"].items():
                shares = found["quantiles"] if setting["runs"] > 1 else []
                words = [f"{quantile_name(q['quantile'])} {worded_quantile(q)}" for q in shares]
                lines.append("; ".join([f"  {name}: {worded(found)}", *words]))
        return "\n".join(lines)
