import itertools
import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.text import Text

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.tools.study.figures import new_figure
from swarmcore.tools.study.html_table import html_table
from swarmcore.tools.study.plots import bands
from swarmcore.tools.study.plots.key_axis import KeyAxis

RELEASED = Path(__file__).parent.parent / "storage/fixtures/released-1"
ODD = "_cost $a^$ <b>\x1b"


class Countdown(sc.World):
    class Params(sc.Params):
        start: int = 20
        spread: int = 0
        fails: bool = False

    default_steps = 30

    def populate(self):
        self.left = self.first = self.params.start + int(self.params.spread * self.random.random())

    def step(self):
        if self.params.fails:
            raise ValueError("no luck")
        self.left -= 1
        if not self.left:
            self.finish()

    def metrics(self):
        return {
            "left": self.left,
            "start": self.first,
            "out": None if self.left else self.first,
            "spike": self.left == 7,
            "time": 2 * self.first,
            "word": "text",
            "pair": [1, 2],
        }


def swept(vary=None, world=Countdown, **options):
    with ThreadPoolExecutor(1) as executor:
        return sc.sweep(world, vary, executor=executor, seed=1, **options)


def made(settings, metrics=lambda values, replicate: {"y": replicate}, replicates=3):
    """A result without running anything. A run whose metrics are None has failed."""
    runs = []
    for (number, values), replicate in itertools.product(enumerate(settings), range(replicates)):
        found = metrics(values, replicate)
        run = {"setting": str(number), "values": values, "replicate": replicate}
        runs.append(run | {"metrics": found or {}, "error": None if found else "ValueError: x"})
    return sc.SweepResult("toy", 1, 0, runs)


def grid(**values):
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]


