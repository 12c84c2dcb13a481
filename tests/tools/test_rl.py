import copy
import dataclasses
import pickle
import subprocess
import sys
import threading
import webbrowser
from urllib.request import urlopen

import cloudpickle
import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.test import parallel_api_test, parallel_seed_test

import swarmcore as sc
from swarmcore.rl import Environment, Learners
from swarmcore_clinic import Attending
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


def through(pickler):
    return lambda env: pickle.loads(pickler.dumps(env))


each_copy = pytest.mark.parametrize(
    "copied", [through(pickle), through(cloudpickle), copy.deepcopy]
)


def clinic():
    changes = {"observe": lambda actions: actions.now, "act": lambda actions, choice: None}
    learners = dataclasses.replace(SHEEP, actions=Attending, count=1, most=50, **changes)
    return Environment("clinic", {"visitor": learners}, interval=2, steps=25)


def play(env, steps):
    """What random choices give, over the ends of episodes too."""
    results = []
    for _ in range(steps):
        results.append(env.agents or env.reset())
        results.append(env.step({name: env.action_space(name).sample() for name in env.agents}))
    return results, env.sim.digest()


@each_copy
@pytest.mark.parametrize("make", [wander, wolfsheep, clinic])
@pytest.mark.parametrize("steps", [0, 7, 25])
def test_a_copy_goes_on_as_the_original_does(make, copied, steps):
    env = make()
    for name in env.possible_agents[:1]:
        env.action_space(name).seed(1)
    if steps:
        env.reset(seed=3)
        play(env, steps)
    twin = copied(env)
    if not steps:
        np.testing.assert_equal(twin.reset(seed=3), env.reset(seed=3))
    np.testing.assert_equal(play(twin, 20), play(env, 20))


@each_copy
def test_copies_of_an_unseeded_environment_have_episodes_of_their_own(copied):
    env = wander()
    twins = [copied(env), copied(env)]
    for twin in twins:
        twin.reset()
    assert twins[0].sim.seed != twins[1].sim.seed


class Counting(Environment):
    def __init__(self):
        self.count = 0
        super().__init__("wander", {"walker": dataclasses.replace(WALKERS, act=self.tally)})

    def tally(self, actions, choice):
        self.count += 1


@each_copy
def test_a_subclass_can_give_its_own_methods(copied):
    env = Counting()
    env.reset(seed=1)
    twin = copied(env)
    twin.step(still(twin))
    assert (env.count, twin.count) == (0, 6)


def test_classes_without_an_importable_name_reach_another_process():
    class Purse(sc.State):
        coins: float = 0

    class Saving(sc.Actions[Purse]):
        @sc.action
        def save(self, me, coins):
            me.coins += coins

    class Bank(sc.World):
        def setup(self):
            self.add_population("savers", Saving)

    box = spaces.Box(0, 9, ())
    savers = Learners(
        actions=Saving,
        count=1,
        observation_space=box,
        action_space=box,
        observe=lambda actions: 0,
        act=lambda actions, coins: actions.save(coins),
        reward=lambda world, member: member.coins,
    )
    env = Environment(Bank, {"saver": savers})
    env.reset(seed=1)
    env.step({"saver_0": 2})
    setup = Bank.setup
    assert through(pickle)(env).step({"saver_0": 1})[1] == {"saver_0": 3} and Bank.setup is setup
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).step({'saver_0': 3})[1])"
    said = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(env))
    assert said.strip() == b"{'saver_0': 5.0}"


class Moves(sc.ContinuousActions[sc.State]):
    pass


class Yard(sc.World):
    """The robots come at the steps of `arrivals`, and stay for two."""

    class Params(sc.Params):
        speed: float = 1
        arrivals: tuple[int, ...] = (1,)

    def setup(self):
        space = sc.ContinuousSpace((50, 50))
        self.robots = self.add_population("robots", Moves, space, max_speed=self.params.speed)

    def populate(self):
        pass

    def step(self):
        self.robots.act()
        if self.steps - 2 in self.params.arrivals:
            self.robots.remove(self.robots.ids[0])
        if self.steps in self.params.arrivals:
            self.robots.add(next(iter(self.cast)), at=(25, 25))


