"""Reading a raster, and bringing it to square cells with north at the top."""

import dataclasses
import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.parameters import RasterFile, opened
from swarmcore_maps.files.raster_files import Pixels, check_size
from swarmcore_maps.files.raster_values import in_metres, without_gaps
from swarmcore_maps.files.systems import LOCAL, Projection, projection_for
from swarmcore_maps.layers import Floats, RasterMap

RESAMPLINGS = ("nearest", "bilinear", "cubic", "average", "mode", "min", "max", "sum")
_SLACK = 1e-3  # cells by which a raster may be off, at its far side, and still count as square
# GDAL is told the way between the systems, and needs only stand-ins for them, with x first.
_ANY_PLANE, _ANY_GLOBE = "EPSG:3857", "OGC:CRS84"
_Cells = tuple[float, float, float, int, int]  # left, bottom, size, columns and rows


def read_raster(
    source: Any,
    *,
    crs: Any = None,
    to: Any = None,
    layer: str | None = None,
    band: int | str | None = None,
    resampling: str = "nearest",
    cell_size: float | None = None,
    corner: tuple[float, float] | None = None,
    nodata: float | Sequence[float] | None = None,
) -> RasterMap:
    """A GeoTIFF, an ASCII grid, or an array by [x, y] whose bottom left is at `corner`.

    `crs` is the source's system, if it has none or a wrong one, and `to` the system wanted.
    `cell_size` is that of an array's cells, and for any other source the metres wanted.
    `nodata` is the value of cells without data, if the source does not declare it.
    """
    options = {"crs": crs, "resampling": resampling, "cell_size": cell_size, "nodata": nodata}
    return _read(source, to, None, options | {"layer": layer, "band": band, "corner": corner})


def read_raster_like(source: Any, like: RasterMap, to: Any = None, **options: Any) -> RasterMap:
    """On the cells of `like`, with the keywords of `read_raster`."""
    if isinstance(source, np.ndarray | list):
        if options.get("corner") is None:
            if np.shape(source) != like.values.shape:
                raise sc.InputError(
                    f"the array has shape {np.shape(source)}, but the raster that it is like has "
                    f"{like.values.shape}; give one value for each cell, or its corner and "
                    "cell_size"
                )
            options = {"crs": like.crs} | options | {"corner": (like.left, like.bottom)}
        options.setdefault("cell_size", like.cell_size)
    defaults = {
        name: each for name, each in (read_raster.__kwdefaults__ or {}).items() if name != "to"
    }
    for name in options.keys() - defaults.keys():
        raise sc.InputError(sc.unknown("keyword", name, defaults))
    layer = _read(source, to, like, defaults | options)
    if np.isnan(layer.values).all():
        raise sc.InputError(
            "the raster has no data on the cells of the one that it is like; give rasters of one "
            "place, or leave like out"
        )
    return layer


def _read(source: Any, to: Any, like: RasterMap | None, options: dict[str, Any]) -> RasterMap:
    selection = {name: options.pop(name) for name in RasterFile.selecting}
    content, origin, options = opened(source, RasterFile, options, **selection)
    resampling, cell_size, nodata = options["resampling"], options["cell_size"], options["nodata"]
    if resampling not in RESAMPLINGS:
        raise sc.InputError(sc.unknown("resampling", str(resampling), RESAMPLINGS))
    is_number = isinstance(cell_size, numbers.Real) and not isinstance(cell_size, bool)
    if cell_size is not None and not (is_number and 0 < cell_size < math.inf):
        raise sc.InputError(f"cell_size is {cell_size!r:.80}; give a number above 0")
    ready = None
    if isinstance(content, RasterMap):
        if like is None and nodata is None and cell_size in (None, content.cell_size):
            ready = content
            if to in (None, ready.crs) and options["crs"] is None:
                return ready
        size, own = content.cell_size, content.crs or LOCAL
        transform = np.array([size, 0, content.left, 0, size, content.bottom])
        content = Pixels(origin.name, content.values.T, transform, own, content.notes)
        content = content if nodata is None else without_gaps(content, nodata, origin)
    else:
        content = in_metres(without_gaps(content, nodata, origin), options["crs"])
    if np.isnan(content.transform[0]):  # an array
        if cell_size is None:
            raise sc.InputError("an array does not say how large its cells are; give cell_size")
        content = dataclasses.replace(
            content, transform=np.nan_to_num(content.transform, nan=cell_size)
        )
        cell_size = None
    if np.isnan(content.values).all():
        raise sc.InputError(f"{origin.name} has no cell with data; give a raster that has")
    height, width = content.values.shape
    inner = _places(content, np.linspace(0.5, width - 0.5, 9), np.linspace(0.5, height - 0.5, 9))
    corners = _places(content, np.array([0, width]), np.array([0, height]))
    is_small = min(width, height) < 9
    projection = projection_for(
        np.vstack([inner, corners]) if is_small else inner, content.crs, options["crs"], to, origin
    )
    if ready is not None and not projection.changes(ready.crs):
        return ready
    result = _turned(content, projection, cell_size if like is None else like.cell_size)
    if result is None or (like is not None and _cells_of(result) != _cells_of(like)):
        cells = _cells_over(content, projection, cell_size) if like is None else _cells_of(like)
        result = _warped(content, projection, cells, resampling)
    notes = dict.fromkeys([*content.notes, *projection.notes])
    return dataclasses.replace(result, crs=projection.wkt, notes=tuple(notes))


