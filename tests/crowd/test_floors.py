"""Floors, and the stairs, ramps and escalators between them."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc
from swarmcore_crowd import Walking
from tests.crowd.random_storeys import random_building
from tests.crowd.stair_buildings import across, box, crowd, emptied, flow, stack, two_floors

INCLINE = math.hypot(5, 3)


def time_on_flight(sim):
    [(_, start)], [(_, end)] = (sim.world.crossings[line] for line in ("start", "end"))
    return end - start


@pytest.mark.parametrize(
    ("up", "stair", "person", "speed"),
    [
        (False, {}, {"speed_down": 0.7, "speed_up": 0.4}, 0.7),
        (True, {}, {"speed_down": 0.7, "speed_up": 0.4}, 0.4),
        (False, {}, {"desired_speed": 0.67}, 0.4),
        (True, {"kind": "ramp"}, {"profile": "wheelchair", "desired_speed": 0.9}, 0.9),
        (True, {"kind": "ramp", "speed": 0.6}, {}, 0.6),
        (
            True,
            {"kind": "escalator", "direction": "up", "speed": 0.65},
            {"desired_speed": 0.4},
            0.65,
        ),
    ],
)
def test_a_flight_is_walked_at_its_speed_along_the_incline(up, stair, person, speed):
    sim = emptied(two_floors({"count": 1, **person}, up=up, stair=stair))
    assert time_on_flight(sim) == pytest.approx(INCLINE / speed, rel=0.02)


def test_people_have_their_places_in_the_drawing():
    with crowd(two_floors({"positions": [[17, 4.6]]})) as sim:
        seen, last = [], (17, 4.6)
        while len(sim.world.people):
            [me] = sim.world.people
            seen += [me.floor] * (me.floor not in seen[-1:])
            assert math.dist(last, last := (me.plan_x, me.plan_y)) < 1.35 * 0.05
            assert me.elevation == pytest.approx(np.clip((me.plan_x - 10) * 0.6, 0, 3))
            sim.step()
    assert seen == ["first", "north", "ground"]


def test_the_flow_of_a_stair():
    down, up = (flow(emptied(two_floors(up=up))) for up in (False, True))
    assert 0.8 < down < 1.3 and 0.6 < up < 0.9 * down
    assert 0.8 < flow(emptied(stack(1, 60))) < 1.3


def test_no_model_is_faster_on_a_stair_than_people_are():
    assert flow(emptied(two_floors({"count": 30, "agent": "warp-driver"}, dt=0.01))) < 1.35


@pytest.mark.parametrize("door", ["far", "beside the way down"])
def test_streams_share_a_landing(door):
    with crowd(stack(2, 60, door)) as sim:
        people, densest = sim.world.people, 0
        homes = dict(zip(people.ids.tolist(), people["floor"], strict=True))
        while not sim.finished:
            sim.run(steps=100)
            for level in sim.world.sheet.levels[3:]:
                densest = max(
                    densest, people.count(people["floor"] == level.name) / level.plan.area
                )
    order = [homes[id] for id, _ in sim.world.crossings["end"]]
    assert len(order) == 120 and 2.5 < densest < 4
    assert (
        0.4
        <= order[order.index("upper_2") : 95].count("upper_1") / (95 - order.index("upper_2"))
        <= 0.6
    )


def narrow_stack(storeys):
    params = stack(storeys, 0)
    params["stairs"]["main"]["bottom"]["line"] = [[0, 0], [0, 0.8]]
    params["stairs"]["main"]["top"]["line"] = [[0, 1.8], [0, 2.6]]
    return params


@pytest.mark.parametrize(
    ("building", "upper", "longest"),
    [
        (two_floors(), "first", 85),
        (stack(1, 0), "upper_1", 85),
        (two_floors(width=0.8), "first", 100),
        (narrow_stack(3), "upper_3", 160),
    ],
)
def test_two_way_traffic(building, upper, longest):
    far_end = box(24.5, 0, 25, 10) if upper == "first" else box(10.5, -4, 11, 6)
    params = building | {
        "stages": building["stages"] | {"up": {"kind": "exit", "floor": upper, "area": far_end}},
        "journeys": {"down": {"start": "out"}, "up": {"start": "up"}},
        "people": [
            {"floor": upper, "count": 15, "journey": "down"},
            {"floor": "ground", "count": 15, "journey": "up"},
        ],
    }
    metrics = emptied(params).metrics()
    assert metrics["evacuation_time"] < longest
    assert metrics["exited_out"] == metrics["exited_up"] == 15


class Looker(sc.Agent[Walking]):
    defaults = {"min_vision": 2, "radius": 0.01}

    def update(self, actions):
        actions.signal(len(actions.neighbors()))


@settings(max_examples=12)
@given(seed=st.integers(0, 999), angle=st.sampled_from([0, 0.3, 2]))
def test_people_see_over_a_seam_as_on_one_floor_and_not_through_floors(seed, angle):
    """The first floor also covers the ground floor, where its people must not be seen."""
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    ground = shapely.box(7, 2, 10, 7) - shapely.box(9, 4.2, 9.3, 4.7)
    shapes = {"ground": ground, "north": shapely.box(10, 4, 15, 5.2)}
    shapes["first"] = shapely.box(15, 2, 18, 7) | shapely.box(7, 2, 18, 3.5)
    shapes = {
        name: shapely.transform(shape, lambda xy: xy @ turn) for name, shape in shapes.items()
    }
    params = two_floors(stages={"on": {"kind": "direct_steering"}}, lines={}, people=[])
    params |= {"people": [], "journeys": {"stand": {"start": "on"}}}
    for name, end, x in ("ground", "bottom", 10), ("first", "top", 15):
        params["floors"][name]["plan"] = shapes[name].wkt
        params["stairs"]["north"][end] = {"floor": name, "line": (across(x) @ turn).tolist()}
    points = np.random.default_rng(seed).uniform((7, 2), (18, 7), (100, 2)) @ turn
    places = [
        (name, xy)
        for name, shape in shapes.items()
        for xy in points
        if shape.contains(shapely.Point(xy))
    ]

    def sees(one, other):
        names, line = {one[0], other[0]}, shapely.LineString([one[1], other[1]])
        if names == {"ground", "first"} or line.length > 2:
            return False
        return shapely.union_all([shapes[name].buffer(1e-9) for name in names]).covers(line)

    with crowd(params) as sim:
        world = sim.world
        at = np.concatenate([world.sheet.place_points(xy, name) for name, xy in places])
        world.add_on_sheet(at, None, Looker, None, {"repulsion_range": 0.01})
        sim.step()
        expected = [sum(sees(one, other) for other in places if other is not one) for one in places]
        assert world.people["signal"].tolist() == expected


def with_south_stair(people, **stair):
    params = two_floors(people)
    ends = ("bottom", "ground", 10), ("top", "first", 15)
    south = {end: {"floor": floor, "line": [[x, 0.5], [x, 1.7]]} for end, floor, x in ends}
    params["stairs"]["south"] = south | stair
    return params


@pytest.mark.parametrize(
    ("person", "south", "north_is_taken"),
    [
        ({}, {}, False),
        ({}, {"speed": 0.3}, True),
        ({}, {"open": False}, True),
        ({}, {"direction": "up"}, True),
        ({}, {"toggle_at": [0.5]}, True),
        ({}, {"toggle_at": [4]}, False),  # it is on the flight by then
        ({"positions": [[17, 5]]}, {"kind": "ramp", "speed": 0.4}, True),
        ({"positions": [[17, 5]], "profile": "wheelchair"}, {"kind": "ramp", "speed": 0.4}, False),
    ],
)
def test_routes_go_by_time_among_the_stairs_that_one_can_take(person, south, north_is_taken):
    sim = emptied(with_south_stair({"positions": [[17, 1]]} | person, **south))
    assert sim.metrics()["crossed_end"] == north_is_taken


def test_a_closed_stair_holds_people_until_it_opens():
    with crowd(two_floors({"count": 5})) as sim:
        with pytest.raises(sc.InputError, match=r"would cut off agent.* on 'first'"):
            sim.world.close_door("north")
        sim.world.close_door("north", strand=True)
        sim.run(until=20)
        assert (sim.metrics()["cut_off"], set(sim.world.people["floor"])) == (5, {"first"})
        sim.world.open_door("north")
        sim.run(until=80)
        assert sim.metrics()["exited"] == 5


def test_what_is_on_a_repeated_floor_is_on_each_storey():
    params = stack(3, 0, rooms={"office": {"floor": "upper", "area": box(1.7, -4, 11, 1)}})
    params["doors"] = {"lobby": {"floor": "upper", "area": box(1.5, 0.8, 1.7, 1.8)}}
    params["people"] = [{"room": "office", "area_per_person": 14}, {"room": "office_2", "count": 2}]
    with crowd(params) as sim:
        world = sim.world
        world.add_people([(5, 5)], floor="upper_3")
        assert sorted(world.people["floor"]) == ["upper_1"] * 4 + ["upper_2"] * 6 + ["upper_3"] * 5
        assert sorted(set(world.people["elevation"])) == [3, 6, 9]
        world.close_door("main_2", strand=True)
        assert sim.metrics()["cut_off"] == 11
        world.close_door("lobby", strand=True)
        assert sim.metrics()["cut_off"] == 15


def test_stages_zones_and_swaps_are_on_their_own_floors():
    params = stack(1, 0, people=[{"floor": "ground", "positions": [[3, 3]]}])
    params["stages"]["desk"] = {"kind": "waypoint", "floor": "upper_1", "at": [3, 3]}
    params["journeys"] = {"fetch": {"start": "desk", "next": {"desk": "out"}}}

    def time(**more):
        return emptied(params | more).metrics()["evacuation_time"]

    usual, slow = time(), {"area": box(1.7, -4, 11, 6), "pace": 0.25}
    assert 25 < usual < 35 and time(zones={"wet": slow | {"floor": "upper"}}) > usual + 5
    narrow = shapely.box(0, -3, 6, 6) - shapely.box(2, -3, 2.2, 5)
    assert time(swaps=[{"at": 15, "floor": "ground", "plan": narrow.wkt}]) > usual + 2


def test_one_digest_over_threads_and_a_resume(tmp_path):
    params = stack(2, 40, standard="sfpe")
    params["stairs"]["main"]["toggle_at"] = [12, 18]
    digests = set()
    for threads, pause in (1, 14), (3, 33.35):
        with crowd(params, threads=threads) as sim:
            sim.run(until=pause)
            sim.save(tmp_path / f"{threads}")
            with sc.load(tmp_path / f"{threads}") as resumed:
                for each in sim, resumed:
                    each.run(until=45)
                    digests.add(each.digest())
    assert len(digests) == 1


def test_a_line_that_is_a_little_off_a_slanted_edge_joins_it():
    params = two_floors({"count": 8}, lines={})
    params["floors"]["ground"]["plan"] = "POLYGON ((0 0, 9 0, 11.333 10, 0 10, 0 0))"
    params["stairs"]["north"]["bottom"] = {"floor": "ground", "line": [[10.21, 5.2], [9.94, 4]]}
    assert emptied(params).metrics()["exited"] == 8


@pytest.mark.parametrize("seed", [1, 5, 12, 20, 44, 47, 58, 62, 72, 86])
def test_everybody_leaves_a_random_building(seed):
    """Among these are slanted plans that are rounded to millimetres, and flights of one step."""
    params = random_building(seed)
    count = sum(group["count"] for group in params["people"])
    assert emptied(params).metrics()["exited"] == count


def test_whoever_stands_on_a_wall_has_a_route():
    with crowd(random_building(12)) as sim:
        route = sim.world.journeys.routes[sim.world.stage("out").goal]
        points = shapely.get_coordinates(shapely.segmentize(sim.world.space.plan, 0.5))
        assert np.isfinite(route.lengths(points)).all()


def test_an_escalator_that_narrows_brings_everybody_to_its_end():
    params = two_floors({"count": 10}, stair={"kind": "escalator", "direction": "down"})
    params["stairs"]["north"]["top"] = {"floor": "first", "line": across(15, 3)}
    assert emptied(params).metrics()["exited"] == 10


def test_a_stair_that_is_partly_blocked_is_as_wide_as_the_rest():
    leaf = {"floor": "first", "area": box(15, 3, 15.2, 5), "open": False}
    sim = emptied(two_floors({"count": 40}, width=2.2, standard="sfpe", doors={"leaf": leaf}))
    assert flow(sim) == pytest.approx(0.91, rel=0.06)


def test_people_go_round_a_post_at_the_foot_of_a_stair():
    params = two_floors({"count": 5})
    ground = shapely.box(0, 0, 10, 10) - shapely.box(9, 4.4, 9.8, 4.8)
    params["floors"]["ground"]["plan"] = ground.wkt
    assert emptied(params).metrics()["exited"] == 5


def test_a_resume_refuses_a_stair_of_another_shape(tmp_path):
    stairs = stack(1, 1)["stairs"]
    stairs["main"]["switchback"] = {"run": 2.6}
    with crowd(stack(1, 1)) as sim:
        sim.run(until=1)
        sim.save(tmp_path / "run")
    with pytest.raises(sc.InputError, match="people would be displaced"):
        sc.load(tmp_path / "run", params={"stairs": stairs})


def changed(path, value):
    params = at = two_floors({"count": 3}, lines={})
    *way, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in way:
        at = at[key]
    at[last] = value
    return params


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("stairs.north.top.line", across(14), r"top line.* does not meet floor 'first'.* 1 m away"),
        ("stairs.north.top.line", across(17), "lies within floor 'first'"),
        ("stairs.north.top.line", [[15, 9.5], [15, 10.7]], "along only 0.5"),
        ("stairs.north.top.line", across(25), "would lead back over 'first'"),
        ("stairs.north.top.floor", "frist", "unknown floor 'frist'"),
        ("stairs.north.switchback", True, "lie side by side"),
        ("stairs.north.kind", "escalator", "runs one way"),
        ("stairs.north.direction", "up", "no way to 'out': no stair"),
        ("stairs", {}, "floor 'first' has no way out"),
        ("floors.first.elevation", 0, "is not above its bottom"),
        ("floors.first.elevation", 3000, "which are in metres"),
        ("floors.first.repeat", 5, "repeat and height go together"),
        ("plan", box(0, 0, 1, 1), "either a `plan`, or `floors`"),
        ("people.0.floor", None, "people.0: it needs a `floor`; give one of ground, first"),
        ("people.0.profile", "wheelchair", r"\] on 'first'.* can take no steps"),
        ("people.0.radius", 0.7, "stair 'north' is 1.2 m wide"),
        ("people.0.room", "hall", "unknown room 'hall'"),
        ("people.0", {"floor": "first", "positions": [[3, 3]]}, r"\[3, 3\] on 'first' is inside"),
        ("people.0", {"floor": "first", "positions": [[-22, 3]]}, r"\[-22, 3\] is outside 'first'"),
        ("stages.out.floor", "first", "stage 'out': its area.* is not on 'first'"),
    ],
)
def test_slips_are_named(path, value, words):
    with pytest.raises(sc.InputError, match=words):
        crowd(changed(path, value))


def test_the_format_of_one_floor_is_refused(tmp_path):
    with crowd(two_floors()) as sim, pytest.raises(sc.InputError, match="record to a folder"):
        sim.record(tmp_path / "run.sqlite")