def words(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def band_at(axes, time):
    corners = axes.collections[0].get_paths()[0].vertices
    heights = corners[corners[:, 0] == time, 1]
    return heights.min(), heights.max()


@pytest.mark.parametrize("in_folder", [False, True])
def test_a_run_that_has_ended_counts_on_with_its_final_value(in_folder, tmp_path):
    out = tmp_path / "out" if in_folder else None
    result = swept(params={"start": 3, "spread": 40}, replicates=12, record_every=4, out=out)
    starts = np.array(result.table["start"])
    assert starts.min() < 20 < 30 < starts.max()
    figure = sc.plot(out or result, metrics="left,out")
    left, out, going = figure.axes
    times, mean = left.lines[0].get_data()
    expected = np.maximum(starts[:, None] - times, 0)
    assert list(times) == list(range(0, 29, 4))
    assert mean == pytest.approx(expected.mean(axis=0))
    assert band_at(left, 20) == pytest.approx(np.quantile(expected[:, 5], [0.05, 0.95]))
    assert going.lines[0].get_ydata()[[0, -1]].tolist() == [12, (starts >= 28).sum()]
    assert np.isnan(out.lines[0].get_ydata()).all()
    assert out.lines[1].get_linestyle() == ":"
    assert "middle 90% of the runs" in words(figure)


def test_the_band_of_the_mean_is_the_summarys_interval():
    result = swept(params={"spread": 9}, steps=4, replicates=5, record_every=1)
    figure, found = result.plot(metrics="left", band="mean"), result.summary[0]["metrics"]["left"]
    (axes,) = figure.axes
    assert band_at(axes, 4) == pytest.approx((found["low"], found["high"]))
    assert "95% confidence interval of the mean" in words(figure)


def test_settings_that_end_or_fail_are_shown_and_a_metric_may_have_a_keys_name():
    settings = [{"start": 5}, {"start": 20}, {"start": 9, "fails": True}]
    figure = swept(settings=settings, replicates=2, record_every=2).plot()
    titles = [axes.get_title("left").partition("\n")[0] for axes in figure.axes]
    assert titles == ["left", "start", "out", "spike", "time", "runs still going"]
    assert figure.axes[0].lines[0].get_xydata().tolist() == [
        [0, 5],
        [2, 3],
        [4, 1],
        [6, 0],
        [20, 0],
    ]
    assert figure.axes[1].lines[0].get_ydata().tolist() == [5] * 5
    assert figure.axes[4].lines[0].get_ydata().tolist() == [10] * 5
    assert "start=9, fails=True (0 of 2 runs)" in words(figure)
    assert "2 failed" in words(figure)


def test_many_settings_get_lines_and_a_colour_bar():
    figure = swept({"start": range(40, 52)}, steps=2, record_every=1).plot(metrics="left")
    axes, bar = figure.axes
    assert [line.get_ydata()[0] for line in axes.lines] == list(range(40, 52))
    assert bar.get_ylabel() == "start"


def test_a_world_without_steps():
    result = swept(world="clinic", until=60, replicates=3, record_interval=20)
    times, mean = result.plot(metrics="arrived").axes[0].lines[0].get_data()
    assert list(times) == [0, 20, 40, 60]
    assert mean[-1] == pytest.approx(result.summary[0]["metrics"]["arrived"]["mean"])


def test_a_long_line_keeps_its_peaks_and_passing_over_frames_is_said(monkeypatch, tmp_path):
    options = {"params": {"start": 5000}, "steps": 5000}
    sc.run(Countdown, record=tmp_path / "run", **options)
    result = swept(record_every=1, **options)
    for source in sc.open_recording(tmp_path / "run"), result:
        figure = sc.plot(source)
        assert len(figure.axes) == 5
        points = figure.axes[3].lines[0].get_xydata().tolist()
        assert len(points) < 2500
        assert [4993, 1] in points
    monkeypatch.setattr(bands, "MOST_VALUES", 1000)
    assert "one frame in 6 " in words(result.plot(metrics="left"))


def trapped(values, replicate):
    return None if replicate == 0 and values["a"] == 2 else {"y": escape(values["a"], replicate)}


def escape(a, replicate):
    return None if a == 3 else 10 * a + replicate


def test_a_response_curve_shows_the_runs_that_each_point_rests_on():
    result = made(grid(a=[3, 1, 2]), trapped)
    figure = result.plot()
    (axes,) = figure.axes
    curve, full, hollow, cross = axes.lines
    assert curve.get_xydata()[:2].tolist() == [[1, 11], [2, 21.5]]
    assert [line.get_xdata().tolist() for line in (full, hollow, cross)] == [[1], [2], [3]]
    found = result.summary[1]["metrics"]["y"]
    bar = axes.collections[0].get_segments()[0]
    assert bar[:, 1] == pytest.approx([found["low"], found["high"]])
    assert [text.get_text() for text in axes.texts] == ["2/3", "0/3"]
    assert "1 failed" in words(figure)


def test_a_heat_map_has_each_mean_in_its_cell():
    result = made(grid(a=[2, 1, 3], b=[True, False])[:-1], trapped)
    figure = result.plot()
    cells = figure.axes[0].images[0].get_array()
    assert cells.tolist() == [[11, 21.5, None], [11, 21.5, None]]
    assert all(part in words(figure) for part in ("2/3", "0/3", "Hatched", "Grey", "not run"))
    assert result.plot(keys="b").axes[0].images[0].get_array().shape == (3, 2)


def test_scattered_settings_are_points_and_three_keys_a_panel_each():
    rows = np.random.default_rng(1).random((100, 3))
    two = made([{"a": a, "b": b} for a, b, _ in rows.tolist()], lambda v, _: {"y": v["a"]}, 1)
    points = two.plot().axes[0].collections[0]
    assert points.get_array().tolist() == points.get_offsets()[:, 0].tolist() == sorted(rows[:, 0])
    three = made([dict(zip("abc", row, strict=True)) for row in rows.tolist()])
    assert [axes.get_xlabel() for axes in three.plot().axes] == ["a", "b", "c"]
    with pytest.raises(sc.InputError, match="100 curves"):
        three.plot(kind="response")


def test_where_fixes_keys():
    result = made(grid(a=[1, 2], b=[0.1 + 0.2, 1.0], c=[True, False]))
    assert result.plot(where={"b": 0.3}).axes[0].images
    figure = result.plot(where={"a": [1, 2], "b": "1", "c": "true"})
    assert figure.axes[0].get_xlabel() == "a"
    assert "b=1, c=True: 6 runs" in words(figure)


@pytest.mark.parametrize(
    "values", [[1, 2, 2, None], [0.5] * 3, [0, 0], [1e18, 2e18], [0.1, np.inf]]
)
def test_without_a_varied_key_each_run_is_in_a_histogram(values):
    figure = made([{}], lambda _, n: {"y": values[n]}, len(values)).plot()
    had = sum(value not in (None, np.inf) for value in values)
    assert figure.axes[0].patches[0].get_data().values.sum() == had
    assert (f"{had} of {len(values)} runs" in words(figure)) == (had < len(values))


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([0.001, 0.01, 0.1], "log"),
        ([0, 1, 2, 4, 8, 16], "log"),
        (range(1, 100), "linear"),
        ([-1, 1, 10, 100], "linear"),
        ([1, None, 2.5], "levels"),
        ([True, 1, "1"], "levels"),
        ([2**60, 2**60 + 1], "levels"),
        (["a" * 50 + middle + "a" * 50 for middle in "xy"], "levels"),
    ],
)
def test_the_scale_of_a_key(values, scale):
    axis = KeyAxis("k", values)
    assert ("log" if axis.is_log else "linear" if axis.is_numeric else "levels") == scale
    assert len(set(axis.labels)) == len(set(axis.positions)) == len(values)