def _places(pixels: Pixels, columns: Floats, rows: Floats) -> Floats:
    """x and y at each of these columns in each of these rows."""
    matrix = pixels.transform.reshape(2, 3)
    places: Floats = np.reshape(np.meshgrid(columns, rows), (2, -1)).T @ matrix[:, :2].T
    return places + matrix[:, 2]


def _turned(pixels: Pixels, projection: Projection, cell_size: float | None) -> RasterMap | None:
    """The same cells in our order, if they are square and upright in the system wanted."""
    across, shear_x, x, shear_y, up, y = pixels.transform.tolist()
    (height, width), size = pixels.values.shape, cell_size or abs(across)
    error = max(abs(abs(across) - size), abs(abs(up) - size), abs(shear_x), abs(shear_y))
    if projection.moves or not error * max(width, height) < _SLACK * size:
        return None
    values = pixels.values.T[:: 1 if across > 0 else -1, :: 1 if up > 0 else -1]
    left, bottom = min(x, x + across * width), min(y, y + up * height)
    return RasterMap(np.ascontiguousarray(values), left, bottom, float(size))


def _cells_of(raster: RasterMap) -> _Cells:
    columns, rows = raster.values.shape
    return raster.left, raster.bottom, raster.cell_size, columns, rows


def _cells_over(pixels: Pixels, projection: Projection, cell_size: float | None) -> _Cells:
    height, width = pixels.values.shape
    if cell_size is None:  # the area of the middle cell, so that totals stay about the same
        middle = _places(
            pixels, width / 2 + np.array([-0.5, 0.5]), height / 2 + np.array([-0.5, 0.5])
        )
        a, b, c, d = projection.apply(middle)
        cell_size = math.sqrt(abs(np.linalg.det([d - a, c - b])) / 2)
    outline = projection.apply(
        _places(pixels, np.linspace(0, width, 65), np.linspace(0, height, 65))
    )
    outline = outline[np.isfinite(outline).all(axis=1)]
    (left, bottom), extent = outline.min(axis=0).tolist(), np.ptp(outline, axis=0)
    if not cell_size > 0:
        raise sc.InputError(f"the cells of {pixels.name} have no area there; give cell_size")
    columns, rows = (max(1, math.ceil(each / cell_size - _SLACK)) for each in extent)
    check_size(f"{pixels.name}, once it is projected,", columns, rows)
    return left, bottom, cell_size, columns, rows


def _warped(pixels: Pixels, projection: Projection, cells: _Cells, resampling: str) -> RasterMap:
    from rasterio import Affine, warp  # type: ignore[import-untyped]

    (height, width), (left, bottom, cell_size, columns, rows) = pixels.values.shape, cells
    source, way = _ANY_PLANE, {}
    if projection.moves and projection.source is not None:
        source = _ANY_GLOBE if projection.source.is_geographic else _ANY_PLANE
        centre = _places(pixels, np.array([width / 2]), np.array([height / 2]))[0]
        way = {"COORDINATE_OPERATION": projection.pipeline(centre)}
    values = np.full((rows, columns), np.nan)
    warp.reproject(
        np.ascontiguousarray(pixels.values),
        values,
        src_transform=Affine(*pixels.transform),
        src_crs=source,
        src_nodata=np.nan,
        dst_transform=Affine(cell_size, 0, left, 0, -cell_size, bottom + rows * cell_size),
        dst_crs=_ANY_PLANE,
        dst_nodata=np.nan,
        resampling=warp.Resampling[resampling],
        **way,
    )
    return RasterMap(np.ascontiguousarray(values[::-1].T), left, bottom, float(cell_size))
