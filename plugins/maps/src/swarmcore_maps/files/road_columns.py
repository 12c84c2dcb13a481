"""What the attributes of lines say about their directions, speeds and levels."""

import math
import numbers
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_maps.files.features import counted
from swarmcore_maps.files.systems import Origin
from swarmcore_maps.layers import Columns, Floats, Ids

DEFAULT_SPEED = 50 / 3.6
#: In metres a second.
UNITS = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}
_SPELLINGS = {"kph": "km/h", "kmh": "km/h", "kmph": "km/h", "mps": "m/s"}
_BUILT_IN = ("id", "length", "speed", "closed", "load", "start", "end", "time", "twin")
_NO = ("", "no", "n", "false", "0", "none", "null", "nan")
WAYS = {
    **dict.fromkeys(("yes", "y", "true", "1", "f", "ft", "forward"), 1),
    **dict.fromkeys(("-1", "t", "tf", "reverse", "backward"), -1),
    **dict.fromkeys((*_NO, "b", "both", "reversible", "alternating"), 0),
}
_SPEED = re.compile(r"(\d+(?:[.,]\d+)?) *([a-z/]*)")


def renamed(columns: Columns) -> dict[str, NDArray[Any]]:
    """With "_given" after each name that edges have built in."""
    result = {}
    for name, values in columns.items():
        key = name
        while key in _BUILT_IN or (key != name and key in columns):
            key += "_given"
        result[key] = values
    return result


def column_like(columns: Columns, name: str) -> str | None:
    """The column of this name, in any case and with any underscores."""
    alike = (key for key in columns if key.lower().replace("_", "") == name.replace("_", ""))
    return name if name in columns else next(alike, None)


def _named(columns: Columns, name: Any, origin: Origin) -> str:
    if not isinstance(name, str) or name not in columns:
        raise sc.InputError(f"{origin.name}: {sc.unknown('column', str(name), columns)}")
    return name


def _by_value(values: NDArray[Any], meaning: Callable[[list[str]], float]) -> Floats:
    """The meaning of the words of each value. A list has several, also if it is written as text."""
    texts = [str(each) for each in values.tolist()]
    meanings = {}
    for text in dict.fromkeys(texts):
        words = re.split(r"[;|]|,(?!\d)" if text[:1] != "[" else r"[;|,]", text.lower())
        meanings[text] = meaning([word.strip("[]'\" \t").removesuffix(".0") for word in words])
    return np.array([meanings[text] for text in texts], np.float64)


def ways_of(columns: Columns, count: int, oneway: Any, origin: Origin) -> tuple[Ids, list[str]]:
    """By line, 1 if it may only be followed as drawn, -1 if only against that, and else 0."""
    if isinstance(oneway, bool):
        return np.full(count, int(oneway)), []
    name = column_like(columns, "oneway") if oneway is None else _named(columns, oneway, origin)
    seen: set[str] = set()

    def way(words: list[str]) -> float:
        seen.update(words)
        if strange := [word for word in words if word not in WAYS]:
            raise sc.InputError(
                f"column {name!r} of {origin.name} has {strange[0]!r:.80}, which is no direction; "
                "write yes, no or -1 (or F, B or T) there, or ignore the column with "
                + origin.option("oneway", "False")
            )
        ways = {WAYS[word] for word in words}
        return math.nan if words in ([""], ["none"], ["nan"]) else ways.pop() * (not ways)

    ways = np.full(count, math.nan) if name is None else _by_value(columns[name], way)
    if junction := column_like(columns, "junction"):
        is_round = _by_value(
            columns[junction], lambda words: set(words) <= {"roundabout", "circular"}
        )
        ways = np.where(np.isnan(ways), is_round, ways)
    notes = []
    if seen & {"f", "t"} and "b" not in seen:
        notes.append(
            f"in column {name!r}, F is taken as one-way as drawn and T as one-way against that; "
            "if they mean false and true, write no and yes"
        )
    return np.nan_to_num(ways).astype(np.int64), notes


def _is_set(words: list[str]) -> float:
    return any(word not in (*_NO, "f", "building_passage") for word in words)


def bridges_of(columns: Columns, count: int) -> NDArray[np.bool_]:
    name = column_like(columns, "bridge")
    return np.zeros(count, bool) if name is None else _by_value(columns[name], _is_set) > 0


