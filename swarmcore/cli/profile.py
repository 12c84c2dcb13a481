"""`swarmcore profile`."""

import os
from collections.abc import Sequence
from typing import Any

import click

import swarmcore as sc
from swarmcore.cli.options import takes_run_options, takes_scenario
from swarmcore.cli.output import number, print_table, reporting
from swarmcore.cli.run import print_summary, run_and_report

MOST_ROWS, MOST_REASONS, MOST_RANKS = 10, 20, 32
PARTS = {
    "queue": "event queue",
    "compiler": "compiler",
    "index": "spatial index",
    "turns": "agents' turns",
    "commit": "commit",
    "world": "world's own code",
    "observers": "recording, observers",
}


@click.command()
@takes_scenario
@click.option("--trace", metavar="FILE", help="Write a trace that Perfetto opens.")
@click.option("--lines/--no-lines", default=True, help="Sample the lines of Python code.")
@takes_run_options
def profile(scenario: "sc.Scenario", trace: str | None, lines: bool, **options: Any) -> None:
    """Run WORLD, and say where its time and memory go."""
    from swarmcore.tools.profile.profiler import profiler_for

    with reporting():
        profiler = profiler_for(options["outputs"], trace, lines)
    run_and_report(scenario, profiler, print_report, **options)


def print_report(report: dict[str, Any]) -> None:
    def cost(seconds: float) -> tuple[str, str]:
        return duration(seconds), f"{seconds / report['run_seconds']:6.1%}"

    def counted(row: dict[str, Any], key: str) -> tuple[str, ...]:
        return *cost(row["seconds"]), number(row[key]), duration(row["seconds"] / row[key])

    print_summary({**report, "metrics": {}})
    rates = [("events a second", number(round(report["events_per_second"])))]
    if report["queries"]:
        found = f"{report['neighbors_per_query']:,.1f}, in {report['queries']:,} queries"
        rates.append(("neighbours a query", found))
    section(None, rates)
    if len(report["ranks"]) > 1:
        print_ranks(report["ranks"])
    section(["Part", "Time", "Share"], [(PARTS[k], *cost(v)) for k, v in report["parts"].items()])
    section(
        ["Event", "Time", "Share", "Count", "Each"],
        [(row["name"], *counted(row, "count")) for row in report["events"]],
    )
    are_rules = {row["form"] == "rule" for row in report["classes"]}
    who = "Agent or rule" if len(are_rules) > 1 else "Rule" if any(are_rules) else "Agent"
    section(
        [who, "Time", "Share", "Turns", "Each", "Native", "Form", "Population"],
        [
            (r["name"], *counted(r, "turns"), native_share(r), r["form"], r["population"])
            for r in report["classes"]
        ],
    )
    section(
        ["Interpreted", "Turns", "Line", "Why"],
        list(map(explained, report["interpreted"])),
        MOST_REASONS,
    )
    section(
        ["Population", "Agents", "Columns", "Python objects"],
        [
            (r["population"], number(r["agents"]), size(r["column_bytes"]), size(r["object_bytes"]))
            for r in report["memory"]
        ],
    )
    section(
        ["Python line", "Time", "Share", "In", "Code"],
        [
            (
                f"{os.path.basename(row['file'])}:{row['line']}",
                *cost(row["seconds"]),
                row["function"],
                shortened(row["code"]),
            )
            for row in report["lines"] or []
        ],
    )


def shortened(code: str) -> str:
    return code if len(code) <= 60 else code[:59] + "…"


def native_share(row: dict[str, Any]) -> str:
    """Rounded down, so that 100% means every turn."""
    return (
        "" if row["form"] == "batch" else f"{1000 * row['native_turns'] // row['turns'] / 10:5.1f}%"
    )


def explained(row: dict[str, Any]) -> tuple[str, ...]:
    where = f"{os.path.basename(row['file'])}:{row['line']}" if row["file"] else ""
    reason = f"not compiled: {row['reason']}" if row["file"] and row["advice"] else row["reason"]
    why = [shortened(row["code"] or ""), reason, row["advice"] and f"→ {row['advice']}"]
    turns = number(row["turns"]) if row["turns"] else ""
    return row["agent"], turns, where, "\n".join(filter(None, why))


def print_ranks(ranks: list[dict[str, Any]]) -> None:
    if len(ranks) > MOST_RANKS:
        ranks = sorted(ranks, key=lambda row: -row["compute_seconds"])
    traffic = ["Sent", "Messages", "Exchanges", "Gathered"]
    rows = [
        (
            row["rank"],
            number(row["agents"]),
            *(duration(row[f"{part}_seconds"]) for part in ("compute", "border", "wait")),
            size(row["sent_bytes"]),
            number(row["messages"]),
            number(row["exchanges"]),
            size(row["gathered_bytes"]),
        )
        for row in ranks
    ]
    section(["Rank", "Agents", "Compute", "Borders", "Wait", *traffic], rows, MOST_RANKS)


def section(
    header: Sequence[str] | None, rows: Sequence[Sequence[object]], most: int = MOST_ROWS
) -> None:
    if rows:
        click.echo()
        print_table(header, rows[:most])
    if len(rows) > most:
        click.echo(f"and {len(rows) - most} more, which --json lists")


def duration(seconds: float) -> str:
    for unit, length in [("s ", 1), ("ms", 1e-3), ("µs", 1e-6)]:
        if seconds >= length:
            return f"{seconds / length:6.2f} {unit}"
    return f"{seconds / 1e-9:6.2f} ns"


def size(count: int) -> str:
    for unit, length in [("GB", 1e9), ("MB", 1e6), ("kB", 1e3)]:
        if count >= length:
            return f"{count / length:.1f} {unit}"
    return f"{count} B"
