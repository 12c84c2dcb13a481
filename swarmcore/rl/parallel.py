"""A world as a PettingZoo parallel environment, in which each learner has a name."""

from collections.abc import Mapping
from typing import Any

from gymnasium import Space
from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.cast import AgentSpec
from swarmcore.model.population.member import Member
from swarmcore.model.world import World
from swarmcore.rl.copying import Copyable
from swarmcore.rl.episodes import METADATA, Episodes, HasEpisodes
from swarmcore.rl.learners import Learners, checked, most_of

ByName = dict[str, Any]
Results = tuple[ByName, ByName, ByName, ByName, ByName]


class Environment(Copyable, HasEpisodes, ParallelEnv[str, Any, Any]):  # type: ignore[misc]
    """`learners` maps names to Learners, and `agents` is the rest of the cast.

    A step is one of the world's, or `interval` of time. An episode is cut off after `steps`.
    """

    metadata: dict[str, Any] = METADATA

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
        if not isinstance(learners, Mapping):
            raise InputError(f"learners is {learners!r:.80}; give a dict of names and Learners")
        self._learners = {kind: checked(kind, each, batch=False) for kind, each in learners.items()}
        self._episodes = Episodes(
            world, self._learners, agents, params, steps, interval, threads, render_mode
        )
        self.render_mode, self.metadata = render_mode, dict(self.metadata)
        self._kinds = {
            f"{kind}_{k}": kind
            for kind, each in self._learners.items()
            for k in range(most_of(each))
        }
        self.possible_agents: list[str] = list(self._kinds)
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Space[Any]:
        return self._learners[self._kinds[agent]].observation_space

    def action_space(self, agent: str) -> Space[Any]:
        return self._learners[self._kinds[agent]].action_space

    def reset(self, seed: int | None = None, options: object = None) -> tuple[ByName, ByName]:
        """Without a seed, an episode gets the next of a series that the last seed fixed."""
        self.agents = []
        self._episodes.reset(seed)
        self._names: dict[int, str] = {}  # by id, of all who have lived in this episode
        self._born = dict.fromkeys(self._learners, 0)
        self._episodes.between_events(self._observe)
        self.agents = list(self._seen)
        self._episodes.show(self.metadata["render_fps"])
        return dict(self._seen), {name: {} for name in self.agents}

    def step(self, actions: Mapping[str, Any]) -> Results:
        episodes = self._episodes
        episodes.check_under_way()
        for name in (name for name in self.agents if name not in actions):
            raise InputError(f"{name!r} has no action; give one for each of `agents`")
        episodes.between_events(lambda: self._hand_over(actions))
        episodes.step(has_room=len(self._names) < len(self._kinds))
        results = episodes.between_events(self._results)
        episodes.show(self.metadata["render_fps"])
        return results

    def close(self) -> None:
        self._episodes.close()

    def _member(self, name: str) -> Member:
        return self._episodes.populations[self._kinds[name]].get(self._ids[name])

    def _hand_over(self, actions: Mapping[str, Any]) -> None:
        for name, id in self._ids.items():
            agent, read = self._member(name).agent, self._episodes.readers[self._kinds[name]]
            agent.chosen_for, agent.choice = id, read(actions[name])
        for kind in self._learners:
            self._episodes.wake(kind)

    def _results(self) -> Results:
        is_finished, is_cut_off = self.sim.finished, self._episodes.is_cut_off
        seen = self._seen  # the removed keep their last observation
        self._observe()
        if is_finished or is_cut_off:  # so a young never joins
            seen = {name: self._seen.get(name, seen[name]) for name in seen}
        else:
            seen = seen | self._seen
        rewards = {name: self._reward(name) for name in seen}
        ended = {name: is_finished or name not in self._ids for name in seen}
        cut = {name: is_cut_off and not ended[name] for name in seen}
        self.agents = [name for name in seen if not (ended[name] or cut[name])]
        self._episodes.is_under_way = bool(self.agents)
        return seen, rewards, ended, cut, {name: {} for name in seen}

    def _reward(self, name: str) -> float:
        learners = self._learners[self._kinds[name]]
        if name not in self._ids:
            return float(learners.final_reward)
        return float(learners.reward(self.sim.world, self._member(name)))

    def _observe(self) -> None:
        self._seen: ByName = {}
        self._ids: dict[str, int] = {}  # of the living
        for kind in self._learners:
            mask = self._episodes.mask(kind)
            seen, ids = self._episodes.observe(kind, mask), self._episodes.populations[kind].ids
            for id, observation in zip(ids[mask].tolist(), seen, strict=True):
                name = self._names.get(id) or self._name(kind, id)
                self._seen[name], self._ids[name] = observation, id

    def _name(self, kind: str, id: int) -> str:
        name = self._names[id] = f"{kind}_{self._born[kind]}"
        if name not in self._kinds:
            raise InputError(
                f"more than {self._born[kind]} of {kind!r} have lived in this episode; raise `most`"
            )
        self._born[kind] += 1
        return name
