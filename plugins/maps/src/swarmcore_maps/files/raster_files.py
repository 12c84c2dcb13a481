"""GeoTIFFs and ASCII grids through rasterio, as they are stored."""

import json
import os
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.local_files import RASTERS, copies_of
from swarmcore_maps.layers import Floats

MOST_CELLS = 100_000_000
_HEADER = re.compile(rb"(?i)(?:\s*(?:n(?:cols|rows|odata\w*)|[xy]ll\w+|cellsize|d[xy])[ \t]+\S+)+")


@dataclass(frozen=True, eq=False)
class Pixels:
    name: str
    values: Floats  # by [row, column], with NaN where there are no data
    transform: Floats  # the six numbers of an affine map from column and row to x and y
    crs: str | None = None  # None if the source does not say
    notes: tuple[str, ...] = ()
    unit: str = ""  # of the values, as the source names it
    # A value is the stored number × scale + offset.
    scale: float = 1.0
    offset: float = 0.0


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MOST_CELLS:
        raise sc.InputError(
            f"{name} has {width:,} by {height:,} cells, over {MOST_CELLS:,}; cut out the part you "
            "need, or use larger cells"
        )


def pixels_in_file(source: str | os.PathLike[str], band: Any, layer: str | None) -> Pixels:
    import rasterio  # type: ignore[import-untyped]

    name = Path(source).name
    with copies_of(source, RASTERS) as copies, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        if layer is not None and (layer := str(layer)) not in copies:
            raise sc.InputError(f"{name}: {sc.unknown('layer', str(layer), copies)}")
        if layer is None and len(copies) > 1:
            raise sc.InputError(
                f"{name} holds several rasters: {', '.join(copies)}; choose one with layer="
            )
        path = copies[layer or next(iter(copies))]
        options = {"driver": "GTiff"}
        try:
            if path.suffix == ".asc":
                _prepare_grid(path, name)
                options = {"driver": "AAIGrid", "DATATYPE": "Float64"}
            with rasterio.open(path, **options) as file:
                return _read(file, name, band, path.with_suffix(".prj"))
        except (rasterio.errors.RasterioError, rasterio.errors.CRSError, UnicodeError) as error:
            cause = str(error.__cause__ or error).replace(str(path), name).replace(path.name, name)
            raise sc.InputError(
                f"cannot read {source}: {cause.rstrip('.')}; save it again"
            ) from None


def _prepare_grid(path: Path, name: str) -> None:
    """Make the copy plain ASCII. GDAL reads a word as 0 and skips what is left over, so check."""
    data = path.read_bytes()
    if (encoding := json.detect_encoding(data)) != "utf-8":
        data = data.decode(encoding).encode()
    header = _HEADER.match(data)
    words = header[0].lower().split() if header else []
    about = dict(zip(words[::2], words[1::2], strict=True))
    if not (header and all(about.get(key, b"").isdigit() for key in (b"ncols", b"nrows"))):
        raise sc.InputError(f"{name} does not begin with ncols and nrows; mend its header")
    width, height = int(about[b"ncols"]), int(about[b"nrows"])
    check_size(name, width, height)
    count, first = 0, header[0].count(b"\n") + 1
    with path.open("wb") as copy:
        copy.write(b"".join(b"%s %s\n" % pair for pair in about.items()))
        lines = data[header.end() :].rstrip(b"\x1a").splitlines()
        for number, line in enumerate([b" ".join(about.values()), *lines], first - 1):
            try:
                count += len(np.array(line.replace(b",", b".").split(), np.float64))
            except ValueError as error:
                word = str(error).rpartition(": b")[2]
                where = "the header" if number < first else f"line {number}"
                raise sc.InputError(
                    f"{where} of {name} has {word:.80}, which is no number; write numbers with "
                    "spaces between them, and NODATA_value for a gap"
                ) from None
        copy.writelines(line + b"\n" for line in lines if line.strip())
    if (count := count - len(about)) != width * height:
        raise sc.InputError(
            f"{name} has {count:,} values for {width:,} by {height:,} cells; mend its header or "
            "save it again"
        )


def _read(file: Any, name: str, band: Any, prj: Path) -> Pixels:
    check_size(name, file.width, file.height)
    notes = []
    if band is None and sum(each.name != "alpha" for each in file.colorinterp) > 1:
        notes.append(f"took the first of {file.count} bands; choose another with band")
    if band in file.descriptions and isinstance(band, str):
        band = file.descriptions.index(band) + 1
    band = 1 if band is None else band
    if isinstance(band, bool) or band not in file.indexes:
        raise sc.InputError(f"band is {band!r:.80}; {name} has the bands 1 to {file.count}")
    band = int(band)
    if file.transform.is_identity or file.transform.is_degenerate:
        raise sc.InputError(
            f"{name} does not say where its cells are; georeference it, or give its values as an "
            "array with corner and cell_size"
        )
    if "complex" in file.dtypes[band - 1]:
        raise sc.InputError(f"{name} holds complex numbers; give a raster of real ones")
    values = file.read(band, out_dtype=np.float64)
    values[(file.read_masks(band) == 0) | np.isinf(values)] = np.nan
    scale, offset, unit = file.scales[band - 1], file.offsets[band - 1], file.units[band - 1] or ""
    values *= scale
    values += offset
    if not unit and prj.exists() and re.search(rb"(?im)^zunits\s+feet", prj.read_bytes()):
        unit = "feet"  # as ArcInfo says it
    crs = file.crs.to_wkt(version="WKT2_2019") if file.crs else None
    if crs is None and prj.exists():  # GDAL reads none beside a GeoTIFF, and not every kind of WKT
        crs = prj.read_text("utf-8-sig", "replace").strip() or None
    transform = np.array(file.transform[:6])
    return Pixels(name, values, transform, crs, tuple(notes), unit, scale, offset)
