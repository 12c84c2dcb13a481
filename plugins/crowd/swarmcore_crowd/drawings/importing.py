"""From a DXF file to a scenario and a picture."""

import io
import math
import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, PngImagePlugin

import swarmcore as sc
from swarmcore_crowd.drawings.architect.reading import read_architect_layers
from swarmcore_crowd.drawings.document import Document
from swarmcore_crowd.drawings.jupedsim_layers import JupedsimLayers
from swarmcore_crowd.drawings.layers import Roles, choose_layers
from swarmcore_crowd.drawings.picture import draw
from swarmcore_crowd.drawings.result import ImportedDrawing
from swarmcore_crowd.drawings.scenario_text import floor_text, scenario_text, wkt
from swarmcore_crowd.drawings.storeys import Storeys, check_floor
from swarmcore_crowd.drawings.strokes import StrokeReader
from swarmcore_crowd.drawings.text import counted, listed, place, plain, quoted
from swarmcore_crowd.drawings.units import UNITS, choose_unit, unit_named

GAP = 0.4  # m; the width of a person
WIDEST_GAP = 5.0
AREA_PER_PERSON = 10.0  # m²
FAILED = "swarmcore crowd import failed"  # the comment in a picture that a retry may replace

File = str | os.PathLike[str]
Layers = str | Sequence[str]


def import_drawing(
    drawing: File,
    out: File | None = None,
    *,
    walls: Layers = (),
    doors: Layers = (),
    windows: Layers = (),
    obstacles: Layers = (),
    exits: Layers = (),
    stairs: Layers = (),
    floor: str | None = None,
    elevation: float = 0,
    unit: str | None = None,
    gap: float = GAP,
    door_at: Sequence[tuple[float, float]] = (),
    area_per_person: float = AREA_PER_PERSON,
    picture: File | None = None,
    overwrite: bool = False,
) -> ImportedDrawing:
    """Read a floor from a DXF file, and write it as the crowd scenario `out`, if that is given.

    Without `walls`, the layers must be named as JuPedSim's. Names of layers may have wildcards.
    `gap` and `door_at` are in metres, whatever the drawing's `unit`. The picture goes beside the
    scenario unless `picture` names another PNG file. With `floor`, it is added to `out` as a storey
    of that name, and `overwrite` replaces only that storey.
    """
    path = Path(drawing)
    scenario = None if out is None else Path(out)
    check_floor(floor, elevation)
    _check_target(scenario, ".toml", overwrite or floor is not None)
    storeys = None if floor is None else Storeys(scenario, floor, overwrite)
    ending = ".png" if floor is None else f"-{floor}.png"
    beside = scenario and scenario.with_name(scenario.stem + ending)
    image = beside if picture is None else Path(picture)
    _check_target(image, ".png", overwrite or _is_of_failed_import(image))
    _check_numbers(gap, area_per_person, door_at)
    unit = None if unit is None else unit_named(unit)
    given = {
        "walls": walls,
        "doors": doors,
        "windows": windows,
        "obstacles": obstacles,
        "exits": exits,
        "stairs": stairs,
    }
    patterns = {role: [own] if isinstance(own, str) else own for role, own in given.items()}
    try:
        with np.errstate(all="ignore"):  # GEOS divides by zero at flat corners, and copes
            found = _read(path, patterns, unit, gap, door_at, area_per_person, elevation)
    except sc.InputError as error:
        raise sc.InputError(f"{plain(path)}: {error}") from None
    except shapely.errors.GEOSException as error:
        raise sc.InputError(
            f"{plain(path)}: its lines cannot be joined ({error}); remove those that lie on top "
            "of each other there, or try another --gap"
        ) from None
    if found.floor.is_empty or (found.stairs and not found.exits and floor is None):
        advice = "".join(f"\n{warning}" for warning in found.warnings)
        if image is not None:
            _write(image, _png(found, path.name, FAILED))
            advice += f"\n{plain(image)} shows what was understood."
        raise sc.InputError(
            f"{plain(path)}: no door leads outside, so the floor has no way out. Check --doors, "
            "name an opening with --door-at X,Y, or give a layer of areas to --exits. For a "
            "storey that is left by stairs, give --floor, --elevation and --stairs." + advice
        )
    if found.sealed:
        rooms = [f"{quoted(name)} ({a.area:.3g} m² at {place(a)})" for name, a in found.sealed]
        found.warnings.append(
            f"Sealed, with no way to an exit, and so left empty: {listed(rooms, 20)}. Draw a door."
        )
    if patterns["stairs"] and not found.stairs:
        found.warnings.append("No stair is on the layers of --stairs. Draw its outline or treads.")
    if floor is not None and storeys is not None:
        found.storey = floor
        storeys.rename(found)
        text = storeys.with_floor(floor_text(found, path.name, floor, elevation))
    elif scenario is not None:
        found.warnings += _try_scenario(found)
        text = scenario_text(found, path.name)
    if image is not None:
        _write(image, _png(found, path.name))
    if scenario is not None:
        _write(scenario, text.encode())
    found.scenario, found.picture = scenario, image
    return found