def yard(space, act, steps=100, **params):
    changes = {"action_space": space, "act": act, "observe": lambda actions: actions.position}
    robots = dataclasses.replace(SHEEP, actions=Moves, count=1, most=3, **changes)
    return Environment(Yard, {"robot": robots}, params=params, steps=steps)


def distance_moved(env, choice):
    env.reset(seed=1)
    return np.hypot(*np.subtract(env.step({"robot_0": choice})[0]["robot_0"], 25))


@pytest.mark.parametrize("speed", [0.1, 0.3, 0.7, 1 / 3, np.pi, 1e-3])
def test_a_float32_choice_at_the_edge_of_its_space_is_a_legal_move(speed):
    box, corner = spaces.Box(-speed, speed, (2,)), speed / np.sqrt(2)
    edge, move = np.float32([speed, 0]), Moves.move
    angles = np.linspace(0, 6, 12)
    for space, act, choices in [
        (box, move, [edge, -edge, edge.tolist(), tuple(edge)]),
        (box, move, np.float32(speed * np.column_stack([np.cos(angles), np.sin(angles)]))),
        (spaces.Box(-speed, speed, (2,), np.float64), move, [edge, -edge]),
        (spaces.Box(-corner, corner, (2,)), move, [np.float32([corner, -corner])]),
        (spaces.Box(-1, 1, (2,)), lambda a, way: a.move(way * speed), [np.float32([0, -1])]),
        (spaces.Box(0, speed, ()), lambda a, far: a.move((far, 0)), [edge[0], float(edge[0])]),
        (spaces.Dict(go=spaces.Tuple([box])), lambda a, c: a.move(c["go"][0]), [{"go": (edge,)}]),
    ]:
        env = yard(space, act, speed=speed)
        for choice in choices:
            assert distance_moved(env, choice) == pytest.approx(speed, rel=3e-7)
    with pytest.raises(sc.IllegalActionError, match="speed allows"):
        distance_moved(yard(box, move, speed=speed), edge * np.float32(1.00001))


def test_the_world_runs_on_while_it_has_no_learner():
    env = yard(WALKERS.action_space, Moves.move, steps=9, arrivals=(12, 17, 30))
    assert list(env.reset(seed=1)[0]) == ["robot_0"] and env.sim.steps == 12
    course = []
    while env.agents:
        ended = env.step(still(env))[2]
        course.append((env.sim.steps, ended))
    assert course == [
        (13, {"robot_0": False}),
        (17, {"robot_0": True, "robot_1": False}),
        (18, {"robot_1": False}),
        (21, {"robot_1": True}),
    ]


def test_a_world_that_never_has_a_learner_is_refused(monkeypatch):
    monkeypatch.setattr("swarmcore.rl.episodes.LONGEST_WAIT", 20)
    with pytest.raises(sc.InputError, match="no learner by time 20"):
        yard(WALKERS.action_space, Moves.move, arrivals=()).reset()


def test_the_human_mode_shows_a_page_that_can_hold_the_program(monkeypatch):
    opened = threading.Event()
    monkeypatch.setattr(webbrowser, "open", lambda url: opened.set())
    env = Environment("wander", {"walker": WALKERS}, render_mode="human")
    env.reset(seed=1)
    try:
        with urlopen(env.viewer_url) as page:
            assert opened.wait(30) and b"main.js" in page.read() and env.render() is None
        assert copy.deepcopy(env).viewer_url is None
        display = env._episodes.display
        display.handle("pause", {})
        program = threading.Thread(target=env.step, args=[still(env)])
        program.start()
        program.join(0.2)
        assert program.is_alive()
        display.handle("step", {})
        program.join()
        assert display.look(None).status["steps"] == 1 and not display.playing
        with pytest.raises(sc.InputError, match="reset it there"):
            display.handle("reset", {})
    finally:
        env.close()
