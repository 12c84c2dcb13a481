"""A world as a Gymnasium vector environment, in which each learner is one row of every array."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.cast import AgentSpec
from swarmcore.model.world import World
from swarmcore.rl.arrays import blank_rows, map_arrays, read_rows, whole_rows
from swarmcore.rl.copying import Copyable
from swarmcore.rl.episodes import METADATA, Episodes, HasEpisodes
from swarmcore.rl.learners import Learners, checked, most_of

KIND = "learner"
Mask = NDArray[np.bool_]
Results = tuple[Any, NDArray[np.float64], Mask, Mask, dict[str, Any]]


class VectorEnvironment(Copyable, HasEpisodes, VectorEnv[Any, Any, Any]):
    """All `learners` live in one world and share one policy. The options are `Environment`'s.

    A learner keeps its row for life, and a newcomer takes the first free one. `infos["alive"]`
    tells which rows are in use. The step after an episode's last starts the next episode.
    """

    metadata: dict[str, Any] = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        world: str | type[World],
        learners: Learners,
        *,
        agents: Mapping[AgentSpec, int] | None = None,
        params: Mapping[str, Any] | None = None,
        steps: int = 100,
        interval: float | None = None,
        threads: int = 1,
        render_mode: str | None = None,
    ) -> None:
        self._learners = learners = checked(KIND, learners, batch=True)
        self.num_envs = most_of(learners)
        self._blank = blank_rows(learners.observation_space, self.num_envs)
        blank_rows(learners.action_space, 0)  # refuses a space whose values are no arrays
        self._episodes = Episodes(
            world, {KIND: learners}, agents, params, steps, interval, threads, render_mode
        )
        self.render_mode, self.metadata = render_mode, dict(self.metadata)
        self.single_observation_space = learners.observation_space
        self.single_action_space = learners.action_space
        self.observation_space = batch_space(learners.observation_space, self.num_envs)
        self.action_space = batch_space(learners.action_space, self.num_envs)
        self._has_ended = False  # whether the next step starts an episode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Without a seed, an episode gets the next of a series that the last seed fixed."""
        if options and not np.all(options.get("reset_mask", True)):
            raise InputError("the learners share a world, so all are reset; leave out `reset_mask`")
        self._has_ended = False
        self._episodes.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        self._ids = np.empty(0, np.int64)  # of the living, ascending
        self._rows = np.empty(0, np.intp)  # the row of each of them
        self._seen = self._blank
        self._episodes.between_events(lambda: self._observe(admits=True))
        self._episodes.show(self.metadata["render_fps"])
        return map_arrays(np.copy, self._seen), self._infos()

    def step(self, actions: Any) -> Results:
        episodes = self._episodes
        if self._has_ended:
            seen, infos = self.reset()
            return seen, np.zeros(self.num_envs), self._mask_of([]), self._mask_of([]), infos
        episodes.check_under_way()
        actions = read_rows(self.single_action_space, actions, self.num_envs, "the actions")
        episodes.between_events(lambda: self._hand_over(actions))
        episodes.step(has_room=True)
        results = episodes.between_events(self._results)
        episodes.show(self.metadata["render_fps"])
        return results

    def render(self) -> Any:
        """Gymnasium expects a picture for each row. All are the same array, of the whole world."""
        picture = super().render()
        return None if picture is None else (picture,) * self.num_envs

    def close_extras(self, **options: Any) -> None:
        self._episodes.close()

    def _hand_over(self, actions: Any) -> None:
        used = map_arrays(lambda all: all[self._rows], actions)
        choices = whole_rows(self.single_action_space, used, "the actions")
        choices = self._episodes.readers[KIND](choices)
        agent = self._episodes.populations[KIND].get(int(self._ids[0])).agent
        agent.chosen_for, agent.choice = self._ids, choices
        self._episodes.wake(KIND)

    def _results(self) -> Results:
        is_finished, is_cut_off = self.sim.finished, self._episodes.is_cut_off
        was_alive = self._mask_of(self._rows)
        where, places = self._observe(admits=not (is_finished or is_cut_off))
        is_alive, rewards = self._mask_of(self._rows), np.zeros(self.num_envs)
        if len(self._rows):
            given = np.asarray(self._learners.reward(self.sim.world, where))
            count = np.count_nonzero(where)
            if given.shape not in ((), (count,)) or given.dtype.kind not in "biuf":
                raise InputError(
                    f"the rewards have shape {given.shape} and type {given.dtype}; give one "
                    f"number, or one for each of the {count} learners that `where` picks"
                )
            rewards[self._rows] = given[places] if given.ndim else given
            rewards[~was_alive] = 0  # a newcomer's first observation comes without one
        ended = was_alive & ~is_alive
        rewards[ended] = self._learners.final_reward
        if is_finished:
            ended = was_alive
        self._has_ended = is_finished or is_cut_off or not len(self._rows)
        self._episodes.is_under_way = not self._has_ended
        # Free rows are cut off too, since a wrapper expects a new episode only after an end.
        cut = ~ended & self._has_ended
        return map_arrays(np.copy, self._seen), rewards, ended, cut, self._infos()

    def _observe(self, *, admits: bool) -> tuple[Mask, Mask | slice]:
        """Returns the mask of the learners in their population, and which of them have a row."""
        where = self._episodes.mask(KIND)
        ids, rows_before = self._episodes.populations[KIND].ids[where], self._rows
        places: Mask | slice = slice(None)
        if not np.array_equal(ids, self._ids):
            places = self._assign_rows(ids, admits)
        seen = map_arrays(np.copy, self._blank)
        if self._rows is not rows_before:  # the removed keep their last observation for one step
            _put(seen, rows_before, self._seen, rows_before)
        if len(self._rows):
            (given,) = self._episodes.observe(KIND, where)
            space, what = self.single_observation_space, "the observations"
            given = whole_rows(space, read_rows(space, given, len(ids), what), what)
            _put(seen, self._rows, given, places)
        self._seen = seen
        return where, places

    def _assign_rows(self, ids: NDArray[np.int64], admits: bool) -> Mask:
        """A row that is vacated in this step stays free until the next. Returns who has one."""
        is_known, rows = np.isin(ids, self._ids), np.full(len(ids), -1, np.intp)
        rows[is_known] = self._rows[np.searchsorted(self._ids, ids[is_known])]
        if admits:
            free, new = np.flatnonzero(~self._mask_of(self._rows)), np.flatnonzero(~is_known)
            if len(new) > len(free):
                raise InputError(
                    f"{len(self._rows) + len(new)} learners have lived in this step, and there "
                    f"are rows for {self.num_envs}; raise `most`"
                )
            rows[new] = free[: len(new)]
        has_row: Mask = rows >= 0
        self._ids, self._rows = ids[has_row], rows[has_row]
        return has_row

    def _mask_of(self, rows: Any) -> Mask:
        mask = np.zeros(self.num_envs, bool)
        mask[rows] = True
        return mask

    def _infos(self) -> dict[str, Any]:
        """As Gymnasium has it, `_alive` says which rows have an entry in `alive`."""
        return {"alive": self._mask_of(self._rows), "_alive": np.ones(self.num_envs, bool)}


def _put(target: Any, rows: Any, source: Any, places: Any) -> None:
    map_arrays(lambda into, values: into.__setitem__(rows, values[places]), target, source)
