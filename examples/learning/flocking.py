"""A task for a swarm: fly as your neighbours do, and keep clear of them. train.py learns it."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore.rl import Learners, VectorEnvironment

Array = NDArray[Any]
BIRDS, STEPS = 256, 100
SIZE, SIGHT, TOO_CLOSE = 48, 4.0, 0.7
SPEED, SHARPEST_TURN = 0.3, 0.4  # in one step; the turn is in radians


class Bird(sc.State):
    # Its heading, as a vector of length 1.
    hx: float = sc.visible(1.0)
    hy: float = sc.visible(0.0)


class Flying(sc.ContinuousBatchActions[Bird]):
    """Headings and offsets are complex numbers here, since a product of two is a rotation."""

    @sc.action
    def heading(self, me: Any) -> Array:
        return np.asarray(me.hx + 1j * me.hy)

    @sc.action
    def fly(self, me: Any, turn: Array) -> None:
        heading = self.heading() * np.exp(1j * SHARPEST_TURN * np.clip(turn, -1, 1))
        me.hx, me.hy = heading.real, heading.imag
        me.move(SPEED * np.column_stack([me.hx, me.hy]))


class Sky(sc.World):
    def setup(self) -> None:
        space = sc.ContinuousSpace((SIZE, SIZE), wrap=True)
        self.birds = self.add_population("birds", Flying, space, sight=SIGHT, max_speed=SPEED)

    def populate(self) -> None:
        super().populate()
        angle = self.birds.random.uniform(0, 2 * np.pi)
        self.birds["hx"], self.birds["hy"] = np.cos(angle), np.sin(angle)

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look(color="heading", heading=("hx", "hy"), shape="arrow")


def observe(actions: Flying) -> Array:
    """The neighbours' mean heading, their centre and the nearest one, as the bird sees them."""
    near = actions.neighbors()
    hx, hy, dx, dy = near.mean("hx", "hy", "dx", "dy")
    nearest = near.nearest().offset @ (1, 1j)
    seen = np.column_stack([hx + 1j * hy, (dx + 1j * dy) / SIGHT, nearest / SIGHT])
    seen = np.nan_to_num(seen) / actions.heading()[:, None]  # NaN is for nobody in sight
    return np.column_stack([seen.real, seen.imag])


def reward(world: Sky, where: Array) -> Array:
    """Up to 1 for the neighbours' heading, less 1 if one of them is too close."""
    birds, near = world.birds, world.birds.neighbors()
    hx, hy = near.mean("hx", "hy")
    agreement = np.nan_to_num(hx * birds["hx"] + hy * birds["hy"])
    return np.asarray(agreement - (near.min("distance") < TOO_CLOSE))[where]


def environment(render_mode: str | None = None) -> VectorEnvironment:
    birds = Learners(
        actions=Flying,
        count=BIRDS,
        observation_space=spaces.Box(-1, 1, (6,)),
        action_space=spaces.Box(-1, 1, (1,)),
        observe=observe,
        act=lambda actions, turns: actions.fly(turns[:, 0]),
        reward=reward,
    )
    return VectorEnvironment(Sky, birds, steps=STEPS, render_mode=render_mode)


def returns(env: VectorEnvironment, policy: Any, seeds: range) -> Array:
    """A bird's mean return in the episode of each seed. `policy` maps observations to actions."""
    totals = np.zeros(len(seeds))
    for episode, seed in enumerate(seeds):
        observations, _ = env.reset(seed=seed)
        for _ in range(STEPS):
            observations, rewards, *_ = env.step(policy(observations))
            totals[episode] += rewards.mean()
    return totals