def levels_of(columns: Columns, count: int) -> Ids:
    """By line, a number from 0 that is equal for lines on one level."""

    def height(words: list[str]) -> float:
        """Text is no height: a column called layer may hold the name of a drawing's layer."""
        return float(words[0]) if re.fullmatch(r"[-+]?\d+(\.\d+)?", words[0]) else 0

    meanings = {"bridge": _is_set, "tunnel": _is_set, "layer": height, "level": height}
    levels = np.zeros(count, np.int64)
    for word, meaning in meanings.items():
        if name := column_like(columns, word):
            codes = np.unique(_by_value(columns[name], meaning), return_inverse=True)[1]
            levels = np.unique(levels * count + codes, return_inverse=True)[1]
    return levels


def speeds_of(
    columns: Columns, count: int, speed: Any, unit: str | None, origin: Origin
) -> tuple[Floats, list[str]]:
    """By line, in metres a second."""
    if unit is not None and (unit := _SPELLINGS.get(str(unit), str(unit))) not in UNITS:
        raise sc.InputError(f"speed_unit is {unit!r:.80}; give one of {', '.join(UNITS)}")
    if not isinstance(speed, str | None):
        if isinstance(speed, bool) or not (
            isinstance(speed, numbers.Real) and 0 < float(speed) < math.inf
        ):
            raise sc.InputError(
                f"speed is {speed!r:.80}; give metres a second above 0, or the name of a column"
            )
        return np.full(count, float(speed) * UNITS[unit or "m/s"]), []
    if speed is None:
        names = [name for each in ("speed_kph", "maxspeed") if (name := column_like(columns, each))]
        if unit is not None and not names:
            raise sc.InputError(f"speed_unit is {unit!r}, but of no speed; give speed too")
    else:
        names = [_named(columns, speed, origin)]
    speeds = np.full(count, math.nan)
    for name in names:
        speeds = np.where(np.isnan(speeds), _speeds_in(columns[name], name, unit, origin), speeds)
    notes = []
    if names and (gaps := int(np.isnan(speeds).sum())):
        if gaps == count and speed is not None:
            raise sc.InputError(f"column {speed!r} of {origin.name} has no speeds; name another")
        notes.append(f"50 km/h is taken for {counted(gaps, 'line')} with no speed in {names[-1]!r}")
    elif not names and (name := column_like(columns, "speed")):
        notes.append(
            f"50 km/h is taken, since column {name!r} has no unit; to use it, give "
            f'speed="{name}" and speed_unit'
        )
    return np.nan_to_num(speeds, nan=DEFAULT_SPEED), notes


def saved_speeds(values: NDArray[Any]) -> tuple[Floats, list[str]]:
    """Those that `write_geoparquet` wrote are in metres a second, and may be 0."""
    is_gap = ~(values >= 0)
    note = f"50 km/h is taken for {counted(int(is_gap.sum()), 'line')} with no speed in 'speed'"
    return np.where(is_gap, DEFAULT_SPEED, values), [note] if is_gap.any() else []


def _speeds_in(values: NDArray[Any], name: str, unit: str | None, origin: Origin) -> Floats:
    """NaN where there is none above 0. Of a list, the mean."""
    ending = re.split(r"[_ ]", name.lower())[-1]
    if unit is None and _SPELLINGS.get(ending, ending) in UNITS:
        unit = _SPELLINGS.get(ending, ending)
    elif unit is None and name.lower() == "maxspeed":  # OpenStreetMap's
        unit = "km/h"

    def factor(written: str) -> float:
        if (own := _SPELLINGS.get(written, written) or unit) is None:
            raise sc.InputError(
                f"column {name!r} of {origin.name} does not say its unit; give one of "
                f"{', '.join(UNITS)}, as in " + origin.option("speed_unit", '"km/h"')
            )
        return UNITS.get(own, math.nan)

    def mean(words: list[str]) -> float:
        matches = [match for word in words if (match := _SPEED.fullmatch(word))]
        last_unit = matches[-1][2] if matches else ""  # as in "30;40 mph"
        found = [
            float(each[1].replace(",", ".")) * factor(each[2] or last_unit) for each in matches
        ]
        found = [each for each in found if 0 < each < math.inf] + [5 / 3.6] * words.count("walk")
        return sum(found) / len(found) if found else math.nan

    if values.dtype.kind in "if":
        return np.where((values > 0) & np.isfinite(values), values * factor(""), math.nan)
    return _by_value(values, mean)
