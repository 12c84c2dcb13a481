"""What a release stored still opens whole, and its runs still give their results."""

import json
import platform
import runpy
from pathlib import Path

import pytest

import swarmcore as sc

HERE = Path(__file__).parent
FOLDER = HERE / "fixtures" / "released-1"
released = runpy.run_path(str(HERE / "released.py"))
RUNS, results_of = released["RUNS"], released["results_of"]
PINNED = json.loads((FOLDER / "results.json").read_text())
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


def test_a_checkpoint_opens_whole_and_goes_on(name):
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
    with sc.Simulation(seed=7, **options) as sim:
        sim.run(until=end)
        assert results_of(sim) == PINNED[name]["end"]
