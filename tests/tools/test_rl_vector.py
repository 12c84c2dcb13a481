import copy
import dataclasses
import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics

import swarmcore as sc
from swarmcore.rl import Environment, Learners, VectorEnvironment


class Body(sc.State):
    food: float = 0.0


class Living(sc.ContinuousBatchActions[Body]):
    @sc.action
    def eat(self, me, food):
        """One dies of less than nothing, and has a young with 1 or more."""
        me.food += food
        me.spawn(where=food >= 1)
        me.remove(where=food < 0)

    @sc.action
    def food(self, me):
        return me.food

    @sc.action
    def nibble(self, me):
        me.food += 1


class Bystander(sc.BatchAgent[Living]):
    def update(self, actions):
        actions.move(0.1 * actions.random.direction())


class Meadow(sc.World):
    def setup(self):
        space = sc.ContinuousSpace((20, 20), wrap=True)
        self.herd = self.add_population("herd", Living, space, sight=5, max_speed=0.1)


EATERS = Learners(
    actions=Living,
    count=3,
    observation_space=spaces.Box(-1, 99, (2,)),
    action_space=spaces.Box(-1, 1, ()),
    observe=lambda actions: np.column_stack([actions.id + 1, actions.food()]),
    act=Living.eat,
    reward=lambda world, where: world.herd["food"][where],
    final_reward=-5,
)


def meadow(world=Meadow, steps=4, interval=None, agents=None, **changes):
    eaters = dataclasses.replace(EATERS, **changes)
    return VectorEnvironment(world, eaters, steps=steps, interval=interval, agents=agents)


def step(env, *choices):
    seen, rewards, ended, cut, infos = env.step(np.array(choices, np.float32))
    assert seen in env.observation_space
    return [each.tolist() for each in (seen[:, 0], rewards, ended, cut, infos["alive"])]


def test_a_learner_keeps_its_row_and_a_newcomer_takes_the_first_free_one():
    env = meadow(most=4)
    assert env.reset(seed=1)[1]["alive"].tolist() == [1, 1, 1, 0]
    none = [0] * 4
    assert step(env, -1, 0.5, 1, 1) == [
        [1, 2, 3, 4], [-5, 0.5, 1, 0], [1, 0, 0, 0], none, [0, 1, 1, 1]
    ]  # fmt: skip
    assert step(env, -1, 0, 0, 1) == [[5, 2, 3, 4], [0, 0.5, 1, 1], none, none, [1, 1, 1, 1]]
    assert step(env, 0.25, -1, 0, 0)[1] == [0.25, -5, 1, 1]
    assert step(env, 1, 0, -1, 0) == [  # a young of the last step does not join
        [5, 0, 3, 4], [1.25, 0, -5, 1], [0, 0, 1, 0], [1, 1, 0, 1], [1, 0, 0, 1]
    ]  # fmt: skip
    assert step(env, 1, 1, 1, 1) == [[1, 2, 3, 0], none, none, none, [1, 1, 1, 0]]


def test_an_episode_ends_with_its_last_learner():
    env = meadow()
    env.reset(seed=1)
    assert step(env, -1, -1, -1)[1:] == [[-5] * 3, [1] * 3, [0] * 3, [0] * 3]
    assert step(env, 0, 0, 0)[4] == [1] * 3


def test_a_young_is_idle_until_its_first_choice():
    env = meadow(interval=2, count=1, most=3, agents={Bystander: 2})
    env.reset(seed=1)
    env.step([1.0, 0.5, 0.5])
    assert env.sim.table()["food"].tolist() == [2, 0, 0, 0, 0]


def test_self_timed_learners_that_arrive_later_act_once_in_each_step():
    class Late(sc.World):
        dt = None

        def setup(self):
            self.herd = self.add_population(
                "herd", Living, sc.ContinuousSpace((9, 9)), self_timed=True
            )
            self.every(1, self.announce, "tick")

        def populate(self):
            self.schedule(7, super().populate)

    env = meadow(Late, interval=2)
    env.reset(seed=1)
    assert env.sim.now == 8
    first = step(env, 0.25, 0, 0.5)[1]
    assert (first, step(env, 0.25, 0, 0.5)[1]) == ([0.25, 0, 0.5], [0.5, 0, 1])


def test_gymnasiums_wrappers_take_it():
    env = RecordEpisodeStatistics(NormalizeObservation(meadow(steps=2)))
    env.reset(seed=1)
    infos = [env.step(np.array([0, 0.25, 0.5]))[4] for _ in range(5)]
    assert [info["episode"]["r"].tolist() for info in infos[1::3]] == [[0, 0.75, 1.5]] * 2
    env.close()


