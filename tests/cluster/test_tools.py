"""The profiler and sweeps, on real ranks."""

import json
import os
import signal
import subprocess
import sys
import time

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main

MODEL = """
import os, time
import swarmcore as sc

class Risky(sc.World):
    class Params(sc.Params):
        fate: str = "fine"

    default_steps = 2

    def step(self):
        if self.params.fate == "raises":
            raise ValueError("no luck")
        if self.params.fate == "dies":
            os._exit(3)
        if self.params.fate == "hangs":
            open("hanging", "w").close()
            time.sleep(600)

    def metrics(self):
        return {"letters": len(self.params.fate)}
"""
FATES = {"fate": ["raises", "dies", "fine"]}
SWEEP = ["-m", "swarmcore", "sweep", "risky.py", "--seed", "1", "--out", "runs"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "risky.py").write_text(MODEL)
    return tmp_path


def test_the_profile_has_every_rank_and_counts_the_whole_run(mpiexec_path, folder):
    options = {"seed": 1, "steps": 5, "agents": {"bird": 300, "bird-python": 100}}
    alone = sc.profile("flock", **options)
    report = sc.profile("flock", ranks=2, trace="trace.json", **options)
    assert report.keys() == alone.keys()
    for key in "digest", "agent_steps", "queries", "neighbors_per_query":
        assert report[key] == alone[key]
    assert {row["name"]: row["turns"] for row in report["classes"]} == {
        "bird": 1500,
        "bird-python": 500,
    }
    assert [row["agents"] for row in report["memory"]] == [400]
    assert sum(report["parts"].values()) == pytest.approx(report["run_seconds"])
    ranks = report["ranks"]
    assert [row["rank"] for row in ranks] == [0, 1]
    assert sum(row["agents"] for row in ranks) == 400
    for key in "compute_seconds", "wait_seconds", "sent_bytes", "messages", "exchanges":
        assert all(row[key] > 0 for row in ranks), key
    spent = sum(row[f"{part}_seconds"] for row in ranks for part in ("compute", "border", "wait"))
    assert spent / 2 == pytest.approx(report["run_seconds"], rel=0.05)
    assert json.loads((folder / "trace.json").read_text())["traceEvents"]


def test_the_profile_command_has_a_line_for_each_rank(mpiexec_path):
    done = CliRunner().invoke(main, ["profile", "flock", "--steps", "3", "--ranks", "2"])
    assert done.exit_code == 0, done.output
    (table,) = [part for part in done.stdout.split("\n\n") if part.startswith("Rank")]
    assert [line.split()[0] for line in table.splitlines()] == ["Rank", "0", "1"]


def test_a_sweep_on_ranks_has_the_table_and_failures_of_local_workers(mpiexec, folder):
    local = sc.sweep("risky.py", FATES, seed=1, workers=2)
    assert "ValueError: no luck" in local.failures[0]["error"]
    assert "exit status 3" in local.failures[1]["error"]

    counts = []
    spread = sc.sweep("risky.py", FATES, seed=1, ranks=3, progress=lambda *n: counts.append(n))
    assert spread.table == local.table
    assert counts == [(done, 3) for done in range(4)]

    done = mpiexec(2, *SWEEP, "--vary", "fate=raises,dies,fine", "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["failures"] == local.failures
    assert done.stderr.count("Failed: ") == 2
    assert pq.read_table("runs/results.parquet") == local.table


def test_every_rank_of_a_program_gets_the_sweeps_result_or_error(mpiexec, folder):
    (folder / "script.py").write_text(
        MODEL
        + """
if __name__ == "__main__":
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    try:
        sc.sweep(Risky, {"fat": [1]}, comm=comm)
    except sc.InputError:
        seen = comm.gather(sc.sweep(Risky, {"fate": ["a", "bb"]}, comm=comm))
    if comm.rank == 0:
        print(seen[0] == seen[1], *seen[1].table["letters"])
"""
    )
    done = mpiexec(2, "script.py")
    assert done.stdout.split() == ["True", "1", "2"], done.stderr


@pytest.mark.parametrize("own_mpiexec", [False, True], ids=["ranks", "mpiexec"])
def test_a_stopped_sweep_keeps_its_runs_and_waits_for_none(own_mpiexec, mpiexec_path, folder):
    launcher = [mpiexec_path, "-n", "2"] * own_mpiexec
    command = [*launcher, sys.executable, *SWEEP, "--vary", "fate=fine,hangs", "--ranks", "2"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            deadline, journal = time.monotonic() + 30, folder / "runs" / "runs.jsonl"
            while not ((folder / "hanging").exists() and journal.stat().st_size):
                assert time.monotonic() < deadline and process.poll() is None
                time.sleep(0.02)
            os.killpg(process.pid, signal.SIGTERM)
            _, err = process.communicate(timeout=15)
        finally:
            process.kill()
    assert process.returncode == 143
    assert err.count("Stopped by SIGTERM.") == 1
    assert pq.read_table("runs/results.parquet")["fate"].to_pylist() == ["fine"]
