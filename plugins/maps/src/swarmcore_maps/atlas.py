"""What the layers of one world share: a system of coordinates and a scale bar."""

import functools
import math
import os
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import swarmcore as sc
from swarmcore.adapters import Bounds, WorldContext, context_of, union

from .files.features import Shapes, objects
from .files.systems import system_of, transformed
from .layers import Floats, RasterMap, RegionMap, RoadMap
from .scale_bar import paint_scale_bar

if TYPE_CHECKING:
    from pyproj import CRS

Layer = RoadMap | RegionMap | RasterMap
L = TypeVar("L", bound=Layer)
T = TypeVar("T")
FAR = 50_000  # metres; a layer may lie this far from the others, or as far as they are wide


class Atlas:
    """The layers of one world. Get it with `atlas_of`."""

    def __init__(self, context: WorldContext) -> None:
        self._context = context
        #: The WKT of the world's system. None before the first layer, and for no real place.
        self.crs: str | None = None
        self._extents: dict[str, Bounds] = {}  # by the layer's name

    def read(self, name: str, reader: Callable[..., L], source: Any, **options: Any) -> L:
        """What `reader(source, **options)` gives, in the world's system."""
        world: sc.World = self._context.engine.world
        if not self._context.declaring:
            raise sc.StateError(f"the layer {name!r} is structure; make it in setup()")
        if not isinstance(name, str) or not name or name in self._extents:
            raise sc.InputError(
                f"{name!r:.80} cannot name a layer; give each its own word, with name="
            )
        if (wanted := options.pop("to", None)) is not None:
            use_crs(world, wanted)
        if isinstance(source, Layer) and source.crs is None and options.get("crs") is None:
            self._check_kind(name, None)
        options["to"] = self.crs
        inputs = (source, *(part for pair in sorted(options.items()) for part in pair))
        layer = self.keep((name, "data"), inputs, lambda: reader(source, **options))
        self._check_kind(name, layer.crs)
        extent = bounds_of(layer)
        self._check_near(name, extent)
        self.crs, self._extents[name] = self.crs or layer.crs, extent
        for note in layer.notes:
            world.announce(f"{name}: {note}")
        return layer

    def keep(self, key: Hashable, inputs: tuple[Any, ...], make: Callable[[], T]) -> T:
        """What `make()` returns, kept through a reset unless setup() then gives other inputs."""
        kept: dict[Hashable, tuple[tuple[Any, ...], Any]]
        kept = self._context.engine.world.once("swarmcore_maps", dict)
        old = kept.get(key)
        if old is None or len(old[0]) != len(inputs) or not all(map(_same, old[0], inputs)):
            kept[key] = inputs, make()
        made: T = kept[key][1]
        return made

    def paint_scale_bar(self, canvas: sc.Canvas, adapter: sc.SpaceAdapter[Any]) -> None:
        """Every layer's adapter calls this from `paint`, and the topmost gets the bar."""
        every = self._context.adapters
        layers = [each for each in every if each is adapter or hasattr(each.space, "crs")]
        if layers and max(reversed(layers), key=lambda each: each.level) is adapter:
            paint_scale_bar(canvas, union([each.bounds() for each in layers]))

    def _check_kind(self, name: str, crs: str | None) -> None:
        if crs is None and self.crs is not None:
            raise sc.InputError(
                f"the layer {name!r} is a map of no real place, but this world's map is of a real "
                "one; say where the layer lies with crs=, or give a file for it"
            )
        if crs is not None and self.crs is None and self._extents:
            raise sc.InputError(
                f"the layer {name!r} is of a real place, but {next(iter(self._extents))!r} is a "
                "map of no real place; say where that lies with crs=, or give a file for it too"
            )

    def _check_near(self, name: str, extent: Bounds) -> None:
        if not self._extents:
            return
        others = union(list(self._extents.values()))
        gap = math.hypot(
            *(max(extent[k] - others[k + 2], others[k] - extent[k + 2], 0) for k in (0, 1))
        )
        if gap > max(FAR, *(math.dist(box[:2], box[2:]) for box in (extent, others))):
            raise sc.InputError(
                f"the layer {name!r} lies {gap / 1000:,.0f} km from "
                f"{' and '.join(map(repr, self._extents))}; give layers of one place, or if a "
                "file names the wrong system of coordinates, give the right one with crs="
            )


def atlas_of(world: sc.World | WorldContext) -> Atlas:
    """That of a world, or of an adapter's `context`."""
    if not isinstance(world, sc.World | WorldContext):
        raise sc.InputError(
            f"{world!r:.80} is not a world; in setup(), give the world first: Roads(self, file)"
        )
    context = context_of(world) if isinstance(world, sc.World) else world
    atlas: Atlas = context.shared.setdefault(Atlas, Atlas(context))
    return atlas


