"""What a release stored still opens whole, and its runs still give their results."""

import json
import platform
import runpy
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import swarmcore as sc
from swarmcore.model.agents.state import added_columns
from swarmcore.render.drawing import draw
from swarmcore.render.replay import Replay
from swarmcore_crowd import Person

HERE = Path(__file__).parent
FOLDER = HERE / "fixtures" / "released-1"
released = runpy.run_path(str(HERE / "released.py"))
RUNS, results_of, present = released["RUNS"], released["results_of"], released["present"]
PINNED = json.loads((FOLDER / "results.json").read_text())
# Digests cover the names of classes, and these worlds' agents have been renamed since. Whichever
# versions of them a run had, it now has its world's digest. All else stays as it was released.
DIGESTS = json.loads((FOLDER.parent / "digests-since-released-1.json").read_text())
RENAMED = [name for name in RUNS if RUNS[name][0]["world"] in DIGESTS]
for each in RENAMED:
    for moment, digest in DIGESTS[RUNS[each][0]["world"]].items():
        PINNED[each][moment]["digest"] = digest
# The crowd's people have more columns since, and start and walk differently.
CROWD_DIGEST = "5ca6e5917bf9ebee5ed7fa6995dfc5c7"
# These use the maths library, whose last bits differ between kinds of processor.
ON_ARM_LINUX_ALONE = {"wander", "flock", "clinic", "crowd", "ants"}


@pytest.fixture(params=RUNS)
def name(request):
    if RUNS[request.param][0]["world"] not in sc.Registry.installed().world_names():
        pytest.skip("the ants are installed only by `make test-ants`")
    return request.param


def repeats_here(name):
    on_arm_linux = (platform.system(), platform.machine()) == ("Linux", "aarch64")
    return on_arm_linux or RUNS[name][0]["world"] not in ON_ARM_LINUX_ALONE


def test_the_crowds_checkpoint_opens_whole_and_everybody_gets_out():
    with sc.load(FOLDER / "crowd.ckpt") as sim:
        added = {column.name for column in added_columns(Person)}
        stored = {name: values for name, values in sim.table().items() if name not in added}
        saved, pinned = results_of(sim), PINNED["crowd"]["saved"]
        assert {"people": released["fingerprint"](stored)} == pinned["tables"]
        assert [saved[key] for key in ("time", "turns")] == [pinned["time"], pinned["turns"]]
        assert saved["metrics"] == pinned["metrics"]
        sim.run()
        assert sim.metrics()["exited"] == 300


def test_a_checkpoint_opens_whole_and_goes_on(name):
    if name == "crowd":
        pytest.skip("it has a test of its own")
    with sc.load(FOLDER / f"{name}.ckpt") as sim:
        saved = results_of(sim)
        sim.run(until=RUNS[name][2])
        if repeats_here(name):
            assert saved == PINNED[name]["saved"]
            assert results_of(sim) == PINNED[name]["end"]
        assert saved["tables"] == PINNED[name]["saved"]["tables"]
        assert sim.now == PINNED[name]["end"]["time"]


def test_a_recording_opens_whole_and_replays(name, tmp_path):
    contents = released["contents_of"](sc.open_recording(FOLDER / name))
    assert contents == {key: PINNED[name][key] for key in ("times", "tables")}
    sc.render_to(FOLDER / name, tmp_path / "last.png", size=64)
    assert (tmp_path / "last.png").stat().st_size


def test_a_new_run_gives_the_pinned_results(name):
    if not repeats_here(name):
        pytest.skip("its results are pinned for Linux on Arm")
    options, _, end = RUNS[name]
    with sc.Simulation(seed=7, **present(options)) as sim:
        sim.run(until=end)
        if name == "crowd":
            assert sim.digest() == CROWD_DIGEST
        else:
            assert results_of(sim) == PINNED[name]["end"]


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("name", RENAMED)
def test_renamed_agents_load_as_a_new_run_has_them(name, compile, tmp_path):
    options, middle, end = RUNS[name]
    with (
        sc.load(FOLDER / f"{name}.ckpt", compile=compile) as old,
        sc.Simulation(seed=7, **present(options)) as new,
    ):
        new.run(until=middle)
        old.save(tmp_path / "old"), new.save(tmp_path / "new")
        assert (tmp_path / "old").read_bytes() == (tmp_path / "new").read_bytes()
        old.run(until=end)
        assert results_of(old) == PINNED[name]["end"]
        old.reset()
        old.run(until=end)
        assert results_of(old) == PINNED[name]["end"]


def assert_look_alike(old, new):
    old, new = Replay(old), Replay(new)
    assert old.times.tolist() == new.times.tolist()
    for k in range(len(new.times)):
        ours, theirs = old.paint(k), new.paint(k)
        assert old.note is None and ours.legends == theirs.legends != []
        assert np.array_equal(draw(ours, 100), draw(theirs, 100))
        assert all(old.inspect(k, id) == new.inspect(k, id) for id in range(0, 60, 7))


@pytest.mark.parametrize("name", RENAMED)
def test_renamed_agents_replay_as_a_new_run_does(name, tmp_path):
    options, middle, _ = RUNS[name]
    with sc.Simulation(seed=7, **present(options)) as sim:
        sim.record(tmp_path / "new", interval=middle / 2)
        sim.run(until=middle)
    assert_look_alike(FOLDER / name, tmp_path / "new")


def test_a_resumed_run_continues_its_recording(tmp_path):
    old, new = shutil.copytree(FOLDER / "unfinished", tmp_path / "unfinished"), tmp_path / "new"
    options, middle, end = RUNS["virus-mixed"]
    saved = shutil.copy(FOLDER / "unfinished.ckpt", tmp_path)
    with pytest.raises(sc.InputError, match="ended cleanly"):
        sc.resume(saved, until=end)
    (old / ".scratch").mkdir()  # as a killed run left it
    result = sc.resume(saved, until=end)
    assert result["digest"] == PINNED["virus-mixed"]["end"]["digest"]
    sc.run(seed=7, **present(options), until=end, record=new)
    contents_of = released["contents_of"]
    assert contents_of(sc.open_recording(old)) == contents_of(sc.open_recording(new))
    assert_look_alike(old, new)
    hosts = sc.open_recording(old).table("hosts")
    assert set(hosts["kind"][hosts["time"] <= middle]) == {"host", "host-python"}
    assert set(hosts["kind"][hosts["time"] > middle]) == {"host"}


def test_a_sweep_opens_whole_and_a_new_one_gives_its_metrics():
    old = sc.open_sweep(FOLDER / "sweep")
    assert (old.world, old.seed, old.ran, len(old.runs)) == ("wolfsheep", 7, 0, 4)
    assert old.table.equals(pq.read_table(FOLDER / "sweep" / "results.parquet"))
    new = sc.sweep(**released["SWEEP"] | {"vary": {"agents.wolf": [6, 10]}}, workers=1)
    assert [run["metrics"] for run in new.runs] == [run["metrics"] for run in old.runs]


@pytest.mark.parametrize(
    ("key", "words"),
    [("agents.wolf-python", "now called 'wolf'"), ("agents.wolf", "code has changed.*open_sweep")],
)
def test_a_new_sweep_leaves_the_old_runs_alone(key, words, tmp_path):
    folder = shutil.copytree(FOLDER / "sweep", tmp_path / "sweep")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(sc.InputError, match=words):
        sc.sweep(**released["SWEEP"] | {"vary": {key: [2, 6]}}, workers=1, out=folder)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
