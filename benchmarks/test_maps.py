"""The maps plugin beside Mesa and NetworkX. `make bench-maps` installs it, and runs these."""

from functools import cache, partial

import networkx as nx
import numpy as np
import pytest
from mesa_models import forget_models

import swarmcore as sc
from harness import Side, compare, peak_megabytes, peak_of_python, record

maps = pytest.importorskip("swarmcore_maps")

from twins.flood import Flood  # noqa: E402

from swarmcore_maps.worlds import town  # noqa: E402

STEPS = 240
SIDE = 318  # junctions along a side of the town, of which just over 100,000 are kept


def flood(people):
    return sc.Simulation("flood", seed=1, agents={"evacuee": people}, threads=1, compile=True)


def our_flood(people):
    with flood(people) as sim:
        sim.run(steps=STEPS // 60)  # which compiles it
        sim.reset()
        yield lambda: sim.run(steps=STEPS)


def mesa_flood(people):
    with flood(people) as sim:
        model = Flood(sim.world)
    yield lambda: [model.step() for _ in range(STEPS)]
    forget_models()


@cache
def check_flood():
    with flood(3000) as sim:
        model = Flood(sim.world)
        for _ in range(STEPS):
            model.step()
        sim.run(steps=STEPS)
        people = sim.table()
    assert [each.stage for each in model.agents] == people["stage"].tolist()
    assert [each.along for each in model.agents] == pytest.approx(people["along"], abs=1e-6)
    assert len(set(people["stage"])) >= 3


def flood_row(people):
    return compare(
        f"`flood`, {people:,} plain Python agents, {STEPS} steps",
        Side("swarmcore", partial(our_flood, people), check=check_flood),
        Side("Mesa", partial(mesa_flood, people), rounds=2),
        at_least=50,
    )


test_flood, test_large_flood = flood_row(3000), flood_row(20_000)


@cache
def large_town():
    layer = town.streets(SIDE)
    roads, graph = maps.Roads(None, layer), nx.DiGraph()
    assert roads.node_count >= 100_000
    graph.add_weighted_edges_from(
        zip(*(roads[name].tolist() for name in ("start", "end", "length")), strict=True)
    )
    return layer, graph, np.random.default_rng(1).integers(0, roads.node_count, (200, 2)).tolist()


def our_routes():
    """From a network that has never been searched, so its landmarks are made within the time."""
    layer, _, pairs = large_town()
    roads = maps.Roads(None, layer)
    yield lambda: [roads.route(start, goal, "length") for start, goal in pairs]


def networkx_routes():
    _, graph, pairs = large_town()
    yield lambda: [nx.shortest_path(graph, start, goal, "weight") for start, goal in pairs]


def check_routes():
    _, graph, pairs = large_town()
    for (start, goal), route in list(zip(pairs, next(our_routes())(), strict=True))[::20]:
        assert route.nodes.tolist() == nx.shortest_path(graph, start, goal, "weight")


test_routes = compare(
    "200 routes between random nodes, of 100,000",
    Side("swarmcore", our_routes, check=check_routes),
    Side("NetworkX", networkx_routes, rounds=1),
    at_least=30,
)


def test_memory_of_a_million_commuters():
    arguments = f"run commute --agents commuter=1000000 --set size={SIDE} --steps 70 --threads 1"
    record("`commute`, a million on 100,000 nodes", peak_megabytes(arguments), "MB", under=1000)


OWN_GOALS = f"""
import swarmcore as sc, swarmcore_maps as maps
from swarmcore_maps.worlds import town

def travel(me):
    if not me.has_route:
        me.plan(me.random.integer(0, me.world.roads.node_count))
    me.move()

class Town(sc.World):
    def setup(self):
        self.roads = maps.Roads(self, town.streets({SIDE}))
        self.cars = self.add_population("cars", sc.State, self.roads)
    def populate(self):
        self.cars.add(count=1_000_000)
    def step(self):
        self.cars.ask(travel)

sc.Simulation(Town, seed=1).run(steps=5)
"""


def test_memory_of_a_million_routes_to_any_node(tmp_path):
    (script := tmp_path / "own_goals.py").write_text(OWN_GOALS)
    record("The same, each with a goal of its own", peak_of_python(str(script)), "MB", under=1000)
