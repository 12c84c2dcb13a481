"""`swarmcore render`."""

import re
import signal
import sys
from typing import Any

import click

from swarmcore.cli.driving import drive
from swarmcore.cli.options import (
    json_option,
    model_options,
    pop_model_options,
    read_scenario,
    threads_option,
)
from swarmcore.cli.output import (
    number,
    print_json,
    print_note,
    printable,
    printing_warnings,
    reporting,
)
from swarmcore.cli.run import reporting_files
from swarmcore.kernel.errors import InputError, refuse_given


@click.command()
@click.argument("world")
@model_options
@click.option("--out", required=True, metavar="FILE", help="A .png, .gif or .mp4.")
@click.option("--size", default="800", metavar="W[xH]", help="In pixels; 800 wide by default.")
@click.option("--theme", default="light", metavar="light|dark", help="Light by default.")
@click.option("--view", metavar="NAME", help="A named part of the picture, such as a floor.")
@click.option("--every", type=int, metavar="STEPS", help="Steps between frames.")
@click.option("--interval", type=float, metavar="TIME", help="Time between frames.")
@click.option("--fps", type=float, help="Frames a second; 20 by default.")
@click.option("--overwrite", is_flag=True, help="Replace a FILE of another kind.")
@threads_option
@json_option
def render(world: str, size: str, threads: int | None, as_json: bool, **others: Any) -> None:
    """Draw WORLD, or a recording: its last state as a PNG, or its run as a GIF or MP4."""
    from swarmcore.render.files import NOT_FOR_RECORDINGS, PictureFile, recording_at

    stops: list[signal.Signals | None] = [None]
    with reporting(clear_stdout=as_json), reporting_files(), printing_warnings():
        model = pop_model_options(others)
        target = PictureFile(size=read_size(size), **others)
        if (path := recording_at(world)) is not None:
            lists = {"--set": model["settings"] or None, "--agents": model["agents"] or None}
            compiling = "--compile" if model["compile"] else "--no-compile"
            single = {"--seed": model["seed"], "--threads": threads, compiling: model["compile"]}
            refuse_given(NOT_FOR_RECORDINGS, **single, **lists)
            result = target.of_recording(path, model["steps"], model["until"])
        else:
            scenario = read_scenario(world, **model)
            with scenario.simulation(threads) as sim:
                end = scenario.steps, scenario.until
                result = target.of_run(sim, *end, lambda: stops.append(drive(sim, *end)))
    if as_json:
        print_json(result)
    else:
        frames = f"{result['frames']:,} frames up to" if result["frames"] > 1 else "at"
        what = f"{result['world']} with seed {result['seed']}, {frames} time"
        click.echo(printable(f"Wrote {result['out']}: {what} {number(result['time'])}."))
    if "note" in result:
        print_note(result["note"])
    if (stopped_by := stops[-1]) is not None:
        click.echo(f"Stopped by {stopped_by.name}.", err=True)
        sys.exit(128 + stopped_by)


def read_size(text: str) -> int | tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,9})(?:[xX](\d{1,9}))?", text.strip())):
        raise InputError(f"--size is {text!r}; give pixels, as 800 or 1280x720")
    return (int(found[1]), int(found[2])) if found[2] else int(found[1])
