"""What a source holds, be it a file or an object, before any projecting or joining."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.features import Features, Kind, Shapes, objects, selected
from swarmcore_maps.files.graphs import features_of_graph
from swarmcore_maps.files.raster_files import Pixels, pixels_in_file
from swarmcore_maps.files.systems import LOCAL
from swarmcore_maps.files.vector_files import features_in_file
from swarmcore_maps.layers import RasterMap, RegionMap, RoadMap


def road_content(source: Any, layer: str | None = None) -> Features | RoadMap:
    return source if isinstance(source, RoadMap) else _features_of(source, "line", layer)


def region_content(source: Any, layer: str | None = None) -> Features | RegionMap:
    return source if isinstance(source, RegionMap) else _features_of(source, "polygon", layer)


def raster_content(
    source: Any, layer: str | None = None, band: Any = None, corner: Any = None
) -> Pixels | RasterMap:
    """The transform of an array has NaN for the size of its cells."""
    is_file = isinstance(source, str | os.PathLike)
    if corner is not None and (is_file or isinstance(source, RasterMap)):
        raise sc.InputError("corner is given, but only an array needs one; leave it out")
    if is_file:
        return pixels_in_file(source, band, layer)
    if layer is not None or band is not None:
        raise sc.InputError("only a file has layers and bands; leave layer and band out")
    if isinstance(source, RasterMap):
        return source
    try:
        values = np.ma.masked_invalid(np.ma.array(source, np.float64, copy=True)).filled(np.nan)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2 or not values.size:
        raise sc.InputError(
            f"the raster is {source!r:.80}; give the name of a file, or numbers by [x, y]"
        )
    try:
        left, bottom = np.asarray_chkfinite((0, 0) if corner is None else corner, np.float64)
    except (TypeError, ValueError):
        raise sc.InputError(f"corner is {corner!r:.80}; give x and y of the bottom left") from None
    return Pixels("the array", values.T, np.array([np.nan, 0, left, 0, np.nan, bottom]), LOCAL)


def _features_of(source: Any, kind: Kind, layer: str | None) -> Features:

    if isinstance(source, str | os.PathLike):
        return features_in_file(source, kind, layer)
    if layer is not None:
        raise sc.InputError(f"layer is {layer!r:.80}, but only a file has layers; leave it out")
    if kind == "line" and hasattr(source, "is_directed") and hasattr(source, "edges"):
        return features_of_graph(source)
    if hasattr(source, "geometry") and hasattr(source, "crs"):
        return _of_frame(source, kind)
    return selected("the list of shapes", _plain_shapes(source, kind), {}, LOCAL, kind)


def _of_frame(frame: Any, kind: Kind) -> Features:
    columns = {}
    if hasattr(frame, "columns"):
        attributes = frame.loc[:, [str(each) != "geometry" for each in frame.dtypes]]
        named = [each for each in frame.index.names if each and each not in frame.columns]
        for name in named:
            columns[str(name)] = frame.index.get_level_values(name).to_numpy()
        for name, values in attributes.items():
            is_plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
            columns[str(name)] = (
                values.to_numpy()
                if is_plain
                else np.where(values.isna(), None, values.astype(object))
            )
    crs = None if frame.crs is None else frame.crs.to_wkt()
    shapes = np.asarray(frame.geometry.array, object)
    return selected(f"the {type(frame).__name__}", shapes, columns, crs, kind)


def _plain_shapes(source: Any, kind: Kind) -> Shapes:
    import shapely

    def shape_of(item: Any) -> Any:
        if item is None or isinstance(item, shapely.Geometry):
            return item
        return shapely.LineString(item) if kind == "line" else shapely.Polygon(item)

    try:
        if isinstance(source, shapely.Geometry):
            return shapely.get_parts(source)
        if isinstance(source, Mapping | bytes):
            raise TypeError
        items = list(source)
        is_one = bool(items) and np.ndim(items[0]) == 1  # a list of points
        return objects(map(shape_of, [items] if is_one else items))
    except (TypeError, ValueError, IndexError, shapely.errors.ShapelyError):
        raise sc.InputError(
            f"the source of the {kind}s is {source!r:.80}; give the name of a file, a "
            f"GeoDataFrame, or a list of shapely {kind}s or of their lists of points"
        ) from None
