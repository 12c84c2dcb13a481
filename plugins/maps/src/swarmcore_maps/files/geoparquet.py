"""Writing maps and agents as GeoParquet."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.features import Shapes, column_of
from swarmcore_maps.files.systems import LOCAL, system_of
from swarmcore_maps.files.vector_files import LOCAL_KEY
from swarmcore_maps.layers import RasterMap, RegionMap, RoadMap

_KIND = sc.FileKind("Parquet file", rb"PAR1")
#: By shapely's ids. A ring is written as a line.
_TYPES = (
    *("Point", "LineString", "LineString", "Polygon"),
    *("MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"),
)
_UNKNOWN = object()
Table = tuple[Shapes, Mapping[str, Any], Any]  # shapes, columns and system


def write_geoparquet(
    path: str | os.PathLike[str], what: Any, *, crs: Any = None, overwrite: bool = False
) -> None:
    """Write a map, a space of this package, a population, or a table with `x` and `y`.

    `crs` is the system of the points of a population or table, or a map that has it. Without
    `overwrite`, only a Parquet file is replaced.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq
    import shapely

    output = sc.OutputFile(path, _KIND, overwrite)
    shapes, columns, own = _table_of(what)
    arrays = {str(name): _arrow(values) for name, values in columns.items()}
    name = "geometry"
    while name in arrays:
        name += "_"
    about = {"encoding": "WKB", "crs": _projjson(own, crs)}
    ids = np.unique(shapely.get_type_id(shapes))
    about["geometry_types"] = sorted({_TYPES[each] for each in ids if each >= 0})
    if len(shapes) and not (shapely.is_missing(shapes) | shapely.is_empty(shapes)).all():
        about["bbox"] = shapely.total_bounds(shapes).tolist()
    arrays[name] = pa.array(shapely.to_wkb(shapes, output_dimension=2), pa.binary())
    metadata = {"version": "1.0.0", "primary_column": name, "columns": {name: about}}
    marks = {LOCAL_KEY: "true"} if about["crs"] is None else {}
    table = pa.table(arrays, metadata={b"geo": json.dumps(metadata), **marks})
    with output.writing() as file:
        pq.write_table(table, file)


def _projjson(own: Any, given: Any) -> Any:
    """None stands for no real place, where a missing entry would mean degrees."""
    if given is None and own is _UNKNOWN:
        raise sc.InputError(
            "the points do not say which system they are in; give crs=, as a map of their world, "
            'an EPSG code, or "local" for no real place'
        )
    crs = own if given is None else getattr(given, "crs", given)
    system = None if crs is None or (isinstance(crs, str) and crs == LOCAL) else system_of(crs)
    has_both = given is not None and own not in (None, _UNKNOWN)
    if has_both and (system is None or not system.equals(own, ignore_axis_order=True)):
        raise sc.InputError(
            f"crs is {given!r:.80}, but the data are in {system_of(own).name}; leave it out"
        )
    return None if system is None else system.to_json_dict()


def _table_of(what: Any) -> Table:
    if isinstance(what, RoadMap):
        columns = {**what.edge_columns(), "speed": what.speed, **what.columns}
        return what.edge_lines(), columns, what.crs
    if isinstance(what, RegionMap):
        return what.shapes, what.columns, what.crs
    if isinstance(what, RasterMap):
        return _cells(what)
    if callable(getattr(what, "features", None)):
        shapes, columns, crs = what.features()
        return np.asarray(shapes, object), columns, crs
    if isinstance(what, sc.Population):
        return _points(what.table(), getattr(what.space, "crs", _UNKNOWN))
    return _points(what, _UNKNOWN)


def _cells(raster: RasterMap) -> Table:
    import shapely

    x, y = np.nonzero(~np.isnan(raster.values))
    left, right = (raster.left + (x + k) * raster.cell_size for k in (0, 1))
    bottom, top = (raster.bottom + (y + k) * raster.cell_size for k in (0, 1))
    return shapely.box(left, bottom, right, top), {"value": raster.values[x, y]}, raster.crs


def _points(table: Any, crs: Any) -> Table:
    import shapely

    names = getattr(table, "column_names", getattr(table, "columns", table))
    if not (isinstance(table, Mapping) or names is not table) or not {"x", "y"} <= set(names):
        raise sc.InputError(
            f"cannot write {table!r:.80} as GeoParquet; give a map, a space of a map, or a "
            "population or table with the columns x and y"
        )
    columns = {name: table[name] for name in names}
    places = np.column_stack([np.asarray(columns[name], np.float64) for name in "xy"])
    points = np.asarray(shapely.points(places))
    points[~np.isfinite(places).all(axis=1)] = None
    return points, columns, crs


def _arrow(values: Any) -> Any:
    """NaN becomes null. Objects that are not all text become their JSON, if they are no numbers."""
    import pyarrow as pa

    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    values = np.asarray(values)
    if values.ndim > 1:
        return pa.array(values.tolist())
    if values.dtype.kind == "O" and (values := column_of(values)).dtype.kind == "O":
        texts = [
            v if isinstance(v, str | None) else json.dumps(v, ensure_ascii=False) for v in values
        ]
        return pa.array(texts, pa.string())
    return pa.array(values, mask=np.isnan(values) if values.dtype.kind == "f" else None)
