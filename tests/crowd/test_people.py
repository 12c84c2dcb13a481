"""Placing people, their attributes, CSV files and sources."""

import re

import numpy as np
import pytest
import shapely
from scipy.spatial import cKDTree
from shapely import box

import swarmcore as sc
from swarmcore_crowd.scenario.positions_csv import read_positions

HALL = box(0, 0, 22, 20) - box(8, 8, 12, 12)
DOOR = {"door": {"kind": "exit", "area": box(21, 0, 22, 20)}}
WEST = box(0, 0, 6, 20)


def crowd(*people, seed=1, **params):
    params = {"plan": HALL, "stages": DOOR, "people": list(people)} | params
    return sc.Simulation("crowd", seed=seed, params=params)


def placed(*people, **options):
    with crowd(*people, **options) as sim:
        return sim.world.people.positions


def closest(points):
    return cKDTree(points).query(points, 2)[0][:, 1].min()


@pytest.mark.parametrize("density", [0.1, 2, 3.3, 4, 5, 6])
def test_a_density_is_met_with_spacing_and_clear_of_walls(density):
    points = placed({"density": density})
    assert len(points) == round(density * (HALL.area - 20))
    assert closest(points) >= 0.4
    assert shapely.contains_xy(HALL, *points.T).all()
    assert shapely.distance(HALL.boundary, shapely.points(points)).min() >= 0.2
    assert abs(np.mean(points[:, 1] < 10) - 0.5) < 2 / len(points) ** 0.5


def test_a_hundred_thousand_at_five_a_square_metre():
    points = placed({"count": 100_000}, plan=box(0, 0, 142, 142))
    assert len(points) == 100_000 and closest(points) >= 0.4


