"""Write what was understood of a drawing as a scenario in TOML."""

import itertools
import json
from typing import Any

import shapely

from swarmcore_crowd.drawings.result import ImportedDrawing
from swarmcore_crowd.drawings.text import plain


def scenario_text(found: ImportedDrawing, source: str) -> str:
    lines = [
        f"# From {plain(source)} (unit: {found.unit}). Lengths here are in metres.",
        *(f"# {plain(warning)}" for warning in found.warnings),
        'world = "crowd"',
        "",
        "[params]",
        f'plan = "{wkt(found.floor)}"',
    ]
    if found.exits:
        lines += ["", "[params.stages]"]
    for name, area in found.exits.items():
        lines.append(f'{name} = {{ kind = "exit", area = "{wkt(area)}" }}')
    for name, (at, distance) in found.waypoints.items():
        lines.append(f'{name} = {{ kind = "waypoint", at = {list(at)}, distance = {distance} }}')
    nearest = "{ nearest = [" + ", ".join(f'"{name}"' for name in found.exits) + "] }"
    for name, stages in found.journeys.items():
        start = f'"{stages[0]}"' if stages else nearest
        lines += ["", f"[params.journeys.{name}]", f"start = {start}"]
        lines += [f'next.{a} = "{b}"' for a, b in itertools.pairwise(stages)]
    if found.rooms:
        lines += ["", "[params.rooms]"]
    lines += [f'{_quoted(room.name)} = {{ area = "{wkt(room.area)}" }}' for room in found.rooms]
    if found.doors:
        lines += ["", "[params.doors]"]
    for number, door in enumerate(found.doors, 1):
        lines.append(f'door_{number} = {{ area = "{wkt(door.area)}" }}')
    return "\n".join([*lines, *_people(found), ""])


def _quoted(name: str) -> str:
    """JSON's strings are TOML's too, once they hold no control character."""
    return json.dumps(name, ensure_ascii=False).replace("\x7f", "\\u007f")


def _people(found: ImportedDrawing) -> list[str]:
    lines = []
    for group in found.groups:
        room = f"  # {group.area.area:.1f} m²" if group.room else ""
        lines += ["", f"[[params.people]]{room}", f"count = {group.people}"]
        if group.journey:
            lines.append(f'journey = "{group.journey}"')
        lines += [f"{name} = {value!r}" for name, value in group.parameters.items()]
        lines.append(
            f"room = {_quoted(group.room)}" if group.room else f'area = "{wkt(group.area)}"'
        )
    return lines


def wkt(area: Any) -> str:
    return str(shapely.to_wkt(area, rounding_precision=4))
