"""People get past each other, and bodies have their width."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import shapely
from shapely import box

import swarmcore as sc
from swarmcore_crowd import Walking

random_buildings = runpy.run_path(str(Path(__file__).with_name("random_buildings.py")))


def run(until, plan, exit, people, seed=1, stages=(), **more):
    stages = {"out": {"kind": "exit", "area": exit}, **dict(stages)}
    params = {"plan": plan, "stages": stages, "people": people, **more}
    sim = sc.Simulation("crowd", seed=seed, params=params, threads=1)
    sim.run(until=until)
    return sim


@pytest.mark.parametrize(
    ("count", "area", "exit", "distance", "most"),
    [
        (100, box(0, 0, 12, 20), box(29, 9, 30, 11), 0.5, 100),
        (50, box(0, 0, 12, 20), box(29, 9, 30, 11), 0.2, 80),
        (60, box(0, 0, 28, 20), box(29, 9, 30, 11), 0.5, 130),
        (60, box(2, 0, 12, 20), box(0, 9, 1, 11), 0.5, 130),
    ],
    ids=["onward", "small", "from all sides", "and back"],
)
def test_many_share_a_waypoint(count, area, exit, distance, most):
    stages = {"mid": {"kind": "waypoint", "at": (15, 10), "distance": distance}}
    journeys = {"j": {"start": "mid", "next": {"mid": "out"}}}
    people = [{"count": count, "area": area}]
    sim = run(most, box(0, 0, 30, 20), exit, people, stages=stages, journeys=journeys)
    assert sim.metrics()["exited"] == count


@pytest.mark.parametrize(
    ("width", "density", "most"), [(5, 1, 30), (5, 2, 60), (2, 2, 80), (1.2, 1, 60)]
)
def test_walkers_pass_those_who_have_not_started(width, density, most):
    late = {"density": density, "area": box(8, 0, 18, width), "start": 600}
    people = [late, {"count": 10, "area": box(0, 0, 7, width)}]
    assert run(most, box(0, 0, 22, width), box(21, 0, 22, width), people).metrics()["exited"] == 10


def test_who_stands_in_a_door_gives_way_and_otherwise_nobody_stirs():
    plan = box(0, 0, 10, 6) - box(5, 0, 5.2, 2.65) - box(5, 3.35, 5.2, 6)
    late = {"positions": [(5.1, 3), (1, 5), (1.2, 5)], "start": 600}
    sim = run(15, plan, box(9, 0, 10, 6), [late, {"positions": [(2, 3)]}])
    assert sim.metrics()["exited"] == 1
    assert sim.world.people.positions[1:].tolist() == [[1, 5], [1.2, 5]]


@pytest.mark.parametrize("y", [0.3, 2.5, 4.7])
@pytest.mark.parametrize("speed", [0, 0.5, 1])
def test_a_slower_one_exactly_in_line_is_overtaken(y, speed):
    people = [{"positions": [(5, y)], "desired_speed": speed}, {"positions": [(2, y)]}]
    sim = run(48 / 1.34 + 3, box(0, 0, 51, 5), box(50, 0, 51, 5), people)
    assert sim.world.people.ids.tolist() == [0]


@pytest.mark.parametrize("order", [1, -1], ids=["nearest first", "farthest first"])
def test_everybody_gets_a_waiting_place(order):
    slots = [(8 + 0.6 * i, 3 + 0.6 * j) for i in range(6) for j in range(6)][::order]
    stages = {"wait": {"kind": "waiting_set", "slots": slots}}
    more = {"stages": stages, "journeys": {"j": {"start": "wait", "next": {"wait": "out"}}}}
    people = [{"count": 36, "area": box(0, 0, 4, 10)}]
    sim = run(100, box(0, 0, 20, 10), box(19, 4, 20, 6), people, **more)
    gaps = np.linalg.norm(sim.world.people.positions[:, None] - slots, axis=2).min(axis=0)
    assert sim.world.stage("wait").count_waiting() == 36 and gaps.max() < 0.15


def test_a_line_counts_those_who_start_on_it_whichever_way_it_is_drawn():
    lines = {"up": [(5, 0), (5, 6)], "down": [(5, 6), (5, 0)]}
    people = [{"positions": [(5, y) for y in range(1, 6)]}]
    metrics = run(30, box(0, 0, 10, 6), box(9, 0, 10, 6), people, lines=lines).metrics()
    assert metrics["crossed_up"] == metrics["crossed_down"] == 5


def wall_with_gaps(*gaps):
    """A room of 10 m by 8 m, divided at x = 5. Each gap is (its middle, its width)."""
    holes = [box(5, y - width / 2, 5.2, y + width / 2) for y, width in gaps]
    return box(0, 0, 10, 8) - (box(5, 0, 5.2, 8) - shapely.union_all(holes))


def test_each_takes_the_nearest_gap_that_it_fits():
    plan = wall_with_gaps((1, 0.32), (2.5, 0.5), (4.5, 0.8), (6.8, 1.5))
    lines = {f"y{y}": [(5.1, y - 0.7), (5.1, y + 0.7)] for y in (1, 2.5, 4.5, 6.8)}
    radii = 0.14, 0.185, 0.35, 0.45
    people = [
        {"positions": [(1 + k, 1)], "radius": r, "start": 15 * (3 - k)} for k, r in enumerate(radii)
    ]
    sim = run(90, plan, box(9, 0, 10, 2), people, lines=lines)
    assert [[id for id, _ in each] for each in sim.world.crossings.values()] == [[0], [1], [2], [3]]
    assert sim.metrics()["exited"] == 4


def test_the_nearest_exit_is_the_nearest_that_one_can_reach():
    people = [{"positions": [(4, 4)], "radius": 0.4}, {"positions": [(4, 2)]}]
    stages = {"back": {"kind": "exit", "area": box(0, 7, 0.5, 8)}}
    sim = run(20, wall_with_gaps((4, 0.6)), box(6, 3, 7, 5), people, stages=stages)
    assert sim.metrics()["exited_back"] == sim.metrics()["exited_out"] == 1


def test_a_wider_body_is_routed_anew_and_can_be_cut_off():
    door = {"wide": {"area": box(5, 6, 5.2, 7.6)}}
    plan = wall_with_gaps((2, 0.6), (6.8, 1.5))
    sim = run(0.1, plan, box(9, 0, 10, 4), [{"positions": [(1, 2), (1, 4)]}], doors=door)
    sim.world.people["radius"] = [0.185, 0.4]
    sim.world.fit_vision()
    with pytest.raises(sc.InputError, match="cut off"):
        sim.world.close_door("wide")
    sim.run(until=20)
    assert sim.metrics()["exited"] == 2


class Rammer(sc.Agent[Walking]):
    def update(self, actions):
        actions.walk(100, 0)


@pytest.mark.parametrize("speed", [1, 10])
@pytest.mark.parametrize(("gap", "passes"), [(0.3, False), (0.58, False), (0.6, True)])
def test_no_model_forces_a_gap_that_is_narrower_than_its_body(gap, passes, speed):
    sim = run(0, wall_with_gaps((2, gap), (6.8, 1.5)), box(9, 0, 10, 4), [{"count": 0}])
    sim.world.add_people([(3, 2)], agent=Rammer, radius=0.3, desired_speed=speed)
    sim.run(until=8)
    assert sim.metrics()["exited"] == passes


@pytest.mark.parametrize("seed", [*range(11), 481])
def test_an_ordinary_building_empties(seed):
    metrics = random_buildings["evacuate"](seed)
    assert metrics["inside"] == 0 and metrics["exited"] > 10
