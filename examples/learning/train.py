"""Stable-Baselines3's PPO learns one policy for all the birds of flocking.py.

It needs `pip install stable-baselines3`, which brings PyTorch. `--watch` then shows the flock.
"""
# mypy: disable-error-code="import-not-found, misc"

import argparse
import time
from typing import Any

import flocking
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from swarmcore.rl import VectorEnvironment

TEST_SEEDS = range(1000, 1020)


class ForBaselines(VecEnv):
    """Stable-Baselines3's own vector interface, for a world in which no learner comes or goes.

    It wants a dict of infos for each learner, and the next episode to start in the last step.
    """

    def __init__(self, env: VectorEnvironment) -> None:
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Any:
        observations, _ = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: Any) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        observations, rewards, ended, cut_off, _ = self.env.step(self.actions)
        done = ended | cut_off
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if done.all():
            for info, last, is_cut_off in zip(infos, observations, cut_off, strict=True):
                info.update({"terminal_observation": last, "TimeLimit.truncated": is_cut_off})
            observations = self.reset()
        return observations, rewards.astype(np.float32), done, infos

    def close(self) -> None:
        self.env.close()

    def get_attr(self, name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.env, name) for _ in self._get_indices(indices)]

    def set_attr(self, name: str, value: Any, indices: Any = None) -> None:
        setattr(self.env, name, value)

    def env_method(self, name: str, *args: Any, indices: Any = None, **options: Any) -> list[Any]:
        result = getattr(self.env, name)(*args, **options)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent-steps", type=int, default=1_000_000, help="how long to train")
    parser.add_argument("--watch", action="store_true", help="show the flock in the browser")
    options = parser.parse_args()

    torch.set_num_threads(1)
    env, started = flocking.environment(), time.process_time()
    model = PPO(
        "MlpPolicy",
        ForBaselines(env),
        n_steps=flocking.STEPS,
        batch_size=1280,
        n_epochs=4,
        learning_rate=1e-3,
        gamma=0.95,
        seed=1,
        device="cpu",
    )
    model.learn(options.agent_steps)
    print(f"{model.num_timesteps:,} agent-steps in {time.process_time() - started:.0f} s of CPU")

    env.action_space.seed(1)
    policies = {
        "random": lambda observations: env.action_space.sample(),
        "straight on": lambda observations: np.zeros((env.num_envs, 1)),
        "learnt": lambda observations: model.predict(observations, deterministic=True)[0],
    }
    for name, policy in policies.items():
        returns = flocking.returns(env, policy, TEST_SEEDS)
        print(f"{name}: a return of {returns.mean():.1f}, with sd {returns.std(ddof=1):.1f}")
    env.close()
    if options.watch:
        shown = flocking.environment("human")
        flocking.returns(shown, policies["learnt"], TEST_SEEDS)
        shown.close()


if __name__ == "__main__":
    main()