def test_it_renders_a_picture_for_each_row():
    env = VectorEnvironment(Meadow, EATERS, render_mode="rgb_array")
    env.reset(seed=1)
    first, _, last = env.render()
    assert first is last and first.shape[2] == 3 and first.std() > 0


def roaming(observe, count=3):
    return meadow(
        count=count,
        agents={Bystander: 5},
        observation_space=spaces.Dict(
            a=spaces.Box(0, 1, ()), b=spaces.Tuple([spaces.Discrete(10_000)])
        ),
        action_space=spaces.Dict(go=spaces.Box(-0.1, 0.1, (2,))),
        observe=observe,
        act=lambda actions, choices: actions.move(choices["go"]),
    )


def noisy(actions):
    return {"a": actions.random.random(), "b": (actions.neighbors().count(),)}


AHEAD = {"go": np.float32([(0.1, 0), (0, -0.1), (0, 0)])}


def test_what_is_observed_changes_no_result():
    envs = roaming(noisy), roaming(lambda actions: {"a": np.zeros(3), "b": [np.zeros(3)]})
    for env in envs:
        env.reset(seed=1)
        assert all(env.step(AHEAD)[0] in env.observation_space for _ in range(3))
    assert envs[0].sim.digest() == envs[1].sim.digest()
    assert len({*envs[0].reset(seed=1)[0]["a"], *envs[0].step(AHEAD)[0]["a"]}) == 6


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("steps", [0, 2, 4])
def test_a_copy_goes_on_as_the_original_does(copied, steps):
    env = roaming(noisy)
    env.reset(seed=1)
    for _ in range(steps):
        env.step(AHEAD)
    meadow()  # whose agent class has the same name
    np.testing.assert_equal(*([e.step(AHEAD) for _ in range(7)] for e in (copied(env), env)))


def test_the_python_calls_of_a_step_do_not_grow_with_the_learners():
    def calls(count):
        env, events = roaming(noisy, count), []
        env.reset(seed=1)
        env.step(choices := {"go": np.zeros((count, 2))})
        sys.setprofile(lambda *event: events.append(None))
        try:
            env.step(choices)
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls(1000) < calls(10) + 200


@pytest.mark.parametrize(
    "deed",
    [
        Living.nibble,
        lambda actions: actions.move((0.1, 0)),
        lambda actions: actions.eat(np.ones(3)),
    ],
)
def test_an_observation_may_only_sense(deed):
    with pytest.raises(sc.IllegalActionError, match="only sense"):
        meadow(observe=deed).reset(seed=1)


@pytest.mark.parametrize(
    ("changes", "choices", "words"),
    [
        ({}, [0, 0], r"actions have shape \(2,\).*\(3,\)"),
        ({}, [[0], 0, 0], "differ in length"),
        ({"action_space": spaces.Discrete(2)}, [0, -1, 0], "actions include -1"),
        ({"action_space": spaces.Discrete(2, start=1)}, [1, 1.5, 2], "actions include 1.5"),
        ({"observation_space": spaces.MultiDiscrete([3, 3])}, None, "observations include 3"),
        ({}, [1, 0, 0], "raise `most`"),
        ({"observe": lambda actions: np.zeros(2)}, None, r"observations have shape \(2,\)"),
        ({"reward": lambda world, where: [1, 2]}, [0, 0, 0], "each of the 3 learners"),
        ({"observation_space": spaces.Text(3)}, None, "no arrays"),
        ({"actions": sc.Actions}, None, "use Environment"),
        ({"count": 0}, None, "no learner"),
    ],
)
def test_mistakes_name_their_remedy(changes, choices, words):
    with pytest.raises(sc.InputError, match=words):
        env = meadow(**changes)
        env.reset(seed=1)
        env.step(choices)


def test_the_wrong_environment_or_order_of_calls_is_refused():
    with pytest.raises(sc.InputError, match="use VectorEnvironment"):
        Environment(Meadow, {"eater": EATERS})
    with pytest.raises(sc.StateError, match="reset"):
        meadow().step([0, 0, 0])
    with pytest.raises(sc.InputError, match="reset_mask"):
        meadow().reset(options={"reset_mask": np.array([True, False, True])})


def test_in_the_example_turning_with_the_neighbours_pays():
    task = runpy.run_path(str(Path(__file__).parents[2] / "examples/learning/flocking.py"))
    env = task["environment"]()
    assert env.reset(seed=1)[0] in env.observation_space
    (straight,) = task["returns"](env, lambda seen: 0 * seen[:, :1], range(1))
    (aligning,) = task["returns"](env, lambda seen: seen[:, 3:4], range(1))
    assert straight < 0 < 20 < aligning
