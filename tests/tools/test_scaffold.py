"""`swarmcore new`. tests/packaging/check_wheel.py installs its packages as a user would."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.tools.scaffold import LONGEST

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(line, cwd=".", status=0):
    """Run `python -m` with this line, and with what `install` has installed."""
    path = os.pathsep.join(filter(None, [os.path.abspath("site"), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-m", *shlex.split(line)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def install(folders):
    python(f"pip install --no-build-isolation --no-index --no-cache-dir --target site {folders}")


def test_the_tutorial_s_changes_apply_and_pass():
    made = sc.new_plugin("demo")
    changes = re.findall(r"`([\w/]+\.py)`:\n\n```diff\n(.*?)```", TUTORIAL.read_text(), re.S)
    assert len(changes) == 3
    for file, diff in changes:
        lines = diff.splitlines(keepends=True)
        old = "".join(line[1:] for line in lines if line[0] != "+")
        new = "".join(line[1:] for line in lines if line[0] != "-")
        text = (made.folder / file).read_text()
        assert text.count(old) == 1
        (made.folder / file).write_text(text.replace(old, new))
    install("./demo")
    assert "4 passed" in python("pytest -q demo")


@pytest.mark.parametrize("cython", [False, True])
@pytest.mark.parametrize("name", ["q", "Dot", "my_world-2", "z" * LONGEST])
def test_the_package_passes_ruff(name, cython):
    made = sc.new_plugin(name, cython=cython)
    assert "All checks passed" in python("ruff check --extend-select E,I,B,UP", made.folder)
    assert "already formatted" in python("ruff format --check", made.folder)


def test_the_package_passes_strict_mypy(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", sc.get_include())  # mypy cannot follow an editable install
    assert "Success" in python("mypy", sc.new_plugin("demo", cython=True).folder)


@pytest.mark.parametrize("cython", [False, True])
def test_the_package_asks_no_index_for_swarmcore(cython):
    made = sc.new_plugin("demo", cython=cython)
    project = tomllib.loads((made.folder / "pyproject.toml").read_text())
    wanted = project["build-system"]["requires"] + project["project"]["dependencies"]
    assert "swarmcore" not in " ".join(wanted)
    assert set(made.files) == {path for path in made.folder.rglob("*") if path.is_file()}
    assert not [path for path in made.files if re.search(r"\$|\[[cp]ython]", path.read_text())]


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("class", "keyword"),
        ("Import", "keyword"),
        ("random", "standard library"),
        ("numpy", "imported already"),
        ("swarmcore", "imported already"),
        ("swarmcore-sim", "installed distribution"),
        ("Pillow", "installed distribution"),
        ("Flock", "the world 'flock' of swarmcore-sim"),
        ("tests", "build and test"),
        ("a/b", "--folder"),
        ("..", "--folder"),
        ("x" * 5000, f"at most {LONGEST}"),
        *[(name, "begin with a letter") for name in ["", "2d", "a b", "a.b", "a-", "é", "a\n"]],
        (None, "give a string"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_name_that_cannot_work_is_refused(name, why):
    with pytest.raises(sc.InputError, match=why):
        sc.new_plugin(name)
    assert os.listdir() == []


def test_nothing_is_overwritten():
    Path("full").mkdir()
    Path("full/README.md").write_text("mine")
    Path("file").write_text("mine")
    Path("dangling").symlink_to("nowhere")
    for name in "full", "file", "dangling":
        with pytest.raises(sc.InputError, match="exists already"):
            sc.new_plugin(name)
    with pytest.raises(sc.InputError, match="cannot write"):
        sc.new_plugin("demo", "file/demo")
    assert sorted(map(str, Path().rglob("*"))) == ["dangling", "file", "full", "full/README.md"]
    assert Path("full/README.md").read_text() == Path("file").read_text() == "mine"


def test_an_empty_folder_is_used_and_is_not_taken_for_a_module(monkeypatch):
    Path("demo").mkdir()
    monkeypatch.syspath_prepend(Path.cwd())
    assert Path("demo/pyproject.toml") in sc.new_plugin("demo").files


def test_the_command_prints_what_to_do_next(monkeypatch):
    monkeypatch.setenv("PATH", "")  # no environment is active
    result = CliRunner().invoke(main, ["new", "demo", "--cython", "--folder", "my models"])
    commands = [shlex.split(line) for line in result.stdout.splitlines() if line.startswith("  ")]
    pip = [sys.executable, "-m", "pip", "install"]
    assert commands[1] == [*pip, "--no-build-isolation", "-e", "./my models"]
    assert ["swarmcore", "run", "demo"] in commands

    again = CliRunner().invoke(main, ["new", "demo", "--folder", "my models"])
    assert again.exit_code == 2
    assert "my models exists already" in again.stderr
