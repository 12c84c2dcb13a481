"""JuPedSim's models head for its steering points, pass doors and corners, and part on one spot."""

import numpy as np
import pytest
import shapely
from shapely import box

import swarmcore as sc
from swarmcore_crowd import MODELS

THEIRS = [name for name in MODELS if name != "walker"]
HALL = box(0, 0, 12, 8)
#: A door off the middle, so that there is only one Delaunay triangulation.
ROOM = shapely.union_all([box(-4, -5, 6, 0), box(-0.5, 0, 0.5, 2)])
DOOR = box(-0.3, 1.5, 0.3, 2)


def crowd(plan, exit, model, positions, dt=0.01, more=None, **group):
    params = {
        "plan": plan,
        "dt": dt,
        "stages": {"out": {"kind": "exit", "area": exit}},
        "people": [{"agent": model, "positions": positions, **group}],
    }
    return sc.Simulation("crowd", seed=1, params=params | (more or {}), threads=1)


def aims(sim):
    sim.step()
    return np.column_stack([sim.world.people[name].copy() for name in ("aim_x", "aim_y")])


@pytest.mark.parametrize("model", THEIRS)
def test_people_head_for_the_ends_of_portals(model):
    # These are the first bends that JuPedSim 1.4.2's RoutingEngine gives.
    with crowd(ROOM, DOOR, model, [(-3.5, -2), (3.5, -2)], radius=0.2) as sim:
        assert aims(sim) == pytest.approx(np.array([(-0.3, 0), (0.3662, -0.1487)]), abs=1e-4)


def test_a_wide_body_keeps_its_radius_from_the_post():
    with crowd(ROOM, DOOR, "sfm", [(-3.5, -2)]) as sim:
        assert aims(sim)[0] == pytest.approx((-0.2, 0))


def test_the_walker_keeps_to_the_arc_among_others():
    with crowd(ROOM, DOOR, "cfsm", [(3.5, -2)]) as sim:
        sim.world.add_people([(-3.5, -2)], radius=0.2)
        assert aims(sim)[1] == pytest.approx(sc.Router(ROOM, 0.2).to(DOOR).next_point((-3.5, -2)))


def test_portals_follow_the_plan_and_not_the_order_of_its_corners():
    plan = box(0, 0, 12, 8) - box(3, 3, 4, 5) - box(6, 1, 7, 3) - box(6, 5, 7, 7)
    starts = [(x + 0.5, y + 0.5) for x in (0, 2, 5) for y in range(8)]
    found = []
    for turns in range(4):
        rings = [np.roll(ring.coords[:-1], turns, axis=0) for ring in shapely.get_rings(plan)]
        way = (-1) ** turns
        again = shapely.Polygon(rings[0][::way], rings[1:][::way])
        with crowd(again, box(11, 0, 12, 0.7), "cfsm", starts) as sim:
            found.append(aims(sim))
    assert np.ptp(found, axis=0).max() < 1e-9


def test_portals_follow_a_new_plan():
    with crowd(box(-4, -5, 6, 2), DOOR, "cfsm", [(-3.5, -2)]) as sim:
        sim.step()
        sim.world.swap_plan(ROOM)
        assert aims(sim)[0] == pytest.approx((-0.3, 0))


@pytest.mark.parametrize("seed", range(4))
def test_every_steering_point_is_in_sight(seed):
    rng = np.random.default_rng(seed)
    rods = shapely.linestrings(
        rng.uniform((2, 1), (10, 7), (9, 1, 2)) + rng.normal(0, 0.6, (9, 2, 2))
    )
    floor = HALL - shapely.union_all(shapely.buffer(rods, 0.05, cap_style="flat"))
    plan = max(shapely.get_parts(floor), key=shapely.area)
    exit, points = box(11.5, 0, 12, 8), rng.uniform(0, (11, 8), (1500, 2))
    points = points[shapely.contains_xy(plan, points)]
    points = points[np.isfinite(sc.Router(plan, 0.2).to(exit).lengths(points))]
    with crowd(plan, exit, "cfsm", points.tolist()) as sim:
        assert shapely.covers(plan, shapely.linestrings(np.stack([points, aims(sim)], 1))).all()


@pytest.mark.parametrize(("width", "seconds"), [(0.8, 6.1), (1, 5.8), (1.2, 5.9)])
def test_two_of_avm_who_come_abreast_pass_a_door_in_jupedsims_time(width, seconds):
    plan = shapely.union_all([box(-5, -5, 5, 0), box(-width / 2, 0, width / 2, 2)])
    with crowd(plan, DOOR, "avm", [(-3.5, -2), (3.5, -2)]) as sim:
        sim.run(until=20)
        assert sim.metrics()["evacuation_time"] == pytest.approx(seconds, rel=0.1)


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("model", [name for name in THEIRS if name not in ("cfsm-v2", "gcfm")])
def test_everybody_gets_round_the_tip_of_a_wedge(model, mirror):
    plan = box(-5, 0, 5, 10) - shapely.Polygon([(-0.1, 0), (0.1, 0), (0, 7)])
    starts = [(-mirror * x, y) for x in (1, 2.1, 3.3) for y in range(1, 6)]
    with crowd(plan, box(4 * mirror, 0, 5 * mirror, 1), model, starts) as sim:
        sim.run(until=60)
        assert sim.metrics()["exited"] == 15


@pytest.mark.parametrize("count", [2, 3, 6])
@pytest.mark.parametrize("model", THEIRS)
def test_people_on_one_spot_part(model, count):
    digests = []
    for shuffle in 1, 2:
        with crowd(box(0, 0, 40, 20), box(39, 0, 40, 20), model, [(9, 10)] * count) as sim:
            sim.world.people.shuffle_storage(shuffle)
            sim.run(until=10)
            places = sim.world.people.positions @ np.array([1, 1j])
            digests.append(sim.digest())
        assert (abs(places[:, None] - places) + np.eye(count)).min() > 0.3
        assert places.real.min() > 10
    assert digests[0] == digests[1]


@pytest.mark.parametrize(
    ("model", "longest"),
    list(zip(THEIRS, [0.1, 0.1, 0.1, 0.05, 0.01, 0.02, 0.1], strict=True)),
)
def test_a_step_at_which_a_model_is_wrong_is_refused(model, longest):
    with crowd(ROOM, DOOR, model, [(0, -2)], dt=longest) as sim:
        sim.step()
    with pytest.raises(sc.InputError, match=f"{model} are wrong with steps above {longest} s"):
        crowd(ROOM, DOOR, model, [(0, -2)], dt=1.25 * longest).step()


@pytest.mark.parametrize("model", ["cfsm", "cfsm-v3", "avm", "sfm", "warp-driver"])
def test_one_who_is_pushed_along_a_portal_does_not_wait_for_its_end(model):
    # The first two start on the lines from the pillar's near corners to those of the hall.
    plan = box(0, 0, 24, 10) - box(7, 4, 8, 6)
    for start in (6.3, 6.4 + 1e-6), (6.3, 3.6 - 1e-6), (6.79, 6.119):
        with crowd(plan, box(10, 4.5, 12, 5.5), model, [start], radius=0.2) as sim:
            sim.run(until=15)
            assert sim.metrics()["exited"] == 1
