"""`swarmcore sensitivity`."""

from typing import Any

import click

import swarmcore as sc
from swarmcore.cli.options import json_option, ranges_option, ranks_option, takes_scenario
from swarmcore.cli.output import MODEL_FAILED, is_printing_rank, print_json, printable, reporting
from swarmcore.cli.plot import check_plot
from swarmcore.cli.sweep import ending_on_sigterm, print_failures, replicates_option, workers_option
from swarmcore.cluster.launcher.rank import job_communicator


@click.command()
@takes_scenario
@ranges_option
@click.option("--method", default="morris", metavar="NAME", help="morris (the default) or sobol.")
@click.option("--samples", type=int, help="20 for Morris and 256 for Sobol by default.")
@click.option("--metrics", multiple=True, metavar="A,B", help="All numeric ones by default.")
@replicates_option
@workers_option
@ranks_option
@click.option("--out", metavar="DIR", help="Keep the runs here, and do only those that it lacks.")
@click.option("--plot", metavar="FILE", help="Draw the indices as a .png, .svg or .pdf.")
@click.option("--overwrite", is_flag=True, help="Let the plot replace a file of another kind.")
@json_option
def sensitivity(
    scenario: "sc.Scenario",
    ranges: tuple[str, ...],
    metrics: tuple[str, ...],
    plot: str | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Rank parameters by their effect on the metrics of WORLD."""
    from swarmcore.tools.study.ranges import ranges_from_text

    names = [name.strip() for text in metrics for name in text.split(",")] or None
    with reporting(clear_stdout=as_json), ending_on_sigterm():
        given = ranges_from_text(ranges)
        if plot is not None:
            check_plot(plot, overwrite, options["out"])
        result = sc.sensitivity(scenario, given, metrics=names, comm=job_communicator(), **options)
    if not is_printing_rank():
        return
    assert result.sweep is not None
    print_failures(result.sweep)
    if as_json:
        print_json(result.as_json() | {"failures": result.sweep.failures})
    else:
        click.echo(result)
    if plot is not None and result.metrics:
        with reporting():
            result.plot(plot, overwrite)
        click.echo(printable(f"The plot is {plot}"), err=as_json)
    if result.failed:
        raise click.exceptions.Exit(MODEL_FAILED)
