"""A vector environment beside PettingZoo's `simple_spread`, on the same task.

Three agents cover three landmarks. Ours has the same forces, observations and rewards, which the
check compares step by step. It holds many such teams in one world, where `simple_spread` has one.
"""

from functools import partial

import numpy as np
from gymnasium import spaces

import swarmcore as sc
from harness import Side, compare
from swarmcore.rl import Learners, VectorEnvironment

STEPS, EPISODES = 25, 8
CENTRE, DT, DRAG, THRUST = 50.0, 0.1, 0.25, 5.0
CONTACT, STIFFNESS, SOFTNESS = 0.3, 100.0, 1e-3
PUSHES = THRUST * np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
MATES = np.array([(1, 2), (0, 2), (0, 1)])


class Particle(sc.State):
    vx: float = 0.0
    vy: float = 0.0


def to_mates(positions):
    """Offsets of shape (team, agent, mate, axis)."""
    teams = positions.reshape(-1, 3, 2)
    return teams[:, MATES] - teams[:, :, None]


def to_landmarks(world, positions):
    """Offsets of shape (team, agent, landmark, axis)."""
    return world.landmarks[:, None] - positions.reshape(-1, 3, 1, 2)


def lengths(offsets):
    return np.hypot(offsets[..., 0], offsets[..., 1])


class Pushing(sc.ContinuousBatchActions[Particle]):
    @sc.action
    def look(self, me):
        at = me.position
        landmarks, mates = to_landmarks(me.world, at).reshape(-1, 6), to_mates(at).reshape(-1, 4)
        silence = np.zeros((len(at), 4))
        return np.column_stack([me.vx, me.vy, at - CENTRE, landmarks, mates, silence])

    @sc.action
    def push(self, me, choices):
        offsets, velocity = to_mates(me.position), np.column_stack([me.vx, me.vy])
        apart = lengths(offsets)[..., None]
        overlap = SOFTNESS * np.logaddexp(0, (CONTACT - apart) / SOFTNESS)
        force = PUSHES[choices] - (STIFFNESS * overlap / apart * offsets).sum(2).reshape(-1, 2)
        me.move(DT * velocity)
        me.vx, me.vy = ((1 - DRAG) * velocity + DT * force).T


class Spread(sc.World):
    def setup(self):
        space = sc.ContinuousSpace((2 * CENTRE, 2 * CENTRE))
        self.particles = self.add_population("particles", Pushing, space, max_speed=np.inf)

    def populate(self):
        ((role, count),) = self.cast.items()
        places = np.random.default_rng(self.random.seed).uniform(-1, 1, (2, count, 2)) + CENTRE
        self.particles.add(role, count, at=places[0])
        self.landmarks = places[1].reshape(-1, 3, 2)


def reward(world, where):
    at = world.particles.positions[where]
    uncovered = lengths(to_landmarks(world, at)).min(1).sum(1, keepdims=True)
    collisions = (lengths(to_mates(at)) < CONTACT).sum(2)
    return -0.5 * (uncovered + collisions).ravel()


def spread(teams):
    particles = Learners(
        actions=Pushing,
        count=3 * teams,
        observation_space=spaces.Box(-np.inf, np.inf, (18,)),
        action_space=spaces.Discrete(5),
        observe=Pushing.look,
        act=Pushing.push,
        reward=reward,
    )
    return VectorEnvironment(Spread, particles, steps=STEPS)


def simple_spread():
    from mpe2.simple_spread.simple_spread import parallel_env

    return parallel_env(max_cycles=STEPS)


def choices_for(agents):
    return np.random.default_rng(1).integers(5, size=(EPISODES, STEPS, agents))


def check_same_task():
    """Each of our teams goes as `simple_spread` does from the same start."""
    env, peer = spread(EPISODES), simple_spread()
    env.reset(seed=1)
    starts, landmarks = env.sim.world.particles.positions, env.sim.world.landmarks
    choices = choices_for(env.num_envs)[0]
    ours = [env.step(each) for each in choices]
    for team, rows in enumerate(np.arange(env.num_envs).reshape(-1, 3)):
        peer.reset(seed=1)
        world, names = peer.unwrapped.world, list(peer.agents)
        places = np.concatenate([starts[rows], landmarks[team]]) - CENTRE
        for entity, place in zip(world.agents + world.landmarks, places, strict=True):
            entity.state.p_pos = place
        for chosen, (seen, rewards, *_) in zip(choices, ours, strict=True):
            theirs = peer.step(dict(zip(names, chosen[rows], strict=True)))
            assert np.allclose(seen[rows], [theirs[0][name] for name in names], atol=1e-5)
            assert np.allclose(rewards[rows], [theirs[1][name] for name in names], atol=1e-5)


def play(env, episodes):
    for seed, steps in enumerate(episodes):
        env.reset(seed=seed)
        for choices in steps:
            env.step(choices)


def our_episodes(teams):
    env = spread(teams)
    yield partial(play, env, choices_for(env.num_envs))
    env.close()


def their_episodes():
    env = simple_spread()
    names = env.possible_agents
    episodes = [[dict(zip(names, c, strict=True)) for c in steps] for steps in choices_for(3)]
    yield partial(play, env, episodes)
    env.close()


def with_teams(teams):
    turns = 3 * STEPS * EPISODES
    return compare(
        f"An agent-step of `simple_spread`, resets included, {3 * teams:,} learners in our world",
        Side("swarmcore", partial(our_episodes, teams), teams * turns, check_same_task),
        Side("mpe2", their_episodes, turns),
        at_least=20,
    )


test_spread_1_team = with_teams(1)
test_spread_32_teams = with_teams(32)
test_spread_1000_teams = with_teams(1000)
