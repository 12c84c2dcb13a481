import json
import math
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.tools.study.calibration.observations import ObservedTable

LINE = """
import os
import swarmcore as sc

class Line(sc.World):
    class Params(sc.Params):
        slope: float = 2.0
        fails_above: float = 99.0

    def setup(self):
        self.y = 0.0

    def step(self):
        if self.params.slope > self.params.fails_above:
            raise ZeroDivisionError("too [/steep]")
        if "KILL" in os.environ and os.path.getsize("out/runs.jsonl") > 9000:
            os.kill(os.getppid(), 9)
        self.y += self.params.slope + self.random.random() - 0.5

    def metrics(self):
        return {"y": self.y}
"""


class Growth(sc.World):
    class Params(sc.Params):
        rate: float = 0.3
        factor: float = 1.0
        share: float = 0.002
        start: int = 10
        unused: float = 0.0
        noise: float = 0.0
        stop: int = 99
        trouble: str = ""

    default_steps = 20

    def setup(self):
        if self.params.trouble == "refuse" and self.params.rate > 0.8:
            raise sc.InputError("too fast")
        self.size, self.count = float(self.params.start), 0

    def step(self):
        params = self.params
        self.size += params.rate * params.factor * self.size * (1 - self.size / 1000)
        self.size += params.noise * (self.random.random() - 0.5)
        self.count += 1
        if params.trouble == "raise" and params.rate > 0.8:
            raise ZeroDivisionError("too fast")
        if self.count == params.stop:
            self.finish()

    def metrics(self):
        is_lost = self.params.trouble == "lose" and self.params.rate > 0.8
        return {
            "size": math.nan if is_lost else self.size,
            "$small^$": self.params.share * self.count / 20,
            "start": self.params.start + self.count,
        }


class Clock(sc.World):
    """It has no steps."""

    class Params(sc.Params):
        speed: float = 3.0

    default_until = 10

    def metrics(self):
        return {"way": self.params.speed * self.now}


class Drift(sc.World):
    """Its level is far noisier above 1, and it may stay at 0."""

    class Params(sc.Params):
        level: float = 0.5
        jitter: float = 0.0
        stalls: float = 0.0

    default_steps = 2

    def setup(self):
        params = self.params
        noise = 0.2 + params.jitter * max(params.level - 1, 0)
        self.speed = params.level + noise * (2 * self.random.random() - 1)
        if self.random.chance(params.stalls):
            self.speed = 0.0

    def step(self):
        pass

    def metrics(self):
        return {"way": self.speed * self.steps}


RATE = {"rate": (0.05, 1)}


def observe(**params):
    with ThreadPoolExecutor(1) as executor:
        return sc.sweep(Growth, params=params, seed=77, record_every=1, executor=executor).series


def fit(ranges=RATE, observed=None, world=Growth, **options):
    options = {"trials": 32, "replicates": 1, "seed": 1} | options
    if observed is None and "loss" not in options:
        observed = observe().select(["step", "size"])
    with ThreadPoolExecutor(1) as executor:
        return sc.calibrate(world, ranges, observed, executor=executor, **options)


def holds(result, **truth):
    return all(result.spread[key][0] <= x <= result.spread[key][1] for key, x in truth.items())


def width(result, key):
    return result.spread[key][1] - result.spread[key][0]


def test_it_recovers_the_parameters_of_virus():
    small = {"params": {"size": 22, "infected": 5}, "agents": {"host": 200}, "workers": 1}
    truth = {"infection": 0.25, "recovery": 0.06}
    data = sc.sweep("virus", settings=[truth], seed=5, steps=40, record_every=2, **small).series
    ranges = {"infection": (0.02, 0.9), "recovery": (0.005, 0.3)}
    result = sc.calibrate("virus", ranges, data, trials=32, replicates=4, seed=1, **small)
    assert holds(result, **truth)
    assert width(result, "infection") < 0.5 and width(result, "recovery") < 0.15


def test_exact_data_give_the_values_whatever_the_size_of_a_metric(capfd):
    result = fit(RATE | {"share": (1e-4, 0.1, "log"), "start": (1, 40)}, observe(), trials=56)
    assert result.best == pytest.approx({"rate": 0.3, "share": 0.002, "start": 10}, rel=0.01)
    assert result.spread["start"] == (10, 10) and type(result.best["start"]) is int
    assert holds(result, rate=0.3, share=0.002) and width(result, "share") < 2e-4
    assert result.notes == [] and capfd.readouterr() == ("", "")
    assert result.table.column_names == ["trial", "rate", "share", "start", "loss", "error"]
    assert len(result.table) == 56 and min(result.table["loss"].to_pylist()) == result.loss


