"""Shapefiles, GeoJSON, GeoPackages and OpenStreetMap through pyogrio, and GeoParquet by pyarrow."""

import json
import os
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.features import Features, Kind, objects, selected
from swarmcore_maps.files.local_files import OSM_START, VECTORS, copies_of
from swarmcore_maps.files.systems import LOCAL

_TYPES = ("Point", "Line", "Curve", "Polygon", "Surface")
_FITTING = {"line": ("Line", "Curve"), "polygon": ("Polygon", "Surface")}
_OSM_LAYERS = {"lines": "LineString", "multipolygons": "MultiPolygon"}
#: In the metadata of GeoParquet, which by itself cannot tell no real place from an unknown one.
LOCAL_KEY = b"swarmcore_maps:local"


class _Layer(NamedTuple):
    path: Path
    inner_name: str | None  # in a file that has several
    type: str  # of its shapes, in GDAL's words


def features_in_file(source: str | os.PathLike[str], kind: Kind, layer: str | None) -> Features:
    import pyarrow as pa
    import shapely
    from pyogrio import errors  # type: ignore[import-untyped]

    name = Path(source).name
    failures = errors.DataSourceError, errors.DataLayerError, pa.ArrowException, OSError
    with copies_of(source, VECTORS) as copies, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            chosen = _chosen(_layers(copies), kind, layer, name)
            read = _read_parquet if chosen.path.suffix == ".parquet" else _read_with_gdal
            wkb, columns, crs = read(chosen)
            shapes = shapely.from_wkb(wkb, on_invalid="fix")
        except sc.InputError:
            raise
        except (*failures, ValueError, KeyError, RecursionError, NotImplementedError) as error:
            cause = str(error).partition(";")[0].rstrip(".")
            for copy in copies.values():
                cause = cause.replace(str(copy), name)
            raise sc.InputError(f"cannot read {source}: {cause}; save it again") from None
    # GDAL reports what it could not read as a RuntimeWarning.
    remarks = dict.fromkeys(str(w.message) for w in caught if w.category is RuntimeWarning)
    notes = [f"GDAL says: {each}" for each in remarks if str(chosen.path.parent) not in each]
    return selected(name, shapes, columns, crs, kind, notes[:3])


def _layers(copies: dict[str, Path]) -> dict[str, _Layer]:
    import pyogrio

    layers = {}
    for name, path in copies.items():
        if path.suffix in (".geojson", ".parquet"):
            layers[name] = _Layer(path, None, "Unknown")
            continue
        is_osm = path.suffix in (".osm", ".pbf")
        for inner, shape_type in _OSM_LAYERS.items() if is_osm else pyogrio.list_layers(str(path)):
            if shape_type is not None and path.suffix == ".shp":
                layers[name] = _Layer(path, None, shape_type)
            elif shape_type is not None:
                key = inner if len(copies) == 1 else f"{name}/{inner}"
                layers[key] = _Layer(path, inner, shape_type)
    return layers


def _address(path: Path) -> str:
    """A prefix keeps GDAL from trying its other drivers."""
    return {".geojson": "GeoJSON:"}.get(path.suffix, "") + str(path)


def _chosen(layers: dict[str, _Layer], kind: Kind, wanted: str | None, name: str) -> _Layer:
    if wanted is not None:
        if str(wanted) not in layers:
            raise sc.InputError(f"{name}: {sc.unknown('layer', str(wanted), layers)}")
        return layers[str(wanted)]
    if len(layers) == 1:
        return next(iter(layers.values()))

    def has(layer: _Layer, words: tuple[str, ...]) -> bool:
        return any(word in layer.type.replace("CurvePolygon", "Polygon") for word in words)

    fitting = [key for key, each in layers.items() if has(each, _FITTING[kind])]
    fitting = fitting or [key for key, each in layers.items() if not has(each, _TYPES)]
    if not fitting:
        raise sc.InputError(f"{name} has no layer of {kind}s; give a map of {kind}s")
    if len(fitting) > 1:
        raise sc.InputError(
            f"{name} has several layers that may hold {kind}s: {', '.join(fitting)}; choose one "
            f'with layer="{fitting[0]}" (in a command, --set NAME.layer={fitting[0]})'
        )
    return layers[fitting[0]]


