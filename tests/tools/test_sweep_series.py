"""What a sweep records over time, and the pool that takes batches."""

import os
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import duckdb
import pandas
import polars
import pytest

import swarmcore as sc


class Saver(sc.State):
    coins: int = 0


class Bank(sc.World):
    class Params(sc.Params):
        rate: float | int = 1
        savers: int = 3
        total: int = 0
        killed: bool = False

    default_steps = 4

    def setup(self):
        self.savers, self.total = self.add_population("savers", Saver), 0

    def populate(self):
        self.savers.add(count=self.params.savers)

    def step(self):
        self.savers["coins"] += 1
        self.total += self.params.rate
        self.log("notes", text="=1+1", rate=self.params.rate)
        if self.params.killed:
            raise RuntimeError("no bank")

    def metrics(self):
        return {"total": self.total, "luck": self.steps * self.random.seed % 7, "time": 1}


def threaded(vary=None, world=Bank, **options):
    with ThreadPoolExecutor(2) as executor:
        return sc.sweep(world, vary, executor=executor, seed=1, **options)


def rows_by_each_reader(folder):
    frames = [
        pandas.read_parquet(folder),
        polars.read_parquet(folder).to_pandas(),
        duckdb.sql(f"select * from '{folder}/*.parquet'").df(),
    ]
    return [sorted(map(tuple, frame.values.tolist())) for frame in frames]


def test_a_series_is_each_runs_own_history():
    result = threaded({"rate": [1, 2], "total": [5]}, replicates=2, record_every=2)
    assert result.series.column_names == [
        "rate", "total", "replicate", "step", "time", "metrics.total", "luck", "time_",
    ]  # fmt: skip
    with sc.Simulation(Bank, seed=result.runs[-1]["seed"], params={"rate": 2}) as sim:
        history = sim.record(every=2)
        sim.run()
        assert result.series["luck"].to_pylist()[-3:] == history.table()["luck"].tolist()
    assert result.series["metrics.total"].to_pylist() == [0, 2, 4] * 2 + [0, 4, 8] * 2


def test_the_files_have_one_schema_as_values_widen(tmp_path):
    threaded({"rate": [1]}, record_columns="coins", out=tmp_path)
    result = threaded({"rate": [1, 0.5]}, record_columns="coins", out=tmp_path)
    assert result.ran == 1 and result.tables == ["metrics", "savers", "notes"]
    assert result.read("notes")["notes.rate"].to_pylist() == [1] * 4 + [0.5] * 4
    for name, folder in zip(
        result.tables, ["series", "tables/savers", "tables/notes"], strict=True
    ):
        rows = sorted(tuple(row.values()) for row in result.read(name).to_pylist())
        assert rows_by_each_reader(tmp_path / folder) == [rows] * 3
        assert sc.open_sweep(tmp_path).read(name) == result.read(name)
    assert not (tmp_path / ".scratch").exists()


def test_the_tables_are_the_same_on_any_workers(mpiexec, tmp_path):
    options = {"vary": {"infection": [0.1, 0.3]}, "replicates": 2, "steps": 3, "seed": 1}
    options |= {"params": {"size": 10}, "agents": {"host": 20}, "record_columns": "infected"}
    with ProcessPoolExecutor(2) as executor:
        ways = [
            {"workers": 1},
            {"workers": 2, "out": tmp_path},
            {"executor": executor},
            {"ranks": 2},
        ]
        first, *others = (sc.sweep("virus", **options, **way) for way in ways)
    for other in others:
        assert other.table == first.table
        assert [other.read(name) for name in other.tables] == list(map(first.read, first.tables))


def test_runs_without_their_series_are_done_again(tmp_path):
    vary = {"killed": [False, True]}
    threaded(vary, out=tmp_path)
    result = threaded(vary, out=tmp_path, record_every=1)
    assert result.ran == 2 and set(result.series["killed"].to_pylist()) == {False}
    next((tmp_path / "series").iterdir()).write_bytes(b"")  # as after a power cut
    assert threaded(vary, out=tmp_path, record_every=1).series == result.series
    with pytest.raises(sc.InputError, match=r"record\.every is 1 there, and 2 here"):
        threaded(vary, out=tmp_path, record_every=2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"record_every": 0}, "record_every"),
        ({"record_columns": "cions"}, "did you mean 'coins'"),
        ({"record_every": 2, "world": "clinic"}, "no steps"),
        ({"quantiles": [95]}, "between 0 and 1"),
    ],
)
def test_bad_options_are_found_before_any_run(options, words, tmp_path):
    with pytest.raises(sc.InputError, match=words):
        threaded(out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_sweep_without_a_series_says_how_to_get_one():
    with pytest.raises(sc.InputError, match="record_every"):
        threaded().series  # noqa: B018


def test_a_killed_sweep_leaves_whole_files_and_goes_on(tmp_path):
    call = "sc.sweep('flock', agents={'bird': 3}, replicates=9, steps=2, seed=1, workers=1, "
    call += f"record_columns='x', out={str(tmp_path)!r}, progress=%s)"
    kill = "lambda done, total: done == 4 and os.kill(os.getpid(), 9)"
    done = subprocess.run([sys.executable, "-c", f"import os, swarmcore as sc; {call % kill}"])
    assert done.returncode == -signal.SIGKILL
    assert [len(rows) for rows in rows_by_each_reader(tmp_path / "tables/birds")] == [4 * 9] * 3
    assert sc.open_sweep(tmp_path).series.num_rows == 4 * 3
    assert eval(call % None).ran == 5
    assert [len(rows) for rows in rows_by_each_reader(tmp_path / "tables/birds")] == [9 * 9] * 3


def test_series_on_the_disk_are_not_kept_in_memory(tmp_path):
    def peak(replicates):
        tracemalloc.start()
        options = {"steps": 1000, "record_every": 1, "out": tmp_path / str(replicates)}
        sc.sweep("flock", agents={"bird": 1}, replicates=replicates, workers=1, **options)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # which imports what is needed
    assert peak(20) < 1.5 * peak(2)


class Where(sc.World):
    class Params(sc.Params):
        x: int = 0

    default_steps = 1

    def step(self):
        if self.params.x < 0:
            os.kill(os.getpid(), 9)

    def metrics(self):
        return {"process": os.getpid(), "x2": self.params.x**2}


def test_a_pool_keeps_its_worker_and_its_runs():
    with sc.SweepPool(Where, workers=1) as pool:
        first, second = pool.run([{"x": 1}, {"x": 2}]), pool.run(vary={"x": [2, 3]})
        assert (second.ran, second.table["x2"].to_pylist()) == (1, [4, 9])
        assert len({*first.table["process"].to_pylist(), *second.table["process"].to_pylist()}) == 1
        with pytest.raises(sc.InputError, match="in setting 0"):
            pool.run([{"x": "many"}])
        assert "signal 9" in pool.run([{"x": -1}]).failures[0]["error"]
        process = pool.run([{"x": 4}]).runs[0]["metrics"]["process"]
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
    with pytest.raises(sc.StateError, match="closed"):
        pool.run([{"x": 5}])
