"""The speeds and flows of the standards, and the greatest flows of doors, exits and stairs."""

import json
import subprocess
import sys

import pytest
import shapely

from tests.crowd.stair_buildings import box, crowd, emptied, flow, two_floors


def through_wall(width, **more):
    """Two rooms with a doorway between them, and a wide exit far from that."""
    doorway = shapely.box(8, 3, 8.25, 3 + width)
    return {
        "plan": shapely.union_all(
            [shapely.box(0, 0, 8, 8), doorway, shapely.box(8.25, 0, 16, 8)]
        ).wkt,
        "stages": {"out": {"kind": "exit", "area": box(15.5, 0, 16, 8)}},
        "lines": {"end": [[8.5, 0], [8.5, 8]]},
        "people": [{"count": 70, "area": box(0, 0, 8, 8)}],
    } | more


@pytest.mark.parametrize(
    ("standard", "up", "expected"),
    [("sfpe", False, 0.91), ("imo", False, 0.99), ("imo", True, 0.79)],
)
def test_a_stair_has_the_flow_of_the_standard(standard, up, expected):
    assert flow(emptied(two_floors(up=up, standard=standard))) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("width", [0.8, 1.2, 2])
def test_an_opening_that_is_not_declared_has_it_too(width):
    sim = emptied(through_wall(width, standard="sfpe"))
    assert flow(sim) == pytest.approx(1.3 * (width - 0.3), rel=0.06)


@pytest.mark.parametrize("area", [box(8, 3, 8.25, 4), box(7.7, 3, 8, 4), box(10, 0, 10.5, 8)])
def test_an_exit_has_it_wherever_it_is_drawn(area):
    sim = emptied(through_wall(1, standard="imo", stages={"out": {"kind": "exit", "area": area}}))
    assert 70 / 0.91 - 3 < sim.metrics()["evacuation_time"] < 70 / 0.91 + 6


@pytest.mark.parametrize(("standard", "most"), [(None, 0.6), ("sfpe", 0.6), ("sfpe", 1.2)])
def test_an_own_flow_replaces_that(standard, most):
    doorway = {"area": box(8, 3, 8.25, 4), "max_flow": most}
    sim = emptied(through_wall(1, standard=standard, doors={"side": doorway}))
    assert flow(sim) == pytest.approx(most, rel=0.04)
    sim = emptied(through_wall(1, standard=standard, stages={"out": doorway | {"kind": "exit"}}))
    assert sim.metrics()["evacuation_time"] == pytest.approx(70 / most, rel=0.04)


@pytest.mark.parametrize(
    "area",
    [
        box(8, 3, 9.3, 4),
        box(7.6, 3, 8, 4),
        (shapely.box(8, 3, 8.25, 3.49) | shapely.box(8, 3.51, 8.25, 4)).wkt,
    ],
)
def test_a_door_has_its_own_flow_however_it_is_drawn(area):
    sim = emptied(through_wall(1, doors={"side": {"area": area, "max_flow": 0.8}}))
    assert flow(sim) == pytest.approx(0.8, rel=0.04)


def test_a_door_at_the_head_of_a_stair_has_its_own_flow():
    door = {"floor": "first", "area": box(15, 4, 15.2, 5.2), "max_flow": 0.5}
    sim = emptied(two_floors({"count": 30}, doors={"head": door}))
    assert flow(sim) == pytest.approx(0.5, rel=0.05)


def test_a_stair_has_its_own_flow():
    assert flow(emptied(two_floors(stair={"max_flow": 0.5}))) == pytest.approx(0.5, rel=0.04)


def test_a_standard_gives_the_speeds_that_a_group_leaves_out():
    groups = [{"floor": "first", "count": 1} | own for own in ({}, {"desired_speed": 0.6})]
    with crowd(two_floors(standard="imo") | {"people": groups}) as sim:
        speeds = [
            sim.world.people[name].tolist() for name in ("desired_speed", "speed_down", "speed_up")
        ]
    assert speeds == [pytest.approx(each) for each in ([1.2, 0.6], [1, 0.5], [0.8, 0.4])]


def test_ranks_keep_the_same_flows_and_refuse_floors(mpiexec_path):
    def on_two_ranks(params):
        options = [
            f"--set={k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in params.items()
        ]
        command = ["run", "crowd", "--seed=1", "--until=6", "--ranks=2", "--json", *options]
        return subprocess.run([sys.executable, "-m", "swarmcore", *command], capture_output=True)

    params = through_wall(1, standard="sfpe")
    with crowd(params) as sim:
        sim.run(until=6)
        assert sim.metrics()["crossed_end"] > 3
        assert json.loads(on_two_ranks(params).stdout)["digest"] == sim.digest()
    assert b"cannot run on ranks" in on_two_ranks(two_floors()).stderr
