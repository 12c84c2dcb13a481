import errno
import json
import os
import resource
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import swarmcore as sc
from swarmcore.storage.recording import parquet_parts

MARKET = str(Path(__file__).parent / "fixtures" / "market.py")
Market = runpy.run_path(MARKET)["Market"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def content(path):
    recording = sc.open_recording(path)
    return {
        name: {column: values.tolist() for column, values in recording.table(name).items()}
        for name in recording.tables
    }


def straight(steps, **options):
    sc.run(Market, seed=1, steps=steps, record="straight", overwrite=True, **options)
    return content("straight")


def command(*arguments, **options):
    line = [sys.executable, "-m", "swarmcore", *arguments]
    return subprocess.run(line, capture_output=True, text=True, **options)


def saved_at_2_and_run_to_6():
    with sc.Simulation(Market, seed=1) as sim:
        sim.record("out")
        sim.run(2)
        sim.save("saved")
        sim.run(2)
        sim.world.log("later", n=1)
        sim.run(2)


def test_kill_9_then_resume():
    outputs = ["--record", "out", "--checkpoint", "saved", "--checkpoint-every", "7"]
    env = os.environ | {"MARKET_KILLED_AT": "18"}
    assert command("run", MARKET, "--seed", "1", *outputs, env=env).returncode == -signal.SIGKILL
    assert sc.open_recording("out").steps.tolist() == list(range(14))
    sc.resume("saved", world=MARKET)
    assert content("out") == straight(30)
    assert Path("out/metrics.csv").read_text().count("\n") == 32


@pytest.mark.parametrize("verb", ["run", "profile"])
def test_a_full_disk_is_one_message_and_can_be_resumed(verb):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    outputs = ["--record", "out", "--checkpoint", "saved", "--checkpoint-every", "40"]
    done = command(verb, MARKET, "--seed", "1", "--steps", "400", *outputs, preexec_fn=limit)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: cannot write the recording")
    assert done.stderr.count("\n") == 1
    assert Path("out/metrics.csv").read_text().endswith("\n")
    assert 40 < len(content("out")["metrics"]["step"]) < 400
    sc.resume("saved", world=MARKET)
    assert content("out") == straight(400)


def test_no_checkpoint_counts_on_rows_that_were_not_written(monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, "full")

    with sc.Simulation(Market, seed=1) as sim:
        sim.record("out")
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
            patch.setattr(parquet_parts.ParquetParts, "_write", full)
            sim.run(2)
        with pytest.raises(OSError, match="No space left"):
            sim.save("saved")


def test_a_script_that_never_closes_keeps_every_frame():
    script = "import swarmcore as sc; s = sc.Simulation('hello'); s.record('out'); s.step()"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert sc.open_recording("out").steps.tolist() == [0, 1]


@pytest.mark.parametrize("timing", [{}, {"every": 2}, {"every": 3}, {"interval": 0.5}])
@pytest.mark.parametrize("priority", [-1, 0, 2])
def test_a_checkpoint_within_a_tick(timing, priority):
    class Saver(Market):
        def setup(self):
            super().setup()
            self.schedule(3.5, self.arm)

        def arm(self):
            self.schedule(0.5, self.ask, priority=priority)

        def ask(self):
            if sim.running:
                sim.submit(sim.save, "saved")

    with sc.Simulation(Saver, seed=1) as sim:
        sim.record("out", **timing)
        sim.run(8)
    before = content("out")
    sc.resume("saved", world=Saver, overwrite=True)
    assert content("out") == before


def test_loading_touches_nothing_and_record_continues():
    saved_at_2_and_run_to_6()
    before = content("out")
    with sc.load("saved", world=Market) as sim:
        assert content("out") == before
        with pytest.raises(sc.InputError, match="every=1, not 2"):
            sim.record("out", every=2)
        with pytest.raises(sc.InputError, match="ended cleanly"):
            sim.record("out")
        sim.record("out", overwrite=True)
        assert content("out") == straight(2)
        assert sc.open_recording("out").table()["price"].dtype == int
        sim.run(3)
    assert content("out") == straight(5)


def test_checkpoints_may_be_resumed_in_any_order():
    saved_at_2_and_run_to_6()
    sc.resume("saved", world=Market, steps=3, checkpoint="fifth", overwrite=True)
    sc.resume("saved", world=Market, steps=7, overwrite=True)
    sc.resume("fifth", world=Market, steps=1, overwrite=True)
    assert content("out") == straight(6)
    sc.resume("saved", world=Market, steps=1, overwrite=True)
    with pytest.raises(sc.InputError, match="rows that it had at the checkpoint"):
        sc.resume("fifth", world=Market, steps=1)
    assert content("out") == straight(3)


@pytest.mark.parametrize("change", [{"seed": 2}, {"params": {"fee": 2}}])
def test_another_run_leaves_the_recording_alone(change):
    saved_at_2_and_run_to_6()
    before = content("out")
    with pytest.warns(UserWarning, match="not recorded.*another seed or parameters"):
        sc.resume("saved", world=Market, steps=1, **change)
    sc.resume("saved", world=Market, steps=1, record=False, **change)
    with pytest.raises(sc.InputError, match="another seed or parameters"):
        sc.resume("saved", world=Market, steps=1, record="out", **change)
    sc.resume("saved", world=Market, steps=1, record="branch", **change)
    assert content("out") == before
    assert sc.open_recording("branch").steps.tolist() == [2, 3]


def test_a_moved_or_copied_recording():
    saved_at_2_and_run_to_6()
    before = content("out")
    shutil.copytree("out", "copy/out")
    shutil.copy("saved", "copy")
    sc.resume("copy/saved", world=Market, steps=1, overwrite=True)
    assert (content("out"), content("copy/out")) == (before, straight(3))
    os.rename("out", "moved")
    with pytest.raises(sc.InputError, match=r"recording to .*out, but that is gone"):
        sc.resume("saved", world=Market, steps=2)
    sc.run(Market, seed=1, steps=1, record="out")
    with pytest.raises(sc.InputError, match="something else is there now"):
        sc.resume("saved", world=Market, steps=2, overwrite=True)
    sc.resume("saved", world=Market, steps=2, record=False)
    assert content("out") == straight(1)
    sc.resume("saved", world=Market, steps=2, record="moved", overwrite=True)
    assert content("moved") == straight(4)


def test_a_recorder_from_a_plugin():
    class Steps(sc.Recorder):
        def __init__(self, path, manifest, mark=None):
            super().__init__(path, manifest)
            self.steps = [] if mark is None else json.loads(path.read_text())["steps"][:mark]

        @classmethod
        def id_at(cls, path):
            return json.loads(path.read_text())["id"]

        def frame(self, frame):
            self.steps.append(frame.step)

        def flush(self):
            self.path.write_text(json.dumps({"id": self.manifest["id"], "steps": self.steps}))
            return len(self.steps)

    registry = sc.Registry()
    registry.add_recorder(".steps", Steps)
    with sc.Simulation(Market, registry=registry) as sim:
        sim.record("out.steps")
        sim.run(2)
        sim.save("saved")
        sim.run(5)
    with sc.load("saved", world=Market, registry=registry) as sim:
        sim.record("out.steps")
        sim.run(1)
    assert json.loads(Path("out.steps").read_text())["steps"] == [0, 1, 2, 3]