def test_the_seed_decides():
    first, again, other = (placed({"count": 50}, seed=seed) for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()


@pytest.mark.parametrize("count", [50, 450])
def test_groups_keep_clear_of_each_other(count):
    given = [[3, y] for y in range(1, 20)]
    points = placed(
        {"count": count, "area": WEST},
        {"count": 20, "area": box(0, 0, 8, 20)},
        {"positions": given},
    )
    assert len(points) == count + 39 and closest(points) >= 0.4


def test_a_fill_leaves_few_gaps():
    full, half = (placed({"fill": share, "area": WEST, "spacing": 0.5}) for share in (1, 0.5))
    assert closest(full) >= 0.5 and len(half) == round(len(full) / 2)
    probes = np.random.default_rng(1).uniform((0.3, 0.3), (6, 19.7), (2000, 2))
    assert np.mean(cKDTree(full).query(probes)[0] > 0.5) < 0.02


def test_rings():
    rings = [{"outer": 2, "count": 20}, {"inner": 3, "outer": 4, "density": 1}]
    radii = np.hypot(*(placed({"center": [0, 10], "rings": rings}) - (0, 10)).T)
    assert np.histogram(radii, [0, 2, 2.999, 4, 99])[0].tolist() == [20, 0, 10, 0]


def test_an_overfull_area_says_how_many_fit():
    with pytest.raises(sc.InputError, match=r"people\.0: 500 people do not fit") as error:
        placed({"count": 500, "area": box(1, 1, 5, 5)})
    fit = int(re.search(r"(\d+) do\.", str(error.value))[1])
    assert len(placed({"count": fit, "area": box(1, 1, 5, 5)})) == fit > 100


def test_nobody_is_drawn_where_no_route_leads_out():
    plan = HALL | box(-6, 0, -1, 20) | box(-1, 5, 0, 5.1) | box(30, 0, 40, 20)
    with pytest.raises(sc.InputError, match=r"200 m² of its area.*1 more part has no way out"):
        placed({"count": 300}, plan=plan)
    with pytest.raises(sc.InputError, match="has no floor"):
        placed({"count": 1, "area": box(50, 0, 60, 20)}, plan=plan)
    with pytest.raises(sc.InputError, match=r"\(35, 5\) has no way"):
        placed({"positions": [[35, 5]]}, plan=plan)


def test_given_positions_are_kept_however_close():
    given = [[1, 1], [1, 1], [1.1, 1], [0.01, 5]]
    assert placed({"positions": given}).tolist() == given
    with pytest.raises(sc.InputError, match=r"\(10, 9.5\) is inside a wall"):
        placed({"positions": [[1, 1], [10, 9.5]]})


def test_the_real_starts_at_the_gate(shared_data):
    stages = {"out": {"kind": "exit", "area": box(-3.5, -2, 3.5, -1.6)}}
    people = {"positions": shared_data / "gate_starts.csv"}
    assert len(placed(people, plan=shared_data / "gate.wkt", stages=stages)) == 75


def test_attributes():
    group = {
        "count": 1000,
        "agent": "cfsm",
        "desired_speed": {"normal": [1.3, 0.8], "max": 2.6},
        "start": {"exponential": 5},
        "group": {"choice": [0, 2], "weights": [3, 1]},
        "radius": 0.15,
    }
    table = crowd(group).table()
    assert table["desired_speed"].min() > 0 and table["desired_speed"].max() < 2.6
    assert table["desired_speed"].mean() == pytest.approx(1.3, abs=0.06)
    assert table["start"].mean() == pytest.approx(5, abs=0.5)
    assert np.mean(table["group"] == 2) == pytest.approx(0.25, abs=0.04)
    assert set(table["radius"]) == {0.15} and set(table["time_gap"]) == {1}
    changed = crowd(group | {"radius": {"triangular": [0.1, 0.15, 0.2]}}).table()
    assert all((changed[name] == table[name]).all() for name in ("x", "desired_speed", "start"))


def test_vision_follows_the_widest_body():
    world = crowd({"positions": [[1, 1]], "agent": "cfsm"}).world
    world.add_people([(3, 3)], agent="cfsm", desired_speed=2)
    assert world.people["vision"].tolist() == pytest.approx([1.8, 2.4])
    world.add_people([(5, 5)], agent="cfsm", radius=0.5)
    assert world.people["vision"].tolist() == pytest.approx([2.1, 2.7, 2.4])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"positions": [(1, 2, 3), (4, 5, 6)]}, "give a list of"),
        ({"positions": [(10, 10)]}, "10"),
        ({"desired_speed": -3}, "desired_speed is -3"),
        ({"radius": [0.2, 0.2]}, "give one value, or 1"),
        ({"speed": 1}, "speed"),
        ({"journey": "uot"}, "'out'"),
        ({"stage": "dor"}, "'door'"),
    ],
)
def test_a_refused_newcomer_leaves_nobody_behind(arguments, message):
    world = crowd().world
    with pytest.raises(sc.InputError, match=message):
        world.add_people(**{"positions": [(1, 1)]} | arguments)
    assert not len(world.people)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\nm,m\n1.5,2\n-3,1004.25\n",
        "\ufeffid;Y;X\r\n1;2;1,5\r\n;;\r\n2;1.004,25;-3\r\n",
        'Starts, by x and y\n\n"name","x [m]","y [m]"\n"a, b","1,5",2\nc,−3,"1004,25"',
        "# pos_x\tpos_y\n1.5\t2\t\n# a note\n-3\t1,004.25\n",
        "x y\n1.5   2\nx y\n-3 1004.25\n",
    ],
)
def test_csv_files_as_people_save_them(text, tmp_path):
    (tmp_path / "starts.csv").write_bytes(text.encode())
    assert read_positions(tmp_path / "starts.csv") == [(1.5, 2), (-3, 1004.25)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,4", "no row has one column x"),
        ("x [cm],y [cm]\n3,4", "in metres"),
        ("x,y\n", "nobody"),
        ("id,x,y\n1,2,3\nTotal,2,3", "line 3, 'Total'"),
        ("x,y\n1,5,2,5", "line 2.*4 values under 2 titles"),
        ("x,y\n1,2\n3,nan", "line 3 has 'nan'"),
        ("x;y\n1,234;2.5", "different decimal marks"),
    ],
)
def test_a_doubtful_csv_file_is_refused(text, message, tmp_path):
    (tmp_path / "starts.csv").write_text(text)
    with pytest.raises(sc.InputError, match=message):
        read_positions(tmp_path / "starts.csv")


def come(sim):
    return sim.metrics()["inside"] + sim.metrics()["exited"]


@pytest.mark.parametrize("limit", [{"end": 210}, {"count": 20}, {"count": 99, "end": 210}])
def test_a_late_source_issues_at_its_rate(limit):
    with crowd({"rate": 2, "start": 200, "area": WEST} | limit, dt=0.1) as sim:
        sim.run(until=199.9)
        assert come(sim) == 0
        sim.run(until=204.9)
        assert come(sim) == 10
        sim.run()
        assert sim.metrics()["exited"] == 20 and sim.metrics()["evacuation_time"] > 210


def test_poisson_arrivals():
    counts = []
    for seed in range(12):
        with crowd({"rate": 50, "end": 1, "arrivals": "poisson"}, seed=seed) as sim:
            sim.run(until=2)
            counts.append(come(sim))
    assert np.mean(counts) == pytest.approx(50, abs=6) and np.std(counts) > 3


def test_a_source_waits_for_room():
    with crowd({"rate": 1000, "count": 8, "positions": [[15, 5], [15, 6]]}) as sim:
        sim.run(steps=2)
        assert come(sim) == 2
        sim.run()
        assert sim.metrics()["exited"] == 8
