"""`swarmcore sweep`."""

import contextlib
import os
import re
import signal
import sys
from typing import Any

import click

import swarmcore as sc
from swarmcore.cli.options import json_option, ranks_option, read_count, split, takes_scenario
from swarmcore.cli.output import (
    MODEL_FAILED,
    is_printing_rank,
    print_json,
    print_table,
    printable,
    reporting,
)
from swarmcore.cluster.launcher.rank import job_communicator
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import handling


@click.command()
@takes_scenario
@click.option(
    "--vary", multiple=True, metavar="KEY=A,B", help="Values of a parameter, or of agents.NAME."
)
@click.option("--replicates", type=int, default=1, help="Runs of each setting; 1 by default.")
@click.option("--workers", type=int, help="Processes to use; one for each core by default.")
@ranks_option
@click.option("--out", metavar="DIR", help="Keep the runs here, and do only those that it lacks.")
@json_option
def sweep(
    scenario: "sc.Scenario", vary: tuple[str, ...], out: str | None, as_json: bool, **options: Any
) -> None:
    """Run WORLD with every combination of the varied values."""
    with reporting(clear_stdout=as_json), _ending_on_sigterm():
        grid, comm = read_grid(scenario, vary), job_communicator()
        result = sc.sweep(scenario, grid, comm=comm, out=out, progress=True, **options)
    if not is_printing_rank():
        return
    results = None if out is None else os.path.join(out, "results.parquet")
    _print_failures(result)
    if as_json:
        print_json(
            {
                "world": result.world,
                "seed": result.seed,
                "runs": len(result.runs),
                "ran": result.ran,
                "results": results,
                "settings": result.summary,
                "failures": result.failures,
            }
        )
    else:
        _print_summary(result, results)
    if result.failures:
        raise click.exceptions.Exit(MODEL_FAILED)


def read_grid(scenario: "sc.Scenario", pairs: tuple[str, ...]) -> dict[str, list[Any]]:
    from swarmcore.model.params import value_from_text
    from swarmcore.tools.sweep.plan import varies_agents

    model = scenario.resolve()[1].Params
    grid: dict[str, list[Any]] = {}
    for key, text in (split("--vary", pair, "KEY=A,B") for pair in pairs):
        items = _items(text)
        if not all(items):
            raise InputError(f"--vary {key}={text} has an empty value; write --vary {key}=A,B")
        grid.setdefault(key, []).extend(
            read_count(key, item)
            if varies_agents(key, model)
            else value_from_text(model, key, item)
            for item in items
        )
    return grid


def _items(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes. Quotes round a whole item only group it."""
    items, depth = [""], 0
    for token in re.findall(r'"[^"]*"|.', text, re.S):
        depth += (token in ("[", "{", "(")) - (token in ("]", "}", ")"))
        if token == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += token
    return [re.sub(r'^"([^"]*)"$', r"\1", item.strip()) for item in items]


def _ending_on_sigterm() -> contextlib.AbstractContextManager[None]:
    """Unwind, so that the workers are ended and the table is written."""

    def leave(number: int, frame: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if is_printing_rank():
            click.echo("Stopped by SIGTERM.", err=True)
        sys.exit(128 + number)

    return handling([signal.SIGTERM], leave)


def _print_failures(result: "sc.SweepResult") -> None:
    """Every failed run is named, and each distinct error is shown once."""
    from swarmcore.tools.sweep.plan import label

    names: dict[str, list[str]] = {}
    for run in result.failures:
        name = f"Failed: {label(run['values'])}, replicate {run['replicate']}, seed {run['seed']}"
        names.setdefault(run["error"], []).append(name)
    for error, lines in names.items():
        click.echo(printable("\n".join([*lines, error.rstrip(), ""])), err=True)


def _print_summary(result: "sc.SweepResult", results: str | None) -> None:
    from swarmcore.tools.sweep.results import worded

    keys = list(result.summary[0]["values"])
    metrics = list(dict.fromkeys(name for each in result.summary for name in each["metrics"]))
    rows = [
        [
            *(f"{each['values'].get(key)!s:.40}" for key in keys),
            each["runs"] - each["failed"],
            *(worded(each["metrics"][name]) if name in each["metrics"] else "" for name in metrics),
        ]
        for each in result.summary
    ]
    print_table([printable(title) for title in (*keys, "runs", *metrics)], rows)
    click.echo(
        f"\nMeans, ± their 95% intervals. Seed {result.seed}; {len(result.runs)} runs, "
        f"{result.ran} of them new, {len(result.failures)} failed."
    )
    if results is not None:
        click.echo(printable(f"The table is {results}"))
