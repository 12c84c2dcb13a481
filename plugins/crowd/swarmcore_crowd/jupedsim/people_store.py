"""Access to one person at a time, as scripts want it, over a world that keeps people in columns.

A call into the world costs about as much for one person as for a thousand. So new people wait in a
list until the world needs them, and when a script loops over everybody, whole columns are cached.
"""

import contextlib
import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore.journeys import DirectSteering, JourneyDescription
from swarmcore_crowd.jupedsim.columns import initial_motion
from swarmcore_crowd.jupedsim.geometry import on_floor
from swarmcore_crowd.jupedsim.model_binding import ModelBinding
from swarmcore_crowd.jupedsim.open_crowd import CLEARANCES, OpenCrowd
from swarmcore_crowd.jupedsim.reporting import as_runtime_error, runtime_error, warn
from swarmcore_crowd.scenario.groups import Point
from swarmcore_crowd.vision import VISION_PARAMETERS

POSITION = ("x", "y")
#: The id of a placeholder stage and journey with no goal. Those of scripts then begin at 1.
IDLE = 0
MIN_DISTANCE = 0.25  # m between centres at the start; people have been measured 0.27 m apart
CELL = 1.0  # m; the side of a cell of the grid that finds overlaps between pending people

Disc = tuple[int, Point, float]  # an id, its position and its radius


class PendingPerson(NamedTuple):
    position: Point
    journey_stage: tuple[int, int]
    values: list[float]
    motion: dict[str, float]


