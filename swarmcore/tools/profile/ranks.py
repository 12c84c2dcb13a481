"""One report from the measurements of all ranks.

Ranks work side by side, so their seconds are averaged, and still add up to the run's. What they
count is summed, except events, which every rank fires alike.
"""

from collections.abc import Sequence
from typing import Any

from swarmcore.runtime.simulation import Simulation
from swarmcore.tools.profile.line_sampler import MOST_ROWS

Row = dict[str, Any]


def rank_row(sim: Simulation, seconds: float, traffic: Row) -> Row:
    compute = max(seconds - traffic["wait_seconds"] - traffic["border_seconds"], 0.0)
    return {"rank": sim.rank, "agents": sim.own_agents, "compute_seconds": compute, **traffic}


def merged(reports: Sequence[Row]) -> Row:
    first = reports[0]

    def table(name: str, summed: Sequence[str] = ()) -> list[Row]:
        return _joined([report[name] or [] for report in reports], summed)

    parts = {
        part: sum(report["parts"][part] for report in reports) / len(reports)
        for part in first["parts"]
    }
    seconds = sum(report["run_seconds"] for report in reports) / len(reports)
    queries, found = (sum(report[key] for report in reports) for key in ("queries", "found"))
    events, classes = table("events"), table("classes", ["turns", "native_turns"])
    return {
        "setup_seconds": max(report["setup_seconds"] for report in reports),
        "run_seconds": seconds,
        "threads": first["threads"],
        "events_per_second": sum(row["count"] for row in events) / seconds,
        "agent_steps_per_second": sum(row["turns"] for row in classes) / seconds,
        "queries": queries,
        "neighbors_per_query": found / queries if queries else None,
        "parts": parts,
        "events": events,
        "classes": classes,
        "interpreted": table("interpreted", ["turns"]),
        "memory": table("memory", ["agents", "column_bytes", "object_bytes"]),
        "lines": None if first["lines"] is None else table("lines")[:MOST_ROWS],
        "functions": None if first["functions"] is None else table("functions")[:MOST_ROWS],
        "ranks": [row for report in reports for row in report["ranks"]],
    }


def _joined(tables: Sequence[list[Row]], summed: Sequence[str]) -> list[Row]:
    """Rows that agree in all but their measurements become one. The longest come first."""
    rows: dict[tuple[Any, ...], Row] = {}
    for table in tables:
        for row in table:
            measured = [key for key in ("seconds", *summed) if key in row]
            name = tuple(value for key, value in row.items() if key not in measured)
            total = rows.setdefault(name, row | dict.fromkeys(measured, 0))
            for key in measured:
                total[key] += row[key] / len(tables) if key == "seconds" else row[key]
    return sorted(rows.values(), key=lambda row: -row.get("seconds", 0))
