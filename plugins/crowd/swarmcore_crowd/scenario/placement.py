"""Choose start positions that keep a minimum spacing.

Random points are drawn in batches, and those too near another are rejected. That saturates at about
0.6 people per spacing², so a denser crowd is put on a jittered hexagonal lattice, which holds up to
1.15. `others` are always the positions of people who are there already.

The positions follow from the shape of an area and the seed alone. They do not depend on the order
of its parts, rings or vertices, nor on a triangulation, which differ between versions of GEOS.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

import swarmcore as sc

Points = NDArray[np.float64]

ROUNDS = 24  # batches of random points, each with at most one point per spacing²
SATURATION = 0.6  # people per spacing², above which random placement is not tried
MAX_PEOPLE = 20_000_000  # people in one group
ARC_SEGMENTS = 4  # segments in the quarter circle that rounds a wall's corner
MAX_SQUARES = 100_000  # that cover an area
MAX_DIRECTIONS = 64  # of an outline's longest sides, along which a lattice may lie
GRID_ORIGIN = 0.318309886, 0.271828183  # no wall is likely to lie on a line of this grid
QUARTERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])


class SamplingArea:
    """An area in which centres may lie."""

    def __init__(self, shape: BaseGeometry) -> None:
        parts = shapely.get_parts(shapely.get_parts(shape))
        parts = parts[shapely.area(parts) > 1e-6 * shapely.length(parts)]
        keys = np.column_stack([shapely.bounds(parts), shapely.area(parts)]).round(6)
        self.shape = shapely.MultiPolygon(list(parts[np.lexsort(keys.T)]))
        shapely.prepare(self.shape)
        self.area = float(f"{self.shape.area:.7g}")  # the last digits depend on the vertex order

    @functools.cached_property
    def _squares(self) -> tuple[Points, float]:
        """The corners and the side of equal squares that cover the area, and not much else."""
        bounds = np.reshape(self.shape.bounds, (2, 2))
        side = 2.0 ** math.ceil(math.log2(np.ptp(bounds, axis=0).max()) + 0.01)
        corners = GRID_ORIGIN + (np.floor((bounds[0] - GRID_ORIGIN) / side) + QUARTERS) * side
        while True:
            boxes = shapely.box(*corners.T, *(corners + side).T)
            corners = corners[shapely.intersects(self.shape, boxes)]
            if len(corners) * side**2 < 2.7 * self.area or len(corners) > MAX_SQUARES / 4:
                return corners, side
            side /= 2
            corners = (corners[:, None] + QUARTERS * side).reshape(-1, 2)

    def sample(self, count: int, rng: np.random.Generator) -> Points:
        """Uniform points: those of the squares that fall within the area."""
        (corners, side), found = self._squares, np.empty((0, 2))
        tries = len(corners) * side**2 / self.area
        while len(found) < count:
            draws = rng.random((min(int(1.1 * tries * (count - len(found))) + 8, 2**20), 3))
            points = corners[(draws[:, 0] * len(corners)).astype(int)] + draws[:, 1:] * side
            found = np.concatenate([found, points[self.contains(points)]])
        return found[:count]

    def contains(self, points: Points) -> NDArray[np.bool_]:
        return np.asarray(shapely.intersects_xy(self.shape, points[:, 0], points[:, 1]))

    @functools.cached_property
    def _frames(self) -> list[tuple[BaseGeometry, Points, Points, Points]]:
        parts = shapely.get_parts(self.shape)
        shapely.prepare(parts)
        return [(part, *_tightest_rectangle(part)) for part in parts]

    def lattice(self, pitch: float) -> Points:
        """Hexagonal lattice points, aligned with each part's long side to fit the most rows."""
        found = []
        for part, corner, (along, across), (length, width) in self._frames:
            columns, rows = _centred(length, pitch), _centred(width, pitch * math.sqrt(0.75))
            x = columns + pitch / 2 * (np.arange(len(rows)) % 2)[:, None]
            points = (corner + x[..., None] * along + rows[:, None, None] * across).reshape(-1, 2)
            found.append(points[shapely.intersects_xy(part, points[:, 0], points[:, 1])])
        return np.concatenate(found)