class PeopleStore:
    def __init__(self, world: OpenCrowd, binding: ModelBinding) -> None:
        self.world, self.binding = world, binding
        self.people, self.journeys = world.people, world.journeys
        self.journeys.add_journey(JourneyDescription([self.journeys.add_stage(name="none")]))
        self.journeys.on_exit(self._delay_removal)
        # Using up the first id lets people count from 1 too, also in the world's messages.
        first = self.people.add(binding.agent)
        self.people.remove(first)
        self._next_id = int(first[0]) + 1
        self.stages_of: dict[int, set[int]] = {IDLE: set()}  # by journey
        self._has_warned = False  # of a gap that is too narrow
        self._pending: list[PendingPerson] = []
        self._members: dict[int, Any] = {}  # those who are in the world, by id
        #: The ids to remove at the next iteration, as an ordered set.
        self.marked: dict[int, None] = {}
        #: The last journey and stage of those who have reached an exit, until they are removed.
        self.exited: dict[int, tuple[int, int]] = {}
        #: Targets written outside direct steering. A switch to it in this step applies them.
        self.held_targets: dict[int, Point] = {}
        #: Whether the script has called agents() in this step, so that columns are worth caching.
        self.is_looping = False
        self._cache: dict[Any, dict[int, Any]] = {}  # by column, or pair of columns; then by id
        self._pending_discs: dict[tuple[int, int], list[Disc]] = {}  # of pending people, by cell
        self._widest = 0.0  # the greatest radius of a pending person
        self._discs: list[NDArray[Any]] = []  # id, x, y and radius of those in the world
        self._vision_is_stale = False  # whether a parameter that vision depends on has changed

    # Adding and removing

    def add(
        self,
        parameters: Any,
        values: list[float],
        position: Point,
        journey_stage: tuple[int, int],
        strict: bool,
    ) -> int:
        """With `strict`, bodies may not touch. Otherwise centres may be MIN_DISTANCE apart."""
        id = self._next_id
        motion = initial_motion(parameters) if self.binding.has_inertia else {}
        radius = values[self.binding.radius_index]
        for other, place, size in self._near(position, radius):
            least = self.binding.least_distance(radius, size)
            least = least if strict else min(least, MIN_DISTANCE)
            if math.dist(position, place) <= least:
                raise runtime_error(
                    f"{position} is too close to agent {other} at ({place[0]:g}, {place[1]:g}); "
                    f"keep more than {least:g} m away, or wait until it has moved"
                )
        self._choose_clearance(id, position, radius, *journey_stage)
        cell = math.floor(position[0] / CELL), math.floor(position[1] / CELL)
        self._pending_discs.setdefault(cell, []).append((id, position, radius))
        self._widest = max(self._widest, radius)
        self._pending.append(PendingPerson(position, journey_stage, values, motion))
        self._next_id += 1
        return id

    def _near(self, position: Point, radius: float) -> list[Disc]:
        """All the bodies that a body at this position would touch, and perhaps a few more."""
        (x, y), reach = position, radius + self._widest
        found: list[Disc] = []
        rows = range(math.floor((y - reach) / CELL), math.floor((y + reach) / CELL) + 1)
        for column in range(math.floor((x - reach) / CELL), math.floor((x + reach) / CELL) + 1):
            for row in rows:
                found += self._pending_discs.get((column, row), ())
        if len(self.people):
            if not self._discs:
                self._discs = [self.people[name].copy() for name in ("id", "x", "y", "radius")]
            ids, xs, ys, radii = self._discs
            for k in np.flatnonzero((xs - x) ** 2 + (ys - y) ** 2 <= (radii + radius) ** 2):
                found.append((ids[k], (xs[k], ys[k]), radii[k]))
        return found

    def flush(self) -> None:
        """Add the pending people to the world."""
        if not self._pending:
            return
        positions, journey_stages, values, motions = zip(*self._pending, strict=True)
        columns: dict[str, Any] = dict(
            zip(self.binding.own_columns, np.array(values).T, strict=True)
        )
        columns |= {name: [each[name] for each in motions] for name in motions[0]}
        columns |= self.binding.shared_values
        alike = len(set(journey_stages)) == 1
        journey, stage = journey_stages[0] if alike else (IDLE, IDLE)
        ids = self.world.add_people(positions, journey, self.binding.agent, stage=stage, **columns)
        self._pending, self._pending_discs = [], {}
        self._members |= {id: self.people.get(id) for id in ids.tolist()}
        self._clear_cache()
        groups = defaultdict(list)
        for id, journey_stage in () if alike else zip(ids.tolist(), journey_stages, strict=True):
            groups[journey_stage].append(id)
        for journey_stage, members in groups.items():
            self.journeys.start(members, *journey_stage)

    def _delay_removal(self, id: int, stage: Any) -> None:
        """Keep one who has reached an exit for another iteration, so that scripts can see it."""
        self.exited[id], self.marked[id] = (self.people.get(id).journey, stage.id), None
        self.journeys.switch(id, IDLE)

    def before_step(self) -> None:
        self.flush()
        if self.marked:
            self.people.remove(list(self.marked))
            for id in self.marked:
                del self._members[id]
                self.world.lowered.pop(id, None)
            self.marked, self.exited = {}, {}
        if self._vision_is_stale:
            self.world.fit_vision()
        self.is_looping = self._vision_is_stale = False
        self.held_targets.clear()
        self._clear_cache()

    # Columns

    def _clear_cache(self) -> None:
        self._cache, self._discs = {}, []

    def column(self, name: str) -> NDArray[Any]:
        self.flush()
        return self.people[name].copy()

    def member(self, id: int) -> Any:
        if self._pending:
            self.flush()
        if id in self._members:
            return self._members[id]
        if id in range(1, self._next_id):
            raise runtime_error(f"agent {id} has been removed; take those present from agents()")
        raise runtime_error(f"there is no agent {id!r:.80}; give an id that add_agent() returned")

    def read(self, id: int, name: str | tuple[str, str]) -> Any:
        """A person's value in one column, or its values in a pair of columns."""
        if name in self._cache and id in (values := self._cache[name]):
            return values[id]
        member = self.member(id)
        if self.is_looping:
            ids = self.column("id").tolist()
            if isinstance(name, str):
                self._cache[name] = dict(zip(ids, self.column(name).tolist(), strict=True))
            else:
                pairs = zip(*(self.column(part).tolist() for part in name), strict=True)
                self._cache[name] = dict(zip(ids, pairs, strict=True))
        if isinstance(name, str):
            return getattr(member, name)
        return getattr(member, name[0]), getattr(member, name[1])

    def write(self, id: int, name: str, value: float) -> None:
        # Scripts tend to set everybody's speed in every step, and to change few.
        if self.read(id, name) == value:
            return
        setattr(self.member(id), name, value)
        if name in self._cache:
            self._cache[name][id] = value
        self._vision_is_stale |= name in VISION_PARAMETERS
        if name == "radius":
            self._discs = []
            self.fit_clearance(id)

    def write_pair(self, id: int, names: tuple[str, str], vector: Point) -> None:
        for name, value in zip(names, vector, strict=True):
            setattr(self.member(id), name, value)
        if names in self._cache:
            self._cache[names][id] = vector

    def clear_stage_cache(self) -> None:
        """Call it when a stage has released people, which changes these two columns."""
        self._cache.pop("journey", None)
        self._cache.pop("stage", None)

    # Clearances

    def _choose_clearance(
        self,
        id: int,
        position: Point,
        radius: float,
        journey: int,
        stage: int,
        target: Point | None = None,
    ) -> float:
        """The greatest with which the person can follow its journey. It is noted in the world."""
        world = self.world
        clearance = world.clearance_to(position, radius, self.stages_of[journey], target)
        clearance = clearance or world.clearance_to(position, radius, [stage], target)
        if clearance is None:
            raise runtime_error(
                f"no way leads from {position} to {target or self.journeys.stage(stage)}; move "
                f"the agent, or open a way that is over {2 * CLEARANCES[-1]} m wide"
            )
        world.lowered.pop(id, None)
        if clearance < (usual := world.clearances_to_try(radius)[0]):
            world.lowered[id] = clearance
            if not self._has_warned:
                self._has_warned = True
                warn(
                    f"agent {id} has to pass a gap under {2 * usual:g} m wide, where it may get "
                    "stuck; widen the gap, or give a smaller radius"
                )
        return clearance

    def fit_clearance(
        self, id: int, journey_stage: tuple[int, int] | None = None, target: Point | None = None
    ) -> None:
        """Choose it anew, for the person's present journey unless another is given."""
        member = self.member(id)
        journey, stage = journey_stage or (member.journey, member.stage)
        if target is None and isinstance(self.journeys.stage(stage), DirectSteering):
            target = self.journeys.target_of(id)
        own = self._choose_clearance(id, member.position, member.radius, journey, stage, target)
        if own != member.clearance:
            member.clearance = own
            self.world.add_routes(own)

    def swap_plan(self, floor: Any) -> None:
        self.flush()
        with as_runtime_error():
            self.world.swap_plan(floor)
        for id in self._members:
            self.fit_clearance(id)

    # Targets

    def target_of(self, id: int) -> Point:
        member = self.member(id)
        target: Point = self.held_targets.get(id) or self.journeys.target_of(id) or member.position
        return target

    def set_target(self, id: int, point: Point) -> None:
        if isinstance(self.journeys.stage(self.member(id).stage), DirectSteering):
            self.member(id).aimed_at = -math.inf  # so that it turns in the next step
            if id not in self.world.lowered:
                with contextlib.suppress(sc.InputError):
                    return self.journeys.steer(id, point)
            if place := on_floor(self.world.space, point):
                self.fit_clearance(id, target=place)
            with as_runtime_error():
                self.journeys.steer(id, point)
        else:
            self.held_targets[id] = point

    def switch(self, id: int, journey: int, stage: int) -> None:
        """One who is switched to direct steering keeps its target until it gets another."""
        self.member(id)
        steered = isinstance(self.journeys.stage(stage), DirectSteering)
        if id in self.exited:
            return
        target = self.target_of(id) if steered else None
        if not steered:
            self.fit_clearance(id, (journey, stage))
        with as_runtime_error():
            self.journeys.switch(id, journey, stage)
        for name, value in ("journey", journey), ("stage", stage):
            if name in self._cache:
                self._cache[name][id] = value
        self.held_targets.pop(id, None)
        if target is not None:
            self.set_target(id, target)
