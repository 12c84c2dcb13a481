"""Any world as a PettingZoo parallel environment. It needs the extra `rl`."""

import copy
import functools
import numbers
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarmcore.kernel.errors import IllegalActionError, InputError, StateError
from swarmcore.model.agents.actions import Actions
from swarmcore.model.agents.agent import Agent
from swarmcore.model.agents.cast import AgentSpec, read_count
from swarmcore.model.context import context_of
from swarmcore.model.phase.run import sense
from swarmcore.model.population.core import core_of
from swarmcore.model.population.member import Member
from swarmcore.model.world import World
from swarmcore.render.files import picture
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.spaces.scalars import read_whole

try:
    from gymnasium import Space
    from pettingzoo import ParallelEnv  # type: ignore[import-untyped]
except ModuleNotFoundError as error:
    error.add_note("swarmcore.rl needs PettingZoo: pip install 'swarmcore-sim[rl]'")
    raise

__all__ = ["Environment", "Learners"]

ByName = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Learners:
    """One kind of agent whose choices come from outside."""

    #: The Python Actions that the world offers them.
    actions: type
    count: int
    observation_space: Space[Any]
    action_space: Space[Any]
    #: `observe(actions)` may only sense.
    observe: Callable[[Any], Any]
    #: `act(actions, choice)` is the agent's turn.
    act: Callable[[Any, Any], object]
    #: `reward(world, member)`, after each step that the agent survives.
    reward: Callable[[Any, Member], float]
    #: For the step in which it is removed.
    final_reward: float = 0.0
    #: How many can live in one episode, counting the young. By default, `count`.
    most: int | None = None


