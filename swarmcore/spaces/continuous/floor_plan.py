"""Floor plans: the walkable area of a space, written as WKT."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from reprlib import repr as brief
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError

if TYPE_CHECKING:
    from shapely import MultiPolygon, Polygon
    from shapely.geometry.base import BaseGeometry

MAX_CHARACTERS = 32_000_000  # about a million vertices at full precision
MAX_NESTING = 32  # shapely's reader recurses, and overflows the C stack on deep brackets
MAX_COORDINATE = 1e15

_EXAMPLE = "POLYGON ((0 0, 10 0, 10 4, 0 4, 0 0))"
_BETWEEN = "\ufeff \t\r\n,;\"'"  # what editors and exports leave round a geometry
_SRID = re.compile(r"\ASRID ?= ?-?\d+ ?;", re.IGNORECASE)
_BRACKET = re.compile(r"[()]|\bEMPTY\b", re.IGNORECASE)
_WKT = re.compile(
    r"\n|\(\s*\(|\bEMPTY\s*(\)|\Z)|(POINT|STRING|POLYGON|COLLECTION)[\sZM]*\(", re.IGNORECASE
)


def read_plan(text: str, without: Iterable[str] = ()) -> Polygon | MultiPolygon:
    """Read the walkable area from WKT. Several polygons are merged; Z and M values are dropped.

    The areas of `without`, also WKT, are cut out. That may leave it empty.
    """
    import shapely

    area = walkable_area(_shapes(text))
    areas = [without] if isinstance(without, str) else without
    if not len(solids := shapely.get_parts([read_plan(each) for each in areas] or None)):
        return area
    from swarmcore.spaces.continuous.welding import subtract

    rest = subtract(area, solids)
    return shapely.Polygon() if rest.is_empty else walkable_area([rest])


def _shapes(text: str) -> list[BaseGeometry]:
    import shapely

    if not isinstance(text, str):
        raise InputError(f"the plan is {brief(text)}, but must be WKT text, such as {_EXAMPLE}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"the plan has more than {MAX_CHARACTERS:,} characters, the limit; "
            "simplify it or write fewer decimals"
        )
    shapes = []
    for line, piece in _geometries(text):
        try:
            if stray := re.search(r"[^ -~]", piece):
                raise ValueError(f"it contains the character {stray[0]!r}")
            with np.errstate(all="ignore"):  # NaN gets a better message below
                shapes.append(shapely.from_wkt(_SRID.sub("", piece)))
        except (shapely.errors.GEOSException, NotImplementedError, ValueError) as error:
            raise InputError(
                f"the plan is not valid WKT from line {line}, {piece[:60]!r}: "
                f"{str(error).strip()[:200]}. Write closed outlines of finite numbers with "
                f"decimal points, as in {_EXAMPLE}"
            ) from None
    return shapes


def plan_text(value: str | os.PathLike[str] | BaseGeometry, folder: Path | None) -> str:
    """Turn WKT text, a file name relative to `folder`, or a geometry into checked WKT text.

    Without a folder, no file is read.
    """
    import shapely

    if isinstance(value, shapely.Geometry):
        value = shapely.to_wkt(walkable_area([value]), rounding_precision=-1)
    elif not isinstance(value, str | os.PathLike):
        raise InputError(
            f"the plan is {brief(value)}; give the name of a WKT file, WKT text or a shapely "
            "polygon"
        )
    # A file can be called "polygon (1).wkt".
    elif folder is not None and (
        isinstance(value, os.PathLike) or os.path.isfile(folder / value) or not _is_text(value)
    ):
        return _read_file(folder / os.path.expanduser(value))
    elif folder is None and not _is_text(os.fspath(value)):
        raise InputError(
            f"the plan is {brief(value)}, which is no WKT, and no file may be named here; give "
            "the file's text, or upload it"
        )
    read_plan(str(value))
    return str(value)


def walkable_area(shapes: list[BaseGeometry]) -> Polygon | MultiPolygon:
    """Check the polygons of a plan, and merge them."""
    from swarmcore.spaces.continuous.welding import join

    polygons = checked_polygons(shapes, "the plan")
    if len(polygons) == 0:
        raise InputError(f"the plan is empty, but needs an area to walk in, such as {_EXAMPLE}")
    return join(polygons)  # type: ignore[return-value]


def checked_polygons(shapes: list[BaseGeometry], what: str) -> NDArray[np.object_]:
    """Take collections apart into flat, valid polygons. `what` names them in an error."""
    import shapely

    kinds = shapely.GeometryType
    parts = np.array(shapes, dtype=object)
    collections = [kinds.MULTIPOLYGON, kinds.GEOMETRYCOLLECTION]
    while np.isin(shapely.get_type_id(parts), collections).any():
        parts = shapely.get_parts(parts)
    parts = parts[~shapely.is_empty(parts)]
    if len(others := parts[shapely.get_type_id(parts) != kinds.POLYGON]):
        raise InputError(
            f"{what} has a {others[0].geom_type}, {others[0].wkt[:60]}, but only polygons enclose "
            "an area; remove it, or draw it as a POLYGON"
        )
    points = shapely.get_coordinates(parts)
    if len(wild := np.flatnonzero(~(np.abs(points) <= MAX_COORDINATE).all(axis=1))):
        after = f" after {_point(points[wild[0] - 1])}" if wild[0] else ""
        raise InputError(
            f"{what} has the vertex {_point(points[wild[0]])}{after}, but coordinates must be "
            f"finite and within ±{MAX_COORDINATE:g}; correct it"
        )
    # Exact geometry multiplies coordinates, and the product of two tiny ones would underflow.
    parts = shapely.set_coordinates(
        shapely.force_2d(parts), np.where(abs(points) < 1e-60, 0, points)
    )
    if not (is_valid := shapely.is_valid(parts)).all():
        parts[~is_valid] = [_without_holes(part, what) for part in parts[~is_valid]]
        parts = shapely.get_parts(parts)
        parts = parts[~shapely.is_empty(parts)]
    return np.asarray(shapely.remove_repeated_points(parts), dtype=object)


def _without_holes(polygon: Polygon, what: str) -> BaseGeometry:
    """Cut the holes out of the outline, for a polygon in which they touch or overlap."""
    import shapely

    from swarmcore.spaces.continuous.welding import subtract

    rings = np.array([shapely.Polygon(ring) for ring in shapely.get_rings(polygon)], dtype=object)
    faulty = list(rings[~shapely.is_valid(rings)])
    if not faulty:
        shapely.prepare(rings[0])
        outside = rings[~shapely.intersects(rings[0], rings)]
        faulty = [shapely.Polygon(polygon.exterior, [hole.exterior]) for hole in outside[:1]]
    if faulty:
        fault, _, where = str(shapely.is_valid_reason(faulty[0])).rstrip("]").partition("[")
        raise InputError(
            f"{what} is not a valid polygon at ({where.replace(' ', ', ')}): {fault.lower()}. "
            "An outline must enclose an area without crossing itself, and holes must not lie "
            "outside it; redraw it there"
        )
    return subtract(rings[0], rings[1:])


def _point(xy: NDArray[np.float64]) -> str:
    return f"({xy[0]:.15g}, {xy[1]:.15g})"


def _is_text(value: str) -> bool:
    return not value.strip() or _WKT.search(value) is not None


def _geometries(text: str) -> Iterator[tuple[int, str]]:
    """Each outermost geometry, with single spaces, and the line where it starts."""
    depth = begin = 0
    line = 1
    ends = []
    for bracket in _BRACKET.finditer(text):
        depth += {"(": 1, ")": -1}.get(bracket[0], 0)
        if depth > MAX_NESTING:
            raise InputError(
                f"the plan nests brackets more than {MAX_NESTING} deep, the limit; "
                "put its polygons side by side in one collection"
            )
        if depth <= 0:
            ends.append(bracket.end())
            depth = 0
    for end in [*ends, len(text)]:
        if piece := text[begin:end].lstrip(_BETWEEN):
            yield line + text.count("\n", begin, end - len(piece)), " ".join(piece.split())
        line += text.count("\n", begin, end)
        begin = end


def _read_file(path: Path) -> str:
    if not os.path.isfile(path):
        fault = "does not exist"
        if os.path.exists(path):
            fault = "is a directory" if os.path.isdir(path) else "is not a regular file"
        raise InputError(
            f"the plan {str(path)[:300]!r} {fault}; give the name of a WKT file, or WKT text"
        )
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
        read_plan(text)
    except OSError as error:
        raise InputError(f"cannot read the plan {str(path)!r}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(
            f"the plan {str(path)!r} is not UTF-8 text; export it as WKT, and save it as UTF-8"
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return text
