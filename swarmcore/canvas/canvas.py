"""The methods with which a world paints. Each copies what it is given."""

import math
import typing
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarmcore.canvas import coloring, geometry
from swarmcore.canvas.cache import FrameCache
from swarmcore.canvas.coloring import Categories, Color, Scale, read_color
from swarmcore.canvas.layers import (
    Bounds,
    Colors,
    Floats,
    Image,
    Layer,
    Legend,
    Lines,
    Markers,
    Polygons,
    Shape,
    Text,
)
from swarmcore.kernel.errors import InputError, unknown

SHAPES = typing.get_args(Shape)
ALIGNMENTS = ("left", "center", "right")
FAR = 1e4  # beyond this coordinate, single precision cannot resolve 0.001
MOST_RAISED = 10_000  # markers of one colour; more on top would hide how common the others are
CHAR_WIDTH = 0.5  # about the width of a character, in heights of its line


@dataclass
class Canvas:
    """Layers from the bottom up. One that has not changed may be the same object as last time.

    A `color` is one colour, or an array of numbers, booleans or names, which `range`, `colormap`,
    `categories` and `label` turn into colours and a legend. What is not finite is left out.
    """

    origin: tuple[float, float] = (0.0, 0.0)
    bounds: Bounds = (0.0, 0.0, 1.0, 1.0)  # the view at first, relative to `origin`
    border: str = "border"  # the colour of whatever the bounds leave of the picture
    layers: list[Layer] = field(default_factory=list)
    legends: list[Legend] = field(default_factory=list)
    views: dict[str, Bounds] = field(default_factory=dict, kw_only=True)  # that `render` can show
    has_view: bool = field(default=False, repr=False, compare=False)
    cache: FrameCache = field(default_factory=FrameCache, repr=False, compare=False)
    #: For `once`: the view before and after each call of `widen`.
    _widened: dict[Bounds, Bounds] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def view(self, bounds: ArrayLike | None = None, *, border: str | None = None) -> None:
        """Show (left, bottom, right, top) at first; with no arguments, all painted so far."""
        if border is not None:
            self.border = read_color(border)
        if bounds is not None:
            box = geometry.read_bounds(bounds)
            self._anchor(box[0], box[1])
            self.bounds, self.has_view = self._box(box), True
        elif border is None and self.layers:
            corners = np.concatenate([_corners(layer) for layer in self.layers])
            low, high = corners.min(axis=0), corners.max(axis=0)
            margin = 0.03 * (high - low).max() or 0.5
            left, bottom, right, top = np.concatenate([low - margin, high + margin]).tolist()
            self.bounds, self.has_view = (left, bottom, right, top), True

    def widen(self, bounds: ArrayLike) -> None:
        """Make the view hold (left, bottom, right, top) too, as for a caption beside it.

        Within `once`, it applies to the frames that have the same view as the first.
        """
        old, new = self.bounds, self._box(geometry.read_bounds(bounds))
        if self.has_view:
            (left, bottom), (right, top) = map(min, old[:2], new[:2]), map(max, old[2:], new[2:])
            self.bounds = self._widened[old] = left, bottom, right, top

    def name_view(self, name: str, bounds: ArrayLike) -> None:
        """Offer (left, bottom, right, top) as a part of the picture, for `render --view NAME`."""
        box = geometry.read_bounds(bounds)
        self._anchor(box[0], box[1])
        self.views[str(name)] = self._box(box)

    def markers(
        self,
        points: ArrayLike,
        size: ArrayLike = 1.0,
        color: Color = "accent",
        shape: Shape | None = None,
        heading: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        *,
        rarest_on_top: bool = False,
        **scale: Unpack[Scale],
    ) -> None:
        """A marker of diameter `size` at each point: a disc, or an arrow if it has a heading.

        Headings are radians from the x axis, or vectors. `ids` let the viewer inspect agents.
        Later markers cover earlier ones, unless `rarest_on_top` raises the colours that up to
        10,000 have. It leaves the shades of floats alone, since those are amounts and not kinds.
        """
        x, y = geometry.read_points(points)
        count = len(x)
        shape = shape or ("disc" if heading is None else "arrow")
        if shape not in SHAPES:
            raise InputError(unknown("shape", shape, SHAPES))
        sizes = geometry.read_each(size, "size", count).astype(np.float32)
        if (sizes < 0).any():
            raise InputError(f"a size is {np.nanmin(sizes)}; give diameters of 0 or more")
        radians = None if heading is None else _read_headings(heading, count)
        agent_ids = None if ids is None else _read_ids(ids, count)
        colors = self._colors(color, (count,), scale)
        at = self._relative(x, y)
        if not (np.isfinite(at).all() and np.isfinite(sizes).all()):
            keep = np.isfinite(at).all(axis=1) & np.isfinite(sizes)
            at, colors = at[keep], _select(colors, keep)
            sizes = sizes[keep] if sizes.ndim else sizes
            radians = None if radians is None else radians[keep]
            agent_ids = None if agent_ids is None else agent_ids[keep]
        is_amount = getattr(color, "dtype", np.dtype(int)).kind == "f" and not scale.get(
            "categories"
        )
        if rarest_on_top and colors.index is not None and not is_amount:
            rows, sources = _rarest_last(colors.index, len(colors.palette))
            pairs = at.view(np.uint64)[:, 0]  # one item for each point is quicker to move
            for values in (pairs, sizes, colors.index, radians, agent_ids):
                if values is not None and values.ndim:
                    values[rows] = values[sources]
        if len(at):
            diameter = sizes if sizes.ndim else float(sizes)
            self._add(Markers(at, diameter, colors, shape, radians, agent_ids))

    def lines(
        self, segments: ArrayLike, color: Color = "ink", width: float = 1.0, **scale: Unpack[Scale]
    ) -> None:
        """Segments (n, 2, 2), or one path (n, 2). The width is in pixels."""
        ends, width = geometry.read_segments(segments), geometry.read_positive(width, "width")
        colors = self._colors(color, (len(ends),), scale)
        at = self._relative(*ends.reshape(-1, 2).T).reshape(-1, 2, 2)
        if not np.isfinite(at).all():
            keep = np.isfinite(at).all(axis=(1, 2))
            at, colors = at[keep], _select(colors, keep)
        if len(at):
            self._add(Lines(at, colors, width))

    def polygons(
        self,
        shapes: Any,
        color: Color | None = "wall",
        outline: str | None = None,
        width: float = 1.0,
        **scale: Unpack[Scale],
    ) -> None:
        """One or many: shapely's, which may have holes, or lists of vertices. None is no fill."""

        def read() -> tuple[tuple[Any, ...], geometry.Triangulation]:
            areas = geometry.read_shapes(shapes)
            return areas, self.cache.get(("mesh", areas), lambda: geometry.triangulate(areas))

        # Comparing many shapes is slow, so the very same ones are known by their addresses.
        is_array = geometry.is_array_of_shapes(shapes)
        areas, mesh = self.cache.get(("shapes", shapes.tobytes()), read) if is_array else read()
        if color is not None:
            colors = _select(self._colors(color, (len(areas),), scale), mesh.owners)
            at = self._relative(*mesh.triangles.reshape(-1, 2).T).reshape(-1, 3, 2)
            if len(at):
                self._add(Polygons(at, colors))
        if outline is not None:
            self.lines(mesh.edges, read_color(outline), width)

    def heatmap(
        self,
        values: ArrayLike,
        bounds: ArrayLike | None = None,
        range: tuple[float, float] | None = None,
        colormap: str | Sequence[str] | None = None,
        label: str | None = None,
        *,
        categories: Categories | None = None,
        smooth: bool = False,
    ) -> None:
        """Values indexed [x, y], stretched over `bounds`, or else over the cells of a grid."""
        cells = (
            values if isinstance(values, np.ndarray) else geometry.read_numbers(values, "values")
        )
        if cells.ndim != 2 or not cells.size:
            raise InputError(f"the values have shape {cells.shape}; give a table indexed [x, y]")
        whole = (0, 0, *cells.shape)
        box = geometry.read_bounds(whole if bounds is None else bounds)
        scale = Scale(range=range, colormap=colormap or "heat", label=label, categories=categories)
        colors = self._colors(cells.T, cells.T.shape, scale, missing="#00000000")
        self._anchor(box[0], box[1])
        self._add(Image(self._box(box), colors, bool(smooth)))

    def text(
        self,
        point: ArrayLike,
        text: object,
        color: str = "ink",
        size: float | None = None,
        align: Literal["left", "center", "right"] = "center",
    ) -> None:
        """Lines of height `size`, by default a fortieth of the view. The first is at `point`."""
        at, color = geometry.read_numbers(point, "point").astype(float), read_color(color)
        if at.shape != (2,):
            raise InputError(f"point is {point!r:.80}; give (x, y)")
        if align not in ALIGNMENTS:
            raise InputError(unknown("alignment", align, ALIGNMENTS))
        left, bottom, right, top = self.bounds
        usual = max(right - left, top - bottom) / 40 if self.has_view else 1.0
        size = geometry.read_positive(usual if size is None else size, "size")
        if np.isfinite(at).all():
            self._anchor(*at.tolist())
            x, y = (at - self.origin).tolist()
            for k, line in enumerate(str(text).splitlines()):
                if line:
                    self._add(Text((x, y - k * size), line, color, size, align))

    def legend(
        self,
        label: str,
        categories: Categories | None = None,
        *,
        range: tuple[float, float] | None = None,
        colormap: str | Sequence[str] = "tide",
    ) -> None:
        """A swatch for each of `categories`, or a bar over `range`."""
        if (categories is None) == (range is None):
            raise InputError(f"legend {label!r:.80} shows categories or a range; give one of them")
        if categories is None:
            shades = coloring.colormap(colormap)
            self._add_legend(Legend(str(label), shades, *coloring.read_range(range)))
        else:
            named = coloring.read_categories(categories)
            self._add_legend(Legend(str(label), tuple(named.values()), names=tuple(named)))

    def once(self, key: Hashable, paint: Callable[["Canvas"], object]) -> None:
        """Call `paint(canvas)`, unless the last frame did with this key: then reuse its layers."""

        def record() -> Canvas:
            part = replace(self, layers=[], legends=[], views={}, cache=FrameCache())
            part.has_view = self._anchored
            paint(part)
            return part

        part = self.cache.get(("once", key, self.origin), record)
        self.origin = part.origin
        self.layers += part.layers
        self.views |= part.views
        for old, new in part._widened.items():  # noqa: SLF001
            if self.has_view and self.bounds == old:
                self.bounds = self._widened[old] = new
        for legend in part.legends:
            self._add_legend(legend)

    @property
    def _anchored(self) -> bool:
        return self.has_view or bool(self.layers) or self.origin != (0, 0)

    def _anchor(self, x: float, y: float) -> None:
        """If the first point painted is far from zero, put the origin near it."""
        if not self._anchored and FAR < abs(x) + abs(y) < math.inf:
            self.origin = (round(float(x), -2), round(float(y), -2))

    def _box(self, box: Bounds) -> Bounds:
        x, y = self.origin
        return box[0] - x, box[1] - y, box[2] - x, box[3] - y

    def _relative(self, x: NDArray[Any], y: NDArray[Any]) -> Floats:
        if len(x) and not self._anchored:
            first = np.argmax(np.isfinite(x) & np.isfinite(y))
            self._anchor(float(x[first]), float(y[first]))
        points = np.empty((len(x), 2), np.float32)
        with np.errstate(over="ignore"):
            for axis, (values, start) in enumerate(zip((x, y), self.origin, strict=True)):
                points[:, axis] = values - np.float64(start) if start else values
        return points

    def _colors(
        self, color: Color, shape: tuple[int, ...], scale: Scale, missing: str = "faint"
    ) -> Colors:
        colors, legend = coloring.read_colors(color, shape, scale, missing)
        if legend is not None and scale.get("label") != "":
            self._add_legend(legend)
        return colors

    def _add_legend(self, legend: Legend) -> None:
        """Swatches under one label share a legend."""
        for k, old in enumerate(self.legends):
            if old.names and legend.names and old.label == legend.label:
                pairs = zip(old.names + legend.names, old.palette + legend.palette, strict=True)
                names, palette = zip(*dict.fromkeys(pairs), strict=True)
                self.legends[k] = Legend(old.label, palette, names=names)
                return
        if legend not in self.legends:
            self.legends.append(legend)

    def _add(self, layer: Layer) -> None:
        self.layers.append(self.cache.unchanged(layer))


