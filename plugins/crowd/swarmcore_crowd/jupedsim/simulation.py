"""JuPedSim's `Simulation`, over a crowd world that a script fills and steps itself."""

import functools
import numbers
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

import swarmcore as sc
import swarmcore.journeys as journeys
from swarmcore_crowd.jupedsim import stages
from swarmcore_crowd.jupedsim.agent import Agent
from swarmcore_crowd.jupedsim.geometry import (
    Area,
    Geometry,
    on_floor,
    read_area,
    read_floor,
    read_point,
)
from swarmcore_crowd.jupedsim.journey import JourneyDescription
from swarmcore_crowd.jupedsim.model_binding import ModelBinding
from swarmcore_crowd.jupedsim.models import AgentParameters
from swarmcore_crowd.jupedsim.open_crowd import OpenCrowd, least_clearance
from swarmcore_crowd.jupedsim.people_store import IDLE, PeopleStore
from swarmcore_crowd.jupedsim.reporting import as_runtime_error, log, runtime_error, warn
from swarmcore_crowd.jupedsim.serialization import TrajectoryWriter
from swarmcore_crowd.scenario.groups import Point

OPTIONS = ("excluded_areas", "threads")


@dataclass(frozen=True)
class Trace:
    """In µs: the last iteration while tracing was on, and the world's step within it."""

    iteration_duration: int = 0
    operational_level_duration: int = 0


