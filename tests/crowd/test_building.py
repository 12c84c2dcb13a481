"""Doors, zones, swapped plans and the choice of the quickest exit."""

import contextlib
import json
import sqlite3

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import swarmcore as sc
from swarmcore.render.replay import Replay


def box(*bounds):
    return shapely.box(*bounds).wkt


def exit_at(*bounds):
    return {"kind": "exit", "area": box(*bounds)}


# Two rooms, joined by a south and a north door.
ROOMS = (shapely.box(0, 0, 12, 8) - shapely.box(5.9, 2, 6.1, 6)).wkt
SOUTH, NORTH = box(5.9, 0, 6.1, 2), box(5.9, 6, 6.1, 8)
PLATFORM, TRAIN = box(0, 0, 10, 3), shapely.box(0, 0, 10, 3) | shapely.box(4, 3, 6, 6)


def rooms(**more):
    return {
        "plan": ROOMS,
        "stages": {"out": exit_at(11, 0, 12, 1)},
        "doors": {"south": {"area": SOUTH}, "north": {"area": NORTH}},
        "people": [{"positions": [[1, 1]]}],
    } | more


def station(**more):
    return {
        "plan": PLATFORM,
        "stages": {"train": exit_at(4, 5, 6, 6)},
        "swaps": [{"at": 3, "plan": TRAIN.wkt}],
        "people": [{"count": 10}],
    } | more


def crowd(params, **options):
    sim = sc.Simulation("crowd", seed=1, params=params, listener=(heard := []).append, **options)
    sim.heard = heard
    return sim


def path_of(sim):
    points = []
    sim.subscribe(lambda sim: points.extend(sim.world.people.positions))
    sim.run()
    return np.array(points)


def test_a_door_that_closes_sends_people_the_other_way():
    doors = {"south": {"area": SOUTH, "toggle_at": [1]}}
    with crowd(rooms()) as direct, crowd(rooms(doors=doors)) as diverted:
        assert path_of(direct)[:, 1].max() < 2
        assert path_of(diverted)[:, 1].max() > 6
        assert diverted.metrics()["exited"] == 1
        assert not diverted.heard


def test_people_behind_a_closed_door_are_named_and_wait_until_it_opens():
    doors = {
        "south": {"area": SOUTH, "toggle_at": [1, 200]},
        "north": {"area": NORTH, "open": False},
    }
    with crowd(rooms(doors=doors)) as sim:
        sim.run(until=150)  # longer than the patience
        (x, y), metrics = sim.world.people.get(0).position, sim.metrics()
        assert sim.heard[0].startswith("At 1 s there is no way on for agent 0 at (2.3")
        assert (len(sim.heard), metrics["cut_off"], metrics["stuck"]) == (1, 1, 0)
        assert (x, y) == pytest.approx((2.3, 1), abs=0.1)
        sim.run()
        assert 200 < sim.metrics()["evacuation_time"] < 210
        assert sim.metrics()["cut_off"] == 0


def test_between_events_a_harmful_change_is_refused_and_changes_nothing():
    with crowd(rooms()) as sim:
        sim.run(until=1)
        sim.world.close_door("north")
        before = sim.digest()
        with pytest.raises(
            sc.InputError, match=r"door 'south' would cut off agent 0 at \(2\.\d\d, "
        ):
            sim.world.close_door("south")
        with pytest.raises(sc.InputError, match=r"leave agent 0 at \(2\.\d\d, .* in a wall"):
            sim.world.swap_plan(box(4, 0, 12, 8))
        with pytest.raises(sc.InputError, match="did you mean 'south'"):
            sim.world.close_door("suoth")
        assert sim.digest() == before
        sim.world.close_door("south", strand=True)
        sim.schedule(5, sim.world.open_door, "north")
        sim.run()
        assert sim.metrics()["exited"] == 1


def test_a_door_closes_on_a_stream_of_people_and_moves_those_in_it_aside():
    people = [{"positions": [[5.95, 0.5], [6.08, 1.5]]}]
    with crowd(rooms(people=people)) as sim:
        sim.world.close_door("south")
        assert sim.world.people.positions.ravel() == pytest.approx([5.8, 0.5, 6.2, 1.5])
        sim.run()
        assert sim.metrics()["exited"] == 2


