"""One seed gives one result on roads: interpreted or compiled, on threads, and over a resume."""

import math

import numpy as np
import pytest
from road_scenes import chain

import swarmcore as sc
import swarmcore_maps as maps
from swarmcore.testing import check_world
from swarmcore_maps.worlds import town


class Driver(sc.State):
    pace: float = 9.0
    seen: float = 0.0
    keen: bool = sc.visible(False)


def drive(me):
    """Every operation, with a result that depends on each."""
    world = me.world
    if not me.has_route or me.is_blocked or me.random.chance(0.05):
        me.seen += me.has_arrived + min(me.cost_to(world.depots, "length"), 1e4)
        other = me.neighbors_by_road().choice()
        if other is not None and other.keen:
            me.keen = me.plan(maps.Place(other.edge, other.along), by="toll")
        else:
            me.keen = me.plan(world.depots if me.id % 2 else me.random.integer(0, 20))
    ahead, following = me.ahead(), me.next_road
    if me.id % 7 == 0:
        me.wander(me.pace)
    elif ahead is None:
        me.move()
    else:
        me.move(min(me.max_move, ahead.distance / 2 + 1))
        me.seen += ahead.position[0] + ahead.dx
    me.seen += me.road.load + me.road.toll + me.road.bridge + me.road.speed + me.road.end
    me.seen += following is not None and following == me.road
    me.seen += me.position[1] + me.along + me.edge + min(me.distance_left, me.sight)
    me.seen += (
        len(me.neighbors(radius=10)) + me.on_edge("cars", 9).where("keen", "==", True).count()
    )
    for other in me.neighbors(radius=4):
        me.seen = me.seen / 2 + other.id
    if me.id % 50 == 3:
        me.seen += len(repr(me.road))  # which is not compiled, so the turn is undone
    if me.random.chance(0.01):
        me.spawn()
    elif me.random.chance(0.01):
        me.remove()


class Town(sc.World):
    class Params(sc.Params):
        order: str = "together"
        count: int = 500
        size: int = 12

    dt = 4.0

    def setup(self):
        self.roads = roads = maps.Roads(
            self, self.once("t", lambda: town.streets(self.params.size))
        )
        self.cars = self.add_population(
            "cars", Driver, roads, order=self.params.order, sight=25, max_speed="pace"
        )
        self.toll = self.add_field("toll", roads).values
        self.depots = roads.add_goal([3, 40, 77])

    def populate(self):
        self.cars.add(count=self.params.count)

    def step(self):
        self.toll += self.roads["load"]
        if self.steps % 3 == 0:
            self.roads["closed"] = (self.roads["id"] + self.steps) % 11 == 0
        self.cars.ask(drive)


@pytest.mark.parametrize(("order", "count"), [("together", 5000), ("in_turn", 600)])
def test_one_digest_interpreted_compiled_on_threads_and_resumed(order, count, tmp_path):
    options = {"seed": 3, "params": {"order": order, "count": count}}
    with sc.Simulation(Town, compile=False, **options) as sim:
        sim.run(steps=8)
        expected = sim.digest()
    with sc.Simulation(Town, compile=True, threads=3, **options) as sim:
        sim.run(steps=4)
        sim.save(tmp_path / "half")
        sim.world.cars.shuffle_storage()
        sim.run(steps=4)
        assert sim.digest() == expected
    with sc.load(tmp_path / "half", world=Town, compile=True, threads=1) as sim:
        sim.run(steps=4)
        assert sim.digest() == expected


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_every_operation_compiles(order):
    report = check_world(Town, params={"order": order}, steps=6, only="compiled")
    native, total = (
        int(word.replace(",", "")) for word in str(report).split("with ")[-1].split()[:3:2]
    )
    assert 0.96 * total < native < total


class Walker(sc.Agent[maps.RoadActions]):
    def update(self, actions):
        if not actions.has_route:
            actions.plan(3)
        actions.move()
        actions.sleep(math.inf if actions.has_arrived else 7)


class Lane(sc.World):
    class Params(sc.Params):
        roads: int = 3

    dt = None

    def setup(self):
        self.roads = maps.Roads(self, chain(self.params.roads))
        self.walkers = self.add_population("w", maps.RoadActions, self.roads, self_timed=True)

    def populate(self):
        self.walkers.add(Walker, at=self.roads.at_node(0))


def test_a_self_timed_agent_covers_the_time_since_its_last_turn():
    with sc.Simulation(Lane) as sim:
        sim.run(until=14)
        assert sim.table()["x"].tolist() == [140]
        sim.run(until=100)
        assert sim.world.roads.has_arrived(sim.world.walkers).all()


def test_the_time_that_a_self_timed_agent_has_stood_is_not_driven():
    with sc.Simulation(Lane) as sim:
        sim.world.walkers.wake(0, 30)
        sim.run(until=37)
        assert sim.table()["x"].tolist() == [70]


def test_a_checkpoint_is_not_resumed_on_other_roads(tmp_path):
    with sc.Simulation(Lane) as sim:
        sim.run(until=14)
        sim.save(tmp_path / "lane")
    with pytest.raises(sc.InputError, match="roads"):
        sc.load(tmp_path / "lane", world=Lane, params={"roads": 5})


@pytest.mark.parametrize("damage", [lambda r: r[:-8], lambda r: np.r_[r, r], lambda r: ~r])
def test_damaged_routes_are_refused(damage):
    with sc.Simulation(Lane) as sim:
        sim.run(until=7)
        (index,) = sim.world.roads.indexes
        with pytest.raises(sc.InputError, match="routes are damaged"):
            index.restore({"routes": damage(index.state()["routes"])})
