"""The people of a simulation, one by one, over a world that keeps them in columns.

A call into the world costs about as much for one person as for a thousand. So newcomers wait in a
list until somebody needs them there, and a script that goes through everybody gets each column
fetched once.
"""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.journeys import DirectSteering, JourneyDescription
from swarmcore_crowd.jupedsim.columns import motion_of
from swarmcore_crowd.jupedsim.geometry import Point
from swarmcore_crowd.jupedsim.model_binding import Kind
from swarmcore_crowd.jupedsim.reporting import refusal, refusing
from swarmcore_crowd.vision import SEEING
from swarmcore_crowd.world import Crowd

POSITION = ("x", "y")
#: The id of a stage and a journey with no goal. It is 0 so that those of scripts begin at 1.
IDLE = 0
CLOSEST = 0.25  # m between centres at the start; people have been measured 0.27 m apart
SQUARE = 1.0  # m; the side of the squares by which bodies are found

Body = tuple[int, Point, float]  # an id, its position and its radius


class Newcomer(NamedTuple):
    position: Point
    way: tuple[int, int]  # its journey and stage
    values: list[float]
    motion: dict[str, float]


class Roll:
    def __init__(self, world: Crowd, kind: Kind) -> None:
        self.world, self.kind = world, kind
        self.people, self.journeys = world.people, world.journeys
        self.journeys.add_journey(JourneyDescription([self.journeys.add_stage(name="none")]))
        self.journeys.on_exit(self._hold_back)
        # Using up the first id lets people count from 1 too, also in the world's messages.
        first = self.people.add(kind.agent)
        self.people.remove(first)
        self._next_id = int(first[0]) + 1
        self._newcomers: list[Newcomer] = []
        self._members: dict[int, Any] = {}  # everybody else, by id
        #: Those who go at the next iteration, as an ordered set.
        self.marked: dict[int, None] = {}
        #: The journey and stage of those who have reached an exit, and are idle until they go.
        self.out: dict[int, tuple[int, int]] = {}
        #: Targets written to people who are not steered, in case they are switched in this step.
        self.wishes: dict[int, Point] = {}
        #: Whether a script goes through everybody in this step.
        self.sweeping = False
        self._fetched: dict[Any, dict[int, Any]] = {}  # by column, or pair of columns; then by id
        self._bodies: dict[tuple[int, int], list[Body]] = {}  # of newcomers
        self._widest = 0.0  # radius among them
        self._placed: list[NDArray[Any]] = []  # id, x, y and radius of everybody else
        self._blurred = False  # whether vision must be fitted anew

    # Coming and going

    def add(
        self,
        parameters: Any,
        values: list[float],
        position: Point,
        way: tuple[int, int],
        strict: bool,
    ) -> int:
        """With `strict`, bodies may not touch. Otherwise they may overlap, up to CLOSEST."""
        id = self._next_id
        motion = motion_of(parameters) if self.kind.has_inertia else {}
        radius = values[self.kind.radius]
        for other, place, size in self._near(position, radius):
            least = radius + size if strict else min(radius + size, CLOSEST)
            if math.dist(position, place) <= least:
                raise refusal(
                    f"{position} is too close to agent {other} at ({place[0]:g}, {place[1]:g}); "
                    f"keep more than {least:g} m away, or wait until it has moved"
                )
        square = math.floor(position[0] / SQUARE), math.floor(position[1] / SQUARE)
        self._bodies.setdefault(square, []).append((id, position, radius))
        self._widest = max(self._widest, radius)
        self._newcomers.append(Newcomer(position, way, values, motion))
        self._next_id += 1
        return id

    def _near(self, position: Point, radius: float) -> list[Body]:
        """All bodies that one here could touch, and a few more."""
        (x, y), reach = position, radius + self._widest
        found: list[Body] = []
        rows = range(math.floor((y - reach) / SQUARE), math.floor((y + reach) / SQUARE) + 1)
        for column in range(math.floor((x - reach) / SQUARE), math.floor((x + reach) / SQUARE) + 1):
            for row in rows:
                found += self._bodies.get((column, row), ())
        if len(self.people):
            if not self._placed:
                self._placed = [self.people[name].copy() for name in ("id", "x", "y", "radius")]
            ids, xs, ys, radii = self._placed
            for k in np.flatnonzero((xs - x) ** 2 + (ys - y) ** 2 <= (radii + radius) ** 2):
                found.append((ids[k], (xs[k], ys[k]), radii[k]))
        return found

    def admit(self) -> None:
        """Put the newcomers into the world."""
        if not self._newcomers:
            return
        positions, ways, values, motions = zip(*self._newcomers, strict=True)
        columns: dict[str, Any] = dict(zip(self.kind.own, np.array(values).T, strict=True))
        columns |= {name: [each[name] for each in motions] for name in motions[0]}
        columns |= self.kind.shared
        alike = len(set(ways)) == 1
        journey, stage = ways[0] if alike else (IDLE, IDLE)
        ids = self.world.add_people(positions, journey, self.kind.agent, stage=stage, **columns)
        self._newcomers, self._bodies = [], {}
        self._members |= {id: self.people.get(id) for id in ids.tolist()}
        self._forget()
        groups = defaultdict(list)
        for id, way in () if alike else zip(ids.tolist(), ways, strict=True):
            groups[way].append(id)
        for way, members in groups.items():
            self.journeys.start(members, *way)

    def _hold_back(self, id: int, stage: Any) -> None:
        """Scripts look at those who have reached an exit, so they stay for one more iteration."""
        self.out[id], self.marked[id] = (self.people.get(id).journey, stage.id), None
        self.journeys.switch(id, IDLE)

    def before_step(self) -> None:
        self.admit()
        if self.marked:
            self.people.remove(list(self.marked))
            for id in self.marked:
                del self._members[id]
            self.marked, self.out = {}, {}
        if self._blurred:
            self.world.fit_vision()
        self.sweeping = self._blurred = False
        self.wishes.clear()
        self._forget()

    # Columns

    def _forget(self) -> None:
        self._fetched, self._placed = {}, []

    def column(self, name: str) -> NDArray[Any]:
        self.admit()
        return self.people[name].copy()

    def member(self, id: int) -> Any:
        if self._newcomers:
            self.admit()
        if id in self._members:
            return self._members[id]
        if id in range(1, self._next_id):
            raise refusal(f"agent {id} has been removed; take those present from agents()")
        raise refusal(f"there is no agent {id!r:.80}; give an id that add_agent() returned")

    def read(self, id: int, name: str | tuple[str, str]) -> Any:
        """One column of a person, or a pair."""
        if name in self._fetched and id in (values := self._fetched[name]):
            return values[id]
        member = self.member(id)
        if self.sweeping:
            ids = self.column("id").tolist()
            if isinstance(name, str):
                self._fetched[name] = dict(zip(ids, self.column(name).tolist(), strict=True))
            else:
                pairs = zip(*(self.column(part).tolist() for part in name), strict=True)
                self._fetched[name] = dict(zip(ids, pairs, strict=True))
        if isinstance(name, str):
            return getattr(member, name)
        return getattr(member, name[0]), getattr(member, name[1])

    def write(self, id: int, name: str, value: float) -> None:
        # Scripts tend to set everybody's speed in every step, and to change few.
        if self.read(id, name) == value:
            return
        setattr(self.member(id), name, value)
        if name in self._fetched:
            self._fetched[name][id] = value
        self._blurred |= name in SEEING
        if name == "radius":
            self._placed = []

    def write_pair(self, id: int, names: tuple[str, str], vector: Point) -> None:
        for name, value in zip(names, vector, strict=True):
            setattr(self.member(id), name, value)
        if names in self._fetched:
            self._fetched[names][id] = vector

    def forget_ways(self) -> None:
        """Call it when a stage has sent people on."""
        self._fetched.pop("journey", None)
        self._fetched.pop("stage", None)

    # Targets

    def target_of(self, id: int) -> Point:
        member = self.member(id)
        target: Point = self.wishes.get(id) or self.journeys.target_of(id) or member.position
        return target

    def aim(self, id: int, point: Point) -> None:
        if isinstance(self.journeys.stage(self.member(id).stage), DirectSteering):
            with refusing():
                self.journeys.steer(id, point)
        else:
            self.wishes[id] = point

    def switch(self, id: int, journey: int, stage: int) -> None:
        """One who is switched to direct steering keeps its target until it gets another."""
        self.member(id)
        steered = isinstance(self.journeys.stage(stage), DirectSteering)
        if id in self.out:
            return
        target = self.target_of(id) if steered else None
        with refusing():
            self.journeys.switch(id, journey, stage)
        for name, value in ("journey", journey), ("stage", stage):
            if name in self._fetched:
                self._fetched[name][id] = value
        self.wishes.pop(id, None)
        if target is not None:
            self.aim(id, target)
