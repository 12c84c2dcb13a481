"""How agents look. Columns are read as they are stored, which is quicker than in id order."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarmcore.canvas import PALETTE, ROLES, Canvas, Shape
from swarmcore.canvas.coloring import Categories, Scale, is_color, read_color
from swarmcore.canvas.geometry import Axes, angles, read_numbers
from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.generic_space import arrays_from
from swarmcore.model.painting.panels import project
from swarmcore.model.population.column_view import ColumnView
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population

if TYPE_CHECKING:
    from swarmcore.model.world import World


class Columns:
    """A population's columns by name: read-only, and all in the same, arbitrary order."""

    def __init__(self, population: Population) -> None:
        self._core = core_of(population)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._core.store.stored(self._core.readable(name))


LookValue = str | ArrayLike | ColumnView | Callable[[Columns], ArrayLike] | None


@dataclass(frozen=True)
class Look:
    """How agents are painted. What is None keeps its default.

    `color`, `size` and `heading` are each one value, a column's name, a function of the columns,
    or an array in id order, which is slower. A heading may also be the names of a vector's parts.
    The colour "heading" shows it, and the `label` of a single colour names it in the legend.
    """

    color: LookValue = None
    size: LookValue = None  # the diameter, in the world's units
    shape: Shape | None = None
    heading: LookValue | tuple[str, ...] = None
    range: tuple[float, float] | None = None
    colormap: str | Sequence[str] | None = None
    categories: Categories | None = None
    label: str | None = None


def points_of(population: Population) -> Axes:
    """Where its agents are in the picture, in the order of `Columns`."""
    adapter = core_of(population).adapter
    given = adapter.points(Columns(population))
    return Axes(*arrays_from(adapter, "points", given, [2], len(population)))


def paint_agents(world: "World", canvas: Canvas, population: Population, each: bool) -> None:
    """Paint a population. `each` says that the world has a `look` for single agents."""
    if not len(population):
        return
    look, ids = _checked(world.looks(population), "looks"), Columns(population)["id"]
    points = points_of(population)
    heading = _heading(population, look.heading)
    shape = look.shape or ("disc" if heading is None else "arrow")
    size = core_of(population).adapter.agent_size(shape) if look.size is None else look.size
    size = _read(population, size, "size")
    color, scale = _color(population, look, heading)
    if isinstance(color, str) and look.label:
        canvas.legend("", {look.label: color})
    if not each:
        canvas.markers(points, size, color, shape, heading, ids, **scale)
        return
    looks = [_checked(world.look(member), "look") for member in population]
    looks = [looks[rank] for rank in np.argsort(np.argsort(ids)).tolist()]
    sizes = _own(looks, "size", size)
    if any(one.heading is not None for one in looks) or heading is not None:
        heading = _own(looks, "heading", 0.0 if heading is None else heading)
    groups: dict[tuple[Shape, bool], list[int]] = {}
    for row, one in enumerate(looks):
        usual = shape if one.heading is None else look.shape or "arrow"
        groups.setdefault((one.shape or usual, one.color is not None), []).append(row)
    if np.ndim(color) and np.asarray(color).dtype.kind in "iuf" and not scale.get("categories"):
        finite = np.asarray(color)[np.isfinite(color)]  # one range for all the groups
        if not scale.get("range") and finite.size and finite.min() < finite.max():
            scale["range"] = finite.min(), finite.max()
    for (shape, colored), rows in sorted(groups.items()):
        shades, how = color[rows] if np.ndim(color) else color, scale
        if colored:
            shades, how = [looks[row].color for row in rows], _scale(look)
            if all(isinstance(shade, str) for shade in shades) and not look.categories:
                for name in set(shades):
                    read_color(name)  # which refuses an unknown one
        at, turns = Axes(points.x[rows], points.y[rows]), None if heading is None else heading[rows]
        canvas.markers(at, sizes[rows], shades, shape, turns, ids[rows], **how)


def _checked(look: object, method: str) -> Look:
    if look is not None and not isinstance(look, Look):
        raise InputError(f"{method}() returned {look!r:.80}; return a sc.Look, or None")
    return look or Look()


def _own(looks: list[Look], name: str, usual: Any) -> NDArray[np.float64]:
    values = np.full(len(looks), usual, float)
    for row, look in enumerate(looks):
        if (value := getattr(look, name)) is not None:
            value = read_numbers(value, f"the {name} of one agent")
            if name == "heading" and value.shape == (2,):
                value = np.arctan2(value[1], value[0])
            if value.ndim:
                raise InputError(f"the {name} of one agent is {value!r:.80}; give one number")
            values[row] = value
    return values


def _read(population: Population, source: Any, name: str) -> Any:
    """One value, or one for each row of the storage."""
    if isinstance(source, str):
        return Columns(population)[source]
    values = np.asarray(source(Columns(population)) if callable(source) else source)
    if not values.ndim:
        return values.item()
    if len(values) != len(population):
        raise InputError(
            f"the {name} of {population.name!r} has shape {values.shape}; give one value, a "
            f"column's name, or {len(population)} values"
        )
    if callable(source):
        return values
    stored = np.empty_like(values)
    stored[np.argsort(Columns(population)["id"])] = values
    return stored


def _heading(population: Population, source: Any) -> Any:
    if source is None:
        there = set(population.columns)
        usual = [("heading",), ("vx", "vy", "vz"), ("vx", "vy"), ("dx", "dy", "dz"), ("dx", "dy")]
        source = next((names for names in usual if there.issuperset(names)), None)
    if source is None:
        return None
    if isinstance(source, tuple) and source and all(isinstance(name, str) for name in source):
        if len(source) > 3:
            raise InputError(f"heading is {source!r:.80}; name an angle, or 2 or 3 parts")
        parts = [Columns(population)[name] for name in source]
        return parts[0] if len(parts) == 1 else angles(*project(*parts))
    values = _read(population, source, "heading")
    if np.shape(values)[1:] in ((2,), (3,)):
        return angles(*project(*values.T))
    return values if np.ndim(values) else np.full(len(population), values)


def _scale(look: Look) -> Scale:
    return Scale(
        range=look.range, colormap=look.colormap, categories=look.categories, label=look.label
    )


def _color(population: Population, look: Look, heading: Any) -> tuple[Any, Scale]:
    if look.color is None:
        kinds = core_of(population).data.kinds
        named = {kind.name: PALETTE[kind.number % len(PALETTE)] for kind in kinds}
        places = np.zeros(256, np.uint8)
        places[[kind.number for kind in kinds]] = [list(named).index(kind.name) for kind in kinds]
        numbers = core_of(population).store.stored("_kind").view(np.uint8)
        index = places.take(numbers) if len(named) > 1 else np.zeros(len(numbers), np.uint8)
        return index, Scale(categories=named)
    if isinstance(look.color, str) and look.color == "heading" and heading is not None:
        shade = heading * np.float32(1 / math.tau)
        shade = (shade - np.rint(shade)) * np.float32(360)
        label = "heading, degrees" if look.label is None else look.label
        return shade, Scale(range=(-180, 180), colormap=look.colormap or "wheel", label=label)
    if isinstance(look.color, str) and look.color not in population.columns:
        if not is_color(look.color):
            raise InputError(unknown("column or colour", look.color, [*population.columns, *ROLES]))
        return look.color, Scale()
    if isinstance(look.color, str) and look.label is None and look.categories is None:
        look = replace(look, label=look.color)
    return _read(population, look.color, "color"), _scale(look)
