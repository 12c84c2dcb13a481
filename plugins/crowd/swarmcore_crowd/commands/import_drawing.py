"""`swarmcore crowd import`."""

import json
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from swarmcore import cli

if TYPE_CHECKING:
    from swarmcore_crowd.drawings import ImportedDrawing


def _points(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    points = []
    for text in texts:
        try:
            x, y = map(float, text.strip("() ").split(","))
        except ValueError:
            raise click.BadParameter(f"{text!r} is no place; give X,Y, as in 3.5,-2") from None
        points.append((x, y))
    return points


def _layers(role: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(f"--{role}", multiple=True, metavar="LAYER", help=help)


@click.command("import", short_help="Turn a DXF drawing into a scenario.")
@click.argument("drawing", type=click.Path())
@click.option("--out", required=True, metavar="FILE", help="The scenario to write, a .toml.")
@_layers("walls", "A layer of walls and columns.")
@_layers("doors", "A layer of doors. Outer ones become exits.")
@_layers("windows", "A layer of windows. It may be that of the doors.")
@_layers("obstacles", "A layer of outlines that nobody can enter.")
@_layers("exits", "A layer of outlines that are exits.")
@_layers("stairs", "A layer of stairs, whose outlines are cut out of the floor.")
@click.option("--floor", metavar="NAME", help="Add it to the scenario as a storey of this name.")
@click.option("--elevation", type=float, metavar="METRES", help="Of that storey. [default: 0]")
@click.option("--unit", help="m, dm, cm, mm, in or ft. By default, what the header says.")
@click.option("--gap", type=float, metavar="METRES", help="Close gaps up to this. [default: 0.4]")
@click.option(
    "--door-at",
    multiple=True,
    metavar="X,Y",
    callback=_points,
    help="Take the opening at this place, in metres, as a door.",
)
@click.option(
    "--area-per-person",
    type=float,
    metavar="M2",
    help="Where the drawing gives no number of people. [default: 10]",
)
@click.option("--picture", metavar="FILE", help="A .png; by default beside the scenario.")
@click.option("--overwrite", is_flag=True, help="Replace the scenario, or just its --floor.")
@click.option("--json", "as_json", is_flag=True, help="Print what was found as JSON.")
def import_(drawing: str, as_json: bool, **options: Any) -> None:
    """Turn a DXF drawing into a scenario, and a picture of what was understood.

    JuPedSim's layers need no options. For an architect's drawing, name the layers. Each such option
    can be repeated, takes * and ?, and ignores letter case and the prefix of an xref.
    """
    from swarmcore_crowd.drawings import import_drawing

    with cli.reporting():
        found = import_drawing(drawing, **{k: v for k, v in options.items() if v is not None})
    click.echo(json.dumps(found.summary()) if as_json else _describe(found))
    for warning in found.warnings:
        click.echo(f"Warning: {warning}", err=True)


def _describe(found: "ImportedDrawing") -> str:
    from swarmcore_crowd.drawings.text import corners, listed, place, plain

    width, height = found.size
    exits = [f"{name} at {place(area)}" for name, area in found.exits.items()]
    following = f"swarmcore run {shlex.quote(str(found.scenario))}"
    if found.storey:
        following = f"Import the other storeys, add [params.stairs.NAME], and then: {following}"
    elif not found.exits:
        following = f"Add exits and people, and then: {following}"
    rows = {
        "Unit": f"{found.unit}, {found.unit_source}",
        "Size": f"{width:,.1f} × {height:,.1f} m, with {found.floor.area:,.1f} m² of floor",
        "Exits": f"{len(exits)}: {listed(exits)}" if exits else "0",
        "Rooms": found.rooms and f"{len(found.rooms)}: {listed([r.name for r in found.rooms])}",
        "Inner doors": len(found.doors),
        "Windows": len(found.windows),
        "Stairs": "; ".join(f"corners at {corners(area)}" for area in found.stairs),
        "Start areas": len(found.start_areas),
        "People": str(sum(group.people for group in found.groups)),
        "Picture": found.picture,
        "Next": following,
    }
    return "\n".join(f"{title:<12} {plain(value)}" for title, value in rows.items() if value)
