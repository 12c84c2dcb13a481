"""The names and colours of a column's categories. Neither depends on which of them are present."""

import colorsys
import enum
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import PALETTE
from swarmcore.canvas.coloring import SHADES, colormap, read_color
from swarmcore.canvas.palettes import NAMES
from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.agents.codings import Categories, Codes
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population

MOST = 256  # colours in one layer
GOLDEN = (5**0.5 - 1) / 2  # steps of this length round the hues stay far apart


def labels_of(coding: Categories) -> dict[int, str]:
    """The categories as text, by code. Any that read alike, as 1 and "1", are told apart."""
    labels = {code: str(name) for code, name in coding.names.items()}
    if len(set(labels.values())) == len(labels):
        return labels
    return {
        code: f"{type(value).__name__}.{value.name}"
        if isinstance(value, enum.Enum)
        else repr(value)
        for code, value in coding.by_code.items()
    }


def category_columns(population: Population) -> dict[str, Categories]:
    fields = core_of(population).data.fields
    return {n: each.coding for n, each in fields.items() if isinstance(each.coding, Categories)}


def default_column(population: Population) -> str | None:
    """What colours a population by default: its first visible column of categories."""
    fields, there = core_of(population).data.fields, population.columns
    columns = category_columns(population).items()
    shown = (name for name, each in columns if fields[name].visible and len(each.values) <= MOST)
    return next((name for name in shown if name in there), None)


def default_skips(sizes: Mapping[str, int]) -> dict[str, int]:
    """How many colours each population passes over, so that no two populations share one.

    `sizes` has the number of categories that colour each, or 0 where its kinds do. Those take the
    palette's first colours.
    """
    first = 0 if all(sizes.values()) else len(sizes)
    return dict(zip(sizes, itertools.accumulate(sizes.values(), initial=first), strict=False))


def _colors() -> Iterator[str]:
    yield from PALETTE[:-1]  # the last is grey, as None is
    for k in itertools.count():
        rgb = colorsys.hls_to_rgb((0.2 + k * GOLDEN) % 1, (0.42, 0.62, 0.52)[k % 3], 0.6)
        yield "#" + bytes(round(255 * part) for part in rgb).hex()


def colors_for(labels: Iterable[str], chosen: Mapping[str, str], skip: int = 0) -> dict[str, str]:
    """A colour for each label. One that is a colour's name gets that colour."""
    labels = list(labels)
    own = {
        label: NAMES[label.lower()] for label in labels if label.lower() in NAMES.keys() - {"none"}
    }
    own |= {"None": "faint"} | dict(chosen)
    free = (each for each in itertools.islice(_colors(), skip, None) if each not in own.values())
    return {label: own.get(label) or next(free) for label in labels}


def code_of(coding: Categories, key: Any) -> int | None:
    """That of a category which is given as itself, by its name or by its value."""
    try:
        return int(coding.encode_array(key, "").item())
    except (InputError, ValueError):
        return next((code for code, label in labels_of(coding).items() if label == key), None)


def coloring(
    coding: Categories, codes: Codes, given: Any = None, shades: Any = None, skip: int = 0
) -> tuple[NDArray[np.uint8], dict[str, str]]:
    """Each code's place in the legend, and the legend's names with their colours.

    `given` and `shades` are the `categories` and `colormap` of a Look.
    """
    labels = labels_of(coding)
    if len(labels) > MOST:
        raise InputError(
            f"there are {len(labels):,} categories, and a picture shows up to {MOST}; colour by a "
            "function of the columns that groups them"
        )
    if not isinstance(given, Mapping | list | tuple | None):
        raise InputError(f"the categories are {given!r:.80}; give a dict of names and colours")
    first = {code_of(coding, key): key for key in given or ()}
    if None in first:
        raise InputError(unknown("category", first[None], list(labels.values())))
    order = [code for code in first | labels if code is not None]
    chosen = {}
    if shades is not None:
        ramp, ranked = colormap(shades), [code for code in order if code != coding.none]
        along = np.linspace(0, SHADES - 1, len(ranked)).astype(int).tolist()
        chosen = {labels[code]: ramp[k] for code, k in zip(ranked, along, strict=True)}
    if isinstance(given, Mapping):
        chosen |= {labels[c]: read_color(given[key]) for c, key in first.items() if c is not None}
    places = np.argsort(order).astype(np.uint8)
    ranks = np.searchsorted(sorted(order), codes) if coding.is_numeric else codes
    return places.take(ranks), colors_for((labels[code] for code in order), chosen, skip)
