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

replicates_option = click.option(
    "--replicates", type=int, default=1, help="Runs of each setting; 1 by default."
)
workers_option = click.option(
    "--workers", type=int, help="Processes to use; one for each core by default."
)


@click.command()
@takes_scenario
@click.option(
    "--vary", multiple=True, metavar="KEY=A,B", help="Values of a parameter, or of agents.NAME."
)
@click.option("--settings", "design", metavar="FILE", help="A CSV or Parquet file of settings.")
@replicates_option
@workers_option
@ranks_option
@click.option("--record-every", type=int, metavar="STEPS", help="Keep the metrics over time.")
@click.option("--record-interval", type=float, metavar="TIME", help="Likewise, by time.")
@click.option("--record-columns", metavar="A,B", help="Keep these columns and the logs too.")
@click.option("--quantiles", metavar="A,B", help="For the summary; 0.05,0.5,0.95 by default.")
@click.option("--out", metavar="DIR", help="Keep the runs here, and do only those that it lacks.")
@json_option
def sweep(
    scenario: "sc.Scenario", vary: tuple[str, ...], out: str | None, as_json: bool, **options: Any
) -> None:
    """Run WORLD with every combination of the varied values."""
    with reporting(clear_stdout=as_json), ending_on_sigterm():
        grid, comm = read_grid(scenario, vary), job_communicator()
        options["quantiles"] = _read_quantiles(options["quantiles"])
        if out is None and any(options[name] is not None for name in options if "record" in name):
            raise InputError("what the runs record needs a place; give --out DIR")
        options["settings"] = options.pop("design")
        result = sc.sweep(scenario, grid, comm=comm, out=out, progress=True, **options)
    if not is_printing_rank():
        return
    results = None if out is None else os.path.join(out, "results.parquet")
    print_failures(result)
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
    """The values of `--vary KEY=A,B`."""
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


def _read_quantiles(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(item) for item in text.split(",") if item.strip()]
    except ValueError:
        raise InputError(f"--quantiles is {text!r}; give shares, as in 0.5,0.95") from None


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


def ending_on_sigterm() -> contextlib.AbstractContextManager[None]:
    """Unwind, so that the workers are ended and the table is written."""

    def leave(number: int, frame: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if is_printing_rank():
            click.echo("Stopped by SIGTERM.", err=True)
        sys.exit(128 + number)

    return handling([signal.SIGTERM], leave)


def print_failures(result: "sc.SweepResult") -> None:
    """Every failed run is named, and each distinct error is shown once."""
    from swarmcore.tools.sweep.plan import label

    names: dict[str, list[str]] = {}
    for run in result.failures:
        name = f"Failed: {label(run['values'])}, replicate {run['replicate']}, seed {run['seed']}"
        names.setdefault(run["error"], []).append(name)
    for error, lines in names.items():
        click.echo(printable("\n".join([*lines, error.rstrip(), ""])), err=True)


def _print_summary(result: "sc.SweepResult", results: str | None) -> None:
    from swarmcore.tools.sweep.estimates import quantile_name, worded, worded_quantile

    keys, metrics = result.keys, list(result.summary[0]["metrics"])
    means, quantiles = [], []
    for each in result.summary:
        values = [f"{each['values'].get(key)!s:.40}" for key in keys]
        means.append([*values, each["runs"], *map(worded, each["metrics"].values())])
        for name, found in each["metrics"].items() if each["runs"] > 1 else ():
            quantiles.append([*values, name, *map(worded_quantile, found["quantiles"])])
    print_table([*keys, "runs", *metrics], means)
    click.echo("\nMeans, ± their 95% intervals.", nl=False)
    estimates = [found for each in result.summary for found in each["metrics"].values()]
    is_partial = any(found["n"] < found["runs"] for found in estimates)
    click.echo(" (n of N) leaves out the runs that have no value." if is_partial else "")
    if quantiles and result.quantiles:
        click.echo()
        print_table([*keys, "metric", *map(quantile_name, result.quantiles)], quantiles)
        click.echo(
            "\nQuantiles of all runs, with their 95% intervals; ? is beyond what these runs show."
            + " A run without a value counts as never." * is_partial
        )
    runs = len(result.distinct_runs)
    click.echo(
        f"Seed {result.seed}; {runs} runs, {result.ran} of them new, {len(result.failures)} failed."
    )
    if results is not None:
        click.echo(printable(f"The table is {results}"))
