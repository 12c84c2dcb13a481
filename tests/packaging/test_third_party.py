"""Other people's packages, really built and installed, seen through the command line."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import swarmcore
from swarmcore.kernel.abi import ABI

HERE = Path(__file__).parent


def install(source, target):
    options = ["--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir", "--target"]
    command = [sys.executable, "-m", "pip", "install", *options, target, source]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return target


def installed(name, tmp_path_factory):
    folder = tmp_path_factory.mktemp(name)
    return install(shutil.copytree(HERE / name, folder / "source"), folder / "site")


@pytest.fixture(scope="module")
def extras(tmp_path_factory):
    return installed("extras", tmp_path_factory)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return installed("faulty", tmp_path_factory)


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    return installed("ring", tmp_path_factory)


def cli(line, *sites, status=0):
    path = os.pathsep.join(filter(None, [*map(str, sites), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-m", "swarmcore", *line.split()],
        env=os.environ | {"PYTHONPATH": path},
        cwd=sites[0].parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def report(line, *sites):
    return json.loads(cli(f"{line} --json", *sites).stdout)


def test_listed_with_their_package(extras):
    found = report("list", extras)
    packages = {entry["name"]: entry["package"] for entry in found["worlds"] + found["agents"]}
    added = {name for name, package in packages.items() if package == "swarm-extras"}
    assert added == {"meadow", "firefly", "park", "statue", "swift"}
    assert packages["flock"] == "swarmcore-sim"
    assert found["problems"] == []
    assert "swarm-extras" in cli("list", extras).stdout


def test_a_new_world(extras):
    result = report("run meadow --seed 1 --steps 10", extras)
    assert result["agents"] == 500
    assert 25 < result["metrics"]["lit"] < 80  # all have just charged, and one in ten flashes


def test_a_subclass_of_a_bundled_world(extras):
    result = report("run park --seed 1 --steps 5 --set size=30 --agents curler=9", extras)
    assert result["metrics"]["area"] == 900
    assert result["metrics"]["walked"] > 0


def test_a_python_agent_for_a_bundled_world(extras):
    result = report("run wander --seed 1 --steps 5 --agents statue=7", extras)
    assert (result["agent_steps"], result["metrics"]["walked"]) == (35, 0)


def test_a_compiled_agent_for_a_bundled_world(extras):
    alone = report("run flock --seed 1 --steps 2 --agents swift=50", extras)
    assert alone["metrics"]["polarization"] == 1
    mixed = "run flock --seed 1 --steps 3 --set size=999 --agents swift=9000 --agents bird=9000"
    assert len({report(f"{mixed} --threads {n}", extras)["digest"] for n in (1, 3)}) == 1


def test_a_broken_plugin_is_named_and_the_others_work(faulty):
    warning = cli("list", faulty).stderr
    assert "broken (swarm-faulty)" in warning
    assert "the licence has expired" in warning
    assert report("run flock --steps 1", faulty)["steps"] == 1


def test_a_name_claimed_twice_names_both(extras, faulty):
    error = cli("run meadow", extras, faulty, status=2).stderr
    assert "swarm-extras" in error
    assert "swarm-faulty" in error
    assert report("run park --steps 1", extras, faulty)["steps"] == 1


def test_a_plugin_built_for_another_abi_is_refused(tmp_path):
    # An edited copy stands in for the .pxd files of another release.
    source = shutil.copytree(HERE / "extras", tmp_path / "source")
    other = source / "other"
    ours = Path(swarmcore.__file__).parent
    shutil.copytree(ours, other / "swarmcore", ignore=shutil.ignore_patterns("*.so", "*.pyc"))
    for path, old, new in [
        (other / "swarmcore/kernel/abi.pxd", f"Abi{ABI}:", f"Abi{ABI + 1}:"),
        # Cython would notice this one too, with a message that helps nobody. Ours must come first.
        (
            other / "swarmcore/model/compiled.pxd",
            "cdef Turn me",
            "cdef int more[99]\n    cdef Turn me",
        ),
        (source / "setup.py", "swarmcore.get_include()", "'other'"),
    ]:
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    found = report("list", install(source, tmp_path / "site"))
    [problem] = found["problems"]
    assert "swift (swarm-extras)" in problem
    assert f"ImportError: this module was compiled for swarmcore ABI {ABI + 1}" in problem
    assert "reinstall" in problem
    assert "swift" not in [agent["name"] for agent in found["agents"]]


def test_a_new_space_runs_paints_records_and_resumes(ring):
    whole = report("run road --seed 1 --steps 20", ring)
    assert 0.3 < whole["metrics"]["speed"] < 1.25  # the mean gap is 2.5
    report("run road --seed 1 --steps 8 --checkpoint road.ckpt --record drive", ring)
    assert report("resume road.ckpt --steps 12", ring)["digest"] == whole["digest"]

    cars = swarmcore.open_recording(ring.parent / "drive").table("cars", 20)
    assert len(cars["along"]) == 40 and np.ptp(cars["along"]) > 50
    cli("render road --seed 1 --steps 20 --out live.png", ring)
    cli("render drive --out replay.png", ring)
    live, replay = (np.asarray(Image.open(ring.parent / f"{n}.png")) for n in ("live", "replay"))
    assert np.array_equal(live, replay)
    assert len(np.unique(live.reshape(-1, live.shape[2]), axis=0)) > 3  # more than a bare floor


def test_a_new_space_passes_the_checks(ring, mpiexec_path):
    assert "failed" not in cli("check road --steps 5 --set shared=true", ring).stdout


def test_a_new_space_is_refused_on_ranks_unless_it_has_a_partition(ring, mpiexec_path):
    refusal = cli("run road --ranks 2", ring, status=2).stderr
    assert "Ring(length=100) cannot be partitioned" in refusal
    run = "run road --seed 1 --steps 30 --set shared=true"
    assert report(f"{run} --ranks 2", ring)["digest"] == report(run, ring)["digest"]


def test_a_new_command_is_loaded_only_when_used(ring):
    listing = cli("--help", ring)
    assert "Count the laps in a distance." in listing.stdout
    assert "loading" not in listing.stderr + cli("list", ring).stderr
    assert cli("laps 250", ring).stdout == "2.5\n"
    assert "'lost' of swarm-ring, ring.missing:lost, failed" in cli("lost", ring, status=2).stderr
    assert "No such command" in cli("lapz", ring, status=2).stderr
