"""Finding others on roads, against searches of every pair."""

import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from road_scenes import ask, chain, places_on, road_map, road_maps, scene

from swarmcore_maps import Place


def everybody(world):
    """Each agent's place and point, by id."""
    tables = world.cars.table(), world.vans.table()
    rows = (
        zip(*(t[key].tolist() for key in ("id", "edge", "along", "x", "y")), strict=True)
        for t in tables
    )
    return {id: (Place(edge, along), (x, y)) for each in rows for id, edge, along, x, y in each}


def by_road(roads, one, other, between):
    length, first, last = roads["length"], roads["start"], roads["end"]
    ends = [[(first[e], along), (last[e], length[e] - along)] for e, along in (one, other)]
    ways = [to_a + between[a].get(b, math.inf) + to_b for a, to_a in ends[0] for b, to_b in ends[1]]
    if other.edge in (one.edge, roads["twin"][one.edge]):
        along = other.along if other.edge == one.edge else length[other.edge] - other.along
        ways.append(abs(along - one.along))
    return min(ways)


def way_ahead(roads, id, edge):
    """Its route or, without one, the edges that leave it no choice."""
    if (found := roads.indexes[0].route_of(id)) is not None:
        return found[0].tolist()
    edges, is_open = [edge], (roads["speed"] > 0) & ~roads["closed"]
    for _ in range(roads.edge_count + 1):
        exits = is_open & (roads["start"] == roads["end"][edges[-1]])
        exits = np.flatnonzero(exits & (roads["id"] != roads["twin"][edges[-1]]))
        edges += exits.tolist() if len(exits) == 1 else []
    return edges


def in_front(world, id, agents):
    """Those on its way, as (the edge's turn, along, minus the id, distance), in that order."""
    (edge, along), roads = agents[id][0], world.roads
    edges = way_ahead(roads, id, edge)
    nodes = [roads["start"][edge], *roads["end"][edges]]
    to_start = np.cumsum([-along, *roads["length"][edges]])
    return sorted(
        (k, place.along, -other, to_start[k] + place.along)
        for k, node in enumerate(nodes)
        for other, (place, _) in agents.items()
        if other != id
        and (
            place.edge in edges[k : k + 1] or (place.along, roads["start"][place.edge]) == (0, node)
        )
        and (k or (place.along, -other) > (along, -id))
    )


def check_senses(sim, sight):
    world, roads = sim.world, sim.world.roads
    assert roads["load"].tolist() == (roads.count(world.cars) + roads.count(world.vans)).tolist()
    agents, graph = everybody(world), nx.MultiGraph()
    graph.add_weighted_edges_from(zip(roads["start"], roads["end"], roads["length"], strict=True))
    between = dict(nx.all_pairs_dijkstra_path_length(graph))

    def sense(me):
        queries = me.neighbors(), me.neighbors_by_road(), me.on_edge(), me.neighbors_by_road("vans")
        found = [[(other.id, other.distance) for other in query] for query in queries]
        ahead = me.ahead()
        return me.id, found, ahead and (ahead.id, ahead.distance), me.road.load

    for id, found, ahead, load in ask(sim, sense):
        (place, point), others = agents[id], {k: v for k, v in agents.items() if k != id}
        along_roads = {k: by_road(roads, place, p, between) for k, (p, _) in others.items()}
        distances = [
            {k: math.dist(point, xy) for k, (_, xy) in others.items()},
            along_roads,
            {k: abs(p.along - place.along) for k, (p, _) in others.items() if p.edge == place.edge},
            {k: way for k, way in along_roads.items() if k in world.vans},
        ]
        for pairs, expected in zip(found, distances, strict=True):
            within = {k: way for k, way in expected.items() if way <= sight and way < math.inf}
            assert len(pairs) == len(within) and dict(pairs) == pytest.approx(within, abs=1e-9)
            assert (np.diff([way for k, way in pairs if k in world.cars]) >= 0).all()
        nearest = [(-k, way) for _, _, k, way in in_front(world, id, agents)[:1] if way <= sight]
        assert ahead == (pytest.approx(nearest[0]) if nearest else None)
        assert load == len(distances[2]) + 1


@settings(max_examples=120)
@given(road_maps(), st.sampled_from([0.3137, 2.1137, 9.0137, math.inf]), st.data())
def test_senses_find_what_a_search_of_all_pairs_does_as_agents_move_come_and_go(layer, sight, data):
    groups = [data.draw(st.lists(places_on(layer), min_size=k, max_size=9)) for k in (2, 0)]
    sim = scene(layer, *groups, sight=sight, dt=0.9)
    cars, nodes = sim.world.cars, len(layer.nodes)

    def go(me):
        if not me.has_route:
            me.plan(me.random.integer(0, nodes))
        me.move()

    changes = [
        lambda: ask(sim, go),
        lambda: ask(sim, go, order="in_turn"),
        lambda: ask(sim, go, where=cars.ids == cars.ids[0]),
        lambda: sim.world.vans.ask(lambda me: me.wander(), order="in_turn"),
        lambda: cars.add(at=data.draw(places_on(layer))),
        lambda: cars.remove(cars.ids[1:2]),
        lambda: cars.place(cars.ids[0], data.draw(places_on(layer))),
        lambda: cars.ask(lambda me: me.spawn(), where=cars.ids == cars.ids[0], order="in_turn"),
        cars.shuffle_storage,
    ]
    for change in data.draw(st.lists(st.sampled_from(changes), min_size=1, max_size=5)):
        check_senses(sim, sight)
        change()
    check_senses(sim, sight)


def test_senses_hold_on_a_crowded_road():
    sim = scene(chain(2), [Place(k % 4, k * 7 % 101) for k in range(160)], sight=30.5)
    check_senses(sim, 30.5)


@pytest.mark.parametrize(("order", "gaps"), [("together", [10, 0]), ("by_id", [10, 10])])
def test_others_see_a_move_at_once_only_in_turn(order, gaps):
    sim = scene(chain(), [Place(0, 20), Place(0, 10), Place(0, 40)], sight=50)

    def go(me):
        me.plan(3)
        me.move()
        ahead = me.ahead()
        return ahead and ahead.distance

    assert ask(sim, go, order=order) == [*gaps, None]


def test_wanderers_on_a_ring_queue_behind_one_who_stands():
    ring = road_map([(0, 0), (90, 0), (0, 90)], [(k, (k + 1) % 3, 100, False) for k in range(3)])
    sim = scene(ring, [Place(0, 5), Place(0, 60)], [Place(2, 1)], sight=math.inf)
    for _ in range(40):
        ask(sim, lambda me: me.wander(max(me.ahead().distance - 7, 0)))
    assert sim.world.cars["along"].tolist() == [87, 94]
    assert ask(sim, lambda me: me.ahead("vans", 1) or me.ahead("cars").distance) == [7, 293]
