"""Planning and moving on roads."""

import math

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from road_scenes import ask, chain, places_on, road_map, road_maps, scene

import swarmcore as sc
import swarmcore_maps as maps
from swarmcore_maps import Place


@settings(max_examples=120)
@given(road_maps(), st.sampled_from([0.7, 3.0, 40.0]), st.sampled_from([1.5, math.inf]), st.data())
def test_a_trip_takes_the_time_and_the_length_of_its_route(layer, dt, top_speed, data):
    start, goal = data.draw(places_on(layer)), data.draw(places_on(layer))
    sim = scene(layer, [start], dt=dt, max_speed=top_speed)
    roads, cars = sim.world.roads, sim.world.cars
    route = roads.route(start, goal, max_speed=top_speed)
    assert ask(sim, lambda me: (me.cost_to(goal), me.plan(goal), me.distance_left)) == [
        (math.inf, False, math.inf)
        if route is None
        else (route.cost, True, pytest.approx(route.length))
    ]
    moves = []
    while roads.has_route(cars)[0]:
        assert roads.route_of(cars.get(0)).length == pytest.approx(route.length - sum(moves))
        ((reach, moved),) = ask(sim, lambda me: (me.max_move, me.move()))
        assert moved == pytest.approx(reach) and moved > 0
        moves.append(moved)
    assert roads.has_arrived(cars)[0] == (route is not None)
    if route is not None:
        assert sum(moves) == pytest.approx(route.length)
        assert len(moves) == math.ceil(route.cost / dt - 1e-9)
        assert cars.positions[0] == pytest.approx(roads.points(goal))


@given(road_maps(), st.data())
def test_a_place_is_where_shapely_finds_it(layer, data):
    roads, place = maps.Roads(None, layer), data.draw(places_on(layer))
    lines = roads.features()[0]
    point = lines[place.edge].interpolate(
        place.along / roads["length"][place.edge], normalized=True
    )
    assert roads.points(place) == pytest.approx(point.coords[0])
    aside = shapely.Point(point.x + 0.3, point.y - 0.9)
    nearest = shapely.Point(roads.points(roads.nearest(aside)))
    assert aside.distance(nearest) == pytest.approx(aside.distance(lines).min(), abs=1e-9)


@pytest.mark.parametrize("vertices", [2, 4, 5, 6, 37])
def test_places_follow_a_winding_road(vertices):
    roads = maps.Roads(None, [[(k**1.5, k % 3) for k in range(vertices)]])
    places = roads.samples(0.3)
    expected = shapely.line_interpolate_point(roads.features()[0][places.edge], places.along)
    assert roads.points(places) == pytest.approx(shapely.get_coordinates(expected))


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_moves_and_phases_share_the_time_of_a_step_and_are_read_back(order):
    sim = scene(chain(speed=[10, 10, 2, 2, 10, 10]), [Place(0, 94)], max_speed=20)

    def go(me):
        me.plan(3)
        return me.move(4), me.along, me.move(20), me.position, me.road.id, me.move()

    assert ask(sim, go, order=order) == [(4, 98, pytest.approx(2.8), (100.8, 0), 2, 0)]
    sim.world.cars.ask(lambda me: me.move())
    assert sim.world.cars["along"][0] == pytest.approx(0.8)
    assert ask(sim, lambda me: me.move()) == [2]


def test_a_closed_road_stops_those_who_come_to_it_and_lets_out_those_on_it():
    sim = scene(chain(), [Place(0, 95), Place(2, 50), Place(2, 0)], dt=6)
    assert ask(sim, lambda me: me.plan(3)) == [True] * 3
    sim.world.roads.close([2])
    found = ask(sim, lambda me: (me.move(), me.is_blocked, me.cost_to(3), me.cost_to(0, "length")))
    assert found == [(5, True, math.inf, 100), (60, False, 9, math.inf), (0, True, math.inf, 100)]
    sim.world.roads.open([3])
    assert ask(sim, lambda me: (me.is_blocked, me.move())) == [(False, 60)] * 3


def test_without_a_way_an_agent_has_no_route_and_stays():
    sim = scene(chain(two_way=False), [Place(1, 50)])
    assert ask(sim, lambda me: me.plan(3) and not me.plan(0) and not me.has_route) == [True]
    assert ask(sim, lambda me: (me.move(), me.has_arrived, me.next_road)) == [(0, False, None)]


def test_an_agent_turns_round_on_a_two_way_road():
    sim = scene(chain(), [Place(2, 30)])
    found = ask(sim, lambda me: (me.plan(0), me.edge, me.along, me.position, me.next_road.id))
    assert found == [(True, 3, 70, (130, 0), 1)]