@pytest.mark.parametrize(
    "choice",
    [
        {"nearest": ["near", "far"]},
        {"quickest": ["near", "far"]},
        {"least_targeted": ["near", "far"]},
        {"round_robin": {"near": 3, "far": 1}},
        {"random": {"near": 1, "far": 1}},
    ],
)
def test_nobody_chooses_or_keeps_to_an_exit_that_is_shut(choice):
    params = {
        "plan": box(0, 0, 20, 4),
        "stages": {"near": exit_at(0, 0, 1, 4), "far": exit_at(19, 0, 20, 4)},
        "journeys": {"out": {"start": choice}},
        "doors": {"near": {"area": box(0, 0, 1, 4), "toggle_at": [0.5]}},
        "people": [{"count": 8, "area": box(4, 0, 7, 4)}, {"rate": 2, "count": 8, "start": 1}],
    }
    with crowd(params) as sim:
        sim.run()
        assert (sim.metrics()["exited_far"], sim.heard) == (16, [])


def test_people_turn_to_a_nearer_exit_when_it_opens():
    params = {
        "plan": box(0, 0, 20, 4),
        "stages": {"near": exit_at(0, 0, 1, 4), "far": exit_at(19, 0, 20, 4)},
        "doors": {"near": {"area": box(1, 0, 1.2, 4), "open": False, "toggle_at": [1]}},
        "people": [{"positions": [[4, 2], [15, 2]]}],
    }
    metrics = sc.run("crowd", params=params)["metrics"]
    assert (metrics["exited_near"], metrics["exited_far"]) == (1, 1)


def test_weighing_the_queue_uses_the_farther_door_and_saves_time():
    plan = shapely.union_all(
        [shapely.box(0, 0, 16, 8), shapely.box(2, -1, 3, 0), shapely.box(13, -1, 14, 0)]
    )
    params = {
        "plan": plan.wkt,
        "stages": {"a": exit_at(2, -1, 3, -0.6), "b": exit_at(13, -1, 14, -0.6)},
        "people": [{"count": 150, "area": box(0, 0, 7, 8)}],
    }
    nearest, quickest = (
        sc.run(
            "crowd", seed=1, params=params | {"journeys": {"out": {"start": {kind: ["a", "b"]}}}}
        )
        for kind in ("nearest", "quickest")
    )
    assert nearest["metrics"]["exited_b"] == 0
    assert 40 < quickest["metrics"]["exited_b"] < 85
    assert quickest["time"] < 0.7 * nearest["time"]


def test_a_train_arrives_and_is_recorded_so(tmp_path):
    with crowd(station()) as sim, sim.record(tmp_path / "run"), sim.record(tmp_path / "run.sqlite"):
        sim.run(until=2.9)
        assert (sim.world.people["y"] < 3).all()
        sim.run()
        assert sim.metrics()["exited_train"] == 10
    with contextlib.closing(sqlite3.connect(tmp_path / "run.sqlite")) as db:
        plans = "SELECT min(frame), wkt FROM frame_data JOIN geometry ON hash = geometry_hash"
        found = db.execute(f"{plans} GROUP BY hash ORDER BY 1").fetchall()
        assert [(frame, shapely.from_wkt(wkt).area) for frame, wkt in found] == [(0, 30), (60, 36)]
        assert db.execute("SELECT value FROM metadata WHERE key = 'ymax'").fetchone() == ("6.0",)
    replay, areas = Replay(tmp_path / "run"), []
    for frame in 59, 60, 0:
        replay.paint(frame)
        areas.append(replay.world.people.space.plan.area)
    assert (areas, replay.note) == ([30, 36, 30], None)


def test_a_timed_plan_waits_for_those_who_would_be_in_a_wall():
    params = station(
        plan=TRAIN.wkt,
        stages={"stairs": exit_at(0, 0, 1, 3)},
        swaps=[{"at": 0.5, "plan": PLATFORM}],
        people=[{"positions": [[5, 5.5]]}],
    )
    with crowd(params) as sim:
        sim.run(until=1)
        assert sim.world.space.plan.area == 36
        sim.run()
        message, _ = sim.heard
        assert message.startswith("At 0.5 s the new plan would leave agent 0 at (4.")
        assert (sim.world.space.plan.area, sim.metrics()["exited"]) == (30, 1)


