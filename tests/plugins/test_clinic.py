import numpy as np
import pandas as pd
import pytest

import swarmcore as sc

WEEK = 7 * 24 * 60


def logs(path, **params):
    with sc.Simulation("clinic", seed=4, params=params) as sim:
        sim.record(path, interval=WEEK)
        sim.run(until=WEEK)
        metrics = sim.metrics()
        assert metrics["arrived"] == metrics["treated"] + metrics["gave_up"] + sim.agent_count
    recording = sc.open_recording(path)
    return metrics, {name: pd.DataFrame(recording.table(name)) for name in ("arrivals", "waits")}


def test_another_doctor_shortens_waits_and_changes_no_arrival(tmp_path):
    few, before = logs(tmp_path / "four")
    more, after = logs(tmp_path / "five", doctors=5)
    assert len(before["arrivals"]) > 1800
    assert before["arrivals"]["time"].equals(after["arrivals"]["time"])
    assert more["doctor_wait"] < few["doctor_wait"] / 2
    waits = before["waits"].query("room == 'doctor'")
    assert waits["wait"].mean() == pytest.approx(few["doctor_wait"])
    assert waits[waits["urgent"]]["wait"].mean() < waits[~waits["urgent"]]["wait"].mean() / 2


def test_patients_give_up_when_there_are_too_few_doctors():
    metrics = sc.run("clinic", seed=1, params={"doctors": 2}, until=3000)["metrics"]
    assert metrics["gave_up"] > 100 and metrics["doctor_utilisation"] > 0.95


def test_it_survives_a_checkpoint_and_being_painted(tmp_path):
    with sc.Simulation("clinic", seed=2, params={"doctors": 3}) as sim:
        for time in np.linspace(1, 600, 100):
            sim.run(until=time)
            assert sim.paint().layers
        sim.save(tmp_path / "clinic.checkpoint")
        sim.run(until=1500)
        with sc.load(tmp_path / "clinic.checkpoint") as twin:
            twin.run(until=1500)
            assert twin.digest() == sim.digest() and twin.metrics() == sim.metrics()
        with sc.Simulation("clinic", seed=2, params={"doctors": 3}) as unwatched:
            unwatched.run(until=1500)
            assert unwatched.digest() == sim.digest()


@pytest.mark.parametrize("doctors", [1, 9])
def test_staffing_can_be_changed_on_loading(tmp_path, doctors):
    with sc.Simulation("clinic", seed=2, params={"doctors": 2}) as sim:
        sim.run(until=300)
        sim.save(tmp_path / "clinic.checkpoint")
    with sc.load(tmp_path / "clinic.checkpoint", params={"doctors": doctors}) as sim:
        room = sim.world.journeys.stage(sim.world.stages["doctor"])
        assert room.resource.capacity == doctors
        sim.run(until=300.001)
        assert len(room.serving()) == max(doctors, 2)
