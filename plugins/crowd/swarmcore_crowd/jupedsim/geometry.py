"""Walkable areas, from the forms in which scripts give them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import shapely
from shapely.geometry.base import BaseGeometry

import swarmcore as sc
from swarmcore_crowd.jupedsim.reporting import runtime_error
from swarmcore_crowd.scenario.groups import Point

Area: TypeAlias = "str | BaseGeometry | Sequence[Point] | Geometry"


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


def read_area(given: Area, what: str) -> shapely.Polygon | shapely.MultiPolygon:
    if isinstance(given, Geometry):
        return given.polygon
    try:
        if isinstance(given, shapely.MultiPoint):
            given = shapely.Polygon(shapely.get_coordinates(given))
        elif not isinstance(given, str | BaseGeometry):
            given = shapely.Polygon(given)
        return sc.read_plan(given if isinstance(given, str) else shapely.to_wkt(given, -1))
    except sc.InputError as error:
        raise GeometryError(str(error).replace("the plan", what)) from None
    except (TypeError, ValueError, shapely.errors.ShapelyError):
        raise GeometryError(
            f"{what} is {given!r:.80}; give a polygon, its WKT, or three or more corners"
        ) from None


def read_floor(given: Area, excluded_areas: Iterable[Area] | None = None) -> shapely.Polygon:
    floor: BaseGeometry = read_area(given, "the geometry")
    for area in () if excluded_areas is None else excluded_areas:
        floor -= read_area(area, "an excluded area")
    if floor.is_empty:
        raise runtime_error("the excluded areas cover the whole geometry; leave some floor")
    first, *others = shapely.get_parts(floor)
    if others:
        here, there = (part.representative_point() for part in (first, others[0]))
        raise runtime_error(
            f"the geometry is in {len(others) + 1} parts: ({here.x:g}, {here.y:g}) is not "
            f"connected to ({there.x:g}, {there.y:g}); join them, or leave one out"
        )
    return shapely.Polygon(first)