def test_wanderers_take_each_open_road_alike_and_turn_back_only_at_an_end():
    spokes = [(0, k, 10, True) for k in range(1, 5)]
    layer = road_map([(0, 0), (10, 0), (0, 10), (-10, 0), (0, -10)], spokes)
    sim = scene(layer, [Place(1, 5)] * 600)
    sim.world.roads.close([6])
    assert set(ask(sim, lambda me: me.wander())) == {10}
    load = sim.world.roads["load"]
    assert load[2] + load[4] == 600 and abs(load[2] - 300) < 40
    ask(sim, lambda me: me.wander())
    assert sim.world.roads["load"][[3, 5]].tolist() == load[[2, 4]].tolist()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda me: me.move(-1), "cannot move -1"),
        (lambda me: me.move(math.nan), "cannot move nan"),
        (lambda me: me.move((1, 0)), r"cannot move \(1, 0\)"),
        (lambda me: me.move(3.1), "its speed allows 3"),
        (lambda me: me.plan(17), "there is no node 17"),
        (lambda me: me.plan(1.0), "no place on the roads"),
        (lambda me: me.plan(me.position), "nearest_node"),
        (lambda me: me.plan(Place(0, -1)), "is not on edge 0"),
        (lambda me: me.plan(1, by="lenght"), "length"),
        (lambda me: me.ahead(radius=6), "its sight is 5"),
        (lambda me: setattr(me.road, "speed", 1), "cannot be set in a turn"),
    ],
)
@pytest.mark.parametrize("compile", [False, True])
def test_a_broken_rule_is_reported(rule, message, compile):
    sim = scene(chain(), [Place(0, 1)], compile=compile, max_speed="pace", sight=5)
    with pytest.raises(sc.IllegalActionError, match=message):
        sim.world.cars.ask(rule)


def test_agents_read_the_columns_of_their_road_but_for_hidden_ones():
    def more(world):
        world.toll = world.add_field("toll", world.roads, int, world.roads["toll"])
        world.add_field("secret", world.roads, visible=False)

    layer = chain(1, toll=[3, 4], name=np.array(["High Street"] * 2, object))
    sim = scene(layer, [Place(1, 1)], more=more)
    sim.world.toll.values += 1
    road = ask(sim, lambda me: (me.road.toll, me.road.name, me.road.load, me.cost_to(0, "toll")))
    assert road == [(5, "High Street", 1, pytest.approx(4.95))]
    with pytest.raises(sc.InputError, match=r"holds int, and cannot take 0\.5"):
        sim.world.roads["toll"] = 0.5
    with pytest.raises(sc.InputError, match="add_field"):
        sim.world.roads["length"] = 1
    with pytest.raises(AttributeError, match="secret"):
        ask(sim, lambda me: me.road.secret)


def test_a_speed_that_is_no_number_is_refused():
    sim = scene(chain(), [Place(0, 1)])
    sim.world.roads["speed"][3] = math.nan
    with pytest.raises(sc.InputError, match="the speed of edge 3 is nan"):
        ask(sim, lambda me: me.move())


def test_agents_are_placed_by_points_nodes_places_and_tables():
    sim = scene(chain())
    cars, roads = sim.world.cars, sim.world.roads
    cars.add(at=(130, 8))
    cars.add(count=2, at=roads.at_node([3, 0]))
    cars.add_table(pd.DataFrame({"X": [250.0], "Y": [-3.0]}))
    cars.add_table({"edge": [3], "along": [10.0], "x": [0.0], "y": [0.0]})
    cars.add_table({"east": [20], "north": [1]}, at=("east", "north"))
    assert cars.table()["x"].tolist() == [130, 300, 0, 250, 190, 20]
    assert cars.get(4).position == (190, 0) and cars.get(4).edge == 3
    with pytest.raises(sc.InputError, match="two nodes or one point"):
        cars.add(count=2, at=[1, 3])
    assert ask(sim, lambda me: me.plan(1)) == [True] * 6
    cars.place(0, Place(5, 1))
    assert roads.has_route(cars).tolist() == [False] + [True] * 5
    for at, message in [
        ((-77e3, 38), "far from the roads"),
        (2, "at_node"),
        (Place(6, 0), "edge 6"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            cars.add(at=at)


def test_agents_without_a_place_are_spread_over_the_length_of_the_roads():
    layer = road_map([(0, 0), (1, 0), (4, 0)], [(0, 1, 1, True), (1, 2, 3, False)])
    cars = scene(layer).world.cars
    cars.add(count=8000)
    assert np.bincount(cars["edge"]) / 8000 == pytest.approx([1 / 8, 1 / 8, 3 / 4], abs=0.015)
    assert cars.positions[:, 0].mean() == pytest.approx(2, abs=0.05)


def test_routes_outlast_the_freeing_of_dropped_ones():
    sim = scene(chain(40), [Place(0, 1)] * 2000, compile=True, dt=10)
    cars = sim.world.cars

    def go(me):
        if me.id % 2 or not me.has_route:
            me.plan(40 - me.id % 3)
        me.move()

    for _ in range(37):
        sim.step()
        cars.ask(go)
    assert cars.positions[:, 0] == pytest.approx(3701)
    assert ask(sim, lambda me: me.distance_left)[:3] == pytest.approx([299, 199, 99])


def test_shapes_and_points_of_another_system_are_projected_or_refused():
    roads = maps.Roads(
        None, [[(11.5, 48.1), (11.51, 48.1)], [(11.51, 48.1), (11.51, 48.11)]], crs=4326
    )
    zone = shapely.box(11.49, 48.09, 11.505, 48.105)
    assert roads.edges_in(geopandas.GeoSeries([zone], crs=4326)).tolist() == [0, 1]
    assert roads.nearest_node(roads.project((11.51, 48.11))) == 2
    assert roads.nearest_node(
        geopandas.GeoSeries([shapely.Point(11.51, 48.1)], crs=4326)
    ).tolist() == [1]
    assert len(roads.edges_in([])) == 0
    with pytest.raises(sc.InputError, match="degrees"):
        roads.edges_in(zone)
    with pytest.raises(sc.InputError, match="project"):
        roads.nearest((11.5, 48.1))
