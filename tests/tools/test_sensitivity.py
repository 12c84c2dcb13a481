import json
import math
import random
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.tools.study.ranges import Range, ranges_from_text, read_ranges


class Formula(sc.World):
    default_steps = 1

    def step(self):
        pass


class Ishigami(Formula):
    class Params(sc.Params):
        x: float = 0
        y: float = 0
        z: float = 0

    def metrics(self):
        p = self.params
        return {"f": math.sin(p.x) * (1 + 0.1 * p.z**4) + 7 * math.sin(p.y) ** 2}


class Mixed(Formula):
    class Params(sc.Params):
        rate: float = sc.Field(0.5, ge=0, le=1)
        count: int = 1
        scale: float = 1
        kind: Literal["a", "b"] = "a"
        fails_above: float = 2

    def step(self):
        self.draw = self.random.random()
        if self.params.rate > self.params.fails_above:
            raise ZeroDivisionError("too fast")

    def metrics(self):
        p = self.params
        return {
            "sum": 2 * p.rate - 3 * p.count + math.log10(p.scale),
            "noise": (self.draw * 1e3 * (1 + p.rate + p.count)) % 1,
            "scaled": self.draw * p.rate,
            "flow [/s] $x^$ <b>\x1b": 7,
            "time": None if p.rate > 0.9 else p.rate,
            "word": "text",
        }


RANGES = {"rate": (0, 1), "count": (1, 3), "scale": (0.001, 10, "log")}


def analysed(world=Mixed, ranges=RANGES, **options):
    with ThreadPoolExecutor(1) as executor:
        return sc.sensitivity(world, ranges, executor=executor, **{"seed": 0} | options)


def by_parameter(result, metric):
    return {row["parameter"]: row for row in result.table.to_pylist() if row["metric"] == metric}


@pytest.fixture(scope="module")
def screened():
    return analysed(samples=10)


def test_sobol_indices_of_ishigami_are_the_known_ones():
    ranges = dict.fromkeys("xyz", (-math.pi, math.pi))
    result = analysed(Ishigami, ranges, method="sobol", samples=512)
    known = {"x": (0.3139, 0.5576), "y": (0.4424, 0.4424), "z": (0, 0.2437)}
    for key, row in by_parameter(result, "f").items():
        for name, value in zip(("first", "total"), known[key], strict=True):
            assert row[name] == pytest.approx(value, abs=0.05)
            assert row[f"{name}_low"] <= value <= row[f"{name}_high"] < value + 0.25
    assert result.ranking("f") == ["x", "y", "z"]
    assert result.warnings == []


def test_morris_gives_the_change_over_each_range(screened):
    rows = by_parameter(screened, "sum")
    assert {key: row["mu"] for key, row in rows.items()} == pytest.approx(
        {"count": -6, "scale": 4, "rate": 2}
    )
    assert [row["mu_star"] for row in rows.values()] == pytest.approx([6, 4, 2])
    assert {(row["chance"], row["warning"]) for row in rows.values()} == {(0, None)}
    assert set(screened.sweep.table["count"].to_pylist()) == {1, 2, 3}


def test_metrics_that_would_mislead_are_named(screened):
    lacking = sum(run["metrics"]["time"] is None for run in screened.sweep.distinct_runs)
    row = by_parameter(screened, "time")["rate"]
    assert (row["mu_star"], row["missing"]) == (None, lacking)
    text = str(screened)
    assert f"time: no indices, as {lacking} of {screened.runs} runs have no value" in text
    assert r"flow [/s] $x^$ <b>\x1b: no indices, as it is 7 in every setting" in text
    assert "noise: chance causes about" in text
    assert "&lt;b&gt;" in screened._repr_html_()
    assert "word" not in screened.metrics
    with pytest.raises(sc.InputError, match="no indices"):
        screened.ranking("time")


def test_intervals_cover_the_choice_of_seeds():
    result = analysed(ranges={"rate": (0, 1)}, samples=4, replicates=12, metrics="scaled")
    (row,) = result.table.to_pylist()
    assert row["sigma"] == pytest.approx(0, abs=1e-9)  # the settings alone show no spread
    assert 0.2 < row["mu_star_low"] < 0.5 < row["mu_star_high"] < 0.8


def test_failed_runs_leave_no_indices():
    result = analysed(samples=4, params={"fails_above": 0.5}, metrics=["sum"])
    assert result.metrics["sum"]["missing"] == result.failed == len(result.sweep.failures) > 0
    assert result.table["rank"].null_count == 3