def plan_of(path: Path) -> str:
    """The walkable area on JuPedSim's layers, as WKT."""
    try:
        document = Document(path)
        roles = choose_layers(document, {}, str(path))
        strokes = StrokeReader(
            document, roles["walkable"] | roles["obstacles"] | roles["exits"]
        ).strokes
        unit, _ = choose_unit(strokes, roles, None, document.unit_code)
        return wkt(JupedsimLayers(strokes, roles, UNITS[unit], GAP).found.floor)
    except sc.InputError as error:
        note = "\nThose are options of `swarmcore crowd import`." * ("--unit" in str(error))
        raise sc.InputError(f"{plain(path)}: {error}{note}") from None


def _read(
    path: Path,
    patterns: Mapping[str, Sequence[str]],
    unit: str | None,
    gap: float,
    door_at: Sequence[tuple[float, float]],
    area_per_person: float,
    elevation: float,
) -> ImportedDrawing:
    document = Document(path)
    roles = choose_layers(document, patterns, str(path))
    if door_at and not roles["walls"]:
        raise sc.InputError("--door-at names an opening in a wall, so it needs --walls")
    reader = StrokeReader(document, set().union(*roles.values()))
    unit, source = choose_unit(reader.strokes, roles, unit, document.unit_code)
    if roles["walls"]:
        found = read_architect_layers(
            reader.strokes,
            reader.texts,
            roles,
            UNITS[unit],
            gap,
            door_at,
            area_per_person,
            not elevation,
        )
    else:
        layers = JupedsimLayers(reader.strokes, roles, UNITS[unit], gap)
        found = layers.read_all(reader.texts, area_per_person)
        found.warnings += _unread_layers(document, roles)
    found.unit, found.unit_source = unit, source
    found.warnings += reader.warnings()
    return found


def _unread_layers(document: Document, roles: Roles) -> list[str]:
    read = set().union(*roles.values())
    outlines = ("LWPOLYLINE", "POLYLINE", "CIRCLE", "HATCH")
    others = {layer for layer, kind in document.counts if kind in outlines} - read
    names = [
        f"{quoted(document.names[layer])} ({counted(document.layers[layer], 'entity')}"
        f"{', hidden' * (layer in document.hidden)})"
        for layer in sorted(others)
    ]
    advice = "Give those with obstacles to --obstacles."
    return [f"Layers with outlines that are not read: {listed(names)}. {advice}"] if names else []


def _try_scenario(found: ImportedDrawing) -> list[str]:
    """The world checks more than the import does, such as whether the people fit."""
    if found.groups:
        params = tomllib.loads(scenario_text(found, ""))["params"]
        try:
            sc.Simulation("crowd", seed=0, params=params).close()
        except sc.InputError as error:
            return [f"The scenario will not run until this is mended: {plain(error)}"]
    return []


def _check_numbers(gap: float, area: float, door_at: Sequence[tuple[float, float]]) -> None:
    if not 0 <= gap <= WIDEST_GAP:
        raise sc.InputError(f"the gap is {gap:g}; give 0 to {WIDEST_GAP:g}, in metres")
    if not 0.2 <= area < math.inf:
        raise sc.InputError(f"the area for each person is {area:g}; give at least 0.2, in m²")
    for point in door_at:
        if not (isinstance(point, Sequence) and len(point) == 2 and all(map(math.isfinite, point))):
            raise sc.InputError(f"a door is at {point!r:.80}; give each as (x, y), in metres")


def _check_target(path: Path | None, suffix: str, overwrite: bool) -> None:
    if path is None:
        return
    if path.suffix.lower() != suffix:
        raise sc.InputError(f"cannot write {plain(path)}; give a name that ends in {suffix}")
    if os.path.isdir(path):
        raise sc.InputError(f"{plain(path)} is a folder; give the name of a file")
    if os.path.lexists(path) and not overwrite:
        raise sc.InputError(f"{plain(path)} exists; give another name, or --overwrite")


def _is_of_failed_import(picture: Path | None) -> bool:
    if picture is None or not picture.is_file():
        return False
    try:
        with Image.open(picture, formats=["PNG"]) as image:
            return image.info.get("Comment") == FAILED
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _png(found: ImportedDrawing, title: str, comment: str = "") -> bytes:
    info = PngImagePlugin.PngInfo()
    if comment:
        info.add_text("Comment", comment)
    draw(found, title).save(data := io.BytesIO(), "png", pnginfo=info)
    return data.getvalue()


def _write(path: Path, data: bytes) -> None:
    """An older file stays whole if this fails."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise sc.InputError(
            f"cannot write {plain(path)}: {error.strerror}; give another place"
        ) from None