def test_the_spread_follows_the_noise_in_the_data_and_not_the_trials():
    size, errors = observe()["size"].to_numpy(), np.random.default_rng(1).normal(size=21)
    few, many, noisier = (
        fit(observed={"step": range(21), "size": size + noise * errors}, trials=trials)
        for noise, trials in ((30, 24), (30, 72), (90, 24))
    )
    assert all(holds(result, rate=0.3) for result in (few, many, noisier))
    assert width(many, "rate") == pytest.approx(width(few, "rate"), rel=0.35)
    assert 2 < width(noisier, "rate") / width(few, "rate") < 4.5


def test_a_best_value_at_an_edge_keeps_the_spread_of_the_noise():
    errors = 30 * np.random.default_rng(1).normal(size=21)
    data = {"step": range(21), "size": observe()["size"].to_numpy() + errors}
    free = fit(observed=data)
    cut = fit({"rate": (free.best["rate"] + 1e-4, 1)}, data)
    assert "lower edge" in str(cut)
    assert width(cut, "rate") > 0.6 * (free.spread["rate"][1] - free.best["rate"])


def test_it_warns_of_data_in_which_next_to_nothing_happens():
    data = observe(rate=0, noise=1).select(["step", "size"])
    result = fit({"rate": (0, 1)}, data, params={"noise": 1}, trials=16)
    assert "Far less happens" in str(result)


def test_the_spread_holds_noisier_settings_that_can_make_the_data():
    data, ranges = {"step": [0, 1, 2], "way": [0, 0.95, 1.9]}, {"level": (0, 3)}
    even, uneven = (
        fit(ranges, data, Drift, params={"jitter": jitter}, trials=16, replicates=4)
        for jitter in (0, 2)
    )
    assert holds(even, level=0.8) and holds(even, level=1.1) and width(even, "level") < 0.7
    # At the level 2.5, a quarter of all runs are slower than the data.
    assert holds(uneven, level=2.5) and uneven.spread["level"][0] > 0.5


def test_data_that_died_out_by_chance_leave_all_of_the_range():
    options = {"world": Drift, "params": {"stalls": 0.1}, "trials": 16, "replicates": 4}
    dead, alive = (
        fit({"level": (0, 3)}, {"step": [0, 1, 2], "way": [0, speed, 2 * speed]}, **options)
        for speed in (0, 2)
    )
    assert dead.spread == {"level": (0, 3)} and "die out at once by chance" in str(dead)
    assert holds(alive, level=2) and width(alive, "level") < 1


def test_it_says_what_the_data_do_not_constrain():
    result = fit(RATE | {"factor": (0.5, 2), "unused": (0, 1)}, trials=48)
    assert result.spread["unused"] == (0, 1) and result.spread["factor"] == (0.5, 2)
    assert holds(result, rate=0.16) and holds(result, rate=0.59)
    assert "do not constrain unused" in str(result) and "constrain factor" in str(result)


def test_it_says_when_the_best_is_at_an_edge_and_fits_badly():
    result = fit({"rate": (0.05, 0.2)})
    assert result.best == {"rate": 0.2}
    assert "upper edge" in str(result) and "further from the data" in str(result)


def test_every_form_of_observations_gives_one_result(tmp_path):
    steps, size = [12, 0, 3, 7, 15], observe()["size"].to_numpy().round(2)
    columns = {"step": steps, "size": [None if step == 7 else float(size[step]) for step in steps]}
    frame = pd.DataFrame(columns)
    frame.to_csv(tmp_path / "index.csv")
    frame.set_index("step").to_parquet(tmp_path / "index.parquet")
    text = frame.to_csv(index=False, sep=";", decimal=",", na_rep="NA", header=["Time", " Size"])
    (tmp_path / "excel.csv").write_text("Counts of 2020\n" + text, "utf-8-sig", newline="\r\n")
    forms = [frame.set_index("step"), pl.DataFrame(columns), *tmp_path.iterdir()]
    expected = ObservedTable(columns, True).matched(["size"], [])
    assert expected.at.tolist() == [0, 3, 12, 15]
    for form in forms:
        found = ObservedTable(form, True).matched(["size"], [])
        assert (found.at.tolist(), found.unused) == ([0, 3, 12, 15], [])
        assert found.value.tolist() == expected.value.tolist()


