"""Read an architect's drawing: rooms between walls, and an exit at each outer door."""

import math
from collections.abc import Sequence
from typing import Any

import shapely

import swarmcore as sc
from swarmcore_crowd.drawings.architect.enclosure import OUTSIDE, Enclosure
from swarmcore_crowd.drawings.architect.openings import Kind, Opening
from swarmcore_crowd.drawings.architect.room_names import Labels
from swarmcore_crowd.drawings.architect.symbols import Symbols
from swarmcore_crowd.drawings.architect.walls import Walls
from swarmcore_crowd.drawings.layers import Roles
from swarmcore_crowd.drawings.outlines import read_areas
from swarmcore_crowd.drawings.result import Group, ImportedDrawing, Mark, Room
from swarmcore_crowd.drawings.shapes import (
    BODY,
    POCKET,
    cut_off,
    grown,
    in_reading_order,
    polygons,
    rounded,
    union,
)
from swarmcore_crowd.drawings.stairs import read_stairs
from swarmcore_crowd.drawings.strokes import Stroke, check_crossings
from swarmcore_crowd.drawings.text import counted, listed, place

STEP = 0.5  # m of floor outside an outer door, which belong to its exit
REACH = 1.0  # m by which a given point may miss its opening
SMALLEST_OCCUPIED = 4.0  # m²; a smaller room is taken for a closet


def read_architect_layers(
    strokes: list[Stroke],
    texts: list[Stroke],
    roles: Roles,
    scale: float,
    gap: float,
    door_at: Sequence[tuple[float, float]],
    area_per_person: float,
    is_at_ground: bool,
) -> ImportedDrawing:
    def on(*wanted: str) -> list[Stroke]:
        return [each for each in strokes if any(each.layer in roles[role] for role in wanted)]

    check_crossings(
        [line for each in on("walls", "doors", "windows") for line in each.lines(scale)]
    )
    walls, labels = Walls(on("walls"), scale, gap), Labels(texts, scale)
    storeys = {each.block for each in on("walls")}  # their names say nothing of one opening
    in_openings = [
        each._replace(block="") if each.block in storeys else each
        for each in on("doors", "windows")
    ]
    symbols = Symbols(in_openings, roles, scale, walls)
    enclosure = Enclosure(walls, symbols, labels, gap)
    if not any(space.buffer(-BODY).area >= POCKET for space in enclosure.spaces):
        raise sc.InputError(
            "its walls enclose no room; give every layer with outer walls to --walls, and those "
            "with glass fronts to --windows"
        )
    named = [_opening_at(point, enclosure) for point in door_at]
    for opening in named:
        opening.kind = Kind.DOOR
    found = ImportedDrawing(shapely.Polygon(), warnings=enclosure.warnings)
    obstacles = union(read_areas(on("obstacles"), scale, gap)[0])
    found.walls = union([walls.area, enclosure.glass, enclosure.mended, obstacles])
    found.stairs = read_stairs(on("stairs"), scale, gap)
    obstacles = union([obstacles, *found.stairs])
    exits = _sort_openings(enclosure, found, list(enclosure.sides) if is_at_ground else named)
    floor = union([*enclosure.spaces, *(door.area for door in found.doors), *exits]) - obstacles
    drawn = read_areas(on("exits"), scale, gap)[0]
    exits += [area for area in drawn if (area & floor).area]
    rooms = [room - obstacles for room in enclosure.rooms]
    rooms = labels.name([rounded(room) for room in rooms if room.buffer(-BODY).area >= POCKET])
    _keep_reachable(found, rounded(floor), exits, rooms)
    for name, area in found.rooms:
        if area.area >= SMALLEST_OCCUPIED:
            count = math.ceil(round((area & found.floor).area / area_per_person, 6))
            found.groups.append(Group(area, count, name))
    found.area_per_person = area_per_person
    _warn(found, enclosure)
    return found


def _opening_at(point: tuple[float, float], enclosure: Enclosure) -> Opening:
    spot = shapely.Point(point)
    real = [
        each for each in enclosure.sides if enclosure.is_outer(each) or enclosure.is_inner(each)
    ]
    nearest = min(real, key=lambda each: each.area.distance(spot), default=None)
    if nearest is None or not nearest.area.distance(spot) <= REACH:
        hint = f"; the nearest is at {place(nearest.area)}" if nearest else ""
        raise sc.InputError(
            f"--door-at {point[0]:.12g},{point[1]:.12g} is at no opening{hint}. Give a place in "
            "metres, as the warnings do"
        )
    return nearest


