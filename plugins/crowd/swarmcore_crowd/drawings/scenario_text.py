"""Write what was understood of a drawing as a scenario in TOML, or as one floor of a scenario."""

import itertools
import json
from typing import Any

import shapely

from swarmcore_crowd.drawings.result import ImportedDrawing
from swarmcore_crowd.drawings.text import corners, plain


def scenario_text(found: ImportedDrawing, source: str) -> str:
    head = ['world = "crowd"', "", "[params]", f'plan = "{wkt(found.floor)}"']
    return "\n".join([*_notes(found, source), *head, *_places(found), *_people(found), ""])


def floor_text(found: ImportedDrawing, source: str, floor: str, elevation: float) -> str:
    first, last = floor_marks(floor)
    head = [f"[params.floors.{floor}]", f"elevation = {elevation:.12g}"]
    head.append(f'plan = "{wkt(found.floor)}"')
    body = [*_places(found, floor), *_people(found, floor)]
    return "\n".join([first, *_notes(found, source), *head, *body, last, ""])


def floor_marks(floor: str) -> tuple[str, str]:
    """The comments between which a later import finds the floor again."""
    return f"# Start of floor '{floor}'", f"# End of floor '{floor}'"


def _notes(found: ImportedDrawing, source: str) -> list[str]:
    return [
        f"# From {plain(source)} (unit: {found.unit}). Lengths here are in metres.",
        *(f"# {plain(warning)}" for warning in found.warnings),
        *(f"# A stair is cut out at {corners(area)}." for area in found.stairs),
    ]


def _places(found: ImportedDrawing, floor: str | None = None) -> list[str]:
    lines = []

    def add(table: str, entries: dict[str, list[str]]) -> None:
        """TOML allows one header for a table, so on a floor each entry has its own."""
        if floor:
            for name, keys in entries.items():
                lines.extend(["", f"[params.{table}.{name}]", f'floor = "{floor}"', *keys])
        elif entries:
            lines.extend(["", f"[params.{table}]"])
            lines.extend(f"{name} = {{ {', '.join(keys)} }}" for name, keys in entries.items())

    stages = {name: ['kind = "exit"', _area(area)] for name, area in found.exits.items()}
    for name, (at, distance) in found.waypoints.items():
        stages[name] = ['kind = "waypoint"', f"at = {list(at)}", f"distance = {distance}"]
    add("stages", stages)
    nearest = "{ nearest = [" + ", ".join(f'"{name}"' for name in found.exits) + "] }"
    for name, route in found.journeys.items():
        start = f'"{route[0]}"' if route else nearest
        lines += ["", f"[params.journeys.{name}]", f"start = {start}"]
        lines += [f'next.{a} = "{b}"' for a, b in itertools.pairwise(route)]
    add("rooms", {_quoted(room.name): [_area(room.area)] for room in found.rooms})
    add("doors", {name: [_area(door.area)] for name, door in found.named_doors().items()})
    return lines


def _area(area: Any) -> str:
    return f'area = "{wkt(area)}"'


def _quoted(name: str) -> str:
    """JSON's strings are TOML's too, once they hold no control character."""
    return json.dumps(name, ensure_ascii=False).replace("\x7f", "\\u007f")


def _people(found: ImportedDrawing, floor: str | None = None) -> list[str]:
    """All rooms share one group, so that one edit gives them a profile or another load."""
    lines = []
    if rooms := [_quoted(group.room) for group in found.groups if group.room]:
        lines += ["", "[[params.people]]", f"room = [{', '.join(rooms)}]"]
        lines.append(f"area_per_person = {found.area_per_person:.12g}")
    for group in found.groups:
        if group.room:
            continue
        lines += ["", "[[params.people]]", f"count = {group.people}"]
        if floor:
            lines.append(f'floor = "{floor}"')
        if group.journey:
            lines.append(f'journey = "{group.journey}"')
        lines += [f"{name} = {value!r}" for name, value in group.parameters.items()]
        lines.append(_area(group.area))
    return lines


def wkt(area: Any) -> str:
    return str(shapely.to_wkt(area, rounding_precision=4))