@pytest.mark.parametrize("agent", ["walker", "cfsm"])
@pytest.mark.parametrize("pace", [0.5, 2])
def test_a_zone_changes_the_speed_within_it(agent, pace):
    params = {
        "plan": box(0, 0, 30, 2),
        "stages": {"out": exit_at(29, 0, 30, 2)},
        "zones": {"belt": {"area": box(10, 0, 20, 2), "pace": pace}},
        "people": [{"positions": [[1, 1]], "desired_speed": 1, "agent": agent}],
    }
    with crowd(params) as sim:
        sim.run()
        assert sim.now == pytest.approx(18 + 10 / pace, abs=0.3)
        sim.reset()
        sim.world.remove_zone("belt")
        sim.run()
        assert sim.now == pytest.approx(28, abs=0.3)


@given(st.integers(0, 999))
def test_the_pace_is_the_lowest_of_the_zones_that_hold_a_person(seed):
    corners = np.random.default_rng(seed).uniform(0, 8, (2, 4, 2))
    areas = [shapely.MultiPoint(each).convex_hull for each in corners]
    areas[0] -= areas[0].centroid.buffer(0.4)
    params = {"plan": box(0, 0, 8, 8), "stages": {"out": exit_at(7.9, 0, 8, 0.1)}}
    with crowd(params | {"people": [{"count": 30, "start": 9}]}) as sim:
        for name, area, pace in zip("ab", areas, (1.5, 0.25), strict=True):
            if not area.is_empty:
                sim.world.set_zone(name, area, pace)
        sim.step()
        inside = [shapely.contains_xy(area, sim.world.people.positions) for area in areas]
        assert sim.table()["pace"].tolist() == np.select(inside[::-1], [0.25, 1.5], 1).tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"doors": {"d": {"area": box(20, 0, 21, 1)}}}, "door 'd' covers no floor"),
        ({"doors": {"d": {"area": box(-1, -1, 21, 9), "open": False}}}, "cover the whole plan"),
        ({"zones": {"z": {"area": SOUTH, "pace": 0}}}, "pace"),
        ({"swaps": [{"at": -1, "plan": ROOMS}]}, "at"),
        ({"journeys": {"j": {"start": {"quickest": {"out": 0}}}}}, "quickest"),
    ],
)
def test_bad_changes_are_refused_when_they_are_defined(change, message):
    with pytest.raises(sc.InputError, match=message):
        crowd(rooms(**change))


BUSY = rooms(
    stages={
        "a": exit_at(11, 0, 12, 1),
        "b": exit_at(13, 7, 14, 8),
        "desk": {"kind": "queue", "slots": [[3, 4], [2, 4]], "every": 1},
    },
    journeys={
        "out": {"start": {"quickest": ["a", "b"]}},
        "served": {"start": "desk", "next": {"desk": {"least_targeted": ["a", "b"]}}},
    },
    doors={
        "south": {"area": SOUTH, "toggle_at": [2, 6]},
        "north": {"area": NORTH, "open": False, "toggle_at": [3]},
    },
    zones={"wet": {"area": box(7, 0, 9, 8), "pace": 0.6}},
    swaps=[{"at": 4, "plan": (shapely.from_wkt(ROOMS) | shapely.box(12, 5, 14, 8)).wkt}],
    people=[{"count": 40, "journey": "out"}, {"rate": 1, "count": 6, "journey": "served"}],
    dt=0.1,
)


@pytest.mark.parametrize("time", [0, 2.5, 3.5, 5])
def test_checkpoints_and_storage_keep_the_digest(tmp_path, time):
    with crowd(BUSY) as straight, crowd(BUSY) as sim:
        straight.run(until=9)
        sim.run(until=time)
        sim.save(tmp_path / "a.ckpt")
        with sc.load(tmp_path / "a.ckpt") as resumed:
            assert resumed.digest() == sim.digest()
            resumed.world.people.shuffle_storage()
            resumed.run(until=9)
            assert resumed.digest() == straight.digest()


