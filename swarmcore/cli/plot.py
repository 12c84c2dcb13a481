"""`swarmcore plot`."""

from pathlib import Path
from typing import Any

import click

from swarmcore.cli.options import json_option
from swarmcore.cli.output import print_json, printable, reporting
from swarmcore.kernel.errors import InputError


@click.command()
@click.argument("folder")
@click.option("--out", required=True, metavar="FILE", help="A .png, .svg or .pdf.")
@click.option(
    "--kind",
    metavar="KIND",
    help="time, histogram, response, heatmap or scatter; by default, what fits.",
)
@click.option("--metrics", metavar="A,B", help="The metrics to plot; by default, the first ones.")
@click.option("--keys", metavar="A,B", help="The varied keys to put first, as on the x axis.")
@click.option(
    "--where", multiple=True, metavar="KEY=VALUE", help="Keep the settings with it; repeat it."
)
@click.option(
    "--band",
    metavar="runs|mean",
    help="The middle 90% of the runs, as by default, or the 95% interval of their mean.",
)
@click.option("--overwrite", is_flag=True, help="Replace a FILE of another kind.")
@json_option
def plot(folder: str, out: str, where: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Plot the sweep, recording, sensitivity or calibration in FOLDER."""
    from swarmcore.tools.study.plots.plot import plot as draw

    with reporting(clear_stdout=as_json):
        draw(folder, out, where=_read_where(where), **options)
    if as_json:
        print_json({"out": out})
    else:
        click.echo(printable(f"Wrote {out}."))


def check_plot(plot: str, overwrite: bool, out: str | None) -> None:
    """Refuse a bad place before any run. It may be in the folder that the runs will have."""
    from swarmcore.tools.study.figures import PlotFile
    from swarmcore.tools.sweep.folder import writing

    if out is not None and Path(plot).resolve().parent == Path(out).resolve():
        with writing(Path(out)):
            Path(out).mkdir(parents=True, exist_ok=True)
    PlotFile(plot, overwrite)


def _read_where(conditions: tuple[str, ...]) -> dict[str, list[str]] | None:
    values: dict[str, list[str]] = {}
    for condition in conditions:
        key, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"--where is {condition!r}; give KEY=VALUE, as infection=0.2")
        values.setdefault(key.strip(), []).append(value.strip())
    return values or None
