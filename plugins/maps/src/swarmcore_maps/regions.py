"""Polygons as the cells of a graph, whose edges are their common borders."""

import functools
import math
import numbers
from collections import Counter
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

import swarmcore as sc
from swarmcore.adapters import Bounds, GraphAdapter, RandomArray, Scale, Shape, context_of

from .areas import borders
from .areas.attributes import Chosen, choose_fields, column_of, field_type
from .areas.fields import MapField, cell_at, with_points
from .areas.lookup import RegionLocator
from .areas.outlines import outlines_of
from .areas.sampling import Trapezoids
from .atlas import atlas_of, bounds_of, plane_over, project
from .files.regions import read_regions
from .layers import Floats, Ids, RegionMap
from .rasters import Raster, amounts_from_zero

MOST_FIELDS = 200  # names in a world, unless chosen; the rest of the engine's are for the model
TINT = "#8a93a526"  # of regions that no field fills
OUTLINE = "#6b7488"
SHADES = ("#f6c44518", "#f5b03c70", "#ef7d32a0", "#dc4446b8", "#b0226ec8")  # a raster shows through
KINDS = ("#2f80d9", "#e8960c", "#12a583", "#d1477a", "#62bfee", "#a8541b", "#b9a0e8")


class Geometry:
    """What follows from the shapes alone, so that runs can share it."""

    def __init__(self, layer: RegionMap) -> None:
        import shapely

        self.shapes, self.locator = layer.shapes, RegionLocator(layer.shapes, layer.crs)
        self.area = shapely.area(layer.shapes)
        self.area.flags.writeable = False
        centres = shapely.centroid(layer.shapes)
        outside = ~shapely.within(centres, layer.shapes)
        centres[outside] = shapely.point_on_surface(layer.shapes[outside])
        self.centres = shapely.get_coordinates(centres)

    @functools.cached_property
    def trapezoids(self) -> Trapezoids:
        return Trapezoids(self.shapes)


