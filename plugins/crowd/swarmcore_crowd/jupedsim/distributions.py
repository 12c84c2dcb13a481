"""Places for people, found as for a scenario's groups. Each call has a generator of its own.

`max_iterations` and `k` tune JuPedSim's searches. Ours needs neither, and ignores them.
"""

import itertools
import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

import swarmcore as sc
from swarmcore_crowd.jupedsim.geometry import Point
from swarmcore_crowd.scenario import placement

LEAST_SPACING = 1e-3  # m; the search counts in squares of the spacing


class _PlacingError(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class AgentNumberError(_PlacingError):
    """So many do not fit."""


class IncorrectParameterError(_PlacingError):
    """An argument is of the wrong kind."""


class NegativeValueError(_PlacingError):
    """A number is below 0."""


class OverlappingCirclesError(_PlacingError):
    """Rings overlap, or one is inside out."""


def _amount(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise IncorrectParameterError(f"{name} is {value!r:.80}; give a finite number")
    if value < 0:
        raise NegativeValueError(f"{name} is {value}; give 0 or more")
    return float(value)


def _count(value: Any, name: str) -> int:
    if _amount(value, name) % 1:
        raise IncorrectParameterError(f"{name} is {value}; give a whole number")
    return int(value)


class _Floor:
    """A polygon, and the places that have been taken in it."""

    def __init__(self, polygon: Any, spacing: float, margin: float, seed: int | None) -> None:
        if not isinstance(polygon, shapely.Polygon) or not polygon.is_valid:
            raise IncorrectParameterError(
                f"polygon is {polygon!r:.80}; give a shapely Polygon that does not cross itself"
            )
        self.polygon = polygon
        self.spacing = max(_amount(spacing, "distance_to_agents"), LEAST_SPACING)
        margin = _amount(margin, "distance_to_polygon")
        self.room = placement.standing_room(polygon, margin, lambda _: True)
        self.bits = np.random.default_rng(None if seed is None else _count(seed, "seed"))
        self.taken = np.empty((0, 2))

    def scatter(self, count: int, within: BaseGeometry | None = None, where: str = "") -> None:
        region = placement.Region(self.room if within is None else self.room & within)
        try:
            found = placement.scattered(region, count, self.spacing, self.taken, self.bits)
        except sc.InputError as error:
            raise AgentNumberError(f"{where}{error}") from None
        self.taken = np.concatenate([self.taken, found])

    def fill(self, share: float) -> None:
        region = placement.Region(self.room)
        if not region.area:
            raise IncorrectParameterError(
                f"no point of {self.polygon!r:.80} is that far from its edge; give a smaller "
                "distance_to_polygon"
            )
        try:
            self.taken = placement.filled(region, share, self.spacing, self.taken, self.bits)
        except sc.InputError as error:
            raise AgentNumberError(str(error)) from None

    def places(self) -> list[Point]:
        return [(x, y) for x, y in self.taken.tolist()]


def _rings(
    center: Any, radii: Sequence[tuple[float, float]], values: Sequence[float]
) -> list[tuple[BaseGeometry, str]]:
    """Each with its name for errors."""
    if np.shape(center) != (2,):
        raise IncorrectParameterError(f"center_point is {center!r:.80}; give (x, y)")
    if len(radii) != len(values):
        raise IncorrectParameterError(
            f"there are {len(radii)} rings and {len(values)} values; give one for each ring"
        )
    for ring in radii:
        if np.shape(ring) != (2,):
            raise IncorrectParameterError(f"a ring is {ring!r:.80}; give (inner, outer)")
        if _amount(ring[0], "an inner radius") >= _amount(ring[1], "an outer radius"):
            raise OverlappingCirclesError(f"a ring is {ring}; give the smaller radius first")
    for first, second in itertools.pairwise(sorted(map(tuple, radii))):
        if second[0] < first[1]:
            raise OverlappingCirclesError(
                f"the rings {first} and {second} overlap; let one begin where the other ends"
            )
    return [(placement.band(center, a, b), f"ring {a:g} to {b:g} m: ") for a, b in radii]


def distribute_by_number(
    *,
    polygon: shapely.Polygon,
    number_of_agents: int,
    distance_to_agents: float,
    distance_to_polygon: float,
    seed: int | None = None,
    max_iterations: int = 10000,
) -> list[Point]:
    """So many places at random. Both distances are from people's centres."""
    floor = _Floor(polygon, distance_to_agents, distance_to_polygon, seed)
    floor.scatter(_count(number_of_agents, "number_of_agents"))
    return floor.places()


def distribute_by_density(
    *,
    polygon: shapely.Polygon,
    density: float,
    distance_to_agents: float,
    distance_to_polygon: float,
    seed: int | None = None,
    max_iterations: int = 10000,
) -> list[Point]:
    """So many to a square metre of the whole polygon, rounded."""
    floor = _Floor(polygon, distance_to_agents, distance_to_polygon, seed)
    floor.scatter(round(_amount(density, "density") * polygon.area))
    return floor.places()


def distribute_in_circles_by_number(
    *,
    polygon: shapely.Polygon,
    distance_to_agents: float,
    distance_to_polygon: float,
    center_point: Point,
    circle_segment_radii: Sequence[tuple[float, float]],
    numbers_of_agents: Sequence[int],
    seed: int | None = None,
    max_iterations: int = 10000,
) -> list[Point]:
    """A number for each ring, (inner, outer), round a centre."""
    floor = _Floor(polygon, distance_to_agents, distance_to_polygon, seed)
    rings = _rings(center_point, circle_segment_radii, numbers_of_agents)
    for (ring, name), count in zip(rings, numbers_of_agents, strict=True):
        floor.scatter(_count(count, "a ring's number"), ring, name)
    return floor.places()


def distribute_in_circles_by_density(
    *,
    polygon: shapely.Polygon,
    distance_to_agents: float,
    distance_to_polygon: float,
    center_point: Point,
    circle_segment_radii: Sequence[tuple[float, float]],
    densities: Sequence[float],
    seed: int | None = None,
    max_iterations: int = 10000,
) -> list[Point]:
    """A density for the part of each ring that is in the polygon. Numbers are rounded down."""
    floor = _Floor(polygon, distance_to_agents, distance_to_polygon, seed)
    rings = _rings(center_point, circle_segment_radii, densities)
    for (ring, name), density in zip(rings, densities, strict=True):
        count = int(_amount(density, "a ring's density") * (ring & polygon).area)
        floor.scatter(count, ring, name)
    return floor.places()


def distribute_until_filled(
    *,
    polygon: shapely.Polygon,
    distance_to_agents: float,
    distance_to_polygon: float,
    seed: int | None = None,
    max_iterations: int = 10000,
    k: int = 30,
) -> list[Point]:
    """Places at random, until hardly a gap is left."""
    floor = _Floor(polygon, distance_to_agents, distance_to_polygon, seed)
    floor.fill(1)
    return floor.places()


def distribute_by_percentage(
    *,
    polygon: shapely.Polygon,
    percent: float,
    distance_to_agents: float,
    distance_to_polygon: float,
    seed: int | None = None,
    max_iterations: int = 10000,
    k: int = 30,
) -> list[Point]:
    """A share of what `distribute_until_filled` gives. Above 100 counts as 100."""
    floor = _Floor(polygon, distance_to_agents, distance_to_polygon, seed)
    floor.fill(_amount(percent, "percent") / 100)
    return floor.places()
