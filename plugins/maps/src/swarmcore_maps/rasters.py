"""A raster as a grid that knows where it lies."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import swarmcore as sc
from swarmcore.adapters import Bounds, GridAdapter, Scale, Shape, WorldContext

from .areas.fields import MapField, cell_at, degrees_around, with_points
from .atlas import atlas_of, bounds_of, plane_over, project
from .files.rasters import read_raster, read_raster_like
from .layers import Floats, Ids, RasterMap

# Soft enough for roads and agents to show on it, in either theme.
TERRAIN = ("#5f9c7a", "#93b783", "#cfcf97", "#cdb083", "#aa8a70", "#d9d0c9")
# For what lies above the first raster: a colour map that begins clear, and a tint for booleans.
OVERLAYS = {"water": "#3d9be099", "heat": "#ef7d3299", "haze": "#9270e499"}
MOST_PIXELS = 1_500_000  # of a painted raster; a larger one is sampled
LONGEST_SIDE = 4096  # pixels, which every browser's textures can have


class CellLocator:
    """Finds cells by arithmetic. Those in `closed`, which is by id, count as outside."""

    def __init__(self, layer: RasterMap, closed: NDArray[np.bool_] | None = None) -> None:
        self.left, self.bottom, self.right, self.top = bounds_of(layer)
        self.width, self.height = layer.values.shape
        self.size, self.closed = float(layer.cell_size), closed
        is_far = layer.crs is not None and (self.left > self.width or self.bottom > self.height)
        self.far_shape = (self.width, self.height) if is_far else (0, 0)
        self.crs, self.degrees = layer.crs, degrees_around(bounds_of(layer), layer.crs)

    def one(self, x: float, y: float) -> int:
        if not (self.left <= x <= self.right and self.bottom <= y <= self.top):
            return -1
        column = min(int((x - self.left) / self.size), self.width - 1)
        row = min(int((y - self.bottom) / self.size), self.height - 1)
        cell: int = column * self.height + row
        return -1 if self.closed is not None and self.closed[cell] else cell

    def many(self, x: Floats, y: Floats) -> Ids:
        inside = (self.left <= x) & (x <= self.right) & (self.bottom <= y) & (y <= self.top)
        column = (np.where(inside, x - self.left, 0) / self.size).astype(np.int64)
        row = (np.where(inside, y - self.bottom, 0) / self.size).astype(np.int64)
        cells = np.minimum(column, self.width - 1) * self.height + np.minimum(row, self.height - 1)
        if self.closed is not None:
            inside &= ~self.closed[cells]
        return np.where(inside, cells, -1)


class Raster(sc.Grid):
    """Square cells on the map, indexed [x, y] from the bottom left. Make it in setup().

    Its values are a field called `name`, and cells without data are blocked. With `like`, another
    raster, it is resampled to the cells of that. `colormap` is for its picture, and other keywords
    go to `read_raster`.
    """

    def __init__(
        self,
        world: sc.World,
        source: Any,
        *,
        name: str = "raster",
        like: "Raster | None" = None,
        capacity: ArrayLike | None = None,
        colormap: str | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        if isinstance(like, Raster):
            layer = atlas_of(world).read(name, read_raster_like, source, like=like.map, **options)
        elif like is None:
            layer = atlas_of(world).read(name, read_raster, source, **options)
        else:
            raise sc.InputError(f"like is {like!r:.80}; give another Raster of this world")
        self.map: RasterMap = layer
        self.name, self.crs, self.bounds = name, layer.crs, bounds_of(layer)
        self.cell_size, self.colormap = float(layer.cell_size), colormap
        gaps = np.isnan(layer.values)
        super().__init__(gaps.shape, blocked=gaps if gaps.any() else None, capacity=capacity)
        self._locator, self._plane = CellLocator(layer), plane_over(self.bounds)
        #: All of its fields by name, with those that the world adds.
        self.fields: dict[str, MapField] = {}
        world.add_field(name, self, initial=layer.values)
        #: The field of its own values.
        (self.field,) = self.fields.values()

    def __repr__(self) -> str:
        width, height = self.shape
        return (
            f"<Raster {self.name!r}, {width} × {height} cells of {self.cell_size:.6g} m from "
            f"({self.bounds[0]:.2f}, {self.bounds[1]:.2f}), {self.blocked.sum()} blocked>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"{self!r} belongs to its world; copy or pickle its `map` instead")

    @property
    def values(self) -> Floats:
        """The present values of its own field, with NaN where there are no data."""
        return self.field.values

    @values.setter
    def values(self, values: ArrayLike) -> None:
        self.field.values = values

    def at(self, point: Any, default: float | None = None) -> Any:
        """The value under a point (x, y), or an array for rows of points.

        It is NaN, or `default`, outside the raster and where there are no data.
        """
        return self.field.at(point, default)

    def cell_at(self, point: Any) -> Any:
        """The id of the cell under a point, or None. For rows of points, an array with -1.

        A point between two cells is in the one to its right, or above it.
        """
        return cell_at(self._locator, point)

    def centre(self, cell: int) -> tuple[float, float]:
        """The middle of the cell with this id, on the map."""
        grid = self._locator
        if not 0 <= cell < grid.width * grid.height:
            raise sc.InputError(f"there is no cell {cell}; give an id from 0 to {len(self) - 1}")
        column, row = divmod(cell, grid.height)
        return grid.left + (column + 0.5) * grid.size, grid.bottom + (row + 0.5) * grid.size

    def centres(self) -> Floats:
        """The middle of each cell on the map, by id."""
        return super().centres() * self.cell_size + self.bounds[:2]

    def project(self, points: Any, crs: Any = 4326) -> Floats:
        """Points of another system in the map's. By default they are longitude and latitude."""
        return project(points, crs, self.crs)

    def plane(self) -> sc.ContinuousSpace:
        """The continuous space over its extent, in the map's coordinates. It is always the same."""
        return self._plane

    def features(self) -> tuple[NDArray[np.object_], dict[str, NDArray[Any]], str | None]:
        """A square for each cell that is not blocked, its id and present values, and the system."""
        import shapely

        cells = np.flatnonzero(~self.blocked)
        low, corner = np.column_stack(np.divmod(cells, self.shape[1])), self.bounds[:2]
        (left, bottom), (right, top) = (((low + k) * self.cell_size + corner).T for k in (0, 1))
        columns = {name: each.values.reshape(-1)[cells] for name, each in self.fields.items()}
        return shapely.box(left, bottom, right, top), {"id": cells} | columns, self.crs


