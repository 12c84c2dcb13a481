"""Place the people of one group: in its area, clear of walls, and where they have a way out."""

import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

import swarmcore as sc
from swarmcore_crowd.person import LIMITS
from swarmcore_crowd.scenario import placement
from swarmcore_crowd.scenario.distributions import Distribution, likely_values
from swarmcore_crowd.scenario.groups import GroupParams
from swarmcore_crowd.scenario.params import ExitParams
from swarmcore_crowd.scenario.placement import Points, SamplingArea, near_box, numpy_generator
from swarmcore_crowd.scenario.profiles import Mix
from swarmcore_crowd.scenario.ways_out import Traffic, describe

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

SLIVER = 0.3  # m² for centres; a pocket with less, which is under 1 × 1 m, is not a room
SIZE_STEP = 0.025  # m; wide people whose radii round up to one multiple of it are placed together
KEPT_FLOORS = 32  # by margin, so that many groups do not each shrink the plan


class GroupPlacer:
    """Chooses the positions of the people of one group or source."""

    def __init__(self, crowd: "Crowd", group: GroupParams, agent: Any) -> None:
        self.group, self._crowd, plan = group, crowd, crowd.space.plan
        assert plan is not None
        self._journey = crowd.journey_id(group.journey)
        defaults = getattr(crowd.agent_class(agent), "defaults", {})
        if crowd.standard is not None:
            defaults = {**defaults, "desired_speed": crowd.standard.speed}
        self.mix = Mix(group, crowd.params.profiles, defaults)
        # For each profile, its radius and its values of `group`.
        bodies = [
            (self.mix.value(profile, "radius"), likely_values(self.mix.value(profile, "group")))
            for profile in self.mix.profiles
        ]
        self._groups = [number for _, numbers in bodies for number in numbers]
        self._radii = [max(likely_values(radius)) for radius, _ in bodies]
        # In a scenario with profiles, a radius above `_slim` adds its excess to the spacing.
        has_profiles = any(each.profile is not None for each in (group, *crowd.params.people))
        self._slim = max(self.mix.defaults["radius"], group.spacing / 2) if has_profiles else None
        if group.positions is not None:
            self.given = onto_floor(crowd.space, np.array(group.positions, float).reshape(-1, 2))
            for widest, (_, numbers) in zip(self._radii, bodies, strict=True):
                for number in numbers if group.rate else ():
                    values = crowd.clearances_for(widest), number, widest
                    columns = [np.full(len(self.given), value) for value in values]
                    crowd.ways_out.check_people(self.given, self._journey, None, columns)
            return
        self.area: BaseGeometry  # with no margin from the walls: a `density` refers to this
        if group.area is None:
            exits = [s.area for s in crowd.scenario.stages.values() if isinstance(s, ExitParams)]
            self.area = crowd.sheet.floor_of(plan, group.floor) - shapely.union_all(
                [sc.read_plan(text) for text in exits]
            )
        else:
            self.area = crowd.sheet.floor_of(plan, group.floor) & sc.read_plan(group.area)
        self._rings = [
            placement.annulus(group.center, ring.inner, ring.outer) for ring in group.rings or ()
        ]
        self._regions: dict[tuple[float, ...], SamplingArea] = {}  # by clearance and groups
        if group.rate:
            self.region = self._source_region(bodies)
        else:
            radius, numbers = min(bodies, key=lambda body: min(likely_values(body[0])))
            self.region = self._region_for(min(likely_values(radius)), numbers)

    def _source_region(self, bodies: list[tuple[Any, list[Any]]]) -> SamplingArea:
        """Where every profile may start, since a person is drawn after its position."""
        regions = [self._region_for(max(likely_values(r)), numbers) for r, numbers in bodies]
        region = regions[0]
        if any(each is not region for each in regions):
            region = SamplingArea(shapely.intersection_all([each.shape for each in regions]))
        for radius, _ in bodies:
            if isinstance(radius, Distribution):
                widest = min(radius.highest_value(), LIMITS["radius"][1])
                roomy = SamplingArea(region.shape & self._inner_floor(widest))
                region = roomy if roomy.area else region
        return region

    def _inner_floor(self, margin: float) -> BaseGeometry:
        def shrink(space: Any, margin: float) -> BaseGeometry:
            return placement.inner_floor(space.plan, margin)

        cached = self._crowd.once("inner floors", lambda: functools.lru_cache(KEPT_FLOORS)(shrink))
        return cached(self._crowd.space, margin)

    def _region_for(self, radius: float, groups: list[Any]) -> SamplingArea:
        """Where a body of this size may start. Raises if that leaves a room of the area out."""
        group, ways = self.group, self._crowd.ways_out
        clearance = float(self._crowd.clearances_for(radius))
        key = clearance, *groups
        if key in self._regions:
            return self._regions[key]
        margin = max(group.wall_distance, clearance)
        standing = self.area & self._inner_floor(margin)
        if not standing.area:
            raise sc.InputError(
                f"its area, {group.area or 'the plan':.60}, has no floor that is {margin:g} m from "
                "the walls; move it, or make it larger"
            )
        journey = ways.journeys[self._journey]
        traffic = Traffic(journey, journey.start, groups, radius, clearance)
        self._regions[key] = SamplingArea(self._without_pockets(standing, traffic))
        return self._regions[key]

    def _without_pockets(self, standing: BaseGeometry, traffic: Traffic) -> BaseGeometry:
        rooms = self._crowd.ways_out.rooms(traffic.clearance)
        if len(rooms.shapes) == 1:
            return standing
        parts = shapely.get_parts(shapely.get_parts(standing))
        parts = parts[shapely.area(parts) > 0]
        spots = shapely.point_on_surface(parts)
        part, room = rooms.tree.query(spots)
        is_in = shapely.intersects(rooms.shapes[room], spots[part])
        part, room = part[is_in], room[is_in]
        shut = [each for each in np.unique(room).tolist() if rooms.shut_stages(each, traffic)]
        if not shut:
            return standing
        wanted = shapely.union_all(self._rings) if self._rings else None
        used = parts if wanted is None else shapely.intersection(parts, wanted)
        sizes = np.bincount(room, shapely.area(used)[part])
        is_all = sizes[shut].sum() > 0.999 * sizes.sum()
        sealed = [each for each in shut if sizes[each] >= (1e-9 if is_all else SLIVER)]
        if sealed:
            worst = max(sealed, key=lambda each: sizes[each])
            floor = rooms.shapes[worst] & (self.area if wanted is None else self.area & wanted)
            spot = max(used[part[room == worst]], key=shapely.area).representative_point()
            more = len(sealed) - 1
            raise sc.InputError(
                f"{round(floor.area, 1):,g} m² of its area, round {describe(spot.coords[0])}, has "
                f"{rooms.explain(worst, traffic)}, or give an `area` without that part"
                + f". {more} more {'parts have' if more > 1 else 'part has'} no way out"
                * bool(more)
            )
        return shapely.MultiPolygon(list(np.delete(parts, part[np.isin(room, shut)])))

    def parameters(self, count: int, random: sc.Random) -> dict[str, Any]:
        """The parameters that the group and its profiles set, for so many people."""
        return self.mix.draw(count, random, by_lot=self.group.rate is not None)

    def draw(self, others: Points, random: sc.Random) -> tuple[Points, dict[str, Any]]:
        """The positions and the parameters of the whole group."""
        if self.group.positions is not None:
            return self.given, self.parameters(len(self.given), random)
        rng = numpy_generator(random)
        if self._slim is not None:
            return self._draw_by_size(rng, random)
        others = near_box(others, self.area.bounds, self.group.spacing)
        positions = self._positions(self.region, others, rng)
        parameters = self.parameters(len(positions), random)
        radii = parameters.get("radius", 0)
        if np.ndim(radii) and len(radii) and not self._make_room(positions, radii, rng):
            region = self._region_for(radii.max(), self._groups)
            positions = self._positions(region, others, rng)[: len(radii)]
            count = len(positions)  # a fill may now hold fewer
            parameters = {k: v[:count] if np.ndim(v) else v for k, v in parameters.items()}
        return positions, parameters

    def _make_room(self, positions: Points, radii: NDArray[Any], rng: np.random.Generator) -> bool:
        """Let wide people change places with slimmer ones. False if some are left without room."""
        needs, room = self._crowd.clearances_for(radii), np.zeros(len(radii))
        for clearance in np.unique(needs)[::-1].tolist():
            region = self._region_for(radii[needs == clearance].max(), self._groups)
            room[(room == 0) & region.contains(positions)] = clearance
        misfits = np.flatnonzero(needs > room)
        for k in misfits[np.argsort(-needs[misfits], kind="stable")].tolist():
            if needs[k] <= room[k]:
                continue
            partners = np.flatnonzero((room >= needs[k]) & (needs <= room[k]))
            if not len(partners):
                return False
            pair = [k, partners[int(rng.random() * len(partners))]]
            positions[pair], room[pair] = positions[pair[::-1]], room[pair[::-1]]
        return True

    def _positions(self, region: SamplingArea, others: Points, rng: np.random.Generator) -> Points:
        group = self.group
        if group.fill is not None:
            return placement.place_by_fill(region, group.fill, group.spacing, others, rng)
        taken = others
        for ring, count in enumerate(self._counts()):
            positions = self._place(region, ring, count, group.spacing, taken, rng)
            taken = np.concatenate([taken, positions])
        return taken[len(others) :]

    def _counts(self) -> list[int]:
        """The number of people in each ring, or else in the whole area."""
        group = self.group
        if group.rings is None:
            return [round(round((group.density or 0) * self.area.area, 6)) or group.count or 0]
        return [
            int(round((ring.density or 0) * (shape & self.area).area, 6)) or ring.count or 0
            for ring, shape in zip(group.rings, self._rings, strict=True)
        ]

    def _place(
        self,
        region: SamplingArea,
        ring: int,
        count: int,
        spacing: float,
        others: Points,
        rng: np.random.Generator,
    ) -> Points:
        """Exactly `count` positions, within the ring of this number if the group has rings."""
        if self.group.rings is None:
            return placement.place_exactly(region, count, spacing, others, rng)
        try:
            within = SamplingArea(self._rings[ring] & region.shape)
            return placement.place_exactly(within, count, spacing, others, rng)
        except sc.InputError as error:
            inner, outer = self.group.rings[ring].inner, self.group.rings[ring].outer
            raise sc.InputError(f"ring {inner:g} to {outer:g} m: {error}") from None

    def _excess(self, radii: Any) -> Any:
        """What bodies of these sizes add to the spacing."""
        return np.maximum(np.subtract(radii, self._slim or math.inf), 0)

    def _people_near(self, bounds: Any) -> tuple[Points, NDArray[np.float64]]:
        """The positions and the excesses of those who may be in the way within the bounds."""
        people = self._crowd.people
        points, excess = people.positions, self._excess(np.array(people["radius"]))
        reach = self.group.spacing + 2 * LIMITS["radius"][1]
        low, high = np.subtract(bounds[:2], reach), np.add(bounds[2:], reach)
        is_near = ((low <= points) & (points <= high)).all(axis=1)
        return points[is_near], excess[is_near]

    def _draw_by_size(
        self, rng: np.random.Generator, random: sc.Random
    ) -> tuple[Points, dict[str, Any]]:
        """Draw the people first, and then place the widest first, each with room for its body."""
        group, (taken, excesses) = self.group, self._people_near(self.area.bounds)
        counts = self._counts()
        if group.fill is not None:
            squares = (group.spacing + 2 * self._excess(self._radii)) ** 2
            spacing = math.sqrt(np.average(squares, weights=self.mix.shares))
            region = self._clear_of(self.region, 0, taken, excesses)
            counts = [len(placement.place_by_fill(region, group.fill, spacing, taken, rng))]
        total = sum(counts)
        if total > min(placement.MAX_PEOPLE, 2 * self.area.area / group.spacing**2 + 1000):
            self._positions(self.region, taken, rng)  # raises, before so many are drawn
        parameters = self.parameters(total, random)
        radii, groups = (
            np.broadcast_to(parameters.get(name, self.mix.defaults[name]), total)
            for name in ("radius", "group")
        )
        positions = np.empty((total, 2))
        for ring, who in self._batches(radii, counts):
            radius = radii[who].max()
            excess = float(self._excess(radius))
            region = self._region_for(radius, np.unique(groups[who]).tolist())
            region = self._clear_of(region, excess, taken, excesses)
            spacing = group.spacing + 2 * excess
            positions[who] = self._place(region, ring, len(who), spacing, taken, rng)
            taken = np.concatenate([taken, positions[who]])
            excesses = np.concatenate([excesses, self._excess(radii[who])])
        return positions, parameters

    def _batches(self, radii: NDArray[Any], counts: list[int]) -> Iterator[tuple[int, Any]]:
        """The number of a ring and its people of one size, from the widest down."""
        sizes = np.ceil(self._excess(radii) / SIZE_STEP - 1e-9)
        rings = np.repeat(np.arange(len(counts)), counts)
        for size in np.unique(sizes)[::-1]:
            for ring in np.unique(rings[sizes == size]).tolist():
                yield ring, np.flatnonzero((sizes == size) & (rings == ring))

    def _clear_of(
        self, region: SamplingArea, excess: float, others: Points, excesses: NDArray[np.float64]
    ) -> SamplingArea:
        """The region without the room that those need who have more than this excess."""
        is_wider = excesses > excess
        if not is_wider.any():
            return region
        distances = self.group.spacing + excess + excesses[is_wider]
        # The corners of a polygon lie further out than its sides.
        discs = shapely.buffer(shapely.points(others[is_wider]), 1.02 * distances, quad_segs=4)
        return SamplingArea(region.shape - shapely.union_all(discs))

    def free_positions(self, count: int, others: Points, random: sc.Random) -> Points:
        """Up to `count` positions at which a source has room now."""
        rng, excess = numpy_generator(random), float(self._excess(max(self._radii)))
        spacing = self.group.spacing + 2 * excess
        if self.group.positions is None:
            others = near_box(others, self.area.bounds, spacing)
            found = placement.place_randomly(self.region, count, spacing, others, rng, rounds=3)
        else:
            given = self.given[np.argsort(rng.random(len(self.given)))]
            others = near_box(others, (*given.min(axis=0), *given.max(axis=0)), spacing)
            found = placement.drop_too_close(given, others, spacing)
        if self._slim is not None and len(found) and self._excess(self._crowd.widest) > excess:
            points, excesses = self._people_near((*found.min(axis=0), *found.max(axis=0)))
            for point, more in zip(
                points[excesses > excess], excesses[excesses > excess], strict=True
            ):
                found = found[np.hypot(*(found - point).T) >= self.group.spacing + excess + more]
        return found[:count]


def onto_floor(space: sc.ContinuousSpace, points: Points) -> Points:
    """The points, with those on the outline moved just inside it."""
    found = [space.onto_floor(point) for point in points.tolist()]
    lost = [k for k, point in enumerate(found) if point is None]
    for x, y in points[lost[:1]]:
        raise sc.InputError(
            f"the person at ({x:.12g}, {y:.12g}) is inside a wall or outside the plan"
            + (f", like {len(lost) - 1} more" if len(lost) > 1 else "")
            + "; give positions on the floor, in the plan's units"
        )
    return np.array(found, float).reshape(-1, 2)
