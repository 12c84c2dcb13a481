"""A sweep never gives one setting's runs for another, and hides no run."""

import functools
import importlib
import math
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import networkx
import numpy as np
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from scipy import stats

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.tools.sweep.estimates import estimate, interval_ranks, worded

FIXTURES = Path(__file__).parent.parent / "storage" / "fixtures"


class Holder(sc.World):
    class Params(sc.Params):
        value: Any = None
        hidden: int = sc.Field(0, exclude=True)

    default_steps = 1

    def step(self):
        pass


class Rule:
    def __init__(self, rate):
        self.rate = rate

    def __repr__(self):
        return "a rule"

    def apply(self):
        return self.rate


def threaded(world=Holder, vary=None, **options):
    with ThreadPoolExecutor(1) as executor:
        return sc.sweep(world, vary, executor=executor, seed=1, **options)


def one_in_the_middle(k):
    return [0] * 1500 + [k] + [0] * 1500


ALIKE = {
    "pandas": lambda k: pandas.DataFrame({"a": one_in_the_middle(k)}),
    "polars": lambda k: polars.Series(one_in_the_middle(k)),
    "arrow": lambda k: pa.table({"a": one_in_the_middle(k)}),
    "array": lambda k: np.array(one_in_the_middle(k)),
    "dtype": lambda k: np.zeros(2, ["i4", "i8"][k]),
    "networkx": lambda k: networkx.Graph([(0, 1), (k, 2)]),
    "graph": lambda k: sc.Graph.from_networkx(networkx.Graph([(0, 1), (k, 2)])),
    "lambda": lambda k: [lambda x: x, lambda x: 2 * x][k],
    "closure": lambda k: lambda x: k * x,
    "default": lambda k: lambda x, rate=k: rate * x,
    "partial": lambda k: functools.partial(max, k),
    "object": Rule,
    "method": lambda k: Rule(k).apply,
    "distribution": stats.norm,
    "keys": lambda k: {[1, "1"][k]: 0},
    "nested": lambda k: {"a": [Rule(k)]},
}


@pytest.mark.parametrize("kind", ALIKE)
def test_values_that_print_alike_are_told_apart(kind, tmp_path):
    make = ALIKE[kind]
    assert threaded(vary={"value": [make(0), make(1), make(0)]}).ran == 2
    threaded(params={"value": make(0)}, out=tmp_path)
    assert threaded(params={"value": make(0)}, out=tmp_path).ran == 0
    with pytest.raises(sc.InputError, match="another sweep"):
        threaded(params={"value": make(1)}, out=tmp_path)


def test_an_excluded_parameter_counts(tmp_path):
    assert threaded(vary={"hidden": [1, 2]}).table["hidden"].to_pylist() == [1, 2]
    threaded(params={"hidden": 1}, out=tmp_path)
    with pytest.raises(sc.InputError, match="another sweep"):
        threaded(params={"hidden": 2}, out=tmp_path)


LATE_IMPORT = """
import swarmcore as sc

class Late(sc.World):
    default_steps = 1

    def step(self):
        from late_model.rates import RATE

        self.rate = getattr(self, "rate", 0) + RATE
"""


