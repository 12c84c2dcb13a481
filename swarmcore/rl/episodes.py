"""A simulation that runs in episodes, a step at a time. Both environments are built on it."""

import contextlib
import numbers
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import IllegalActionError, InputError, StateError
from swarmcore.model.agents.cast import AgentSpec
from swarmcore.model.context import context_of
from swarmcore.model.phase.run import sense
from swarmcore.model.population.core import core_of
from swarmcore.model.ranks import Ranks
from swarmcore.model.world import World
from swarmcore.render.files import picture
from swarmcore.rl.choices import choice_reader
from swarmcore.rl.learners import Learners, agent_class, most_of
from swarmcore.runtime.builder import State, WorldBuilder
from swarmcore.runtime.core import SimulationCore
from swarmcore.runtime.simulation import Simulation, internals_of, simulation_of
from swarmcore.spaces.scalars import read_whole

if TYPE_CHECKING:
    from swarmcore.rl.display import Display

T = TypeVar("T")
METADATA: dict[str, Any] = {
    "name": "swarmcore",
    "render_modes": ["human", "rgb_array"],
    "render_fps": 30,
}
LONGEST_WAIT = 10_000  # steps in a row that the world may run without a learner


class Episodes:
    """The arguments are those of `Environment`, with the Learners checked."""

    def __init__(
        self,
        world: str | type[World],
        learners: dict[str, Learners],
        agents: Mapping[AgentSpec, int] | None,
        params: Mapping[str, Any] | None,
        steps: int,
        interval: float | None,
        threads: int,
        render_mode: str | None,
    ) -> None:
        if render_mode not in (None, "human", "rgb_array"):
            raise InputError(f"render_mode is {render_mode!r}; give 'human', 'rgb_array' or None")
        if not (interval is None or (isinstance(interval, numbers.Real) and float(interval) > 0)):
            raise InputError(f"interval is {interval!r:.80}; give a time above 0")
        if not any(map(most_of, learners.values())):
            raise InputError("there is no learner; give Learners with a `count` or `most` above 0")
        self.learners, self.render_mode = learners, render_mode
        self._world, self._agents, self._threads = world, dict(agents or {}), threads
        self._steps, self._interval = read_whole(steps, "steps", 1, 2**62), interval
        self._elapsed = 0  # steps since the world began
        self._first = 0  # the step after which the first learner was there
        self.is_under_way = False
        # None until a seed is given, so that copies of an unseeded one have episodes of their own.
        self._seeds: np.random.Generator | None = None
        self._build(params, None, None)
        if interval is None and self.sim.world.dt is None:
            raise InputError(f"{self.sim.name} has no steps; give the interval between choices")

    def _build(self, params: Any, seed: int | None, state: State | None) -> None:
        self._classes = {kind: agent_class(kind, each) for kind, each in self.learners.items()}
        self.readers = {kind: choice_reader(e.action_space) for kind, e in self.learners.items()}
        self.display: Display | None = None
        cast = {self._classes[kind]: each.count for kind, each in self.learners.items()}
        builder = WorldBuilder(
            self._world, seed, params, cast | self._agents, self._threads,
            resolution=None, registry=None, ranks=Ranks(), compile=None,
        )  # fmt: skip
        builder.checks_cast = False  # an event may be the first to read it
        self.sim = simulation_of(SimulationCore(builder, state), Simulation)
        self._find_populations()
        internals_of(self.sim).after_rebuild.append(self._find_populations)

    def _find_populations(self) -> None:
        world: World = self.sim.world
        self.populations = {kind: world.population_for(c) for kind, c in self._classes.items()}

    def __getstate__(self) -> dict[str, Any]:
        built = "_classes", "readers", "display", "sim", "populations"
        kept = {name: value for name, value in vars(self).items() if name not in built}
        core, state = internals_of(self.sim), None
        if self.is_under_way and self.sim.failure is None:
            state = core.state(with_params=False)
        elif self._elapsed:
            with contextlib.suppress(StateError):  # a world that has ended is only looked at
                state = core.state(with_params=False)
        kept["is_under_way"] = self.is_under_way and state is not None
        return kept | {"simulation": (self.sim.params, core.builder.setup_seed, state)}

    def __setstate__(self, kept: dict[str, Any]) -> None:
        simulation = kept.pop("simulation")
        vars(self).update(kept)
        self._build(*simulation)

    # Running

    def reset(self, seed: int | None) -> None:
        """Start a world, and run it until it has a learner."""
        self.is_under_way = False
        drawn = int((self._seeds or np.random.default_rng()).integers(2**63))
        self.sim.reset(drawn if seed is None else seed)
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
        self._elapsed = 0
        if not self._wait(LONGEST_WAIT):
            raise InputError(
                f"{self.sim.name} has had no learner by time {self.sim.now}, after "
                f"{self._elapsed} steps; add some from `self.cast`, in its populate() or an event"
            )
        self._first, self.is_under_way = self._elapsed, True

    def check_under_way(self) -> None:
        if not self.is_under_way:
            raise StateError("no episode is under way; call reset()")

    def step(self, *, has_room: bool) -> None:
        """If that leaves no learner, and the environment `has_room` for another, wait for one."""
        self._advance()
        if has_room:
            self._wait(min(LONGEST_WAIT, self._first + self._steps - self._elapsed))

    @property
    def is_cut_off(self) -> bool:
        return self._elapsed - self._first >= self._steps

    def _advance(self) -> None:
        self._elapsed += 1
        if self._interval is None:
            self.sim.step()
        else:
            self.sim.run(until=self._elapsed * self._interval)

    def _wait(self, steps: int) -> bool:
        """Run at most `steps` while there is no learner. Returns whether there is one."""
        while not self.between_events(self._has_learner):
            if steps <= 0 or self.sim.finished:
                return False
            self._advance()
            steps -= 1
        return True

    def _has_learner(self) -> bool:
        return any(self.mask(kind).any() for kind in self.learners)

    # The learners

    def between_events(self, work: Callable[[], T]) -> T:
        """Use the world while no viewer's thread reads it."""
        return internals_of(self.sim).owner.call(work)

    def mask(self, kind: str) -> NDArray[np.bool_]:
        return self.populations[kind].is_kind(self._classes[kind])

    def wake(self, kind: str) -> None:
        """Give a turn to each self-timed learner that has set none."""
        if (population := self.populations[kind]).self_timed:
            idle = self.mask(kind) & (core_of(population).store.read("_wake") < 0)
            if idle.any():
                population.wake(idle)

    def observe(self, kind: str, mask: NDArray[np.bool_]) -> list[Any]:
        """An observation for each learner that `mask` picks, or one for a whole batch."""
        world, queue = self.sim.world, internals_of(self.sim).queue

        def look(actions: object) -> Any:
            events = len(queue)
            observation = self.learners[kind].observe(actions)
            if len(queue) != events:
                raise IllegalActionError("an observation may only sense; act in the turn")
            return observation

        engine, data = context_of(world).engine, core_of(self.populations[kind]).data
        return sense(engine, data, mask, look, self._interval or world.dt, self._elapsed)

    # Showing

    def show(self, steps_a_second: float) -> None:
        """In the mode "human", give the page time to show the present state."""
        if self.render_mode != "human":
            return
        dt = self.sim.world.dt
        duration = (self._interval or dt) / (dt or 1)  # in the world's steps, or else in time
        if self.display is None:
            from swarmcore.rl.display import Display  # which loads the viewer's server

            self.display = Display(self.sim, steps_a_second * duration)
        self.display.hold(duration)

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        return np.asarray(picture(self.sim).convert("RGB"))

    def close(self) -> None:
        if self.display is not None:
            self.display.viewer.close()
            self.display = None
        self.sim.close()


class HasEpisodes:
    """What both environments offer of their episodes."""

    _episodes: Episodes

    @property
    def sim(self) -> Simulation:
        return self._episodes.sim

    @property
    def viewer_url(self) -> str | None:
        """Of the page of the mode "human", once the first reset has opened it."""
        display = self._episodes.display
        return None if display is None else display.viewer.url

    def render(self) -> Any:
        """The picture in the mode "rgb_array". The mode "human" shows each step by itself."""
        return self._episodes.render()