class Regions(sc.Graph):
    """Polygons as cells, with ids in the order of the file. Make it in setup().

    Neighbours share a stretch of border, or with `corners` a point. Gaps up to `tolerance` metres
    are closed; by default that follows the regions' size. Columns of numbers become fields, or
    those that `fields` lists, or maps to new names. `fill` names the column or field that colours
    the picture. Other keywords go to `read_regions`.
    """

    def __init__(
        self,
        world: sc.World,
        source: Any,
        *,
        name: str = "regions",
        fields: Chosen = None,
        corners: bool = False,
        tolerance: float | None = None,
        capacity: ArrayLike | str | None = None,
        fill: str | None = None,
        **options: Any,
    ) -> None:
        if not (
            tolerance is None or (isinstance(tolerance, numbers.Real) and 0 <= tolerance < 1e7)
        ):
            raise sc.InputError(f"tolerance is {tolerance!r:.80}; give metres, from 0 up")
        atlas = atlas_of(world)
        self.map = layer = atlas.read(name, read_regions, source, **options)
        self.name, self.crs, self.bounds, self.fill = name, layer.crs, bounds_of(layer), fill
        self.geometry = atlas.keep((name, "geometry"), (layer,), lambda: Geometry(layer))
        #: By id: the shapely polygons, and their areas in square metres.
        self.shapes, self.area = layer.shapes, self.geometry.area
        inputs = layer, bool(corners), tolerance
        pairs = atlas.keep((name, "borders"), inputs, lambda: borders.neighbors(*inputs))
        super().__init__(
            len(layer.shapes),
            pairs,
            directed=False,
            capacity=column_of(layer.columns, capacity) if isinstance(capacity, str) else capacity,
            positions=self.geometry.centres,
        )
        self._plane = plane_over(self.bounds)
        #: All of its fields by name, with those that the world adds.
        self.fields: dict[str, MapField] = {}
        #: For each column that is a field, the name under which agents read it.
        self.field_names = choose_fields(layer.columns, fields)
        if fields is None:
            self._keep_to_limit(world)
        context_of(world).adapter(self)  # so that it is painted, even with no field or population
        for column, field in self.field_names.items():
            values = layer.columns[column]
            world.add_field(f"{name}.{field}", self, field_type(values) or float, values)

    def _keep_to_limit(self, world: sc.World) -> None:
        used = {each.name for each in context_of(world).fields.values()}
        new = [column for column, field in self.field_names.items() if field not in used]
        if left_out := new[max(MOST_FIELDS - len(used), 0) :]:
            for column in left_out:
                del self.field_names[column]
            world.announce(
                f"{self.name}: {len(left_out)} columns from {left_out[0]!r} on are not fields, "
                f"since a world gets {MOST_FIELDS} at most; choose those for agents with fields="
            )

    def __repr__(self) -> str:
        return f"<Regions {self.name!r}, {len(self):,} of {self.area.sum() / 1e6:,.6g} km²>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"{self!r} belongs to its world; copy or pickle its `map` instead")

    def __getitem__(self, column: str) -> NDArray[Any]:
        """By id: a field's own array of present values, or else a column, read-only."""
        if (field := self._field(column)) is not None:
            return field.values
        if not isinstance(column, str) or column not in self.map.columns:
            names = dict.fromkeys([*self.map.columns, *self.fields])
            raise sc.InputError(sc.unknown("column or field", column, list(names)))
        values = self.map.columns[column].view()
        values.flags.writeable = False
        return values

    def __setitem__(self, column: str, values: ArrayLike) -> None:
        if (field := self._field(column)) is None:
            raise sc.InputError(
                f"{sc.unknown('field', column, list(self.fields))}. Only a field can change; "
                "declare one with add_field()"
            )
        field.values = values

    def _field(self, column: Any) -> MapField | None:
        if not isinstance(column, str):
            return None
        if column in self.field_names:
            return self.fields[self.field_names[column]]
        is_anothers = column in self.map.columns and column in self.field_names.values()
        return None if is_anothers else self.fields.get(column)

    def __contains__(self, column: object) -> bool:
        return column in self.map.columns or column in self.fields

    def at(self, point: Any) -> Any:
        """The id of the region that holds a point (x, y), or None.

        For rows of points it is an array, with -1 in the place of None. A border belongs to its
        region, and of several regions the lowest id counts.
        """
        return cell_at(self.geometry.locator, point)

    def find(self, column: str, value: Any) -> int:
        """The id of the one region that has this value."""
        values = self[column]
        found = [k for k, each in enumerate(values.tolist()) if each == value]
        if not found:
            raise sc.InputError(sc.unknown(column, value, list(dict.fromkeys(map(str, values)))))
        if found[1:]:
            raise sc.InputError(
                f"{len(found)} regions have the {column} {value!r:.80}; for all their ids, use "
                f"numpy.flatnonzero(regions[{column!r}] == value)"
            )
        return found[0]

    def centre(self, region: int) -> tuple[float, float]:
        """A point in the middle: the centroid, unless that lies outside the region."""
        centres = self.geometry.centres
        if not 0 <= region < len(centres):
            raise sc.InputError(f"there is no region {region}; give an id up to {len(self) - 1}")
        return float(centres[region, 0]), float(centres[region, 1])

    def random_points(
        self, random: sc.Random, which: ArrayLike | None = None, *, count: int | None = None
    ) -> Any:
        """A uniform point in each region of `which`, as rows (x, y); for one id, a tuple.

        With `count`, that many points are spread by area over those regions, or over all.
        """
        if not isinstance(random, sc.Random):
            raise sc.InputError(f"random is {random!r:.80}; give the world's own, or a stream")
        ids = np.arange(len(self)) if which is None else self._ids(which)
        if count is not None and not (isinstance(count, numbers.Integral) and count >= 0):
            raise sc.InputError(f"count is {count!r:.80}; give a whole number from 0 up")
        if count and not ids.size:
            raise sc.InputError(f"no region is given for {count} points; give at least one id")
        rows = np.arange(ids.size if count is None else count)
        draws, regions = RandomArray(random.integer(0, 1 << 62), 0, rows, 0), ids.reshape(-1)
        if count is not None:
            regions = draws.choice(regions, self.area[regions]) if count else regions[:0]
        points = self.geometry.trapezoids.points(regions, draws)
        if count is not None:
            return points
        return points.reshape(*ids.shape, 2) if ids.ndim else tuple(points[0].tolist())

    def _ids(self, given: ArrayLike) -> Ids:
        ids = np.asarray(given)
        if ids.dtype == bool and ids.shape == self.shape:
            return np.flatnonzero(ids)
        if ids.size and (ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() >= len(self)):
            raise sc.InputError(
                f"the regions are {given!r:.80}; give ids from 0 to {len(self) - 1}, or a boolean "
                "for each region"
            )
        return ids.astype(np.int64)

    def sum(self, values: Raster | sc.CellField) -> Floats:
        """By id, the total of a raster or its field over the cells whose middles lie within."""
        field = values.field if isinstance(values, Raster) else values
        if not isinstance(raster := getattr(field, "space", None), Raster):
            raise sc.InputError(f"{values!r:.80} is not a raster; give one, or a field on one")
        cells = np.flatnonzero(~raster.blocked)
        regions = self.geometry.locator.many(*raster.centres()[cells].T)
        totals = np.bincount(regions + 1, field.values.reshape(-1)[cells], len(self) + 1)
        return totals[1:].astype(float)

    def project(self, points: Any, crs: Any = 4326) -> Floats:
        """Points of another system in the map's. By default they are longitude and latitude."""
        return project(points, crs, self.crs)

    def plane(self) -> sc.ContinuousSpace:
        """The continuous space over its extent, in the map's coordinates. It is always the same."""
        return self._plane

    def features(self) -> tuple[NDArray[np.object_], dict[str, NDArray[Any]], str | None]:
        """The polygons, the present values of all columns and fields, and the system."""
        columns = {
            name: (self[name] if name in self.field_names else values).copy()
            for name, values in self.map.columns.items()
        }
        for name, field in self.fields.items():
            if name not in self.field_names.values():
                while name in columns:
                    name += "_"
                columns[name] = field.values.copy()
        return self.shapes, columns, self.crs


