"""OpenStreetMap's lines as GDAL gives them: of every kind, with most tags in one column."""

import ast
import contextlib
import dataclasses
import json
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from swarmcore_maps.files.features import Features, column_of, counted, objects
from swarmcore_maps.files.road_columns import WAYS, column_like

#: Those that become columns. A country has thousands of others, most of them on a few lines.
TAGS = (
    *("highway", "oneway", "junction", "maxspeed", "bridge", "tunnel", "layer", "level"),
    *("name", "ref", "lanes", "width", "surface", "lit", "service", "access", "foot", "bicycle"),
)
_HOLDERS = ("other_tags", "all_tags", "tags")
_OTHER_KINDS = ("waterway", "railway", "aerialway", "barrier", "man_made")
_NO_ROAD = ("", "none", "nan", "no", "proposed", "planned", "construction", "abandoned", "razed")
_PAIR = re.compile(r'(?:^|,)\s*"((?:[^"\\]|\\.)*)"\s*=>\s*"((?:[^"\\]|\\.)*)"', re.DOTALL)
_WIDEST_TEXT = 254  # bytes, in a shapefile


def roads_among(features: Features, named: Collection[Any]) -> Features:
    """With tags as columns, also those `named`, and without rivers and such, if it has any."""
    columns, notes = dict(features.columns), list(features.notes)
    holder = next((name for each in _HOLDERS if (name := column_like(columns, each))), None)
    texts = [] if holder is None else columns[holder].tolist()
    wanted = [*TAGS, *(each for each in named if isinstance(each, str))]
    found: dict[str, Any] = {tag: None for tag in wanted if not column_like(columns, tag)}
    is_osm = holder is not None and holder != "tags"
    for row, text in enumerate(texts):
        for tag, value in _tags_in(text).items():
            is_osm = True
            if tag in found:
                if found[tag] is None:
                    found[tag] = np.full(len(texts), None)
                found[tag][row] = str(value)
    columns |= {tag: values for tag, values in found.items() if values is not None}
    rows = np.arange(len(features.shapes))
    if "highway" in columns and (is_osm or any(each in columns for each in _OTHER_KINDS)):
        is_road = np.array([str(each).lower() not in _NO_ROAD for each in columns["highway"]])
        if is_road.any() and not is_road.all():  # if none is a road, they were chosen so
            rows = rows[is_road]
            columns = {name: column_of(values[rows]) for name, values in columns.items()}
            notes.append(
                f"left out {counted(int((~is_road).sum()), 'line')} that column 'highway' does not "
                "give as a road, such as rivers, railways and planned roads"
            )
    if is_osm and "oneway" in found:
        notes += _settle_directions(columns, len(rows))
    if cut := sum(_is_cut_short(texts[row]) for row in rows if texts):
        notes.append(
            f"the tags of {counted(cut, 'line')} are cut short, as a shapefile does; to have them "
            "all, save the map as a GeoPackage"
        )
    shapes = features.shapes[rows]
    return dataclasses.replace(features, shapes=shapes, columns=columns, notes=tuple(notes))


def _tags_in(value: Any) -> dict[str, Any]:
    """From an hstore, JSON, or a dict, which GeoPandas saves as Python would write it."""
    if isinstance(value, str) and value.startswith("{"):
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            value = ast.literal_eval(value) if value.startswith("{'") else json.loads(value)
    if isinstance(value, dict):
        return {tag: each for tag, each in value.items() if each is not None}
    pairs = _PAIR.findall(value) if isinstance(value, str) else []
    return {tag: re.sub(r"\\(.)", r"\1", each) if "\\" in each else each for tag, each in pairs}


def _is_cut_short(text: Any) -> bool:
    is_full = isinstance(text, str) and _WIDEST_TEXT - 3 <= len(text.encode()) <= _WIDEST_TEXT
    return is_full and not text.endswith(('"', "}"))


def _settle_directions(columns: dict[str, Any], count: int) -> list[str]:
    """A motorway is one-way unless it says otherwise. Anybody may write anything in a tag."""
    none = np.full(count, None)
    given, kinds = columns.get("oneway", none), columns.get("highway", none)
    strange = [each for each in given if each is not None and each.lower() not in WAYS]
    ways = objects(
        each if each is not None and each.lower() in WAYS else "yes" if kind == "motorway" else None
        for each, kind in zip(given, kinds, strict=True)
    )
    if any(ways):
        columns["oneway"] = ways
    else:
        columns.pop("oneway", None)
    if not strange:
        return []
    return [f"ignored the tag oneway of {counted(len(strange), 'line')}, as {strange[0]!r:.80}"]
