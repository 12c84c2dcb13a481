"""The summary of a sweep as a table for a notebook."""

from typing import TYPE_CHECKING, Any

from swarmcore.tools.study.html_table import html_table
from swarmcore.tools.sweep.estimates import Estimate, quantile_name, worded_quantile

if TYPE_CHECKING:
    from swarmcore.tools.sweep.results import SweepResult

MOST_ROWS, MOST_METRICS, LONGEST_VALUE = 60, 20, 60


def summary_table(result: "SweepResult") -> str:
    """A row for each setting and metric."""
    summary, keys, failed = result.summary, result.keys, len(result.failures)
    all_names = list(summary[0]["metrics"]) if summary else []
    names = all_names[:MOST_METRICS]
    settings = summary[: MOST_ROWS // max(len(names), 1)]
    shares = result.quantiles if any(setting["runs"] > 1 for setting in summary) else ()
    header = [*keys, "runs", *["failed"] * bool(failed)]
    if names:
        header += ["metric", "with a value", "mean", "95% interval", *map(quantile_name, shares)]
    rows = []
    for setting in settings:
        first = [_value(setting["values"].get(key)) for key in keys]
        first += [setting["runs"], *[setting["failed"]] * bool(failed)]
        for name in names:
            rows.append([*first, name, *_cells(setting["metrics"][name], bool(shares))])
            first = [""] * len(first)
        if not names:
            rows.append(first)

    runs = len(result.distinct_runs)
    notes = [f"{result.world}, seed {result.seed}: {runs:,} run{'s' * (runs != 1)}"]
    notes[0] += f", of which {failed:,} failed." if failed else "."
    if names:
        notes.append("A mean rests on the runs with a value.")
    if names and shares:
        notes.append(
            "A quantile counts the others as beyond all values; its 95% interval is in brackets, "
            "with ? for an end that the runs cannot bound."
        )
    for what, shown, whole in ("settings", settings, summary), ("metrics", names, all_names):
        if len(shown) < len(whole):
            notes.append(f"These are the first {len(shown)} of {len(whole):,} {what}.")
    if len(settings) < len(summary) or names != all_names:
        notes.append("All are in .summary and .table.")
    return html_table(header, rows, " ".join(notes))


def _value(value: Any) -> str:
    text = str(value)
    return text if len(text) <= LONGEST_VALUE else text[: LONGEST_VALUE - 1] + "…"


def _cells(found: Estimate, with_quantiles: bool) -> list[str]:
    return [
        f"{found['n']} of {found['runs']}",
        "none" if found["mean"] is None else f"{found['mean']:.6g}",
        "" if found["low"] is None else f"± {found['high'] - found['mean']:.3g}",
        *(map(worded_quantile, found["quantiles"]) if with_quantiles else ()),
    ]