def test_what_else_the_program_has_imported_does_not_count(tmp_path, monkeypatch):
    files = {"__init__": "", "world": LATE_IMPORT, "rates": "RATE = 1", "tool": "WIDTH = 2"}
    (tmp_path / "late_model").mkdir()
    for name, text in files.items():
        (tmp_path / "late_model" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    world = importlib.import_module("late_model.world").Late
    threaded(world, out=tmp_path / "runs")
    importlib.import_module("late_model.tool")
    assert threaded(world, out=tmp_path / "runs").ran == 0
    monkeypatch.setattr("late_model.rates.RATE", 2)
    with pytest.raises(sc.OtherSweepError, match="RATE"):
        threaded(world, out=tmp_path / "runs")


class Reader(sc.World):
    class Params(sc.Params):
        k: int = 0

    default_steps = 1

    def populate(self):
        self.rows = pq.read_table("people.parquet").num_rows

    def step(self):
        self.day = Path(f"day{self.params.k}.txt").read_text()
        Path("scratch.txt").write_text(self.day)
        self.again = Path("scratch.txt").read_text()


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(pa.table({"a": [1]}), "people.parquet")
    for k in range(3):
        Path(f"day{k}.txt").write_text(str(k))


@pytest.mark.parametrize("file", ["people.parquet", "day1.txt"])
def test_a_folder_knows_the_files_that_its_runs_read(data, file):
    threaded(Reader, {"k": [0, 1]}, out="out")
    os.utime(file)
    assert threaded(Reader, {"k": [0, 1, 2]}, out="out").ran == 1
    Path(file).write_text("other")
    with pytest.raises(sc.InputError, match=f"{file} has changed"):
        threaded(Reader, {"k": [2]}, out="out")
    assert len(sc.open_sweep("out").runs) == 3


def test_a_file_that_changes_during_a_sweep_stops_it(data):
    def edit(done, total):
        Path("day0.txt").write_text(str(done))

    with pytest.raises(sc.InputError, match=r"day0\.txt has changed during the sweep"):
        sc.sweep(Reader, replicates=4, workers=1, progress=edit)


def test_a_folder_knows_the_libraries_that_the_model_imports(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    (info := site / "dosage-1.dist-info").mkdir(parents=True)
    (site / "dosage.py").write_text("")
    model = tmp_path / "dosed.py"
    model.write_text("import dosage, swarmcore as sc\nclass W(sc.World):\n  def step(self): pass")
    monkeypatch.setattr(sys, "path", [*sys.path, str(site)])
    (info / "METADATA").write_text("Name: dosage\nVersion: 1.0\n")
    threaded(model, steps=1, out=tmp_path / "out")
    (info / "METADATA").write_text("Name: dosage\nVersion: 2.0\n")
    with pytest.raises(sc.InputError, match=r"had dosage 1\.0, and these would have 2"):
        threaded(model, steps=1, out=tmp_path / "out")


def test_a_run_without_a_value_is_counted_and_lies_beyond_all_others():
    found = estimate([*range(1, 13), *[None] * 6, math.nan, math.inf], [0.5, 0.95])
    median, highest = found["quantiles"]
    assert (found["n"], found["runs"], found["mean"]) == (12, 20, 6.5)
    assert (median["value"], median["low"], median["high"]) == (10.5, 6, math.inf)
    assert highest["value"] == math.inf and worded(found).endswith("(12 of 20)")
    assert worded(estimate([None], [0.5])) == "none (0 of 1)"


@pytest.mark.parametrize("count", [1, 5, 6, 20, 71, 72, 1000])
@pytest.mark.parametrize("share", [0.05, 0.5, 0.95])
def test_a_quantiles_interval_is_the_narrowest_with_small_tails(count, share):
    low, high = interval_ranks(count, share)
    below = stats.binom(count, share)
    assert below.cdf(low - 1) <= 0.025 < below.cdf(low)
    assert below.sf(high - 1) <= 0.025 < below.sf(high - 2)
    values = np.random.default_rng(count).normal(size=count).tolist()
    found = estimate(values, [share])["quantiles"][0]["value"]
    assert found == pytest.approx(np.quantile(values, share))


def test_the_command_prints_names_as_they_are_and_counts_runs(tmp_path):
    model = tmp_path / "units.py"
    model.write_text(
        "import swarmcore as sc\nclass W(sc.World):\n  def step(self): pass\n"
        "  def metrics(self):\n"
        "    return {'flow [/s]': 1, ':smile:\\x1b': 2 if self.random.seed % 2 else None}"
    )
    options = "--replicates", "6", "--steps", "1", "--seed", "1", "--workers", "1"
    output = CliRunner().invoke(main, ["sweep", str(model), *options]).output
    assert all(text in output for text in ("flow [/s]", r":smile:\x1b", "(3 of 6)", "never"))


def test_a_folder_of_version_2_opens(tmp_path):
    result = sc.open_sweep(shutil.copytree(FIXTURES / "sweep-2", tmp_path / "sweep"))
    assert result.table == pq.read_table(tmp_path / "sweep/results.parquet")
    assert result.series["step"].to_pylist() == [0, 1] * 2
    assert result.read("birds")["sight"].to_pylist() == [5] * 4 + [15] * 4
