"""Neighbour lists give just what a fresh search gives.

A model adds up its neighbours' pushes in their order, so the digest depends on both.
"""

import json

import numpy as np
import pytest
import shapely

import swarmcore as sc

DOOR = shapely.box(7.9, 4, 8.1, 6)
# Two rooms, with thin and slanting walls, a desk and a round column.
PLAN = shapely.box(0, 0, 16, 10) - shapely.union_all(
    [
        shapely.box(7.9, 1.5, 8.1, 4),
        shapely.box(7.9, 6, 8.1, 10),
        shapely.box(2, 2, 3.6, 2.8),
        shapely.box(5, 6, 5.01, 9),
        shapely.LineString([(10, 2), (13, 5)]).buffer(0.02, cap_style="flat"),
        shapely.Point(12, 7.5).buffer(0.4, quad_segs=4),
    ]
)
SPARE_PLACES = [[0.5, 0.5], [0.5, 9.5], [15.5, 0.5]]


def rooms(agent="cfsm", count=200, dt=0.01):
    return {
        "plan": PLAN.wkt,
        "dt": dt,
        "stages": {"out": {"kind": "exit", "area": shapely.box(15, 4, 16, 10).wkt}},
        "doors": {"middle": {"area": DOOR.wkt}},
        "people": [{"agent": agent, "count": count}],
    }


def hall(side, spacing):
    """People on a lattice, so that many are in line with each other and with the walls."""
    line = np.arange(1, side - 2, spacing)
    starts = np.array([(x, y) for x in line for y in line if not 3.7 < x < 4.5])
    return {
        "plan": (shapely.box(0, 0, side, side) - shapely.box(4, 2, 4.2, side - 4)).wkt,
        "dt": 0.01,
        "stages": {"out": {"kind": "exit", "area": shapely.box(side - 1, 0, side, 2).wkt}},
        "people": [
            {"agent": "cfsm", "positions": np.random.default_rng(1).permutation(starts).tolist()}
        ],
    }


def crowd(params, uses_lists=True, **options):
    sim = sc.Simulation("crowd", seed=1, params=params, **options)
    sim.world.rules.neighbor_lists.enabled = uses_lists
    return sim


def compare(params, steps, change=None, every=37, **options):
    """Returns the share of the steps in which lists were used."""
    with crowd(params, **options) as listed, crowd(params, False) as plain:
        for number in range(steps // every):
            for sim in listed, plain:
                sim.run(steps=every)
                if change:
                    change(sim.world, number)
            assert listed.digest() == plain.digest()
        assert plain.world.rules.neighbor_lists.phases_served == 0
        return listed.world.rules.neighbor_lists.phases_served / steps


@pytest.mark.parametrize("agent", ["cfsm", "cfsm-v3", "avm", "sfm", "gcfm", "walker"])
def test_each_model_walks_as_without_lists(agent):
    assert compare(rooms(agent, 100, dt=0.005), 450) > 0.5


def add(world, number):
    world.add_people([SPARE_PLACES[number % 3]], agent="cfsm", radius=0.15)


def remove(world, number):
    world.people.remove(np.array(world.people["id"])[number::23])


def replace(world, number):
    world.people.remove(np.array(world.people["id"])[:1])
    add(world, number)


def place(world, number):
    world.people.place(
        np.array(world.people["id"])[number : number + 1], [SPARE_PLACES[number % 3]]
    )


def change_some_vision(world, number):
    world.people["vision"][number % 3 :: 3] = [0.9, 2.4, 0, 1.3, 2.95, 3.5][number % 6]


def change_all_vision(world, number):
    world.people["vision"] = [1.1, 0.7, 2.2][number % 3]


def move_door(world, number):
    (world.open_door if number % 2 else world.close_door)("middle")


@pytest.mark.parametrize(
    "change", [add, remove, replace, place, change_some_vision, change_all_vision, move_door]
)
def test_lists_follow_what_the_world_changes(change):
    assert compare(rooms(), 450, change) > 0.5


@pytest.mark.parametrize(("side", "spacing"), [(12, 0.5), (10, 0.3), (8, 0.2)])
def test_long_lists_and_those_too_long_to_keep(side, spacing):
    compare(hall(side, spacing), 40, every=20)


def test_threads_and_rows_sorted_by_cell():
    assert compare(hall(190, 1), 24, every=12, threads=2) > 0.5


def test_long_steps_go_without_lists():
    assert compare(rooms("walker", dt=0.05), 74) < 0.2


def test_a_checkpoint_needs_no_lists(tmp_path):
    with crowd(rooms()) as sim:
        sim.run(steps=47)
        sim.save(tmp_path / "a.ckpt")
        with sc.load(tmp_path / "a.ckpt") as resumed:
            for each in sim, resumed:
                each.run(steps=100)
            assert resumed.digest() == sim.digest()


def test_ranks_walk_as_one_process_without_lists(mpiexec):
    program = """
import json, sys
from mpi4py import MPI
import swarmcore as sc
result = sc.run("crowd", seed=1, params=json.loads(sys.argv[1]), comm=MPI.COMM_WORLD, until=3)
if MPI.COMM_WORLD.rank == 0:
    print(result["digest"])
"""
    params = rooms(count=40)
    job = mpiexec(2, "-c", program, json.dumps(params))
    with crowd(params, False) as plain:
        plain.run(until=3)
        assert job.stdout.split() == [plain.digest()], job.stderr