def _tightest_rectangle(part: BaseGeometry) -> tuple[Points, Points, Points]:
    """A corner of a rectangle round a polygon; its long and short directions; and their lengths."""
    hull = shapely.get_coordinates(part.convex_hull)
    origin = hull.min(axis=0).round(7)
    hull -= origin
    sides = np.diff(hull, axis=0)
    angles = (np.arctan2(sides[:, 1], sides[:, 0]) + 1e-7) % (math.pi / 2) - 1e-7
    longest = np.lexsort((angles.round(8), -np.hypot(*sides.T).round(6)))[:MAX_DIRECTIONS]
    frames = []
    for angle in np.unique(angles[longest].round(8)).tolist():
        axes = np.array([(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])
        turned = (hull[:, :1] * axes[:, 0] + hull[:, 1:] * axes[:, 1]).round(8)
        low, lengths = turned.min(axis=0), np.ptp(turned, axis=0)
        order = np.argsort(-lengths.round(6), kind="stable")
        frames.append((origin + low[0] * axes[0] + low[1] * axes[1], axes[order], lengths[order]))
    return min(frames, key=lambda frame: float(f"{frame[2].prod():.5g}"))


def _centred(length: float, pitch: float) -> Points:
    gaps = int(length * (1 - 1e-6) / pitch)
    return np.asarray((length - gaps * pitch) / 2 + pitch * np.arange(gaps + 1))


def numpy_generator(random: sc.Random) -> np.random.Generator:
    """A generator seeded from a stream, for drawing large arrays quickly."""
    return np.random.Generator(np.random.PCG64(random.integer(0, 2**62)))


def near_box(points: Points, bounds: Any, reach: float) -> Points:
    """The points that lie in a box that is grown by `reach`."""
    x, y = points.T
    left, bottom, right, top = bounds
    near = (x >= left - reach) & (x <= right + reach) & (y >= bottom - reach) & (y <= top + reach)
    return np.compress(near, points, axis=0)


def drop_too_close(points: Points, others: Points, spacing: float) -> Points:
    """The points that keep `spacing` from the others, and from all earlier points."""
    if len(others) and len(points):
        pairs = sc.SpatialHash.from_points(np.concatenate([others, points])).pairs(spacing)
        first, second = pairs[:, 0] - len(others), pairs[:, 1] - len(others)
        points = np.delete(points, np.maximum(first, second)[(first < 0) != (second < 0)], axis=0)
    if len(points) > 1:
        pairs = sc.SpatialHash.from_points(points).pairs(spacing)
        points = np.delete(points, np.maximum(pairs[:, 0], pairs[:, 1]), axis=0)
    return points


def place_randomly(
    region: SamplingArea,
    count: int,
    spacing: float,
    others: Points,
    rng: np.random.Generator,
    rounds: int = ROUNDS,
) -> Points:
    """Up to `count` random positions, by rejection sampling."""
    found = np.empty((0, 2))
    max_batch, success = math.ceil(region.area / spacing**2), 1.0
    for _ in range(rounds):
        if len(found) >= count or not max_batch:
            break
        # While most points succeed, a smaller batch loses fewer to clashes within itself.
        most = max_batch if success < 0.2 else math.ceil(max_batch / 3)
        batch = min(math.ceil(1.5 * (count - len(found)) / success) + 8, most)
        fresh = drop_too_close(region.sample(batch, rng), np.concatenate([others, found]), spacing)
        found, success = np.concatenate([found, fresh]), (len(fresh) + 1) / (batch + 1)
    return found[:count]


def place_on_lattice(
    region: SamplingArea, count: int, spacing: float, others: Points, rng: np.random.Generator
) -> Points:
    """Up to `count` positions, jittered about the widest lattice that has room for as many."""
    tightest = spacing * (1 + 1e-6)
    pitch = max(1.1 * math.sqrt(region.area / count / math.sqrt(0.75)), tightest)
    while True:
        if pitch == tightest or len(region.lattice(pitch)) >= count:
            points = drop_too_close(region.lattice(pitch), others, spacing)
            if len(points) >= count or pitch == tightest:
                break
        pitch = max(0.96 * pitch, tightest)
    points = points[np.argsort(rng.random(len(points)))[:count]]
    angle, reach = 2 * math.pi * rng.random(len(points)), np.sqrt(rng.random(len(points)))
    moved = points + ((pitch - tightest) / 2 * reach * [np.cos(angle), np.sin(angle)]).T
    stay = ~region.contains(moved)
    while True:  # undo each jitter that brings two people too close
        jittered = np.where(stay[:, None], points, moved)
        if not len(jittered):
            return jittered
        pairs = sc.SpatialHash.from_points(np.concatenate([jittered, others])).pairs(spacing)
        clashing = pairs[pairs < len(points)]
        if stay[clashing].all():
            return jittered
        stay[clashing] = True


def place_exactly(
    region: SamplingArea, count: int, spacing: float, others: Points, rng: np.random.Generator
) -> Points:
    """Exactly `count` positions: random ones if they fit, and otherwise on a lattice."""
    if count > MAX_PEOPLE and region.area > MAX_PEOPLE * spacing**2:
        raise sc.InputError(
            f"{count:,} people are too many; give at most {MAX_PEOPLE:,} in a group"
        )
    found = np.empty((0, 2))
    if count and region.area:
        rim = region.shape.length * spacing / 2  # bodies reach beyond where centres may be
        if count * spacing**2 <= SATURATION * (region.area + rim):
            found = place_randomly(region, count, spacing, others, rng)
        if len(found) < count:
            found = max(found, place_on_lattice(region, count, spacing, others, rng), key=len)
    if len(found) < count:
        raise sc.InputError(
            f"{count:,} people do not fit into {region.area:,.1f} m² of free floor, {spacing:g} m "
            f"apart: {len(found):,} do. Ask for fewer, or give a larger area or a smaller spacing"
        )
    return found


def place_by_fill(
    region: SamplingArea, share: float, spacing: float, others: Points, rng: np.random.Generator
) -> Points:
    """A share of the positions that random placement finds before it saturates."""
    if region.area > MAX_PEOPLE * spacing**2:
        raise sc.InputError(f"{region.area:,.0f} m² is too much to fill; give less area")
    full = place_randomly(region, MAX_PEOPLE, spacing, others, rng)
    return full[np.argsort(rng.random(len(full)))[: round(share * len(full))]]


def annulus(center: Any, inner: float, outer: float) -> BaseGeometry:
    point = shapely.Point(center)
    return point.buffer(outer, quad_segs=64) - point.buffer(inner, quad_segs=64)


def inner_floor(plan: BaseGeometry, margin: float) -> BaseGeometry:
    """The floor that is at least `margin` from all walls."""
    # Widen the margin a little, since the segments of a rounded corner cut inside its arc.
    widened = margin / math.cos(math.pi / 4 / ARC_SEGMENTS * 1.5)
    return shapely.normalize(plan).buffer(-widened, quad_segs=ARC_SEGMENTS)


def reachable_floor(
    plan: BaseGeometry, margin: float, has_route: Callable[[tuple[float, float]], bool]
) -> BaseGeometry:
    """The inner floor, less the parts that have no route."""
    parts = [part for part in shapely.get_parts(inner_floor(plan, margin)) if part.area]
    return shapely.MultiPolygon([p for p in parts if has_route(p.representative_point().coords[0])])