def _select(colors: Colors, which: Any) -> Colors:
    return colors if colors.index is None else Colors(colors.palette, colors.index[which])


def _rarest_last(index: NDArray[np.uint8], colors: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rows to change, and from where each takes its marker."""
    if colors <= 16:
        counts = np.array([np.count_nonzero(index == color) for color in range(colors)])
    else:
        counts = np.bincount(index)
    is_rare = (counts > 0) & (counts <= MOST_RAISED)
    if np.count_nonzero(counts) < 2 or not is_rare.any():
        return np.empty(0, np.intp), np.empty(0, np.intp)
    moves = is_rare.take(index)
    moves[-counts[is_rare].sum() :] = True  # the rows that the rare ones will take
    rows = np.flatnonzero(moves)
    return rows, rows[np.lexsort([index[rows], -counts[index[rows]]])]


def _read_headings(given: Any, count: int) -> Floats:
    if not isinstance(given, geometry.Axes):
        given = geometry.read_numbers(given, "heading")
    if isinstance(given, geometry.Axes) or given.shape == (count, 2):
        radians = geometry.angles(*geometry.read_points(given))
    else:
        radians = np.full(count, geometry.read_each(given, "heading", count), np.float32)
    return radians if np.isfinite(radians).all() else np.nan_to_num(radians, posinf=0, neginf=0)


def _read_ids(given: ArrayLike, count: int) -> NDArray[np.int64]:
    ids = np.atleast_1d(geometry.read_numbers(given, "ids"))
    if ids.shape != (count,) or (count and ids.dtype.kind not in "iu"):
        raise InputError(f"the ids are {given!r:.80}; give {count} whole numbers")
    return ids.astype(np.int64)


def _corners(layer: Layer) -> NDArray[Any]:
    """Two points that span a layer."""
    if isinstance(layer, Image):
        return np.reshape(layer.bounds, (2, 2))
    if isinstance(layer, Text):
        (x, y), width = layer.point, CHAR_WIDTH * layer.size * len(layer.text)
        x -= width * ALIGNMENTS.index(layer.align) / 2
        return np.array([(x, y - layer.size / 2), (x + width, y + layer.size / 2)])
    if isinstance(layer, Markers):
        points, reach = layer.points, float(np.max(layer.size)) / 2
    else:
        points, reach = layer.segments if isinstance(layer, Lines) else layer.triangles, 0
    xs, ys = points.reshape(-1, 2).T
    return np.array([(xs.min() - reach, ys.min() - reach), (xs.max() + reach, ys.max() + reach)])
