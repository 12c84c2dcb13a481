"""Routes, against NetworkX's."""

import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from road_scenes import chain, places_on, road_map, road_maps

import swarmcore as sc
import swarmcore_maps as maps
from swarmcore_maps.worlds import town


def costs_of(roads, by):
    with np.errstate(divide="ignore"):
        costs = roads["length"] / roads["speed"] if by == "time" else roads[by]
    return np.where(roads["speed"] > 0, costs, math.inf)


def cheapest(roads, start, goals, by):
    """The places become nodes of their own, joined to the ends of their roads."""
    graph, costs = nx.MultiDiGraph(), costs_of(roads, by)
    first, last, length, twin, closed = (
        roads[name].tolist() for name in ("start", "end", "length", "twin", "closed")
    )

    def join(a, b, edge, metres):
        if metres == 0 or costs[edge] < math.inf:
            graph.add_edge(a, b, weight=costs[edge] * (metres / length[edge]) if metres else 0)

    def directions(place):
        edge, along = place
        return [place] + [(twin[edge], length[edge] - along)] * (twin[edge] >= 0)

    def node_of(place):
        return {0: first[place.edge], length[place.edge]: last[place.edge]}.get(place.along)

    graph.add_nodes_from(["start", "goal"])
    for edge in np.flatnonzero(~roads["closed"]):
        join(first[edge], last[edge], edge, length[edge])
    leaving = directions(start) if node_of(start) is None else []
    if not (closed[start.edge] or roads["speed"][start.edge] == 0):
        leaving = [(edge, along) for edge, along in leaving if not closed[edge]]
    for edge, along in leaving:
        join("start", last[edge], edge, length[edge] - along)
    if not leaving:
        join("start", node_of(start), 0, 0)
    for goal in goals:
        if (node := node_of(goal) if isinstance(goal, maps.Place) else goal) is not None:
            join(node, "goal", 0, 0)
            continue
        for edge, along in directions(goal):
            if not closed[edge]:
                join(first[edge], "goal", edge, along)
            for own, begin in leaving:
                if own == edge and begin <= along:
                    join("start", "goal", edge, along - begin)
    try:
        return nx.dijkstra_path_length(graph, "start", "goal")
    except nx.NetworkXNoPath:
        return math.inf


def as_lists(route):
    return route and (route.edges.tolist(), route.nodes.tolist(), route.length, route.cost)


@settings(max_examples=250)
@given(road_maps(), st.sampled_from(["length", "time", "toll"]), st.data())
def test_routes_cost_what_networkx_finds_and_no_earlier_search_changes_them(layer, by, data):
    roads, nodes = maps.Roads(None, layer), st.integers(0, len(layer.nodes) - 1)
    several = data.draw(st.lists(nodes, min_size=1, max_size=3))
    group = roads.add_goal(several)
    closed = data.draw(st.lists(st.integers(0, roads.edge_count - 1), max_size=3))
    roads["closed"][closed] = True
    wishes = st.tuples(places_on(layer), nodes | places_on(layer) | st.just(group))
    wishes = data.draw(st.lists(wishes, min_size=1, max_size=8))
    found = [roads.route(start, goal, by) for start, goal in wishes]
    for (start, goal), route in zip(wishes, found, strict=True):
        expected = cheapest(roads, start, several if goal == group else [goal], by)
        assert (route.cost if route else math.inf) == pytest.approx(expected, rel=1e-9, abs=1e-9)
        if route is not None:
            assert (roads["end"][route.edges[:-1]] == roads["start"][route.edges[1:]]).all()
            assert not roads["closed"][route.edges[1:]].any()

    # Searches for many goals bring in the landmarks, and then repeats share their searches.
    for edge in range(roads.edge_count):
        for start, _ in wishes:
            roads.route(start, maps.Place(edge, roads["length"][edge] / 3), by)
    for _ in range(8):
        again = [roads.route(start, goal, by) for start, goal in wishes]
        assert list(map(as_lists, again)) == list(map(as_lists, found))


@pytest.mark.parametrize("by", ["length", "time"])
def test_routes_across_a_town_are_networkxs_node_for_node(by):
    roads, random = maps.Roads(None, town.streets(25)), np.random.default_rng(1)
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(
        zip(roads["start"].tolist(), roads["end"].tolist(), costs_of(roads, by), strict=True)
    )
    for start, goal in random.integers(0, roads.node_count, (150, 2)).tolist():
        cost, nodes = nx.bidirectional_dijkstra(graph, start, goal)
        route = roads.route(start, goal, by)
        assert route.nodes.tolist() == nodes and route.cost == pytest.approx(cost, rel=1e-12)
        assert route.length == pytest.approx(roads["length"][route.edges].sum())


