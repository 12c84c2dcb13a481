"""A resumed run says which of its code and data files have changed, and commands seed globals."""

import json
import os
import random
import sys
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main

MODEL = """
import pathlib, random
import numpy as np
import pyarrow.parquet as pq
import swarmcore as sc
import {name}_rules as rules

class Shop(sc.World):
    class Params(sc.Params):
        folder: pathlib.Path = pathlib.Path("data")
        draws: bool = False
        unused: int = 0

    def setup(self):
        self.total = float(pathlib.Path("".join(["setup", ".txt"])).read_text())

    def populate(self):
        self.total += pq.read_table(f"{{self.params.folder}}/stock.parquet").num_rows

    def step(self):
        self.total += rules.gain() + float(np.loadtxt(f"day{{self.steps % 2}}.txt"))
        with open("log.txt", "a") as log:
            log.write("step")
        self.total += 0 * len(pathlib.Path("log.txt").read_text())
        if self.params.draws:
            self.total += random.random() + np.random.normal()

    def metrics(self):
        return {{"total": self.total}}
"""


@pytest.fixture
def shop(tmp_path, monkeypatch, request):
    name = f"shop{abs(hash(request.node.name))}"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path(f"{name}.py").write_text(MODEL.format(name=name))
    Path(f"{name}_rules.py").write_text("def gain():\n    return 1\n")
    for file in "setup.txt", "day0.txt", "day1.txt":
        Path(file).write_text("1")
    os.mkdir("data")
    pq.write_table(pa.table({"a": [1]}), "data/stock.parquet")
    return name


def command(*args):
    done = CliRunner().invoke(main, [*args, "--json"])
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize("file", ["setup.txt", "day1.txt", "data/stock.parquet", "{}_rules.py"])
def test_a_changed_file_is_named(shop, file):
    command("run", f"{shop}.py", "--steps", "3", "--checkpoint", "a")
    resume = "resume", "a", "--world", f"{shop}.py", "--steps", "1"
    os.utime("setup.txt")
    assert command(*resume)[1] == ""
    path = Path(file.format(shop))
    path.write_text("def gain():\n    return 2\n" if path.suffix == ".py" else "2")
    del sys.modules[shop], sys.modules[f"{shop}_rules"]
    note = command(*resume, "--checkpoint", "b")[1]
    assert f"{path} has changed;" in note and note.count("has changed") == 1
    assert command("resume", "b", *resume[2:])[1] == ""


def test_the_library_warns_of_a_file_that_is_gone(shop):
    sc.run(f"{shop}.py", steps=1, checkpoint="a")
    os.remove("data/stock.parquet")
    with pytest.warns(sc.ResumeWarning, match="stock.parquet is gone"):
        assert sc.load("a").steps == 1


def test_commands_seed_the_global_generators_and_carry_them(shop):
    run = "run", f"{shop}.py", "--set", "draws=true", "--seed"
    straight = command(*run, "7", "--steps", "6")[0]
    assert command(*run, "7", "--steps", "6")[0]["digest"] == straight["digest"]
    assert command(*run, str(2**40), "--steps", "6")[0]["digest"] != straight["digest"]
    command(*run, "7", "--steps", "3", "--checkpoint", "a")
    random.random(), np.random.random()
    for more in [], ["--set", "unused=1"]:
        assert command("resume", "a", "--steps", "3", *more)[0]["digest"] == straight["digest"]
    with pytest.warns(sc.ResumeWarning, match="global `random`"):
        sc.load("a")


def test_the_library_leaves_the_global_generators_alone(shop):
    command("run", f"{shop}.py", "--steps", "1", "--checkpoint", "a")
    random.random(), np.random.random()
    before = random.getstate(), np.random.get_state()[1:3]
    with warnings.catch_warnings(action="error"):
        sc.load("a").fork(seed=3).reset()
        sc.run(f"{shop}.py", steps=2, seed=1, checkpoint="b")
    assert random.getstate() == before[0]
    np.testing.assert_equal(np.random.get_state()[1:3], before[1])


def test_a_sweeps_run_is_the_run_of_its_seed(shop):
    result = sc.sweep(f"{shop}.py", params={"draws": True}, replicates=2, steps=2, workers=1)
    for run in result.runs:
        alone = (
            "run",
            f"{shop}.py",
            "--set",
            "draws=true",
            "--steps",
            "2",
            "--seed",
            str(run["seed"]),
        )
        assert command(*alone)[0]["digest"] == run["digest"]


class Tuned(sc.World):
    rate = 1

    def step(self):
        self.last = self.rate


def test_a_class_attribute_that_was_set_since_is_named(tmp_path, monkeypatch):
    sc.Simulation(Tuned).save(tmp_path / "a")
    monkeypatch.setattr(Tuned, "rate", 2)
    with pytest.warns(sc.ResumeWarning, match=r"Tuned\.rate has changed"):
        sc.load(tmp_path / "a")
