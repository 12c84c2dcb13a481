import importlib
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import swarmcore as sc

WORLD = """
import swarmcore as sc

class Town(sc.World):
    default_steps = 1

    def setup(self):
        self.add_population("people", sc.Actions)

    def step(self):
        {}
"""
AGENT = "import swarmcore as sc\nclass Idle(sc.Agent):\n    def update(self, actions): pass\n"
FILES = {
    "lab_town/__init__.py": "",
    "lab_town/world.py": WORLD.format("from lab_shared import RATE"),
    "lab_town/actions.py": "",
    "lab_town/deep/__init__.py": "",
    "lab_town/deep/fast.pyx": "",
    "lab_town/deep/fast.cpython-311.so": "",
    "lab_folk/__init__.py": "",
    "lab_folk/agents.py": AGENT,
    "lab_folk/habits.py": "",
    "lab_file.py": WORLD.format("import json, numpy, lab_rules.tax"),
    "lab_rules/tax.py": "from . import bands",
    "lab_rules/bands.py": "import lab_shared",
    "lab_rules/plots.py": "",
    "lab_shared.py": "RATE = 1",
}


def append(name, text="\nCHANGED = 2\n"):
    Path(name).parent.mkdir(exist_ok=True)
    with open(name, "a") as file:
        file.write(text)


def forget():
    for name in [name for name in sys.modules if name.startswith("lab_")]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        append(name, text)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    forget()


def ran(kind):
    world = "lab_file.py:Town" if kind == "file" else importlib.import_module("lab_town.world").Town
    agents = {importlib.import_module("lab_folk.agents").Idle: 1}
    with ThreadPoolExecutor(1) as executor:
        result = sc.sweep(world, agents=agents, executor=executor, out="runs")
    assert not result.failures
    return result.ran


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("package", "lab_town/actions.py"),
        ("package", "lab_town/new.py"),
        ("package", "lab_town/deep/fast.pyx"),
        ("package", "lab_town/deep/fast.cpython-311.so"),
        ("package", "lab_folk/habits.py"),
        ("package", "lab_shared.py"),
        ("file", "lab_rules/bands.py"),
        ("file", "lab_shared.py"),
        ("file", "lab_folk/agents.py"),
    ],
)
def test_a_changed_rule_is_named(kind, name):
    assert ran(kind) == 1
    append(name)
    with pytest.raises(sc.InputError, match=f"code has changed, in {name}"):
        ran(kind)


@pytest.mark.parametrize("kind", ["package", "file"])
def test_other_files_do_not_count(kind):
    assert ran(kind) == 1
    for name in ("__pycache__/old.pyc", "results.csv", "build/copy.py", ".#actions.py"):
        append(f"lab_town/{name}")
    append("lab_rules/plots.py")
    append("lab_analysis.py")
    append("lab_shared.py", "  # a comment\n")
    assert ran(kind) == 0


def test_a_script_may_change_its_main_block():
    append("lab_file.py", "if __name__ == '__main__':\n    replicates = 1\n")
    assert ran("file") == 1
    append("lab_file.py", "    import lab_rules.plots\n")
    assert ran("file") == 0


def test_an_installed_package_counts_whole_wherever_it_is(monkeypatch):
    for place in ("one", "two"):
        shutil.copytree("lab_town", f"{place}/site-packages/lab_town")
        monkeypatch.syspath_prepend(Path(place, "site-packages").resolve())
        forget()
        assert ran("package") == (place == "one")
    append("two/site-packages/lab_town/loose/rule.py")
    with pytest.raises(sc.InputError, match="in lab_town/loose/rule"):
        ran("package")
