"""`swarmcore check`."""

import sys

import click

import swarmcore as sc
from swarmcore.cli.options import json_option, takes_scenario
from swarmcore.cli.output import MODEL_FAILED, print_json, printable, reporting


@click.command()
@takes_scenario
@click.option("--only", multiple=True, metavar="CHECK", help="Make only this check; it repeats.")
@json_option
def check(scenario: "sc.Scenario", only: tuple[str, ...], as_json: bool) -> None:
    """Check that WORLD gives one result for one seed, however it is run.

    The seed is 1 if none is given, and the runs are brief without --steps or --until.
    """
    from swarmcore.testing import CheckError, check_world

    given = click.get_current_context().params  # a scenario file's own end may be far off
    with reporting(clear_stdout=True):
        try:
            report = check_world(
                scenario, steps=given["steps"], until=given["until"], only=only or None
            )
        except CheckError as error:
            report = error.report
    if as_json:
        print_json(report.as_dict())
    else:
        click.echo(printable(report))
    if not report.passed:
        sys.exit(MODEL_FAILED)
