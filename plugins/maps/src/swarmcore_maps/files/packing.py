"""What a source holds, as compressed bytes. Unpacking them runs no code and opens no file."""

import dataclasses
import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.features import Features, column_of, objects
from swarmcore_maps.files.local_files import LARGEST
from swarmcore_maps.files.raster_files import Pixels
from swarmcore_maps.layers import RasterMap, RegionMap, RoadMap

#: By their names in stored files, which must not change.
_CLASSES: dict[str, Any] = {
    "features": Features,
    "pixels": Pixels,
    "roads": RoadMap,
    "regions": RegionMap,
    "raster": RasterMap,
}


def packed(content: Any) -> bytes:
    """An .npz archive whose first array is JSON, which refers to the others by number."""
    import shapely

    arrays: list[Any] = []

    def tree(value: Any, name: str = "") -> Any:
        if name == "shapes":
            wkb = shapely.to_wkb(value, byte_order=1)
            sizes = np.array([len(each) for each in wkb])
            return ["shapes", tree(np.frombuffer(b"".join(wkb), np.uint8)), tree(sizes)]
        if name == "columns":
            return ["columns", {key: tree(np.asarray(each)) for key, each in value.items()}]
        if isinstance(value, np.ndarray) and value.dtype.kind == "O":
            return ["objects", column_of(value).tolist()]
        if isinstance(value, np.ndarray):
            arrays.append(np.ascontiguousarray(value))
            return ["array", len(arrays)]
        return ["plain", value.item() if isinstance(value, np.generic) else value]

    kind = next(name for name, cls in _CLASSES.items() if isinstance(content, cls))
    names = [each.name for each in dataclasses.fields(content) if each.name != "name"]
    head = json.dumps([kind, {name: tree(getattr(content, name), name) for name in names}])
    archive = io.BytesIO()
    np.savez(archive, np.frombuffer(head.encode(), np.uint8), *arrays)
    return zlib.compress(archive.getbuffer(), 1)


def unpacked(data: bytes, name: str) -> Any:
    import shapely

    def value_of(tag: str, first: Any, second: Any = None) -> Any:
        if tag == "shapes":
            wkb, stops = value_of(*first).tobytes(), np.cumsum(value_of(*second)).tolist()
            return shapely.from_wkb(
                objects(wkb[a:b] for a, b in zip([0, *stops], stops, strict=False))
            )
        if tag == "columns":
            return {key: value_of(*each) for key, each in first.items()}
        if tag == "array":
            return arrays[f"arr_{first}"]
        return (
            objects(first) if tag == "objects" else tuple(first) if type(first) is list else first
        )

    try:
        with np.load(io.BytesIO(zlib.decompressobj().decompress(data, LARGEST))) as arrays:
            kind, trees = json.loads(arrays["arr_0"].tobytes())
            values = {key: value_of(*each) for key, each in trees.items()}
        cls = _CLASSES[kind]
        return cls(name, **values) if cls in (Features, Pixels) else cls(**values)
    except (
        *(ValueError, TypeError, KeyError, AttributeError, EOFError),
        *(zlib.error, zipfile.BadZipFile, shapely.errors.ShapelyError),
    ):
        raise sc.InputError(f"the stored copy of {name} is damaged; give the file again") from None
