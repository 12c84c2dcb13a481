import shutil

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import swarmcore as sc
from swarmcore.canvas import Lines
from swarmcore.render.replay import Replay


class Idle(sc.Agent):
    def update(self, actions):
        pass


class Net(sc.World):
    """No links at first, then a chain that stays, gets a new weight, is cut, and comes back."""

    default_agents = {Idle: 5}

    def setup(self):
        self.people = self.add_population("people", sc.LinkActions)
        self.layers = [self.add_links("ties")]
        self.till = self.add_stock("till", cash=0.5, time=0)

    def step(self):
        (ties,), ids = self.layers, self.people.ids
        self.till["time"] += 1
        if self.till["time"] in (2, 8):
            ties.add(ids[:-1], ids[1:])
        elif self.till["time"] == 5:
            ties.add(ids[0], ids[1], 0.25)
        elif self.till["time"] == 6:
            ties.remove(ids[:-1], ids[1:])

    def paint(self, canvas):
        super().paint(canvas)
        ends = self.layers[0].out_of(0).tolist(), self.layers[0].into(2).tolist()
        canvas.text((0, 0), f"{self.till['time']} {ends}")


COUNTS = [0, 0, 4, 4, 4, 4, 0, 0, 4, 4]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def listed(table):
    return {column: values.tolist() for column, values in table.items()}


def content(path):
    recording = sc.open_recording(path)
    return {name: listed(recording.table(name)) for name in recording.tables}


def lines(canvas):
    return sum(len(layer.segments) for layer in canvas.layers if isinstance(layer, Lines))


def registry():
    found = sc.Registry()
    found.add_world("Net", Net)
    return found


def test_each_frame_has_its_links_though_only_changes_are_written():
    with sc.Simulation(Net, seed=1) as sim:
        sim.record("out")
        live = [listed(sim.world.layers[0].table())]
        sim.subscribe(lambda sim: live.append(listed(sim.world.layers[0].table())), 1)
        sim.run(4)
        sim.run(5)
    recording = sc.open_recording("out")
    for step, table in enumerate(live):
        at = {"step": [step] * COUNTS[step], "time": [step] * COUNTS[step]}
        assert listed(recording.table("ties", step)) == at | table
    assert listed(recording.table("ties", time=3.0, columns=["target"])) == {"target": [1, 2, 3, 4]}
    assert listed(recording.table("ties", 99, ["source"])) == {"source": []}
    assert np.unique(recording.table("ties")["step"]).tolist() == [2, 5, 8]
    assert recording.table("ties_frames")["links"].tolist() == COUNTS
    assert listed(recording.table("till", 3, ["cash", "time_"])) == {"cash": [0.5], "time_": [3]}


def test_other_tools_read_them():
    sc.run(Net, seed=1, steps=9, record="out")
    assert pd.read_parquet("out/ties").shape == pl.read_parquet("out/ties").shape == (12, 5)
    joined = duckdb.sql(
        "select f.step, source, target, weight from 'out/ties_frames/*.parquet' f join "
        "'out/ties/*.parquet' l on (l.step, l.time) = (f.as_of_step, f.as_of_time)"
    )
    assert np.bincount(joined.fetchnumpy()["step"]).tolist() == COUNTS


@pytest.mark.parametrize("saved_at", [0, 1, 3, 5, 6])
def test_a_continued_recording_equals_an_unbroken_one(saved_at):
    sc.run(Net, seed=1, steps=9, record="straight")
    with sc.Simulation(Net, seed=1) as sim:
        sim.record("out")
        sim.run(saved_at)
        sim.save("saved")
        sim.run(3)
    sc.resume("saved", world=Net, steps=0, overwrite=True)
    assert len(sc.open_recording("out").table("ties", saved_at)["source"]) == COUNTS[saved_at]
    sc.resume("saved", world=Net, steps=9 - saved_at)
    assert content("out") == content("straight")


def test_columns_choose_layers_and_stocks():
    sc.run(Net, seed=1, steps=3, record="bare", record_columns="people")
    assert sc.open_recording("bare").tables == ["metrics", "people"]
    assert not lines(Replay("bare", registry()).paint(3))
    sc.run(Net, seed=1, steps=3, record="ties", record_columns="ties")
    assert sc.open_recording("ties").tables == ["metrics", "ties", "ties_frames"]
    assert not lines(Replay("ties", sc.Registry()).paint(3))


def test_a_replay_has_links_and_stocks_in_any_order():
    sc.run(Net, seed=1, steps=9, record="out")
    own, plain = Replay("out", registry()), Replay("out", sc.Registry())
    for k in (9, 0, 3, 7, 4):
        canvas = own.paint(k)
        assert own.note is None
        assert lines(canvas) == lines(plain.paint(k)) == COUNTS[k]
        assert canvas.layers[-1].text == f"{k} {([1], [1]) if COUNTS[k] else ([], [])}"


def test_links_without_their_frames_are_damage():
    sc.run(Net, seed=1, steps=3, record="out")
    shutil.rmtree("out/ties_frames")
    with pytest.raises(sc.InputError, match="damaged"):
        sc.open_recording("out")


def test_an_unchanged_layer_is_held_once_between_flushes():
    frames = []

    class Keeper(sc.Recorder):
        def frame(self, frame):
            frames.append(frame)

    (known := registry()).add_recorder(".kept", Keeper)
    with sc.Simulation(Net, registry=known) as sim:
        sim.record("out.kept")
        sim.run(4)
    assert frames[2].links["ties"] is frames[4].links["ties"] is not frames[1].links["ties"]
