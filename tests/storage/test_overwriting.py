"""Without `overwrite`, no output destroys what another run or program has written."""

import contextlib
import json
import os
import runpy
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.runtime.outputs import Outputs
from swarmcore_crowd import jupedsim as jps

Market = runpy.run_path(str(Path(__file__).parent / "fixtures" / "market.py"))["Market"]
RELEASED = Path(__file__).parent / "fixtures" / "released-1"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@contextlib.contextmanager
def refused(words, error=sc.InputError):
    before = files()
    with pytest.raises(error, match=words):
        yield
    assert files() == before


def resume(path, **options):
    return sc.resume(path, world=Market, **{"steps": 1} | options)


def steps_in(path):
    return sc.load(path, world=Market).steps


@pytest.mark.parametrize("start", [sc.run, sc.profile])
def test_a_new_run_leaves_a_checkpoint(start):
    start(Market, seed=1, steps=3, checkpoint="a")
    with refused("swarmcore resume a --checkpoint a"):
        start(Market, seed=1, steps=3, checkpoint="a", record="out")
    start(Market, seed=1, steps=1, checkpoint="a", overwrite=True)
    assert (steps_in("a"), os.listdir()) == (1, ["a"])


def test_a_resume_replaces_only_what_it_goes_on_from():
    sc.run(Market, seed=1, steps=2, checkpoint="a")
    shutil.copy("a", "early")
    shutil.copy("a", "copy")
    os.symlink("a", "link")
    resume("a", checkpoint="copy")
    resume("a", checkpoint="link", seed=1, params={"fee": 1})
    for change in {"seed": 2}, {"params": {"fee": 2}}:
        with refused("another seed or parameters"):
            resume("a", checkpoint="./a", **change)
    with refused("other than the one that this run goes on from"):
        resume("early", checkpoint="a")
    resume("a", checkpoint="a", seed=2, overwrite=True)
    assert [steps_in(name) for name in ("a", "link", "copy", "early")] == [4, 4, 3, 2]


def test_a_released_checkpoint_is_resumed_onto_itself():
    shutil.copy(RELEASED / "unfinished.ckpt", "a")
    sc.resume("a", steps=1, checkpoint="a", record=False)
    assert sc.load("a").steps == 4


def test_a_checkpoint_that_has_moved_on_since_it_was_loaded():
    sc.run(Market, seed=1, steps=2, checkpoint="a")
    late = sc.load("a", world=Market)
    resume("a", steps=5, checkpoint="a")
    with refused("other than the one"):
        sc.profile(late, steps=1, checkpoint="a")


def test_live_runs_share_no_checkpoint():
    os.symlink(".", "here")
    os.symlink("a", "link")
    with sc.Simulation(Market) as sim, Outputs(checkpoint="a").kept(sim):
        for name in "a", "link", "here/a", Path("a").absolute():
            with refused("still writing"):
                sc.run(Market, steps=1, checkpoint=name, overwrite=True)
            with refused("still writing"):
                sim.fork().save(name)
        sim.save("link")
    sc.Simulation("hello").save("a")
    assert sorted(os.listdir()) == ["a", "here", "link"]


def test_a_killed_run_frees_its_files_even_if_its_child_lives():
    script = """
import os, sys, swarmcore as sc
from swarmcore.runtime.outputs import Outputs
with sc.Simulation("hello") as sim, Outputs(checkpoint="a", record="out").kept(sim):
    sim.save("a")
    sim.run(3)
    if parent := os.getpid() if os.fork() else None:
        os.kill(parent, 9)
    print(flush=True)
    sys.stdin.read()
    os._exit(0)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as killed:
        assert killed.stdout.readline() and killed.wait() == -signal.SIGKILL
        sc.resume("a", steps=1, checkpoint="a")
    assert sorted(os.listdir()) == ["a", "out"]
    assert sc.open_recording("out").steps.tolist() == [0, 1]


@pytest.mark.parametrize("name", ["out", "out.sqlite"])
def test_live_runs_share_no_recording(name):
    with sc.Simulation("crowd", seed=1) as sim:
        sim.record(name)
        sim.save("a")
        with refused("another simulation is recording"):
            sc.resume("a", steps=1)
        with refused("another simulation is recording"):
            sc.run("crowd", steps=1, record=name, overwrite=True)
    assert sorted(os.listdir()) == ["a", name]


@pytest.mark.parametrize("name", ["out", "out.sqlite"])
def test_only_what_a_failed_run_added_is_cut(name):
    def fail_later():
        with pytest.raises(ZeroDivisionError), sc.load("late") as sim:
            sim.record(name)
            sim.schedule(3.5 * sim.world.dt, lambda: 1 / 0)
            sim.run(9)

    sc.run("crowd", seed=1, steps=1, checkpoint="early", record=name)
    sc.resume("early", steps=2, checkpoint="late")
    fail_later()
    with refused("ended cleanly.*--no-record.*--overwrite"):
        sc.resume("early", steps=1)
    fail_later()
    sc.resume("late", steps=1)
    with refused("ended cleanly"):
        sc.resume("late", steps=1)


def test_the_command_says_when_it_does_not_record():
    def command(*words):
        return CliRunner().invoke(main, ["resume", "a", "--steps", "1", *words])

    sc.run("hello", seed=1, steps=1, checkpoint="a", record="out")
    assert command().exit_code == 0
    before = files()
    assert command().exit_code == command("--no-record", "--record", "b").exit_code == 2
    look, what_if = command("--no-record"), command("--seed", "2")
    assert (look.exit_code, look.stderr, what_if.exit_code) == (0, "", 0)
    assert what_if.stderr.startswith("Note: this run is not recorded")
    assert files() == before


def test_one_path_for_two_outputs():
    for other in "trace", "record":
        with refused("is given for the checkpoint and the"):
            sc.profile(Market, steps=1, checkpoint="a", overwrite=True, **{other: "./a"})


@pytest.mark.parametrize("name", ["a.json", "a.png", "a.gif", "a.mp4"])
def test_a_file_of_another_kind_is_judged_by_content(name):
    def write(**options):
        if name == "a.json":
            return sc.profile("hello", steps=1, trace=name, **options)
        return sc.render_to("flock", name, steps=1, size=(64, 64), **options)

    if name == "a.mp4":
        pytest.importorskip("av")
    Path("mine").write_text(text := json.dumps({"results": [1]}))
    os.symlink("mine", name)
    with refused(f"{name} exists and is no .*--overwrite"):
        write()
    write(overwrite=True)
    write()
    assert Path(name).is_symlink() and Path("mine").read_bytes() != text.encode()
    assert sorted(os.listdir()) == [name, "mine"]


def test_jupedsims_writers_leave_other_data():
    h5py = pytest.importorskip("h5py")
    Path("notes").write_text("mine")
    with h5py.File("other.h5", "w") as file:
        file["results"] = [1]
    for name in "notes", "other.h5":
        with refused("holds no trajectories", jps.TrajectoryWriter.Exception):
            jps.Hdf5TrajectoryWriter(output_file=name)
    with contextlib.closing(sqlite3.connect("other.db")) as db:
        db.execute("CREATE TABLE geometry (shape)")
    with refused("table geometry would be lost", jps.TrajectoryWriter.Exception):
        jps.SqliteTrajectoryWriter(output_file="other.db").begin_writing(None)
