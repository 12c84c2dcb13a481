"""Walkable areas, from the forms in which scripts give them."""

import contextlib
import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

import swarmcore as sc
from swarmcore_crowd.jupedsim.reporting import runtime_error, warn
from swarmcore_crowd.scenario.groups import Point

Area: TypeAlias = "str | BaseGeometry | Sequence[Point] | Geometry"
MAX_NESTING = 32  # of brackets in WKT; shapely's reader crashes on very deep ones


class GeometryError(RuntimeError):
    """What was given is not a valid polygon."""


class Geometry:
    """A walkable area: one polygon with holes."""

    def __init__(self, obj: shapely.Polygon) -> None:
        self.polygon = shapely.orient_polygons(obj)

    def boundary(self) -> list[Point]:
        """The corners of the outline, anticlockwise. The first is not repeated."""
        return _corners(self.polygon.exterior)

    def holes(self) -> list[list[Point]]:
        return [_corners(ring) for ring in self.polygon.interiors]

    def as_wkt(self) -> str:
        return self.polygon.wkt


def _corners(ring: shapely.LinearRing) -> list[Point]:
    return [(x, y) for x, y in shapely.get_coordinates(ring)[:-1].tolist()]


def read_point(given: Any, what: str) -> Point:
    try:
        x, y = given
        if math.isfinite(x) and math.isfinite(y):
            return float(x), float(y)
    except (TypeError, ValueError):
        pass
    raise runtime_error(f"{what} is {given!r:.80}; give two finite numbers, (x, y)")


def on_floor(space: sc.ContinuousSpace, point: Point) -> Point | None:
    """The point, moved just off a wall if it lies on one. None if it is outside."""
    place = space.onto_floor(point)
    return None if place is None else (place[0], place[1])


def read_area(given: Area, what: str) -> shapely.Polygon | shapely.MultiPolygon:
    """As in JuPedSim, it is all the outlines less all the holes, which may touch or overlap."""
    if isinstance(given, Geometry):
        return given.polygon
    try:
        polygons = _polygons_in(_read_text(given) if isinstance(given, str) else given)
        holes = [shapely.Polygon(ring) for each in polygons for ring in each.interiors]
        if not holes or (len(polygons) == 1 and polygons[0].is_valid):
            return _checked(polygons)
        outlines = [shapely.Polygon(each.exterior) for each in polygons]
        return _checked([_checked(outlines) - _checked(holes)])
    except sc.InputError as error:
        raise GeometryError(str(error).replace("the plan", what)) from None
    except (TypeError, ValueError, shapely.errors.ShapelyError):
        raise GeometryError(
            f"{what} is {given!r:.80}; give a polygon, its WKT, or three or more corners"
        ) from None


def _read_text(text: str) -> BaseGeometry:
    """The shape as it is written. Text that shapely refuses is left to our own reader."""
    depths = itertools.accumulate(1 if each == "(" else -1 for each in re.findall("[()]", text))
    if max(depths, default=0) <= MAX_NESTING:
        with contextlib.suppress(shapely.errors.ShapelyError, ValueError, NotImplementedError):
            with np.errstate(all="ignore"):
                shape = shapely.from_wkt(text)
            if np.isfinite(shapely.get_coordinates(shape)).all():
                return shape
    return sc.read_plan(text)


def _polygons_in(given: Any) -> list[shapely.Polygon]:
    if isinstance(given, shapely.MultiPolygon | shapely.GeometryCollection):
        return [polygon for part in given.geoms for polygon in _polygons_in(part)]
    if isinstance(given, shapely.MultiPoint):
        given = shapely.get_coordinates(given)
    return [shapely.Polygon(given)]


def _checked(shapes: Sequence[BaseGeometry]) -> shapely.Polygon | shapely.MultiPolygon:
    whole = shapes[0] if len(shapes) == 1 else shapely.GeometryCollection(shapes)
    return sc.read_plan(shapely.to_wkt(whole, -1))


def read_floor(given: Area, excluded_areas: Any = None) -> shapely.Polygon:
    """JuPedSim ignores `excluded_areas`, so those that cannot be applied are only warned of."""
    floor: BaseGeometry = read_area(given, "the geometry")
    if excluded_areas is not None:
        try:
            rest = floor - shapely.union_all(_read_excluded(excluded_areas))
        except GeometryError as error:
            warn(f"excluded_areas= is ignored: {error}")
        else:
            if rest.area and len(shapely.get_parts(rest)) == 1:
                floor = rest
            else:
                warn("excluded_areas= is ignored: it must leave some floor, in one piece")
    first, *others = shapely.get_parts(floor)
    if others:
        here, there = (part.representative_point() for part in (first, others[0]))
        raise runtime_error(
            f"the geometry is in {len(others) + 1} parts: ({here.x:g}, {here.y:g}) is not "
            f"connected to ({there.x:g}, {there.y:g}); join them, or leave one out"
        )
    return shapely.Polygon(first)


def _read_excluded(given: Any) -> list[BaseGeometry]:
    """One area, or several."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    areas = list(given) if several else [given]
    with contextlib.suppress(TypeError, ValueError):
        if np.array(areas, float).ndim == 2:  # the corners of one
            areas = [areas]
    return [shapely.Polygon(), *(read_area(area, "an excluded area") for area in areas)]
