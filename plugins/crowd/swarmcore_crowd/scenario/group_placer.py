"""Place the people of one group: in its area, clear of walls, and where they have a way out."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

import swarmcore as sc
from swarmcore_crowd.person import LIMITS
from swarmcore_crowd.scenario import placement
from swarmcore_crowd.scenario.distributions import Distribution
from swarmcore_crowd.scenario.groups import GroupParams
from swarmcore_crowd.scenario.params import ExitParams
from swarmcore_crowd.scenario.placement import Points, SamplingArea, near_box, numpy_generator
from swarmcore_crowd.scenario.ways_out import Traffic, describe

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

SLIVER = 0.3  # m² for centres; a pocket with less, which is under 1 × 1 m, is not a room
RADIUS = 0.2  # m; the default of the column, for a model that has none of its own
KEPT_FLOORS = 32  # by margin, so that many groups do not each shrink the plan


class GroupPlacer:
    """Chooses the positions of the people of one group or source."""

    def __init__(self, crowd: "Crowd", group: GroupParams, agent: Any) -> None:
        self.group, self._crowd, plan = group, crowd, crowd.space.plan
        assert plan is not None
        self._journey = crowd.journey_id(group.journey)
        defaults = getattr(crowd.agent_class(agent), "defaults", {})
        radius: Any = dict(group)["radius"] or defaults.get("radius", RADIUS)
        radii, self._groups = _values_of(radius), _values_of(group.group or 0)
        if group.positions is not None:
            self.given = onto_floor(crowd.space, np.array(group.positions, float).reshape(-1, 2))
            for number in self._groups if group.rate else ():
                values = crowd.clearances_for(max(radii)), number, max(radii)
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
        self._regions: dict[float, SamplingArea] = {}  # by clearance
        self.region = self._region_for(max(radii) if group.rate else min(radii))
        if group.rate and isinstance(radius, Distribution):  # its radii are not drawn yet
            widest = min(radius.highest_value(), LIMITS["radius"][1])
            roomy = SamplingArea(self.region.shape & self._inner_floor(widest))
            self.region = roomy if roomy.area else self.region

    def _inner_floor(self, margin: float) -> BaseGeometry:
        def shrink(space: Any, margin: float) -> BaseGeometry:
            return placement.inner_floor(space.plan, margin)

        cached = self._crowd.once("inner floors", lambda: functools.lru_cache(KEPT_FLOORS)(shrink))
        return cached(self._crowd.space, margin)

    def _region_for(self, radius: float) -> SamplingArea:
        """Where a body of this size may start. Raises if that leaves a room of the area out."""
        group, ways = self.group, self._crowd.ways_out
        clearance = float(self._crowd.clearances_for(radius))
        if clearance in self._regions:
            return self._regions[clearance]
        margin = max(group.wall_distance, clearance)
        standing = self.area & self._inner_floor(margin)
        if not standing.area:
            raise sc.InputError(
                f"its area, {group.area or 'the plan':.60}, has no floor that is {margin:g} m from "
                "the walls; move it, or make it larger"
            )
        journey = ways.journeys[self._journey]
        traffic = Traffic(journey, journey.start, self._groups, radius, clearance)
        self._regions[clearance] = SamplingArea(self._without_pockets(standing, traffic))
        return self._regions[clearance]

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

    def draw(self, others: Points, random: sc.Random) -> tuple[Points, dict[str, Any]]:
        """The positions and the parameters of the whole group."""
        if self.group.positions is not None:
            return self.given, self.group.parameters(len(self.given), random)
        rng = numpy_generator(random)
        others = near_box(others, self.area.bounds, self.group.spacing)
        positions = self._positions(self.region, others, rng)
        parameters: dict[str, Any] = self.group.parameters(len(positions), random)
        radii = parameters.get("radius", 0)
        if np.ndim(radii) and len(radii) and not self._make_room(positions, radii, rng):
            positions = self._positions(self._region_for(radii.max()), others, rng)[: len(radii)]
            count = len(positions)  # a fill may now hold fewer
            parameters = {k: v[:count] if np.ndim(v) else v for k, v in parameters.items()}
        return positions, parameters

    def _make_room(self, positions: Points, radii: NDArray[Any], rng: np.random.Generator) -> bool:
        """Let wide people change places with slimmer ones. False if some are left without room."""
        needs, room = self._crowd.clearances_for(radii), np.zeros(len(radii))
        for clearance in np.unique(needs)[::-1].tolist():
            region = self._region_for(radii[needs == clearance].max())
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
        if group.rings is not None:
            return self._in_rings(region, others, rng)
        if group.fill is None:
            count = round(round((group.density or 0) * self.area.area, 6)) or group.count or 0
            return placement.place_exactly(region, count, group.spacing, others, rng)
        return placement.place_by_fill(region, group.fill, group.spacing, others, rng)

    def _in_rings(self, region: SamplingArea, others: Points, rng: np.random.Generator) -> Points:
        taken, spacing = others, self.group.spacing
        for ring, shape in zip(self.group.rings or (), self._rings, strict=True):
            count = int(round((ring.density or 0) * (shape & self.area).area, 6)) or ring.count or 0
            try:
                within = SamplingArea(shape & region.shape)
                positions = placement.place_exactly(within, count, spacing, taken, rng)
            except sc.InputError as error:
                raise sc.InputError(f"ring {ring.inner:g} to {ring.outer:g} m: {error}") from None
            taken = np.concatenate([taken, positions])
        return taken[len(others) :]

    def free_positions(self, count: int, others: Points, random: sc.Random) -> Points:
        """Up to `count` positions at which a source has room now."""
        rng, spacing = numpy_generator(random), self.group.spacing
        if self.group.positions is None:
            others = near_box(others, self.area.bounds, spacing)
            return placement.place_randomly(self.region, count, spacing, others, rng, rounds=3)
        given = self.given[np.argsort(rng.random(len(self.given)))]
        others = near_box(others, (*given.min(axis=0), *given.max(axis=0)), spacing)
        return placement.drop_too_close(given, others, spacing)[:count]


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


def _values_of(parameter: float | Distribution) -> list[Any]:
    return parameter.likely_values() if isinstance(parameter, Distribution) else [parameter]
