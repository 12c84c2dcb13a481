"""Agents that set their own next turn."""

import heapq
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmcore as sc

SPACE = sc.ContinuousSpace((10, 10), wrap=True)


class Life(sc.ContinuousActions):
    @sc.action
    def do(self, me, deed):
        deed(me)


@given(st.lists(st.lists(st.integers(1, 5), max_size=6), min_size=1, max_size=8))
def test_wakes_equal_a_plain_heap(scene, naps):
    expected, heap = [], [(0, id, 0) for id in range(len(naps))]
    while heap:
        time, id, turn = heapq.heappop(heap)
        expected.append((time, id))
        if turn < len(naps[id]):
            heapq.heappush(heap, (time + naps[id][turn], id, turn + 1))

    log, left = [], [list(own) for own in naps]

    def update(self, actions):
        log.append((actions.now, actions.id))
        if left[actions.id]:
            actions.sleep(left[actions.id].pop(0))

    sim = scene(update, Life, SPACE, count=len(naps), self_timed=True)
    sim.run()
    assert log == expected
    assert sim.finished and sim.now == expected[-1][0]


def test_an_agent_that_is_due_and_removed_is_gone_and_never_wakes(scene):
    log = []

    def update(self, actions):
        log.append((actions.now, actions.id, len(actions.neighbors())))
        if actions.now == 0:
            actions.sleep(2 + 5 * actions.id)

    sim = scene(
        update, Life, SPACE, count=2, self_timed=True, sight=20,
        setup=lambda world: world.folk.add_group("all"),
    )  # fmt: skip
    folk = sim.world.folk
    folk["all"] = True
    sim.schedule(1, folk.remove, 1)
    sim.run()
    assert log == [(0, 0, 1), (0, 1, 1), (2, 0, 0)]
    assert (sim.now, len(folk), folk.count("all")) == (2, 1, 1)


def test_speed_is_limited_by_the_time_since_the_last_wake(scene):
    allowed = []

    def update(self, actions):
        allowed.append(actions.max_move)
        actions.sleep(0.25 * len(allowed))

    scene(update, Life, SPACE, self_timed=True, max_speed=2).run(until=1)
    assert allowed == [0, 0.5, 1]


def test_the_world_can_wake_a_sleeper_and_its_time_replaces_the_agents(scene):
    log = []
    sim = scene(lambda s, a: [log.append(a.now), a.sleep(10)], Life, SPACE, self_timed=True)
    sim.schedule(1, sim.world.folk.wake, 0, 2)
    sim.schedule(14, sim.world.folk.wake, 0, math.inf)
    sim.run()
    assert log == [0, 3, 13]


@pytest.mark.parametrize("delay", [-1, math.nan, 1e30])
def test_a_bad_sleep_is_illegal(scene, delay):
    with pytest.raises(sc.IllegalActionError, match="cannot sleep"):
        scene(lambda s, a: a.sleep(delay), Life, SPACE, self_timed=True).run()


class Mayfly(sc.Agent[Life]):
    def __init__(self):
        self.heard = 0

    def update(self, actions):
        self.heard += sum(message.body for message in actions.messages())
        actions.send(actions.neighbors().sum("dx"))
        actions.move([actions.max_move * part for part in actions.random.direction()])
        actions.sleep(actions.random.integer(1, 40) / 10)
        if actions.random.chance(0.15):
            actions.do(lambda me: me.spawn(inherit=True))
        elif actions.random.chance(0.15) and actions.neighbors():
            actions.do(lambda me: me.kill(me.neighbors().choice()))


def test_restoring_and_shuffling_change_nothing(scene):
    def make(seed):
        options = {"sight": 3, "message_range": 2, "max_speed": 1, "self_timed": True}
        return scene(Mayfly, Life, SPACE, count=60, seed=seed, **options)

    straight, broken, restored = make(1), make(1), make(2)
    straight.run(until=30)
    broken.run(until=12.34)
    broken.world.folk.shuffle_storage()
    restored.restore(broken.state())
    for sim in broken, restored:
        sim.run(until=30)
        assert sim.digest() == straight.digest()
    assert straight.table()["id"].max() > 100


def test_an_agent_cannot_cut_short_the_sleep_that_an_action_set(scene):
    def update(self, actions):
        actions.do(lambda me: me.sleep(10))
        actions.sleep(0)

    sim = scene(update, Life, SPACE, self_timed=True)
    sim.run(until=25)
    assert sim.agent_steps == 3


def test_a_phase_run_by_the_world_does_not_pay_for_the_same_time_twice(scene):
    allowed = []

    def update(self, actions):
        allowed.append(actions.max_move)
        if actions.phase == "wake":
            actions.sleep(4)

    sim = scene(update, Life, SPACE, self_timed=True, max_speed=1)
    sim.schedule(1, sim.world.folk.act)
    sim.run(until=4)
    assert allowed == [0, 1, 3]


def test_each_agent_can_have_its_own_first_wake(scene):
    log = []
    sim = scene(lambda s, a: log.append((a.now, a.id)), Life, SPACE, count=0, self_timed=True)
    sim.world.folk.add("Scripted", 3, wake=[2, math.inf, 1])
    sim.run()
    assert log == [(1, 2), (2, 0)]