def test_a_recording_and_a_sweep_with_replicates_are_observations(tmp_path):
    sc.run(Growth, record=tmp_path / "run", record_every=4)
    recorded = fit(observed=sc.open_recording(tmp_path / "run").table("metrics"))
    assert recorded.best["rate"] == pytest.approx(0.3, rel=0.01)
    noisy = {"params": {"noise": 8}, "replicates": 4}
    with ThreadPoolExecutor(1) as executor:
        options = {"seed": 3, "record_every": 1, "executor": executor} | noisy
        one, two = (sc.sweep(Growth, {"start": each}, **options) for each in ([10], [10, 20]))
    result = fit(observed=one, trials=24, **noisy)
    assert holds(result, rate=0.3) and width(result, "rate") < 0.2
    assert result.fit["start"]["observed"][-1] == 30
    with pytest.raises(sc.InputError, match="several settings"):
        fit(observed=two.series)


@pytest.mark.parametrize("times", [[0.5, 1.25, 30], [0.1, 0.3, 0.7]])
def test_a_world_without_steps_is_read_at_the_observed_times(times):
    data = {"time": times, "way": [3 * time for time in times], "remark": ["a", "b", "c"]}
    result = fit({"speed": (1, 9)}, data, Clock, trials=24)
    assert result.best["speed"] == pytest.approx(3) and result.loss < 1e-6
    assert "not used: 'remark'" in str(result)


def test_a_run_that_ends_early_carries_its_final_value_on():
    size = observe()["size"].to_pylist()
    data = {"step": [4, 8, 400, 1000], "size": [size[4], size[8], size[13], size[13]]}
    result = fit(observed=data, params={"stop": 13})
    assert result.best["rate"] == pytest.approx(0.3, rel=0.01) and result.notes == []


@pytest.mark.parametrize(
    "trouble, words", [("raise", "too fast"), ("refuse", "too fast"), ("lose", "no finite value")]
)
def test_a_trial_without_a_loss_is_the_worst_and_is_reported(trouble, words):
    result = fit(params={"trouble": trouble})
    rows = [row for row in result.table.to_pylist() if row["rate"] > 0.8]
    assert rows and all(row["loss"] == math.inf and words in row["error"] for row in rows)
    assert f"{len(rows)} failed" in str(result) and words in str(result)
    assert holds(result, rate=0.3)
    with pytest.raises((sc.StateError, sc.InputError), match=words):
        fit({"rate": (0.9, 1)}, params={"trouble": trouble}, trials=2)


def test_a_loss_of_ones_own_gets_one_settings_runs():
    target = observe(noise=8)["size"][10].as_py()

    def loss(result):
        assert len(result.summary) == 1 and result.table["replicate"].to_pylist() == [0, 1, 2]
        series = result.series.to_pandas()
        return (series[series.step == 10]["size"].mean() - target) ** 2

    result = fit(loss=loss, replicates=3, trials=24, params={"noise": 8}, steps=10)
    assert holds(result, rate=0.3) and 0.03 < width(result, "rate") < 0.3
    assert len(result.plot().axes) == 1


@pytest.mark.parametrize(
    "options, words",
    [
        ({"observed": {"day": [1], "size": [1]}}, '"step" or "time"'),
        ({"observed": {"step": [1], "sizes": [1]}}, "'size'"),
        ({"observed": {"step": [1], "cases": [1]}}, "none has values of a metric"),
        ({"observed": {"step": [1, 2], "size": [1]}}, "1 values for 2 steps"),
        ({"observed": {"step": [1, None], "size": [1, 2]}}, "but no step"),
        ({"observed": {"step": [1.5], "size": [1]}}, "whole numbers"),
        ({"observed": {"step": [1], "size": ["<5"]}}, "'<5'"),
        ({"observed": {"step": [], "size": []}}, "no step in any row"),
        ({"observed": "absent.csv"}, "absent.csv"),
        ({"steps": 5}, "before the last observation"),
        ({"trials": 0}, "trials"),
        ({"loss": None}, "nothing to fit"),
        ({"loss": lambda result: [1, 2]}, "one number"),
    ],
)
def test_bad_input_is_refused(options, words):
    with pytest.raises(sc.InputError, match=words):
        fit(**options)


