import math

import numpy as np
import pytest
import shapely

import swarmcore as sc
from swarmcore_wander import Curler, Loner, WanderActions

ROOM = "POLYGON ((0 0, 30 0, 30 30, 0 30, 0 0))"


def check_moves(sim, area, steps, reach=1.0):
    """Every move lies wholly in the area, and is no longer than `reach`."""
    shapely.prepare(area)
    walked = 0
    for _ in range(steps):
        before = sim.world.wanderers.positions
        sim.step()
        after = sim.world.wanderers.positions
        lengths = np.linalg.norm(after - before, axis=1)
        segments = shapely.linestrings(np.stack([before, after], axis=1)[lengths > 0])
        assert shapely.covers(area, segments).all()
        assert lengths.max() <= reach * (1 + 1e-9)
        walked += lengths.mean()
    assert sim.metrics()["walked"] == pytest.approx(walked)
    assert walked > 0.3 * reach * steps


def test_no_move_crosses_a_wall_of_a_real_building(shared_data):
    plan = shared_data / "BUW.wkt"
    cast = {"loner": 500, "curler": 500}
    sim = sc.Simulation("wander", seed=1, params={"plan": str(plan)}, agents=cast)
    check_moves(sim, shapely.union_all(shapely.from_wkt(plan.read_text())), steps=1000)


@pytest.mark.parametrize("dt", [0.25, 3])
def test_no_move_crosses_a_thin_wall(dt):
    area = shapely.box(0, 0, 20, 20) - shapely.box(10, 0, 10.001, 15) - shapely.box(3, 3, 5, 5)
    sim = sc.Simulation("wander", seed=1, params={"plan": area, "dt": dt})
    check_moves(sim, area, steps=100, reach=dt)


def test_nobody_enters_the_obstacles_of_the_courtyard():
    pond = shapely.Point(12, 26).buffer(4.8)
    hedge = shapely.Polygon([(18, 8), (32, 8), (32, 20), (30, 20), (30, 10)])
    check_moves(sc.Simulation("wander", seed=1), shapely.box(0, 0, 40, 40) - pond - hedge, 100)


def room(*placed):
    sim = sc.Simulation("wander", seed=1, params={"plan": ROOM}, agents={})
    for agent, x in placed:
        sim.world.wanderers.add(agent, at=(x, 15))
    return sim


class Scripted(sc.Agent[WanderActions]):
    def __init__(self, deed=lambda actions: None):
        self.deed, self.heard = deed, []

    def update(self, actions):
        self.heard += [(actions.now, message.body) for message in actions.messages()]
        self.deed(actions)


@pytest.mark.parametrize(
    "deed",
    [
        lambda actions: actions.move((1.001, 0)),
        lambda actions: (actions.move((1, 0)), actions.move((-1, 0))),
        lambda actions: actions.move((math.nan, 0)),
        lambda actions: actions.send("hello", to=1),
    ],
    ids=["too fast", "twice", "NaN", "out of range"],
)
def test_the_rules_are_enforced(deed):
    with pytest.raises(sc.IllegalActionError, match=r"agent 0 \(Scripted\) at time 1"):
        room((Scripted(deed), 10), (Scripted(), 15.01)).step()


def test_a_message_carries_five_metres_and_arrives_next_turn():
    caller, near, far = Scripted(lambda actions: actions.send("hello")), Scripted(), Scripted()
    room((caller, 10), (near, 15), (far, 4.99)).run(steps=2)
    assert (caller.heard, near.heard, far.heard) == ([], [(2, "hello")], [])


def test_a_loner_complains_once_and_moves_away():
    other = Scripted()
    sim = room((Loner, 15), (other, 15.5))
    sim.step()
    before = sim.world.wanderers.positions
    sim.step()
    away = before[0] - before[1]
    expected = before[0] + away / np.linalg.norm(away)
    np.testing.assert_allclose(sim.world.wanderers.positions[0], expected)
    sim.run(steps=2)
    assert other.heard == [(2, "Too close!")]


@pytest.mark.parametrize("told_off", [False, True])
def test_a_curler_curls_left_until_told_off(told_off):
    def scold(actions):
        if told_off and actions.now == 1:
            actions.send("Too close!")

    sim, path = room((Curler, 15), (Scripted(scold), 16)), []
    sim.subscribe(lambda sim: path.append(complex(*sim.world.wanderers.positions[0])))
    sim.run(steps=8)
    moves = np.diff(path)
    assert set(np.sign(np.angle(moves[1:] / moves[:-1]))) == {-1 if told_off else 1}
