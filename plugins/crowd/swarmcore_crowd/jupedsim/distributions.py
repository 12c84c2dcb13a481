"""JuPedSim's `distribute_*` functions, which choose start positions as a scenario's groups do.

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
from swarmcore_crowd.scenario import placement
from swarmcore_crowd.scenario.groups import Point

MIN_SPACING = 1e-3  # m; placement divides by the spacing


class _PlacementError(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class AgentNumberError(_PlacementError):
    """The people do not fit."""


class IncorrectParameterError(_PlacementError):
    """An argument is of the wrong kind."""


class NegativeValueError(_PlacementError):
    """A number is below 0."""


class OverlappingCirclesError(_PlacementError):
    """Rings overlap, or one is inside out."""


def _read_nonnegative(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise IncorrectParameterError(f"{name} is {value!r:.80}; give a finite number")
    if value < 0:
        raise NegativeValueError(f"{name} is {value}; give 0 or more")
    return float(value)


def _read_count(value: Any, name: str) -> int:
    if _read_nonnegative(value, name) % 1:
        raise IncorrectParameterError(f"{name} is {value}; give a whole number")
    return int(value)


class _Placer:
    """A polygon, and the positions chosen in it so far. It has its own random generator."""

    def __init__(self, polygon: Any, spacing: float, margin: float, seed: int | None) -> None:
        if not isinstance(polygon, shapely.Polygon) or not polygon.is_valid:
            raise IncorrectParameterError(
                f"polygon is {polygon!r:.80}; give a shapely Polygon that does not cross itself"
            )
        self.polygon = polygon
        self.spacing = max(_read_nonnegative(spacing, "distance_to_agents"), MIN_SPACING)
        margin = _read_nonnegative(margin, "distance_to_polygon")
        self.room = placement.reachable_floor(polygon, margin, lambda _: True)
        self.rng = np.random.default_rng(None if seed is None else _read_count(seed, "seed"))
        self.taken = np.empty((0, 2))

    def place(self, count: int, within: BaseGeometry | None = None, where: str = "") -> None:
        region = placement.SamplingArea(self.room if within is None else self.room & within)
        try:
            found = placement.place_exactly(region, count, self.spacing, self.taken, self.rng)
        except sc.InputError as error:
            raise AgentNumberError(f"{where}{error}") from None
        self.taken = np.concatenate([self.taken, found])

    def fill(self, share: float) -> list[Point]:
        region = placement.SamplingArea(self.room)
        if not region.area:
            raise IncorrectParameterError(
                f"no point of {self.polygon!r:.80} is that far from its edge; give a smaller "
                "distance_to_polygon"
            )
        try:
            self.taken = placement.place_by_fill(region, share, self.spacing, self.taken, self.rng)
        except sc.InputError as error:
            raise AgentNumberError(str(error)) from None
        return self.positions()

    def positions(self) -> list[Point]:
        return [(x, y) for x, y in self.taken.tolist()]


def _rings(
    center: Any, radii: Sequence[tuple[float, float]], values: Sequence[float]
) -> list[tuple[BaseGeometry, str]]:
    """The shape of each ring, with the prefix for errors about it."""
    if np.shape(center) != (2,):
        raise IncorrectParameterError(f"center_point is {center!r:.80}; give (x, y)")
    if len(radii) != len(values):
        raise IncorrectParameterError(
            f"there are {len(radii)} rings and {len(values)} values; give one for each ring"
        )
    for ring in radii:
        if np.shape(ring) != (2,):
            raise IncorrectParameterError(f"a ring is {ring!r:.80}; give (inner, outer)")
        inner = _read_nonnegative(ring[0], "an inner radius")
        if inner >= _read_nonnegative(ring[1], "an outer radius"):
            raise OverlappingCirclesError(f"a ring is {ring}; give the smaller radius first")
    for first, second in itertools.pairwise(sorted(map(tuple, radii))):
        if second[0] < first[1]:
            raise OverlappingCirclesError(
                f"the rings {first} and {second} overlap; let one begin where the other ends"
            )
    return [(placement.annulus(center, a, b), f"ring {a:g} to {b:g} m: ") for a, b in radii]


def distribute_by_number(
    *,
    polygon: shapely.Polygon,
    number_of_agents: int,
    distance_to_agents: float,
    distance_to_polygon: float,
    seed: int | None = None,
    max_iterations: int = 10000,
) -> list[Point]:
    """Random positions. Both distances are measured from people's centres."""
    placer = _Placer(polygon, distance_to_agents, distance_to_polygon, seed)
    placer.place(_read_count(number_of_agents, "number_of_agents"))
    return placer.positions()


def distribute_by_density(
    *,
    polygon: shapely.Polygon,
    density: float,
    distance_to_agents: float,
    distance_to_polygon: float,
    seed: int | None = None,
    max_iterations: int = 10000,
) -> list[Point]:
    """Random positions: `density` times the area of the whole polygon, rounded."""
    placer = _Placer(polygon, distance_to_agents, distance_to_polygon, seed)
    placer.place(round(_read_nonnegative(density, "density") * polygon.area))
    return placer.positions()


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
    placer = _Placer(polygon, distance_to_agents, distance_to_polygon, seed)
    rings = _rings(center_point, circle_segment_radii, numbers_of_agents)
    for (ring, name), count in zip(rings, numbers_of_agents, strict=True):
        placer.place(_read_count(count, "a ring's number"), ring, name)
    return placer.positions()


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
    placer = _Placer(polygon, distance_to_agents, distance_to_polygon, seed)
    rings = _rings(center_point, circle_segment_radii, densities)
    for (ring, name), density in zip(rings, densities, strict=True):
        count = int(_read_nonnegative(density, "a ring's density") * (ring & polygon).area)
        placer.place(count, ring, name)
    return placer.positions()


def distribute_until_filled(
    *,
    polygon: shapely.Polygon,
    distance_to_agents: float,
    distance_to_polygon: float,
    seed: int | None = None,
    max_iterations: int = 10000,
    k: int = 30,
) -> list[Point]:
    """Random positions, until hardly any more fit."""
    return _Placer(polygon, distance_to_agents, distance_to_polygon, seed).fill(1)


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
    placer = _Placer(polygon, distance_to_agents, distance_to_polygon, seed)
    return placer.fill(_read_nonnegative(percent, "percent") / 100)
