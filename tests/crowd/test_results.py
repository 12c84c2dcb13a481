"""Metrics, crossings, trajectories, and `cfsm` beside the real JuPedSim."""

import contextlib
import math
import sqlite3
import warnings

import numpy as np
import pytest
from shapely import box

import swarmcore as sc

CORRIDOR = {
    "plan": box(0, 0, 20, 4) - box(9, 3.4, 10, 3.6),
    "stages": {
        "west": {"kind": "exit", "area": box(0, 0, 1, 4)},
        "east": {"kind": "exit", "area": box(19, 0, 20, 4)},
    },
    "lines": {"z": [[15, 0], [15, 4]], "a": [[3, 0], [3, 4]]},
    "people": [
        {"positions": [[5, 2], [12, 1]], "desired_speed": 1, "agent": "cfsm"},
        {"positions": [[14, 3]], "desired_speed": 1, "agent": "cfsm", "start": 10},
    ],
}


def corridor():
    return sc.Simulation("crowd", seed=1, params=CORRIDOR)


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_metrics_crossings_and_logs(tmp_path):
    with corridor() as sim:
        ids = sim.world.people.ids.tolist()
        sim.record(tmp_path / "out", every=50)
        sim.run(until=5)
        assert sim.metrics()["inside"] == 2 and math.isnan(sim.metrics()["evacuation_time"])
        sim.run()
        assert sim.finished
        counts = {"exited_west": 1, "exited_east": 2, "crossed_z": 2, "crossed_a": 1}
        expected = {"inside": 0, "exited": 3, "evacuation_time": 15, "stuck": 0, "cut_off": 0}
        expected |= counts
        assert sim.metrics() == pytest.approx(expected, abs=0.11)
        who, when = zip(*sim.world.crossings["z"], strict=True)
        assert list(who) == ids[1:] and when == pytest.approx((3, 11), abs=0.06)
    recording = sc.open_recording(tmp_path / "out")
    assert recording.table("exits")["exit"].tolist() == ["west", "east", "east"]
    assert recording.table("crossings")["line"].tolist() == ["a", "z", "z"]


def test_pedpy_reads_the_trajectories(tmp_path):
    path = tmp_path / "out.sqlite"
    with corridor() as sim:
        sim.record(path, every=4)
        sim.run()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its own, and those of what it imports
        import pedpy

        trajectories = pedpy.load_trajectory_from_jupedsim_sqlite(trajectory_file=path)
        area = pedpy.load_walkable_area_from_jupedsim_sqlite(trajectory_file=path)
        line = pedpy.MeasurementLine([(15.1, 0), (15.1, 4)])
        _, crossed = pedpy.compute_n_t(traj_data=trajectories, measurement_line=line)
    assert trajectories.frame_rate == pytest.approx(5)
    assert area.polygon.equals(CORRIDOR["plan"])
    assert sorted(crossed["frame"] / 5) == pytest.approx([3.2, 11.2])
    assert dict(query(path, "SELECT * FROM metadata"))["xmax"] == "20.0"
    rows = np.array(query(path, "SELECT * FROM trajectory_data"))
    assert np.hypot(rows[:, 4], rows[:, 5]) == pytest.approx(1)
    assert rows[3, [0, 2, 3, 4, 5]] == pytest.approx([1, 4.8, 2, -1, 0])


def test_a_resumed_recording_equals_a_whole_one(tmp_path):
    path, whole = tmp_path / "out.sqlite", tmp_path / "whole.sqlite"
    with corridor() as sim:
        sim.record(whole, every=4)
        sim.run()
    with corridor() as sim:
        sim.record(path, every=4)
        sim.run(steps=30)
        sim.save(tmp_path / "run.ckpt")
        sim.run(steps=30)
    sc.resume(tmp_path / "run.ckpt", until=100, overwrite=True)
    for table in "trajectory_data", "frame_data", "geometry":
        assert query(path, f"SELECT * FROM {table}") == query(whole, f"SELECT * FROM {table}")


def test_a_late_recording_keeps_the_clock(tmp_path):
    with corridor() as sim:
        sim.run(until=1.3)
        sim.record(tmp_path / "out.sqlite", interval=0.5)
        sim.run(until=2.5)
    assert query(tmp_path / "out.sqlite", "SELECT frame FROM frame_data") == [(3,), (4,), (5,)]


def test_only_our_own_recording_is_replaced(tmp_path):
    path = tmp_path / "out.sqlite"
    corridor().record(path).close()
    with pytest.raises(sc.InputError, match="holds a recording already"):
        corridor().record(path)
    corridor().record(path, overwrite=True).close()
    query(other := tmp_path / "other.sqlite", "CREATE TABLE metadata (key, value)")
    with pytest.raises(sc.InputError, match="is no recording"):
        corridor().record(other, overwrite=True)


def test_trajectories_need_a_crowd_and_its_columns(tmp_path):
    with pytest.raises(sc.InputError, match="the world is 'flock'"):
        sc.Simulation("flock").record(tmp_path / "out.sqlite")
    with pytest.raises(sc.InputError, match="needs the columns"):
        corridor().record(tmp_path / "out.sqlite", columns=["x"])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(3))
def test_cfsm_follows_jupedsim(seed):
    jps = pytest.importorskip("jupedsim")
    plan, goal, side = box(-20, -20, 50, 30), (33.5, 3.5), math.sqrt(50)
    params = {
        "plan": plan,
        "dt": 0.01,
        "stages": {"far": {"kind": "waypoint", "at": goal}},
        "journeys": {"on": {"start": "far"}},
        "people": [{"agent": "cfsm", "count": 50, "area": box(0, 0, side, side)}],
    }
    ours = sc.Simulation("crowd", seed=seed, params=params)
    theirs = jps.Simulation(model=jps.CollisionFreeSpeedModel(), geometry=plan, dt=0.01)
    stage = theirs.add_waypoint_stage(goal, 0.5)
    on = {"journey_id": theirs.add_journey(jps.JourneyDescription([stage])), "stage_id": stage}
    ids = [
        theirs.add_agent(jps.CollisionFreeSpeedModelAgentParameters(position=tuple(start), **on))
        for start in ours.world.people.positions.tolist()
    ]
    for _ in range(20):
        ours.run(steps=10)
        theirs.iterate(10)
        apart = ours.world.people.positions - [theirs.agent(id).position for id in ids]
        assert np.hypot(*apart.T).max() < 0.01
