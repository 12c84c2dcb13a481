"""What the numbers of a raster mean: which of them stand for no data, and the unit of heights."""

import dataclasses
import numbers
import re
from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.raster_files import Pixels
from swarmcore_maps.files.systems import LOCAL, Origin, whole_system_of

#: What programs commonly write for a gap. So is any number beyond `_HUGE`.
_MARKS = (
    *(-999, -9999, -99999, -999999, -9999999, -32767, -32768, -(2**31) + 1, -(2**31)),
    *(9999, 99999, 999999, 32767, 65535, 2**31 - 1, 2**32 - 1),
)
_HUGE = 9.9e19
_NEAR = 0.1  # as a share of a mark
_FOOT, _US_FOOT = 0.3048, 1200 / 3937


def without_gaps(pixels: Pixels, nodata: Any, origin: Origin) -> Pixels:
    """With NaN for `nodata`. If that is no value of the raster, one that looks so is refused."""
    if nodata is False:
        return pixels
    marks = [] if nodata is None else nodata if isinstance(nodata, list | tuple) else [nodata]
    if not all(isinstance(each, numbers.Real) and not isinstance(each, bool) for each in marks):
        raise sc.InputError(f"nodata is {nodata!r:.80}; give a number, a list of them, or false")
    is_gap = np.zeros(pixels.values.shape, bool)
    for mark in map(float, marks):
        if abs(mark) > _HUGE:  # which nobody writes with all of its digits
            is_gap |= pixels.values * np.sign(mark * pixels.scale) > _HUGE * abs(pixels.scale)
        else:
            for stored in mark, float(np.float32(mark)):
                is_gap |= pixels.values == stored * pixels.scale + pixels.offset
    if is_gap.any():
        return dataclasses.replace(pixels, values=np.where(is_gap, np.nan, pixels.values))
    if found := _marks_in(pixels):
        text = ",".join(f"{each:.3g}" if abs(each) > _HUGE else f"{each:.0f}" for each in found)
        raise sc.InputError(
            f"{origin.name} holds {text}, which commonly stands for no data, but is not declared "
            f"so; give {origin.option('nodata', f'[{text}]' if found[1:] else text)}, or "
            "nodata=False if it is a true value"
        )
    return pixels


def _marks_in(pixels: Pixels) -> list[float]:
    """The usual marks among the lowest and highest values, if they outnumber those near them."""
    values, found = pixels.values, []
    for sign, extreme, is_within in (-1, np.fmin, np.greater), (1, np.fmax, np.less):
        value = float(extreme.reduce(values, axis=None))
        while pixels.scale and sign * (value - pixels.offset) > 0:
            stored = (value - pixels.offset) / pixels.scale
            if abs(stored) > _HUGE:
                rest = is_within(values, sign * _HUGE * abs(pixels.scale))
            elif any(abs(stored - each) < 1e-6 for each in _MARKS):
                rest = is_within(values, value)
                near = rest & ~is_within(values, value - _NEAR * (value - pixels.offset))
                if np.count_nonzero(near) >= np.count_nonzero(values == value):
                    break
            else:
                break
            found.append(stored)
            value = float(extreme.reduce(values, axis=None, where=rest, initial=np.nan))
    return found


def in_metres(pixels: Pixels, crs: Any) -> Pixels:
    """The unit is from the user's `crs`, or else from the band, or else from the file's system."""
    given = None if crs is None else _axes(crs)
    try:
        own = _axes(pixels.crs)
    except sc.InputError:  # reported when it is projected, unless `crs` overrules it
        own = []
    unit = _unit_of_heights(given or []) or _unit_of_band(pixels.unit) or _unit_of_heights(own)
    if unit is not None and unit[1] != 1:
        values = pixels.values * unit[1]
        note = f"its values are converted from {unit[0]} to metres"
    elif unit is None and any("foot" in axis.unit_name.lower() for axis in given or own):
        values = pixels.values
        note = (
            "its system is in feet, but its values have no unit and stay as they are; for heights "
            'in feet, give a crs that says so, such as "EPSG:2263+6360"'
        )
    else:
        return pixels
    return dataclasses.replace(pixels, values=values, notes=(*pixels.notes, note))


def _axes(crs: Any) -> list[Any]:
    is_local = crs is None or (isinstance(crs, str) and crs.lower() == LOCAL)
    return [] if is_local else whole_system_of(crs).axis_info


def _unit_of_heights(axes: list[Any]) -> tuple[str, float] | None:
    upright = (axis for axis in axes if axis.direction in ("up", "down"))
    return next(((axis.unit_name, axis.unit_conversion_factor) for axis in upright), None)


def _unit_of_band(unit: str) -> tuple[str, float] | None:
    """Other lengths, such as millimetres of rain, are seldom heights, and stay as they are."""
    word = re.sub(r"[^a-z0-9/^]", "", unit.lower())
    if re.fullmatch(r"m|met(er|re)s?", word):
        return unit, 1
    if re.fullmatch(
        r"(us|survey|intl?|international)*(ft|foot|feet)(us|intl?|international)?", word
    ):
        return unit, _US_FOOT if "us" in word or "survey" in word else _FOOT
    return None