def _read_with_gdal(layer: _Layer) -> tuple[Any, dict[str, Any], str | None]:
    from pyogrio import raw

    is_linked, count = _prepare_json(layer.path) if layer.path.suffix == ".geojson" else (False, 0)
    options: dict[str, Any] = {"force_2d": True, "datetime_as_string": True}
    if layer.path.suffix == ".osm":
        _prepare_osm(layer.path)
    if layer.path.suffix in (".osm", ".pbf"):
        options["USE_CUSTOM_INDEXING"] = "NO"  # which needs ids that ascend, unlike an editor's
    about, _, wkb, values = raw.read(_address(layer.path), layer=layer.inner_name, **options)
    wkb = objects(()) if wkb is None else wkb
    if len(wkb) < count:  # GDAL skips them without a word
        raise ValueError(f'{count - len(wkb):,} of its features lack "type": "Feature"')
    columns = dict(zip(about["fields"], values, strict=True))
    for (name, each), dtype in zip(columns.items(), about["dtypes"], strict=True):
        if dtype == "bool" and each.dtype.kind == "f":  # as pyogrio gives those with gaps
            columns[name] = np.where(np.isnan(each), np.array(None), each == 1)
    return wkb, columns, None if is_linked else about["crs"]


def _prepare_osm(path: Path) -> None:
    """GDAL chooses a driver by words in the first kilobytes, so leave only this one's there."""
    data = path.read_bytes()
    if (start := re.match(OSM_START, data)) is not None:
        with path.open("wb") as copy:
            copy.writelines([start[1] or b"", b"<osm", b" " * 100_000, data[start.end() :]])


def _prepare_json(path: Path) -> tuple[bool, int]:
    """Make the copy UTF-8, with no link to a system, which GDAL would fetch.

    Returns whether it had such a link, and how many features it lists.
    """
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data))
    del data
    links = []

    def unlinked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        kept = [pair for pair in pairs if not _is_link(*pair)]
        links.extend([True] * (len(pairs) - len(kept)))
        return dict(kept)

    def outline(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """Keeping no more than this saves the memory of the whole document."""
        return unlinked([p for p in pairs if p[0].lower().startswith(("type", "crs", "features"))])

    top = json.loads(text, object_pairs_hook=outline, parse_float=len, strict=False)
    if links:
        text = json.dumps(json.loads(text, object_pairs_hook=unlinked, strict=False))
    path.write_bytes(text.encode())
    return bool(links), len(top["features"]) if isinstance(top.get("features"), list) else 0


def _is_link(key: str, value: Any) -> bool:
    if not isinstance(value, dict) or key.lower().partition("\0")[0] != "crs":
        return False
    types = [str(each).lower() for name, each in value.items() if name[:4].lower() == "type"]
    return any(each.startswith(("link", "url")) for each in types)


def _read_parquet(layer: _Layer) -> tuple[Any, dict[str, Any], str | None]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(layer.path) as file:
        table, metadata = file.read(), file.metadata.metadata or {}
    if b"geo" not in metadata:
        raise ValueError("it is Parquet, but not GeoParquet")
    about = json.loads(metadata[b"geo"])
    main = about["columns"][about["primary_column"]]
    if main["encoding"] != "WKB":
        raise ValueError(f"its shapes are stored as {main['encoding']}, and not as WKB")
    crs = main.get("crs", "OGC:CRS84")
    if crs is None and LOCAL_KEY in metadata:
        crs = LOCAL
    columns = {
        name: objects(table[name].to_pylist())
        for name in table.column_names
        if name not in about["columns"] and not name.startswith("__index_level")
    }
    wkb = np.array(table[about["primary_column"]].to_pylist(), object)
    return wkb, columns, json.dumps(crs) if isinstance(crs, dict) else crs
