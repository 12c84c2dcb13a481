import dataclasses

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.test import parallel_api_test, parallel_seed_test

import swarmcore as sc
from swarmcore.rl import Environment, Learners
from swarmcore_wander import WanderActions
from swarmcore_wolfsheep import Grazing

WALKERS = Learners(
    actions=WanderActions,
    count=6,
    observation_space=spaces.Box(-np.inf, np.inf, (2,), np.float64),
    action_space=spaces.Box(-0.7, 0.7, (2,), np.float64),
    observe=lambda actions: np.array([len(actions.neighbors()), actions.random.normal(0, 1)]),
    act=lambda actions, step: actions.move(step),
    reward=lambda world, member: member.walked,
)


def grass_around(actions):
    grass = [cell.grass for cell in actions.mobility_field()]
    return np.array(grass + [0] * (8 - len(grass)), np.int8)  # the border has fewer


def graze(actions, choice):
    cells = actions.mobility_field()
    actions.graze(cells[int(choice) % len(cells)])


SHEEP = Learners(
    actions=Grazing,
    count=10,
    most=5000,
    observation_space=spaces.MultiBinary(8),
    action_space=spaces.Discrete(8),
    observe=grass_around,
    act=graze,
    reward=lambda world, member: 1,
    final_reward=-5,
)


def wander(steps=30, **changes):
    learners = {"walker": dataclasses.replace(WALKERS, **changes)}
    return Environment("wander", learners, agents={"curler": 5}, steps=steps)


def wolfsheep(**changes):
    learners = {"ewe": dataclasses.replace(SHEEP, **changes)}
    return Environment("wolfsheep", learners, agents={"wolf": 6}, params={"size": 12}, steps=25)


def still(env):
    return {name: np.zeros(2) for name in env.agents}


# The names that were kept for young who were never born do not finish.
@pytest.mark.filterwarnings("ignore:No agents present but not all possible_agents")
@pytest.mark.parametrize("make", [wander, wolfsheep])
def test_pettingzoo_accepts_it(make):
    parallel_api_test(make(), num_cycles=40)
    parallel_seed_test(make, num_cycles=40)


def test_choices_are_carried_out_and_rewarded_and_the_episode_is_cut_off():
    env = wander(steps=2)
    env.reset(seed=1)
    before = env.sim.world.wanderers.positions[:6]
    _, rewards, ended, cut, _ = env.step(still(env) | {"walker_2": (0.25, 0)})
    moved = env.sim.world.wanderers.positions[:6] - before
    assert np.allclose(moved[2], (0.25, 0)) and not np.delete(moved, 2, 0).any()
    assert rewards["walker_2"] == pytest.approx(0.25) and not any([*ended.values(), *cut.values()])
    assert all(env.step(still(env))[3].values()) and not env.agents
    with pytest.raises(sc.StateError, match="reset"):
        env.step({})


def test_the_young_join_and_the_dead_get_the_final_reward():
    env = wolfsheep()
    env.reset(seed=3)
    deaths, names = 0, set()
    while env.agents:
        seen, rewards, ended, _, _ = env.step(dict.fromkeys(env.agents, 4))
        assert all(rewards[name] == (-5 if ended[name] else 1) for name in seen)
        assert len(env.agents) in (0, len(env.sim.world.herd))
        deaths, names = deaths + sum(ended.values()), names | set(seen)
    assert deaths and len(names) > 10


def test_too_many_young_name_the_remedy():
    env = wolfsheep(most=None)
    env.reset(seed=3)
    with pytest.raises(sc.InputError, match="raise `most`"):
        while True:
            env.step(dict.fromkeys(env.agents, 4))


def test_a_policy_is_held_to_the_actions():
    env = wander()
    env.reset(seed=1)
    with pytest.raises(sc.IllegalActionError, match="speed allows"):
        env.step(still(env) | {"walker_0": (5, 0)})
    env.reset(seed=1)
    assert len(env.step(still(env))[0]) == 6
    with pytest.raises(sc.IllegalActionError, match="only sense"):
        wander(observe=lambda actions: actions.move((0.1, 0))).reset(seed=1)


def test_what_is_observed_changes_no_result():
    tables = []
    for env in wander(), wander(observe=lambda actions: 0):
        env.reset(seed=5)
        for _ in range(5):
            env.step(still(env))
        tables.append(env.sim.world.wanderers.positions)
    assert (tables[0] == tables[1]).all()


def test_reset_keeps_what_is_costly_and_one_seed_fixes_later_episodes():
    env, seeds = wander(), []
    space = env.sim.world.wanderers.space
    for seed in 7, None, None, 7, None:
        env.reset(seed)
        seeds.append(env.sim.seed)
    assert env.sim.world.wanderers.space is space
    assert seeds[:2] == seeds[3:] and len(set(seeds)) == 3
    with sc.Simulation("crowd", seed=1) as sim:
        routes, digest = list(sim.world.journeys.routes), sim.digest()
        sim.run(steps=5)
        sim.reset()
        assert all(a is b for a, b in zip(routes, sim.world.journeys.routes, strict=True))
        assert sim.digest() == digest


def test_it_renders():
    env = Environment("wander", {"walker": WALKERS}, render_mode="rgb_array")
    env.reset(seed=1)
    assert env.render().shape[2] == 3 and env.render().std() > 0


def test_a_fork_keeps_its_own_choices():
    made = []
    env = wander(count=1, act=lambda actions, choice: made.append(choice))
    env.reset(seed=1)
    env.step({"walker_0": "left"})
    fork = env.sim.fork()
    env.step({"walker_0": "right"})
    fork.step()
    assert made == ["left", "right", "left"]


class Pantry(sc.State):
    nibbles: int = 0


class Nibbling(sc.Actions[Pantry]):
    @sc.action
    def nibble(self, me):
        me.nibbles += 1

    @sc.action
    def squeak(self, me):
        me.world.schedule(0, me.world.announce, "squeak")


class Larder(sc.World):
    dt = None

    def setup(self):
        self.mice = self.add_population("mice", Nibbling, self_timed=True)
        self.every(1, self.announce, "tick")


def mice(observe):
    changes = {"observe": observe, "act": lambda actions, choice: actions.nibble()}
    learners = dataclasses.replace(SHEEP, actions=Nibbling, count=1, **changes)
    return Environment(Larder, {"mouse": learners}, interval=2)


def test_a_self_timed_learner_that_never_sleeps_acts_and_senses_anew_in_each_step():
    env = mice(lambda actions: actions.random.random())
    env.reset(seed=1)
    seen = {env.step({"mouse_0": 0})[0]["mouse_0"] for _ in range(5)}
    assert env.sim.world.mice.sum("nibbles") == len(seen) == 5


@pytest.mark.parametrize("deed", [Nibbling.nibble, Nibbling.squeak])
def test_an_observation_cannot_use_an_action_that_changes_anything(deed):
    with pytest.raises(sc.IllegalActionError, match="only sense"):
        mice(deed).reset(seed=1)
