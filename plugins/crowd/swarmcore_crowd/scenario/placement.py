"""Choose start positions that keep a minimum spacing.

Random points are drawn in batches, and those too near another are rejected. That saturates at about
0.6 people per spacing², so a denser crowd is put on a jittered hexagonal lattice, which holds up to
1.15. `others` are always the positions of people who are there already.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

import swarmcore as sc
from swarmcore_crowd.scenario.groups import GroupParams

Points = NDArray[np.float64]

ROUNDS = 24  # batches of random points, each with at most one point per spacing²
SATURATION = 0.6  # people per spacing², above which random placement is not tried
MAX_PEOPLE = 20_000_000  # people in one group
ARC_SEGMENTS = 4  # segments in the quarter circle that rounds a wall's corner


class SamplingArea:
    """An area in which centres may lie, cut into triangles to draw from."""

    def __init__(self, shape: BaseGeometry) -> None:
        parts = shapely.get_parts(shapely.get_parts(shape))
        self.shape = shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
        shapely.prepare(self.shape)
        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(self.shape))
        self.corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
        self.cumulative_area = np.cumsum(shapely.area(triangles))
        self.area = float(self.cumulative_area[-1]) if len(triangles) else 0.0

    def sample(self, count: int, rng: np.random.Generator) -> Points:
        which = np.searchsorted(self.cumulative_area, rng.random(count) * self.area)
        shares = rng.random((count, 2))
        shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
        a, b, c = self.corners[which].transpose(1, 0, 2)
        return np.asarray(a + shares[:, :1] * (b - a) + shares[:, 1:] * (c - a))

    def contains(self, points: Points) -> NDArray[np.bool_]:
        return np.asarray(shapely.intersects_xy(self.shape, points[:, 0], points[:, 1]))

    def lattice(self, pitch: float) -> Points:
        """Hexagonal lattice points, aligned with each part's long side to fit the most rows."""
        found = []
        for part in shapely.get_parts(self.shape):
            a, b, c = shapely.get_coordinates(shapely.oriented_envelope(part))[:3]
            along, across = sorted([a - b, c - b], key=lambda side: -math.hypot(*side))
            length, width = math.hypot(*along), math.hypot(*across)
            columns, rows = _centred(length, pitch), _centred(width, pitch * math.sqrt(0.75))
            x = columns + pitch / 2 * (np.arange(len(rows)) % 2)[:, None]
            points = b + x[..., None] * along / length + rows[:, None, None] * across / width
            points = points.reshape(-1, 2)
            found.append(points[shapely.intersects_xy(part, points[:, 0], points[:, 1])])
        return np.concatenate(found)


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


def reachable_floor(
    plan: BaseGeometry, margin: float, has_route: Callable[[tuple[float, float]], bool]
) -> BaseGeometry:
    """The floor that is at least `margin` from all walls, less the parts that have no route."""
    # Widen the margin a little, since the segments of a rounded corner cut inside its arc.
    widened = margin / math.cos(math.pi / 4 / ARC_SEGMENTS * 1.5)
    inner = plan.buffer(-widened, quad_segs=ARC_SEGMENTS)
    parts = [part for part in shapely.get_parts(inner) if part.area]
    spots = [part.representative_point() for part in parts]
    kept = [part for part, spot in zip(parts, spots, strict=True) if has_route((spot.x, spot.y))]
    if parts and not kept:
        raise sc.InputError(
            f"no route leads from ({spots[0].x:.2f}, {spots[0].y:.2f}), or anywhere else, to the "
            "first stage of the journey; move that stage, or widen the way to it"
        )
    return shapely.MultiPolygon(kept)


class GroupPlacer:
    """Chooses the positions of the people of one group or source."""

    def __init__(
        self,
        group: GroupParams,
        space: sc.ContinuousSpace,
        exits: list[str],
        clearance: float,
        has_route: Callable[[tuple[float, float]], bool],
    ) -> None:
        self.group, plan = group, space.plan
        assert plan is not None
        self.given = np.array(group.positions or [], float).reshape(-1, 2)
        if group.positions is not None:
            lost = self.given[~shapely.intersects_xy(plan, *self.given.T)]
            for x, y in lost[:1]:
                raise sc.InputError(
                    f"the person at ({x:.12g}, {y:.12g}) is inside a wall or outside the plan"
                    + (f", like {len(lost) - 1} more" if len(lost) > 1 else "")
                    + "; give positions on the floor, in the plan's units"
                )
            for x, y in self.given if group.rate else ():
                if not has_route((x, y)):
                    raise sc.InputError(f"no route leads from ({x:.12g}, {y:.12g}); move it")
            return
        if group.area is None:
            area = plan - shapely.union_all([sc.read_plan(text) for text in exits])
        else:
            area = plan & sc.read_plan(group.area)
        margin = max(group.wall_distance, clearance)
        self.area = area  # with no margin from the walls: a `density` refers to this
        self.region = SamplingArea(area & reachable_floor(plan, margin, has_route))
        if not self.region.area:
            raise sc.InputError(
                f"its area, {group.area or 'the plan':.60}, has no floor that is {margin:g} m from "
                "the walls and has a route out; move it, or make it larger"
            )

    def positions(self, others: Points, random: sc.Random) -> Points:
        """The positions of the whole group."""
        group = self.group
        if group.positions is not None:
            return self.given
        rng, spacing = numpy_generator(random), group.spacing
        others = near_box(others, self.area.bounds, spacing)
        if group.rings is not None:
            return self._rings(others, rng)
        if group.fill is None:
            count = round(group.density * self.area.area) if group.density else group.count or 0
            return place_exactly(self.region, count, spacing, others, rng)
        return place_by_fill(self.region, group.fill, spacing, others, rng)

    def _rings(self, others: Points, rng: np.random.Generator) -> Points:
        taken = others
        for ring in self.group.rings or ():
            shape = annulus(self.group.center, ring.inner, ring.outer)
            floor = shape & self.area
            count = int(ring.density * floor.area) if ring.density else ring.count or 0
            try:
                region = SamplingArea(shape & self.region.shape)
                positions = place_exactly(region, count, self.group.spacing, taken, rng)
            except sc.InputError as error:
                raise sc.InputError(f"ring {ring.inner:g} to {ring.outer:g} m: {error}") from None
            taken = np.concatenate([taken, positions])
        return taken[len(others) :]

    def free_positions(self, count: int, others: Points, random: sc.Random) -> Points:
        """Up to `count` positions at which a source has room now."""
        rng, spacing, given = numpy_generator(random), self.group.spacing, self.given
        if self.group.positions is None:
            others = near_box(others, self.area.bounds, spacing)
            return place_randomly(self.region, count, spacing, others, rng, rounds=3)
        others = near_box(others, (*given.min(axis=0), *given.max(axis=0)), spacing)
        return drop_too_close(given[np.argsort(rng.random(len(given)))], others, spacing)[:count]
