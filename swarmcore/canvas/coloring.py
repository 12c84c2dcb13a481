"""From what a modeller gives as a colour to a palette, an index and a legend."""

import functools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarmcore.canvas.layers import ROLES, Colors, Legend
from swarmcore.canvas.palettes import COLORMAPS, NAMES, PALETTE
from swarmcore.kernel.arguments import array_of
from swarmcore.kernel.errors import InputError, unknown

Color = str | ArrayLike
Categories = Mapping[str, str] | Sequence[str]
SHADES = 255  # in a colour map; one more place in the palette is for NaN
HEX = re.compile(r"#(?:[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")


class Scale(TypedDict, total=False):
    """How an array becomes colours."""

    range: tuple[float, float] | None  # the numbers at the ends of the map; by default, the data's
    colormap: str | Sequence[str] | None  # a name, or colours to blend
    categories: Categories | None  # the names of 0, 1, 2... or of the strings, perhaps with colours
    label: str | None  # the legend's title


def is_color(value: object) -> bool:
    return isinstance(value, str) and (
        value in ROLES or value in NAMES or HEX.fullmatch(value.lower()) is not None
    )


def read_color(value: object) -> str:
    if not (isinstance(value, str) and is_color(value)):
        raise InputError(
            f"{value!r:.80} is not a colour; give '#rrggbb', '#rrggbbaa', a role "
            f"({', '.join(ROLES)}) or a name ({', '.join(NAMES)})"
        )
    color = NAMES.get(value, value.lower())
    if color[0] == "#" and len(color) < 7:
        return "#" + "".join(2 * digit for digit in color[1:])
    return color


def read_colors(
    color: Color, shape: tuple[int, ...], scale: Scale, missing: str = "faint"
) -> tuple[Colors, Legend | None]:
    """`missing` is the colour of NaN."""
    for key in scale.keys() - Scale.__annotations__.keys():
        raise InputError(unknown("option", key, list(Scale.__annotations__)))
    if isinstance(color, str):
        return Colors((read_color(color),)), None
    values = array_of(color)
    if values.shape != shape or values.dtype.kind not in "biufUO":
        raise InputError(
            f"the colours are {color!r:.60}, of shape {values.shape}; give one colour as text, or "
            f"numbers or names of shape {shape}"
        )
    label, categories = str(scale.get("label") or ""), scale.get("categories")
    if not values.size:
        values = values.astype(np.uint8)
    if values.dtype.kind in "UO":
        return _by_name(values, categories, label)
    if categories is None and values.dtype == bool and scale.get("colormap") is None:
        categories = {"no": "faint", "yes": "accent"}
    if categories is not None:
        return _by_number(values, read_categories(categories), label)
    return _by_amount(values, scale, label, missing)


def read_categories(categories: Categories) -> dict[str, str]:
    if not isinstance(categories, Mapping | list | tuple) or not 0 < len(categories) <= 256:
        raise InputError(
            f"the categories are {categories!r:.80}; give 1 to 256 names, as a list or as a dict "
            "with their colours"
        )
    if isinstance(categories, Mapping):
        return {str(name): read_color(color) for name, color in categories.items()}
    return {str(name): PALETTE[k % len(PALETTE)] for k, name in enumerate(categories)}


def _by_number(values: NDArray[Any], named: dict[str, str], label: str) -> tuple[Colors, Legend]:
    if values.size:
        low, high = values.min(), values.max()
        if not 0 <= low <= high < len(named) or (values.dtype.kind == "f" and (values % 1).any()):
            raise InputError(
                f"the values run from {low} to {high}, but there are {len(named)} categories; "
                f"give whole numbers from 0 to {len(named) - 1}"
            )
    palette = tuple(named.values())
    return Colors(palette, values.astype(np.uint8, "C")), Legend(label, palette, names=tuple(named))


def _by_name(
    values: NDArray[Any], categories: Categories | None, label: str
) -> tuple[Colors, Legend | None]:
    found, index = np.unique(values.astype(str), return_inverse=True)
    names, index = found.tolist(), index.reshape(values.shape)
    if categories is None and all(map(is_color, names)):
        return _literal([read_color(name) for name in names], index), None
    named = read_categories(names if categories is None else categories)
    places = {name: k for k, name in enumerate(named)}
    for name in names:
        if name not in places:
            raise InputError(unknown("category", name, list(named)))
    return _by_number(np.array([places[name] for name in names])[index], named, label)


def _literal(colors: list[str], index: NDArray[Any]) -> Colors:
    """Colours that do not fit in a palette are rounded until they do."""
    palette, levels = dict.fromkeys(colors), 32
    rounded = colors
    while len(palette) > 256:
        step = 255 / (levels - 1)
        rounded = [c if c in ROLES else _hex(np.round(_rgba(c) / step) * step) for c in colors]
        palette, levels = dict.fromkeys(rounded), levels * 3 // 4
    places = {color: k for k, color in enumerate(palette)}
    return Colors(tuple(palette), np.array([places[c] for c in rounded], np.uint8)[index])


def _by_amount(
    values: NDArray[Any], scale: Scale, label: str, missing: str
) -> tuple[Colors, Legend | None]:
    given = scale.get("range")
    low, high = _extremes(values) if given is None else read_range(given)
    shades = colormap(scale.get("colormap") or "tide")
    with np.errstate(over="ignore", invalid="ignore"):
        coarse = values.dtype == np.float32 and 1e-30 < high - low < 1e30
        place = np.subtract(values, low, dtype=np.float32 if coarse else np.float64)
        place *= SHADES / (high - low)
    np.clip(place, 0, SHADES - 1, out=place)
    np.fmin(place, SHADES, out=place)  # changes only NaN
    legend = Legend(label, shades, low, high) if label else None
    return Colors((*shades, missing), place.astype(np.uint8, "C")), legend


def _extremes(values: NDArray[Any]) -> tuple[float, float]:
    if not values.size:
        return 0.0, 1.0
    low, high = float(values.min()), float(values.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        return _extremes(values[np.isfinite(values)])
    return low, high if high > low else low + max(1.0, abs(low))


def read_range(given: Any) -> tuple[float, float]:
    try:
        low, high = map(float, given)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"range is {given!r:.80}; give two finite numbers, the lower first")
    return low, high


def colormap(given: str | Sequence[str]) -> tuple[str, ...]:
    if isinstance(given, str):
        if given not in COLORMAPS:
            raise InputError(unknown("colormap", given, list(COLORMAPS)))
        return _blend(COLORMAPS[given])
    stops = tuple(map(read_color, given)) if isinstance(given, list | tuple) else ()
    if len(stops) < 2 or any(stop in ROLES for stop in stops):
        raise InputError(
            f"colormap is {given!r:.80}; give a name, or two or more colours that are not roles"
        )
    return _blend(stops)


@functools.lru_cache(64)
def _blend(stops: tuple[str, ...]) -> tuple[str, ...]:
    at, known = np.linspace(0, 1, SHADES), np.linspace(0, 1, len(stops))
    channels = [np.interp(at, known, channel) for channel in np.array([*map(_rgba, stops)]).T]
    return tuple(map(_hex, np.transpose(channels)))


def _rgba(color: str) -> NDArray[np.uint8]:
    return np.frombuffer(bytes.fromhex(f"{color[1:]}ff"[:8]), np.uint8)


def _hex(rgba: NDArray[Any]) -> str:
    digits = np.round(rgba).astype(np.uint8).tobytes().hex()
    return "#" + digits.removesuffix("ff")