class RegionsAdapter(GraphAdapter):
    description = "regions"
    level = -1
    space: Regions

    def field_class(self, base: Any) -> Any:
        return with_points(base)

    def add_field(self, name: str, dtype: type, visible: bool) -> MapField:
        if name in self.space.fields and name in self.space.field_names.values():
            raise sc.InputError(
                f"{name!r} is already a field of {self.space.name!r}, from a column of its file; "
                f"use its fields[{name!r}], or leave the column out with fields="
            )
        field = super().add_field(name, dtype, visible)
        assert isinstance(field, MapField)
        field.locate_with(self.space.geometry.locator)
        self.space.fields[field.name] = field
        return field

    # The picture

    def bounds(self) -> Bounds:
        return self.space.bounds

    def points(self, columns: Any) -> Any:
        """An agent's place follows from its id and its region, so it stays while they do."""
        regions, geometry = np.asarray(columns["location_id"], np.int64), self.space.geometry
        if not isinstance(columns, sc.Columns):
            return tuple(geometry.centres[regions].T)
        draws = RandomArray(0, 0, columns["id"], regions)
        return tuple(geometry.trapezoids.points(regions, draws).T)

    def cell_room(self) -> None:  # type: ignore[override]
        return None

    def agent_size(self, shape: Shape) -> float:
        left, bottom, right, top = self.bounds()
        count = 1 << max(sum(map(len, self.populations)) - 1, 0).bit_length()
        room = min(self.space.area.sum() / count, float(np.median(self.space.area)))
        return min(0.3 * math.sqrt(room), max(right - left, top - bottom) / 70)

    def fill(
        self, canvas: sc.Canvas, ids: NDArray[Any], color: Any, **scale: Unpack[Scale]
    ) -> None:
        canvas.polygons(self.space.shapes[ids], color, **scale)

    def painted_fields(self) -> list[Any]:
        """The one that `fill` names, or else the first that the world has added."""
        space = self.space
        if space.fill is not None:
            field = space.fields.get(space.field_names.get(space.fill, space.fill))
            return [field] if field in self.context.fields.values() else []
        own = space.field_names.values()
        return [each for each in super().painted_fields() if each.name not in own][:1]

    def paint_field(self, canvas: sc.Canvas, field: sc.CellField) -> None:
        self._fill_by(canvas, field.name, field.values)

    def _fill_by(self, canvas: sc.Canvas, label: str, values: NDArray[Any]) -> None:
        if values.dtype == bool:
            scale = Scale(categories={f"no {label}": TINT, label: SHADES[2]})
        elif values.dtype.kind in "fiu":
            scale = amounts_from_zero(values, SHADES, label)
        else:
            texts = ["none" if each is None else str(each) for each in values.tolist()]
            common = [text for text, _ in Counter(texts).most_common(len(KINDS))]
            kinds = {text: f"{color}90" for text, color in zip(common, KINDS, strict=False)}
            values = np.array([text if text in kinds else "other" for text in texts])
            rest = {"other": TINT} if "other" in values else {}
            scale = Scale(
                categories=rest | kinds if "other" in kinds else kinds | rest, label=label
            )
        canvas.polygons(self.space.shapes, values, **scale)

    def paint(self, canvas: sc.Canvas) -> None:
        space, is_filled = self.space, bool(self.painted_fields())
        if (
            space.fill is not None
            and space.field_names.get(space.fill, space.fill) not in space.fields
        ):
            self._fill_by(canvas, space.fill, space[space.fill])
        elif not is_filled and all(each.level >= self.level for each in self.context.adapters):
            canvas.polygons(space.shapes, TINT)
        if space.blocked.any():
            self.fill(canvas, np.flatnonzero(space.blocked), "wall")
        lines = outlines_of(space.shapes)
        canvas.lines(np.stack([lines.starts, lines.ends], axis=1), OUTLINE)
        atlas_of(self.context).paint_scale_bar(canvas, self)
