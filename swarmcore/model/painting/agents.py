"""How agents look. Columns are read as they are stored, which is quicker than in id order."""

import enum
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarmcore.canvas import PALETTE, ROLES, Canvas, Shape
from swarmcore.canvas.coloring import Scale, is_color, read_color
from swarmcore.canvas.geometry import Axes, angles, read_each, read_numbers
from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.agents.codings import Categories, Codes
from swarmcore.model.painting import categories
from swarmcore.model.painting.columns import Columns
from swarmcore.model.painting.panels import project
from swarmcore.model.painting.seating import Seats, note_layers, seats_of
from swarmcore.model.population.coded_view import CodedView
from swarmcore.model.population.column_view import ColumnView
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population

if TYPE_CHECKING:
    from swarmcore.model.world import World


LookValue = str | ArrayLike | ColumnView | Callable[[Columns], ArrayLike] | None


@dataclass(frozen=True)
class Look:
    """How agents are painted. What is None keeps its default.

    `color`, `size` and `heading` are each one value, a column's name, a function of the columns,
    or an array in id order, which is slower. A heading may also be the names of a vector's parts.
    The colour "heading" shows it, and the `label` of a single colour names it in the legend.
    For a column of categories, `categories` may choose colours by name or by member.
    """

    color: LookValue = None
    size: LookValue = None  # the diameter, in the world's units
    shape: Shape | None = None
    heading: LookValue | tuple[str, ...] = None
    range: tuple[float, float] | None = None
    colormap: str | Sequence[str] | None = None
    categories: Mapping[Any, str] | Sequence[Any] | None = None
    label: str | None = None


def paint_agents(world: "World", canvas: Canvas, population: Population, each: bool) -> None:
    """Paint a population. `each` says that the world has a `look` for single agents."""
    if not len(population):
        return
    before, seats = len(canvas.layers), seats_of(world, canvas, population)
    _paint_markers(world, canvas, population, seats, each)
    if core_of(population).adapter.cell_room() is not None:
        note_layers(canvas, canvas.layers[before:], seats)


def _paint_markers(
    world: "World", canvas: Canvas, population: Population, seats: Seats, each: bool
) -> None:
    look, ids = _checked(world.looks(population), "looks"), Columns(population)["id"]
    points = seats.points
    heading = _heading(population, look.heading)
    shape = look.shape or ("disc" if heading is None else "arrow")
    size = core_of(population).adapter.agent_size(shape) if look.size is None else look.size
    size = _read(population, size, "size")
    color, scale = _color(world, population, look, heading)
    if isinstance(color, str) and look.label:
        canvas.legend("", {look.label: color})
    if not each:
        size = seats.fit(read_each(size, "size", len(ids)))
        canvas.markers(points, size, color, shape, heading, ids, rarest_on_top=True, **scale)
        return
    looks = [_checked(world.look(member), "look") for member in population]
    looks = [looks[rank] for rank in np.argsort(np.argsort(ids)).tolist()]
    sizes = seats.fit(_own(looks, "size", size))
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
            if column := _column_with(population, shades, look):
                codes = core_of(population).encoded(column, np.array(shades, object))
                shades, how = _by_category(population, column, codes, look)
            elif all(isinstance(shade, str) for shade in shades) and not look.categories:
                for name in set(shades):
                    read_color(name)  # which refuses an unknown one
        at, turns = Axes(points.x[rows], points.y[rows]), None if heading is None else heading[rows]
        canvas.markers(at, sizes[rows], shades, shape, turns, ids[rows], rarest_on_top=True, **how)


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
        return _numbers(population, source, name)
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


def _numbers(population: Population, column: str, use: str) -> NDArray[Any]:
    """A column as amounts, with NaN for None."""
    core = core_of(population)
    stored: NDArray[Any] = core.store.stored(core.readable(column))
    if (coding := core.coding(column)) is None or coding.is_numeric:
        return stored
    if isinstance(coding, Categories):
        raise InputError(
            f"the {use} of {population.name!r} is {column!r}, which holds categories; give a "
            "function of the columns that turns them into numbers"
        )
    return np.where(stored == coding.none, np.nan, stored)


