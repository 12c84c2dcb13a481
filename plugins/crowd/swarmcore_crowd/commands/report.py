"""`swarmcore crowd report`."""

from typing import Any

import click

import swarmcore as sc
from swarmcore import cli

RUNS_FAILED = 1  # the exit status, as of a sweep


@click.command(short_help="Run a scenario many times, and write a report.")
@click.argument("scenario")
@click.option("--out", default="report.html", show_default=True, metavar="FILE", help="The report.")
@click.option("--replicates", default=100, show_default=True, help="Runs of each variant.")
@click.option("--seed", type=int, help="Of all the runs' seeds; else the scenario's, or 1.")
@click.option("--workers", type=int, help="Processes to use; one for each core by default.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set a parameter.")
@click.option("--until", type=float, help="Stop each run at this time, as never finished.")
@click.option("--block-exits", is_flag=True, help="Add a variant with each exit blocked.")
@click.option("--block-stairs", is_flag=True, help="Add a variant with each stair blocked.")
@click.option("--vary", multiple=True, metavar="KEY=A,B", help="Add a variant for each value.")
@click.option("--runs", metavar="DIR", help="Keep the runs here; by default beside the report.")
@click.option("--overwrite", is_flag=True, help="Replace a file that is no such report.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def report(
    scenario: str, settings: tuple[str, ...], vary: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Run SCENARIO many times, and write a report as one HTML file.

    Each run is kept, so after an interruption the same command does only those that are missing.
    """
    from swarmcore_crowd.report import write_report

    with cli.reporting(clear_stdout=as_json), cli.ending_on_sigterm():
        base = sc.Scenario.of(scenario)
        params = cli.read_settings(base.resolve()[1].Params, settings)
        grid = cli.read_grid(base, vary)
        try:
            found = write_report(scenario, params=params, vary=grid, progress=True, **options)
        except KeyboardInterrupt:
            click.echo("The finished runs are kept, and the same command goes on.", err=True)
            raise
    if as_json:
        cli.print_json(found)
    else:
        _print_summary(found)
    if found["failed"]:
        raise click.exceptions.Exit(RUNS_FAILED)


def _print_summary(found: dict[str, Any]) -> None:
    def seconds(value: float | None, otherwise: str = "never") -> str:
        return otherwise if value is None else f"{value:.1f}"

    rows = []
    for each in {"name": "As given", **found}, *found["variants"]:
        name = " ".join(each["name"].split())[:60]
        for run in each["unfinished_runs"][:1]:
            click.echo(
                cli.printable(
                    f"{name}: {each['unfinished']} of {each['runs']} runs never finished. "
                    f"Seed {run['seed']}, {run['cause']}: {' '.join(run['detail'].split())}"
                )
            )
        ends = [seconds(end, "?") for end in each["p95_interval"]]
        interval = "unbounded" if ends == ["?", "?"] else " to ".join(ends)
        times = seconds(each["median"]), seconds(each["p95"]), interval
        rows.append([name, each["unfinished"], *times, "yes" if each["converged"] else "no"])
    cli.print_table(["", "unfinished", "median, s", "95%, s", "its interval", "converged"], rows)
    total = found["runs"] * len(rows)
    click.echo(f"\nSeed {found['seed']}; {total} runs, {found['ran']} of them new.")
    click.echo(cli.printable(f"The report is {found['report']}"))