def _sort_openings(
    enclosure: Enclosure, found: ImportedDrawing, at_ground: list[Opening]
) -> list[Any]:
    """Fill the lists of doors, windows and so on. Returns the exits."""
    exits, off_ground, indoors = [], [], union(enclosure.spaces)
    for opening, sides in enclosure.sides.items():
        kind, is_inner = opening.kind, enclosure.is_inner(opening)
        if not is_inner and not enclosure.is_outer(opening):
            continue
        if is_inner and kind in (Kind.DOOR, Kind.DOOR_INDOORS, Kind.BARE):
            found.doors.append(Mark(_doorway(opening), opening.width))
        elif kind is Kind.DOOR and opening not in at_ground:
            off_ground.append(opening.mark)
            found.walls |= opening.area
        elif kind is Kind.DOOR:
            sign, half = 1 if sides[1] == OUTSIDE else -1, opening.depth / 2
            step = opening.box(0, opening.width, sign * half, sign * (half + STEP))
            near = grown(step, 0.1)
            step -= union([found.walls & near, grown(indoors & near, 0.02)])
            parts = polygons(_doorway(opening) | step)
            exits.append(max(parts, key=lambda part: (part & opening.area).area))
        else:
            lists = {Kind.WINDOW: found.windows, Kind.BARE: found.leaks}
            lists.get(kind, found.doubtful).append(opening.mark)
    if off_ground:
        found.warnings.append(
            f"Shut as wall: {counted(len(off_ground), 'outer door')} on a floor that is not at "
            f"elevation 0, as to a balcony: {_places(off_ground)}. Give --door-at X,Y for each "
            "that is a way out."
        )
    return exits


def _doorway(opening: Opening) -> Any:
    """It reaches a little into both rooms, so that they are joined despite rounding."""
    half = opening.depth / 2 + 0.005
    return opening.box(0, opening.width, -half, half)


def _keep_reachable(
    found: ImportedDrawing, floor: Any, exits: list[Any], rooms: list[Room]
) -> None:
    ways_out = [*exits, *(grown(stair, 0.01) for stair in found.stairs)]
    shut = union(cut_off(floor, ways_out))
    shapely.prepare(shut)
    for name, area in rooms:
        core = area.buffer(-BODY)
        lost = core & shut if shut.intersects(core) else shapely.Polygon()
        if lost.area < POCKET:
            found.rooms.append(Room(name, area))
        elif core.area - lost.area < POCKET:
            found.sealed.append(Room(name, area))
        else:
            part = grown(lost, BODY + 0.01) & area
            found.rooms.append(Room(name, rounded(area - part)))
            found.sealed.append(Room(f"part of {name}", part))
    outlets = union(ways_out)
    found.floor = union(part for part in polygons(floor) if part.intersects(outlets))
    found.doors = [
        door for door in found.doors if (door.area & found.floor).area > door.area.area / 2
    ]
    for number, area in enumerate(in_reading_order(exits), 1):
        found.exits[f"exit_{number}"] = rounded(area)


def _places(marks: list[Mark]) -> str:
    return listed([f"{mark.width:.3g} m at {place(mark.area)}" for mark in marks], 20)


def _warn(found: ImportedDrawing, enclosure: Enclosure) -> None:
    if found.leaks:
        found.warnings.append(
            f"Shut as wall: {counted(len(found.leaks), 'leak')} to the outside, with no door or "
            f"window drawn: {_places(found.leaks)}. Give --door-at X,Y for each that is a way out."
        )
    if found.doubtful:
        found.warnings.append(
            f"Shut as wall: {counted(len(found.doubtful), 'opening')} that may be a door or a "
            f"window: {_places(found.doubtful)}. Give --door-at X,Y for each that is a door."
        )
    stray = [
        opening.mark
        for opening, sides in enclosure.sides.items()
        if sides == (OUTSIDE, OUTSIDE) and opening.kind is not Kind.BARE
    ]
    if stray:
        found.warnings.append(
            f"Left out: {counted(len(stray), 'opening')} with the outside on both sides: "
            f"{_places(stray)}. If a room is there, it leaks; draw its missing wall."
        )
