"""Takes agents from one stage to the next: it writes their columns, and calls the callbacks."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from swarmcore.journeys.choice import choose
from swarmcore.journeys.description import UNCHOSEN, Journey
from swarmcore.journeys.navigation import Ids
from swarmcore.journeys.queues import SlotStage
from swarmcore.journeys.services import Service
from swarmcore.journeys.stage_registry import StageRegistry
from swarmcore.journeys.stages import Callbacks, Exit, Waypoint
from swarmcore.kernel.errors import InputError
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import ids_of


class Events(NamedTuple):
    """The callbacks to schedule: methods of `Journeys`, so that checkpoints can name them."""

    end_walk: Callable[..., None]
    grant_unit: Callable[..., None]
    end_service: Callable[..., None]
    end_wait: Callable[..., None]


class Dispatcher:
    def __init__(self, registry: StageRegistry, speed: float | str | None, events: Events) -> None:
        self.registry, self.speed, self.events = registry, speed, events
        self.stages, self.navigation = registry.stages, registry.navigation
        self.store, self.travellers = self.navigation.store, self.navigation.travellers
        self.context = core_of(self.navigation.population).context
        self.journeys: list[Journey] = []
        self.exit_callbacks = Callbacks(self.context)
        self.exit_wait: Callable[[int, Any], float] | None = None

    def value_of(self, id: int, value: float | str) -> Any:
        """A number as it is, or an agent's value in the column that is named."""
        return self.store.get(id, value) if isinstance(value, str) else value

    # Agents that step

    def update(self) -> None:
        # An exit or an inactive waiting set without a place is reached at once.
        placeless = [s for s in self.registry.placeless if not s.stays]
        arrived = sorted(id for stage in placeless for id in stage.targeting())
        finished, filling = [], {}
        for id in arrived or self.travellers.arrivals():
            stage = self.stages[self.store.get(id, "stage")]
            if isinstance(stage, SlotStage) and stage.stays:
                filling[stage.id] = stage
            elif isinstance(stage, Service) and id not in stage.assigned:
                stage.arrive(id)
            else:
                finished.append(id)
        for stage in filling.values():
            stage.fill_slots()
        if finished:
            self._each(np.array(finished, np.int64), self._arrive)

    # Walks at a speed, without steps

    def speed_of(self, id: int) -> float:
        speed: float = self.value_of(id, self.speed or 0)
        if not speed > 0:
            raise InputError(f"the speed of agent {id} is {speed}; give one above 0")
        return speed

    def begin_walk(self, id: int) -> None:
        route = self.navigation.own_route(id, self.navigation.routes[self.store.get(id, "goal")])
        length = 0 if route is None else route.length(self.navigation.place_of(id))
        begun = self.store.get(id, "stages_begun")
        self.context.queue.schedule(length / self.speed_of(id), self.events.end_walk, id, begun)

    def end_walk(self, id: int, begun: int) -> None:
        if self._is_unmoved(id, begun):
            self.registry.forget_removed()
            stage = self.stages[self.store.get(id, "stage")]
            if isinstance(stage, Waypoint):
                self.store.put(np.array([id]), stage.target_of(id))
            self._arrive(id)

    # From one stage to the next

    def complete(self, who: Any) -> None:
        self._each(self._with_stages(who), self.finish)

    def arrive(self, who: Any) -> None:
        self._each(self._with_stages(who), self._arrive)

    def _with_stages(self, who: Any) -> Ids:
        ids = np.unique(ids_of(self.navigation.population, who))
        for id in ids[self.travellers.read(ids, "stage") < 0][:1]:
            raise InputError(f"agent {id} has no stage to complete; start() it on a journey")
        self.registry.forget_removed()
        return ids

    def _each(self, ids: Ids, action: Callable[[int], None]) -> None:
        """Skips those whom an earlier agent's callback has removed or sent elsewhere."""
        begun = self.travellers.read(ids, "stages_begun").tolist()
        for id, count in zip(ids.tolist(), begun, strict=True):
            if self._is_unmoved(id, count):
                action(id)

    def _is_unmoved(self, id: int, begun: int) -> bool:
        """Whether an agent is still at the stage that it had after beginning so many."""
        return self.store.has(id) and self.store.get(id, "stages_begun") == begun

    def _arrive(self, id: int) -> None:
        if isinstance(stage := self.stages[self.store.get(id, "stage")], Service):
            stage.arrive(id)
        elif isinstance(stage, Exit) and self.exit_wait and (wait := self.exit_wait(id, stage)) > 0:
            self.travellers.write(np.array([id]), goal=-1)  # so that it arrives only once
            begun = self.store.get(id, "stages_begun")
            self.context.queue.schedule(wait, self.events.end_wait, id, begun)
        else:
            self.finish(id)

    def end_wait(self, id: int, begun: int) -> None:
        if self._is_unmoved(id, begun):
            self.registry.forget_removed()
            self.finish(id)

    def finish(self, id: int) -> None:
        stage, ids = self.stages[self.store.get(id, "stage")], np.array([id])
        journey = self.journeys[number := self.store.get(id, "journey")]
        if isinstance(stage, Exit):
            begun = self.store.get(id, "stages_begun")
            stage.leave_callbacks.call(id, stage)
            if self._is_unmoved(id, begun):
                self.exit_callbacks.call(id, stage)
            if self._is_unmoved(id, begun):
                self.registry.remove_agent(id, stage)
        elif stage.id in journey.transitions:
            choice = choose(self.registry, journey, stage.id, ids)
            journey.uses.update(choice.uses)
            self.move(ids, number, choice.stages, choice.came_from)
        elif type(stage) is Waypoint:
            self.travellers.write(ids, goal=stage.goal + 1, stays=True)
        else:
            self.move(ids, -1, np.array([-1]), UNCHOSEN)

    def move(self, ids: Ids, journey: int, stages: Ids, came_from: int | Ids) -> None:
        """Give agents new stages, or -1. Callbacks come last, when everything is consistent."""
        known, counts = self.stages, self.registry.last_counts
        rows = [
            (id, new, known[new].goal, known[new].stays) if new >= 0 else (id, -1, -1, False)
            for id, new in zip(ids.tolist(), stages.tolist(), strict=True)
        ]
        shared = came_from if isinstance(came_from, int) else UNCHOSEN
        before = self.travellers.begin(journey, shared, rows)
        if not isinstance(came_from, int):
            self.travellers.write(ids, came_from=came_from)
        moves, left, entered = [], defaultdict(list), defaultdict(list)
        for (id, new, _, _), (old, begun) in zip(rows, before, strict=True):
            was, to = known[old] if old >= 0 else None, known[new] if new >= 0 else None
            moves.append((id, was, to, begun))
            if was:
                left[was].append(id)
            if to:
                entered[to].append(id)
        for stage, members in left.items():
            counts[stage.id] -= len(members)
            stage.after_leaving(members)
        for stage, members in entered.items():
            counts[stage.id] += len(members)
            stage.after_entering(members)
        for id, _, to, _ in moves if self.speed is not None else ():
            if to and to.goal >= 0:
                self.begin_walk(id)
        for id, was, to, begun in moves:
            if was and was.leave_callbacks and self.store.has(id):
                was.leave_callbacks.call(id, was)
            if to and to.enter_callbacks and self._is_unmoved(id, begun):
                to.enter_callbacks.call(id, to)
