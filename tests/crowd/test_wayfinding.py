"""The lattice and its travel times agree with slow references, and walkers take detours."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from shapely import affinity, box

import swarmcore as sc
from swarmcore_crowd.gaps import find_gaps, widths_of
from swarmcore_crowd.wall_grid import segments_of
from swarmcore_crowd.wayfinding.lattice import Lattice
from swarmcore_crowd.wayfinding.prices import Prices
from swarmcore_crowd.wayfinding.travel_times import TravelTimes

SEEDS = st.integers(0, 10**6)
QUICK = settings(max_examples=15, deadline=None, derandomize=True)


def cluttered(seed):
    random, floor = np.random.default_rng(seed), box(0, 0, 9, 7)
    for x, y, length, depth, angle in random.uniform(0, [9, 7, 4, 0.6, 180], (5, 5)):
        floor -= affinity.rotate(box(x, y, x + length, y + depth + 0.01), angle)
    return floor


def lattice_of(floor):
    """The lattice, and the numbers and places of its nodes on the floor."""
    lattice = Lattice(floor.bounds, segments_of(floor))
    nodes, places = lattice.nodes_within(floor.bounds)
    inside = shapely.contains_xy(floor, places)
    return lattice, nodes[inside], places[inside]


def sees(floor, starts, ends):
    return shapely.covers(floor, shapely.linestrings(np.stack([starts, ends], axis=1)))


@QUICK
@given(SEEDS)
def test_a_point_gets_a_near_node_that_it_sees(seed):
    floor = cluttered(seed)
    lattice, nodes, places = lattice_of(floor)
    points = np.random.default_rng(seed).uniform(0, (9, 7), (200, 2))
    points = points[shapely.contains_xy(floor, points)]
    for point, node in zip(points, lattice.nodes_near(points), strict=True):
        near = np.flatnonzero((abs(places - point) < lattice.spacing).all(axis=1))
        near = near[sees(floor, np.tile(point, (len(near), 1)), places[near])]
        assert node in (nodes[near] if len(near) else [-1])


@QUICK
@given(SEEDS, st.booleans())
def test_travel_times_are_those_of_the_links_less_their_zigzag(seed, crowded):
    floor, random = cluttered(seed), np.random.default_rng(seed)
    lattice, nodes, places = lattice_of(floor)
    prices = Prices(lattice, 0.5, 0.2, 1)
    prices.add_people(random.choice(nodes, 80 * crowded), 1)
    a, b = sc.SpatialHash.from_points(places).pairs(1.5 * lattice.spacing).T
    a, b = np.concatenate([a, b]), np.concatenate([b, a])
    a, b = (each[sees(floor, places[a], places[b])] for each in (a, b))
    costs = np.hypot(*(places[a] - places[b]).T) * prices.at(nodes)[b]
    goal = random.integers(len(nodes))
    expected = dijkstra(coo_array((costs, (a, b)), [len(nodes)] * 2), indices=goal)
    times = TravelTimes(lattice, [nodes[goal]], [0])
    times.march(prices)
    assert (times.at(nodes) <= 1.01 * expected + 0.1).all()
    assert (times.at(nodes) >= 0.9 * expected).all()
    outside = np.setdiff1d(np.arange(len(lattice)), nodes).astype(np.int32)
    assert np.isinf(times.at(outside)).all()


@QUICK
@given(SEEDS)
def test_a_march_for_some_nodes_repeats_from_its_limit(seed):
    lattice, nodes, _ = lattice_of(box(0, 0, 30, 20) - cluttered(seed).buffer(-1))
    goal, *wanted = np.random.default_rng(seed).choice(nodes[-900:], 3)
    used, fresh = (TravelTimes(lattice, [goal], [0]) for _ in "ab")
    used.march(None)
    whole = used.at(nodes)
    used.march(None, wanted=np.array(wanted))
    fresh.march(None, used.limit)
    part = used.at(nodes)
    assert np.array_equal(part, fresh.at(nodes)) and np.isfinite(used.at(np.array(wanted))).all()
    assert np.array_equal(part[np.isfinite(part)], whole[np.isfinite(part)])


def test_an_even_crowd_has_one_price_up_to_the_walls_and_none_behind_them():
    lattice, nodes, places = lattice_of(box(0, 0, 8, 6) - box(4, 0, 4.1, 6))
    prices, left = Prices(lattice, 1, 0.1, 1), places[:, 0] < 4
    prices.add_people(nodes[left], 3 * lattice.spacing**2)
    assert prices.at(nodes[left]) == pytest.approx(1 + 0.1 * 2 * 4, rel=0.02)
    assert (prices.at(nodes[~left]) == 1).all()
    prices.add_people(nodes[left], -3 * lattice.spacing**2)
    assert not prices.crowded and (prices.at(nodes) == 1).all()


@pytest.mark.parametrize("angle", [0, 17, 45, 90, 201])
def test_gaps_are_found_at_doors_and_behind_furniture(angle):
    floor = box(0, 0, 10, 6) - box(5, 0, 5.2, 2) - box(5, 3, 5.2, 6) - box(1.5, 0.3, 2.5, 1)
    gaps = find_gaps(affinity.rotate(floor, angle), 1.2)
    assert widths_of(gaps) == pytest.approx([0.3, 0.3, 1, 1])
    assert len(find_gaps(affinity.rotate(floor, angle), 1)) == 2


def run(plan, exit, people, until=300, seed=1, **more):
    params = {"plan": plan, "stages": {"out": {"kind": "exit", "area": exit}}, "people": people}
    sim = sc.Simulation("crowd", seed=seed, params=params | more, threads=1)
    sim.run(until=until)
    return sim


@pytest.mark.parametrize("angle", [0, 30])
@pytest.mark.parametrize(("pace", "width", "most"), [(0.1, 2, 14.5), (0.5, 4, 15), (0.9, 10, 14.5)])
def test_a_walker_goes_round_a_slow_zone_if_that_is_quicker(pace, width, most, angle):
    def turned(shape):
        return affinity.rotate(shape, angle, origin=(0, 0))

    zone = {"area": turned(box(5, 5 - width / 2, 15, 5 + width / 2)), "pace": pace}
    people = [{"positions": [turned(shapely.Point(1, 5)).coords[0]]}]
    sim = run(turned(box(0, 0, 20, 10)), turned(box(19, 4, 20, 6)), people, zones={"slow": zone})
    assert 18 / 1.34 < sim.metrics()["evacuation_time"] < most


def test_a_walker_goes_out_of_its_way_for_a_moving_walkway():
    zone = {"area": box(2, 7, 58, 9), "pace": 2}
    sim = run(box(0, 0, 60, 10), box(59, 0, 60, 10), [{"positions": [(1, 3)]}], zones={"z": zone})
    assert sim.metrics()["evacuation_time"] < 0.65 * 58 / 1.34


def two_doors(second):
    return box(0, 0, 24, 16) - (
        box(12, 0, 12.2, 16) - box(12, 2, 13, 3) - box(12, 11, 13, 11 + second)
    )


def test_a_crowd_goes_round_a_jam_by_another_door():
    people, lines = [{"count": 200, "area": box(0, 0, 12, 6)}], {"far": [(12.1, 10), (12.1, 13)]}
    one, two = (
        run(two_doors(width), box(23, 0, 24, 4), people, lines=lines).metrics()
        for width in (0.3, 1)
    )
    assert one["crossed_far"] == 0 and one["inside"] == 0
    assert 50 < two["crossed_far"] < 100
    assert two["evacuation_time"] < 0.7 * one["evacuation_time"]


def test_no_detour_leads_a_wide_body_to_a_gap_that_is_too_narrow_for_it():
    people = [{"count": 100, "area": box(6, 0, 12, 6)}, {"positions": [(1, 6)], "radius": 0.42}]
    sim = run(two_doors(0.8), box(23, 0, 24, 4), people, lines={"far": [(12.1, 10), (12.1, 13)]})
    crossed = [id for id, _ in sim.world.crossings["far"]]
    assert sim.metrics()["inside"] == 0 and len(crossed) > 10 and 0 not in crossed


def test_a_walker_goes_round_people_who_stand_in_a_block():
    block = {"density": 4, "area": box(8, 2, 14, 8), "start": 900}
    sim = run(box(0, 0, 22, 10), box(21, 4, 22, 6), [{"positions": [(1, 5)]}, block], until=19)
    assert sim.metrics()["exited"] == 1


@pytest.mark.parametrize("time", [0.05, 7.3, 21])
def test_detours_and_waits_at_exits_survive_a_checkpoint(time, tmp_path):
    people = [{"count": 150, "area": box(4, 0, 12, 8), "radius": {"uniform": [0.15, 0.26]}}]
    stages = {
        "desk": {"kind": "queue", "slots": [(18, 14), (17, 14), (16, 14)], "every": 1.5},
        "out": {"kind": "exit", "area": box(13, 2, 13.5, 3)},
    }
    start = {"round_robin": {"out": 5, "desk": 1}}
    more = {"stages": stages, "journeys": {"j": {"start": start, "next": {"desk": "out"}}}}
    more["zones"] = {"wet": {"area": box(9, 9, 11, 12), "pace": 0.5}}
    sim = run(two_doors(0.45), None, people, until=time, **more)
    sim.save(tmp_path / "run.ckpt")
    resumed = sc.load(tmp_path / "run.ckpt")
    sim.run(until=35), resumed.run(until=35)
    assert resumed.digest() == sim.digest() and sim.metrics()["exited"] > 30


@pytest.mark.parametrize("widths", [[], [2.0], [2.0, np.nan], [2.0, -1.0]], ids=str)
def test_corners_of_a_damaged_state_are_refused(widths):
    prices = Prices(Lattice((0, 0, 10, 10), np.empty((0, 4))), 0.6, 1, 2)
    with pytest.raises(ValueError, match="each of 2 corners needs one width above 0"):
        prices.set_corners(np.array([800, 801], np.int32), np.array(widths), 1)
