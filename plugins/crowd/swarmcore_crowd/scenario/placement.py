"""Finding room for people.

Darts are thrown in batches, and those that land too near another are dropped. That jams at about
0.6 people to a square of the spacing, so a denser crowd stands on a shaken hexagonal lattice,
which holds up to 1.15.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

import swarmcore as sc
from swarmcore_crowd.scenario.groups import People

Points = NDArray[np.float64]

ROUNDS = 24  # of darts, each with one to a square of the spacing
JAMMED = 0.6  # people to a square of the spacing
MOST = 20_000_000  # people in one group
ARC = 4  # segments to a quarter circle round a corner


class Region:
    """An area in which centres may lie, cut into triangles to draw from."""

    def __init__(self, shape: BaseGeometry) -> None:
        parts = shapely.get_parts(shapely.get_parts(shape))
        self.shape = shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
        shapely.prepare(self.shape)
        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(self.shape))
        self.corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
        self.running_area = np.cumsum(shapely.area(triangles))
        self.area = float(self.running_area[-1]) if len(triangles) else 0.0

    def darts(self, count: int, bits: np.random.Generator) -> Points:
        which = np.searchsorted(self.running_area, bits.random(count) * self.area)
        shares = bits.random((count, 2))
        shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
        a, b, c = self.corners[which].transpose(1, 0, 2)
        return np.asarray(a + shares[:, :1] * (b - a) + shares[:, 1:] * (c - a))

    def holds(self, points: Points) -> NDArray[np.bool_]:
        return np.asarray(shapely.intersects_xy(self.shape, points[:, 0], points[:, 1]))

    def lattice(self, pitch: float) -> Points:
        """Laid for each part by itself, along its length, so that narrow ones lose no row."""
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


def bits_from(random: sc.Random) -> np.random.Generator:
    """For uniform numbers by the million."""
    return np.random.Generator(np.random.PCG64(random.integer(0, 2**62)))


def nearby(points: Points, bounds: Any, reach: float) -> Points:
    """Those within reach of a box."""
    x, y = points.T
    left, bottom, right, top = bounds
    near = (x >= left - reach) & (x <= right + reach) & (y >= bottom - reach) & (y <= top + reach)
    return np.compress(near, points, axis=0)


def spaced(points: Points, others: Points, spacing: float) -> Points:
    """Without those that are too near one of the others, or an earlier one of their own."""
    if len(others) and len(points):
        pairs = sc.SpatialHash.from_points(np.concatenate([others, points])).pairs(spacing)
        first, second = pairs[:, 0] - len(others), pairs[:, 1] - len(others)
        points = np.delete(points, np.maximum(first, second)[(first < 0) != (second < 0)], axis=0)
    if len(points) > 1:
        pairs = sc.SpatialHash.from_points(points).pairs(spacing)
        points = np.delete(points, np.maximum(pairs[:, 0], pairs[:, 1]), axis=0)
    return points


def thrown(
    region: Region,
    count: int,
    spacing: float,
    others: Points,
    bits: np.random.Generator,
    rounds: int = ROUNDS,
) -> Points:
    """Up to `count` places at random."""
    found = np.empty((0, 2))
    squares, success = math.ceil(region.area / spacing**2), 1.0
    for _ in range(rounds):
        if len(found) >= count or not squares:
            break
        # On an empty floor, a full batch would mostly hit itself.
        most = squares if success < 0.2 else math.ceil(squares / 3)
        batch = min(math.ceil(1.5 * (count - len(found)) / success) + 8, most)
        fresh = spaced(region.darts(batch, bits), np.concatenate([others, found]), spacing)
        found, success = np.concatenate([found, fresh]), (len(fresh) + 1) / (batch + 1)
    return found[:count]


def packed(
    region: Region, count: int, spacing: float, others: Points, bits: np.random.Generator
) -> Points:
    """Up to `count` places on the widest lattice that has as many."""
    tightest = spacing * (1 + 1e-6)
    pitch = max(1.1 * math.sqrt(region.area / count / math.sqrt(0.75)), tightest)
    while True:
        if pitch == tightest or len(region.lattice(pitch)) >= count:
            points = spaced(region.lattice(pitch), others, spacing)
            if len(points) >= count or pitch == tightest:
                break
        pitch = max(0.96 * pitch, tightest)
    points = points[np.argsort(bits.random(len(points)))[:count]]
    angle, reach = 2 * math.pi * bits.random(len(points)), np.sqrt(bits.random(len(points)))
    moved = points + ((pitch - tightest) / 2 * reach * [np.cos(angle), np.sin(angle)]).T
    stay = ~region.holds(moved)
    while True:  # beside a stranger, or on the next part's lattice, there is less play
        shaken = np.where(stay[:, None], points, moved)
        if not len(shaken):
            return shaken
        pairs = sc.SpatialHash.from_points(np.concatenate([shaken, others])).pairs(spacing)
        clashing = pairs[pairs < len(points)]
        if stay[clashing].all():
            return shaken
        stay[clashing] = True


def scattered(
    region: Region, count: int, spacing: float, others: Points, bits: np.random.Generator
) -> Points:
    """Exactly `count` places."""
    if count > MOST and region.area > MOST * spacing**2:
        raise sc.InputError(f"{count:,} people are too many; give at most {MOST:,} in a group")
    found = np.empty((0, 2))
    if count and region.area:
        rim = region.shape.length * spacing / 2  # bodies reach beyond where centres may be
        if count * spacing**2 <= JAMMED * (region.area + rim):
            found = thrown(region, count, spacing, others, bits)
        if len(found) < count:
            found = max(found, packed(region, count, spacing, others, bits), key=len)
    if len(found) < count:
        raise sc.InputError(
            f"{count:,} people do not fit into {region.area:,.1f} m² of free floor, {spacing:g} m "
            f"apart: {len(found):,} do. Ask for fewer, or give a larger area or a smaller spacing"
        )
    return found


def filled(
    region: Region, share: float, spacing: float, others: Points, bits: np.random.Generator
) -> Points:
    """A share of as many places as darts can find."""
    if region.area > MOST * spacing**2:
        raise sc.InputError(f"{region.area:,.0f} m² is too much to fill; give less area")
    full = thrown(region, MOST, spacing, others, bits)
    return full[np.argsort(bits.random(len(full)))[: round(share * len(full))]]


def band(center: Any, inner: float, outer: float) -> BaseGeometry:
    point = shapely.Point(center)
    return point.buffer(outer, quad_segs=64) - point.buffer(inner, quad_segs=64)


def standing_room(
    plan: BaseGeometry, margin: float, leads_out: Callable[[tuple[float, float]], bool]
) -> BaseGeometry:
    """The floor that is `margin` from all walls, without pockets from which there is no way."""
    # The chords of an arc cut inside it.
    inner = plan.buffer(-margin / math.cos(math.pi / 4 / ARC * 1.5), quad_segs=ARC)
    parts = [part for part in shapely.get_parts(inner) if part.area]
    spots = [part.representative_point() for part in parts]
    kept = [part for part, spot in zip(parts, spots, strict=True) if leads_out((spot.x, spot.y))]
    if parts and not kept:
        raise sc.InputError(
            f"no route leads from ({spots[0].x:.2f}, {spots[0].y:.2f}), or anywhere else, to the "
            "first stage of the journey; move that stage, or widen the way to it"
        )
    return shapely.MultiPolygon(kept)


class Site:
    """Where the people of one group may appear."""

    def __init__(
        self,
        group: People,
        space: sc.ContinuousSpace,
        exits: list[str],
        clearance: float,
        leads_out: Callable[[tuple[float, float]], bool],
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
                if not leads_out((x, y)):
                    raise sc.InputError(f"no route leads from ({x:.12g}, {y:.12g}); move it")
            return
        if group.area is None:
            area = plan - shapely.union_all([sc.read_plan(text) for text in exits])
        else:
            area = plan & sc.read_plan(group.area)
        margin = max(group.wall_distance, clearance)
        self.area = area  # right up to the walls, which is what a density counts by
        self.room = Region(area & standing_room(plan, margin, leads_out))
        if not self.room.area:
            raise sc.InputError(
                f"its area, {group.area or 'the plan':.60}, has no floor that is {margin:g} m from "
                "the walls and has a route out; move it, or make it larger"
            )

    def places(self, others: Points, random: sc.Random) -> Points:
        """For the whole group, clear of the others."""
        group = self.group
        if group.positions is not None:
            return self.given
        bits, spacing = bits_from(random), group.spacing
        others = nearby(others, self.area.bounds, spacing)
        if group.rings is not None:
            return self._rings(others, bits)
        if group.fill is None:
            count = round(group.density * self.area.area) if group.density else group.count or 0
            return scattered(self.room, count, spacing, others, bits)
        return filled(self.room, group.fill, spacing, others, bits)

    def _rings(self, others: Points, bits: np.random.Generator) -> Points:
        taken = others
        for ring in self.group.rings or ():
            zone = band(self.group.center, ring.inner, ring.outer)
            count = int(ring.density * (zone & self.area).area) if ring.density else ring.count or 0
            try:
                room = Region(zone & self.room.shape)
                places = scattered(room, count, self.group.spacing, taken, bits)
            except sc.InputError as error:
                raise sc.InputError(f"ring {ring.inner:g} to {ring.outer:g} m: {error}") from None
            taken = np.concatenate([taken, places])
        return taken[len(others) :]

    def free_places(self, count: int, others: Points, random: sc.Random) -> Points:
        """Up to `count` places where a source has room just now."""
        bits, spacing, given = bits_from(random), self.group.spacing, self.given
        if self.group.positions is None:
            others = nearby(others, self.area.bounds, spacing)
            return thrown(self.room, count, spacing, others, bits, rounds=3)
        others = nearby(others, (*given.min(axis=0), *given.max(axis=0)), spacing)
        return spaced(given[np.argsort(bits.random(len(given)))], others, spacing)[:count]
