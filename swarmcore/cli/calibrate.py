"""`swarmcore calibrate`."""

from typing import Any

import click

import swarmcore as sc
from swarmcore.cli.options import json_option, ranges_option, takes_scenario
from swarmcore.cli.output import MODEL_FAILED, fail, print_json, printable, reporting
from swarmcore.cli.plot import check_plot
from swarmcore.cli.sweep import ending_on_sigterm, workers_option


@click.command()
@takes_scenario
@ranges_option
@click.option(
    "--observed",
    required=True,
    metavar="FILE",
    help="CSV or Parquet, with a column step or time, and columns named as metrics.",
)
@click.option("--trials", type=int, help="Settings to try; 80 by default.")
@click.option("--replicates", type=int, help="Runs of each setting; 6 by default.")
@workers_option
@click.option("--out", metavar="DIR", help="Keep the runs here, and do only those that it lacks.")
@click.option("--plot", metavar="FILE", help="Draw the fit as a .png, .svg or .pdf.")
@click.option("--overwrite", is_flag=True, help="Let the plot replace a file of another kind.")
@json_option
def calibrate(
    scenario: "sc.Scenario",
    ranges: tuple[str, ...],
    plot: str | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit parameters of WORLD to observed series."""
    from swarmcore.tools.study.calibration.run import NoLossError
    from swarmcore.tools.study.ranges import ranges_from_text

    options = {name: value for name, value in options.items() if value is not None}
    with reporting(clear_stdout=as_json), ending_on_sigterm():
        given = ranges_from_text(ranges)
        if plot is not None:
            check_plot(plot, overwrite, options.get("out"))
        try:
            result = sc.calibrate(scenario, given, **options)
        except NoLossError as error:
            fail(error, MODEL_FAILED)
    _print_failures(result)
    if as_json:
        print_json(result.as_json())
    else:
        click.echo(result)
    if plot is not None:
        with reporting():
            result.plot(plot, overwrite)
        click.echo(printable(f"The plot is {plot}"), err=as_json)
    if result.failures:
        raise click.exceptions.Exit(MODEL_FAILED)


def _print_failures(result: "sc.CalibrationResult") -> None:
    """Every failed trial is named, and each distinct error is shown once."""
    from swarmcore.tools.sweep.plan import label

    names: dict[str, list[str]] = {}
    for trial in result.failures:
        names.setdefault(trial["error"], []).append(f"Failed: {label(trial['values'])}")
    for error, lines in names.items():
        click.echo(printable("\n".join([*lines, error, ""])), err=True)