@pytest.mark.parametrize("method", ["morris", "sobol"])
def test_one_seed_gives_one_result_and_leaves_global_generators(method, tmp_path):
    options = {"method": method, "samples": 6, "metrics": ["sum", "noise"]}
    before = random.getstate(), np.random.get_state()[1].tobytes(), np.random.get_state()[2]

    def interrupt(done, total):
        if done == 35:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        analysed(out=tmp_path, seed=None, progress=interrupt, **options)
    with pytest.raises(sc.InputError, match="interrupted"):
        sc.open_sensitivity(tmp_path)
    counts = []
    resumed = analysed(out=tmp_path, seed=None, progress=lambda *n: counts.append(n), **options)
    whole = analysed(seed=resumed.seed, **options)
    assert resumed.ran == whole.ran - 35
    assert counts[-1] == (whole.ran, whole.ran)
    opened = sc.open_sensitivity(tmp_path)
    assert opened.table == resumed.table == whole.table
    assert str(opened) == str(whole)
    analysed(**options)  # on seed 0
    assert before == (
        random.getstate(),
        np.random.get_state()[1].tobytes(),
        np.random.get_state()[2],
    )


def test_more_samples_keep_the_earlier_runs(tmp_path):
    first = analysed(method="sobol", samples=4, replicates=2, out=tmp_path)
    second = analysed(method="sobol", samples=7, replicates=2, out=tmp_path)
    assert second.ran == second.runs - first.runs


def test_a_foreign_file_is_not_replaced(tmp_path):
    (tmp_path / "sensitivity.json").write_text("[1]")
    with pytest.raises(sc.InputError, match="not swarmcore's"):
        analysed(out=tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["[1]"]


def test_whole_numbers_have_equal_shares():
    values = [Range(1, 4, True).at(share) for share in np.arange(0.5, 400) / 400]
    assert [values.count(n) for n in (1, 2, 3, 4)] == [100] * 4
    assert [Range(0.1, 0.7, is_log=True).at(share) for share in (0, 1)] == [0.1, 0.7]


def test_ranges_are_read_from_text():
    given = ranges_from_text(["count=-2:3.0", " scale = 1e-3:1:LOG", "agents.bird=0:9"])
    assert read_ranges(given, sc.Scenario(Mixed)) == {
        "count": Range(-2, 3, True),
        "scale": Range(0.001, 1, False, True),
        "agents.bird": Range(0, 9, True),
    }
    for bad in [], ["rate=1"], ["rate=0,1:0,5"], ["rate=0:1:5"], ["rate=0:1", "rate=0:2"]:
        with pytest.raises(sc.InputError, match="--range"):
            ranges_from_text(bad)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranges": {"rate": (0, 1.5)}}, "less than or equal to 1"),
        ({"ranges": {"rate": (0, 9)}}, "range of 'rate' is 0 to 9"),
        ({"ranges": {"rte": (0, 1)}}, "did you mean 'rate'"),
        ({"ranges": {"rate": (1, 0)}}, "the first below the second"),
        ({"ranges": {"rate": (0, 1, "log")}}, "start above 0"),
        ({"ranges": {"rate": [0, 0.5, 1]}}, "low, high"),
        ({"ranges": {"count": (0.5, 3)}}, "whole ends"),
        ({"ranges": {"kind": (0, 1)}}, "has no range"),
        ({"method": "sobel"}, "did you mean 'sobol'"),
        ({"samples": 10**9}, "fewer samples"),
        ({"metrics": ["summ"]}, "did you mean 'sum'"),
        ({"metrics": "word"}, "unknown numeric metric 'word'"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(sc.InputError, match=message):
        analysed(**options)


def test_the_plot_has_a_panel_for_each_metric(screened, tmp_path):
    figure = screened.plot(tmp_path / "plot.svg")
    assert [bar.get_width() for bar in figure.axes[0].patches[:3]] == pytest.approx([6, 4, 2])
    assert figure.axes[3].get_title() == r"flow [/s] $x^$ <b>\x1b"
    assert "<svg" in (tmp_path / "plot.svg").read_text()


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = (
        "sensitivity virus --range agents.host=10:70 --range mortality=0:0.5 --set size=10 "
        "--samples 4 --steps 1 --seed 1 --workers 1 --metrics susceptible --out o --plot o/p.png "
        "--json"
    )
    done = CliRunner().invoke(main, command.split())
    assert done.exit_code == 0, done.output
    found = json.loads(done.stdout)["metrics"]
    assert found == sc.open_sensitivity("o").metrics
    assert found["susceptible"]["indices"][0]["parameter"] == "agents.host"
    assert (tmp_path / "o/p.png").read_bytes().startswith(b"\x89PNG")
    assert sc.plot("o").get_suptitle().startswith("Morris")