def use_crs(world: sc.World, crs: Any) -> None:
    """Choose the system in metres to which all layers are projected, before the first is made."""
    atlas, system = atlas_of(world), system_of(crs)
    if not system.is_projected or system.axis_info[0].unit_conversion_factor != 1:
        raise sc.InputError(
            f"{system.name} is not projected in metres; give a system that is, such as a UTM zone"
        )
    if not atlas._extents:  # noqa: SLF001
        atlas.crs = system.to_wkt()
    elif atlas.crs is None or not system.equals(atlas.crs, ignore_axis_order=True):
        raise sc.InputError(
            f"this world's first layer has decided its system, so it cannot be {system.name}; "
            "call use_crs() before making any layer"
        )


def project(points: Any, crs: Any, to: str | None) -> Floats:
    """A point (x, y) or rows of them, from the system `crs` to a map's.

    Shapely points will do, and a GeoSeries that has a system is taken to be in that.
    """
    if to is None:
        raise sc.InputError(
            "points cannot be projected to a map of no real place; say where the map lies with crs="
        )
    if getattr(points, "crs", None) is not None:
        return points_in(points, to)
    given = points_in(points, to)
    rows, source = given.reshape(-1, 2), _system(crs)
    found = transformed(rows, source, _system(to))
    is_lost = np.isfinite(rows).all(axis=1) & ~np.isfinite(found).all(axis=1)
    for x, y in rows[is_lost][:1].tolist():
        raise sc.InputError(
            f"({x:.10g}, {y:.10g}) in {source.name} has no place in the map's system; give the "
            "longitude or easting first, and the points' own system as crs"
        )
    return found.reshape(given.shape).copy()


def points_in(given: Any, crs: str | None) -> Floats:
    """An array whose last axis holds x and y, from numbers or from points that `shapes_in` takes.

    A missing or empty shape gives NaN.
    """
    try:
        points = np.asarray(None if hasattr(given, "crs") else given, float)
    except (TypeError, ValueError):
        points = np.empty(())
    if points.shape == (0,) or points.shape[-1:] == (2,):
        return points if points.size or points.ndim > 1 else points.reshape(0, 2)
    import shapely

    shapes = _shapes(given)
    if shapes is None or (shapely.get_type_id(shapes) > 0).any():
        raise sc.InputError(
            f"{given!r:.80} is not a point; give (x, y), rows of them, or shapely points"
        )
    found, rows = shapely.get_coordinates(shapes_in(given, crs), return_index=True)
    points = np.full((len(shapes), 2), np.nan)
    points[rows] = found
    return points[0] if isinstance(given, shapely.Geometry) else points


def shapes_in(given: Any, crs: str | None) -> Shapes:
    """A flat array, from one shapely geometry, a list or array, a GeoSeries or a GeoDataFrame.

    Those that have a system are projected to `crs`, a map's. A missing shape stays None.
    """
    import shapely

    if (shapes := _shapes(given)) is None:
        raise sc.InputError(
            f"{given!r:.80} is not a shape; give a shapely geometry, a list of them, or a GeoSeries"
        )
    if (own := getattr(given, "crs", None)) is None:
        return shapes
    if crs is None:
        raise sc.InputError(
            f"the shapes are in {_system(own).name}, but the map is of no real place; say where "
            "it lies with crs=, or give the shapes without their system, as .geometry.to_numpy()"
        )
    return np.asarray(shapely.transform(shapes, lambda points: project(points, own, crs)))


def _shapes(given: Any) -> Shapes | None:
    import shapely

    if isinstance(given, shapely.Geometry):
        return objects([given])
    try:
        shapes = np.asarray(getattr(given, "geometry", given), object)
    except ValueError:
        return None
    return shapes if shapes.ndim == 1 and shapely.is_valid_input(shapes).all() else None


def _system(crs: Any) -> "CRS":
    return _named_system(crs) if isinstance(crs, str | int) else system_of(crs)


_named_system = functools.lru_cache(maxsize=32)(system_of)


def bounds_of(layer: Layer) -> Bounds:
    """Its left, bottom, right and top."""
    if isinstance(layer, RasterMap):
        width, height = (count * layer.cell_size for count in layer.values.shape)
        box: Any = layer.left, layer.bottom, layer.left + width, layer.bottom + height
    elif isinstance(layer, RegionMap):
        import shapely

        box = shapely.total_bounds(layer.shapes)
    else:
        box = *layer.points.min(axis=0), *layer.points.max(axis=0)
    left, bottom, right, top = map(float, box)
    return left, bottom, right, top


def plane_over(bounds: Bounds) -> sc.ContinuousSpace:
    """A continuous space that holds every point within these bounds."""
    low, high = np.reshape(bounds, (2, 2))
    size = high - low
    size = np.where(low + size < high, np.nextafter(size, np.inf), size)
    return sc.ContinuousSpace(tuple(size.tolist()), origin=tuple(low.tolist()))


def _same(old: Any, new: Any) -> bool:
    is_plain = type(old) is type(new) and isinstance(old, str | int | float | os.PathLike)
    return old is new or (is_plain and old == new)