class Simulation:
    """People in one geometry, with one model. It also takes `excluded_areas` and `threads` (1)."""

    def __init__(
        self,
        *,
        model: Any,
        geometry: Area,
        dt: float = 0.01,
        trajectory_writer: TrajectoryWriter | None = None,
        **kwargs: Any,
    ) -> None:
        for name in kwargs.keys() - OPTIONS:
            warn(f"{name}= is ignored; the further keywords are {' and '.join(OPTIONS)}")
        binding = ModelBinding(model)
        self._geometry = Geometry(read_floor(geometry, kwargs.get("excluded_areas")))
        floor = self._geometry.polygon
        with as_runtime_error():
            self._run = sc.Simulation(
                OpenCrowd,
                seed=getattr(model, "rng_seed", 0),
                params={
                    "plan": floor,
                    "dt": dt,
                    "clearance": least_clearance(floor),
                    "patience": None,
                },
                threads=kwargs.get("threads", 1),
                listener=functools.partial(log, "info"),
            )
        self._world: OpenCrowd = self._run.world
        self.store, self._journeys = PeopleStore(self._world, binding), self._world.journeys
        self._dt, self._writer, self._begun = float(dt), trajectory_writer, False
        self._stages: dict[int, stages.StageHandle] = {}
        self._iterations = 0  # the world's own count leaves out those with nobody in them
        self._agents: dict[int, Agent] = {}
        self._tracing, self._trace = False, Trace()
        log("debug", f"A simulation of {binding.agent}, with steps of {dt} s")

    # Stages and journeys

    def _add(self, handle: type[stages.StageHandle], add: Any, *place: Any) -> int:
        with as_runtime_error():
            id: int = add(*place)
        self._stages[id] = handle(self.store, id)
        return id

    def add_waypoint_stage(self, position: Point, distance: float) -> int:
        return self._add(stages.WaypointStage, self._journeys.add_waypoint, position, distance)

    def add_exit_stage(self, polygon: Area) -> int:
        """People head for its nearest point. It need not be convex."""
        return self._add(stages.ExitStage, self._journeys.add_exit, read_area(polygon, "the exit"))

    def add_queue_stage(self, positions: Sequence[Point]) -> int:
        """`positions` are its slots, from the front."""
        return self._add(stages.NotifiableQueueStage, self._journeys.add_queue, positions)

    def add_waiting_set_stage(self, positions: Sequence[Point]) -> int:
        """The set is active at first."""
        return self._add(stages.WaitingSetStage, self._journeys.add_waiting_set, positions)

    def add_direct_steering_stage(self) -> int:
        """Its people head for what is written to their `target`."""
        return self._add(stages.StageHandle, self._journeys.add_direct_steering)

    def get_stage(self, stage_id: int) -> Any:
        if stage_id not in self._stages:
            raise runtime_error(
                f"there is no stage {stage_id!r:.80}; give one of {[*self._stages]!s:.80}"
            )
        return self._stages[stage_id]

    def add_journey(self, journey: JourneyDescription) -> int:
        if not isinstance(journey, JourneyDescription):
            raise runtime_error(f"the journey is {journey!r:.80}; give a JourneyDescription")
        handles = {stage: self.get_stage(stage) for stage in journey.transitions}
        if len(handles) > 1 and any(type(each) is stages.StageHandle for each in handles.values()):
            raise runtime_error(
                f"the journey {[*handles]} mixes direct steering with other stages; give that a "
                "journey of its own, and use switch_agent_journey()"
            )
        with as_runtime_error():
            description = journeys.JourneyDescription(handles)
            for stage, transition in journey.transitions.items():
                if transition is not None:
                    description.set_transition_for_stage(stage, transition.backing)
                elif isinstance(
                    handles[stage], stages.NotifiableQueueStage | stages.WaitingSetStage
                ):
                    again = journeys.Transition.create_fixed_transition(stage)
                    description.set_transition_for_stage(stage, again)
            try:
                id: int = self._journeys.add_journey(description)
            except sc.InputError:
                self._world.pass_narrow_legs(handles)
                id = self._journeys.add_journey(description)
        self.store.stages_of[id] = set(handles)
        return id

    def _check_journey_stage(self, journey: int, stage: int) -> None:
        if journey == IDLE or journey not in self.store.stages_of:
            raise runtime_error(
                f"there is no journey {journey!r:.80}; give an id that add_journey() returned"
            )
        if stage not in self.store.stages_of[journey]:
            own = sorted(self.store.stages_of[journey])
            raise runtime_error(f"journey {journey} has no stage {stage!r:.80}; give one of {own}")

    # People

    def add_agent(self, parameters: AgentParameters) -> int:
        """Returns its id. Before the first iteration bodies may overlap, as measured ones do."""
        values = self.store.binding.read(parameters)
        position = read_point(parameters.position, "the position")
        self._check_journey_stage(parameters.journey_id, parameters.stage_id)
        if (place := on_floor(self._world.space, position)) is None:
            raise runtime_error(f"{position} is in a wall or outside the geometry; move the agent")
        journey_stage = int(parameters.journey_id), int(parameters.stage_id)
        id = self.store.add(parameters, values, place, journey_stage, strict=self._begun)
        self._agents[id] = Agent(self.store, id)
        return id

    def agent(self, agent_id: int) -> Agent:
        if agent_id not in self._agents:
            self.store.member(agent_id)  # raises an error that says why it is missing
        return self._agents[agent_id]

    def agents(self) -> Iterator[Agent]:
        """The agents in the order of adding. Those added during the loop are left out."""
        self.store.is_looping = True
        return iter(list(self._agents.values()))

    def agent_count(self) -> int:
        return len(self._agents)

    def agents_in_range(self, pos: Point, distance: float) -> list[int]:
        """The ids of those whose centres are at most so far away, also behind walls."""
        (x, y), column = read_point(pos, "the centre"), self.store.column
        near = np.hypot(column("x") - x, column("y") - y) <= distance
        return list(column("id")[near].tolist())

    def agents_in_polygon(self, poly: Area) -> list[int]:
        """The ids of those whose centres are in it, or on its edge."""
        area, column = read_area(poly, "the polygon"), self.store.column
        return list(column("id")[shapely.intersects_xy(area, column("x"), column("y"))].tolist())

    def switch_agent_journey(self, agent_id: int, journey_id: int, stage_id: int) -> None:
        self._check_journey_stage(journey_id, stage_id)
        self.store.switch(self.agent(agent_id).id, int(journey_id), int(stage_id))

    def mark_agent_for_removal(self, agent_id: int) -> bool:
        """The agent is removed at the start of the next iteration."""
        self.store.marked[self.agent(agent_id).id] = None
        return True

    def removed_agents(self) -> list[int]:
        """The ids of those who have reached an exit or been marked, and are still present."""
        return list(self.store.marked)

    # Time

    def iterate(self, count: int = 1) -> None:
        if (type(count) is not int and not isinstance(count, numbers.Integral)) or count < 0:
            raise runtime_error(f"count is {count!r:.80}; give a whole number from 0 up")
        if not self._begun and self._writer is not None:
            self._writer.begin_writing(self)
            self._writer.write_iteration_state(self)
        self._begun = True
        for _ in range(count):
            # Nothing in a script's world happens by the clock, so an empty one need not step.
            if self._agents or self._tracing:
                self._step()
            self._iterations += 1
            if self._writer is not None:
                self._writer.write_iteration_state(self)

    def _step(self) -> None:
        began = time.perf_counter_ns()
        for id in self.store.marked:
            del self._agents[id]
        self.store.before_step()
        ready = time.perf_counter_ns()
        self._run.step()
        if self._tracing:
            now = time.perf_counter_ns()
            self._trace = Trace((now - began) // 1000, (now - ready) // 1000)

    def iteration_count(self) -> int:
        return self._iterations

    def delta_time(self) -> float:
        return self._dt

    def elapsed_time(self) -> float:
        return self._iterations * self._dt

    def set_tracing(self, status: bool) -> None:
        self._tracing = bool(status)

    def get_last_trace(self) -> Trace:
        return self._trace

    # The geometry

    def get_geometry(self) -> Geometry:
        return self._geometry

    def switch_geometry(self, geometry: Area) -> None:
        """This raises, and changes nothing, if it would leave anybody in a wall or cut off."""
        floor = read_floor(geometry)
        self.store.swap_plan(floor)
        self._geometry = Geometry(floor)
