"""Stages with slots: queues and waiting sets.

Each slot is a goal, which its occupant has. Everybody else shares one more goal, whose route is
changed in place to that of the first free slot. Only that goal is marked, and only while a slot is
free, so a line that stands still costs an update nothing.
"""

from itertools import islice
from typing import Any

import numpy as np

from swarmcore.journeys.stages import Stage
from swarmcore.kernel.errors import InputError
from swarmcore.model.population.core import core_of
from swarmcore.spaces.scalars import read_flag, read_whole


class Line(Stage):
    def _build(self, *spec: Any) -> None:
        navigation, self._slots = self._navigation, spec[0]
        routes = [navigation.route(slot) for slot in self._slots]
        self.slots = [navigation.position(slot) for slot in self._slots]
        self.route, self._origin = routes[0], self._slots[0]
        if navigation.place_type and not navigation.lenient:
            for k in np.flatnonzero(
                np.isinf(navigation.lengths(self.route, np.array(self._slots)))
            ):
                raise InputError(
                    f"the first slot of {self} cannot be reached from its slot at "
                    f"{navigation.describe(self._slots[k])}; move one of them"
                )
        self._goal = navigation.new_goals(1 + len(routes))
        navigation.routes[self._goal + 1 :] = routes
        self._stays = True  # False while it lets everybody pass
        self._occupants: list[int] = []
        self._outside: dict[int, None] = {}  # without a space: those with no slot, as they came
        self._aim()

    def _reroute(self) -> None:
        routes = [self._navigation.route(slot) for slot in self._slots]
        self.route = routes[0]
        self._navigation.routes[self._goal + 1 : self._goal + 1 + len(routes)] = routes
        self._aim()

    def _present(self) -> list[int]:
        return list(filter(core_of(self._navigation.population).store.has, self._occupants))

    def _next_slot(self) -> int:
        return min(len(self._occupants), len(self._slots) - 1)

    def _aim(self) -> None:
        navigation, k = self._navigation, self._next_slot()
        navigation.routes[self._goal] = navigation.routes[self._goal + 1 + k]
        if len(self._occupants) == len(self._slots):
            navigation.scan.unmark(self._goal)
        else:
            reach = navigation.joining if self._stays else navigation.passing
            navigation.mark_place(self._goal, self._slots[k], reach)

    def _seat(self, occupants: list[int]) -> None:
        self._occupants = occupants
        goals = self._goal + 1 + np.arange(len(occupants))
        self._navigation.scan.write(np.array(occupants, np.int64), goal=goals)
        self._aim()

    def _fill(self) -> None:
        """Give the free slots away in order, up to the first that nobody is near."""
        navigation, occupants = self._navigation, self._present()
        if navigation.place_type:
            ids = navigation.scan.ids_where("goal", self._goal)
            places = navigation.places_of(ids)
            for slot in self._slots[len(occupants) :]:
                if (k := navigation.taker(slot, places)) is None:
                    break
                occupants.append(int(ids[k]))
                ids, places = np.delete(ids, k), np.delete(places, k, axis=0)
        else:
            while self._stays and self._outside and len(occupants) < len(self._slots):
                (id,) = islice(self._outside, 1)
                del self._outside[id]
                if id in navigation.population:
                    occupants.append(id)
        self._seat(occupants)

    def _join(self, ids: list[int]) -> None:
        if not self._navigation.place_type:
            self._outside |= dict.fromkeys(ids)
            self._fill()

    def _drop(self, ids: list[int]) -> None:
        for id in ids if self._outside else ():
            self._outside.pop(id, None)
        if gone := set(ids).intersection(self._occupants):
            self._seat([id for id in self._present() if id not in gone])
            if not self._navigation.place_type:
                self._fill()

    def _held(self) -> list[int]:
        return self._occupants

    def _target(self, id: int, goal: int) -> Any:
        return self.slots[self._next_slot() if goal == self._goal else goal - self._goal - 1]

    def _dump(self) -> Any:
        return (
            np.array(self._occupants, np.int64),
            np.array([*self._outside], np.int64),
            self._stays,
        )

    def _load(self, dumped: Any) -> None:
        occupants, outside, self._stays = dumped
        self._occupants, self._outside = occupants.tolist(), dict.fromkeys(outside.tolist())
        self._aim()


class Queue(Line):
    """Agents take its slots from the front, and go on only when they are popped."""

    kind = "queue"

    def enqueued(self) -> list[int]:
        """The ids of those with a slot, from the front."""
        return self._present()

    def count_enqueued(self) -> int:
        return len(self._present())

    def pop(self, count: int = 1) -> list[int]:
        """Send up to `count` on from the front, at once, and return their ids."""
        count = read_whole(count, f"the number to pop from {self}", 0, 2**63)
        self._journeys._forget_removed()
        ids, navigation = self._occupants[:count], self._navigation
        if ids and bool(
            core_of(navigation.population).adapter.new_plan
        ):  # a wall may have come between them and the front
            lengths = navigation.lengths(self.route, navigation.places_of(np.array(ids)))
            ids = ids[: int(np.isfinite([*lengths, np.inf]).argmin())]
        self._journeys.complete(ids)
        return ids


class WaitingSet(Line):
    """While it is active agents wait in its slots. Otherwise they only pass its first."""

    kind = "waiting set"

    def waiting(self) -> list[int]:
        """The ids of those with a slot, in the order of the slots."""
        return self._present()

    def count_waiting(self) -> int:
        return len(self._present())

    @property
    def active(self) -> bool:
        return self._stays

    @active.setter
    def active(self, flag: bool) -> None:
        if read_flag(flag, f"active, for {self},") == self._stays:
            return
        self._journeys._forget_removed()
        scan, released = self._navigation.scan, self._occupants
        self._stays = bool(flag)
        scan.write(scan.ids_where("stage", self.id), goal=self._goal, stays=self._stays)
        self._seat([])
        if not self._navigation.place_type:
            self._fill()
            released = [] if flag else self.targeting()
        self._journeys.complete(released)
