import csv
import gc
import json
import math
import runpy
import shutil
import threading
from pathlib import Path

import duckdb
import numpy as np
import pandas
import polars
import pytest
from pandas.testing import assert_frame_equal

import swarmcore as sc
from swarmcore.storage.recording import live, parquet_parts

FIXTURES = Path(__file__).parent / "fixtures"
Market = runpy.run_path(str(FIXTURES / "market.py"))["Market"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def sim():
    with sc.Simulation(Market, seed=1) as sim:
        yield sim


def test_a_history_needs_no_file(sim):
    history, sparse = sim.record(), sim.record(interval=2.5)
    sim.run(5)
    assert history.table()["coins"].tolist() == [0, 3, 6, 9, 12, 15]
    assert history.table()["price"][-1] == sim.metrics()["price"]
    assert sparse.table()["time"].tolist() == [0, 2.5, 5]
    assert sparse.table()["step"].tolist() == [0, 2, 5]


@pytest.mark.parametrize("world", sorted(sc.Registry.installed().world_names()))
def test_recording_changes_no_digest(world, out):
    with sc.Simulation(world, seed=1) as plain, sc.Simulation(world, seed=1) as watched:
        until = 2 * (plain.world.dt or 1)
        watched.record(out, interval=until / 4)
        for sim in (plain, watched):
            sim.run(until=until)
        assert (watched.digest(), watched.now) == (plain.digest(), plain.now)
        recording = sc.open_recording(out)
        for name in plain.world.populations:
            frame = recording.table(name, time=until)
            for column, values in plain.table(name).items():
                np.testing.assert_array_equal(frame[column], values)


def test_time_observers_see_whole_ticks_and_do_not_prolong_a_run():
    sim, fired, seen = sc.Simulation(), [], []
    for time in (1 / 3, 1 / 3, 0.9):
        sim.schedule(time, fired.append, time)
    sim.subscribe(lambda sim: seen.append((round(sim.now, 3), len(fired))), interval=1 / 3)
    sim.run(until=math.inf)
    assert (seen, sim.now) == ([(0.333, 2), (0.667, 2)], 0.9)
    sim.run(until=1.5)
    assert seen[2:] == [(1, 3), (1.333, 3)]
    sim.reset()
    sim.run(until=0.5)
    assert seen[4:] == [(0.333, 3)]


def test_a_world_without_steps_records_by_time():
    class Clinic(sc.World):
        dt, default_until = None, 50

    with sc.Simulation(Clinic) as sim:
        history = sim.record()
        sim.run()
        assert history.table()["time"].tolist() == [n / 2 for n in range(101)]
        with pytest.raises(sc.InputError, match="no steps"):
            sim.record(every=5)


@pytest.mark.parametrize("swaps", [True, False])
def test_other_tools_read_a_column_that_widened(sim, out, swaps, monkeypatch):
    if not swaps:
        monkeypatch.setattr(parquet_parts, "swap_folders", lambda one, other: False)
    sim.record(out)
    for _ in range(3):
        sim.run(2)
    ours = sc.open_recording(out).table("trades")
    assert ours["buyer"].tolist() == [2**60 + n for n in range(1, 7)]
    assert ours["price"][0] == 0 < ours["price"][-1] < 1
    for name in sc.open_recording(out).tables:
        ours = sc.open_recording(out).table(name)
        query = f"select * from '{out / name}/*.parquet'"
        for theirs in (
            pandas.read_parquet(out / name),
            polars.read_parquet(out / name),
            duckdb.sql(query).fetchnumpy(),
        ):
            for column, values in ours.items():
                assert list(theirs[column]) == values.tolist()
    table = pandas.read_csv(out / "metrics.csv")
    assert table["price"].tolist() == pytest.approx(sc.open_recording(out).table()["price"])


@pytest.mark.parametrize("most", [40, 2**21])
def test_a_new_column_at_each_flush(out, most, monkeypatch):
    class Census(sc.World):
        def step(self):
            self.log("found", **self.metrics())

        def metrics(self):
            newest = {f"kind{self.steps - self.steps % 4 // 3}": self.steps}
            return {"note": 'a "b"\nc', "share": self.steps // 6 / 2 or 0} | newest

    monkeypatch.setattr(parquet_parts, "JOINED_VALUES", most)
    with sc.Simulation(Census) as sim:
        sim.record(out)
        rows, early = [{"step": 0, "time": 0.0} | sim.world.metrics()], None
        for _ in range(9):
            sim.run(1)
            rows.append({"step": sim.steps, "time": sim.now} | sim.world.metrics())
            early = sc.open_recording(out) if sim.steps == 3 else early
            for name, first in [("metrics", 0), ("found", 1)]:
                expected = pandas.DataFrame(rows[first:])
                for theirs in (
                    pandas.read_parquet(out / name),
                    polars.read_parquet(out / name).to_pandas(),
                    duckdb.sql(f"select * from '{out / name}/*.parquet'").df(),
                    sc.open_recording(out).table(name),
                ):
                    found = pandas.DataFrame(theirs).astype(expected.dtypes)
                    assert_frame_equal(found, expected)
            table = pandas.read_csv(out / "metrics.csv")
            assert_frame_equal(table, pandas.DataFrame(rows), check_dtype=False)
        assert (len(list((out / "found").iterdir())) == 1) == (most > 40)
        assert early.table("found", step=2)["kind2"].tolist() == [2]


def test_rows_are_copied_and_may_differ(sim, out):
    items, array = [1], np.zeros(2)
    sim.world.log("odd", items=items, array=array, flag=True, time="noon")
    items.append(2)
    recording = sim.record(out)
    recording.flush()
    sim.world.log("odd", items=items, array=array, flag=2, late=2**60 + 1)
    items.append(3)
    array += 1
    table = {name: values.tolist() for name, values in recording.table("odd").items()}
    assert table == {
        "step": [0, 0],
        "time": [0, 0],
        "items": [[1], [1, 2]],
        "array": [[0, 0], [0, 0]],
        "flag": [1, 2],
        "time_": ["noon", None],
        "late": [None, 2**60 + 1],
    }
    assert recording.table("notes")["text"].tolist() == ["opened"]


@pytest.mark.parametrize("value", [0.5, "a", 2**64, object(), [1], "\ud800"])
def test_a_value_that_does_not_fit_is_refused_between_events(sim, out, value):
    recording = sim.record(out)
    sim.schedule(2.5, lambda: sim.world.log("trades", buyer=value))
    with pytest.raises(sc.InputError, match="'buyer' of 'trades'"):
        sim.run(5)
    assert sim.failure is None
    recording.close()
    sim.run(1)
    assert sc.open_recording(out).table("trades")["step"].tolist() == [1, 2]


def test_names_are_safe_as_paths(sim, out):
    names = ["../up", "A", "a", "*", "x" * 300, "metrics.csv"]
    for name in [*names, "traders", "metrics"]:
        sim.world.log(name, name=name)
    sim.record(out).close()
    recording = sc.open_recording(out)
    assert [recording.table(name)["name"][0] for name in names] == names
    assert recording.table("traders_log")["name"][0] == "traders"
    assert list(out.parent.iterdir()) == [out]


def test_text_stays_text_in_a_spreadsheet(out):
    texts = ["=1+1", "-2", "@a", "007", "TRUE", "MARCH1", "\t=1", 'a,"b"\nc', "calm"]

    class Moody(sc.World):
        def step(self):
            pass

        def metrics(self):
            return {"=mood": texts[self.steps], "n": -1} | ({"late": 1} if self.steps else {})

    with sc.Simulation(Moody) as sim:
        sim.record(out).flush()
        for _ in texts[1:]:
            sim.run(1)
    with (out / "metrics.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["step", "time", "'=mood", "n", "late"]
    assert [row[2] for row in rows] == ["'" + text for text in texts[:7]] + texts[7:]
    assert {row[3] for row in rows} == {"-1"}
    assert sc.open_recording(out).table()["=mood"].tolist() == texts


def test_columns_and_single_frames(sim, out, monkeypatch):
    monkeypatch.setattr(live, "FLUSH_BYTES", 3000)
    with pytest.raises(sc.InputError, match="did you mean 'coins'"):
        sim.record(out, columns=["coin"])
    assert not out.exists()
    sim.record(out, every=2, columns=["traders.coins"])
    sim.run(20)
    recording = sc.open_recording(out)
    assert "stalls" not in recording.tables
    assert recording.steps.tolist() == list(range(0, 21, 2))
    assert list(recording.table("traders")) == ["step", "time", "id", "coins"]
    assert len(recording.table("traders", 3)["id"]) == 0
    first, *_ = sorted((out / "traders").iterdir())[1:]
    first.write_bytes(b"")  # which the last frame does not need
    assert recording.table("traders", 20, ["coins"])["coins"].tolist() == [20] * 3


def test_a_paused_run_is_flushed_in_time(sim, out, monkeypatch):
    monkeypatch.setattr(live, "FLUSH_SECONDS", 0.01)
    flushed = threading.Event()

    class Probe(sc.Recorder):
        def flush(self):
            flushed.set()

    sim.registry.add_recorder(".probe", Probe)
    sim.record(out.with_suffix(".probe"))
    sim.pause()
    sim.start(5)
    assert flushed.wait(10)


def test_reset_and_collection_end_a_recording(out):
    sim = sc.Simulation(Market, seed=1)
    sim.record(out)
    sim.step()
    sim.reset()
    sim.run(3)
    assert sc.open_recording(out).steps.tolist() == [0, 1]
    sim.record(out, overwrite=True)
    del sim
    gc.collect()
    assert sc.open_recording(out).steps.tolist() == [3]


def test_only_a_recording_is_overwritten_and_only_when_told(sim, out):
    with sim.record(out), pytest.raises(sc.InputError, match="another simulation"):
        sc.run(Market, record=out, overwrite=True)
    with pytest.raises(sc.InputError, match="--overwrite"):
        sc.run(Market, record=out)
    (out / "mine.txt").write_text("keep")
    sc.run(Market, steps=2, record=out, overwrite=True)
    assert sc.open_recording(out).steps.tolist() == [0, 1, 2]
    for other in (out.parent, out / "mine.txt"):
        with pytest.raises(sc.InputError, match="is no recording"):
            sim.record(other, overwrite=True)
    assert (out / "mine.txt").read_text() == "keep"


def test_version_1_opens():
    recording = sc.open_recording(FIXTURES / "recording-v1")
    assert (recording.manifest["version"], recording.manifest["seed"]) == (1, 1)
    assert recording.tables == ["metrics", "traders", "stalls", "notes", "trades", "settled"]
    assert recording.times.tolist() == [0, 1, 2]
    assert recording.table("traders", 2)["coins"].tolist() == [2, 2, 2]
    assert recording.table("stalls", 2)["value"].tolist() == [0, 1, 0, 0]
    assert recording.table("trades")["buyer"].tolist() == [2**60 + 1, 2**60 + 2]


def changed(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def halved(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("file", "harm", "message"),
    [
        ("", shutil.rmtree, "there is no recording"),
        ("manifest.json", Path.unlink, "not a swarmcore recording"),
        ("manifest.json", changed(format="other"), "not a swarmcore recording"),
        ("manifest.json", changed(version=2), "newer"),
        ("manifest.json", changed(tables={"metrics": {"folder": ".."}}), "damaged"),
        ("manifest.json", halved, "damaged"),
        ("traders", shutil.rmtree, "damaged"),
        ("traders/00000000.parquet", halved, "damaged"),
        ("traders/00000000.parquet", lambda p: p.rename(p.with_stem("00000001")), "missing"),
    ],
)
def test_a_bad_folder_gets_a_message(out, file, harm, message):
    shutil.copytree(FIXTURES / "recording-v1", out)
    harm(out / file)
    with pytest.raises(sc.InputError, match=message):
        sc.open_recording(out).table("traders")