class RasterAdapter(GridAdapter):
    description = "a raster"
    level = -2
    has_whole_fields = True
    space: Raster

    def __init__(self, space: Raster, context: WorldContext) -> None:
        super().__init__(space, context)
        closed = space.blocked.reshape(-1) if space.blocked.any() else None
        self._locator = CellLocator(space.map, closed)

    def field_class(self, base: Any) -> Any:
        return with_points(base)

    def add_field(self, name: str, dtype: type, visible: bool) -> MapField:
        field = super().add_field(name, dtype, visible)
        assert isinstance(field, MapField)
        field.locate_with(self._locator)
        self.space.fields[field.name] = field
        return field

    # The picture

    def bounds(self) -> Bounds:
        return self.space.bounds

    def points(self, columns: Any) -> Any:
        column, row = np.divmod(columns["location_id"], self.space.shape[1])
        (left, bottom, _, _), size = self.space.bounds, self.space.cell_size
        return left + (column + 0.5) * size, bottom + (row + 0.5) * size

    def agent_size(self, shape: Shape) -> float:
        return super().agent_size(shape) * self.space.cell_size

    def cell_room(self) -> float:
        return self.space.cell_size

    def cell_marker(self) -> tuple[float, Shape]:
        return self.space.cell_size, "square"

    def paint(self, canvas: sc.Canvas) -> None:
        atlas_of(self.context).paint_scale_bar(canvas, self)

    def paint_field(self, canvas: sc.Canvas, field: sc.CellField) -> None:
        values, is_open = self._sampled(field.values), ~self._sampled(self.space.blocked)
        colormap = self._colormap(field)
        if values.dtype == bool:
            kinds = {f"no {field.name}": "none", field.name: OVERLAYS[str(colormap)]}
            canvas.heatmap(values & is_open, self.bounds(), categories=kinds)
        else:
            values = np.where(is_open, values, np.nan)
            scale = Scale(colormap=colormap, label=field.name)
            if isinstance(colormap, str) and colormap in OVERLAYS:
                scale = amounts_from_zero(values, colormap, field.name)
            canvas.heatmap(values, self.bounds(), **scale)

    def _colormap(self, field: sc.CellField) -> str | Sequence[str]:
        """The first raster is the ground. Other rasters and fields take the overlays in turn."""
        rasters = [each.space for each in self.context.adapters if isinstance(each.space, Raster)]
        if field is self.space.field and self.space.colormap is not None:
            return self.space.colormap
        if field is rasters[0].field:
            return TERRAIN
        added = [f for each in rasters for f in self.context.visible_fields(each)]
        added = [f for f in added if all(f is not each.field for each in rasters)]
        order = [*(added or [None]), *(each.field for each in rasters[1:])]
        return list(OVERLAYS)[order.index(field) % len(OVERLAYS) if field in order else 0]

    def _sampled(self, values: NDArray[Any]) -> NDArray[Any]:
        step = math.sqrt(values.size / MOST_PIXELS)
        if step <= 1 and max(values.shape) <= LONGEST_SIDE:
            return values
        counts = [min(math.ceil(side / max(step, 1)), LONGEST_SIDE) for side in values.shape]
        x, y = (
            (2 * np.arange(count) + 1) * side // (2 * count)
            for count, side in zip(counts, values.shape, strict=True)
        )
        return np.asarray(values[np.ix_(x, y)])


def amounts_from_zero(values: NDArray[Any], colormap: str | Sequence[str], label: str) -> Scale:
    """A scale that begins at zero unless a value is negative, so that zero is left clear."""
    scale = Scale(colormap=colormap, label=label)
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if 0 <= low <= high < math.inf:
        scale["range"] = 0, float(high) or 1
    return scale