class Environment(ParallelEnv[str, Any, Any]):  # type: ignore[misc]
    """`learners` maps names to Learners, and `agents` is the rest of the cast.

    A step is one of the world's, or `interval` of time. An episode is cut off after `steps`.
    """

    metadata = {"name": "swarmcore", "render_modes": ["rgb_array"]}

    def __init__(
        self,
        world: str | type[World],
        learners: Mapping[str, Learners],
        *,
        agents: Mapping[AgentSpec, int] | None = None,
        params: Mapping[str, Any] | None = None,
        steps: int = 100,
        interval: float | None = None,
        threads: int = 1,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode is {render_mode!r}; give 'rgb_array' or None")
        if not (interval is None or (isinstance(interval, numbers.Real) and float(interval) > 0)):
            raise InputError(f"interval is {interval!r:.80}; give a time above 0")
        if not isinstance(learners, Mapping):
            raise InputError(f"learners is {learners!r:.80}; give a dict of names and Learners")
        steps = read_whole(steps, "steps", 1, 2**62)
        self.render_mode, self._steps, self._interval = render_mode, steps, interval
        self._learners = {kind: _checked(kind, each) for kind, each in learners.items()}
        self._classes = {kind: _class_for(kind, each) for kind, each in learners.items()}
        self._kinds = {
            f"{kind}_{k}": kind
            for kind, each in self._learners.items()
            for k in range(each.count if each.most is None else each.most)
        }
        self.possible_agents: list[str] = list(self._kinds)
        self.agents: list[str] = []
        self._seeds = np.random.default_rng()
        cast = {self._classes[kind]: each.count for kind, each in learners.items()}
        self.sim = Simulation(
            world, params=params, agents=cast | dict(agents or {}), threads=threads
        )
        if interval is None and self.sim.world.dt is None:
            raise InputError(f"{self.sim.name} has no steps; give the interval between choices")

    def observation_space(self, agent: str) -> Space[Any]:
        return self._learners[self._kinds[agent]].observation_space

    def action_space(self, agent: str) -> Space[Any]:
        return self._learners[self._kinds[agent]].action_space

    def reset(self, seed: int | None = None, options: object = None) -> tuple[ByName, ByName]:
        """Without a seed, an episode gets the next of a series that the last seed fixed."""
        self.sim.reset(int(self._seeds.integers(2**63)) if seed is None else seed)
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
        self._names: dict[int, str] = {}
        self._born = dict.fromkeys(self._learners, 0)
        self._taken = 0
        self._observe()
        if not self.agents:
            raise InputError(f"{self.sim.name} starts with no learner; add some in its populate()")
        return dict(self._seen), {name: {} for name in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[ByName, ByName, ByName, ByName, ByName]:
        if not self.agents:
            raise StateError("no episode is under way; call reset()")
        for name in (name for name in self.agents if name not in actions):
            raise InputError(f"{name!r} has no action; give one for each of `agents`")
        for name, member in self._members.items():
            member.agent.chosen_for, member.agent.choice = member.id, actions[name]
            population = member.population
            if population.self_timed and core_of(population).store.get(member.id, "_wake") < 0:
                population.wake(member.id)
        self._taken += 1
        if self._interval is None:
            self.sim.step()
        else:
            self.sim.run(until=self._taken * self._interval)
        seen = self._seen  # the removed keep their last observation
        self._observe()
        is_last = self.sim.finished or self._taken >= self._steps  # so a young never joins
        seen = (
            {name: self._seen.get(name, seen[name]) for name in seen}
            if is_last
            else seen | self._seen
        )
        rewards = {}
        for name in seen:
            learners, member = self._learners[self._kinds[name]], self._members.get(name)
            rewards[name] = float(
                learners.final_reward if member is None else learners.reward(self.sim.world, member)
            )
        ended = {name: self.sim.finished or name not in self._members for name in seen}
        cut = {name: self._taken >= self._steps and not ended[name] for name in seen}
        self.agents = [name for name in seen if not (ended[name] or cut[name])]
        return seen, rewards, ended, cut, {name: {} for name in seen}

    def _observe(self) -> None:
        world, self._seen, self._members = self.sim.world, {}, {}
        for kind, cls in self._classes.items():
            population = world.population_for(cls)
            mask, duration = population.is_kind(cls), self._interval or world.dt
            observe = functools.partial(self._look, self._learners[kind])
            engine, data = context_of(world).engine, core_of(population).data
            seen = sense(engine, data, mask, observe, duration, self._taken)
            for id, observation in zip(population.ids[mask].tolist(), seen, strict=True):
                name = self._names.get(id) or self._name(kind, id)
                self._seen[name], self._members[name] = observation, population.get(id)
        self.agents = list(self._seen)

    def _look(self, learners: Learners, actions: object) -> Any:
        events = len(internals_of(self.sim).queue)
        observation = learners.observe(actions)
        if len(internals_of(self.sim).queue) != events:
            raise IllegalActionError("an observation may only sense; act in the turn")
        return observation

    def _name(self, kind: str, id: int) -> str:
        name = self._names[id] = f"{kind}_{self._born[kind]}"
        if name not in self._kinds:
            raise InputError(
                f"more than {self._born[kind]} of {kind!r} have lived in this episode; raise `most`"
            )
        self._born[kind] += 1
        return name

    def render(self) -> Any:
        return None if self.render_mode is None else np.asarray(picture(self.sim).convert("RGB"))

    def close(self) -> None:
        self.sim.close()


def _class_for(kind: str, learners: Learners) -> type:
    def update(agent: Any, actions: Any) -> None:
        if agent.chosen_for == actions.id:  # a young may have inherited its parent's choice
            learners.act(actions, agent.choice)

    base = Agent[learners.actions]  # type: ignore[name-defined]
    members = {"update": update, "chosen_for": None}
    return types.new_class(kind, (base,), exec_body=lambda body: body.update(members))


def _checked(kind: str, learners: Learners) -> Learners:
    """A copy with spaces of its own, since a space holds a random generator."""
    if not isinstance(learners, Learners):
        raise InputError(f"{kind!r} is {learners!r:.80}; give Learners(...)")
    if not (isinstance(learners.actions, type) and issubclass(learners.actions, Actions)):
        raise InputError(
            f"{kind!r} has actions {learners.actions!r:.80}; give a Python Actions class"
        )
    count = read_count(learners.count, kind)
    if learners.most is not None:
        read_whole(learners.most, f"`most` of {kind!r}", count, 10**7)
    return replace(
        learners,
        observation_space=copy.deepcopy(learners.observation_space),
        action_space=copy.deepcopy(learners.action_space),
    )
