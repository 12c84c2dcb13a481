"""A scenario's parameters in words, for the report's list of inputs.

It goes by the values alone, so every key that a scenario can have is listed.
"""

import hashlib
import json
import re
from typing import Any

import swarmcore as sc
from swarmcore_crowd.scenario.params import CrowdParams

AREA_KEYS = "plan", "area"
MOST_LISTED = 8  # items of a list of points or numbers
ALWAYS_LISTED = "dt", "patience", "standard"
WKT = re.compile(r"POLYGON|GEOMETRYCOLLECTION", re.I)


def fingerprint(params: CrowdParams) -> str:
    """It covers the content of the files that they name."""
    return hashlib.sha256(json.dumps(params.model_dump(mode="json")).encode()).hexdigest()[:16]


def input_tables(params: CrowdParams) -> dict[str, list[tuple[str, str]]]:
    """By title, rows of a name and its values. Keys that have their defaults are left out."""
    given = params.model_dump(mode="json", exclude_defaults=True)
    general = {key: getattr(params, key) for key in ALWAYS_LISTED}
    tables = {}
    for key, value in given.items():
        if isinstance(value, list) and isinstance(value[0], dict):
            value = {f"{key}.{number}": each for number, each in enumerate(value)}
        if isinstance(value, dict):
            rows = [(name, worded(each, is_outer=True)) for name, each in value.items()]
            tables[key.capitalize()] = rows
        elif value is not None:
            general[key] = value
    return {"General": [(key, worded(value, key)) for key, value in general.items()], **tables}


def worded(value: Any, key: str = "", is_outer: bool = False) -> str:
    if isinstance(value, str) and key in AREA_KEYS and WKT.search(value):
        area = sc.read_plan(value)
        left, bottom, right, top = (f"{round(each, 2) + 0:.10g}" for each in area.bounds)
        return f"{round(area.area, 1):,.10g} m² within x {left} to {right}, y {bottom} to {top}"
    if isinstance(value, dict):
        items = [f"{name} = {worded(each, name)}" for name, each in value.items()]
        return "; ".join(items) if is_outer else f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple):
        is_long = len(value) > MOST_LISTED and isinstance(value[0], list | tuple)
        items = [worded(each) for each in (value[:3] if is_long else value)]
        return f"[{', '.join(items)}{f', … {len(value):,} in all' * is_long}]"
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value)
