"""Stages with slots: queues and waiting sets.

Each slot is a goal, which its occupant has. Everybody else shares one more goal, whose route is
changed in place to that of the first free slot. Only that goal has a zone, and only while a slot is
free, so a queue that stands still costs an update nothing.
"""

from typing import Any

import numpy as np

from swarmcore.journeys.stages import Stage
from swarmcore.kernel.errors import InputError
from swarmcore.spaces.scalars import read_flag, read_whole


class SlotStage(Stage):
    def _build(self, *spec: Any) -> None:
        navigation, slots = self._navigation, spec[0]
        if slots[0] is not None and not navigation.restoring:
            lengths = navigation.lengths(navigation.route(slots[0]), np.array(slots))
            for k in np.flatnonzero(np.isinf(lengths)):
                raise InputError(
                    f"the first slot of {self} cannot be reached from its slot at "
                    f"{navigation.describe(slots[k])}; move one of them"
                )
        self.targets, self.slots = slots, [navigation.position(slot) for slot in slots]
        self._add_goals(slots[0], *slots)
        self.stays = True  # False while it lets everybody pass
        self._occupants: list[int] = []
        # If the slots have no places: the agents that have none yet, in order of coming.
        self._overflow: dict[int, None] = {}
        self._update_shared_goal()

    def _living_occupants(self) -> list[int]:
        return list(filter(self._navigation.store.has, self._occupants))

    def _update_shared_goal(self) -> None:
        navigation, k = self._navigation, min(len(self._occupants), len(self.slots) - 1)
        navigation.set_goal(self.goal, self.targets[k], navigation.routes[self.goal + 1 + k])
        is_open = self.route is not None and len(self._occupants) < len(self.slots)
        radius = navigation.slot_radius if self.stays else navigation.passing_radius
        navigation.set_zone(self.goal, navigation.zone(self.goal, radius) if is_open else None)

    def _set_occupants(self, occupants: list[int]) -> None:
        self._occupants = occupants
        goals = self.goal + 1 + np.arange(len(occupants))
        self._navigation.travellers.write(np.array(occupants, np.int64), goal=goals)
        self._update_shared_goal()

    def fill_slots(self) -> None:
        """Give the free slots away in order, up to the first that nobody is near."""
        navigation, occupants = self._navigation, self._living_occupants()
        if self.route is not None:
            ids = navigation.travellers.ids_where("goal", self.goal)
            places = navigation.places_of(ids)
            for slot in range(len(occupants), len(self.slots)):
                if (k := navigation.slot_taker(self.goal + 1 + slot, places)) is None:
                    break
                occupants.append(int(ids[k]))
                ids, places = np.delete(ids, k), np.delete(places, k, axis=0)
        while self.stays and self._overflow and len(occupants) < len(self.slots):
            del self._overflow[id := next(iter(self._overflow))]
            if id in navigation.population:
                occupants.append(id)
        self._set_occupants(occupants)

    def after_entering(self, ids: list[int]) -> None:
        if self.route is None:
            self._overflow |= dict.fromkeys(ids)
            self.fill_slots()

    def after_leaving(self, ids: list[int]) -> None:
        for id in ids if self._overflow else ():
            self._overflow.pop(id, None)
        if gone := set(ids).intersection(self._occupants):
            self._set_occupants([id for id in self._living_occupants() if id not in gone])
            if self.route is None:
                self.fill_slots()

    def held_ids(self) -> list[int]:
        return self._occupants

    def agents_by_target(self) -> list[tuple[Any, Any]]:
        return [(self.targets[0], self._navigation.travellers.ids_where("stage", self.id))]

    def dump(self) -> Any:
        occupants, overflow = self._occupants, list(self._overflow)
        return np.array(occupants, np.int64), np.array(overflow, np.int64), self.stays

    def load(self, dumped: Any) -> None:
        occupants, overflow, self.stays = dumped
        self._occupants, self._overflow = occupants.tolist(), dict.fromkeys(overflow.tolist())
        self._update_shared_goal()


class Queue(SlotStage):
    """Agents take its slots from the front, and go on only when they are popped."""

    kind = "queue"

    def enqueued(self) -> list[int]:
        """The ids of those with a slot, from the front."""
        return self._living_occupants()

    def count_enqueued(self) -> int:
        return len(self._living_occupants())

    def pop(self, count: int = 1) -> list[int]:
        """Send up to `count` on from the front, at once, and return their ids."""
        count = read_whole(count, f"the number to pop from {self}", 0, 2**63)
        self._dispatcher.registry.forget_removed()
        ids, navigation = self._occupants[:count], self._navigation
        if ids and navigation.adapter.new_plan:  # a new wall may keep some from the front
            places = navigation.places_of(np.array(ids))
            lengths = navigation.own_lengths(np.array(ids), self.route, places)
            ids = ids[: int(np.isfinite([*lengths, np.inf]).argmin())]
        self._dispatcher.complete(ids)
        return ids


class WaitingSet(SlotStage):
    """While it is active agents wait in its slots. Otherwise they only pass its first."""

    kind = "waiting set"

    def waiting(self) -> list[int]:
        """The ids of those with a slot, in the order of the slots."""
        return self._living_occupants()

    def count_waiting(self) -> int:
        return len(self._living_occupants())

    @property
    def active(self) -> bool:
        return self.stays

    @active.setter
    def active(self, flag: bool) -> None:
        if read_flag(flag, f"active, for {self},") == self.stays:
            return
        self._dispatcher.registry.forget_removed()
        travellers, released = self._navigation.travellers, self._occupants
        self.stays = bool(flag)
        travellers.write(travellers.ids_where("stage", self.id), goal=self.goal, stays=self.stays)
        self._set_occupants([])
        if self.route is None:
            self.fill_slots()
            released = [] if flag else self.targeting()
        self._dispatcher.complete(released)
