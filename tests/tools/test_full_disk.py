"""A full disk gives one message and status 2, and leaves earlier files whole."""

import contextlib
import errno
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore_crowd import jupedsim as jps

WRITER = """
import errno, os
import swarmcore as sc

class Writer(sc.World):
    def step(self):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "notes")
"""


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)  # Python would keep a truncated .pyc
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def assert_one_message(status, text, words):
    assert (status, text.count("\n"), text.count("cannot write")) == (2, 1, 1), text
    assert words in text


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("render flock --steps 1 --size 64 --overwrite --out old.png", "PNG picture old.png"),
        ("render flock --steps 1 --size 64 --overwrite --out old.gif", "GIF film old.gif"),
        ("render out --size 64 --overwrite --out old.gif", "GIF film old.gif"),
        ("render out --size 64x64 --overwrite --out old.mp4", "MP4 film old.mp4"),
        ("profile hello --steps 9 --overwrite --trace old.png", "trace old.png"),
        ("run hello --steps 1 --checkpoint new", "the checkpoint"),
        ("run crowd --steps 1 --record new.sqlite", "the recording"),
        ("check hello --only resume", "the checkpoint"),
        ("new fresh", "fresh"),
    ],
)
def test_a_file(line, words):
    if "mp4" in line:
        pytest.importorskip("av")
    sc.run("flock", seed=1, steps=2, record="out")
    old = [Path(f"old.{suffix}") for suffix in ("png", "gif", "mp4")]
    for path in old:
        path.write_text("old")
    before = sorted(os.listdir())
    with room_for(200):
        result = CliRunner().invoke(main, line.split())
    assert_one_message(result.exit_code, result.stderr, words)
    assert sorted(os.listdir()) == before and {path.read_text() for path in old} == {"old"}


def test_a_models_own_file():
    Path("writer.py").write_text(WRITER)
    for verb in "run", "check":
        result = CliRunner().invoke(main, [verb, "writer.py"])
        assert_one_message(result.exit_code, result.stderr, f"notes: {os.strerror(errno.ENOSPC)}")


def test_a_trace_that_fails_costs_no_checkpoint():
    if not os.path.exists("/dev/full"):
        pytest.skip("this system has no /dev/full")
    with pytest.raises(sc.InputError, match="cannot write the trace"):
        sc.profile("hello", steps=2, checkpoint="a", trace="/dev/full")
    assert sc.load("a").steps == 2


@pytest.mark.parametrize(
    "line", ["-m swarmcore --help", "-u -m swarmcore run hello --steps 1 --json"]
)
def test_standard_output(line):
    with open("log", "w") as log:
        done = subprocess.run(
            [sys.executable, "-B", *line.split()],
            stdout=log,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
        )
    message = done.stderr[done.stderr.index("Error") :]
    assert_one_message(done.returncode, message, "standard output")
    assert "Traceback" not in done.stderr


def test_an_hdf5_file_keeps_its_last_commit():
    h5py = pytest.importorskip("h5py")
    options = {"every_nth_frame": 1, "commit_every_nth_write": 20, "compression_level": 0}
    writer = jps.Hdf5TrajectoryWriter(output_file="a.h5", **options)
    room = [(0, 0), (9, 0), (9, 9), (0, 9)]
    sim = jps.Simulation(
        model=jps.CollisionFreeSpeedModel(), geometry=room, trajectory_writer=writer
    )
    stage = sim.add_waypoint_stage((8, 8), 0.1)
    journey = sim.add_journey(jps.JourneyDescription([stage]))
    sim.add_agent(
        jps.CollisionFreeSpeedModelAgentParameters(
            journey_id=journey, stage_id=stage, position=(1, 1)
        )
    )
    with room_for(300_000), pytest.raises(writer.Exception, match="cannot write to a"):
        sim.iterate(50)
    writer.close()
    with h5py.File("a.h5") as file:
        assert file["trajectory"]["frame"].tolist() == list(range(20))