def test_threads_keep_the_digest():
    hall = shapely.box(0, 0, 60, 50)
    params = {
        "plan": hall.wkt,
        "stages": {"out": exit_at(59, 0, 60, 50)},
        "doors": {"gate": {"area": box(30, 0, 30.2, 40), "toggle_at": [0.2]}},
        "swaps": [{"at": 0.4, "plan": (hall | shapely.box(0, 50, 9, 55)).wkt}],
        "people": [{"count": 5000}],
    }
    one, two = (sc.run("crowd", seed=1, params=params, until=0.7, threads=n) for n in (1, 2))
    assert one["digest"] == two["digest"]


def test_ranks_keep_the_digest(mpiexec, tmp_path):
    program = """
import json, sys
from mpi4py import MPI
import swarmcore as sc
options = {"comm": MPI.COMM_WORLD, "until": 3.5}
sc.run("crowd", seed=1, params=json.loads(sys.argv[1]), checkpoint=sys.argv[2], **options)
digest = sc.resume(sys.argv[2], **options | {"until": 9})["digest"]
if MPI.COMM_WORLD.rank == 0:
    print(digest)
"""
    job = mpiexec(3, "-c", program, json.dumps(BUSY), tmp_path / "a.ckpt")
    assert set(job.stdout.split()) == {sc.run("crowd", seed=1, params=BUSY, until=9)["digest"]}, (
        job.stderr
    )


def test_a_closing_door_moves_nobody_through_a_thin_wall():
    plan = shapely.box(0, 0, 10, 2) | shapely.box(0, 2.1, 10, 4)
    params = {"plan": plan.wkt, "stages": {"out": exit_at(9, 0, 10, 2)}}
    with crowd(params | {"people": [{"positions": [[4.6, 1.8]]}]}) as sim:
        sim.world.add_door("gate", box(4, 0, 5, 2))
        sim.world.close_door("gate")
        assert sim.world.people.get(0).position == pytest.approx((5.1, 1.8))
        with pytest.raises(sc.InputError, match="door 'far' covers no floor"):
            sim.world.add_door("far", box(20, 0, 21, 1))


def test_a_queue_serves_nobody_through_a_closed_door():
    params = {
        "plan": box(0, 0, 10, 2),
        "stages": {
            "desk": {"kind": "queue", "slots": [[7, 1], [6, 1], [5, 1]]},
            "out": exit_at(9, 0, 10, 2),
        },
        "journeys": {"in": {"start": "desk", "next": {"desk": "out"}}},
        "doors": {"gate": {"area": box(5.4, 0, 5.6, 2), "toggle_at": [15]}},
        "people": [{"positions": [[3, 1], [2, 1], [1, 1]]}],
    }
    with crowd(params) as sim:
        sim.run(until=16)
        assert sim.world.stage("desk").pop(3) == [0, 1]


def test_a_source_does_not_hold_up_a_plan_and_is_named_if_it_cannot_go_on():
    params = station(
        plan=TRAIN.wkt,
        stages={"stairs": exit_at(0, 0, 1, 3)},
        swaps=[{"at": 1.2, "plan": PLATFORM}],
        people=[{"positions": [[5, 5.5]], "rate": 1, "count": 20}],
        patience=10,
    )
    with crowd(params) as sim:
        sim.run()
        assert sim.metrics()["exited"] == 2
        assert "the new plan is in place" in sim.heard[1]
        assert "of people.0 have found no room to enter" in sim.heard[-1]


def test_a_resumed_run_takes_new_zones_and_refuses_a_new_timetable(tmp_path):
    params = rooms(zones={"wet": {"area": box(7, 0, 9, 8), "pace": 1}})
    sc.run("crowd", params=params, until=1, checkpoint=(path := tmp_path / "a.ckpt"))
    same, slow = (
        sc.resume(path, until=99, params=p)["time"] for p in ({}, {"zones.wet.pace": 0.1})
    )
    assert slow > same + 10
    with pytest.raises(sc.InputError, match="doors cannot be set on resuming"):
        sc.resume(path, params={"doors.south.toggle_at": [5]})