@pytest.mark.parametrize(
    "text, words",
    [
        (None, "cannot read the observations"),
        ("", '"step" or "time" and metrics'),
        ("step,size\n1,\n,\n2,3\n", "give its step or time"),
    ],
)
def test_errors_in_a_file_speak_of_observations(tmp_path, text, words):
    if text is not None:
        (tmp_path / "seen.csv").write_text(text)
    with pytest.raises(sc.InputError, match=words):
        ObservedTable(tmp_path / "seen.csv", True)


def test_a_folder_goes_on_and_never_keeps_an_old_loss(tmp_path):
    first = fit(out=tmp_path, trials=20, seed=None)
    assert sc.open_calibration(tmp_path) == first
    again = fit(out=tmp_path, trials=20, seed=None)
    assert again == first and again.ran == 0
    more, whole = fit(out=tmp_path, seed=None), fit(seed=first.seed)
    assert more == whole and more.ran <= whole.ran - 16 and more.trials[:20] == first.trials
    other = {"observed": observe(rate=0.5).select(["step", "size"]), "seed": first.seed}
    assert fit(out=tmp_path, **other) == fit(**other)
    other["ranges"] = {"rate": (0.4, 0.6)}
    assert fit(out=tmp_path, **other) == fit(**other) == sc.open_calibration(tmp_path)
    assert len(sc.open_sweep(tmp_path).runs) > 32


def test_a_damaged_or_foreign_file_is_refused_and_kept(tmp_path):
    with pytest.raises(sc.InputError, match=r"has no calibration\.json"):
        sc.open_calibration(tmp_path)
    fit(out=tmp_path, trials=2)
    file = tmp_path / "calibration.json"
    content = json.loads(file.read_text())
    for key in content.keys() - {"best", "world", "axis"}:
        file.write_text(text := json.dumps(content | {key: None}))
        with pytest.raises(sc.InputError, match="damaged"):
            sc.open_calibration(tmp_path)
    with pytest.raises(sc.InputError, match="damaged"):
        fit(out=tmp_path, trials=2)
    assert file.read_text() == text


def test_names_stay_text_in_the_plot(tmp_path):
    result = fit(observed=observe(), trials=8)
    figure = result.plot(tmp_path / "fit.svg")
    assert "$small^$" in (tmp_path / "fit.svg").read_text()
    assert figure.axes[0].lines[0].get_ydata().tolist() == observe()["size"].to_pylist()
    assert "<td>rate</td>" in result._repr_html_()


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "line.py").write_text(LINE)
    (tmp_path / "seen.csv").write_text("step,y\n1,2.1\n4,7.7\n5,\n9,18.4\n")
    options = "--range slope=0:5 --observed seen.csv --trials 24 --replicates 2 --seed 4"
    return ["calibrate", "line.py:Line", *options.split()]


def test_a_killed_command_ends_as_an_unbroken_one_on_other_workers(command):
    killed = subprocess.run(
        [sys.executable, "-m", "swarmcore", *command, "--workers", "1", "--out", "out"],
        env=os.environ | {"KILL": "1"},
    )
    assert killed.returncode == -signal.SIGKILL
    assert "has not finished" in str(sc.open_calibration("out"))
    more = ["--workers", "2", "--out", "out", "--json", "--plot", "out/fit.png"]
    resumed = CliRunner().invoke(main, [*command, *more])
    assert resumed.exit_code == 0, resumed.output
    found = json.loads(resumed.stdout)
    whole = fit({"slope": (0, 5)}, "seen.csv", "line.py:Line", trials=24, replicates=2, seed=4)
    assert sc.open_calibration("out") == whole and found["ran"] < whole.ran
    assert found["best"] == whole.best and holds(whole, slope=2)
    assert os.path.getsize("out/fit.png")
    assert sc.plot("out").get_suptitle() == whole.plot().get_suptitle() != ""


def test_the_command_names_failed_trials(command):
    result = CliRunner().invoke(main, [*command, "--workers", "1", "--set", "fails_above=4"])
    assert result.exit_code == 1 and "Failed: slope=4." in result.stderr
    assert "too [/steep]" in result.stdout and "0 to 5" in result.stdout