@pytest.mark.parametrize("kind", ["histogram", "response", "heatmap", "scatter"])
def test_names_stay_text(kind, tmp_path):
    result = made(grid(**{"k": ["$x^$", ODD], ODD: [1, 2]}), lambda _, n: {ODD: n})
    figure = result.plot(tmp_path / "out.svg", kind=kind)
    assert r"_cost $a^$ <b>\x1b" in words(figure)
    assert all(text.get_text().count("=") for each in figure.legends for text in each.get_texts())
    assert b"\x1b" not in (tmp_path / "out.svg").read_bytes()


def test_a_figure_shows_in_a_notebook_and_its_logarithms_are_no_formulas():
    with new_figure(3, 2) as figure:
        figure.add_subplot().semilogy([1, 1000])
    assert pickle.loads(pickle.dumps(figure))._repr_png_().startswith(b"\x89PNG")
    assert {"10", "1000"} <= {label.get_text() for label in figure.axes[0].get_yticklabels()}


def test_many_metrics_are_cut_and_that_is_said():
    result = made(grid(a=range(5)), lambda _, n: {f"m{k}": n for k in range(30)})
    assert "first 12 of 30 metrics" in words(result.plot())
    page = result._repr_html_()
    assert page.count("<tr>") == 61
    assert "first 3 of 5 settings" in page
    assert "first 20 of 30 metrics" in page


def test_a_result_is_a_table_in_a_notebook():
    page = made(grid(a=[2, 3]), trapped)._repr_html_()
    assert "<td>2</td><td>3</td><td>1</td><td>y</td><td>2 of 3</td><td>21.5</td><td>± 6.35" in page
    assert "<td>0 of 3</td><td>none</td><td></td><td>never</td>" in page
    assert "0 runs" in made([])._repr_html_()
    page = html_table([ODD], [[ODD]], ODD)
    assert page.count(r"_cost <span>$</span>a^<span>$</span> &lt;b&gt;\x1b") == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "unknown kind of plot 'pie'"),
        ({"kind": "time"}, "--record-every"),
        ({"kind": "heatmap"}, "differ in 1 key"),
        ({"kind": "response", "band": "mean"}, "no bands"),
        ({"kind": "response", "where": {"a": 1}}, "settings that differ"),
        ({"metrics": "z"}, "unknown numeric metric 'z'"),
        ({"metrics": []}, "no numeric metric is named"),
        ({"keys": ["b"]}, "unknown varied key 'b'"),
        ({"where": {"a": 5}}, "give one of 1, 2"),
        ({"out": "plot.bmp"}, "end it in .png"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sc.InputError, match=message):
        made(grid(a=[1, 2])).plot(**options)


def test_nothing_to_plot(monkeypatch, tmp_path):
    for source, message in [
        (made([]), "no finished run"),
        (made([{}], lambda *_: None), "every run failed, the first with ValueError: x"),
        (made([{}], lambda *_: {"y": "text"}), "no metric is a number"),
        (tmp_path, "neither a sweep nor a recording"),
        (tmp_path / "none", "does not exist"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            sc.plot(source)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(sc.InputError, match="pip install"):
        made([{}]).plot()


@pytest.mark.parametrize(
    ("folder", "options"),
    [("sweep", ["--where", "agents.wolf-python=2"]), ("unfinished", ["--metrics", "infected"])],
)
def test_the_command_plots_folders_of_the_released_version(folder, options, tmp_path):
    out = tmp_path / "plot.pdf"
    out.write_text("notes")
    arguments = ["plot", str(RELEASED / folder), "--out", str(out), "--json", *options]
    assert CliRunner().invoke(main, arguments).exit_code == 2
    assert out.read_text() == "notes"
    assert json.loads(CliRunner().invoke(main, [*arguments, "--overwrite"]).stdout)["out"] == str(
        out
    )
    assert out.read_bytes().startswith(b"%PDF")