def _heading(population: Population, source: Any) -> Any:
    if source is None:
        there = set(population.columns) - categories.category_columns(population).keys()
        usual = [("heading",), ("vx", "vy", "vz"), ("vx", "vy"), ("dx", "dy", "dz"), ("dx", "dy")]
        source = next((names for names in usual if there.issuperset(names)), None)
    if source is None:
        return None
    if isinstance(source, tuple) and source and all(isinstance(name, str) for name in source):
        if len(source) > 3:
            raise InputError(f"heading is {source!r:.80}; name an angle, or 2 or 3 parts")
        parts = [_numbers(population, name, "heading") for name in source]
        return parts[0] if len(parts) == 1 else angles(*project(*parts))
    values = _read(population, source, "heading")
    if np.shape(values)[1:] in ((2,), (3,)):
        return angles(*project(*values.T))
    return values if np.ndim(values) else np.full(len(population), values)


def _scale(look: Look) -> Scale:
    return Scale(
        range=look.range, colormap=look.colormap, categories=look.categories, label=look.label
    )


def _column_with(population: Population, values: Any, look: Look) -> str | None:
    """The column whose categories these are, unless they have another meaning as colours."""
    columns = categories.category_columns(population)
    if not columns or not all(isinstance(value, str | enum.Enum | None) for value in values):
        return None
    distinct = set(values)
    if not any(isinstance(value, enum.Enum) for value in distinct) and (
        look.categories or all(map(is_color, distinct))
    ):
        return None
    typed = {(value, type(value)) for value in distinct}
    fitting = (n for n, c in columns.items() if typed <= set(zip(c.values, c.classes, strict=True)))
    return next(fitting, None)


def _by_category(
    population: Population, column: str, codes: Codes, look: Look, skip: int = 0
) -> tuple[Any, Scale]:
    coding = categories.category_columns(population)[column]
    index, named = categories.coloring(coding, codes, look.categories, look.colormap, skip)
    return index, Scale(categories=named, label=column if look.label is None else look.label)


def _shows_categories(population: Population, column: str, look: Look) -> bool:
    """Categories that are integers can also be amounts, or be given names, as any integers can."""
    coding = core_of(population).coding(column)
    if not isinstance(coding, Categories):
        return False
    if not coding.is_numeric:
        return True
    codes = [categories.code_of(coding, key) for key in look.categories or ()]
    return look.range is None and (not codes or any(code is not None for code in codes))


def _by_default_column(
    world: "World", population: Population, column: str, look: Look
) -> tuple[Any, Scale]:
    sizes = {}
    for name, each in world.populations.items():
        own = categories.default_column(each)
        sizes[name] = len(categories.category_columns(each)[own].values) if own else 0
    if look.label is None and len(sizes) > 1:
        look = replace(look, label=f"{population.name}: {column}")
    codes, skips = core_of(population).store.stored(column), categories.default_skips(sizes)
    return _by_category(population, column, codes, look, skips[population.name])


def _named_column(population: Population, color: Any) -> Any:
    """The name in the place of a whole column of categories, however it is given."""
    if isinstance(color, CodedView) and color.is_all_of(core_of(population).store):
        return color.name
    if callable(color):
        values = color(columns := Columns(population))
        decoded = columns._decoded.items()  # noqa: SLF001
        return next((name for name, each in decoded if each is values), lambda columns: values)
    return color


def _color(world: "World", population: Population, look: Look, heading: Any) -> tuple[Any, Scale]:
    if look.color is None and (column := categories.default_column(population)):
        return _by_default_column(world, population, column, look)
    look = replace(look, color=_named_column(population, look.color))
    if isinstance(look.color, str) and _shows_categories(population, look.color, look):
        codes = core_of(population).store.stored(look.color)
        return _by_category(population, look.color, codes, look)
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
    values = _read(population, look.color, "color")
    is_objects = np.ndim(values) == 1 and values.dtype == object
    if is_objects and (column := _column_with(population, values, look)):
        return _by_category(population, column, core_of(population).encoded(column, values), look)
    return values, _scale(look)
