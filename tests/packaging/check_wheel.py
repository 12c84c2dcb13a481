"""A wheel built from the sdist is complete, and works in a clean environment.

That environment has the lowest versions that pyproject.toml allows. This needs a package index and
a finished build, so pytest collects it only when it is named: `make test-wheel`.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

import swarmcore as sc

ROOT = Path(__file__).parents[2]
PACKAGES = [ROOT / "swarmcore", *ROOT.glob("plugins/*/swarmcore_*")]


def run(*command, cwd):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shell(line, venv, cwd):
    """Run a line as somebody who has activated the environment."""
    return run("sh", "-c", f". {shlex.quote(str(venv / 'bin/activate'))} && {line}", cwd=cwd)


def build(kind, source, out):
    run(
        sys.executable,
        "-m",
        "build",
        f"--{kind}",
        "--no-isolation",
        "-x",
        "--outdir",
        out,
        cwd=source,
    )
    [built] = out.iterdir()
    return built


def sources():
    """Each file of our packages: its path in the checkout, and once installed."""
    return {
        path.relative_to(ROOT).as_posix(): path.relative_to(package.parent).as_posix()
        for package in PACKAGES
        for path in package.rglob("[!.]*")
        if path.is_file() and path.suffix not in {".so", ".pyc", ".c"}
    }


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    return build("sdist", ROOT, tmp_path_factory.mktemp("sdist"))


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    run("tar", "xzf", sdist, cwd=folder)
    [source] = folder.iterdir()
    # The sdist keeps the dates of the sources, so the checkout's binaries count as up to date.
    shutil.copytree(ROOT / "build/release", source / "build/release")
    return build("wheel", source, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    lowest = folder / "lowest.txt"
    lowest.write_text(run(sys.executable, Path(__file__).with_name("lowest.py"), cwd=folder))
    run(folder / "bin/pip", "install", "--no-compile", "-c", lowest, wheel, "pytest", cwd=folder)
    return folder


def test_the_sdist_holds_the_sources_and_nothing_built(sdist):
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert not sources().keys() - names
    assert not [name for name in names if name.endswith((".c", ".so"))]


def test_the_wheel_holds_binaries_pxd_files_and_types(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    binaries = {name for name in names if name.endswith(".so")}
    compiled = {name for name in sources().values() if name.endswith(".pyx")}
    assert names - binaries == set(sources().values()) - compiled
    assert compiled <= {name.partition(".")[0] + ".pyx" for name in binaries}
    assert {f"{package.name}/py.typed" for package in PACKAGES} <= names
    assert wheel.name.startswith(f"swarmcore_sim-{sc.__version__}-")


def test_every_bundled_plugin_has_an_entry_point():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert {package.name for package in PACKAGES[1:]} <= {
        *project["entry-points"]["swarmcore"].values()
    }


def test_every_world_runs_outside_the_checkout(venv, tmp_path):
    def report(*arguments):
        return json.loads(run(venv / "bin/swarmcore", *arguments, "--json", cwd=tmp_path))

    found = report("list")
    assert found["problems"] == []
    assert {"flock", "hello", "wander"} <= {world["name"] for world in found["worlds"]}
    for world in found["worlds"]:
        if not any(parameter["required"] for parameter in world["parameters"]):
            result = report("run", world["name"], "--seed", "1", "--until", "20")
            if world["name"] == "crowd":
                # Where it starts follows shapely's triangles, which differ between versions. So
                # the checkout's code runs it with this environment's libraries.
                path = shlex.quote(f"{ROOT}:{ROOT}/plugins/crowd")
                line = f"PYTHONPATH={path} swarmcore run crowd --seed 1 --until 20 --json"
                expected = json.loads(shell(line, venv, tmp_path))
            else:
                expected = sc.run(world["name"], seed=1, until=20)
            assert result["digest"] == expected["digest"]


def test_the_lowest_versions_resume_record_sweep_and_draw(venv, tmp_path):
    first = "swarmcore run virus --seed 1 --steps 5 --checkpoint saved --record recorded"
    shell(f"{first} && swarmcore render recorded --out virus.gif", venv, tmp_path)
    resumed = json.loads(shell("swarmcore resume saved --steps 5 --json", venv, tmp_path))
    assert resumed["digest"] == sc.run("virus", seed=1, steps=10)["digest"]
    assert len(sc.open_recording(tmp_path / "recorded").steps) == 11
    shell("swarmcore sweep virus --steps 2 --replicates 2 --out swept", venv, tmp_path)
    assert len(sc.open_sweep(tmp_path / "swept").runs) == 2


def test_get_include_leads_to_the_installed_pxd_files(venv, tmp_path):
    code = "import swarmcore; print(swarmcore.get_include())"
    include = Path(run(venv / "bin/python", "-c", code, cwd=tmp_path).strip())
    assert include.is_relative_to(venv)
    assert (include / "swarmcore/kernel/abi.pxd").exists()
    assert (include / "swarmcore_flock/compiled.pxd").exists()


@pytest.fixture
def newcomer(venv, tmp_path):
    """A shell in an empty folder. The packages that it makes there are uninstalled afterwards."""
    yield lambda line: shell(line, venv, tmp_path)
    made = [path.parent.name for path in tmp_path.glob("*/pyproject.toml")]
    run(venv / "bin/pip", "uninstall", "--yes", *made, cwd=tmp_path)


def test_new_packages_install_pass_their_checks_and_run_side_by_side(newcomer):
    newcomer("swarmcore new demo && pip install ./demo")
    newcomer("swarmcore check demo && swarmcore run demo")

    printed = newcomer("swarmcore new Fast-Demo --cython").splitlines()
    commands = [line.strip() for line in printed if line.startswith("  ") and " view " not in line]
    assert "swarmcore check Fast-Demo" in commands
    briefly = [f"{line} --steps 3" if line.startswith("swarmcore") else line for line in commands]
    assert "agent-steps" in newcomer(" && ".join(briefly))

    assert "7 passed" in newcomer("pytest -q --import-mode=importlib demo Fast-Demo")
    found = json.loads(newcomer("swarmcore list --json"))
    assert found["problems"] == []
    forms = {agent["name"]: agent["form"] for agent in found["agents"]}
    assert forms["demo-dot"] == forms["Fast-Demo-dot"] != forms["Fast-Demo-dot-compiled"]

    first, second = (
        json.loads(newcomer(f"cd {name} && swarmcore run scenario.toml --json"))
        for name in ("demo", "Fast-Demo")
    )
    assert (first["world"], second["world"]) == ("demo", "Fast-Demo")
    assert first["metrics"] == second["metrics"]
    assert first["metrics"]["neighbors"] > 28  # scattered, each would see 23
    assert "the world 'Fast-Demo'" in newcomer("! swarmcore new fast_demo 2>&1")
