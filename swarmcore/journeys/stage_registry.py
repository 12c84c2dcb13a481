"""The stages of one population: by id and by name, and with the number of agents at each."""

from typing import TypeVar

import numpy as np

from swarmcore.journeys.navigation import Navigation
from swarmcore.journeys.queues import SlotStage
from swarmcore.journeys.services import Service
from swarmcore.journeys.stages import DirectSteering, Exit, Stage, StageRef, read_stage
from swarmcore.kernel.errors import InputError
from swarmcore.model.population.core import core_of
from swarmcore.spaces.scalars import read_whole, shown

S = TypeVar("S", bound=Stage)


class StageRegistry:
    def __init__(self, navigation: Navigation) -> None:
        self.navigation, self._data = navigation, navigation.store.population
        self.stages: list[Stage] = []
        self.placeless: list[Stage] = []  # the exits and stages with slots that have no place
        self.last_counts: list[int] = []  # by stage; whoever moves agents keeps it up to date
        self._named: dict[str, list[Stage]] = {}
        self._holding_ids: list[Stage] = []
        # The population's `changes` at the last count, and its `deaths` at the last search.
        self._counted_at = self._deaths_seen = -1
        core_of(navigation.population).plan_watchers.append(self.reroute)

    def add(self, stage: Stage, is_named: bool) -> None:
        self.stages.append(stage)
        self.last_counts.append(0)
        if is_named:
            self._named.setdefault(stage.name, []).append(stage)
        if isinstance(stage, Exit | SlotStage) and stage.route is None:
            self.placeless.append(stage)
        if isinstance(stage, SlotStage | DirectSteering | Service):
            self._holding_ids.append(stage)
        if isinstance(stage, Service):  # so that a unit is freed at once
            core_of(self.navigation.population).watch(self.forget_removed)

    def find(self, id: StageRef) -> Stage:
        key = id if type(id) is int else read_stage(id, "the stage")
        if isinstance(key, int):
            return self.stages[read_id(key, "stage", len(self.stages))]
        if key not in self._named:
            raise InputError(
                f"there is no stage named {shown(key)}; give an id, or one of "
                f"{shown([*self._named])}"
            )
        if len(found := self._named[key]) > 1:
            raise InputError(
                f"the stages {shown([stage.id for stage in found])} are all named {key!r}; give "
                "the id of one, or give them different names"
            )
        return found[0]

    def find_as(self, id: StageRef, cls: type[S]) -> S:
        if not isinstance(stage := self.find(id), cls):
            raise InputError(f"{stage} is no {cls.kind}; give the id or the name of one")
        return stage

    def counts(self) -> list[int]:
        """How many agents are at each stage."""
        if self._counted_at != self._data.changes:
            self.last_counts[:] = self.navigation.travellers.count_by_stage(len(self.stages))
            self._counted_at = self._data.changes
        return self.last_counts

    def forget_removed(self) -> None:
        """Take the agents that the world has removed out of slots, queues and steering."""
        store = self.navigation.store
        store.engine.check_idle()
        if self._deaths_seen != self._data.deaths:
            self._deaths_seen = self._data.deaths
            for stage in self._holding_ids:
                if gone := [id for id in stage.held_ids() if not store.has(id)]:
                    stage.after_leaving(gone)

    def remove_agent(self, id: int, exit: Exit) -> None:
        """Remove an agent at an exit, and keep the counts up to date without a new scan."""
        was_counted = self._counted_at == self._data.changes
        if self._deaths_seen == self._data.deaths:
            self._deaths_seen += 1
        self.navigation.population.remove(np.array([id]))
        self.last_counts[exit.id] -= 1
        if was_counted:
            self._counted_at = self._data.changes

    def invalidate(self) -> None:
        self._counted_at = self._deaths_seen = -1

    def reroute(self) -> None:
        """After the floor plan has been replaced."""
        navigation = self.navigation
        navigation.reroute()
        for stage in self.stages:
            if stage.route is not None:
                stage.route = navigation.route_or_nowhere(stage.targets[0])


def read_id(id: int, what: str, count: int) -> int:
    if not count:
        raise InputError(f"there is no {what} {shown(id)}, nor any other; add one first")
    return read_whole(id, f"the {what} id", 0, count - 1)