def test_equal_routes_are_chosen_alike_by_every_kind_of_search():
    ids = np.arange(144).reshape(12, 12)
    pairs = [*zip(ids[:-1].flat, ids[1:].flat, strict=True)]
    pairs += zip(ids[:, :-1].flat, ids[:, 1:].flat, strict=True)
    layer = road_map(np.indices((12, 12)).reshape(2, -1).T, [(*p, 1, True) for p in pairs])
    used, random = maps.Roads(None, layer), np.random.default_rng(2)
    for start, goal in random.integers(0, (144, 60), (500, 2)).tolist():
        start = maps.Place(start * 3, 0.5)
        used["closed"] = False
        assert as_lists(used.route(start, goal)) == as_lists(
            maps.Roads(None, layer).route(start, goal)
        )


def test_many_routes_to_one_goal_share_a_search():
    roads = maps.Roads(None, town.streets(20))
    for start in range(roads.node_count - 1, 0, -1):
        roads.route(start, 0, "length")
    assert roads.traffic.costs_by("length", 0).searches <= 3


def test_a_junction_of_many_roads_is_routed_through():
    nodes = [(0, 0)] + [(math.cos(k), math.sin(k)) for k in range(300)]
    roads = maps.Roads(None, road_map(nodes, [(0, k, 1, True) for k in range(1, 301)]))
    for start in range(1, 300):
        assert roads.route(start, 300).nodes.tolist() == [start, 0, 300]


def test_routes_follow_every_way_of_writing_a_column():
    square = [(0, 0), (1, 0), (1, 1), (0, 1)]
    layer = road_map(
        square, [(0, 1, 1, False), (1, 2, 1, False), (0, 2, 5, False), (2, 3, 1, False)]
    )
    roads = maps.Roads(None, layer)
    held = roads["speed"][:1]
    assert roads.route(0, 2).nodes.tolist() == [0, 1, 2]
    assert roads.route(0, 2).cost == pytest.approx(0.2)
    held[0] = 0.1
    assert roads.route(0, 2).nodes.tolist() == [0, 2]
    assert roads.route(0, 2, max_speed=0.05).nodes.tolist() == [0, 1, 2]
    roads.close([2])
    assert roads.route(0, 2).nodes.tolist() == [0, 1, 2]
    roads["closed"] |= roads["id"] == 1
    assert roads.route(0, 2) is None
    roads.open(roads["closed"].copy())
    assert roads.route(0, 3, "length").length == 3


@pytest.mark.parametrize(
    ("tolls", "message"),
    [
        ([1, -2, 1], "edge 1 costs -2 by 'toll'; give every edge a cost from 0 up"),
        ([1, 1, math.nan], "edge 2 costs nan"),
        ([1, 1e300, 1], r"edge 1 costs 1e\+300 .* close it, or give it infinity"),
    ],
)
def test_costs_that_no_search_can_use_are_refused(tolls, message):
    with pytest.raises(sc.InputError, match=message):
        maps.Roads(None, chain(two_way=False, toll=tolls)).route(0, 3, "toll")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 4), "there is no node 4; give 0 to 3"),
        ((-1, 2), "there is no node -1"),
        ((0, (100.0, 0.0)), "nearest_node"),
        (((100.0, 0.0), 1), "roads.nearest"),
        ((0, maps.Place(9, 1)), "there is no edge 9"),
        ((maps.Place(0, 101), 1), "101.0 m is not on edge 0"),
        ((0, 1, "tme"), "time"),
        ((0, 1, "speed"), "measure of routes"),
    ],
)
def test_a_route_that_makes_no_sense_is_refused(arguments, message):
    with pytest.raises(sc.InputError, match=message):
        maps.Roads(None, chain()).route(*arguments)


def test_routes_for_many_speeds_are_each_timed_by_their_own():
    roads = maps.Roads(None, chain())
    for speed in [*range(1, 12), *range(1, 12)]:
        assert roads.route(0, 3, max_speed=speed).cost == pytest.approx(300 / min(speed, 10))


def test_a_cost_that_is_refused_no_longer_counts_once_its_edge_is_closed():
    roads = maps.Roads(None, chain(two_way=False, toll=[1, 1, 1e300]))
    roads.close([2])
    assert roads.route(0, 2, "toll").cost == 2
    assert roads.route(maps.Place(2, 50), 3, "toll").cost == 5e299


def test_edges_are_closed_by_ids_masks_places_and_routes_but_not_by_flags():
    roads = maps.Roads(None, chain())
    for edges in [2], roads["id"] == 3, maps.Place(2, 5.0), roads.route(1, 2):
        roads["closed"] = False
        roads.close(edges)
        assert np.flatnonzero(roads["closed"]).tolist() == [2, 3]
    with pytest.raises(sc.InputError, match="flags or ids"):
        roads.close(roads["closed"].astype(int))
    assert len(roads.nearest([]).edge) == 0
